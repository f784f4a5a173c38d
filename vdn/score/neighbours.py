"""Two poses side by side: the edges that they share, and what one hides of the other."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import kernel
from vdn.network.models import Shapes
from vdn.pose.geometry import to_camera, to_model
from vdn.pose.pieces import BEHIND, BEYOND, CLAIMED, DOUBLED, OPEN, PIECES_ACROSS, bounds, coincide, hides

APART, ALIGNED, TOUCHING = range(3)  # two objects' pieces: apart in the picture, together there, or in space too
TOUCH = 0.05  # diameters of depth
RIVAL = 0.42  # share of either's support that makes two poses explanations of the same thing
TAKEN, SEEN = 0.3, 0.5  # support at which a piece takes its edge from another object, and at which it is not hidden


class Posed(NamedTuple):
    solid: int
    diameter: float
    pose: np.ndarray
    pieces: np.ndarray


@kernel
def beside(shapes: Shapes, own: Posed, other: Posed, apart: float) -> tuple[bool, np.ndarray, float]:
    """Whether two poses are rivals; if not, the first's pieces with the other in the scene, and what it contradicts.

    An edge that the other explains is no support, unless they touch there. One that it hides is not missing. The
    first contradicts the other's support that it would hide, counted over its own length.
    """
    pieces, others = own.pieces, other.pieces
    contact, share = _shared_support(own, other, apart)
    if share > RIVAL:
        return True, pieces, 0.0
    contacted, other_share = _shared_support(other, own, apart)
    if share > RIVAL / 3 and other_share > RIVAL:
        return True, pieces, 0.0
    hidden = _behind(shapes, own, other)
    changed, length, lost = np.empty_like(pieces), 1.0, 0.0
    for p in range(len(pieces)):
        changed[p], length = pieces[p], length + pieces[p].length
        if pieces[p].state == OPEN and (contact[p] == ALIGNED or (contact[p] == APART and hidden[p])):
            changed[p].state = CLAIMED if contact[p] == ALIGNED else BEHIND
    hidden = _behind(shapes, other, own)
    for o in range(len(others)):
        supported = others[o].kind < BEYOND and others[o].state == OPEN and others[o].support > SEEN
        lost += others[o].length * (supported and hidden[o] and contacted[o] != TOUCHING)
    return False, changed, lost / length


@kernel
def _shared_support(own: Posed, other: Posed, apart: float) -> tuple[np.ndarray, float]:
    """How each piece lies to the supported pieces of another object, and the share of support that lies on them."""
    pieces, others, ratio = own.pieces, other.pieces, own.diameter / other.diameter
    contact, taken = np.empty(len(pieces), np.int8), np.empty(len(others), np.int64)
    count = 0
    for o in range(len(others)):
        taken[count] = o
        count += others[o].kind < BEYOND and others[o].support > TAKEN and others[o].state <= DOUBLED
    shared, total, (left, top, right, bottom) = 0.0, 1e-9, bounds(others)
    margin = 4 * apart + (right - left + bottom - top) / PIECES_ACROSS / 2  # half a piece
    for p in range(len(pieces)):
        contact[p] = APART
        within = left - margin < pieces[p].u < right + margin and top - margin < pieces[p].v < bottom + margin
        for k in range(count * within):
            if coincide(pieces, p, others, taken[k], apart):
                a, b = pieces[p], others[taken[k]]
                # Two solids that touch share an edge only if they lie on either side of it.
                one_side = a.side == b.side * (1 if a.nx * b.nx + a.ny * b.ny > 0 else -1)
                near = a.kind < BEYOND and abs(a.depth * ratio - b.depth) < TOUCH
                contact[p] = TOUCHING if near and not one_side else ALIGNED
                break
        if pieces[p].kind < BEYOND and pieces[p].state == OPEN:
            total += pieces[p].support * pieces[p].length
            shared += pieces[p].support * pieces[p].length * (contact[p] != APART)
    return contact, shared / total


@kernel
def _behind(shapes: Shapes, own: Posed, other: Posed) -> np.ndarray:
    """Which of an object's pieces the other hides."""
    points, ratio = np.empty((len(own.pieces), 3)), own.diameter / other.diameter
    for p in range(len(points)):
        x, y, z = to_camera(own.pose, (own.pieces[p].x, own.pieces[p].y, own.pieces[p].z))
        points[p, 0], points[p, 1], points[p, 2] = to_model(other.pose, (ratio * x, ratio * y, ratio * z))
    return hides(shapes, other.solid, other.pose, points)
