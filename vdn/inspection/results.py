"""What an inspection returns. Lengths are in the library's unit, and places in the model's frame."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from vdn.pose.transform import Pose
from vdn.report.results import Detection, EdgeEvidence

type Triple = tuple[float, float, float]
type FeatureState = Literal["there", "missing", "out of place", "wrong size", "unsure", "not visible"]

SIGMAS = 2.0  # standard deviations by which a value must clear its tolerance
FAULTS = "missing", "out of place", "wrong size"


class Measurement(NamedTuple):
    """How far the part is from its place or its model, in one respect."""

    name: str
    value: float
    """Degrees for a turn, and otherwise a length."""
    deviation: float
    """Its standard deviation."""
    tolerance: float
    state: Literal["within", "outside", "unsure", "unchecked"]

    @classmethod
    def of(cls, name: str, value: float, deviation: float, tolerance: float, required: bool = True) -> Measurement:
        """One that is not `required` goes unchecked where the view is too poor for it, and hints at no fault."""
        value, deviation, margin = float(value), float(deviation), SIGMAS * deviation
        state: Any = "within" if abs(value) + margin <= tolerance else "unsure"
        if abs(value) - margin > tolerance:
            state = "outside"
        elif state == "unsure" and not required and margin > tolerance / 2 and abs(value) < max(margin, tolerance / 2):
            state = "unchecked"
        return cls(name, value, deviation, tolerance, "unchecked" if math.isinf(tolerance) else state)

    def described(self, unit: str | None) -> str:
        unit = "degrees" if self.name.startswith("turn") else unit or "units"
        decimals = max(0, 1 - math.floor(math.log10(self.deviation)))
        amount = f"{self.value:.{decimals}f} +/- {self.deviation:.{decimals}f} {unit}"
        return f"{self.name} is {amount}, against a tolerance of {self.tolerance:.3g}"


class FeatureVerdict(NamedTuple):
    """What the pictures show of one of the model's features."""

    name: str
    kind: str
    """An outline, bore, slot, pocket, notch or boss."""
    centre: Triple
    size: Triple
    """Its length, width and depth."""
    state: FeatureState
    reason: str
    offset: Triple | None = None
    """From its place on the part to where it was found, if that was measured."""
    oversize: float | None = None
    """By how much it is wider than the model's."""
    deviation: float | None = None
    """The standard deviation of the offset's length."""


class Hole(NamedTuple):
    """One that the model lacks, or a mark that looks like one."""

    centre: Triple
    size: tuple[float, float]
    """Its length and width."""


@dataclass(frozen=True, eq=False)
class Inspection:
    """The answer to: is a good part of this model in this place?"""

    verdict: Literal["right", "faulty", "other", "nothing", "undecided"]
    reason: str
    found: Detection | None
    """The likeliest part that a search finds there, if any."""
    edges: tuple[EdgeEvidence, ...] = field(repr=False)
    """Those of the expected part, in the expected place."""
    model: str
    expected: Pose = field(repr=False)
    pose: Pose = field(repr=False)
    """Where the part was measured, or else where it was expected."""
    unit: str | None = field(repr=False)

    # Empty unless the part's body is there.
    measurements: tuple[Measurement, ...] = field(default=(), repr=False)
    features: tuple[FeatureVerdict, ...] = field(default=(), repr=False)
    holes: tuple[Hole, ...] = field(default=(), repr=False)
    faults: tuple[str, ...] = field(default=(), repr=False)
    doubts: tuple[str, ...] = field(default=(), repr=False)
    """What should have been checked, and could not be decided."""
    unchecked: tuple[str, ...] = field(default=(), repr=False)
    """What these views could not check. It does not keep a part from being right."""

    def to_json(self) -> dict[str, Any]:
        names = "verdict", "reason", "model", "unit", "faults", "doubts", "unchecked"
        line = {name: getattr(self, name) for name in names} | {"R": self.pose.R.tolist(), "t": self.pose.t.tolist()}
        for name in ("measurements", "features", "holes", "edges"):
            line[name] = [row._asdict() for row in getattr(self, name)]
        for row in line["measurements"]:
            row["tolerance"] = None if math.isinf(row["tolerance"]) else row["tolerance"]  # JSON has no infinity
        return line | {"found": self.found and self.found.to_json()}
