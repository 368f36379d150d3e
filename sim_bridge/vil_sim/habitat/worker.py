"""Serves one habitat-sim over a socket. Run as a script; it imports only NumPy and Habitat.

A message is an .npz archive without pickles. Everything here is on Habitat's own axes.
"""

from __future__ import annotations

import io
import os
import sys
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

_AGENT_COUNT = 16


def send_message(connection: Connection, **arrays: Any) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    connection.send_bytes(buffer.getbuffer())


def receive_message(connection: Connection) -> dict[str, Any]:
    archive = np.load(io.BytesIO(connection.recv_bytes()), allow_pickle=False)
    return {key: values if values.ndim else values.item() for key, values in archive.items()}


class HabitatServer:
    """`WorkerClient.call_method` calls the public methods by name, with keyword arguments."""

    def __init__(self) -> None:
        import habitat_sim

        self._habitat = habitat_sim
        self._sim: Any = None
        self._cameras: list[str] = []

    def get_version(self) -> str:
        return str(self._habitat.__version__)

    def load_stage(self, stage: str, navmesh: str, radius_m: float, height_m: float) -> bool:
        """If `navmesh` is empty, build one for an agent of `radius_m` and `height_m`."""
        habitat = self._habitat
        if self._sim:
            self._sim.close()
        config = habitat.SimulatorConfiguration()
        config.scene_id, config.enable_physics = stage, False
        has_gpu = os.path.exists("/dev/nvidiactl")
        config.gpu_device_id = int(os.environ.get("LOCAL_RANK", "0")) if has_gpu else -1
        # An agent draws all of its cameras at once, so each camera gets an agent of its own.
        agents = [habitat.AgentConfiguration(sensor_specifications=[]) for _ in range(_AGENT_COUNT)]
        # The engine loads textures only if it starts with a colour camera.
        agents[0].sensor_specifications = [self._create_sensor_spec("first", True, 8, 8, 90.0)]
        self._sim = habitat.Simulator(habitat.Configuration(config, agents))
        self._cameras = ["first"]
        if navmesh:
            return bool(self._sim.pathfinder.load_nav_mesh(navmesh))
        settings = habitat.NavMeshSettings()
        settings.set_defaults()
        settings.agent_radius, settings.agent_height = radius_m, height_m
        # A navmesh floats up to a cell above the floor, and lifts the cameras with it.
        settings.cell_size, settings.cell_height = 0.03, 0.01
        return bool(self._sim.recompute_navmesh(self._sim.pathfinder, settings))

    def _create_sensor_spec(
        self, name: str, colour: bool, width: int, height: int, hfov_deg: float
    ) -> Any:
        spec, sensor_types = self._habitat.CameraSensorSpec(), self._habitat.SensorType
        spec.uuid, spec.sensor_type = name, sensor_types.COLOR if colour else sensor_types.DEPTH
        spec.resolution, spec.hfov, spec.position = [height, width], hfov_deg, [0.0, 0.0, 0.0]
        return spec

    def render_images(self, position: Any, quaternions_wxyz: Any, **camera: Any) -> Any:
        """One image for each rotation. The camera sits at the agent's origin, which is posed."""
        import quaternion

        name = str(sorted(camera.items()))
        if name not in self._cameras:
            self._sim.add_sensor(self._create_sensor_spec(name, **camera), len(self._cameras))
            self._cameras.append(name)
        agent, images = self._cameras.index(name), []
        for rotation in quaternion.from_float_array(quaternions_wxyz):
            state = self._habitat.AgentState(position.astype(np.float32), rotation)
            self._sim.get_agent(agent).set_state(state)
            image = self._sim.get_sensor_observations(agent)[name]
            images.append(np.array(image[..., :3] if camera["colour"] else image))
        return np.stack(images)

    def compute_distances_m(self, starts: Any, goal: Any) -> list[float]:
        distances_m = []
        for start in starts.astype(np.float32):
            path = self._habitat.ShortestPath()
            path.requested_start, path.requested_end = start, goal.astype(np.float32)
            distances_m.append(
                path.geodesic_distance if self._sim.pathfinder.find_path(path) else np.inf
            )
        return distances_m

    def apply_steps(self, start: Any, step: Any, count: int, sliding: bool) -> list[Any]:
        pathfinder, path = self._sim.pathfinder, [start.astype(np.float32)]
        try_step = pathfinder.try_step if sliding else pathfinder.try_step_no_sliding
        for _ in range(count):
            path.append(np.array(try_step(path[-1], (path[-1] + step).astype(np.float32))))
        return path[1:]

    def get_navmesh_bounds(self) -> Any:
        vertices = np.array(self._sim.pathfinder.build_navmesh_vertices())
        return vertices.min(axis=0), vertices.max(axis=0)

    def check_navigability(self, points: Any) -> list[bool]:
        return [self._sim.pathfinder.is_navigable(p, 0.1) for p in points.astype(np.float32)]


def main() -> None:
    connection, server = Connection(int(sys.argv[1])), HabitatServer()
    while True:
        try:
            request = receive_message(connection)
        except EOFError:
            os._exit(0)  # Tearing the engine down can hang, and there is nothing to save.
        send_message(connection, result=getattr(server, request.pop("call"))(**request))


if __name__ == "__main__":
    main()
