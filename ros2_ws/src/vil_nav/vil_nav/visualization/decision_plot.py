"""A plot of one decision: four views, the obstacle grid, and each action's probability."""

import math

import cv2
import numpy as np

from vil_nav.geometry import Array, Point
from vil_nav.mapping.grid import CellState, Grid
from vil_nav.navigation.policy_runner import DecisionRecord
from vil_nav.policy.waypoints import CELL_OFFSETS_M

MAP_RADIUS_M = 6.0
_MAP_PX, _VIEW_PX = 800, 200
_VIEWS = {"left": 3, "ahead": 0, "right": 9, "behind": 6}
_BLACK, _BLUE, _GREEN, _ORANGE = (20, 20, 20), (40, 110, 240), (20, 160, 80), (255, 150, 30)
_CELL_COLOURS = {
    CellState.UNKNOWN: (150, 152, 158),
    CellState.LIKELY: (215, 218, 215),
    CellState.UNCERTAIN: (205, 205, 190),
    CellState.ASSUMED: (225, 225, 205),
    CellState.FLOOR: (245, 245, 240),
    CellState.DROP: (200, 60, 200),
    CellState.NO_RETURN: (120, 70, 30),
    CellState.OBSTACLE: (10, 10, 10),
}
COLOUR_BY_CELL_STATE = np.array([_CELL_COLOURS[state] for state in CellState], np.uint8)


def draw_decision(record: DecisionRecord, grid: Grid) -> Array:
    """Return an RGB image, forward up: the heatmap is orange, nodes are blue, the target green."""
    pose, decision = record.pose, record.decision
    px_per_m = _MAP_PX / 2 / MAP_RADIUS_M

    def to_pixel(xy: Point | Array) -> tuple[int, int]:
        forward_px, left_px = pose.to_base(xy) * px_per_m
        return round(_MAP_PX / 2 - left_px), round(_MAP_PX / 2 - forward_px)

    offsets_m = (_MAP_PX / 2 - np.indices((_MAP_PX, _MAP_PX)).transpose(1, 2, 0)) / px_per_m
    map_image = COLOUR_BY_CELL_STATE[grid.get_states(pose.to_odom(offsets_m))]
    intensities = decision.heatmap / decision.heatmap.max()
    for xy, intensity in zip(
        pose.to_odom(CELL_OFFSETS_M)[intensities > 0.05],
        intensities[intensities > 0.05],
        strict=True,
    ):
        cv2.circle(
            map_image, to_pixel(xy), math.ceil(4 * intensity), _ORANGE, cv2.FILLED, cv2.LINE_AA
        )
    for start, end in record.edges_xy.reshape(-1, 2, 2):
        cv2.line(map_image, to_pixel(start), to_pixel(end), _BLUE, 2, cv2.LINE_AA)
    for xy in record.visited_xy:
        cv2.circle(map_image, to_pixel(xy), 7, _BLUE, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(map_image, to_pixel(decision.target), 14, _GREEN, 4, cv2.LINE_AA)
    for option in decision.options:
        x, y = to_pixel(option.position) if option.position else (-4, 36)
        if option.position:
            cv2.circle(map_image, (x, y), 7, _BLACK, 2, cv2.LINE_AA)
        _draw_label(
            map_image,
            f"{'' if option.position else 'stop: '}{option.probability:.0%}",
            (x + 16, y - 8),
        )
    views = [
        cv2.resize(record.panorama.rgb[index], (_VIEW_PX, _VIEW_PX)) for index in _VIEWS.values()
    ]
    for view, name in zip(views, _VIEWS, strict=True):
        _draw_label(view, name, (6, 20))
    return np.vstack([np.hstack(views), map_image])


def _draw_label(image: Array, text: str, origin_px: tuple[int, int]) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.55, 1)
    corners = (
        (origin_px[0] - 2, origin_px[1] - height - 2),
        (origin_px[0] + width + 2, origin_px[1] + 4),
    )
    cv2.rectangle(image, *corners, (255, 255, 255), cv2.FILLED)
    cv2.putText(image, text, origin_px, cv2.FONT_HERSHEY_SIMPLEX, 0.55, _BLACK, 1, cv2.LINE_AA)
