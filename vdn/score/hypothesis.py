"""A refined pose with its evidence, and the judge that gives it log odds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import kernel
from vdn.match.matcher import Matcher
from vdn.match.relater import Relater
from vdn.network.arrays import Frozen
from vdn.picture.view import Level
from vdn.pose.geometry import NEAREST
from vdn.pose.pieces import BEYOND, bounds
from vdn.pose.refine import Refined, refine
from vdn.score.context import Background, account, background
from vdn.score.evidence import measures
from vdn.score.regions import Regions, regions
from vdn.score.support import supported_pieces
from vdn.score.weights import SCORE_MEASURES, Company, Weights

FROM_SEGMENTS = 3, 2  # pixels that each step of refinement searches, for a pose that was fitted to segments
POLISH = 2, 2  # and for one that is refined already
KIN_RANGE = 0.15  # ln of the ratio of the ranges of copies that lie together
LEAST_PRIOR = 1e-30
STILL_SHOWN = 0.8  # of its support, that a pose must keep on a finer level

Box = tuple[float, float, float, float]  # left, top, right, bottom


class Origin(NamedTuple):
    """The match that proposed a pose."""

    matcher: Matcher | Relater
    match: int  # in its pool, or among its pairs
    occurrence: int  # of the network's figures, or entry of its index


@dataclass(eq=False)
class Hypothesis:
    """Positions are in the pixels of the full picture."""

    solid: int
    pose: np.ndarray  # in the camera's frame
    information: np.ndarray  # as in `Refined`
    level: Level  # on which it was judged
    pieces: np.ndarray
    box: Box
    explained: np.ndarray  # the level's segments that lie along its edges
    evidence: tuple[float, ...]  # the measures, which the score takes in this order
    regions: Regions
    background: Background
    company: Company
    log_odds: float
    origin: Origin | None = None

    @property
    def measured(self) -> np.ndarray:
        """The `SCORE_MEASURES`."""
        return np.array(self.evidence + self.regions + self.background + self.company)

    def changed(self, **fields: Any) -> "Hypothesis":
        """A copy with other fields, in a fifth of the time of `dataclasses.replace`."""
        return Hypothesis(**vars(self) | fields)

    def overlaps(self, other: "Hypothesis") -> bool:
        a, b = self.box, other.box
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    def shares_place(self, other: "Hypothesis") -> bool:
        """Whether its middle lies within the other's box."""
        (left, top, right, bottom), b = self.box, other.box
        return b[0] < (left + right) / 2 < b[2] and b[1] < (top + bottom) / 2 < b[3]

    def measure(self, name: str) -> float:
        return float(self.measured[SCORE_MEASURES.index(name)])


@dataclass(frozen=True)
class Judge:
    network: Frozen
    weights: Weights

    def examine(
        self, level: Level, solid: int, pose: np.ndarray, reaches: tuple[int, ...] = FROM_SEGMENTS
    ) -> Hypothesis:
        """Refine a pose, and judge it on its own."""
        shapes = self.network.shapes
        pose, information = refine(shapes, solid, level.pixels, pose, reaches)
        pieces = supported_pieces(shapes, solid, level.pixels, pose)
        explained, pieces = account(shapes, solid, pose, level.scene, pieces)
        colours, box = regions(level.pixels, pieces), _to_full(pieces, level.scale)
        around = background(level.scene, level.scale, pieces, explained, np.zeros(len(level.scene.length), bool))
        alone = Company(math.log(len(self.network.labels["objects"])), 0.0, 0.0)
        measured = measures(pieces, level.scale, level.pixels.noise), colours, around, alone
        return self._judged(Hypothesis(solid, pose, information, level, pieces, box, explained, *measured, 0.0))

    def beside(self, found: Hypothesis, pieces: np.ndarray, contradicts: float) -> Hypothesis:
        """A hypothesis judged again, now that another object has changed the states of its pieces."""
        evidence = measures(pieces, found.level.scale, found.level.pixels.noise)
        company = found.company._replace(contradicts=math.sqrt(min(found.company.contradicts**2 + contradicts, 1)))
        return self._judged(found.changed(pieces=pieces, evidence=evidence, company=company))

    def among(self, found: Hypothesis, verified: Sequence[Hypothesis], taken: np.ndarray) -> Hypothesis:
        """A hypothesis judged again among verified objects, which have `taken` those segments of its level."""
        copies = [other for other in verified if other.solid == found.solid and not other.overlaps(found)]
        kin = sum(abs(math.log(other.pose[2, 3] / max(found.pose[2, 3], NEAREST))) < KIN_RANGE for other in copies)
        around = background(found.level.scene, found.level.scale, found.pieces, found.explained, taken)
        return self._judged(found.changed(background=around, company=found.company._replace(log_kin=math.log1p(kin))))

    def _judged(self, found: Hypothesis) -> Hypothesis:
        prior = max(self.network.object_priors[found.solid], LEAST_PRIOR)
        found.log_odds = float(self.weights.score.log_odds(found.measured)) + math.log(prior)
        return found

    def polished(self, level: Level, found: Hypothesis) -> Refined:
        """A winner's pose refined to the end, on this level's pixels if they still show its edges."""
        shapes, reaches = self.network.shapes, (int(found.level.scale / level.scale) + 1, *POLISH)
        refined = refine(shapes, found.solid, level.pixels, found.pose, reaches)
        pieces = supported_pieces(shapes, found.solid, level.pixels, refined.pose)
        before, after = (
            p["support"][p["kind"] < BEYOND].sum() / max((p["kind"] < BEYOND).sum(), 1) for p in (found.pieces, pieces)
        )
        return refined if after > STILL_SHOWN * before else Refined(found.pose, found.information)


@kernel
def _to_full(pieces: np.ndarray, scale: float) -> Box:
    """Carry pieces from a level's pixels to the full picture's, and return their bounds."""
    for piece in pieces:
        piece.u, piece.v = (piece.u + 0.5) * scale - 0.5, (piece.v + 0.5) * scale - 0.5
        piece.length *= scale
    return bounds(pieces)
