"""Simulates the reprojected scan of a narrow camera, from one standard panorama."""

from dataclasses import replace

import numpy as np

from vil_nav.geometry import Array
from vil_nav.perception.depth_inpainting import compute_level_rays, inpaint_depth
from vil_nav.perception.panorama import SensorSpec
from vil_sim.rendering.viewpoints import Viewpoint


class FovAugmentation:
    """Masks views from `render_viewpoint` to the elevation band that a narrow camera covers."""

    def __init__(self, viewpoint: Viewpoint, contract: SensorSpec) -> None:
        self.render_viewpoint = replace(viewpoint, hfov_rad=contract.hfov_rad)
        self._half_band_rad, self._far_m = viewpoint.hfov_rad / 2, contract.depth_range_m[1]
        self._is_narrow = viewpoint.hfov_rad < contract.hfov_rad

    def covered(self, size_px: int) -> Array:
        """The coverage mask [size_px, size_px], which is the same in every view."""
        run, rise = compute_level_rays(
            self.render_viewpoint.make_camera(size_px), self.render_viewpoint.tilt_rad
        )
        off_axis_rad = np.abs(np.arctan2(rise, run) - self.render_viewpoint.tilt_rad)
        return np.asarray((off_axis_rad <= self._half_band_rad) | (not self._is_narrow))

    def mask_colour(self, views: Array) -> Array:
        if not self._is_narrow:
            return views
        covered = self.covered(views.shape[1])
        mean_colour = views[:, ::4, ::4][:, covered[::4, ::4]].mean(axis=(0, 1))
        return np.where(covered[..., None], views, mean_colour.astype(np.uint8))

    def inpaint_uncovered_depth(self, views: Array) -> Array:
        if not self._is_narrow:
            return views
        viewpoint, size_px = self.render_viewpoint, views.shape[1]
        camera, covered = viewpoint.make_camera(size_px), self.covered(size_px)
        return inpaint_depth(
            views, covered, camera, viewpoint.tilt_rad, viewpoint.height_m, self._far_m
        )
