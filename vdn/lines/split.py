"""Where parts touch, the edges of several make one segment. The stretches between its junctions are theirs."""

import numpy as np

from polyhedra.jit import kernel
from vdn.lines.grid import CELL, Grid, grid_of

SALIENT = 0.12  # probability of a segment that may split or be split
SHORTEST = 20.0  # pixels of a stretch
REACH = 4.0  # pixels by which a segment may stop short of the one that it meets
DISCOUNT = 0.25  # most such junctions are only one thing in front of another


def stretches(segments: np.ndarray, probability: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The parts (m, 4) of segments between the places where others meet or cross them, and their probabilities."""
    salient = probability > SALIENT
    segments, probability = segments[salient], probability[salient]
    ends = np.repeat(np.arange(len(segments)), 2)
    met, at = _meetings(segments, grid_of(segments, REACH, shape))
    owner, share = np.r_[met, ends], np.r_[at, np.arange(len(ends)) % 2]
    order = np.lexsort((share, owner))
    owner, share = owner[order], share[order]
    points = segments[owner, :2] + share[:, None] * (segments[owner, 2:] - segments[owner, :2])
    long = np.hypot(*np.diff(points, axis=0).T) > SHORTEST
    kept = np.flatnonzero((np.diff(owner) == 0) & (np.diff(share) < 1) & long)
    return np.c_[points[kept], points[kept + 1]], DISCOUNT * probability[owner[kept]]


@kernel
def _meetings(segments: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Each segment that another meets well away from its ends, and at what share of its length."""
    met, at, seen = np.empty(8 * len(segments), np.int64), np.empty(8 * len(segments)), np.full(len(segments), -1)
    count = 0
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
                inside = SHORTEST < own_at < length - SHORTEST and -REACH < other_at < other + REACH
                if inside and other > SHORTEST / 2 and abs(cross) > 0.3 * length * other and count < len(met):
                    met[count], at[count] = s, own_at / length
                    count += 1
    return met[:count], at[:count]
