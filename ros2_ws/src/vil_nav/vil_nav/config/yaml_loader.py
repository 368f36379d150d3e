"""Strict parsing and validation of YAML configuration, with all errors in one message."""

import difflib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from vil_nav.config.migrations import YAML_CONFIG_FORMAT
from vil_nav.errors import ConfigError

MAX_FILE_BYTES = 100_000
_MAX_LISTED_ERRORS = 30
FormatVersion = Annotated[int, BeforeValidator(YAML_CONFIG_FORMAT.parse_version)]


class StrictConfig(BaseModel):
    """An immutable config that rejects unknown keys, and booleans in fields of other types."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _reject_unexpected_boolean(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        if (
            isinstance(value, bool)
            and annotation is not bool
            and "false" not in get_args(annotation)
        ):
            raise ValueError("it is not a true-or-false setting")
        return value


ConfigT = TypeVar("ConfigT", bound=StrictConfig)


class _UniqueKeyLoader(yaml.SafeLoader):
    """Rejects duplicate keys, of which PyYAML would silently keep the last."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._duplicates: list[str] = []

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        previous_keys = set()
        for key, _ in node.value:
            if str(key.value) in previous_keys:
                line_number = key.start_mark.line + 1
                self._duplicates.append(f"{key.value!r:.60} is set twice (line {line_number})")
            previous_keys.add(str(key.value))
        return super().construct_mapping(node, deep)

    def get_single_data(self) -> Any:
        document = super().get_single_data()
        if self._duplicates:
            raise yaml.YAMLError(", ".join(self._duplicates[:_MAX_LISTED_ERRORS]))
        return document


def _construct_decimal_int(loader: yaml.SafeLoader, node: Any) -> int:
    """Parse leading zeros as decimal. PyYAML would parse a heading of 045 as octal."""
    text = str(node.value)
    return int(text) if text.lstrip("+-").isdecimal() else loader.construct_yaml_int(node)


_UniqueKeyLoader.add_constructor("tag:yaml.org,2002:int", _construct_decimal_int)


def read_yaml(path: Path, max_bytes: int = MAX_FILE_BYTES) -> dict[Any, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise ConfigError(f"{path} is over the limit of {max_bytes} bytes.", "Check the path.")
        values = yaml.load(content, _UniqueKeyLoader)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ConfigError(
            f"{path} is not valid YAML: {' '.join(str(error).split())}.",
            "Correct it, indent with spaces, and save it as UTF-8.",
        ) from error
    if not isinstance(values, dict):
        raise ConfigError(f"{path} holds no settings.", "Write it as 'key: value' lines.")
    return values


def validate_config(model: type[ConfigT], values: dict[Any, Any], source: str) -> ConfigT:
    """Validate `values` as `model`. `source` names their origin in error messages.

    The ConfigError lists every invalid, unknown and missing key.
    """
    try:
        return model.model_validate(values)
    except ValidationError as error:
        errors = _convert_validation_errors(model, error.errors(), source)
        raise combine_errors(errors, source) from error


def combine_errors(errors: list[ConfigError], source: str) -> ConfigError:
    """Merge `errors`, whose causes start with `source`, into one error."""
    if len(errors) == 1:
        return errors[0]
    lines = [f"- {str(item).removeprefix(source).lstrip(': ')}" for item in errors]
    if len(lines) > _MAX_LISTED_ERRORS:
        lines[_MAX_LISTED_ERRORS:] = [f"- {len(lines) - _MAX_LISTED_ERRORS} more are not listed."]
    return ConfigError("\n".join([f"{source}: {len(errors)} errors.", *lines]), "\nCorrect each.")


def _convert_validation_errors(
    model: type[StrictConfig], details: list[Any], source: str
) -> list[ConfigError]:
    errors: dict[tuple[Any, ...], ConfigError] = {}
    misspelt_paths = set()
    for detail in sorted(details, key=lambda item: item["type"] != "extra_forbidden"):
        path = detail["loc"]
        key = ".".join(map(str, path))
        if detail["type"] == "extra_forbidden":
            known_keys = _get_known_keys(model, path[:-1])
            errors[path] = make_unknown_key_error(key, known_keys, source)
            misspelt_paths.add((*path[:-1], _find_closest_key(key, known_keys)))
        elif detail["type"] == "missing":
            # If a required key is misspelt, report only the misspelling.
            if path not in misspelt_paths:
                errors[path] = ConfigError(f"{source}: {key} is missing.", "Add it.")
        else:
            reason = detail["msg"].removeprefix("Value error, ").rstrip(".")
            value = detail["input"]
            value_text = "" if isinstance(value, dict | list | StrictConfig) else f" {value!r:.60}"
            cause = (
                f"{source}: {key}{value_text} is not allowed."
                if key
                else f"{source} cannot be used:"
            )
            errors.setdefault(path, ConfigError(cause, f"{reason}."))
    return list(errors.values())


def _get_known_keys(model: type[StrictConfig], path: tuple[Any, ...]) -> list[str]:
    annotation: Any = model
    for part in path:
        fields = getattr(annotation, "model_fields", {})
        annotation = fields[part].annotation if part in fields else annotation
        # An optional section is a union, and a sequence of sections is a generic type.
        while arguments := get_args(annotation):
            annotation = arguments[-1] if get_origin(annotation) is dict else arguments[0]
    return list(getattr(annotation, "model_fields", ()))


def _find_closest_key(key: str, known_keys: list[str]) -> str | None:
    return next(
        iter(difflib.get_close_matches(key.rpartition(".")[2].lower(), known_keys, n=1)), None
    )


def make_unknown_key_error(key: str, known_keys: list[str], source: str) -> ConfigError:
    closest_key = _find_closest_key(key, known_keys)
    remedy = (
        f"Did you mean {closest_key}?" if closest_key else f"Use one of: {', '.join(known_keys)}."
    )
    return ConfigError(f"{source}: {key!r:.80} is unknown.", remedy)
