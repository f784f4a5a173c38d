"""Relations between two elements that need not meet, and their classes of angle and proportion.

A related pair sets up a *frame*, an origin and a unit vector, and has four *features* that do not change when the
picture is moved, turned or scaled. Where a pair in the picture has the features of one in a view, the ratio of their
frames lays the whole view on the picture. Points are x + iy.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from polyhedra.jit import inlined, inner


class Relation(NamedTuple):
    """The structure of a node whose elements need not meet."""

    relation: str
    kinds: tuple[Literal["line", "arc"], ...]  # of its elements

    @property
    def size(self) -> int:
        return len(self.kinds)


RELATIONS = (
    Relation("CROSSING", ("line", "line")),  # their extensions cross
    Relation("PARALLELS", ("line", "line")),
    Relation("ARC", ("arc",)),
    Relation("ARC-AND-LINE", ("arc", "line")),  # the line may be a tangent
    Relation("TWO-ARCS", ("arc", "arc")),
)
CROSSING, PARALLELS, ARC, ARC_AND_LINE, TWO_ARCS = range(len(RELATIONS))
UNRELATED = -1

SHALLOWEST = math.sin(math.radians(14))  # lines that are nearer to parallel are PARALLELS
FURTHEST = 1.6  # lengths of a line, from its near end to a crossing
NARROWEST, WIDEST = 0.015, 2.5  # lengths, between parallels
FURTHEST_SLIDE = 1.5  # lengths, along them
CONCENTRIC = 0.8  # radii of the larger of two arcs: nearer centres give no direction
BLUR = 0.1  # lengths added to the gap between parallels, of which a narrow one is measured badly

# Features are kept in steps of an eighth of their tolerance: the error that a picture, and the spacing of the views,
# may leave in them. The first two make a pair's class, which is two tolerances wide, so a look-up reads four classes.
STEPS, CLASS_STEPS, CLASSES = 8, 16, 32
TOLERANCES = (
    (math.radians(5.5), 0.11, 0.25, 0.25),  # angle; ln of the ratio of the reaches; each near end over its reach
    (0.11, 0.16, 0.14, math.radians(5)),  # ln of the gap over the length; ln of the ratio; slide; angle
    (0.05, 1.0, 1.0, 1.0),  # roundness
    (0.067, 0.09, 0.22, 0.073),  # the line's distance; the arc's flatness along it; its first end; the radius
    (0.16, 0.16, 0.12, 0.12),  # ln of each radius over their distance; the first's flatness, along that and across
)


class Shape(NamedTuple):
    """An element: see `picture.elements`."""

    centre: complex
    axis: complex
    roundness: float


class Related(NamedTuple):
    relation: int
    origin: complex
    unit: complex
    features: tuple[float, float, float, float]


@inlined
def norm(z: complex) -> float:
    return math.sqrt(z.real * z.real + z.imag * z.imag)


@inlined
def _over(a: complex, b: complex) -> complex:
    return a * b.conjugate() * (1 / (b.real * b.real + b.imag * b.imag))


@inner
def relate(a: Shape, b: Shape) -> Related:
    """How two elements lie. An arc comes before a line. Parallels, and two arcs, differ with the order."""
    if a.roundness == 0:
        u, v = a.axis * (1 / norm(a.axis)), b.axis * (1 / norm(b.axis))
        turn = v * u.conjugate()
        return _crossing(a, b, u, v) if abs(turn.imag) > SHALLOWEST else _parallels(a, b, u, v if turn.real > 0 else -v)
    return _arc_and_line(a, b) if b.roundness == 0 else _two_arcs(a, b)


@inner
def alone(arc: Shape) -> Related:
    """An arc by itself. Its frame could as well point the other way, and any way if the arc is a circle."""
    return Related(ARC, arc.centre, arc.axis, (arc.roundness, 0.0, 0.0, 0.0))


@inner
def _crossing(a: Shape, b: Shape, u: complex, v: complex) -> Related:
    """The origin is where the lines cross. Only their far ends give the scale, so a rounded corner does no harm."""
    sine, apart = (v * u.conjugate()).imag, b.centre - a.centre
    first, second = (apart * v.conjugate()).imag / sine, (apart * u.conjugate()).imag / sine  # crossing to each middle
    origin, half_a, half_b = a.centre - first * u, norm(a.axis), norm(b.axis)
    u, v = u * math.copysign(1.0, first), v * math.copysign(1.0, second)
    far_a, far_b, near_a, near_b = abs(first) + half_a, abs(second) + half_b, abs(first) - half_a, abs(second) - half_b
    relation = CROSSING if near_a < 2 * FURTHEST * half_a and near_b < 2 * FURTHEST * half_b else UNRELATED
    turn = v * u.conjugate()
    if turn.imag < 0:
        far_a, far_b, near_a, near_b = far_b, far_a, near_b, near_a
    bisector = u + v if turn.real > 0 else (u - v) * complex(0, math.copysign(1.0, turn.imag))  # the longer form
    features = (
        math.atan2(abs(turn.imag), turn.real) - math.pi / 2,
        math.log(far_b / far_a),
        near_a / far_a,
        near_b / far_b,
    )
    return Related(relation, origin, bisector * ((far_a + far_b) / norm(bisector)), features)


@inner
def _parallels(a: Shape, b: Shape, u: complex, v: complex) -> Related:
    """The frame runs along them, with the second on its positive side."""
    half_a, half_b = norm(a.axis), norm(b.axis)
    unit = (u * half_a + v * half_b) * math.copysign(1.0, ((b.centre - a.centre) * (u + v).conjugate()).imag)
    apart = _over(b.centre - a.centre, unit)
    relation = PARALLELS if NARROWEST < apart.imag < WIDEST and abs(apart.real) < FURTHEST_SLIDE else UNRELATED
    features = math.log(abs(apart.imag) + BLUR), math.log(half_b / half_a), apart.real, (v * u.conjugate()).imag
    scale = math.hypot(1.0, 2 * apart.imag)
    return Related(relation, (a.centre + b.centre) * 0.5, unit * scale, features)


@inner
def _flatness(arc: Shape, direction: complex) -> complex:
    """(1 - roundness) e^(2iφ), with φ its major axis from a direction. That is smooth through the circle."""
    turn = _over(arc.axis, direction)
    return _over(turn, turn.conjugate()) * (1 - arc.roundness)


@inner
def _arc_and_line(arc: Shape, line: Shape) -> Related:
    """The frame runs along the line, from the arc's centre. A tangent has a distance of about one radius."""
    half, radius = norm(line.axis), norm(arc.axis)
    u = line.axis * (1 / half)
    apart = (line.centre - arc.centre) * u.conjugate()
    u, apart = (u, apart) if apart.imag > 0 else (-u, -apart)
    scale = apart.imag + radius + 0.5 * (abs(apart.real) + half)
    distance, end = math.log((apart.imag + radius) / scale), (apart.real - half) / scale
    features = distance, _flatness(arc, u).real, end, radius / scale
    return Related(ARC_AND_LINE, arc.centre, u * scale, features)


