"""Proposing poses from figures of lines that meet: extend, specialize, solve and complete."""

from functools import partial
from itertools import pairwise

import numpy as np

from vdn.match.matcher import Matcher
from vdn.match.specialize import CANDIDATE, Wanted
from vdn.picture.grid import CELL
from vdn.picture.view import Level
from vdn.pose.complete import surroundings_of
from vdn.pose.limits import Limits
from vdn.pose.pieces import covers
from vdn.pose.propose import Solved, propose
from vdn.score.hypothesis import Hypothesis, Origin
from vdn.score.layers import Perceptron
from vdn.score.weights import tally_measures
from vdn.search.guide import Guide
from vdn.search.observer import Observer
from vdn.search.options import MAX_BUDGET
from vdn.search.proposals import PROPOSAL, best_rows, joined, sizes_within
from vdn.support.threads import Threads

EXTENDED, SPECIALIZED, SOLVED = 350, 450, 600  # what each stage takes in one round, at an effort of one
EXTEND_FLOOR, VERIFY_FLOOR, CANDIDATE_FLOOR = 0.01, 0.002, 0.0005  # two priorities and a probability
CORNERS, CORNER_FLOOR = 45, 0.1  # that are specialized as a last resort, and their priority
USUAL_MODELS, CROWDING = 20, 0.13  # among more, a match has more look-alikes: poses grow as this power
NEARLY_FULL = 0.8  # of the budget


class FigureProposer:
    refined, floor = 7, -4.0

    def __init__(
        self, level: Level, matcher: Matcher, screen: Perceptron, threads: Threads, observer: Observer
    ) -> None:
        self.level, self.matcher, self.screen, self.threads, self.observer = level, matcher, screen, threads, observer
        matcher.keep_to_fragments()
        self.shapes = shapes = matcher.network.shapes
        self.around = surroundings_of(level.scene)
        self.wanted = Wanted(
            CANDIDATE_FLOOR, matcher.network.object_priors, np.empty((0, 2)), shapes.line_start, shapes.vectors
        )
        self.crowding = max(len(shapes.slack) / USUAL_MODELS, 1.0) ** CROWDING
        self.candidates, self.poses, self.begun = np.empty(0, CANDIDATE), 0, False

    def advance(self, effort: float) -> tuple[bool, np.ndarray]:
        # At first twice: to three lines, the fewest that fix a pose, and to four, which are the first to say much.
        extended = sum(self._extend(effort) for _ in range(1 if self.begun else 2))
        self.begun, specialized = True, self._specialize(effort)
        candidates = self._likeliest_candidates(effort)
        return specialized + extended + len(candidates) > 0, self._proposed(candidates)

    def last_resort(self, effort: float) -> np.ndarray:
        """Two whole edges fix a pose too, where no third joins them. But they could be nearly any object's corner."""
        corners = self.matcher.best_corners(int(CORNERS * effort), CORNER_FLOOR)
        return self._proposed(self._candidates(corners, self.wanted._replace(least=0.0)))

    def _proposed(self, candidates: np.ndarray) -> np.ndarray:
        """Solve and complete the candidates' poses."""
        given, runs = self.matcher.correspondences(candidates), self.threads.count
        bounds = [len(candidates) * run // runs for run in range(runs + 1)]
        solve = partial(propose, self.matcher.network, self.level.scene, self.around, given)
        parts = self.threads.map(lambda run: solve(*run), list(pairwise(bounds)))
        solved = Solved(*(joined(*columns) for columns in zip(*parts, strict=True)))
        self.observer.solved(given, solved)
        self.poses += len(solved.row)

        kept = np.flatnonzero(solved.completed)
        new, rows = np.zeros(len(kept), PROPOSAL), solved.row[kept]
        new["match"], new["occurrence"] = given.match[rows], candidates["occurrence"][rows]
        new["solid"], new["pose"] = given.solid[rows], solved.pose[kept]
        new["log_odds"] = self.screen.log_odds(tally_measures(solved.tally.take(kept)))
        return new

    def _extend(self, effort: float) -> int:
        return self.matcher.grow(int(EXTENDED * effort), EXTEND_FLOOR)

    def _specialize(self, effort: float) -> int:
        """Select matches for verification, and queue the objects that they could show."""
        selected = self.matcher.ready(int(SPECIALIZED * effort), VERIFY_FLOOR)
        self.candidates = joined(self.candidates, self._candidates(selected, self.wanted))
        return len(selected)

    def _candidates(self, selected: np.ndarray, wanted: Wanted) -> np.ndarray:
        found = self.threads.share(lambda some: self.matcher.candidates(some, wanted), selected)
        self.matcher.tested += sum(tested for _, tested in found)
        return joined(*(new for new, _ in found))

    def _likeliest_candidates(self, effort: float) -> np.ndarray:
        chances = self.candidates["chance"] * self.matcher.open_share(self.candidates["match"])
        chosen = best_rows(chances, int(SOLVED * effort * self.crowding)) & (chances > 0)
        taken, self.candidates = self.candidates.compress(chosen), self.candidates.compress(~chosen & (chances > 0))
        return taken

    def follow(self, guide: Guide) -> None:
        """A candidate has no pose yet."""

    def origin(self, match: int, occurrence: int) -> Origin:
        return Origin(self.matcher, match, occurrence)

    def open_share(self, matches: np.ndarray) -> np.ndarray:
        return self.matcher.open_share(matches)

    def remove(self, found: Hypothesis) -> None:
        """Its segments are explained, and nothing is missing in the cells inside its outline."""
        self.matcher.close(found.explained)
        self.around.explained[found.explained] = True
        grid = self.around.grid
        left, top, right, bottom = (np.array(found.box) / self.level.scale / CELL).astype(int)
        cells = np.mgrid[max(top, 0) : min(bottom + 1, grid.rows), max(left, 0) : min(right + 1, grid.columns)]
        rows, columns = cells.reshape(2, -1)
        centres = np.stack([columns + 0.5, rows + 0.5], axis=1) * CELL
        inside = covers(self.shapes, found.solid, found.pose, self.level.pixels.camera, centres)
        self.around.covered[(rows * grid.columns + columns)[inside]] = True

    def restart_within(self, limits: Limits, segments: np.ndarray) -> None:
        self.matcher.reopen(segments)
        self.around.explained[segments], self.around.covered[:] = False, False
        self.wanted = self.wanted._replace(sizes=sizes_within(limits, self.level.pixels.camera.fx))
        self.candidates = self.candidates[:0]

    def allow_more(self) -> None:
        if self.matcher.matches > NEARLY_FULL * self.matcher.budget:
            self.matcher.allow(min(2 * self.matcher.budget, MAX_BUDGET))

    @property
    def full(self) -> bool:
        return self.matcher.full

    @property
    def work(self) -> dict[str, int]:
        return {"matches": self.matcher.matches, "occurrences": self.matcher.tested, "poses": self.poses}
