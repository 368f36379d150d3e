"""Submits the policy's work to an executor, so that a control step never waits for inference."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vil_nav.geometry import Array, Pose
from vil_nav.mapping.depth_cloud import remove_false_depth
from vil_nav.navigation.jobs import get_job_result
from vil_nav.navigation.keyframes import KeyframeBuffer
from vil_nav.perception.coverage import find_bearings_within
from vil_nav.perception.frames import RgbdFrame
from vil_nav.perception.panorama import VIEW_COUNT, VIEW_STEP_RAD, Panorama, SensorSpec
from vil_nav.perception.reprojection import reproject_colour, reproject_depth, reproject_frames
from vil_nav.perception.self_filter import CollisionGeometry, mask_robot_body
from vil_nav.policy.decision import Decision
from vil_nav.robots.profile import Profile

if TYPE_CHECKING:
    from vil_nav.policy.policy import PolicySession

# Maps positions [N, 2] to a mask [N] of those that may be waypoints.
WaypointPredicate = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class DecisionRecord:
    """A decision, its inputs, and a copy of the topological map that any thread may read."""

    decision: Decision
    pose: Pose
    panorama: Panorama
    visited_xy: Array
    ghosts_xy: Array
    edges_xy: Array

    @classmethod
    def from_decision(
        cls, decision: Decision, pose: Pose, panorama: Panorama, session: "PolicySession"
    ) -> "DecisionRecord":
        visited_xy = np.array(session.map.node_positions).reshape(-1, 3)[:, :2]
        ghosts_xy = np.array(session.map.ghost_positions).reshape(-1, 3)[:, :2]
        endpoint_indices = np.array(list(session.map.edges), dtype=int).ravel()
        edges_xy = np.vstack([visited_xy, ghosts_xy])[endpoint_indices]
        return cls(decision, pose, panorama, visited_xy, ghosts_xy, edges_xy)


def mask_frame(frame: RgbdFrame, body: CollisionGeometry) -> RgbdFrame:
    """Remove the robot's own body, and depth that is false."""
    masked = mask_robot_body(frame, body)
    return RgbdFrame(masked.colour, remove_false_depth(masked.depth, body))


class PolicyRunner:
    """The jobs of one decision. View 0 of its panorama faces `heading_rad`."""

    def __init__(
        self,
        session: "PolicySession",
        sensor_spec: SensorSpec,
        profile: Profile,
        executor: Executor,
        heading_rad: float,
    ) -> None:
        self._session, self._sensor_spec, self._profile = session, sensor_spec, profile
        self._executor, self._heading_rad = executor, heading_rad
        self._pending_indices = set(range(0, VIEW_COUNT, sensor_spec.rgb_view_stride))
        self._colour_views: dict[int, Array] = {}
        self._depth_views: dict[int, Array] = {}
        self._encoding_jobs: list[Future[None]] = []
        self._masked_frames: dict[RgbdFrame, RgbdFrame] = {}

    def encode_covered_views(self, keyframes: KeyframeBuffer, tilt_rad: float) -> None:
        """Submit each view that `keyframes` now covers. Raises if an earlier view has failed."""
        self._check_encoding_jobs()
        covered_mask, hfov_rad = keyframes.covered_mask, self._sensor_spec.hfov_rad
        for index in sorted(self._pending_indices):
            view_mask = find_bearings_within(self._heading_rad + index * VIEW_STEP_RAD, hfov_rad)
            if covered_mask[view_mask].all():
                self._pending_indices.remove(index)
                job = self._executor.submit(self._encode_view, keyframes.frames, tilt_rad, index)
                self._encoding_jobs.append(job)

    def submit_decision(
        self,
        frames: list[RgbdFrame],
        tilt_rad: float | None,
        pose: Pose,
        build_predicate: Callable[[], WaypointPredicate],
    ) -> "Future[DecisionRecord]":
        """`build_predicate` is called on the policy's thread."""

        def compute_decision() -> DecisionRecord:
            self._check_encoding_jobs()
            predicate, masked = build_predicate(), self._mask_frames(frames)
            cached_views = self._colour_views, self._depth_views
            panorama = reproject_frames(masked, self._sensor_spec, pose, tilt_rad, *cached_views)
            decision = self._session.step(panorama, pose, reachable=predicate)
            return DecisionRecord.from_decision(decision, pose, panorama, self._session)

        return self._executor.submit(compute_decision)

    def submit_rejection(self, record: DecisionRecord) -> "Future[DecisionRecord]":
        """Request the policy's next choice, because the target of `record` is unreachable."""

        def reject_decision() -> DecisionRecord:
            return DecisionRecord.from_decision(
                self._session.reject(), record.pose, record.panorama, self._session
            )

        return self._executor.submit(reject_decision)

    def _check_encoding_jobs(self) -> None:
        for job in self._encoding_jobs:
            if job.done():
                get_job_result(job)

    def _encode_view(self, frames: list[RgbdFrame], tilt_rad: float, index: int) -> None:
        view = (self._mask_frames(frames), self._sensor_spec, self._heading_rad, tilt_rad, [index])
        colour, depth = reproject_colour(*view), reproject_depth(*view)
        self._session.preview(colour[index], depth[index])
        self._colour_views |= colour
        self._depth_views |= depth

    def _mask_frames(self, frames: list[RgbdFrame]) -> list[RgbdFrame]:
        for frame in set(frames) - self._masked_frames.keys():
            self._masked_frames[frame] = mask_frame(frame, self._profile.body)
        return [self._masked_frames[frame] for frame in frames]
