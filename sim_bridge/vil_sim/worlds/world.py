"""The interface of every simulator. Positions are (x, y, z) on the floor, in metres with z up."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Protocol

import typer
from numpy.typing import ArrayLike

from vil_nav.errors import ConfigError
from vil_nav.geometry import Array, Pose
from vil_nav.perception.cameras import Camera
from vil_nav.perception.panorama import Panorama, SensorSpec
from vil_sim.habitat.world import Habitat
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.scenes import load_scene
from vil_sim.worlds.contact import Outline
from vil_sim.worlds.navigability_map import FloorMap

SimOption = Annotated[str, typer.Option(help="The simulator: builtin or habitat.")]
HabitatPythonOption = Annotated[
    str, typer.Option(help="The Python that has habitat-sim [default: $VIL_NAV_HABITAT_PYTHON].")
]


class GeodesicDistanceProvider(Protocol):
    """The interface that scoring needs, which graph worlds also implement."""

    def distances_m(self, starts: ArrayLike, goal: ArrayLike) -> Array:
        """Return the geodesic distance from each of `starts` [N, 3] to `goal`, or infinity."""


class World(GeodesicDistanceProvider, Protocol):
    """One loaded scene that supports rendering and motion."""

    @property
    def floor(self) -> FloorMap:
        """The navigability map at z = 0, for the kinematic agent."""

    def get_floor_map(self, z_m: float) -> FloorMap:
        """Return the navigability map of the storey at height `z_m`."""

    def find_contacts(self, outline: Outline, position: Array, rotation: Array) -> Array:
        """Points [N, 2] in the base's frame at which a body with this pose touches something."""

    def measure_ground_m(self, points: Array) -> Array:
        """The height of the first surface below each of `points` [N, 3], or -inf."""

    def render_colour(self, camera: Camera, position: ArrayLike, rotation: Array) -> Array:
        """Render an RGB image. `rotation` maps the optical frame to the world frame."""

    def render_depth(
        self, camera: Camera, position: ArrayLike, rotation: Array, min_reflectance: float = 0.0
    ) -> Array:
        """Zero where nothing is hit, or a surface that is darker than `min_reflectance`."""

    def render_panorama(self, pose: Pose, viewpoint: Viewpoint, contract: SensorSpec) -> Panorama:
        """Colour views that the contract never reads stay black."""

    def apply_steps(self, start: Array, step: Array, count: int, sliding: bool) -> Array:
        """Return the positions [count, 3] after each of `count` attempts to move by `step`."""


OpenScene = Callable[[str], World]


@contextmanager
def open_simulator(name: str, habitat_python: str = "") -> Iterator[OpenScene]:
    """Yield a function that loads a scene by its id, and may unload the previous one."""
    match name.strip().lower():
        case "builtin":
            yield load_scene
        case "habitat":
            with closing(Habitat(habitat_python)) as habitat:
                yield habitat.open_scene
        case _:
            raise ConfigError(
                f"Unknown simulator {name!r}.",
                "Use builtin or habitat; eval and train also take graph.",
            )
