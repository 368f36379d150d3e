"""The record of one episode in results.json."""

import math

import cv2
import numpy as np

from vil_nav.geometry import Array, Pose, path_length_m
from vil_nav.navigation.plan_executor import TaskEvent
from vil_nav.status import Sighting, Status
from vil_sim.datasets.episodes import Episode
from vil_sim.evaluation.failure_classification import classify_failure
from vil_sim.evaluation.metrics import DecisionStep, Trajectory, score_trajectory
from vil_sim.evaluation.results import Record
from vil_sim.gltf.scene_files import SceneFile, is_file_id
from vil_sim.rendering.viewpoints import Viewpoint
from vil_sim.worlds.navigability_map import FloorMap
from vil_sim.worlds.world import GeodesicDistanceProvider

_MAX_RECORDED_OPTIONS = 10
_HEIGHT_BIN_M = 1.5


def format_map_name(scene_id: str, z_m: float) -> str:
    return f"{_get_scene_name(scene_id)}@{round(z_m / _HEIGHT_BIN_M)}"


def _get_scene_name(scene_id: str) -> str:
    return SceneFile.from_id(scene_id).path.name if is_file_id(scene_id) else scene_id


def build_episode_record(
    episode: Episode, trajectory: Trajectory, world: GeodesicDistanceProvider, viewpoint: Viewpoint
) -> Record:
    scores = None if episode.goal is None else score_trajectory(episode, trajectory, world)
    has_failed = scores and not scores["sr"] and not scores["unreachable"]
    plan, outcome = trajectory.plan, trajectory.outcome
    return {
        "id": episode.id,
        "scene": _get_scene_name(episode.scene_id),
        "map": format_map_name(episode.scene_id, episode.start.z),
        "instruction": episode.instruction,
        "instruction_id": episode.instruction_id,
        "goal_only": episode.goal_only,
        "camera": {
            "height_m": round(viewpoint.height_m, 4),
            "tilt_deg": round(math.degrees(viewpoint.tilt_rad), 3),
            "hfov_deg": round(math.degrees(viewpoint.hfov_rad), 3),
        },
        "ending": trajectory.ending,
        "scores": scores,
        "failure": classify_failure(episode, trajectory, world).value if has_failed else None,
        "goal": None if episode.goal is None else _round_to_centimetres(episode.goal[:2]),
        "reference": _round_to_centimetres(episode.reference_path[:, :2]),
        "reference_m": round(path_length_m(episode.reference_path), 2),
        "path": trajectory.path.tolist(),
        "yaws_rad": trajectory.yaws_rad.tolist(),
        "steps": list(map(_build_step_record, trajectory.steps)),
        "target_absent": episode.is_target_absent,
        "plan": plan and {"steps": list(map(str, plan.steps)), "avoid": plan.avoid},
        "events": [_build_event_record(event, episode.start) for event in trajectory.events],
        "outcome": outcome and _build_outcome_record(outcome, episode.start),
    }


def _build_event_record(event: TaskEvent, origin: Pose) -> Record:
    """`origin` is the odometry frame's pose in the world frame."""
    return {
        "step_index": event.step_index,
        "kind": event.kind,
        "reason": event.reason,
        "at": _round_to_centimetres(origin.to_odom(event.position)),
        "target": event.target and _round_to_centimetres(origin.to_odom(event.target)),
        "sighting": event.sighting and _build_sighting_record(event.sighting, origin),
    }


def _build_outcome_record(outcome: Status, origin: Pose) -> Record:
    sighting = outcome.sighting and _build_sighting_record(outcome.sighting, origin)
    return {"message": outcome.message, "sighting": sighting}


def _build_sighting_record(sighting: Sighting, origin: Pose) -> Record:
    return {
        "phrase": sighting.phrase,
        "confidence": round(float(sighting.confidence), 3),
        "position": _round_to_centimetres(origin.to_odom(sighting.position[:2])),
    }


def _build_step_record(step: DecisionStep) -> Record:
    top_indices = np.argsort(-step.probabilities, kind="stable")[:_MAX_RECORDED_OPTIONS]
    options = np.column_stack([step.ghosts_xy.round(2), step.probabilities.round(3)])[top_indices]
    return {
        "at": _round_to_centimetres(step.position[:2]),
        "target": _round_to_centimetres(step.target_xy),
        "stop_probability": round(step.stop_probability, 3),
        "options": options.tolist(),
    }


def trace_floor_outline(floor: FloorMap) -> list[list[list[float]]]:
    """Return polygons that enclose the free cells of `floor` under the even-odd rule."""
    contours, _ = cv2.findContours(
        floor.free.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    polygons = (cv2.approxPolyDP(contour, 1.0, closed=True)[:, 0] for contour in contours)
    return [
        _round_to_centimetres((polygon + 0.5) * floor.cell_m + floor.origin_xy)
        for polygon in polygons
        if len(polygon) > 2
    ]


def _round_to_centimetres(values: Array) -> list:
    return list(values.astype(float).round(2).tolist())
