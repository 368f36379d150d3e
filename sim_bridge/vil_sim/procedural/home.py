"""A complete home, generated deterministically from its id."""

from dataclasses import dataclass
from random import Random

from vil_nav.errors import ConfigError
from vil_sim.procedural.architecture_mesh import build_architecture, build_lighting
from vil_sim.procedural.floor_plan import FloorPlan, sample_floor_plan
from vil_sim.procedural.furniture_placement import FurnitureInstance, FurniturePlacer
from vil_sim.procedural.semantic_classes import ObjectClass
from vil_sim.rendering.scene import Scene

# `tune` has training's furniture and phrasing in other homes; checkpoints are chosen on it.
SPLITS = ("train", "tune", "val_unseen")
FURNITURE = ("builtin", "catalogue")


@dataclass(frozen=True)
class Home:
    id: str
    plan: FloorPlan
    furniture: tuple[FurnitureInstance, ...]
    held_out: bool

    def build_scene(self) -> Scene:
        rng = Random(f"{self.id}/finish")
        meshes = build_architecture(self.plan, rng) + [
            mesh for instance in self.furniture for mesh in instance.build_meshes()
        ]
        footprints = [
            instance.footprint
            for instance in self.furniture
            if instance.kind is not ObjectClass.RUG
        ]
        return Scene(meshes, build_lighting(self.plan, footprints, rng))


def format_home_id(split: str, furniture: str, seed: int, index: int) -> str:
    """Return the id of a home. `furniture="mixed"` alternates between the two sources."""
    furniture = FURNITURE[index % 2] if furniture == "mixed" else furniture
    if split not in SPLITS:
        raise ConfigError(f"Unknown split {split!r}.", f"Use one of {', '.join(SPLITS)}.")
    if furniture not in FURNITURE:
        raise ConfigError(f"Unknown furniture {furniture!r}.", "Use builtin, catalogue or mixed.")
    return f"{split}/{furniture}/{seed}/{index}"


def sample_home(home_id: str) -> Home:
    # Python's generator, seeded with text, draws the same numbers on every platform.
    rng = Random(home_id)
    split, furniture_source, _, _ = home_id.split("/")
    held_out = split == "val_unseen"
    while True:
        plan = sample_floor_plan(rng)
        if instances := FurniturePlacer(
            plan, rng, furniture_source == "catalogue", held_out
        ).place_furniture():
            return Home(home_id, plan, instances, held_out)
