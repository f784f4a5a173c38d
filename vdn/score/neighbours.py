"""Two poses side by side: the edges that they share, and what one hides of the other."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import brief, inner, kernel, nested
from vdn.network.models import Shapes
from vdn.pose.buckets import Buckets, around, bucketed
from vdn.pose.geometry import to_camera, to_model
from vdn.pose.pieces import BEHIND, BEYOND, CLAIMED, DOUBLED, OPEN, coincide, hides

APART, ALIGNED, TOUCHING = range(3)  # two objects' pieces: apart in the picture, together there, or in space too
TOUCH = 0.05  # diameters of depth
RIVAL = 0.42  # share of either's support that makes two poses explanations of the same thing
TAKEN, SEEN = 0.3, 0.5  # support at which a piece takes its edge from another object, and at which it is not hidden


class Posed(NamedTuple):
    solid: int
    diameter: float
    pose: np.ndarray
    pieces: np.ndarray


@brief
def are_rivals(own: Posed, other: Posed, apart: float) -> bool:
    """Whether two poses explain the same edges, to within `apart` pixels."""
    share = _shared_support(own, other, apart)[1]
    return share > RIVAL or (share > RIVAL / 3 and _shared_support(other, own, apart)[1] > RIVAL)


@kernel
def beside(shapes: Shapes, own: Posed, other: Posed, apart: float) -> tuple[np.ndarray, float, float]:
    """A pose's pieces with another object in the scene, and two objections to it, each over its own length.

    An edge that the other explains is no support, unless they touch there. One that it hides is not missing. The pose
    contradicts the other's support that it would hide, and penetrates the other where its pieces would lie inside that.
    """
    pieces, others = own.pieces, other.pieces
    contact, contacted = _shared_support(own, other, apart)[0], _shared_support(other, own, apart)[0]
    hidden = _behind(shapes, own, other, 1.0)
    enclosed = _behind(shapes, own, other, -1.0) if _any(hidden) else hidden
    changed, length, lost, inside = np.empty_like(pieces), 1.0, 0.0, 0.0
    for p in range(len(pieces)):
        changed[p], length = pieces[p], length + pieces[p].length
        inside += pieces[p].length * (hidden[p] and enclosed[p] and pieces[p].kind < BEYOND)
        if pieces[p].state == OPEN and (contact[p] == ALIGNED or (contact[p] == APART and hidden[p])):
            changed[p].state = CLAIMED if contact[p] == ALIGNED else BEHIND
    hidden = _behind(shapes, other, own, 1.0)
    for o in range(len(others)):
        supported = others[o].kind < BEYOND and others[o].state == OPEN and others[o].support > SEEN
        lost += others[o].length * (supported and hidden[o] and contacted[o] != TOUCHING)
    return changed, lost / length, inside / length


@inner
def _any(flags: np.ndarray) -> bool:
    found = False
    for flag in flags:
        found |= flag
    return found


@nested
def _shared_support(own: Posed, other: Posed, apart: float) -> tuple[np.ndarray, float]:
    """How each piece lies to the supported pieces of another object, and the share of support that lies on them."""
    pieces, others, ratio = own.pieces, other.pieces, own.diameter / other.diameter
    contact, buckets, shared, total = np.empty(len(pieces), np.int8), bucketed(others, apart), 0.0, 1e-9
    for p in range(len(pieces)):
        contact[p] = _contact(pieces, p, others, buckets, ratio, apart)
        if pieces[p].kind < BEYOND and pieces[p].state == OPEN:
            total += pieces[p].support * pieces[p].length
            shared += pieces[p].support * pieces[p].length * (contact[p] != APART)
    return contact, shared / total


@inner
def _contact(pieces: np.ndarray, p: int, others: np.ndarray, buckets: Buckets, ratio: float, apart: float) -> int:
    a = pieces[p]
    for row in range(-1, 2):
        low, high = around(buckets, a.u, a.v, row)
        for o in buckets.order[low:high]:
            b = others[o]
            if b.support > TAKEN and b.state <= DOUBLED and coincide(pieces, p, others, o, apart):
                # Two solids that touch share an edge only if they lie on either side of it.
                one_side = a.side == b.side * (1 if a.nx * b.nx + a.ny * b.ny > 0 else -1)
                near = a.kind < BEYOND and abs(a.depth * ratio - b.depth) < TOUCH
                return TOUCHING if near and not one_side else ALIGNED
    return APART


@nested
def _behind(shapes: Shapes, own: Posed, other: Posed, side: float) -> np.ndarray:
    """Which of an object's pieces the other hides from the camera (1), or from an eye on its far side (-1)."""
    points, ratio = np.empty((len(own.pieces), 3)), own.diameter / other.diameter
    for p in range(len(points)):
        x, y, z = to_camera(own.pose, (own.pieces[p].x, own.pieces[p].y, own.pieces[p].z))
        points[p, 0], points[p, 1], points[p, 2] = to_model(other.pose, (ratio * x, ratio * y, ratio * z))
    seen_from = other.pose.copy()
    for k in range(3):
        seen_from[k, 3] *= side
    return hides(shapes, other.solid, seen_from, points)
