"""The search on one level of a view, in rounds: match and propose poses, and refine the best.

Each stage hands its best work to the next through a queue. Everything is counted in work, never in time, so the result
does not depend on the machine.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from polyhedra.jit import brief
from vdn.picture.view import Level
from vdn.pose.limits import Limits, are_within
from vdn.pose.nearness import Nearness, in_rows, in_same_place
from vdn.score.compete import ACCEPTED
from vdn.score.hypothesis import Hypothesis, Judge
from vdn.search.guide import Guide
from vdn.search.proposals import PROPOSAL, Proposer, joined
from vdn.support.threads import Threads

CLOSED = 0.1  # the open share of a match that verified objects have explained
RIVAL_ODDS = -1.5  # a pose this good is refined even when a verified object has explained its match
REVISIT = 2.0  # log odds lost for the first pose refined in a place; it grows as the root of their number
IN_ROW = 4.0  # log odds gained beside a verified copy that is turned alike: packed parts hide each other's sides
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
        self.nearness = Nearness(judge.network.shapes, level.pixels.camera, SAME_START * level.pixels.noise.resolved)
        self.limits: list[tuple[Limits, float]] = []  # each with the log odds lost by breaking it
        self.proposals = np.empty(0, PROPOSAL)
        self.visited = np.empty(0, PROPOSAL)  # each pose that was refined, as it was before and after
        self.verified = np.empty(0, PROPOSAL)
        self.explained = np.zeros(len(level.scene.length), bool)  # by segment: a verified object has it
        self.unlikely: list[np.ndarray] = []  # proposals that only a guide or a harder look would refine
        self.lenient = False
        self.places_tried = 0  # where a pose that was more likely right than wrong was the first to be refined
        self.places_taken = 0  # where the first was accepted

    def advance(self) -> bool:
        """Queue the poses that each proposer makes next. Returns whether anything was promising."""
        advanced = [proposer.advance(self.effort) for proposer in self.proposers]
        self._queue(_with_sources([new for _, new in advanced]))
        return any(promising for promising, _ in advanced) or len(self.proposals) > 0

    def last_resort(self) -> None:
        """Queue the poses that each proposer keeps for when the rounds are over."""
        self._queue(_with_sources([proposer.last_resort(self.effort) for proposer in self.proposers]))

    def follow(self, guide: Guide) -> None:
        """Take a first guide, for what is waiting too."""
        self.guide = guide
        for proposer in self.proposers:
            proposer.follow(guide)
        self._queue_again()

    def relax(self) -> None:
        """Give unlikely poses a turn, and refine more. However large the picture, that is worth a usual one's work."""
        self.lenient, self.effort = True, min(self.effort, 1.0)
        self._queue_again()

    def _queue(self, new: np.ndarray) -> None:
        log_odds = new["log_odds"] + (self.guide(new["solid"], new["pose"]) if self.guide else 0)
        log_odds += IN_ROW * in_rows(self.judge.network.shapes, new, self.verified)
        for limits, penalty in self.limits:
            within = are_within(self.judge.network.shapes, new["solid"].copy(), new["pose"].copy(), limits)
            log_odds[~within] -= penalty
        above = log_odds - np.array([proposer.floor for proposer in self.proposers])[new["source"]]
        new["rank"], worth = log_odds, above > -LENIENCY * self.lenient
        self.unlikely.append(new.compress(~worth & (above > -LENIENCY)))
        new = new.compress(worth)
        new["visits"] = in_same_place(new, self.visited, self.nearness) / 2
        self.proposals = joined(self.proposals, new.compress(new["visits"] < np.inf))

    def _queue_again(self) -> None:
        waiting, self.proposals, self.unlikely = joined(self.proposals, *self.unlikely), self.proposals[:0], []
        self._queue(waiting)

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
        visits = self.proposals["visits"] + in_same_place(self.proposals, after, self.nearness)
        self.proposals = self.proposals.compress(visits < np.inf)
        return sorted(done, key=lambda found: -found.log_odds)

    def _best_proposals(self, patient: bool) -> np.ndarray:
        """A pose ranks lower for each that was refined in its place, so that a hard object gets its turn.

        If `patient`, a round with good poses in new places leaves the rest, which those may remove.
        """
        proposals, most = self.proposals, int(self.effort * sum(proposer.refined for proposer in self.proposers))
        proposals["visits"][~self._is_open() & (proposals["rank"] < RIVAL_ODDS)] = np.inf
        chosen = np.empty(most * (1 + self.lenient), PROPOSAL)
        return chosen[: _choose(proposals, self.nearness, patient, chosen)]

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

    def unexplained(self, others: Sequence[Hypothesis] = ()) -> float:
        """The pixels of salient segments that neither a verified object nor one of the `others` has."""
        scene = self.level.scene
        left = ~(self.explained | scene.joined)
        for other in others:
            left[other.explained] = False
        return float((self.chances**3 * np.minimum(scene.length, LONG)) @ left)

    def remove(self, found: Hypothesis) -> None:
        """Take a verified object of this level out of the search."""
        self.explained[found.explained] = True
        for proposer in self.proposers:
            proposer.remove(found)
        new = np.zeros(1, PROPOSAL)
        new["solid"], new["pose"] = found.solid, found.pose
        self.verified = joined(self.verified, new)
        if any(in_rows(self.judge.network.shapes, some, new).any() for some in (self.proposals, *self.unlikely)):
            self._queue_again()

    def restart_within(self, limits: Limits, rough: Limits, segments: np.ndarray) -> None:
        """Start verification again on just these segments, for poses that keep to the limits, or at least roughly."""
        self.limits = [(limits, NEARLY_WITHIN), (rough, np.inf)]
        self.proposals, self.unlikely = self.proposals[:0], []
        for proposer in self.proposers:
            proposer.restart_within(rough, segments)


def _is_fresh(proposals: np.ndarray) -> np.ndarray:
    return (proposals["visits"] == 0) & (proposals["rank"] > 0)


def _with_sources(each: Sequence[np.ndarray]) -> np.ndarray:
    for source, proposals in enumerate(each):
        proposals["source"] = source
    return joined(np.empty(0, PROPOSAL), *each)


@brief
def _choose(proposals: np.ndarray, nearness: Nearness, patient: bool, chosen: np.ndarray) -> int:
    """Fill `chosen`, and count each as a visit to the proposals in its place. Returns how many there are."""
    new_places_only = False
    for count in range(len(chosen)):
        best, at = -np.inf, -1
        for i in range(len(proposals)):
            rank, visits = proposals[i].rank, proposals[i].visits
            if (
                rank > best
                and rank - REVISIT * math.sqrt(visits) > best
                and (not new_places_only or visits == 0 < rank)
            ):
                best, at = rank - REVISIT * math.sqrt(visits), i
        if at < 0:
            return count
        chosen[count] = proposals[at]
        new_places_only = patient and proposals[at].visits == 0 and best > 0
        for i, visits in enumerate(in_same_place(proposals, chosen[count : count + 1], nearness)):
            proposals[i].visits += visits
    return len(chosen)
