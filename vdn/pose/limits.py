"""Physical limits on a pose: how far from the camera, and how tilted."""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.models import Shapes
from vdn.pose.geometry import Vector, dot, rotate, rotate_back
from vdn.pose.spin import axis_of


class Limits(NamedTuple):
    near: np.ndarray  # for each object, in its own diameters
    far: np.ndarray
    up: Vector  # unit vectors, in the camera's frame
    axis: Vector  # and in the models'
    least_cosine: float  # of the angle between them


@inner
def _is_within(shapes: Shapes, solid: int, pose: np.ndarray, limits: Limits) -> bool:
    distance = math.sqrt(pose[0, 3] ** 2 + pose[1, 3] ** 2 + pose[2, 3] ** 2)
    upright = limits.least_cosine <= -1
    spin, up = axis_of(shapes.spins, solid), rotate_back(pose, limits.up)
    for s in range(shapes.symmetry_start[solid], shapes.symmetry_start[solid + 1]):
        axis = rotate(shapes.symmetries[s], limits.axis)
        cosine = dot(axis, up)
        if dot(spin, spin) > 0:  # a spin keeps what lies along its axis, and can line up the rest
            a, u = dot(axis, spin), dot(up, spin)
            cosine = a * u + math.sqrt(max((1 - a * a) * (1 - u * u), 0.0))
        upright |= cosine > limits.least_cosine - 1e-9
    return upright and limits.near[solid] <= distance <= limits.far[solid]


@kernel
def are_within(shapes: Shapes, solids: np.ndarray, poses: np.ndarray, limits: Limits) -> np.ndarray:
    """Whether each pose keeps to the limits, under some symmetry or spin of its solid."""
    within = np.empty(len(solids), np.bool_)
    for i in range(len(solids)):
        within[i] = _is_within(shapes, solids[i], poses[i], limits)
    return within
