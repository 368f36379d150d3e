"""A run as a video: camera views, the waypoint heatmap, the map and the instruction."""

import math
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vil_nav.geometry import Array, Pose, compute_camera_rotation
from vil_nav.mapping.grid import CellState, Grid
from vil_nav.perception.cameras import Pinhole
from vil_nav.visualization.decision_plot import COLOUR_BY_CELL_STATE
from vil_sim.datasets.episodes import Episode
from vil_sim.worlds.simulated_robot import SimulatedRobot

FRAME_RATE_HZ = 10
SPEED_UP = 4
_MAX_FRAMES = 600
_VIEW_PX, _PANEL_PX, _TEXT_PX = 240, 400, 116
_WIDTH_PX = 4 * _VIEW_PX
_VIEWS = {"left": 90, "ahead": 0, "right": -90, "behind": 180}
_HEATMAP_RANGE_M = 3.0
_PAPER, _INK, _FAINT = (24, 26, 32), (240, 240, 240), (160, 165, 175)
_BLUE, _AMBER, _GREEN, _RED = (40, 110, 240), (245, 160, 20), (20, 160, 80), (225, 50, 50)
_PURPLE = (180, 80, 255)


def _no_points() -> Array:
    return np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class StateSample:
    """The true pose, and what the navigator had last published, in the odometry frame."""

    pose: Pose
    time_s: float = 0.0
    state: str = ""
    reason: str = ""
    heatmap: Array | None = None
    grid: Grid | None = None
    goal: Array = field(default_factory=_no_points)
    path: Array = field(default_factory=_no_points)
    visited: Array = field(default_factory=_no_points)
    ghosts: Array = field(default_factory=_no_points)
    sighting: Array = field(default_factory=_no_points)


