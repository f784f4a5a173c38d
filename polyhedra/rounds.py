"""Which faces are the facets of a tessellated round, and so which sides are real edges. Lengths are in diameters."""

from dataclasses import dataclass

import numpy as np

from polyhedra.faces import Faces
from polyhedra.geometry import dot

SOFT = 32.0  # degrees: facets bend by less. A 12-gon is a circle, a 10-gon is not.
FLAT = 4.0  # degrees: a bend that shows only as an outline, even between large faces
NOISE = 0.2  # degrees: a bend that is no sign of a round
NARROW = 0.015  # a strip between two soft bends is a facet if it is narrower than this
CHORD_ERROR = 0.002  # facets of unequal widths belong to a round only if they follow it this closely
RULING = 0.04  # the shortest straight edge on a round, or between two


@dataclass(frozen=True)
class Rounds:
    facet: np.ndarray  # (f,) the face is part of a round
    smooth: np.ndarray  # (s,) the side is no edge, only a place where the outline may fall
    curved: np.ndarray  # (s,) the side is short, and on a round or between two
    straight: np.ndarray  # (s,) the side is a sharp straight edge. The rest are pieces of rims.


def find_rounds(faces: Faces) -> Rounds:
    """A round is a run of strips of like width, with soft bends between them."""
    count = len(faces.area)
    soft = faces.bend < SOFT
    bent = soft & (faces.bend > NOISE)
    own, other, length = faces.face[bent], faces.other[bent], np.maximum(faces.length[bent], 1e-12)

    def any_side(holds: np.ndarray) -> np.ndarray:
        return np.bincount(own[holds], minlength=count) > 0

    banded = np.bincount(own, minlength=count) >= 2
    wider, narrower = np.sort([faces.area[own], faces.area[other]], axis=0)[::-1] / length
    sagitta = wider * np.radians(faces.bend[bent]) / 8  # between a facet and the arc through its borders
    alike = np.where(sagitta < CHORD_ERROR, wider < 4 * narrower, (wider < 1.1 * narrower) & (wider < 0.28))
    facet = any_side(banded[own] & banded[other] & alike)
    facet |= banded & any_side(faces.area[own] < NARROW * length)
    for _ in range(2):  # the facets at a round's ends, and odd ones within it
        facet |= any_side(facet[other] & (faces.area[own] < 1.5 * faces.area[other]))

    on_round = facet[faces.face] | facet[faces.other]
    smooth = (soft & on_round) | (faces.bend < FLAT)

    # Where a plane cuts a round along its axis, the edge is straight: it runs with its facet's smooth sides.
    axis = np.zeros((count, 3))
    by_length = np.flatnonzero(smooth)[np.argsort(faces.length[smooth], kind="stable")]
    axis[faces.face[by_length]] = faces.direction[by_length]  # the longest is written last
    tangent = np.bincount(faces.ends[smooth, 0], minlength=len(faces.vertices)) > 0
    curved = (on_round | tangent[faces.ends].all(axis=1)) & (faces.length < RULING)
    straight = ~smooth & ~curved
    for face in (faces.face, faces.other):
        straight &= ~facet[face] | (abs(dot(axis[face], faces.direction)) > np.cos(np.radians(8)))
    return Rounds(facet, smooth, curved, straight)
