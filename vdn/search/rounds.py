"""The search on one level of the picture: select, extend and evaluate, then verify, in rounds.

Each stage hands its best work to the next through a queue. Everything is counted in work, never in time, so the result
does not depend on the machine.
"""

import operator
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from vdn.match.figure import new_figure
from vdn.match.matcher import Matcher
from vdn.match.specialize import MATCH, OCCURRENCE
from vdn.search.level import Level
from vdn.search.narrow import Narrowing, limits_of
from vdn.search.options import Options
from vdn.verify.compete import Hypothesis
from vdn.verify.complete import FOUND
from vdn.verify.hypothesise import hypothesise
from vdn.verify.nearness import crowding
from vdn.verify.score import log_odds, merit_measures

# What each stage takes in one round, for a picture of the usual area.
EXTENDED, SPECIALIZED, SOLVED, REFINED = 350, 450, 600, 7
# Below these nothing is promising: two priorities, a probability, and log odds.
EXTEND_FLOOR, VERIFY_FLOOR, CANDIDATE_FLOOR, MERIT_FLOOR = 0.01, 0.002, 0.0005, -5.0
RIVAL_MERIT = -1.5  # a pose this good is refined even when a verified object has explained its segments
CROWDED = 2.0  # merit lost for the first pose refined in a place; it grows as the root of their number

Columns = tuple[np.ndarray, ...]


def _joined(old: Columns, new: Sequence[Any], rows: Any = slice(None)) -> Columns:
    return tuple(np.concatenate([first, second[rows]]) for first, second in zip(old, new, strict=True))


