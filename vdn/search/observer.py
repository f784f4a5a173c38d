"""A way to watch a search, for explanations and benchmarks."""

import numpy as np

from vdn.match.matcher import Correspondences, Matcher
from vdn.match.relater import Relater
from vdn.picture.view import Level
from vdn.pose.align import Aligned
from vdn.pose.propose import Solved
from vdn.score.hypothesis import Hypothesis


class Observer:
    """Override what you want to see. Each is called on the thread that runs the search, in the order of the work."""

    def level_started(self, level: Level, matcher: Matcher | None, relater: Relater | None) -> None:
        """The primitive matches are made, and nothing is extended yet. A search may need only one of the two."""

    def solved(self, given: Correspondences, solved: Solved) -> None:
        """Poses were solved from figures, and some of them completed."""

    def aligned(self, overlays: np.ndarray, solids: np.ndarray, aligned: Aligned) -> None:
        """The same from the views that relations led to."""

    def refined(self, found: Hypothesis) -> None:
        """A pose was refined, and judged on its own."""

    def round_ended(self) -> None:
        """Each stage has had its turn."""
