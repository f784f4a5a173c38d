"""One part in the world, judged by all that is known: each view's edges and depth, and the table.

Views are taken as independent, so their likelihood ratios multiply. Any one of them may fail to show a part that is
there, which bounds what it can say against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from vdn.picture.view import View
from vdn.pose.adjust import Adjusted
from vdn.pose.pieces import BEHIND, OPEN
from vdn.pose.surface import Surface
from vdn.score.compete import Referee
from vdn.score.hypothesis import Hypothesis, Judge

PRIOR = -2.0  # log odds of a pose that was proposed, before any view is asked
UNSEEN = -4.0  # ln of the chance that a view shows nothing of a part in plain sight
RESTING, NOT_RESTING = 2.5, -1.0  # log likelihood ratios: few wrong poses happen to rest on the table
USUAL_STRETCH, STRETCH_TAIL = 0.012, 1.5  # a part's size is Student's t about its CAD's
AGREES = 0.012  # of the range, between a surface and the depth measured there
AGREEING, IN_FRONT, SEEN_THROUGH = 3.0, -4.0, -25.0  # log likelihood ratios, if all of the surface were so
TRUE_TO, WARPED, MOST_WARP = (
    0.003,
    -1.5,
    3.0,
)  # of the range: its shape's error; the ratio for each square, and the most
FLAT = -15.0  # and if it agrees only where it lies in the one plane that is measured
HIDDEN = 0.02  # of the range: an edge is hidden if all the depth around it is nearer by this


@dataclass(eq=False)
class Joint:
    solid: int
    fit: Adjusted  # in the world's frame
    seen: list[Hypothesis | None]  # in each view, unless it lies outside that or its edges there are another's
    resting: bool | None  # if there is a table
    beyond_edges: float  # the log likelihood ratio of its size, its rest and its depth
    log_odds: float = field(init=False)

    def __post_init__(self) -> None:
        self.log_odds = PRIOR + self.beyond_edges + sum(_said_by(found) for found in self.seen if found)

    @property
    def support(self) -> float:
        return sum(found.support for found in self.seen if found)

    @property
    def best_view(self) -> int:
        return int(np.argmax([found.log_odds if found else -np.inf for found in self.seen]))


def _in_sight(found: Hypothesis) -> float:
    return max(1 - sum(map(found.measure, ("outside", "behind", "claimed"))), 0)


def _said_by(found: Hypothesis) -> float:
    return float(np.logaddexp(found.log_odds - PRIOR, UNSEEN * _in_sight(found) ** 2))


def size_evidence(stretch: np.ndarray, untrue: float) -> float:
    return -STRETCH_TAIL * float(np.log1p((stretch / max(USUAL_STRETCH, untrue)) ** 2 / 2).sum())


def depth_evidence(surface: Surface, pose: np.ndarray, found: Hypothesis) -> float:
    """Something may lie in front of a part, but nothing is seen through it."""
    if not len(gaps := surface.gaps(pose)):
        return 0.0
    agreeing, in_front, through = (share.mean() for share in (abs(gaps) < AGREES, gaps < -AGREES, gaps > AGREES))
    # Any face that is sunk flush into the table agrees with it, as does a print of a part's top.
    says = FLAT if surface.is_flat(pose) else AGREEING * _in_sight(found)
    near = gaps[abs(gaps) < 2 * AGREES]
    warp = float(np.mean(np.minimum(abs(near - np.median(near)) / TRUE_TO, MOST_WARP) ** 2)) if len(near) else 0.0
    return float(says * agreeing + WARPED * warp + 2 * IN_FRONT * in_front**2 + SEEN_THROUGH * through**2)


def with_depth(judge: Judge, view: View, found: Hypothesis) -> Hypothesis:
    """The hypothesis judged again, without the edges that its view's depth shows to be hidden."""
    pieces, camera = found.pieces.copy(), view.full.pixels.camera
    middles, across = np.c_[pieces["u"], pieces["v"]], 3 * found.pixel * np.c_[pieces["nx"], pieces["ny"]]
    furthest = np.maximum(*(view.depth_along(camera.rays(middles + side * across)) for side in (-1, 1)))
    hidden = furthest < (1 - HIDDEN) * judge.network.solids["diameter"][found.solid] * pieces["depth"]
    pieces["state"][hidden & (pieces["state"] == OPEN)] = BEHIND
    return judge.beside(found, pieces, 0.0, 0.0) if hidden.any() else found


@dataclass(frozen=True)
class JointReferee:
    """Two parts are rivals if they are in the view that shows the loser best."""

    in_view: Referee

    def contest(self, loser: Joint, winner: Joint) -> Joint | None:
        seen: list[Hypothesis | None] = []
        for view, (own, other) in enumerate(zip(loser.seen, winner.seen, strict=True)):
            if own and other and own.overlaps(other):
                own = self.in_view.contest(own, other.changed(log_odds=winner.log_odds))
                if own is None and view == loser.best_view:
                    return None
            seen.append(own)
        return loser if seen == loser.seen else replace(loser, seen=seen)

    def same_answer(self, a: Joint, b: Joint) -> bool:
        both: Sequence[tuple[Hypothesis, Hypothesis]] = [(x, y) for x, y in zip(a.seen, b.seen, strict=True) if x and y]
        return len(both) > 0 and all(self.in_view.same_answer(*pair) for pair in both)
