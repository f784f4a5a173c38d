"""Turning a solid of revolution about its own axis. An axis of zeros stands for a solid that has none."""

import math

import numpy as np

from polyhedra.jit import inner
from vdn.pose.geometry import Vector, cross, dot, rotate, rotate_back


@inner
def nearest_spin(axis: Vector, R: np.ndarray, target: np.ndarray) -> float:
    """The angle of the turn Z about the model's `axis` that brings R Z nearest to `target`. Both may be poses."""
    # With M = Rᵀ target:  trace(Zᵀ M) = cos θ (trace M - aᵀ M a) + sin θ Σ a · (eᵢ × M eᵢ) + a constant.
    if dot(axis, axis) == 0:
        return 0.0
    cosine, sine = -dot(rotate(R, axis), rotate(target, axis)), 0.0
    for e in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)):
        column = rotate_back(R, rotate(target, e))
        cosine, sine = cosine + dot(e, column), sine + dot(axis, cross(e, column))
    return math.atan2(sine, cosine)


@inner
def spun(axis: Vector, angle: float, p: Vector) -> Vector:
    """A point turned about an axis through the origin: p + sin θ a × p + (1 - cos θ) a × (a × p)."""
    once = cross(axis, p)
    twice, s, c = cross(axis, once), math.sin(angle), 1 - math.cos(angle)
    return p[0] + s * once[0] + c * twice[0], p[1] + s * once[1] + c * twice[1], p[2] + s * once[2] + c * twice[2]


@inner
def undo_spin(axis: Vector, pose: np.ndarray, start: np.ndarray) -> None:
    """Turn a pose about the model's `axis` until it is nearest to `start`."""
    angle = nearest_spin(axis, pose, start)
    for i in range(3):  # a row of R Z is that row of R, turned back
        pose[i, 0], pose[i, 1], pose[i, 2] = spun(axis, -angle, (pose[i, 0], pose[i, 1], pose[i, 2]))


@inner
def axis_of(spins: np.ndarray, solid: int) -> Vector:
    return spins[solid, 0], spins[solid, 1], spins[solid, 2]
