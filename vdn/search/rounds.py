"""The search on one level of the picture: select, extend and evaluate, then verify, in rounds.

Each stage hands its best work to the next through a queue. Everything is counted in work, never in time, so the result
does not depend on the machine.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from vdn.match.figure import new_figure
from vdn.match.matcher import Matcher
from vdn.match.specialize import MATCH, OCCURRENCE
from vdn.search.crew import Crew
from vdn.search.level import Level
from vdn.search.narrow import Narrowing
from vdn.verify.compete import Hypothesis, nearest_pose
from vdn.verify.complete import FOUND
from vdn.verify.hypothesise import hypothesise
from vdn.verify.score import log_odds, merit_measures

# What each stage takes in one round, for a picture of the usual area.
EXTENDED, SPECIALIZED, SOLVED, REFINED = 500, 600, 800, 8
# Below these nothing is promising: two priorities, a probability, and log odds.
EXTEND_FLOOR, VERIFY_FLOOR, CANDIDATE_FLOOR, MERIT_FLOOR = 0.005, 0.001, 0.0003, -6.0
RIVAL_MERIT = -1.5  # a pose this good is refined even when a verified object has explained its segments
FRESH_MERIT = 0.0  # while a pose this good waits in a new place, the rivals of others wait for it
SAME = 2.5  # pixels within which a pose has been refined already

Columns = tuple[np.ndarray, ...]


def _joined(old: Columns, new: Sequence[Any], rows: np.ndarray | slice = slice(None)) -> Columns:
    return tuple(np.concatenate([first, second[rows]]) for first, second in zip(old, new, strict=True))


class Rounds:
    def __init__(
        self, level: Level, matcher: Matcher, crew: Crew, stats: Counter[str], limits: Narrowing | None
    ) -> None:
        """Only the models and poses that `limits` admit are pursued."""
        self.level, self.matcher, self.crew, self.stats, self.limits = level, matcher, crew, stats, limits
        self.network = matcher.network
        self.waiting: Columns = np.empty((0, 3), np.int32), np.empty(0)  # candidates, and their chances
        self.posed: Columns = np.empty((0, 3), np.int32), np.empty((0, 3, 4)), np.empty(0)  # candidates, poses, merits
        self.refined: Columns = np.empty(0, np.int64), np.empty((0, 3, 4))  # solids, and poses before and after
        self.solved_from, self.refined_from = np.zeros((2, len(matcher.pool.node)), bool)  # by match

    def advance(self, area: float) -> bool:
        """Take matches up to completed 3D matches. Returns whether anything was promising."""
        busy = self.grow(area)
        busy += self._specialize(int(SPECIALIZED * area))
        busy += self._solve(int(SOLVED * area))
        return busy + len(self.posed[0]) > 0

    def grow(self, area: float) -> int:
        return self.matcher.grow(int(EXTENDED * area), EXTEND_FLOOR)

    def _solids(self, candidates: np.ndarray) -> np.ndarray:
        return self.network.nodes.object[self.network.occurrences.node[candidates[:, OCCURRENCE]]]

    def _specialize(self, count: int) -> int:
        """Select matches for verification, and queue the objects that they could show."""
        selected = self.matcher.ready(count, VERIFY_FLOOR)
        found = self.crew.share(lambda some: self.matcher.candidates(some, CANDIDATE_FLOOR), selected)
        self.waiting = _joined(
            self.waiting, found, self.limits.allowed[self._solids(found[0])] if self.limits else slice(None)
        )
        return len(selected)

    def _solve(self, count: int) -> int:
        """Solve and complete the poses of the likeliest candidates."""
        network, matcher, (candidates, chances) = self.network, self.matcher, self.waiting
        chances = chances * matcher.open_share(candidates[:, MATCH])
        least = np.partition(chances, -count)[-count] if len(chances) > count else 0
        chosen = (chances >= least) & (chances > 0)
        self.waiting = tuple(column[~chosen & (chances > 0)] for column in self.waiting)
        given = network.nodes, network.occurrences, network.shapes, matcher.scene, self.level.around, matcher.pool
        solved = self.crew.share(lambda some: hypothesise(*given, new_figure(), some), candidates[chosen])
        self.stats["poses"] += len(solved[0])
        self.solved_from[solved[0][:, MATCH]] = True

        candidates, poses, tallies = (column[solved[2][:, FOUND] > 0] for column in solved)
        merits = log_odds("merit", merit_measures(tallies))
        good = merits > MERIT_FLOOR
        if self.limits:
            good[good] = self.limits.admits(self._solids(candidates[good]), poses[good], rough=True)
        self.posed = _joined(self.posed, (candidates, poses, merits), good)
        return int(chosen.sum())

    def refine(self, area: float, fresh_first: bool) -> list[tuple[Hypothesis, np.ndarray]]:
        """Refine the best poses that are new. Each comes with the segments that it explains, the best first."""
        candidates, poses, merits = self.posed
        solids, open_share = self._solids(candidates), self.matcher.open_share(candidates[:, MATCH])
        left, chosen = (open_share > 0) | (merits > RIVAL_MERIT), list[int]()
        fresh = left & (merits > FRESH_MERIT) & (open_share > 0.5) & fresh_first
        rays = poses[:, :2, 3] / poses[:, 2:, 3]
        for ready in (fresh, left) if fresh.any() else (left,):
            for i in np.flatnonzero(ready)[np.argsort(-merits[ready], kind="stable")].tolist():
                if len(chosen) == int(REFINED * area):
                    break
                if ready[i]:
                    left[i] = False
                    if (
                        nearest_pose(self.network.shapes, int(solids[i]), poses[i], *self.refined, self.level.camera)
                        > SAME
                    ):
                        self.refined = _joined(self.refined, (solids[i : i + 1], poses[i : i + 1]))
                        chosen.append(i)
                        fresh &= abs(rays - rays[i]).max(axis=1) * poses[i, 2, 3] > 0.25  # one pose for each place
            if chosen:
                break
        self.posed = candidates[left], poses[left], merits[left]
        self.stats["verifications"] += len(chosen)
        self.refined_from[candidates[chosen, MATCH]] = True

        done = self.crew.map(lambda i: self.level.examine(self.network, int(solids[i]), poses[i]), chosen)
        for i, (found, _) in zip(chosen, done, strict=True):
            found.origin = self.level.pixel, int(candidates[i, MATCH]), int(candidates[i, OCCURRENCE])
        self.refined = _joined(
            self.refined, (solids[chosen], np.reshape([found.pose for found, _ in done], (-1, 3, 4)))
        )
        return sorted(done, key=lambda pair: -pair[0].log_odds)

    def remove(self, found: Hypothesis, explained: np.ndarray) -> None:
        """Take a verified object out of the search."""
        self.matcher.remove(explained)
        self.level.cover(self.network, found)

    def lift_limits(self, contested: Sequence[Hypothesis]) -> None:
        """Start verification again, with no limits, on just the segments of these poses."""
        segments = [self.level.examine(self.network, h.solid, h.pose, np.array([1]))[1] for h in contested]
        self.matcher.confine(np.concatenate([np.empty(0, int), *segments]))
        self.level.around.covered[:] = False
        self.limits = None
