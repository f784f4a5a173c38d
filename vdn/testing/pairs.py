"""Strategies for lines and arcs that are related, and for the similarities that move them. Points are x + iy."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from hypothesis import assume
from hypothesis import strategies as st

from vdn.network.relations import PARALLELS, RELATIONS, Related, Shape, alone, relate

# Whole numbers would put pairs exactly where a frame flips, as when a line's middle is a crossing. These keep them off.
_OFFSETS = (0.137 + 0.291j, 0.419 + 0.073j)
_SKEWS = (0.0123, 0.0311)  # radians
NEAR_PARALLEL = 8  # degrees between the lines that are drawn for PARALLELS


class Similarity(NamedTuple):
    """z -> factor z + shift."""

    factor: complex
    shift: complex

    def apply(self, shape: Shape) -> Shape:
        return Shape(self.factor * shape.centre + self.shift, self.factor * shape.axis, shape.roundness)


def related_of(shapes: Sequence[Shape]) -> Related:
    """How a pair lies, or an arc alone."""
    return alone(shapes[0]) if len(shapes) == 1 else relate(shapes[0], shapes[1])


@st.composite
def related_pairs(draw: st.DrawFn, relation: str | None = None) -> tuple[Shape, ...]:
    """Lines and arcs, in pixels, that stand in a relation such as "CROSSING", or in any. An ARC is one shape.

    >>> from hypothesis import find
    >>> first, second = find(vdn.testing.related_pairs("ARC-AND-LINE"), lambda pair: True)
    >>> first.roundness > second.roundness == 0
    True
    """
    names = [known.relation for known in RELATIONS]
    if relation not in (None, *names):
        raise ValueError(f"there is no relation named {relation!r}; there are {', '.join(names)}")
    number = names.index(relation or draw(st.sampled_from(names)))
    heading = draw(st.integers(-180, 179))
    apart = st.integers(-NEAR_PARALLEL, NEAR_PARALLEL) if number == PARALLELS else st.integers(30, 150)
    degrees = heading, heading + draw(apart) + 180 * draw(st.booleans())
    centres = 0j, 40 + 40j + complex(draw(st.integers(-100, 20)), draw(st.integers(-100, 20)))
    shapes = tuple(
        Shape(
            centres[i] + _OFFSETS[i],
            cmath.rect(30 + draw(st.integers(-15, 30)), math.radians(degrees[i]) + _SKEWS[i]),
            (10 + draw(st.integers(-7, 10))) / 20 if kind == "arc" else 0.0,
        )
        for i, kind in enumerate(RELATIONS[number].kinds)
    )
    assume(related_of(shapes).relation == number)
    return shapes


@st.composite
def similarities(draw: st.DrawFn) -> Similarity:
    """Any turn, a scale from a quarter to four, and a shift. They shrink to the identity."""
    scale, turn = 2 ** (draw(st.integers(-8, 8)) / 4), math.radians(draw(st.integers(-180, 179)))
    return Similarity(cmath.rect(scale, turn), complex(draw(st.integers(-500, 500)), draw(st.integers(-500, 500))))
