"""Projections, and the three types of relative orientation (section 3.3 of the grouping paper).

A group's projection is where its convex curve could go on: left of its chord, of its first side and of its last.
"""

import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.group.plane import cross, dot, norm, turn

# A group's start and end, and the unit directions of its first side, its last side and its chord
type Projection = tuple[complex, complex, complex, complex, complex]

_FAR = 1e7  # pixels: where a ray ends
_SPREAD = 0.03  # radians by which a side's direction may be wrong
_LEAST_CHANCE = 0.1  # the paper's estimate is 0 for groups that only just fit, and would outweigh any distance


@inner
def projection(points: np.ndarray, first: int, last: int) -> Projection:
    """The projection of the group that runs from side `first` to side `last`."""
    start, end = points[first], points[last ^ 1]
    leaving, arriving, chord = points[first ^ 1] - start, end - points[last], end - start
    if chord == 0:  # a closed curve projects nowhere
        chord = -leaving - arriving
    unit_chord = chord * (1 / max(norm(chord), 1e-12))
    return start, end, leaving * (1 / norm(leaving)), arriving * (1 / norm(arriving)), unit_chord


@inner
def _covers(a: Projection, point: complex, error: float) -> bool:
    start, end, first, last, chord = a
    from_start, from_end = point - start, point - end
    return (
        cross(first, from_start) >= -error - _SPREAD * abs(dot(first, from_start))
        and cross(last, from_end) >= -error - _SPREAD * abs(dot(last, from_end))
        and cross(chord, from_start) >= -error - _SPREAD * abs(dot(chord, from_start))
    )


@inner
def is_type_1(a: Projection, b: Projection, error: float) -> bool:
    """Whether each group lies in the other's projection, so that one convex curve could hold both."""
    return _covers(a, b[0], error) and _covers(a, b[1], error) and _covers(b, a[0], error) and _covers(b, a[1], error)


@inner
def _clip(low: float, high: float, origin: complex, along: complex, at: complex, line: complex) -> tuple[float, float]:
    """The part of origin + [low, high] along that is left of the line through `at`."""
    height, climb = cross(line, origin - at), cross(line, along)
    if climb > 1e-9:
        return max(low, -height / climb), high
    if climb < -1e-9:
        return low, min(high, -height / climb)
    return low, high if height >= -1e-9 else -1.0


@inner
def _reach(a: Projection, origin: complex, along: complex, low: float, high: float) -> float:
    """The squared distance from a group's nearer end to origin + [low, high] along."""
    start, end = a[0] - origin, a[1] - origin
    start -= along * min(max(dot(start, along), low), high)
    end -= along * min(max(dot(end, along), low), high)
    return min(dot(start, start), dot(end, end))


@inner
def intersection_distances(a: Projection, b: Projection) -> tuple[float, float]:
    """int_1 and int_2, from each group's ends to where the projections meet; infinite where they do not (type 3)."""
    int_a = int_b = math.inf
    for border in range(6):  # the intersection is bounded by each projection's chord and rays, inside the other
        own, other = (a, b) if border < 3 else (b, a)
        start, end, first, last, chord = own
        if border % 3 == 0:
            origin, along, low, high = start, chord, 0.0, dot(end - start, chord)
        else:  # a finite projection's rays end where they cross
            origin, along, at, line = (start, -first, end, last) if border % 3 == 1 else (end, last, start, first)
            low, high = _clip(0.0, _FAR, origin, along, at, line)
        low, high = _clip(low, high, origin, along, other[0], other[2])
        low, high = _clip(low, high, origin, along, other[1], other[3])
        low, high = _clip(low, high, origin, along, other[0], other[4])
        if low <= high:
            int_a = min(int_a, _reach(a, origin, along, low, high))
            int_b = min(int_b, _reach(b, origin, along, low, high))
    return math.sqrt(int_a), math.sqrt(int_b)


@kernel
def chance_of_meeting(a_1: float, a_2: float) -> float:
    """P(type 1 or 2 | O1 != O2) for small groups whose projections open by a_1 and a_2 radians (appendix C)."""
    return (math.pi / 2 + a_1 + a_2 - a_1 * a_2 / (2 * math.pi)) / (2 * math.pi)


@inner
def chance_of_covering(a: Projection, turned: float, b: Projection, d: float) -> float:
    """The chance (theta - alpha) / 2 pi that group b falls in the projection of a, which turns through `turned`."""
    theta = abs(math.pi - turned)
    if turned <= math.pi:  # alpha is the aspect that b presents
        middle = 0.5 * (a[0] + a[1])
        alpha = abs(turn(b[0] - middle, b[1] - middle))
    else:  # finite: seen from the apex, with b moved inside at the same distance
        depth = 0.5 * norm(a[1] - a[0]) / math.tan(0.5 * min(theta, 3.0)) - d
        alpha = 2 * math.atan2(0.5 * norm(b[1] - b[0]), depth)
    return max((theta - alpha) / (2 * math.pi), _LEAST_CHANCE)