class Rounds:
    def __init__(self, level: Level, matcher: Matcher, stats: Counter[str], narrowing: Narrowing) -> None:
        """Only the models and poses that the narrowing admits are pursued."""
        self.level, self.matcher, self.crew, self.stats = level, matcher, level.crew, stats
        self.allowed, self.limits = narrowing.allowed, narrowing.rough_limits
        self.network = matcher.network
        self.waiting: Columns = np.empty((0, 3), np.int32), np.empty(0)  # candidates, and their chances
        self.refined: Columns = np.empty(0, np.int32), np.empty((0, 3, 4))  # solids; poses, before and after
        self.posed: Columns = self.waiting[0], *self.refined, np.empty(0), np.empty(0)  # and merits, and crowding
        self.solved_from, self.refined_from = np.zeros((2, len(matcher.pool.node)), bool)  # by match

    def advance(self, area: float) -> bool:
        """Take matches up to completed 3D matches. Returns whether anything was promising."""
        busy = self._specialize(int(SPECIALIZED * area))
        return busy + self._solve_and_grow(area) + len(self.posed[0]) > 0

    def grow(self, area: float) -> int:
        return self.matcher.grow(int(EXTENDED * area), EXTEND_FLOOR)

    def _solids(self, candidates: np.ndarray) -> np.ndarray:
        return self.network.nodes.object[self.network.occurrences.node[candidates[:, OCCURRENCE]]]

    def _specialize(self, count: int) -> int:
        """Select matches for verification, and queue the objects that they could show."""
        selected = self.matcher.ready(count, VERIFY_FLOOR)
        found = self.crew.share(lambda some: self.matcher.candidates(some, CANDIDATE_FLOOR), selected)
        self.waiting = _joined(self.waiting, found, self.allowed[self._solids(found[0])])
        return len(selected)

    def _solve_and_grow(self, area: float) -> int:
        """Solve and complete the poses of the likeliest candidates, and meanwhile extend matches for the next round."""
        count = int(SOLVED * area)
        network, matcher, (candidates, chances) = self.network, self.matcher, self.waiting
        chances = chances * matcher.open_share(candidates[:, MATCH])
        least = np.partition(chances, -count)[-count] if len(chances) > count else 0
        chosen = (chances >= least) & (chances > 0)
        self.waiting = tuple(column[~chosen & (chances > 0)] for column in self.waiting)
        given = network.nodes, network.occurrences, network.shapes, matcher.scene, self.level.around, matcher.pool
        runs = np.array_split(candidates[chosen], 2 * self.crew.threads - 1)
        jobs: list[Any] = [
            partial(self.grow, area),
            *(partial(hypothesise, *given, self.limits, new_figure(), run) for run in runs),
        ]
        grown, *results = self.crew.map(operator.call, jobs)
        solved = [np.concatenate(parts) for parts in zip(*results, strict=True)]
        self.stats["poses"] += len(solved[0])
        self.solved_from[solved[0][:, MATCH]] = True

        candidates, poses, tallies = (column[solved[2][:, FOUND] > 0] for column in solved)
        merits = log_odds("merit", merit_measures(tallies))
        good, solids = merits > MERIT_FLOOR, self._solids(candidates)
        new = candidates[good], solids[good], poses[good], merits[good]
        self.posed = _joined(self.posed, (*new, self._crowding(*new[1:3], *self.refined) / 2))
        return grown + int(chosen.sum())

    def refine(self, area: float, patient: bool) -> list[tuple[Hypothesis, np.ndarray]]:
        """Refine the best poses. Each comes with the segments that it explains, the best first.

        A pose ranks lower for each that was refined in its place, so that a hard object gets its turn beside the rivals
        of easy ones. If `patient`, a round with good poses in new places leaves the rest, which those may remove.
        """
        candidates, solids, poses, merits, crowds = self.posed
        crowds[(self.matcher.open_share(candidates[:, MATCH]) == 0) & (merits < RIVAL_MERIT)] = np.inf
        chosen, fresh_only = list[int](), False
        while len(chosen) < int(REFINED * area):
            ranks = merits - CROWDED * np.sqrt(crowds)
            if not (ready := np.flatnonzero((crowds == 0) & (merits > 0) if fresh_only else crowds < np.inf)).size:
                break
            chosen.append(i := int(ready[ranks[ready].argmax()]))
            fresh_only = patient and crowds[i] == 0 and merits[i] > 0
            crowds += self._crowding(solids, poses, solids[i : i + 1], poses[i : i + 1])
        self.stats["verifications"] += len(chosen)
        self.refined_from[candidates[chosen, MATCH]] = True

        done = self.crew.map(lambda i: self.level.examine(self.network, int(solids[i]), poses[i]), chosen)
        for i, (found, _) in zip(chosen, done, strict=True):
            found.origin = self.level.pixel, int(candidates[i, MATCH]), int(candidates[i, OCCURRENCE])
        after = np.reshape([found.pose for found, _ in done], (-1, 3, 4))
        self.refined = _joined(_joined(self.refined, (solids, poses), chosen), (solids[chosen], after))
        left = crowds + self._crowding(solids, poses, solids[chosen], after) < np.inf
        self.posed = tuple(column[left] for column in self.posed)
        return sorted(done, key=lambda pair: -pair[0].log_odds)

    def _crowding(
        self, solids: np.ndarray, poses: np.ndarray, tried_solids: np.ndarray, tried: np.ndarray
    ) -> np.ndarray:
        return crowding(self.network.shapes, solids, poses, tried_solids, tried, self.level.camera)

    def remove(self, found: Hypothesis, explained: np.ndarray) -> None:
        """Take a verified object out of the search."""
        self.matcher.remove(explained)
        self.level.cover(self.network, found)

    def lift_limits(self, contested: Sequence[Hypothesis]) -> None:
        """Start verification again, with no limits, on just the segments of these poses."""
        segments = [self.level.examine(self.network, h.solid, h.pose, np.array([1]))[1] for h in contested]
        self.matcher.confine(np.concatenate([np.empty(0, int), *segments]))
        self.level.around.covered[:] = False
        self.allowed, self.limits = np.ones_like(self.allowed), limits_of(self.network, Options())