@inner
def _two_arcs(a: Shape, b: Shape) -> Related:
    """The frame runs from one centre to the other. Arcs about one centre are each an ARC alone."""
    unit = b.centre - a.centre + 1e-6
    distance, flatness = norm(unit), _flatness(a, unit)
    relation = TWO_ARCS if distance > CONCENTRIC * max(norm(a.axis), norm(b.axis)) else UNRELATED
    features = math.log(norm(a.axis) / distance), math.log(norm(b.axis) / distance), flatness.real, flatness.imag
    return Related(relation, a.centre, unit, features)


@inlined
def in_steps(related: Related, k: int) -> int:
    """A feature as a whole number of steps."""
    limit = CLASSES * CLASS_STEPS // 2 - CLASS_STEPS
    return int(min(max(math.floor(related.features[k] / TOLERANCES[related.relation][k] * STEPS), -limit), limit))


@inlined
def class_of(relation: int, first: int, second: int) -> int:
    """The number of a class, from the first two features in steps."""
    return (relation * CLASSES + first // CLASS_STEPS + CLASSES // 2) * CLASSES + second // CLASS_STEPS + CLASSES // 2


def class_bounds(number: int) -> list[tuple[float, float]]:
    """The range of each of the first two features, in a class."""
    relation, *cell = np.unravel_index(number, (len(RELATIONS), CLASSES, CLASSES))
    widths = [tolerance * CLASS_STEPS / STEPS for tolerance in TOLERANCES[relation]]
    return [(float(i - CLASSES // 2) * w, float(i + 1 - CLASSES // 2) * w) for i, w in zip(cell, widths, strict=False)]
