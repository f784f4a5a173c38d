"""Distances from points to line segments."""

import numpy as np

from polyhedra.jit import kernel


@kernel
def nearest_segments(points: np.ndarray, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of `points` (n, 3), its distance from the nearest of `segments` (e, 2, 3), and that one's row."""
    distances, rows = np.empty(len(points)), np.empty(len(points), np.int64)
    for i in range(len(points)):
        least, rows[i] = 1e300, -1
        for e in range(len(segments)):
            # With d along the segment and p from its start to the point: |p - t d|², for t = p·d / d·d within 0 to 1.
            dd = dp = pp = 0.0
            for k in range(3):
                d, p = segments[e, 1, k] - segments[e, 0, k], points[i, k] - segments[e, 0, k]
                dd, dp, pp = dd + d * d, dp + d * p, pp + p * p
            t = min(max(dp / (dd + 1e-300), 0.0), 1.0)
            squared = pp - 2 * t * dp + t * t * dd
            if squared < least:
                least, rows[i] = squared, e
        distances[i] = np.sqrt(max(least, 0.0))
    return distances, rows
