"""Competition between refined poses: each edge of the picture supports one object."""

import copy
import math
from dataclasses import dataclass, field

import numpy as np

from vdn.network.models import Shapes
from vdn.verify.evidence import measures
from vdn.verify.nearness import poses_agree
from vdn.verify.neighbours import beside
from vdn.verify.score import log_odds
from vdn.verify.solve import Pinhole

HOPELESS = -5.0  # log odds below which a pose wins nothing
RECOVERY = 6.0  # that a pose may gain once what hides it is in the scene
ACCEPTED = 0.0  # a winner above this hides and claims edges


@dataclass(eq=False)
class Hypothesis:
    """A refined pose and its evidence. Positions are in the pixels of the full picture."""

    solid: int
    diameter: float
    pose: np.ndarray
    information: np.ndarray  # (6, 6) Cholesky factor, as `improve` leaves it
    pieces: np.ndarray
    box: tuple[float, float, float, float]  # left, top, right, bottom
    pixel: float  # the size of a pixel in the level of the pyramid where it was judged
    setting: tuple[
        float, ...
    ]  # measures that no other object changes: its `setting`, and the log of the library's size
    origin: tuple[float, int, int] | None = None  # the level's pixel, and the match and occurrence that proposed it
    contradicts: float = 0.0  # the support of accepted objects that it would hide, over its own length
    measured: np.ndarray = field(init=False)
    log_odds: float = field(init=False)

    def judge(self) -> None:
        self.measured = np.array(
            [*measures(self.pieces, self.pixel), *self.setting, math.sqrt(min(self.contradicts, 1))]
        )
        self.log_odds = float(log_odds("score", self.measured))

    def overlaps(self, other: "Hypothesis") -> bool:
        a, b = self.box, other.box
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


@dataclass
class Verdict:
    """The poses that compete for one set of edges, best first, with probabilities that sum to at most one."""

    contenders: list[Hypothesis]
    probabilities: np.ndarray


def settle(hypotheses: list[Hypothesis], shapes: Shapes, camera: Pinhole, floor: float = HOPELESS) -> list[Verdict]:
    """Take the best pose with its rivals, judge the rest again with it in the scene, and repeat."""
    left, verdicts = [copy.copy(h) for h in hypotheses if h.log_odds > floor - RECOVERY], []
    while left and (best := max(left, key=lambda h: h.log_odds)).log_odds > floor:
        contenders, rest = [best], list[Hypothesis]()
        for other in left:
            if other is not best:
                (contenders if other.overlaps(best) and contest(other, best, shapes) else rest).append(other)
        left, distinct = rest, [best]
        for rival in sorted(contenders[1:], key=lambda h: -h.log_odds):
            if not any(same_pose(rival, kept, shapes, camera) for kept in distinct):
                distinct.append(rival)
        odds = np.exp(np.array([h.log_odds for h in distinct]) - best.log_odds)
        verdicts.append(Verdict(distinct, odds / (odds.sum() + math.exp(-best.log_odds))))
    return verdicts


def contest(loser: Hypothesis, winner: Hypothesis, shapes: Shapes) -> bool:
    """Whether two poses are rivals. If not, and the winner is accepted, the loser is judged again beside it."""
    apart, ratio = 1.6 * max(loser.pixel, winner.pixel), loser.diameter / winner.diameter
    own, other = (loser.solid, loser.pose, loser.pieces), (winner.solid, winner.pose, winner.pieces)
    rivals, pieces, contradicts = beside(shapes, own, other, apart, ratio)
    if not rivals and winner.log_odds > ACCEPTED:
        loser.pieces, loser.contradicts = pieces, loser.contradicts + contradicts
        loser.judge()
    return rivals


def same_pose(a: Hypothesis, b: Hypothesis, shapes: Shapes, camera: Pinhole) -> bool:
    """Whether two hypotheses are one answer: one model, whose poses agree to a few pixels."""
    tolerance = max(3.5 * max(a.pixel, b.pixel), 0.035 * camera[0] / a.pose[2, 3])
    return a.solid == b.solid and poses_agree(shapes, a.solid, a.pose, b.pose, camera, tolerance)
