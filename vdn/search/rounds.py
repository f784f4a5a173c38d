"""The search on one level of a view: extend, specialize, solve and refine, in rounds.

Each stage hands its best work to the next through a queue. Everything is counted in work, never in time, so the result
does not depend on the machine.
"""

import operator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from vdn.match.matcher import Correspondences, Matcher
from vdn.match.specialize import CANDIDATE, Wanted
from vdn.picture.grid import CELL
from vdn.picture.view import Level
from vdn.pose.complete import surroundings_of
from vdn.pose.limits import Limits, are_within
from vdn.pose.nearness import in_same_place
from vdn.pose.pieces import covers
from vdn.pose.propose import Solved, propose
from vdn.score.compete import ACCEPTED
from vdn.score.hypothesis import Hypothesis, Judge, Origin
from vdn.score.weights import screen_measures
from vdn.search.observer import Observer
from vdn.support.threads import Threads

# What each stage takes in one round, at an effort of one.
EXTENDED, SPECIALIZED, SOLVED, REFINED = 350, 450, 600, 7
# Below these nothing is promising: two priorities, a probability, and log odds.
EXTEND_FLOOR, VERIFY_FLOOR, CANDIDATE_FLOOR, SCREEN_FLOOR = 0.01, 0.002, 0.0005, -4.0
RIVAL_ODDS = -1.5  # a pose this good is refined even when a verified object has explained its segments
REVISIT = 2.0  # log odds lost for the first pose refined in a place; it grows as the root of their number
NEARLY_WITHIN = 4.0  # log odds lost by a pose that only refinement could bring within the physical limits
SAME_START = 1.25  # in the noise's `resolved`: poses that are nearer would refine to one

# A completed 3D match that waits to be refined.
PROPOSAL = np.dtype(
    [
        ("match", np.int32),
        ("occurrence", np.int32),
        ("solid", np.int64),
        ("pose", float, (3, 4)),
        ("log_odds", float),  # by the screen
        ("visits", float),  # poses refined in its place; infinite once it is not worth refining
    ]
)


