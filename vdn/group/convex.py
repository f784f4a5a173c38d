"""Simple convex groups (section 3.1 of the grouping paper).

Segment i has the end points 2i and 2i + 1. The *side* s is that segment walked from point s to point s ^ 1, with
the figure on its left. A group is a run of sides that one convex curve could have made, so it says which side of
each of its segments is figure and which is ground.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.group.parameters import Parameters
from vdn.group.plane import cross, dot, norm, turn

_HAIRPIN = math.radians(165)  # a sharper turn is the two flanks of one thin line
_JUNCTION = 2.0  # ends whose gaps differ by fewer errors than this are equally near


class _Grid(NamedTuple):
    """Points sorted into square cells."""

    cells: np.ndarray  # of each point
    order: np.ndarray  # of the points, by cell
    firsts: np.ndarray  # where each cell starts in that order
    columns: int
    size: float


class _Links(NamedTuple):
    """For each side, the next and the last on its curve, or -1."""

    following: np.ndarray
    preceding: np.ndarray


@dataclasses.dataclass(frozen=True)
class Groups:
    """The convex groups of n segments. Points are x + iy, in pixels.

    >>> from vdn.group import group_picture
    >>> groups = group_picture(vdn.read_picture("belt.png"))
    >>> curves = [groups.curve(group) for group in range(len(groups))]
    """

    parameters: Parameters
    points: np.ndarray  # (2n,) complex: side s runs from points[s] to points[s ^ 1]
    sides: np.ndarray  # int32: the sides of every group in turn, in order along its curve
    starts: np.ndarray  # (groups + 1,) int32: where each group begins in `sides`
    turns: np.ndarray  # (groups,): the radians through which a group turns from its first side to its last
    holders: np.ndarray  # (n, 2) int32: the group that holds each side of a segment, or -1

    def __len__(self) -> int:
        return len(self.turns)

    @property
    def segments(self) -> np.ndarray:
        """The (n, 4) segments that were grouped."""
        return self.points.view(np.float64).reshape(-1, 4)

    def sides_of(self, group: int) -> np.ndarray:
        """A group's sides, in order."""
        return self.sides[self.starts[group] : self.starts[group + 1]]

    def members(self, group: int) -> np.ndarray:
        """The indices of a group's segments, in order."""
        return self.sides_of(group) >> 1

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        """The first side of every group, and the last."""
        return self.sides[self.starts[:-1]], self.sides[self.starts[1:] - 1]

    def curve(self, group: int) -> np.ndarray:
        """A group's segments as (k, 4) rows x0, y0, x1, y1, clockwise on the screen around the figure."""
        sides = self.sides_of(group)
        return np.column_stack([self.points[sides], self.points[sides ^ 1]]).view(np.float64)


def convex_groups(segments: np.ndarray, parameters: Parameters) -> Groups:
    """Group (n, 4) segments x0, y0, x1, y1. Each lies in one group or two, unless it has no length.

    >>> from vdn.group import Parameters, convex_groups
    >>> groups = convex_groups([(0, 0, 50, 0), (50, 0, 50, 50), (50, 50, 0, 50)], Parameters())
    >>> max(len(groups.members(group)) for group in range(len(groups)))
    3
    """
    points = np.array(segments, np.float64, order="C").reshape(-1, 4).view(np.complex128).ravel()
    if not np.isfinite(points).all():
        raise ValueError("segments must be finite")
    count = len(points)
    links = _Links(*np.full((2, count), -1, np.int32))
    if count:
        _link(points, _grid(points), float(parameters.max_gap), float(parameters.error), links)
    sides, starts, turns = np.empty(count, np.int32), np.zeros(count + 1, np.int32), np.empty(count)
    holders = np.full(count, -1, np.int32)
    found = _chain(points, links, float(parameters.error), sides, starts, turns, holders)
    return Groups(
        parameters, points, sides[: starts[found]], starts[: found + 1], turns[:found], holders.reshape(-1, 2)
    )


def _grid(points: np.ndarray) -> _Grid:
    """Sort points into square cells of about one each."""
    x, y = points.real - points.real.min(), points.imag - points.imag.min()
    size = max(x.max(), y.max(), 1.0) / math.sqrt(len(points))
    columns = int(max(x.max(), y.max()) / size) + 1
    cells = (y / size).astype(np.int64) * columns + (x / size).astype(np.int64)
    firsts = np.concatenate([[0], np.bincount(cells, minlength=columns * columns).cumsum()])
    return _Grid(cells, np.argsort(cells, kind="stable"), firsts, columns, float(size))


