"""How near poses are to one another in the picture, up to symmetry."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import brief, inlined, inner
from vdn.camera.intrinsics import Pinhole
from vdn.network.models import Shapes
from vdn.pose.geometry import project, rotate
from vdn.pose.spin import axis_of, undo_spin

SAME_DEPTH = 0.2  # of the range, between poses that agree
NEIGHBOURS, ALIKE = 1.8, 1 + 2 * np.cos(np.radians(8))  # diameters between copies in a row, and the trace of their turn
PLACE, PLACE_DEPTH = 0.3, 1.6  # diameters between the centres of poses in one place, and the ratio of their ranges


@brief
def poses_agree(shapes: Shapes, solid: int, a: np.ndarray, b: np.ndarray, camera: Pinhole, tolerance: float) -> bool:
    """Whether, under some symmetry or spin of the solid, none of its extremes moves by over `tolerance` pixels."""
    return _agree(shapes, solid, (a, b, np.empty((3, 4))), camera, tolerance)


@inner
def _agree(shapes: Shapes, solid: int, poses: tuple[np.ndarray, ...], camera: Pinhole, tolerance: float) -> bool:
    """The third of the `poses` is working space."""
    a, b, twin = poses
    if not abs(a[2, 3] - b[2, 3]) < SAME_DEPTH * a[2, 3]:
        return False
    axis, extremes = axis_of(shapes.spins, solid), shapes.extremes[solid]
    twin[0, 3], twin[1, 3], twin[2, 3] = b[0, 3], b[1, 3], b[2, 3]
    for s in range(shapes.symmetry_start[solid], shapes.symmetry_start[solid + 1]):
        _turn(b, shapes.symmetries[s], twin)
        undo_spin(axis, twin, a)
        for k in range(len(extremes)):
            point = extremes[k, 0], extremes[k, 1], extremes[k, 2]
            (u, v), (x, y) = project(a, camera, point), project(twin, camera, point)
            if not (u - x) ** 2 + (v - y) ** 2 < tolerance * tolerance:
                break
        else:
            return True
    return False


@brief
def in_a_row(shapes: Shapes, solid: int, a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two copies of a solid are neighbours and turned alike, under one of its symmetries or a spin."""
    return _in_a_row(shapes, solid, a, b, b.copy())


@brief
def in_rows(shapes: Shapes, placed: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each record of a `solid` and a `pose`, whether it is `in_a_row` with one of the others, in a new place."""
    found, pose, known, twin = np.zeros(len(placed), np.bool_), np.empty((3, 4)), np.empty((3, 4)), np.empty((3, 4))
    for other in others:
        _copy(other.pose, known)
        place = known[0, 3] / known[2, 3], known[1, 3] / known[2, 3], known[2, 3]
        for i in range(len(placed)):
            if placed[i].solid == other.solid and not found[i]:
                _copy(placed[i].pose, pose)
                is_new = not _is_near(pose[0, 3], pose[1, 3], pose[2, 3], place)
                found[i] = is_new and _in_a_row(shapes, other.solid, pose, known, twin)
    return found


@inner
def _in_a_row(shapes: Shapes, solid: int, a: np.ndarray, b: np.ndarray, twin: np.ndarray) -> bool:
    if (a[0, 3] - b[0, 3]) ** 2 + (a[1, 3] - b[1, 3]) ** 2 + (a[2, 3] - b[2, 3]) ** 2 > NEIGHBOURS**2:
        return False
    for s in range(shapes.symmetry_start[solid], shapes.symmetry_start[solid + 1]):
        _turn(b, shapes.symmetries[s], twin)
        undo_spin(axis_of(shapes.spins, solid), twin, a)
        trace = 0.0
        for k in range(3):
            trace += twin[0, k] * a[0, k] + twin[1, k] * a[1, k] + twin[2, k] * a[2, k]
        if trace > ALIKE:
            return True
    return False


@inner
def _turn(pose: np.ndarray, symmetry: np.ndarray, twin: np.ndarray) -> None:
    """Write the rotation of `pose @ symmetry`."""
    for k in range(3):
        twin[0, k], twin[1, k], twin[2, k] = rotate(pose, (symmetry[0, k], symmetry[1, k], symmetry[2, k]))


class Nearness(NamedTuple):
    """What says whether two poses agree."""

    shapes: Shapes
    camera: Pinhole
    tolerance: float  # pixels


@brief
def in_same_place(placed: np.ndarray, others: np.ndarray, nearness: Nearness) -> np.ndarray:
    """For each record of a `solid` and a `pose`, how many others are in its place; infinity if one agrees with it."""
    counts, pose, known, twin = np.zeros(len(placed)), np.empty((3, 4)), np.empty((3, 4)), np.empty((3, 4))
    (shapes, camera, tolerance), centres = nearness, np.empty((3, len(placed)))
    for i in range(len(placed)):
        centres[0, i], centres[1, i], centres[2, i] = placed[i].pose[0, 3], placed[i].pose[1, 3], placed[i].pose[2, 3]
    for other in others:
        _copy(other.pose, known)
        x, y, depth = known[0, 3] / known[2, 3], known[1, 3] / known[2, 3], known[2, 3]
        for i in range(len(placed)):
            if _is_near(centres[0, i], centres[1, i], centres[2, i], (x, y, depth)):
                counts[i] += 1
                if placed[i].solid == other.solid and counts[i] < np.inf:
                    _copy(placed[i].pose, pose)
                    counts[i] += np.inf if _agree(shapes, other.solid, (pose, known, twin), camera, tolerance) else 0.0
    return counts


@inlined
def _is_near(x: float, y: float, z: float, other: tuple[float, float, float]) -> bool:
    """`other` is (x / z, y / z, z)."""
    near = (x - other[0] * z) ** 2 + (y - other[1] * z) ** 2 < PLACE**2
    return near & (z < other[2] * PLACE_DEPTH) & (other[2] < z * PLACE_DEPTH)


@inlined
def _copy(pose: np.ndarray, to: np.ndarray) -> None:
    for i in range(3):
        for j in range(4):
            to[i, j] = pose[i, j]
