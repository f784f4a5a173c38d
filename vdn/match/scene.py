"""A picture's segments, prepared for matching: joined by good continuity, and linked where their ends may meet."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.group import Parameters, affinities, convex_groups
from vdn.lines.grid import Grid, cell_range, grid_of
from vdn.lines.split import stretches

# The redundancy filter and the thresholds of a primitive corner, after section 5 of the network paper.
GAP, OVERSHOOT = 0.125, 0.035  # of a segment's length, beyond the few pixels that any corner blurs
REDUNDANT = np.sin(np.radians(8))
SHALLOWEST = np.sin(np.radians(8))  # two segments that are nearer to parallel make no junction
LEAST_JUNCTION = -7.0  # log likelihood ratio, with the segments' own log probabilities


class Scene(NamedTuple):
    """Segment i runs from `tails[2 * i]` to `tails[2 * i + 1]`. Arrays of 2n rows are by directed segment."""

    tails: np.ndarray  # (2n, 2) pixels
    directions: np.ndarray  # (2n, 2) unit vectors away from each tail
    length: np.ndarray  # (n,)
    probability: np.ndarray  # (n,) that it is an edge of an object
    joined: np.ndarray  # (n,) made from other segments: a run of collinear ones, or a stretch of one
    near_start: np.ndarray  # (2n + 1,) each directed segment's run in the next four
    near: np.ndarray  # directed segments whose tails may meet its tail
    tight: np.ndarray  # whether they make a primitive corner
    fit: np.ndarray  # the likelihood ratio of that junction
    affinity: np.ndarray  # how likely grouping finds them to be of one object, from 0 to 1
    camera: tuple[float, float, float, float]  # fx, fy, cx, cy


def pinhole_of(K: np.ndarray) -> tuple[float, float, float, float]:
    """fx, fy, cx and cy, as the kernels take a camera."""
    return float(K[0, 0]), float(K[1, 1]), float(K[0, 2]), float(K[1, 2])


def prepare(
    segments: np.ndarray, probability: np.ndarray, K: np.ndarray, shape: tuple[int, ...], grouping: str
) -> Scene:
    """A scene from segments (n, 4), and the probability of each, in a pinhole picture of this shape."""
    pieces = len(segments)
    derived = _with_joins(segments, probability, shape), stretches(segments, probability, shape)
    segments, probability = (np.concatenate(column) for column in zip(*derived, strict=True))
    tails, directions, length = _geometry(segments)
    a, b = _near_tails(tails, np.repeat(np.clip(0.6 * length, 9, 50) * probability**0.25, 2), shape)
    gaps = np.empty((len(a), 3))
    _junctions(tails, directions, length, a, b, gaps)
    plausible = gaps[:, 2] + np.log(probability[a >> 1] * probability[b >> 1]) > LEAST_JUNCTION
    a, b, gaps = a[plausible], b[plausible], gaps[plausible]

    lengths = length[np.c_[a, b] >> 1]
    tight = ((gaps[:, :2] < 5 + GAP * lengths) & (gaps[:, :2] > -2 - OVERSHOOT * lengths)).all(axis=1)
    if grouping == "groper":
        groups = convex_groups(segments, Parameters.for_picture(shape if max(shape) < 800 else (480, 640)))
        affinity = affinities(groups, np.ascontiguousarray(np.c_[a, b] >> 1, np.int32))
    elif grouping == "proximity":
        affinity = 1 / (1 + np.hypot(*(tails[a] - tails[b]).T))
    else:
        affinity = np.random.default_rng(0).random(len(a))

    start, order = np.r_[a, b], np.lexsort((np.tile(-gaps[:, 2], 2), np.r_[a, b]))
    near_start = np.searchsorted(start[order], np.arange(len(tails) + 1))
    near, tight, joined = np.r_[b, a][order], np.tile(tight, 2)[order], np.arange(len(segments)) >= pieces
    _drop_redundant(near_start, near, tight, directions, joined)
    fit, affinity = np.tile(np.exp(gaps[:, 2]), 2)[order], np.tile(affinity, 2)[order]
    return Scene(tails, directions, length, probability, joined, near_start, near, tight, fit, affinity, pinhole_of(K))


def _geometry(segments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    along = segments[:, 2:] - segments[:, :2]
    length = np.hypot(*along.T)
    return np.array(segments, float).reshape(-1, 2), (np.c_[along, -along] / length[:, None]).reshape(-1, 2), length


def _with_joins(segments: np.ndarray, probability: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Add the segment that each run of collinear pieces makes. An occluder, print or a shadow may have broken it."""
    tails, directions, length = _geometry(segments)
    a, b = _near_tails(tails, np.repeat(np.clip(0.8 * length, 6, 45) * probability**0.25, 2), shape)
    facing = (directions[a] * directions[b]).sum(axis=1) < -0.97
    a, b = a[facing], b[facing]
    span = tails[b ^ 1] - tails[a ^ 1]
    total = np.hypot(*span.T)
    offsets = np.stack([tails[a], tails[b]]) - tails[a ^ 1]
    stray = abs(offsets[..., 0] * span[:, 1] - offsets[..., 1] * span[:, 0]).max(axis=0) / total
    gap = total - length[a >> 1] - length[b >> 1]
    good = (stray < 1.1) & (gap > -4) & (np.maximum(probability[a >> 1], probability[b >> 1]) > 0.08)

    following = np.full(len(tails), -1)  # across each tail, the piece that it continues into, nearest first
    for i in np.flatnonzero(good)[np.argsort(gap[good], kind="stable")].tolist():
        if following[a[i]] < 0 and following[b[i]] < 0:
            following[a[i]], following[b[i]] = b[i], a[i]
    runs, covered, doubt = np.arange(len(tails)), np.repeat(length, 2), np.repeat(1 - probability, 2)
    first, joins, chances = runs.copy(), [segments], [probability]
    for _ in range(3):
        going = following[runs ^ 1] >= 0
        first, runs = first[going], following[runs[going] ^ 1]
        covered, doubt = covered[going] + length[runs >> 1], doubt[going] * (1 - probability[runs >> 1])
        once = first < runs ^ 1  # each run is walked from both of its ends
        joins.append(np.c_[tails[first], tails[runs ^ 1]][once])
        seen = np.minimum(covered[once] / np.hypot(*(joins[-1][:, 2:] - joins[-1][:, :2]).T), 1)
        chances.append((1 - doubt[once]) * seen * 0.8)
    return np.concatenate(joins), np.concatenate(chances)


