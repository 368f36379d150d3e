"""Small test scenes made of boxes."""

from collections.abc import Sequence

import numpy as np

from vil_sim.rendering.meshes import Material, Mesh, build_box
from vil_sim.rendering.scene import Scene

Span = tuple[float, float]
HALL_X, HALL_Y = (-2.0, 5.0), (-2.5, 2.5)
_GREY = Material((0.5, 0.5, 0.5))
_STEP_RISE_M, _STEP_RUN_M = 0.17, 0.27


def build_block(x: Span, y: Span, z: Span = (0.0, 2.5), material: Material = _GREY) -> Mesh:
    low, high = zip(x, y, z, strict=True)
    return build_box(low, high, material)


def build_hall(
    *obstacles: Mesh,
    x: Span = HALL_X,
    y: Span = HALL_Y,
    stairs: tuple[Span, Span] | None = None,
    glass: Sequence[Mesh] = (),
) -> Scene:
    """A walled room. `stairs` is an opening in its floor, with steps that go down along +x."""
    walls = [build_block((side - 0.05, side + 0.05), y, (-3, 2.5)) for side in x]
    walls += [build_block(x, (side - 0.05, side + 0.05), (-3, 2.5)) for side in y]
    (near, far), (right, left) = stairs or ((x[1], x[1]), y)
    slabs = [((x[0], near), y), ((far, x[1]), y), ((near, far), (y[0], right))]
    slabs += [((near, far), (left, y[1]))]
    floor = [build_block(xs, ys, (-3, 0)) for xs, ys in slabs if xs[0] < xs[1] and ys[0] < ys[1]]
    floor += [
        build_block(
            (edge_m, min(edge_m + _STEP_RUN_M, far)), (right, left), (-3, -_STEP_RISE_M * step)
        )
        for step, edge_m in enumerate(np.arange(near, far, _STEP_RUN_M), 1)
    ]
    return Scene([*walls, *floor, build_block(x, y, (2.5, 2.6)), *obstacles], glass=glass)


def build_two_level_hall(edge_m: float, rise_m: float, ramp_length_m: float = 0.0) -> Scene:
    """The floor changes by `rise_m` from x = `edge_m` on, in a step or along a ramp."""
    ramp = build_block((edge_m, edge_m + ramp_length_m + 1e-4), HALL_Y, (-1, 0))
    ramp.triangles[..., 2] += rise_m * (ramp.triangles[..., 0] > edge_m + 5e-5)
    levels = [
        build_block((HALL_X[0], edge_m), HALL_Y, (-1, 0)),
        build_block((edge_m + ramp_length_m, HALL_X[1]), HALL_Y, (-1, rise_m)),
    ]
    # This opening's first tread lies below the levels, so they are the only floor in view.
    return build_hall(ramp, *levels, stairs=((HALL_X[0] - 5 * _STEP_RUN_M, HALL_X[1]), HALL_Y))


def build_wall_with_gap(x_m: float, centre_m: float, width_m: float) -> list[Mesh]:
    sides = (HALL_Y[0], centre_m - width_m / 2), (centre_m + width_m / 2, HALL_Y[1])
    return [build_block((x_m, x_m + 0.12), side) for side in sides]
