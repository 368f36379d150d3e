"""Finds and reads recipe files, and resolves the chain of recipes that `start_from` names."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from vil_nav.config.yaml_loader import read_yaml, validate_config
from vil_nav.errors import ConfigError
from vil_train.recipe import (
    NavigatorSettings,
    ReadoutSettings,
    Recipe,
    SpeakerSettings,
    StageSettings,
    VilSettings,
    WaypointSettings,
)

MAX_CHAINED_RECIPES = 16
_SETTINGS_BY_KIND: dict[str, type[StageSettings]] = {
    "readout": ReadoutSettings,
    "waypoints": WaypointSettings,
    "navigator": NavigatorSettings,
    "speaker": SpeakerSettings,
    "vil": VilSettings,
}


def list_builtin_recipes() -> dict[str, Path]:
    return {path.stem: path for path in Path(str(files("vil_train") / "configs")).glob("*.yaml")}


def load_recipe(
    name_or_path: str,
    overrides: Mapping[str, Any] | None = None,
    stage_overrides: Mapping[str, Any] | None = None,
) -> Recipe:
    """`overrides` replaces recipe keys; `stage_overrides` replaces keys of every stage."""
    builtin_recipes = list_builtin_recipes()
    path = builtin_recipes.get(name_or_path.lower(), Path(name_or_path))
    if not path.is_file():
        raise ConfigError(
            f"There is no recipe {name_or_path!r}.",
            f"Give a YAML file, or one of: {', '.join(sorted(builtin_recipes))}.",
        )
    values = read_yaml(path) | dict(overrides or {})
    if isinstance(stages := values.get("stages"), list):
        values["stages"] = [
            _parse_stage(stage, stage_overrides or {}, f"{path}, stage {number}")
            for number, stage in enumerate(stages, 1)
        ]
    return validate_config(Recipe, values, str(path))


def _parse_stage(values: object, overrides: Mapping[str, Any], source: str) -> StageSettings:
    if not isinstance(values, dict) or str(values.get("kind")).lower() not in _SETTINGS_BY_KIND:
        raise ConfigError(
            f"{source} has no known kind.", f"Set kind to one of: {', '.join(_SETTINGS_BY_KIND)}."
        )
    kind = values["kind"].lower()
    settings_type = _SETTINGS_BY_KIND[kind]
    applicable = {
        key: value for key, value in overrides.items() if key in settings_type.model_fields
    }
    return validate_config(
        settings_type, {"name": kind, **values, **applicable, "kind": kind}, source
    )


def resolve_recipe_chain(
    recipe: Recipe, run_directory: Path, stage_overrides: Mapping[str, Any]
) -> list[tuple[Recipe, Path]]:
    """Return the recipes to run, earliest first, each with its run directory.

    A recipe that `start_from` names runs in a sibling of `run_directory`.
    """
    runs = [(recipe, run_directory)]
    while (source := runs[0][0].start_from) and _is_recipe(source):
        earlier, (later, later_directory) = load_recipe(source, {}, stage_overrides), runs[0]
        directory = run_directory.resolve().parent / earlier.name
        if (
            any(directory == used_directory.resolve() for _, used_directory in runs)
            or len(runs) == MAX_CHAINED_RECIPES
        ):
            raise ConfigError(
                f"{later.name} starts from {source}, but {directory} is used by a later recipe, "
                f"or the chain exceeds {MAX_CHAINED_RECIPES} recipes.",
                "Give each recipe a unique name, and let none start from itself.",
            )
        later = later.model_copy(update={"start_from": str(directory)})
        runs[:1] = [(earlier, directory), (later, later_directory)]
    return runs


def _is_recipe(source: str) -> bool:
    is_builtin = source.lower() in list_builtin_recipes() and not Path(source).exists()
    return is_builtin or source.lower().endswith((".yaml", ".yml"))
