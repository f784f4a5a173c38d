"""GROPER's settings, with the defaults of Jacobs' "Grouping for Recognition"."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal, Self

_DIAGONAL = 800.0  # of the 640 x 480 picture for which the default lengths hold
_LENGTHS = ("max_diameter", "max_part", "max_gap", "near", "error")


@dataclasses.dataclass(frozen=True)
class Parameters:
    """Everything that section 5.3 of the paper varies in grouping. Lengths are in pixels.

    >>> from vdn.group import Parameters, group_picture
    >>> groups = group_picture(vdn.read_picture("belt.png"), Parameters(max_diameter=200, max_gap=10))
    """

    max_diameter: float = 300.0  # MaxD, of an object
    max_part: float = 150.0  # MaxP, the diameter of a convex part
    occlusions: Literal["quadratic", "circles"] = "quadratic"  # the form of P(d | O1 = O2)
    k: float = 0.2  # the chance that groups of different objects meet
    sections: tuple[float, float, float] = (1 / 3, 1 / 3, 1 / 3)  # P(same), P(adjacent), P(not adjacent)
    intersection_power: int = 1  # P(int | adjacent) goes as (MaxP - int) to this power
    use_distance: bool = True
    use_orientation: bool = True
    use_intersection: bool = True  # a part of orientation, and off with it

    # The paper gives no value for these three.
    max_gap: float = 20.0  # the widest gap inside a convex group
    near: float = 0.0  # between groups closer than this, the distance to the intersection is not used
    error: float = 1.5  # how far a segment's end may stray from its edge

    def __post_init__(self) -> None:
        if not all(0 <= getattr(self, name) < math.inf for name in _LENGTHS) or not self.max_diameter * self.max_part:
            raise ValueError(f"{', '.join(_LENGTHS)} must be lengths, and the first two above zero")
        if not 0 <= self.k <= 1 or min(self.sections) < 0 or not math.isclose(sum(self.sections), 1):
            raise ValueError("k and sections must be probabilities, and sections must sum to 1")
        if self.occlusions not in ("quadratic", "circles"):
            raise ValueError(f"occlusions must be 'quadratic' or 'circles', not {self.occlusions!r}")

    @classmethod
    def for_picture(cls, shape: Sequence[int], **changes: Any) -> Self:
        """The settings for a picture of shape (height, width, ...). `changes` are scaled as the defaults are.

        >>> from vdn.group import Parameters
        >>> Parameters.for_picture((960, 1280), max_gap=10).max_gap
        20.0
        """
        plain, scale = cls(**changes), math.hypot(shape[0], shape[1]) / _DIAGONAL
        lengths = {name: getattr(plain, name) * scale for name in _LENGTHS}
        lengths["error"] = max(lengths["error"], plain.error)  # a small picture's pixels are no finer
        return dataclasses.replace(plain, **lengths)