@inner
def _is_left(start: complex, end: complex, point: complex, error: float) -> bool:
    """Whether a point could be left of a side's line, which is less sure the further it is extended."""
    along, offset = end - start, point - 0.5 * (start + end)
    length = norm(along)
    return cross(along, offset) >= -error * (0.5 * length + abs(dot(along, offset)) / length)


@inner
def _is_convex(points: np.ndarray, a: int, b: int, error: float) -> bool:
    """Whether side b can follow side a on a convex curve."""
    return _is_left(points[a], points[a ^ 1], points[b ^ 1], error) and _is_left(
        points[b], points[b ^ 1], points[a], error
    )


@kernel
def _link(points: np.ndarray, grid: _Grid, max_gap: float, error: float, links: _Links) -> None:
    """Join sides whose ends are each other's nearest. At a junction the sharpest turn keeps to one face."""
    (cells, order, firsts, columns, size), (following, preceding) = grid, links
    count, slack = len(points), _JUNCTION * error
    nearest, sharpest = np.empty(count), np.empty(count)
    for p in range(count):
        nearest[p], sharpest[p] = max_gap, -math.pi
    for joining in range(2):  # first measure each end's gap, then join
        for p in range(count):
            a, best, rings = p ^ 1, -math.pi, 1
            row, column = cells[p] // columns, cells[p] % columns
            if joining:
                rings = int(min((nearest[p] + slack) / size, columns)) + 1
            while points[p] != points[a]:
                for y in range(max(row - rings, 0), min(row + rings + 1, columns)):
                    left, right = y * columns + max(column - rings, 0), y * columns + min(column + rings + 1, columns)
                    for at in range(firsts[left], firsts[right]):
                        b = order[at]
                        if b >> 1 == p >> 1 or points[b] == points[b ^ 1]:
                            continue
                        gap = norm(points[b] - points[p])
                        if not joining:
                            nearest[p] = min(nearest[p], gap)
                        elif gap <= min(min(nearest[p], nearest[b]) + slack, max_gap):
                            angle = turn(points[p] - points[a], points[b ^ 1] - points[b])
                            if abs(angle) < _HAIRPIN and _is_convex(points, a, b, error):
                                if angle > best:
                                    best, following[a] = angle, b
                                if angle > sharpest[b]:
                                    sharpest[b], preceding[b] = angle, a
                if joining or rings * size >= nearest[p] or rings >= columns:
                    break
                rings *= 2
    for s in range(count):  # keep the links that both sides chose
        if following[s] >= 0 and preceding[following[s]] != s:
            following[s] = -1
    for s in range(count):
        if preceding[s] >= 0 and following[preceding[s]] != s:
            preceding[s] = -1


@kernel
def _chain(
    points: np.ndarray,
    links: _Links,
    error: float,
    sides: np.ndarray,
    starts: np.ndarray,
    turns: np.ndarray,
    holders: np.ndarray,
) -> int:
    """Walk the links, cut where a run spirals, and return the number of groups."""
    following, preceding = links
    found = used = 0
    for loops in range(2):  # open runs first: the sides then left lie on loops
        for head in range(len(points)):
            if holders[head] >= 0 or points[head] == points[head ^ 1] or (preceding[head] >= 0 and not loops):
                continue
            if following[head] < 0 and preceding[head] < 0 and max(following[head ^ 1], preceding[head ^ 1]) >= 0:
                continue  # a lone side is no group where its segment is part of a larger one
            side = head
            if loops:  # open a loop at its widest gap
                s = following[head]
                while s != head:
                    if norm(points[s] - points[preceding[s] ^ 1]) > norm(points[side] - points[preceding[side] ^ 1]):
                        side = s
                    s = following[s]
            first = last = -1
            while side >= 0 and holders[side] < 0:
                step = turn(points[last ^ 1] - points[last], points[side ^ 1] - points[side]) if first >= 0 else 0.0
                if (
                    first >= 0
                    and holders[side ^ 1] != found - 1
                    and turns[found - 1] + step < 2.1 * math.pi
                    and _is_convex(points, first, side, error)
                ):
                    turns[found - 1] += step
                else:
                    first, turns[found] = side, 0.0
                    found += 1
                sides[used], holders[side] = side, found - 1
                used += 1
                starts[found] = used
                last, side = side, following[side]
    return found
