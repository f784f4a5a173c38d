"""Where parts touch, the edges of several make one segment. The stretches between its junctions are theirs."""

import numpy as np

from polyhedra.jit import kernel
from vdn.picture.grid import CELL, Grid, grid_of
from vdn.picture.noise import Noise
from vdn.support.buffers import filled

SALIENT = 0.12  # probability of a segment that may split or be split
SHORTEST = 20.0  # pixels of a stretch
SHALLOWEST = 0.3  # sine of the angle at which one segment splits another
DISCOUNT = 0.25  # most such junctions are only one thing in front of another
_MEETING = np.dtype([("segment", np.int64), ("share", float)])


def stretches(
    segments: np.ndarray, probability: np.ndarray, shape: tuple[int, int], noise: Noise
) -> tuple[np.ndarray, np.ndarray]:
    """The parts (m, 4) of segments between the places where others meet or cross them, and their probabilities."""
    salient = probability > SALIENT
    segments, probability = segments[salient], probability[salient]
    ends = np.repeat(np.arange(len(segments)), 2)
    grid = grid_of(segments, noise.reach, shape)
    met = filled(lambda out: _meetings(segments, grid, noise.reach, out), 8 * len(segments), _MEETING)
    owner, share = np.r_[met["segment"], ends], np.r_[met["share"], np.arange(len(ends)) % 2]
    order = np.lexsort((share, owner))
    owner, share = owner[order], share[order]
    points = segments[owner, :2] + share[:, None] * (segments[owner, 2:] - segments[owner, :2])
    long = np.hypot(*np.diff(points, axis=0).T) > SHORTEST
    kept = np.flatnonzero((np.diff(owner) == 0) & (np.diff(share) < 1) & long)
    return np.c_[points[kept], points[kept + 1]], DISCOUNT * probability[owner[kept]]


@kernel
def _meetings(segments: np.ndarray, grid: Grid, reach: float, met: np.ndarray) -> int:
    """Each segment that another meets well away from its ends, and at what share of its length."""
    seen, count = np.full(len(segments), -1), 0
    for s in range(len(segments)):
        x, y, dx, dy = segments[s, 0], segments[s, 1], segments[s, 2] - segments[s, 0], segments[s, 3] - segments[s, 1]
        length = np.sqrt(dx * dx + dy * dy)
        for step in range(int(SHORTEST), int(length - SHORTEST), 2):
            column, row = int((x + dx * step / length) / CELL), int((y + dy * step / length) / CELL)
            cell = min(max(row, 0), grid.rows - 1) * grid.columns + min(max(column, 0), grid.columns - 1)
            for o in grid.items[grid.start[cell] : grid.start[cell + 1]]:
                if seen[o] == s:
                    continue
                seen[o] = s
                ox, oy = segments[o, 0] - x, segments[o, 1] - y
                ex, ey = segments[o, 2] - segments[o, 0], segments[o, 3] - segments[o, 1]
                other, cross = np.sqrt(ex * ex + ey * ey), dx * ey - dy * ex
                own_at, other_at = (ox * ey - oy * ex) / cross * length, (ox * dy - oy * dx) / cross * other
                inside = SHORTEST < own_at < length - SHORTEST and -reach < other_at < other + reach
                if inside and other > SHORTEST / 2 and abs(cross) > SHALLOWEST * length * other:
                    if count < len(met):
                        met[count].segment, met[count].share = s, own_at / length
                    count += 1
    return count
