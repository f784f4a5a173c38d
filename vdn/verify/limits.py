"""Limits on where a pose may be: how far from the camera, and how tilted."""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import kernel
from vdn.network.models import Shapes
from vdn.verify.solve import Vector, dot, rotate


class Limits(NamedTuple):
    near: np.ndarray  # for each object, in its own diameters
    far: np.ndarray
    up: Vector  # unit vectors, in the camera's frame
    axis: Vector  # and in the models'
    least_cosine: float  # of the angle between them


@kernel
def upright_symmetry(shapes: Shapes, solid: int, pose: np.ndarray, limits: Limits) -> int:
    """Which of the object's symmetries makes this pose most upright, or -1 if the pose is outside the limits."""
    distance = math.sqrt(pose[0, 3] ** 2 + pose[1, 3] ** 2 + pose[2, 3] ** 2)
    if not limits.near[solid] <= distance <= limits.far[solid]:
        return -1
    if limits.least_cosine <= -1:
        return 0
    symmetry, best, first = -1, limits.least_cosine - 2e-9, shapes.symmetry_start[solid]
    for s in range(first, shapes.symmetry_start[solid + 1]):
        cosine = dot(rotate(pose, rotate(shapes.symmetries[s], limits.axis)), limits.up)
        if cosine > best + 1e-9:
            symmetry, best = s - first, cosine
    return symmetry
