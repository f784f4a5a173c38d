"""The search on one level of a view, in rounds: match and propose poses, and refine the best.

Each stage hands its best work to the next through a queue. Everything is counted in work, never in time, so the result
does not depend on the machine.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vdn.picture.view import Level
from vdn.pose.limits import Limits, are_within
from vdn.pose.nearness import in_same_place
from vdn.score.compete import ACCEPTED
from vdn.score.hypothesis import Hypothesis, Judge
from vdn.search.guide import Guide
from vdn.search.proposals import PROPOSAL, Proposer, joined
from vdn.support.threads import Threads

CLOSED = 0.1  # the open share of a match that verified objects have explained
RIVAL_ODDS = -1.5  # a pose this good is refined even when a verified object has explained its match
REVISIT = 2.0  # log odds lost for the first pose refined in a place; it grows as the root of their number
NEARLY_WITHIN = 4.0  # log odds lost by a pose that only refinement could bring within the physical limits
LENIENCY = 3.0  # log odds under a proposer's floor, to which poses are kept for a harder look
LONG = 60.0  # pixels: a longer segment is no likelier to be a part's
SAME_START = 1.25  # in the noise's `resolved`: poses that are nearer would refine to one


class Rounds:
    def __init__(
        self,
        level: Level,
        chances: np.ndarray,
        proposers: list[Proposer],
        judge: Judge,
        effort: float,
        threads: Threads,
        guide: Guide | None,
    ) -> None:
        self.guide, self.chances = guide, chances  # that each segment is a part's
        self.level, self.proposers, self.judge, self.effort, self.threads = level, proposers, judge, effort, threads
        self.limits: list[tuple[Limits, float]] = []  # each with the log odds lost by breaking it
        self.proposals = np.empty(0, PROPOSAL)
        self.visited = np.empty(0, PROPOSAL)  # each pose that was refined, as it was before and after
        self.explained = np.zeros(len(level.scene.length), bool)  # by segment: a verified object has it
        self.leniency = 0.0
        self.places_tried = 0  # where a pose that was more likely right than wrong was the first to be refined
        self.places_taken = 0  # where the first was accepted

    def advance(self) -> bool:
        """Queue the poses that each proposer makes next. Returns whether anything was promising."""
        promising, new = zip(*(proposer.advance(self.effort) for proposer in self.proposers), strict=True)
        self._queue(new)
        return any(promising) or bool(self._are_worth_refining().any())

    def last_resort(self) -> None:
        """Queue the poses that each proposer keeps for when the rounds are over."""
        self._queue([proposer.last_resort(self.effort) for proposer in self.proposers])

    def _queue(self, proposals: Sequence[np.ndarray]) -> None:
        for source, new in enumerate(proposals):
            if self.guide:
                new["log_odds"] += self.guide(new["solid"], new["pose"])
            for limits, penalty in self.limits:
                within = are_within(self.judge.network.shapes, new["solid"].copy(), new["pose"].copy(), limits)
                new["log_odds"][~within] -= penalty
            new = new.compress(new["log_odds"] > self.proposers[source].floor - LENIENCY)
            new["source"], new["visits"] = source, self._in_same_place(new, self.visited) / 2
            self.proposals = joined(self.proposals, new)

    def follow(self, guide: Guide) -> None:
        """Take a first guide, for what is waiting too."""
        self.guide = guide
        self.proposals["log_odds"] += guide(self.proposals["solid"], self.proposals["pose"])
        for proposer in self.proposers:
            proposer.follow(guide)

    def refine(self, patient: bool) -> list[Hypothesis]:
        """Refine the best proposals, and return them best first."""
        chosen = self._best_proposals(patient)

        def examined(proposal: Any) -> Hypothesis:
            found = self.judge.examine(self.level, int(proposal["solid"]), proposal["pose"])
            found.origin = self.proposers[proposal["source"]].origin(
                int(proposal["match"]), int(proposal["occurrence"])
            )
            return found

        done, after = self.threads.map(examined, list(chosen)), chosen.copy()
        self.places_tried += int(_is_fresh(chosen).sum())
        self.places_taken += sum(h.log_odds > ACCEPTED for h, n in zip(done, chosen["visits"], strict=True) if n == 0)
        after["pose"] = np.reshape([found.pose for found in done], (-1, 3, 4))
        self.visited = joined(self.visited, chosen, after)
        visits = self.proposals["visits"] + self._in_same_place(self.proposals, after)
        self.proposals = self.proposals.compress(visits < np.inf)
        return sorted(done, key=lambda found: -found.log_odds)

    def _best_proposals(self, patient: bool) -> np.ndarray:
        """A pose ranks lower for each that was refined in its place, so that a hard object gets its turn.

        If `patient`, a round with good poses in new places leaves the rest, which those may remove.
        """
        proposals, chosen, new_places_only = self.proposals, [self.proposals[:0]], False
        log_odds, visits = proposals["log_odds"], proposals["visits"]
        visits[~self._is_open() & (log_odds < RIVAL_ODDS)] = np.inf
        worth = self._are_worth_refining()
        while len(chosen) <= int(self.effort * sum(proposer.refined for proposer in self.proposers)) * (
            1 + bool(self.leniency)
        ):
            ready = np.flatnonzero(_is_fresh(proposals) if new_places_only else worth & (visits < np.inf))
            if not len(ready):
                break
            i = ready[(log_odds[ready] - REVISIT * np.sqrt(visits[ready])).argmax()]
            chosen.append(proposals[i : i + 1].copy())
            new_places_only = patient and visits[i] == 0 and log_odds[i] > 0
            visits += self._in_same_place(proposals, chosen[-1])
        return joined(*chosen)

    def _are_worth_refining(self) -> np.ndarray:
        floors = np.array([proposer.floor for proposer in self.proposers]) - self.leniency
        return self.proposals["log_odds"] > floors[self.proposals["source"]]

    def _is_open(self) -> np.ndarray:
        """For each proposal, whether verified objects leave any of its match unexplained."""
        is_open = np.ones(len(self.proposals), bool)
        for source, proposer in enumerate(self.proposers):
            own = self.proposals["source"] == source
            is_open[own] = proposer.open_share(self.proposals["match"][own]) > CLOSED
        return is_open

    @property
    def promising(self) -> bool:
        """Whether a pose that is more likely right than wrong waits in a place where none was refined."""
        return bool((_is_fresh(self.proposals) & self._is_open()).any())

    @property
    def unexplained(self) -> float:
        """The pixels of salient segments that no verified object has."""
        scene = self.level.scene
        return float((self.chances**3 * np.minimum(scene.length, LONG)) @ ~(self.explained | scene.joined))

    def _in_same_place(self, proposals: np.ndarray, others: np.ndarray) -> np.ndarray:
        camera, noise = self.level.pixels.camera, self.level.pixels.noise
        return in_same_place(self.judge.network.shapes, proposals, others, camera, SAME_START * noise.resolved)

    def remove(self, found: Hypothesis) -> None:
        """Take a verified object of this level out of the search."""
        self.explained[found.explained] = True
        for proposer in self.proposers:
            proposer.remove(found)

    def restart_within(self, limits: Limits, rough: Limits, segments: np.ndarray) -> None:
        """Start verification again on just these segments, for poses that keep to the limits, or at least roughly."""
        self.limits, self.proposals = [(limits, NEARLY_WITHIN), (rough, np.inf)], self.proposals[:0]
        for proposer in self.proposers:
            proposer.restart_within(rough, segments)


def _is_fresh(proposals: np.ndarray) -> np.ndarray:
    return (proposals["visits"] == 0) & (proposals["log_odds"] > 0)
