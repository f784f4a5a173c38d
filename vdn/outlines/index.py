"""The edge-pair index, and the global consistency of its matches (section 4 of the grouping paper).

The paper fills every cell of a table that a pair of edges could reach. Here a pair has one entry, sorted by its
angle, which holds the range of each edge's height over the other's line. A height is the paper's distance to the
intersection times the sine of the angle, so parallel edges need no form of their own. Error is allowed for at
look-up.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.errors import ModelError
from vdn.group.plane import cross, dot, norm, turn
from vdn.outlines.align import DIRECTION, LENGTH, START, refit, stray
from vdn.outlines.models import symmetry
from vdn.outlines.settings import SHORTEST

MAX_ENTRIES = 30_000_000
_SHALLOW = math.radians(40)  # a corner that turns by less may be a bend in a curve
_DRIFT = 3.0  # pixels by which the next edge may have left a segment's line before the segment ends


class Index(NamedTuple):
    edges: np.ndarray  # (edges, 3) complex: the edge table of every outline in turn
    reaches: np.ndarray  # the same, with each edge drawn out as far as a segment may run on past a shallow corner
    firsts: np.ndarray  # (outlines + 1,) int32: where each outline begins in them
    owners: np.ndarray  # (edges,) int32: each edge's outline
    angles: np.ndarray  # (entries,) float32, rising: the turn from a pair's first edge to its second
    pairs: np.ndarray  # (entries, 2) int32
    heights: np.ndarray  # (entries, 4) float32: least and greatest of the first edge, then of the second


def build_index(polygons: Sequence[np.ndarray]) -> Index:
    counts = [len(corners) for corners in polygons]
    if sum(count**2 for count in counts) > MAX_ENTRIES:
        raise ModelError(f"the outlines have more pairs of edges than the limit of {MAX_ENTRIES:,}")
    firsts = np.cumsum([0, *counts], dtype=np.int32)
    edges, reaches = map(np.concatenate, zip(*map(_edge_tables, polygons), strict=True))
    starts, directions, lengths = reaches[:, START], reaches[:, DIRECTION], reaches[:, LENGTH].real
    ends = starts + lengths * directions

    entries = []
    for first, corners in zip(firsts, polygons, strict=False):
        own = first + np.flatnonzero(lengths[first : first + len(corners)] >= 0.7 * SHORTEST)
        leading = own[own < first + len(corners) // symmetry(corners)]  # a symmetric outline matches once
        a, b = (grid.ravel() for grid in np.meshgrid(leading, own))
        heights = [((z[i] - starts[j]) / directions[j]).imag for i, j in ((a, b), (b, a)) for z in (starts, ends)]
        entries.append(
            (
                np.angle(directions[b] / directions[a]).astype(np.float32),
                np.column_stack([a, b]).astype(np.int32),
                np.sort(np.column_stack(heights).reshape(-1, 2, 2)).reshape(-1, 4).astype(np.float32),
            )
        )
    angles, pairs, ranges = map(np.concatenate, zip(*entries, strict=True))
    order = np.argsort(angles, kind="stable")
    owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return Index(edges, reaches, firsts, owners, angles[order], pairs[order], ranges[order])


def _edge_tables(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    along = np.roll(corners, -1) - corners
    lengths, turns = np.abs(along), np.abs(np.angle(along / np.roll(along, 1)))
    directions = along / lengths
    run_on = np.where(turns < _SHALLOW, _DRIFT / np.tan(np.maximum(turns, 1e-6)), 0)  # at each edge's start
    before, after = np.minimum(run_on, np.roll(lengths, 1)), np.roll(np.minimum(run_on, lengths), -1)
    reaches = corners - before * directions, directions, lengths + before + after
    return np.column_stack([corners, directions, lengths]), np.column_stack(reaches)


@inner
def _heights(points: np.ndarray, side: int, base: int, error: float, angle_error: float) -> tuple[float, float]:
    """The heights over the line of `base` that a side's edge must reach down to, and up to."""
    along, middle = points[base ^ 1] - points[base], 0.5 * (points[base] + points[base ^ 1])
    length = norm(along)
    low, high = math.inf, -math.inf
    for end in range(2):
        point = points[side ^ end] - middle
        height, slack = (
            cross(along, point) / length,
            error + abs(dot(along, point)) / length * min(error / length, angle_error),
        )
        low, high = min(low, height + slack), max(high, height - slack)
    return low, high