def _near_tails(tails: np.ndarray, reach: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of tails, of different segments, that lie within the reach of either."""
    pairs = np.empty((40 * len(tails), 2), np.int32)
    pairs = pairs[: _pairs(grid_of(np.c_[tails, tails], 0.0, shape), tails, reach, pairs)]
    return pairs[:, 0].copy(), pairs[:, 1].copy()


@kernel
def _pairs(grid: Grid, tails: np.ndarray, reach: np.ndarray, pairs: np.ndarray) -> int:
    count = 0
    for a in range(len(tails)):
        x, y, radius, room = tails[a, 0], tails[a, 1], reach[a], 40 * (a + 1)
        left, right = cell_range(x - radius, x + radius, grid.columns)
        top, bottom = cell_range(y - radius, y + radius, grid.rows)
        for row in range(top, bottom):
            for k in range(grid.start[row * grid.columns + left], grid.start[row * grid.columns + right]):
                b = grid.items[k]
                farther = radius > reach[b] or (radius == reach[b] and a < b)  # the farther-reaching one finds the pair
                if farther and a >> 1 != b >> 1 and count < room:
                    pairs[count, 0], pairs[count, 1] = a, b
                    count += (tails[b, 0] - x) ** 2 + (tails[b, 1] - y) ** 2 < radius * radius
    return count


@inner
def end_evidence(gap: float, length: float) -> float:
    """ln p(gap | the segment's edge ends at the junction) / p(gap | it does not). An overshoot is a negative gap.

    The detection error is narrow, about the two pixels that a corner blurs. It has a long tail for edges that fade
    or are hidden before their end, and a thin one for edges that run on into a shadow or the background.
    """
    tail = -1.1 - gap / (0.35 * length + 3) if gap > 0 else -2.0 + gap / (0.2 * length + 2)
    return max(1.6 - abs(gap - 1.8) / 1.7, tail)


@kernel
def _junctions(
    tails: np.ndarray, directions: np.ndarray, length: np.ndarray, a: np.ndarray, b: np.ndarray, gaps: np.ndarray
) -> None:
    """For each pair of directed segments: the gap from each tail back to where their lines cross, and the evidence."""
    for i in range(len(a)):
        ux, uy, vx, vy = directions[a[i], 0], directions[a[i], 1], directions[b[i], 0], directions[b[i], 1]
        dx, dy, sine = tails[a[i], 0] - tails[b[i], 0], tails[a[i], 1] - tails[b[i], 1], ux * vy - uy * vx
        first, second = (dx * vy - dy * vx) / sine, (dx * uy - dy * ux) / sine
        evidence = end_evidence(first, length[a[i] >> 1]) + end_evidence(second, length[b[i] >> 1])
        inside = first > -0.6 * length[a[i] >> 1] and second > -0.6 * length[b[i] >> 1]
        gaps[i, 0], gaps[i, 1], gaps[i, 2] = first, second, evidence if inside and abs(sine) > SHALLOWEST else -np.inf


@kernel
def _drop_redundant(
    start: np.ndarray, near: np.ndarray, tight: np.ndarray, directions: np.ndarray, joined: np.ndarray
) -> None:
    """Of the corners that a segment makes with parallel neighbours, keep the best: they show one edge twice."""
    for a in range(len(start) - 1):
        for k in range(start[a], start[a + 1]):
            for better in range(start[a], k):
                b, c = near[k], near[better]
                sine = directions[b, 0] * directions[c, 1] - directions[b, 1] * directions[c, 0]
                alike = (
                    abs(sine) < REDUNDANT
                    and directions[b, 0] * directions[c, 0] + directions[b, 1] * directions[c, 1] > 0
                )
                if tight[better] and alike and not joined[b >> 1] and not joined[c >> 1]:
                    tight[k] = False
