"""The control loop. It works in rounds and counts its budget in work, so its result does not depend on the machine."""

import copy
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vdn.match.figure import new_figure
from vdn.match.matcher import Matcher
from vdn.match.plain import batched
from vdn.match.specialize import MATCH, OCCURRENCE
from vdn.network.arrays import Frozen
from vdn.options import Options
from vdn.search.crew import Crew
from vdn.search.level import Level
from vdn.search.narrow import Narrowing
from vdn.verify.compete import HOPELESS, Hypothesis, Verdict, contest, nearest_pose, settle
from vdn.verify.complete import FOUND
from vdn.verify.hypothesise import hypothesise
from vdn.verify.score import log_odds, merit_measures

# Work for a picture of the usual area: in all, and in each round.
MATCHES, ROUNDS = 16_000, 12
PICKED_ROUNDS, RIVAL_ROUNDS = 6, 3  # when only some models or poses are wanted
EXTENDED, SPECIALIZED, SOLVED, REFINED = 500, 600, 800, 8

# Below these nothing is promising.
EXTEND_FLOOR, VERIFY_FLOOR, CANDIDATE_FLOOR, MERIT_FLOOR = 0.005, 0.001, 0.0003, -6.0
SURE = 4.5  # log odds at which an object is verified, and removes the matches that it explains
RIVAL_MERIT = -1.5
SAME = 2.5  # pixels within which a pose has been refined already


Columns = tuple[np.ndarray, ...]


def _joined(old: Columns, new: Sequence[Any], rows: np.ndarray | slice = slice(None)) -> Columns:
    return tuple(np.concatenate([first, second[rows]]) for first, second in zip(old, new, strict=True))


