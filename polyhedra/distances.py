"""Distances from points to line segments, and from an axis."""

import math

import numpy as np

from polyhedra.jit import inlined, kernel


def unturned(points: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """Points (..., 3) as (radius, height, 0) about a unit axis through the origin."""
    height = points @ axis
    return np.stack([np.linalg.norm(np.cross(points, axis), axis=-1), height, np.zeros_like(height)], axis=-1)


@inlined
def foot(points: np.ndarray, i: int, segments: np.ndarray, e: int) -> tuple[float, float, float]:
    """The vector to point `i` from the nearest point of segment `e`."""
    # With d along the segment and p from its start to the point: p - t d, for t = p·d / d·d within 0 to 1.
    x, y, z = segments[e, 0, 0], segments[e, 0, 1], segments[e, 0, 2]
    dx, dy, dz = segments[e, 1, 0] - x, segments[e, 1, 1] - y, segments[e, 1, 2] - z
    px, py, pz = points[i, 0] - x, points[i, 1] - y, points[i, 2] - z
    t = min(max((px * dx + py * dy + pz * dz) / (dx * dx + dy * dy + dz * dz + 1e-300), 0.0), 1.0)
    return px - t * dx, py - t * dy, pz - t * dz


@kernel
def nearest_segments(points: np.ndarray, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of `points` (n, 3), its distance from the nearest of `segments` (e, 2, 3), and that one's row."""
    distances, rows = np.empty(len(points)), np.empty(len(points), np.int64)
    for i in range(len(points)):
        least, rows[i] = 1e300, -1
        for e in range(len(segments)):
            x, y, z = foot(points, i, segments, e)
            if x * x + y * y + z * z < least:
                least, rows[i] = x * x + y * y + z * z, e
        distances[i] = math.sqrt(least)
    return distances, rows
