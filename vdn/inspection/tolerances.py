"""How far a good part may be from its model and its place."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real

import numpy as np

from vdn.errors import VdnError

SHARES = {"shift": 0.015, "size": 0.02, "feature": 0.02, "hole": 0.03}  # of the part's diameter, by default
ANGLE = 2.0  # degrees


@dataclass(frozen=True)
class Tolerances:
    """Lengths are in the library's unit, and hold either way. `math.inf` waives a check.

    A part is right only if each tolerance that is set here is shown to hold. One that is left out has a default, and
    is listed as unchecked where the view cannot resolve that.

    >>> tolerances = vdn.Tolerances(shift=1.0, angle=(2, 2, 5))
    >>> inspection = library.verify("scene.jpg", camera, found.model, found.pose, tolerances)
    """

    shift: float | None = None
    """How far the part may be from its place."""
    angle: float | Sequence[float] | None = None
    """Degrees by which it may be turned about each of the model's axes: one number, or three."""
    size: float | Sequence[float] | None = None
    """By how much its length along each of them may be off: one number, or three."""
    feature: float | None = None
    """How far a feature may be from its place on the part, and its width from the model's."""
    hole: float | None = None
    """The width from which a hole that the model lacks is a fault."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self) if getattr(self, field.name) is not None):
            values, by_axis = np.ravel(np.array(getattr(self, name), object)), name in ("angle", "size")
            if len(values) not in (1, 1 + 2 * by_axis) or not all(isinstance(v, Real) and float(v) > 0 for v in values):
                raise VdnError(f"the tolerance of {name} is a number above zero" + ", or three of them" * by_axis)

    def limit(self, name: str, diameter: float, axis: int = 0) -> float:
        """A tolerance as it was set, or its default for a part of this diameter."""
        if (given := getattr(self, name)) is None:
            return ANGLE if name == "angle" else SHARES[name] * diameter
        return float(np.resize(given, 3)[axis])
