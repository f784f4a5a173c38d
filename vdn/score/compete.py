"""Competition between refined poses: each edge of the picture supports one object."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from vdn.pose.geometry import size_in_pixels
from vdn.pose.nearness import poses_agree
from vdn.score.hypothesis import Hypothesis, Judge
from vdn.score.neighbours import Posed, are_rivals, beside

HOPELESS = -5.0  # log odds below which a pose wins nothing
RECOVERY = 6.0  # that a pose may gain once what hides it is in the scene
ACCEPTED = 0.0  # a winner above this hides and claims edges
DECISIVE = 1.25  # the power of rivals' odds that best predicts which is right, on generated scenes
WHOLE = 8.0  # log odds that a rival gains for each factor of e in its support. Generated sets give from 1 to 16.
SHARED_EDGE = 0.8  # of the noise's `resolved`, within which two refined poses take the same edge
SAME_ANSWER = 0.05  # of its size: poses of one model that differ by less, or by under the noise's `reach`, are one


class Contender(Protocol):
    log_odds: float

    @property
    def support(self) -> float:
        """The pixels of its edges that the picture shows."""


class Rules[C: Contender](Protocol):
    def contest(self, loser: C, winner: C) -> C | None:
        """None if two poses are rivals. Otherwise the loser, judged again beside the winner if that is accepted."""

    def same_answer(self, a: C, b: C) -> bool: ...


class Verdict[C: Contender](NamedTuple):
    """The poses that compete for one set of edges, best first, with probabilities that sum to at most one."""

    contenders: list[C]
    probabilities: np.ndarray

    @property
    def winner(self) -> C:
        return self.contenders[0]

    @property
    def score(self) -> float:
        return float(self.probabilities[0])

    @property
    def rivals(self) -> list[tuple[C, float]]:
        return list(zip(self.contenders[1:], self.probabilities[1:].tolist(), strict=True))


def settle[C: Contender](rules: Rules[C], contenders: Iterable[C], floor: float = HOPELESS) -> list[Verdict[C]]:
    """Take the best pose with its rivals, judge the rest again with it in the scene, and repeat."""
    left, groups = [found for found in contenders if found.log_odds > floor - RECOVERY], []
    while left and (best := max(left, key=lambda found: found.log_odds)).log_odds > floor:
        rivals, others = _contested(rules, left, best)
        if (winner := max(rivals, key=_rank_beside(best))) is not best:
            rivals, others = _contested(rules, left, winner, best)
        left, distinct = others, [winner]
        for rival in sorted(rivals, key=_rank_beside(best), reverse=True):
            if rival is not winner and not any(rules.same_answer(rival, kept) for kept in distinct):
                distinct.append(rival)
        groups.append((best, distinct))
    # Parts that are packed share edges. One that has won its own place is no alternative to its neighbour.
    accepted = [winner for _, (winner, *_) in groups if winner.log_odds > ACCEPTED]
    return [
        _verdict(best, [winner, *(r for r in rivals if not any(rules.same_answer(r, other) for other in accepted))])
        for best, (winner, *rivals) in groups
    ]


def _verdict[C: Contender](best: C, contenders: list[C]) -> Verdict[C]:
    """P(one of them) = Σ odds / (1 + Σ odds).

    Rivals share their light and their clutter, so among themselves their odds say more than they do against nothing.
    """
    odds = sum(math.exp(found.log_odds - best.log_odds) for found in contenders)
    ranks = np.array([*map(_rank_beside(best), contenders)])
    shares = np.exp(DECISIVE * (ranks - ranks[0]).clip(max=0))
    return Verdict(contenders, odds / (odds + math.exp(-best.log_odds)) * shares / shares.sum())


def _contested[C: Contender](rules: Rules[C], left: list[C], winner: C, *beaten: C) -> tuple[list[C], list[C]]:
    """A winner with its rivals, and the others as they are judged beside it."""
    outcomes = [(other, None if other in (winner, *beaten) else rules.contest(other, winner)) for other in left]
    return [other for other, outcome in outcomes if not outcome], [outcome for _, outcome in outcomes if outcome]


def _rank_beside(best: Contender) -> Callable[[Contender], float]:
    """A small part may fit a piece of a large one as well as that fits the whole. But it leaves edges unexplained."""

    def rank(rival: Contender) -> float:
        more = math.log((rival.support + 1) / (best.support + 1))
        return rival.log_odds + WHOLE * (more if rival.log_odds > ACCEPTED else min(more, 0))

    return rank


def _excused(alone: float, beside: float, neighbour: float) -> float:
    """The log odds of a pose that is better beside a neighbour, which may not be there: phantoms excuse each other.

    P = P(neighbour) P(beside) + (1 - P(neighbour)) P(alone), and likewise for 1 - P.
    """
    log_beside, log_alone = -np.logaddexp(0, -np.array([[beside, -beside], [alone, -alone]]))
    there, absent = np.logaddexp(neighbour + log_beside, log_alone)
    return float(there - absent)


@dataclass(frozen=True)
class Referee:
    """The `Rules` within one view."""

    judge: Judge

    def contest(self, loser: Hypothesis, winner: Hypothesis) -> Hypothesis | None:
        accepted, network, before = winner.log_odds > ACCEPTED, self.judge.network, loser.log_odds
        if loser.overlaps(winner):
            own, other = (
                Posed(h.solid, network.solids["diameter"][h.solid], h.pose, h.pieces) for h in (loser, winner)
            )
            apart = SHARED_EDGE * max(h.pixel * h.level.pixels.noise.resolved for h in (loser, winner))
            if are_rivals(own, other, apart):
                return None
            loser = self.judge.beside(loser, *beside(network.shapes, own, other, apart)) if accepted else loser
        loser = self.judge.in_row_with(loser, winner) if accepted else loser
        if loser.log_odds > before:
            loser = loser.changed(log_odds=_excused(before, loser.log_odds, winner.log_odds))
        return loser

    def same_answer(self, a: Hypothesis, b: Hypothesis) -> bool:
        if a.solid != b.solid or not a.overlaps(b):
            return False
        _, _, camera, noise, _ = max(a.level, b.level, key=lambda level: level.scale).pixels
        tolerance = max(noise.reach, SAME_ANSWER * size_in_pixels(a.pose, camera))
        network = self.judge.network
        poses = b.pose, *network.turned_by_twins(b.solid, b.pose, slight=True)
        return any(poses_agree(network.shapes, a.solid, a.pose, pose, camera, tolerance) for pose in poses)
