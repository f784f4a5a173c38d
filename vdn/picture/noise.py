"""The noise model: how far what a view shows may lie from what the CAD predicts.

Every tolerance in pixels after the segment finder is a field of `Noise`, and follows from three numbers: the picture's
blur, its grain, and how true a part is to its CAD.
"""

import math
from typing import NamedTuple

USUAL_BLUR = 0.7  # pixels: the standard deviation of a well-focused lens and its sensor
WIDER_FROM, WIDENING = 1.1, 0.6  # tolerances grow as this power of a blur past so many pixels
USUAL_GRAIN = 1.5  # grey levels: the standard deviation of a pixel


class Noise(NamedTuple):
    """Tolerances in pixels of the picture that they are applied to. Make one with `Noise.of`."""

    # The picture.
    blur: float
    grain: float  # grey levels
    linear: bool  # whether its values go as the light, and not about as its root

    # Segments.
    across: float  # standard deviation of a segment, across its edge
    corner: float  # and of the point where two segments cross
    shortfall: float  # by which a segment stops short of its corner, which the blur rounds
    collinear: float  # by which the pieces of one broken edge may stray from a line
    shortest: float  # edge that is seen at all
    reach: float  # from where a rough pose or a neighbour puts a segment to the segment itself

    # Steps of colour, on which poses are refined and judged.
    step_noise: float  # by which grain moves a step of unit strength
    step_floor: float  # standard deviation of even the strongest step
    shading: float  # by which light moves a whole edge, so that its steps do not average out
    on_edge: float  # standard deviation of a step that supports a refined edge
    resolved: float  # nearer edges are seen as one

    # Parts.
    untrue: float  # standard deviation of a part's lengths from its CAD's, as a share of them

    @classmethod
    def of(
        cls, blur: float = USUAL_BLUR, grain: float = USUAL_GRAIN, untrue: float = 0.0, linear: bool = False
    ) -> Noise:
        """The tolerances for a blur in pixels and a grain in grey levels. Those given here hold for the usual ones."""
        wider = max(blur / WIDER_FROM, 1) ** WIDENING
        return cls(
            blur=float(blur),
            grain=float(grain),
            linear=bool(linear),
            across=0.7 * wider,
            corner=0.8 * wider,
            shortfall=1.6 * wider,
            collinear=1.1 * wider,
            shortest=6.0 * wider,
            reach=4.0 * wider,
            step_noise=0.55 * wider * max(grain / USUAL_GRAIN, 1),
            step_floor=0.03 * wider,
            shading=0.04 * wider,
            on_edge=0.9 * wider,
            resolved=2.0 * wider,
            untrue=float(untrue),
        )

    def halved(self) -> Noise:
        """Of the picture at half size. Neighbours' grain is partly alike, so their mean keeps over half of it."""
        return Noise.of(math.hypot(self.blur / 2, 0.25), self.grain / 1.7, self.untrue, self.linear)


USUAL_NOISE = Noise.of()