class VideoRenderer:
    """Views are rendered again from the recorded poses, so the run itself pays nothing for them."""

    def __init__(self, robot: SimulatedRobot, episode: Episode, samples: list[StateSample]) -> None:
        self._robot, self._episode, self._samples = robot, episode, samples
        self._font, self._small = ImageFont.load_default(18), ImageFont.load_default(14)
        floor = robot.scene.floor
        size_m = np.array(floor.free.shape[::-1]) * floor.cell_m
        self._map_px = np.array([_WIDTH_PX - _PANEL_PX, _PANEL_PX])
        self._px_per_m = float(((self._map_px - 40) / size_m).min())
        self._centre_xy = floor.origin_xy + size_m / 2
        row, column = np.indices((_PANEL_PX, _WIDTH_PX - _PANEL_PX))
        offsets_px = np.stack([column, row], axis=-1) - self._map_px / 2
        world_xy = offsets_px * (1, -1) / self._px_per_m + self._centre_xy
        self._odom_xy = robot.start.to_base(world_xy)
        is_free = floor.clearance_m(world_xy) > floor.cell_m / 4
        self._plan = np.where(is_free[..., None], (92, 96, 106), (44, 47, 55)).astype(np.uint8)
        self._views_from: tuple[Pose | None, Array] = (None, _no_points())

    def write_video(self, video: Path, still: Path) -> None:
        """H.264 in MP4, which browsers play, and one frame as a PNG."""
        last = len(self._samples) - 1
        shown = range(0, last + 1, math.ceil((last + 1) / _MAX_FRAMES))
        with av.open(str(video), "w", options={"movflags": "+faststart"}) as container:
            stream = container.add_stream("h264", FRAME_RATE_HZ, {"preset": "veryfast"})
            stream.width, stream.height = _WIDTH_PX, _TEXT_PX + _VIEW_PX + _PANEL_PX
            stream.pix_fmt = "yuv420p"
            for index in [*shown, *[last] * FRAME_RATE_HZ]:
                frame = av.VideoFrame.from_image(self.render_frame(index))  # type: ignore[no-untyped-call]
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        self.render_frame(last * 3 // 4).save(still)

    def render_frame(self, index: int) -> Image.Image:
        sample = self._samples[index]
        banner = np.full((_TEXT_PX, _WIDTH_PX, 3), _PAPER, np.uint8)
        panels = np.hstack([_render_heatmap(sample.heatmap), self._render_map(index)])
        picture = Image.fromarray(np.vstack([banner, self._render_views(sample.pose), panels]))
        draw = ImageDraw.Draw(picture)
        lines = textwrap.wrap(self._episode.instruction, 108, max_lines=3, placeholder=" ...")
        draw.multiline_text((12, 6), "\n".join(lines), _INK, self._font, spacing=2)
        rig = self._robot.profile.rig
        facts = f"camera {rig.height_m:g} m high, tilted {rig.tilt_deg:g} degrees"
        draw.text(
            (12, 75), f"{sample.time_s:.0f} s  |  {facts}  |  {sample.state}", _FAINT, self._small
        )
        reason = textwrap.shorten(sample.reason, 140, placeholder=" ...")
        draw.text((12, 94), reason, _INK, self._small)
        top = _TEXT_PX + _VIEW_PX + 4
        labels = [((k * _VIEW_PX + 6, _TEXT_PX + 4), name) for k, name in enumerate(_VIEWS)]
        labels += [
            ((6, top), "waypoint heatmap at the last decision (ahead is up, 1 m rings)"),
            (
                (_PANEL_PX + 6, top),
                "driven: blue, ghosts: amber, plan: red, sighting: purple, goal: green",
            ),
        ]
        for position, text in labels:
            draw.text(position, text, _INK, self._small, stroke_width=2, stroke_fill=_PAPER)
        return picture

    def _render_views(self, pose: Pose) -> Array:
        if self._views_from[0] != pose:
            rig, camera = (
                self._robot.profile.rig,
                Pinhole.from_hfov(_VIEW_PX, _VIEW_PX, math.pi / 2),
            )
            rotations = (
                compute_camera_rotation(
                    pose.yaw + math.radians(yaw_deg), math.radians(rig.tilt_deg)
                )
                for yaw_deg in _VIEWS.values()
            )
            lens = (*pose.xy, rig.height_m)
            views = [self._robot.scene.render_colour(camera, lens, turn) for turn in rotations]
            self._views_from = (pose, np.hstack(views))
        return self._views_from[1]

    def _render_map(self, index: int) -> Array:
        """What the navigator knows, over a faint true plan that it never sees."""
        sample, canvas, to_world = (
            self._samples[index],
            self._plan.copy(),
            self._robot.start.to_odom,
        )
        if sample.grid:
            cells = sample.grid.get_states(self._odom_xy)
            np.copyto(
                canvas, COLOUR_BY_CELL_STATE[cells], where=(cells != CellState.UNKNOWN)[..., None]
            )
        driven = np.array([earlier.pose.xy for earlier in self._samples[: index + 1]])
        goal = self._episode.goal
        nose = sample.pose.to_odom([[0.0, 0.0], [0.45, 0.0]])
        for line, colour in ((driven, _BLUE), (to_world(sample.path), _RED), (nose, _RED)):
            cv2.polylines(canvas, [self._to_pixels(line)], False, colour, 2, cv2.LINE_AA)
        for points, radius_px, colour, stroke_px in (
            (to_world(sample.ghosts), 3, _AMBER, cv2.FILLED),
            (to_world(sample.visited), 4, _BLUE, cv2.FILLED),
            (to_world(sample.sighting), 6, _PURPLE, cv2.FILLED),
            (to_world(sample.goal), 6, _RED, 2),
            (_no_points() if goal is None else goal[None, :2], 9, _GREEN, 3),
            (nose[:1], 6, _RED, cv2.FILLED),
        ):
            for centre in self._to_pixels(points).tolist():
                cv2.circle(canvas, centre, radius_px, colour, stroke_px, cv2.LINE_AA)
        return canvas

    def _to_pixels(self, world_xy: Array) -> Array:
        offsets_px = (world_xy - self._centre_xy) * self._px_per_m * (1, -1)
        return np.asarray(np.rint(offsets_px + self._map_px / 2), np.int32)


def _render_heatmap(probabilities: Array | None) -> Array:
    """From above. Rows run clockwise from ahead, and columns outward."""
    canvas = np.full((_PANEL_PX, _PANEL_PX, 3), _PAPER, np.uint8)
    centre_px, px_per_m = _PANEL_PX // 2, (_PANEL_PX / 2 - 28) / _HEATMAP_RANGE_M
    if probabilities is not None:
        down, right = (np.indices(canvas.shape[:2]) - centre_px) / px_per_m
        angles, distances = probabilities.shape
        row = np.rint(np.arctan2(right, -down) / math.tau * angles).astype(int) % angles
        column = np.rint(np.hypot(right, down) / _HEATMAP_RANGE_M * distances).astype(int) - 1
        strength = np.sqrt(probabilities / max(probabilities.max(), 1e-9))
        colours = cv2.applyColorMap((255 * strength).astype(np.uint8), cv2.COLORMAP_INFERNO)
        inside = (column >= 0) & (column < distances)
        canvas[inside] = colours[row[inside], column[inside], ::-1]
    for ring_m in (1, 2, 3):
        cv2.circle(
            canvas, (centre_px,) * 2, round(ring_m * px_per_m), (90, 90, 100), 1, cv2.LINE_AA
        )
    return canvas
