"""Peculiarities of the published ETPNav and BEVBert code, on which their weights depend.

They apply only if `PolicyConfig.published` is set.
"""

import math

import numpy as np

from vil_nav.geometry import Array


def find_published_peaks(heatmap: Array, count: int) -> list[tuple[int, int]]:
    """Non-maximum suppression without wrap-around, on `heatmap` padded by a row at each end."""
    padded = np.vstack([heatmap[-1:], heatmap, heatmap[:1]])
    peaks = set()
    for _ in range(count):
        row, column = divmod(int(padded.argmax()), padded.shape[1])
        if padded[row, column] > 0 and 0 < row <= len(heatmap):
            peaks.add((row - 1, column))
        padded[max(0, row - 4 - (column == 0)) : row + 6, : column + 8] = 0
    return sorted(peaks)


def compute_published_angles(
    offsets: Array, distance_m: Array, yaw_rad: float
) -> tuple[Array, Array]:
    """Clockwise bearing and "elevation", which is taken from a horizontal axis of the world.

    A zero offset points along the world's x axis.
    """
    bearing_rad = yaw_rad - np.arctan2(offsets[:, 1], offsets[:, 0])
    elevation_rad = np.arcsin(np.clip(-offsets[:, 0] / np.maximum(distance_m, 1e-8), -1, 1))
    return bearing_rad % math.tau, elevation_rad


def convert_to_published_depth(
    depth_m: Array, range_m: tuple[float, float]
) -> tuple[Array, float, float]:
    """Return the depth, tilt and field of view that BEVBert assumes: 10 m, level, 90 degrees."""
    near_m, far_m = range_m
    return 10 * (depth_m.clip(near_m, far_m) - near_m) / (far_m - near_m), 0.0, math.pi / 2
