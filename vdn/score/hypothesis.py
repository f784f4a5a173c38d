"""A refined pose with its evidence, and the judge that gives it log odds."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polyhedra.jit import kernel
from vdn.match.matcher import Matcher
from vdn.network.arrays import Frozen
from vdn.picture.view import Level
from vdn.pose.pieces import BEYOND, bounds
from vdn.pose.refine import Refined, refine
from vdn.score.context import Background, account, background
from vdn.score.evidence import measures
from vdn.score.support import supported_pieces
from vdn.score.weights import SCORE_MEASURES, Weights

FROM_SEGMENTS = 3, 2  # pixels that each step of refinement searches, for a pose that was fitted to segments
POLISH = 2, 2  # and for one that is refined already
STILL_SHOWN = 0.8  # of its support, that a pose must keep on a finer level

Box = tuple[float, float, float, float]  # left, top, right, bottom


class Origin(NamedTuple):
    """The match that proposed a pose."""

    matcher: Matcher
    match: int
    occurrence: int


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Positions are in the pixels of the full picture."""

    solid: int
    pose: np.ndarray  # in the camera's frame
    information: np.ndarray  # as in `Refined`
    level: Level  # on which it was judged
    pieces: np.ndarray
    box: Box
    explained: np.ndarray  # the level's segments that lie along its edges
    background: Background
    contradicts: float  # the support of accepted objects that it would hide, over its own length
    measured: np.ndarray  # the `SCORE_MEASURES`
    log_odds: float
    origin: Origin | None = None

    def overlaps(self, other: "Hypothesis") -> bool:
        a, b = self.box, other.box
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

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
        around = background(level.scene, pieces, explained)
        box = _to_full(pieces, level.scale)
        judged = self._judged(pieces, level, around, 0.0)
        return Hypothesis(solid, pose, information, level, pieces, box, explained, around, 0.0, *judged)

    def again(self, found: Hypothesis, pieces: np.ndarray, contradicts: float) -> Hypothesis:
        """A hypothesis judged again, now that another object has changed the states of its pieces."""
        measured, log_odds = self._judged(pieces, found.level, found.background, contradicts)
        return replace(found, pieces=pieces, contradicts=contradicts, measured=measured, log_odds=log_odds)

    def _judged(
        self, pieces: np.ndarray, level: Level, around: Background, contradicts: float
    ) -> tuple[np.ndarray, float]:
        log_models = math.log(len(self.network.labels["objects"]))
        evidence = measures(pieces, level.scale, level.pixels.noise)
        measured = np.array([*evidence, *around, log_models, math.sqrt(min(contradicts, 1))])
        return measured, float(self.weights.score.log_odds(measured))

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
