"""Pose from lines: Gauss-Newton on the distances from projected model points to lines in the picture."""

import math

import numpy as np

from polyhedra.jit import inlined, inner

Vector = tuple[float, float, float]
Pinhole = tuple[float, float, float, float]  # fx, fy, cx, cy
NEAREST = 0.7  # diameters from the camera to an object's centre

# Columns of a constraint: model point X should project onto the line NX·u + NY·v = D, to 1 / sqrt(WEIGHT).
X, Y, Z, NX, NY, D, WEIGHT = range(7)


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
    x, y, z = p[0] - pose[0, 3], p[1] - pose[1, 3], p[2] - pose[2, 3]
    first = pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z
    return first, pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z, pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z


@inlined
def project(pose: np.ndarray, camera: Pinhole, p: Vector) -> tuple[float, float]:
    x, y, z = rotate(pose, p)
    w = 1 / max(z + pose[2, 3], 0.05)
    return camera[0] * (x + pose[0, 3]) * w + camera[2], camera[1] * (y + pose[1, 3]) * w + camera[3]


@inlined
def between(ends: np.ndarray, row: int, t: float) -> Vector:
    """The point a share `t` of the way along line `row` of (n, 2, 3)."""
    x, y, z = ends[row, 0, 0], ends[row, 0, 1], ends[row, 0, 2]
    return x + t * (ends[row, 1, 0] - x), y + t * (ends[row, 1, 1] - y), z + t * (ends[row, 1, 2] - z)


@inlined
def constrain(rows: np.ndarray, i: int, p: Vector, nx: float, ny: float, u: float, v: float, weight: float) -> None:
    """Ask for point `p` to project onto the line through (u, v) with unit normal (nx, ny)."""
    rows[i, X], rows[i, Y], rows[i, Z] = p
    rows[i, NX], rows[i, NY], rows[i, D], rows[i, WEIGHT] = nx, ny, nx * u + ny * v, weight


@inlined
def _plus(s: tuple, k: float, v: tuple) -> tuple:
    """s + k v."""
    return (
        s[0] + k * v[0],
        s[1] + k * v[1],
        s[2] + k * v[2],
        s[3] + k * v[3],
        s[4] + k * v[4],
        s[5] + k * v[5],
        s[6] + k * v[6],
    )


@inner
def improve(rows: np.ndarray, count: int, camera: Pinhole, outlier: float, pose: np.ndarray, work: np.ndarray) -> float:
    """One step. Returns the chi-square that it expects to leave; errors well over `outlier` pixels count little.

    The step turns the object about its centre by ω and moves it by δ, both in the camera's frame. `work` (7, 7) is
    left with the Cholesky factor of the information matrix of (ω, δ) in its lower triangle, and minus the step
    in its last row.
    """
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)  # rows of Jᵀ W J, kept in registers
    fx, fy, cx, cy = camera
    for k in range(count):
        x, y, z = rotate(pose, (rows[k, X], rows[k, Y], rows[k, Z]))
        w = 1 / max(z + pose[2, 3], 0.05)
        gx, gy = rows[k, NX] * fx * w, rows[k, NY] * fy * w
        along = gx * (x + pose[0, 3]) + gy * (y + pose[1, 3])
        gz, error = -along * w, along + rows[k, NX] * cx + rows[k, NY] * cy - rows[k, D]
        weight = rows[k, WEIGHT] / (1 + (error / outlier) ** 2)
        J = (y * gz - z * gy, z * gx - x * gz, x * gy - y * gx, gx, gy, gz, error)
        s0, s1, s2 = _plus(s0, weight * J[0], J), _plus(s1, weight * J[1], J), _plus(s2, weight * J[2], J)
        s3, s4, s5 = _plus(s3, weight * J[3], J), _plus(s4, weight * J[4], J), _plus(s5, weight * J[5], J)
        s6 = _plus(s6, weight * error, J)
    work[0, 0] = s0[0]
    work[1, 0], work[1, 1] = s1[:2]
    work[2, 0], work[2, 1], work[2, 2] = s2[:3]
    work[3, 0], work[3, 1], work[3, 2], work[3, 3] = s3[:4]
    work[4, 0], work[4, 1], work[4, 2], work[4, 3], work[4, 4] = s4[:5]
    work[5, 0], work[5, 1], work[5, 2], work[5, 3], work[5, 4], work[5, 5] = s5[:6]
    work[6, 0], work[6, 1], work[6, 2], work[6, 3], work[6, 4], work[6, 5], work[6, 6] = s6
    for i in range(6):  # a loose hold on where it is, for what the lines leave open
        work[i, i] += 4.0 if i < 3 else 10 / pose[2, 3] ** 2
    # Factoring the augmented matrix leaves L⁻¹ Jᵀ r in the last row, and the remaining chi-square in the corner.
    for j in range(6):
        work[j, j] = math.sqrt(max(work[j, j], 1e-12))
        inverse = 1 / work[j, j]
        for i in range(j + 1, 7):
            work[i, j] *= inverse
            for k in range(j + 1, i + 1):
                work[i, k] -= work[i, j] * work[k, j]
    for j in range(5, -1, -1):
        for i in range(j + 1, 6):
            work[6, j] -= work[i, j] * work[6, i]
        work[6, j] /= work[j, j]

    # Cayley's formula, R = I + 2 ([c]× + [c]×²) / (1 + c·c) with c = ω / 2, is exactly a rotation.
    a, b, c = -0.5 * work[6, 0], -0.5 * work[6, 1], -0.5 * work[6, 2]
    scale = 2 / (1 + a * a + b * b + c * c)
    for j in range(3):
        x, y, z = pose[0, j], pose[1, j], pose[2, j]
        u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
        pose[0, j], pose[1, j] = x + scale * (u + b * w - c * v), y + scale * (v + c * u - a * w)
        pose[2, j] = z + scale * (w + a * v - b * u)
        pose[j, 3] -= work[6, 3 + j]
    return work[6, 6] if pose[2, 3] > NEAREST else np.inf
