"""The flat recogniser's settings. The defaults are the last rows of Figure 16 in the grouping paper."""

import dataclasses
import math

SHORTEST = 10.0  # pixels: a shorter segment is grouped and verified, but its angle is too unsure for the index


@dataclasses.dataclass(frozen=True)
class Settings:
    """The `settings` of `Outlines.find`.

    >>> from vdn.outlines import Settings
    >>> strict = Settings(perimeter=0.8, distance_error=2)  # for parts that seldom overlap
    """

    perimeter: float = 0.5  # the share of an outline that must be seen
    distance_error: float = 3.0  # pixels
    angle_error: float = math.pi / 15  # radians
    max_hypotheses: int = 5  # a group with more matches is first extended, and verified only as a last resort
    patience: int = 5000  # the search ends after so many look-ups in a row have found nothing

    def __post_init__(self) -> None:
        if not 0 < self.perimeter <= 1:
            raise ValueError("perimeter must be a share above 0 and at most 1")
        if not (0 < self.distance_error < math.inf and 0 < self.angle_error < math.pi / 2):
            raise ValueError("distance_error must be positive, and angle_error between 0 and pi / 2")
        if self.max_hypotheses < 0 or self.patience < 1:
            raise ValueError("max_hypotheses must be 0 or more, and patience 1 or more")
