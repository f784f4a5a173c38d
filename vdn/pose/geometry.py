"""Points, poses and cameras, for kernels. A pose is a (3, 4) array [R | t]."""

import numpy as np

from polyhedra.jit import inlined, inner
from vdn.camera.intrinsics import Pinhole

type Vector = tuple[float, float, float]

NEAREST = 0.7  # diameters from the camera to an object's centre
LEAST_DEPTH = 0.05  # diameters: what is nearer, or behind the camera, is projected as if it were here


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def rotate(pose: np.ndarray, p: Vector) -> Vector:
    x = pose[0, 0] * p[0] + pose[0, 1] * p[1] + pose[0, 2] * p[2]
    y = pose[1, 0] * p[0] + pose[1, 1] * p[1] + pose[1, 2] * p[2]
    return x, y, pose[2, 0] * p[0] + pose[2, 1] * p[1] + pose[2, 2] * p[2]


@inlined
def to_model(pose: np.ndarray, p: Vector) -> Vector:
    """A point of the camera's frame in the model's. The camera itself is (0, 0, 0)."""
    return rotate_back(pose, (p[0] - pose[0, 3], p[1] - pose[1, 3], p[2] - pose[2, 3]))


@inlined
def rotate_back(pose: np.ndarray, p: Vector) -> Vector:
    x, y, z = p
    first = pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z
    return first, pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z, pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z


@inlined
def to_camera(pose: np.ndarray, p: Vector) -> Vector:
    x, y, z = rotate(pose, p)
    return x + pose[0, 3], y + pose[1, 3], z + pose[2, 3]


@inlined
def project(pose: np.ndarray, camera: Pinhole, p: Vector) -> tuple[float, float]:
    x, y, z = to_camera(pose, p)
    w = 1 / max(z, LEAST_DEPTH)
    return camera.fx * x * w + camera.cx, camera.fy * y * w + camera.cy


@inlined
def size_in_pixels(pose: np.ndarray, camera: Pinhole) -> float:
    """The object's diameter in the picture."""
    return camera.fx / pose[2, 3]


@inlined
def between(ends: np.ndarray, row: int, t: float) -> Vector:
    """The point a share `t` of the way along line `row` of (n, 2, 3)."""
    x, y, z = ends[row, 0, 0], ends[row, 0, 1], ends[row, 0, 2]
    return x + t * (ends[row, 1, 0] - x), y + t * (ends[row, 1, 1] - y), z + t * (ends[row, 1, 2] - z)


@inner
def move(pose: np.ndarray, step: np.ndarray) -> None:
    """Turn the object about its centre by ω = step[:3], and shift it by δ = step[3:6], in the pose's outer frame."""
    # Cayley's formula, R = I + 2 ([c]× + [c]×²) / (1 + c·c) with c = ω / 2, is exactly a rotation.
    c = step[0] / 2, step[1] / 2, step[2] / 2
    scale = 2 / (1 + dot(c, c))
    for j in range(3):
        once = cross(c, (pose[0, j], pose[1, j], pose[2, j]))
        twice = cross(c, once)
        pose[0, j] += scale * (once[0] + twice[0])
        pose[1, j] += scale * (once[1] + twice[1])
        pose[2, j] += scale * (once[2] + twice[2])
        pose[j, 3] += step[3 + j]