class Rounds:
    def __init__(
        self, level: Level, matcher: Matcher, judge: Judge, effort: float, threads: Threads, observer: Observer
    ) -> None:
        self.level, self.matcher, self.judge, self.effort = level, matcher, judge, effort
        self.threads, self.observer = threads, observer
        self.shapes = shapes = matcher.network.shapes
        self.around = surroundings_of(level.scene)
        self.limits: list[tuple[Limits, float]] = []  # each with the log odds lost by breaking it
        self.wanted = Wanted(CANDIDATE_FLOOR, np.empty((0, 2)), shapes.line_start, shapes.vectors)
        self.candidates, self.proposals = np.empty(0, CANDIDATE), np.empty(0, PROPOSAL)
        self.visited = np.empty(0, PROPOSAL)  # each pose that was refined, as it was before and after
        self.poses_solved = 0
        self.places_tried = 0  # where a pose that was more likely right than wrong was the first to be refined
        self.places_taken = 0  # where the first was accepted

    def extend(self) -> int:
        return self.matcher.grow(int(EXTENDED * self.effort), EXTEND_FLOOR)

    def advance(self) -> bool:
        """Take matches up to completed 3D matches. Returns whether anything was promising."""
        specialized = self._specialize()
        candidates = self._likeliest_candidates()
        given = self.matcher.correspondences(candidates)
        extended, solved = self._solve_and_extend(given)
        self.observer.solved(given, solved)
        self.poses_solved += len(solved.row)
        self._screen(candidates, given, solved)
        return specialized + extended + len(candidates) + len(self.proposals) > 0

    def _specialize(self) -> int:
        """Select matches for verification, and queue the objects that they could show."""
        selected = self.matcher.ready(int(SPECIALIZED * self.effort), VERIFY_FLOOR)
        new = self.threads.share(lambda some: self.matcher.candidates(some, self.wanted), selected)
        self.candidates = _joined(self.candidates, new)
        return len(selected)

    def _likeliest_candidates(self) -> np.ndarray:
        chances = self.candidates["chance"] * self.matcher.open_share(self.candidates["match"])
        chosen = best_rows(chances, int(SOLVED * self.effort)) & (chances > 0)
        taken, self.candidates = self.candidates.compress(chosen), self.candidates.compress(~chosen & (chances > 0))
        return taken

    def _solve_and_extend(self, given: Correspondences) -> tuple[int, Solved]:
        """Solve and complete poses, and meanwhile extend matches for the next round."""
        network, runs = self.matcher.network, 2 * self.threads.count - 1
        bounds = [len(given.match) * run // runs for run in range(runs + 1)]
        jobs: list[Any] = [self.extend]
        jobs += [partial(propose, network, self.level.scene, self.around, given, *run) for run in pairwise(bounds)]
        extended, *solved = self.threads.map(operator.call, jobs)
        return extended, solved[0] if runs == 1 else Solved(*(_joined(*parts) for parts in zip(*solved, strict=True)))

    def _screen(self, candidates: np.ndarray, given: Correspondences, solved: Solved) -> None:
        """Queue the completed poses that may be worth refining."""
        kept = np.flatnonzero(solved.completed)
        log_odds = self.judge.weights.screen.log_odds(screen_measures(solved.tally.take(kept)))
        for limits, penalty in self.limits:
            log_odds[~are_within(self.shapes, given.solid[solved.row[kept]], solved.pose[kept], limits)] -= penalty
        kept, log_odds = kept[log_odds > SCREEN_FLOOR], log_odds[log_odds > SCREEN_FLOOR]
        new, rows = np.empty(len(kept), PROPOSAL), solved.row[kept]
        new["match"], new["occurrence"], new["solid"] = (
            given.match[rows],
            candidates["occurrence"][rows],
            given.solid[rows],
        )
        new["pose"], new["log_odds"] = solved.pose[kept], log_odds
        new["visits"] = self._in_same_place(new, self.visited) / 2
        self.proposals = _joined(self.proposals, new)

    def refine(self, patient: bool) -> list[Hypothesis]:
        """Refine the best proposals, and return them best first."""
        chosen = self._best_proposals(patient)

        def examined(proposal: Any) -> Hypothesis:
            found = self.judge.examine(self.level, int(proposal["solid"]), proposal["pose"])
            found.origin = Origin(self.matcher, int(proposal["match"]), int(proposal["occurrence"]))
            return found

        done, after = self.threads.map(examined, list(chosen)), chosen.copy()
        self.places_tried += int(_is_fresh(chosen).sum())
        self.places_taken += sum(h.log_odds > ACCEPTED for h, n in zip(done, chosen["visits"], strict=True) if n == 0)
        after["pose"] = np.reshape([found.pose for found in done], (-1, 3, 4))
        self.visited = _joined(self.visited, chosen, after)
        self.proposals = self.proposals.compress(
            self.proposals["visits"] + self._in_same_place(self.proposals, after) < np.inf
        )
        return sorted(done, key=lambda found: -found.log_odds)

    def _best_proposals(self, patient: bool) -> np.ndarray:
        """A pose ranks lower for each that was refined in its place, so that a hard object gets its turn.

        If `patient`, a round with good poses in new places leaves the rest, which those may remove.
        """
        proposals, chosen, new_places_only = self.proposals, [self.proposals[:0]], False
        log_odds, visits = proposals["log_odds"], proposals["visits"]
        visits[(self.matcher.open_share(proposals["match"]) == 0) & (log_odds < RIVAL_ODDS)] = np.inf
        while len(chosen) <= int(REFINED * self.effort):
            ready = np.flatnonzero(_is_fresh(proposals) if new_places_only else visits < np.inf)
            if not len(ready):
                break
            i = ready[(log_odds[ready] - REVISIT * np.sqrt(visits[ready])).argmax()]
            chosen.append(proposals[i : i + 1].copy())
            new_places_only = patient and visits[i] == 0 and log_odds[i] > 0
            visits += self._in_same_place(proposals, chosen[-1])
        return _joined(*chosen)

    @property
    def promising(self) -> bool:
        """Whether a pose that is more likely right than wrong waits in a place where none was refined."""
        return bool((_is_fresh(self.proposals) & (self.matcher.open_share(self.proposals["match"]) > 0)).any())

    def _in_same_place(self, proposals: np.ndarray, others: np.ndarray) -> np.ndarray:
        _, _, camera, noise = self.level.pixels
        return in_same_place(self.shapes, proposals, others, camera, SAME_START * noise.resolved)

    def remove(self, found: Hypothesis) -> None:
        """Take a verified object of this level out of the search: its segments, and the cells inside its outline."""
        self.matcher.close(found.explained)
        self.around.explained[found.explained] = True
        grid = self.around.grid
        left, top, right, bottom = (np.array(found.box) / self.level.scale / CELL).astype(int)
        cells = np.mgrid[max(top, 0) : min(bottom + 1, grid.rows), max(left, 0) : min(right + 1, grid.columns)]
        rows, columns = cells.reshape(2, -1)
        centres = np.stack([columns + 0.5, rows + 0.5], axis=1) * CELL
        inside = covers(self.shapes, found.solid, found.pose, self.level.pixels.camera, centres)
        self.around.covered[(rows * grid.columns + columns)[inside]] = True

    def restart_within(self, limits: Limits, rough: Limits, segments: np.ndarray) -> None:
        """Start verification again on just these segments, for poses that keep to the limits, or at least roughly."""
        self.matcher.reopen(segments)
        self.around.explained[segments], self.around.covered[:] = False, False
        # A matched corner may lie half a diameter nearer than its object's centre, or further.
        ranges = np.c_[rough.far + 0.5, np.maximum(rough.near - 0.5, 1e-9)]
        self.limits = [(limits, NEARLY_WITHIN), (rough, np.inf)]
        self.wanted = self.wanted._replace(sizes=self.level.pixels.camera.fx / ranges)
        self.candidates, self.proposals = self.candidates[:0], self.proposals[:0]


def _is_fresh(proposals: np.ndarray) -> np.ndarray:
    return (proposals["visits"] == 0) & (proposals["log_odds"] > 0)


def best_rows(values: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` largest values. Of equal ones, it takes the first."""
    if len(values) <= count:
        return np.ones(len(values), bool)
    bar = np.partition(values, -count)[-count]
    best = values > bar
    best[np.flatnonzero(values == bar)[: count - best.sum()]] = True
    return best


def _joined(*arrays: np.ndarray) -> np.ndarray:
    return np.concatenate(arrays, dtype=arrays[0].dtype)
