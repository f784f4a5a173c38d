"""What a caller may ask of a search."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike

from vdn.errors import VdnError

GROUPINGS = ("groper", "proximity", "none")
MAX_BUDGET = 20_000_000


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `Library.match`. Lengths are in the library's unit, pixels those of the picture.

    >>> len(library.match("scene.jpg", camera, min_score=0.9, max_detections=1).detections)
    1
    """

    min_score: float = 0.6
    """Only filters: raising it never changes or adds a detection."""
    grouping: Literal["groper", "proximity", "none"] = "groper"
    """What ranks the partners of a match."""
    budget: int | None = None
    """The most 2D matches to make. By default it grows with the picture's area."""
    threads: int | None = None
    """For one picture; by default one a core, up to four. The result does not depend on it."""

    tolerance: float = 0.005
    """By what share of its CAD's lengths a part's may be off, either way. The covariance allows for it."""
    focal: Literal["given", "auto"] = "given"
    """With "auto", the camera's focal length is only a first guess, and the parts give a better one."""
    linear: bool = False
    """Whether the picture's values go as the light, as an industrial camera's do with its gamma off."""

    mask: ArrayLike | None = None
    """(height, width), non-zero where parts are wanted. Most of a part's edges must lie there."""
    region: Sequence[float] | None = None
    """The same as a box: x, y, width, height."""
    models: Collection[str] | None = None
    """Report only these. The others still compete wherever one of these seems to be."""
    distance: Sequence[float] | None = None
    """Near and far limits on the distance from the camera to a part's centre."""
    up: Sequence[float] | None = None
    """The direction in the camera's frame that `axis` must stay within `max_tilt` of."""
    axis: Sequence[float] = (0.0, 0.0, 1.0)
    """The up axis in the models' own frames."""
    max_tilt: float = 15.0
    """Degrees."""
    max_detections: int | None = None
    """Stop once this many are sure, and report the best."""
    timeout: float | None = None
    """Seconds, checked after each round. Only this option makes results depend on the machine."""

    explain: bool = False
    """Keep the segments, the groups and the best rejected matches in the result."""
    extension: Callable[..., Any] | None = None
    """A function to run in place of `vdn.extend`, with the same arguments."""

    def __post_init__(self) -> None:
        _require(0 <= self.min_score <= 1, "min_score is a probability, from 0 to 1")
        _require(self.grouping in GROUPINGS, f"grouping is one of {', '.join(GROUPINGS)}")
        _require(self.budget is None or 1 <= self.budget <= MAX_BUDGET, f"budget is from 1 to {MAX_BUDGET:,} matches")
        for name in ("threads", "max_detections", "timeout"):
            _require(getattr(self, name) is None or getattr(self, name) > 0, f"{name} must be above zero")
        _require(self.focal in ("given", "auto"), 'focal is "given" or "auto"; the camera holds its value')
        _require(0 <= self.tolerance <= 0.1, "tolerance is a share of a length, from 0 to 0.1: 0.005 for 0.5%")
        _require(0 <= self.max_tilt <= 180, "max_tilt is from 0 to 180 degrees")
        if self.region is not None:
            _require(_finite(self.region, 4) and min(self.region[2:]) > 0, "region is x, y, width and height")
        if self.distance is not None:
            _require(len(self.distance) == 2 and 0 <= self.distance[0] < self.distance[1], "distance is near, then far")
        for name in ("up", "axis"):
            vector = getattr(self, name)
            _require(vector is None or (_finite(vector, 3) and any(vector)), f"{name} is a direction of three numbers")
        if isinstance(self.models, str):
            object.__setattr__(self, "models", [self.models])


def _finite(numbers: Sequence[float], count: int) -> bool:
    return len(numbers) == count and all(map(math.isfinite, numbers))


def _require(condition: bool, rule: str) -> None:
    if not condition:
        raise VdnError(rule)