class Search:
    def __init__(self, network: Frozen, narrowing: Narrowing, options: Options, started: float) -> None:
        self.network, self.narrowing, self.options, self.started = network, narrowing, options, started
        self.deadline = started + (options.timeout or math.inf)
        self.matchers: list[Matcher] = []
        self.hypotheses: list[Hypothesis] = []
        self.verified: list[Hypothesis] = []
        self.stats = Counter(
            dict.fromkeys(("segments", "matches", "occurrences", "poses", "verifications", "iterations"), 0)
        )
        self.cut_short, self.crew = False, Crew(options.threads)

    def run(self, levels: list[Level]) -> list[Verdict]:
        """Search each level, coarsest first, and settle the competition over them all."""
        areas = [max(level.area, 1.0) for level in levels]
        for level, area in zip(levels, areas, strict=True):
            budget = self.options.budget * area / sum(areas) if self.options.budget else MATCHES * area
            if self._done():
                break
            self._search(level, area, int(budget))
        return settle(self.hypotheses, self.network.shapes, levels[-1].camera)

    def _late(self) -> bool:
        self.cut_short |= (late := time.perf_counter() > self.deadline)
        return late

    def _done(self) -> bool:
        enough = self.options.max_detections
        return self._late() or (enough is not None and sum(map(self.narrowing.reports, self.verified)) >= enough)

    def _search(self, level: Level, area: float, budget: int) -> None:
        self.level, self.matcher = (
            level,
            Matcher(self.network, level.scene, budget, batched(self.network, self.options.extension)),
        )
        self.matchers.append(self.matcher)
        self.waiting: Columns = np.empty((0, 3), np.int32), np.empty(0)  # candidates, and their chances
        self.posed: Columns = (
            np.empty((0, 3), np.int32),
            np.empty((0, 3, 4)),
            np.empty(0),
        )  # candidates, poses and merits
        self.refined: Columns = np.empty(0, np.int64), np.empty((0, 3, 4))  # solids and poses, before and after
        self.solved_from, self.refined_from = np.zeros((2, len(self.matcher.pool.node)), bool)  # by match
        for earlier in self.verified:
            self._remove_explained(*level.examine(self.network, earlier.solid, earlier.pose))

        self.matcher.grow(int(EXTENDED * area), EXTEND_FLOOR)
        self.picking = self.narrowing.picks
        self._rounds(PICKED_ROUNDS if self.picking else ROUNDS, area, self._done)
        if self.picking and not self._late():
            self._admit_rivals()
        self.cut_short |= self.matcher.full
        self.stats.update(
            segments=len(level.scene.length), matches=self.matcher.matches, occurrences=self.matcher.tested
        )

    def _admit_rivals(self) -> None:
        """Search again, without the caller's limits, on just the segments of what they let through.

        Otherwise a look-alike that was left out would pass for the part asked for.
        """
        contested = [h for h in self.hypotheses if h.log_odds > HOPELESS / 2]
        segments = [self.level.examine(self.network, h.solid, h.pose, np.array([1]))[1] for h in contested]
        self.matcher.confine(np.concatenate([np.empty(0, int), *segments]))
        self.level.around.covered[:] = False
        self.picking = False
        self._rounds(RIVAL_ROUNDS * bool(contested), max(len(contested) / 10, 0.5), self._late)

    def _rounds(self, count: int, area: float, done: Callable[[], bool]) -> None:
        for _ in range(count):
            busy = self.matcher.grow(int(EXTENDED * area), EXTEND_FLOOR)
            busy += self._specialize(int(SPECIALIZED * area))
            busy += self._solve(int(SOLVED * area))
            busy += self._refine(int(REFINED * area))
            self.stats["iterations"] += 1
            if not busy or done():
                break

    def _solids(self, candidates: np.ndarray) -> np.ndarray:
        return self.network.nodes.object[self.network.occurrences.node[candidates[:, OCCURRENCE]]]

    def _specialize(self, count: int) -> int:
        """Select matches for verification, and queue the objects that they could show."""
        selected = self.matcher.ready(count, VERIFY_FLOOR)
        candidates, chances = self.crew.share(lambda some: self.matcher.candidates(some, CANDIDATE_FLOOR), selected)
        wanted = self.narrowing.allowed[self._solids(candidates)] | (not self.picking)
        self.waiting = _joined(self.waiting, (candidates, chances), wanted)
        return len(selected)

    def _solve(self, count: int) -> int:
        """Solve and complete the poses of the likeliest candidates."""
        network, matcher, around = self.network, self.matcher, self.level.around
        candidates, chances = self.waiting
        chances = chances * matcher.open_share(candidates[:, MATCH])
        least = np.partition(chances, -count)[-count] if len(chances) > count else 0
        chosen = (chances >= least) & (chances > 0)
        self.waiting = tuple(column[~chosen & (chances > 0)] for column in self.waiting)
        given = network.nodes, network.occurrences, network.shapes, matcher.scene, around, matcher.pool
        candidates, poses, tallies = self.crew.share(
            lambda some: hypothesise(*given, new_figure(), some), candidates[chosen]
        )
        self.stats["poses"] += len(poses)
        self.solved_from[candidates[:, MATCH]] = True

        completed = tallies[:, FOUND] > 0
        candidates, poses, merits = (
            candidates[completed],
            poses[completed],
            log_odds("merit", merit_measures(tallies[completed])),
        )
        good = merits > MERIT_FLOOR
        if self.picking:
            good[good] = self.narrowing.admits(self._solids(candidates[good]), poses[good], rough=True)
        self.posed = _joined(self.posed, (candidates, poses, merits), good)
        return int(chosen.sum())

    def _refine(self, count: int) -> int:
        """Refine the best poses that are new, and verify those that are sure."""
        network, level, (candidates, poses, merits) = self.network, self.level, self.posed
        # A good pose is refined even if another has explained its segments since: it may be a rival.
        left = (self.matcher.open_share(candidates[:, MATCH]) > 0) | (merits > RIVAL_MERIT)
        solids, chosen = self._solids(candidates).tolist(), []
        for i in np.flatnonzero(left)[np.argsort(-merits[left], kind="stable")].tolist():
            if len(chosen) == count:
                break
            left[i] = False
            if nearest_pose(network.shapes, solids[i], poses[i], *self.refined, level.camera) > SAME:
                self.refined = _joined(self.refined, ([solids[i]], poses[i : i + 1]))
                chosen.append(i)
        self.posed = candidates[left], poses[left], merits[left]
        self.stats["verifications"] += len(chosen)
        self.refined_from[candidates[chosen, MATCH]] = True

        done = self.crew.map(lambda i: level.examine(network, solids[i], poses[i]), chosen)
        for i, (hypothesis, explained) in sorted(zip(chosen, done, strict=True), key=lambda pair: -pair[1][0].log_odds):
            hypothesis.origin = len(self.matchers) - 1, int(candidates[i, MATCH]), int(candidates[i, OCCURRENCE])
            self.refined = _joined(self.refined, ([solids[i]], hypothesis.pose[None]))
            self.hypotheses.append(hypothesis)
            if self._is_sure(hypothesis):
                self.verified.append(hypothesis)
                self._remove_explained(hypothesis, explained)
        return len(chosen)

    def _is_sure(self, hypothesis: Hypothesis) -> bool:
        """Whether a pose is convincing beside the objects verified so far, and no rival of theirs."""
        if hypothesis.log_odds < -2:
            return False
        beside = copy.copy(hypothesis)
        rivalled = any(
            other.overlaps(beside) and contest(beside, other, self.network.shapes) for other in self.verified
        )
        return not rivalled and beside.log_odds > SURE

    def _remove_explained(self, hypothesis: Hypothesis, explained: np.ndarray) -> None:
        self.matcher.remove(explained)
        self.level.cover(self.network, hypothesis)