@inner
def _first_at_least(angles: np.ndarray, angle: float) -> int:
    low, high = 0, len(angles)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if angles[middle] < angle else (low, middle)
    return low


@kernel
def look_up(
    index: Index,
    points: np.ndarray,
    sides: np.ndarray,
    error: float,
    angle_error: float,
    outlines: np.ndarray,
    placements: np.ndarray,
) -> int:
    """Write each outline and placement (r, t) that puts all of two or more sides on edges, and return how many.

    It stops when `outlines` is full.
    """
    # The two sides that fix a pose best give the key, and the others must agree with that pose.
    count, best = len(sides), -1.0
    order, on = np.empty(count, np.int64), np.empty(count, np.int64)
    key_a = key_b = 0
    for i in range(count):
        for j in range(i):
            u, v = points[sides[i] ^ 1] - points[sides[i]], points[sides[j] ^ 1] - points[sides[j]]
            firmness = abs(cross(u, v)) + 0.01 * norm(u) * norm(v)
            if firmness > best:
                best, key_a, key_b = firmness, i, j
    a, b, placed = sides[key_a], sides[key_b], 2
    order[0], order[1] = a, b
    for i in range(count):
        if i != key_a and i != key_b:
            order[placed] = sides[i]
            placed += 1

    u, v = points[a ^ 1] - points[a], points[b ^ 1] - points[b]
    angle, spread = turn(u, v), min(error / norm(u) + error / norm(v), angle_error)
    low_a, high_a = _heights(points, a, b, error, angle_error)
    low_b, high_b = _heights(points, b, a, error, angle_error)
    edges, angles, heights, found = index.reaches, index.angles, index.heights, 0
    for lap in range(-1, 2):  # the range of angles may wrap around
        middle = angle + 2 * math.pi * lap
        for entry in range(_first_at_least(angles, middle - spread), _first_at_least(angles, middle + spread)):
            if heights[entry, 0] > low_a or heights[entry, 1] < high_a:
                continue
            if heights[entry, 2] > low_b or heights[entry, 3] < high_b:
                continue
            e = on[0] = index.pairs[entry, 0]
            on[1], outline = index.pairs[entry, 1], index.owners[e]
            r = edges[e, DIRECTION] * u.conjugate() * (1 / norm(u))
            t = edges[e, START] + 0.5 * edges[e, LENGTH] * edges[e, DIRECTION] - r * (points[a] + 0.5 * u)
            first, stop = index.firsts[outline], index.firsts[outline + 1]
            fits, r, t = _is_consistent(edges, (first, stop), points, order, on, (r, t), (error, angle_error))
            if fits:
                outlines[found], placements[found, 0], placements[found, 1] = outline, r, t
                found += 1
                if found == len(outlines):
                    return found
    return found


@inner
def _is_consistent(
    edges: np.ndarray,
    outline: tuple[int, int],
    points: np.ndarray,
    sides: np.ndarray,
    on: np.ndarray,
    placement: tuple[complex, complex],
    errors: tuple[float, float],
) -> tuple[bool, complex, complex]:
    """Whether one placement puts every side on an edge in the outline's run, given those of the first two."""
    (first, stop), (r, t), (error, angle_error) = outline, placement, errors
    aligned = math.cos(angle_error)
    for k in range(2 * len(sides)):  # place each side loosely, under the fit to those before; then check them all
        placing, i = k < len(sides), k % len(sides)
        if not placing or i >= 2:
            p, q = r * points[sides[i]] + t, r * points[sides[i] ^ 1] + t
            nearest, on[i] = 3 * error if placing else error, -1
            for e in range(first, stop):
                if dot(q - p, edges[e, DIRECTION]) >= aligned * norm(q - p):
                    distance = max(stray(edges, e, p), stray(edges, e, q))
                    if distance <= nearest:
                        nearest, on[i] = distance, e
            if on[i] < 0:
                return False, r, t
        if placing and i >= 1:
            for _ in range(3 if i == 1 else 1):
                r, t = refit(edges, points, sides, on, i + 1, r, t)
    return True, r, t
