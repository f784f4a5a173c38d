"""The control loop: rounds on each level of the picture, until nothing promising is left or the budget is spent."""

import copy
import math
import time
from collections import Counter
from collections.abc import Callable

from vdn.match.matcher import Matcher
from vdn.match.plain import batched
from vdn.network.arrays import Frozen
from vdn.search.level import Level
from vdn.search.narrow import Narrowing
from vdn.search.options import Options
from vdn.search.rounds import Rounds
from vdn.verify.compete import HOPELESS, Hypothesis, Verdict, contest, settle

MATCHES, ROUNDS = 12_000, 11  # the budget, for a picture of the usual area
SMALLEST, LARGEST, GROWTH = 0.5, 100.0, 0.8  # work grows as this power of the area searched, between these limits
LIMITED_ROUNDS, RIVAL_ROUNDS = 4, 3  # when only some models or poses are wanted
SURE = 4.5  # log odds at which an object is verified, and removes the matches that it explains


class Search:
    def __init__(self, network: Frozen, narrowing: Narrowing, options: Options, started: float) -> None:
        self.network, self.narrowing, self.options, self.started = network, narrowing, options, started
        self.searched: dict[float, Rounds] = {}  # by the size of the level's pixels
        self.hypotheses: list[Hypothesis] = []
        self.verified: list[Hypothesis] = []
        self.stats: Counter[str] = Counter()
        self.cut_short = False

    def run(self, levels: list[Level]) -> list[Verdict]:
        """Search each level, coarsest first, and settle the competition over them all."""
        areas = [min(max(level.area, SMALLEST), LARGEST) ** GROWTH for level in levels]
        for level, area in zip(levels, areas, strict=True):
            budget = self.options.budget * area / sum(areas) if self.options.budget else MATCHES * area
            if not self._done():
                self._search(level, area, int(budget))
        return settle(self.hypotheses, self.network.shapes, levels[-1].camera)

    def _search(self, level: Level, area: float, budget: int) -> None:
        limited = self.narrowing.picks
        matcher = Matcher(self.network, level.scene, budget, batched(self.network, self.options.extension))
        rounds = self.searched[level.pixel] = Rounds(level, matcher, self.stats, self.narrowing)
        for earlier in self.verified:
            rounds.remove(*level.examine(self.network, earlier.solid, earlier.pose))
        for _ in range(2):  # to three lines, the fewest that fix a pose, and to four, which are the first to say much
            rounds.grow(area)
        self._repeat(rounds, LIMITED_ROUNDS if limited else ROUNDS, area, self._done)

        # A look-alike that the limits left out must still compete, or it would pass for the part asked for.
        if limited and (contested := [found for found in self.hypotheses if found.log_odds > HOPELESS / 2]):
            rounds.lift_limits(contested)
            self._repeat(rounds, RIVAL_ROUNDS, max(len(contested) / 10, 0.5), self._late)
        self.cut_short |= matcher.full
        self.stats.update(segments=len(level.scene.length), matches=matcher.matches, occurrences=matcher.tested)

    def _repeat(self, rounds: Rounds, count: int, area: float, done: Callable[[], bool]) -> None:
        for _ in range(count):
            busy = rounds.advance(area)
            self._verify(rounds, area, patient=True)
            self.stats["iterations"] += 1
            if not busy or done():
                break
        self._verify(rounds, area, patient=False)  # rivals that are still waiting

    def _verify(self, rounds: Rounds, area: float, patient: bool) -> None:
        for found, explained in rounds.refine(area, patient):
            self.hypotheses.append(found)
            if self._is_sure(found):
                self.verified.append(found)
                rounds.remove(found, explained)

    def _is_sure(self, found: Hypothesis) -> bool:
        """Whether a pose is convincing beside the objects verified so far, and no rival of theirs."""
        if found.log_odds < HOPELESS / 2:
            return False
        beside, shapes = copy.copy(found), self.network.shapes
        rivalled = any(other.overlaps(beside) and contest(beside, other, shapes) for other in self.verified)
        return not rivalled and beside.log_odds > SURE

    def _late(self) -> bool:
        late = time.perf_counter() - self.started > (self.options.timeout or math.inf)
        self.cut_short |= late
        return late

    def _done(self) -> bool:
        enough = self.options.max_detections
        return self._late() or (enough is not None and sum(map(self.narrowing.reports, self.verified)) >= enough)
