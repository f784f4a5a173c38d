"""A refined pose with its evidence, and the judge that gives it log odds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vdn.match.matcher import Matcher
from vdn.match.relater import Relater
from vdn.network.arrays import Frozen
from vdn.picture.pixels import Pixels
from vdn.picture.view import Level
from vdn.pose.adjust import Adjusted, Sighting, Term, adjust
from vdn.pose.geometry import NEAREST, size_in_pixels
from vdn.pose.nearness import in_a_row
from vdn.pose.pieces import BEYOND
from vdn.pose.terms import HERE
from vdn.score.context import Background, background
from vdn.score.evidence import measures, shown_of
from vdn.score.ground import NO_GROUND, Ground, Standing
from vdn.score.layers import Shown
from vdn.score.observe import Box, Source, observe
from vdn.score.support import supported_pieces
from vdn.score.weights import POSE_MEASURES, Company, Sight, Weights

FROM_SEGMENTS = 3, 2  # pixels that each step of refinement searches, for a pose that was fitted to segments
POLISH = 2, 2  # and for one that is refined already
BROADEST = 210.0  # pixels: a broader object is judged on a halved picture, so that a flaw of 1% stays within reach
KIN_RANGE = 0.15  # ln of the ratio of the ranges of copies that lie together
MOST_IN_ROWS = 2
LEAST_PRIOR = 1e-30
STILL_SHOWN = 0.8  # of its support, that a pose must keep on a finer level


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
    information: np.ndarray  # as `refine` gives it
    level: Level  # on which it was found
    pixel: float  # the size of the pixels that it was judged in
    pieces: np.ndarray
    readings: np.ndarray  # of those pieces that were laid on its edges, which come first
    read: np.ndarray  # what the reader made of the open ones
    box: Box
    explained: np.ndarray  # the level's segments that lie along its edges
    evidence: tuple[float, ...]  # the measures, which the score takes in this order
    sight: Sight
    background: Background
    company: Company
    ground: Ground
    log_odds: float
    origin: Origin | None = None

    @property
    def measured(self) -> np.ndarray:
        """The `POSE_MEASURES`."""
        return np.array(self.evidence + self.sight + self.background + self.company + self.ground, np.float32)

    @property
    def shown(self) -> Shown:
        return shown_of(self.pieces, self.readings, self.pixel)

    @property
    def support(self) -> float:
        """The pixels of its edges that the picture shows."""
        log_length, overall, *_ = self.evidence
        return math.exp(log_length) * overall * self.pixel

    def changed(self, **fields: Any) -> Hypothesis:
        """A copy with other fields, in a fifth of the time of `dataclasses.replace`."""
        return Hypothesis(**vars(self) | fields)

    def overlaps(self, other: Hypothesis) -> bool:
        a, b = self.box, other.box
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    def shares_place(self, other: Hypothesis) -> bool:
        """Whether its middle lies within the other's box."""
        (left, top, right, bottom), b = self.box, other.box
        return b[0] < (left + right) / 2 < b[2] and b[1] < (top + bottom) / 2 < b[3]

    def measure(self, name: str) -> float:
        return float(self.measured[POSE_MEASURES.index(name)])


def standing(some: Sequence[Hypothesis]) -> Standing:
    poses, boxes = np.reshape([h.pose for h in some], (-1, 3, 4)), np.reshape([h.box for h in some], (-1, 4))
    chances = 1 / (1 + np.exp([-h.log_odds for h in some]))
    return Standing(np.array([h.solid for h in some], int), poses, boxes, chances)


@dataclass(frozen=True)
class Judge:
    network: Frozen
    weights: Weights

    def examine(
        self, level: Level, solid: int, pose: np.ndarray, reaches: tuple[int, ...] = FROM_SEGMENTS
    ) -> Hypothesis:
        """Refine a pose, and judge it on its own."""
        pixels, larger = self.pixels_for(level, solid, pose)
        source, pixel = Source(pixels, larger, level.scene, level.commonness, level.scale), larger * level.scale
        pose, information, pieces, readings, box, explained, around = observe(
            self.network.shapes, solid, source, pose, reaches
        )
        alone = Company(math.log(len(self.network.labels["objects"])), 0.0, 0.0, 0.0, 0.0)
        seen = level, pixel, pieces, readings, self._read(pieces, readings, pixel), box, explained
        measured = measures(pieces, pixel), _sight(pixels, pose, information), around, alone, NO_GROUND
        return self._judged(Hypothesis(solid, pose, information, *seen, *measured, 0.0))

    def pixels_for(self, level: Level, solid: int, pose: np.ndarray) -> tuple[Pixels, float]:
        """The pixels that a pose is judged in, and how many times larger than the level's they are."""
        return level.reduced(size_in_pixels(pose, level.pixels.camera) * self.network.shapes.breadth[solid] / BROADEST)

    def beside(self, found: Hypothesis, pieces: np.ndarray, contradicts: float, penetrates: float) -> Hypothesis:
        """A hypothesis judged again, now that another object has changed the states of its pieces."""
        company = found.company._replace(
            contradicts=math.sqrt(min(found.company.contradicts**2 + contradicts, 1)),
            penetrates=math.sqrt(min(found.company.penetrates**2 + penetrates, 1)),
        )
        if np.array_equal(pieces["state"], found.pieces["state"]):
            return self._judged(found.changed(company=company)) if contradicts or penetrates else found
        read, evidence = self._read(pieces, found.readings, found.pixel), measures(pieces, found.pixel)
        return self._judged(found.changed(pieces=pieces, read=read, evidence=evidence, company=company))

    def in_row_with(self, found: Hypothesis, accepted: Hypothesis) -> Hypothesis:
        """A hypothesis judged again, if an accepted copy makes a row with it, as parts that are packed do."""
        if found.solid != accepted.solid or found.company.in_rows >= MOST_IN_ROWS:
            return found
        if not in_a_row(self.network.shapes, found.solid, found.pose, accepted.pose):
            return found
        return self._judged(found.changed(company=found.company._replace(in_rows=found.company.in_rows + 1)))

    def among(self, found: Hypothesis, verified: Sequence[Hypothesis], taken: np.ndarray, ground: Ground) -> Hypothesis:
        """A hypothesis judged again among verified objects, which have `taken` those segments of its level."""
        copies = [other for other in verified if other.solid == found.solid and not other.overlaps(found)]
        kin = sum(abs(math.log(other.pose[2, 3] / max(found.pose[2, 3], NEAREST))) < KIN_RANGE for other in copies)
        around = background(found.level.scene, found.level.scale, found.pieces, found.explained, taken)
        company = found.company._replace(log_kin=math.log1p(kin))
        return self._judged(found.changed(background=around, company=company, ground=ground))

    def _read(self, pieces: np.ndarray, readings: np.ndarray, pixel: float) -> np.ndarray:
        return self.weights.reader.read(shown_of(pieces, readings, pixel)).poses[0]

    def _judged(self, found: Hypothesis) -> Hypothesis:
        prior = max(self.network.object_priors[found.solid], LEAST_PRIOR)
        found.log_odds = float(self.weights.score.log_odds(np.concatenate([found.measured, found.read]))) + math.log(
            prior
        )
        return found

    def polished(self, level: Level, found: Hypothesis, terms: Sequence[Term] = ()) -> Adjusted:
        """A winner's pose fitted to the end: on this level's pixels if they still show its edges, or on its own."""
        shapes, larger = self.network.shapes, found.pixel / level.scale

        def fitted(pixels: Pixels, reaches: tuple[int, ...]) -> Adjusted:
            return adjust(
                shapes, found.solid, found.pose, [Sighting(pixels, HERE, judged=found.pieces)], reaches, terms
            )

        finest = fitted(level.pixels, (int(larger) + 1, *POLISH))
        if larger == 1:
            return finest
        shown = self.support_of(level, found.solid, finest.pose) > STILL_SHOWN * _mean_support(found.pieces)
        return finest if shown else fitted(level.reduced(larger)[0], POLISH)

    def support_of(self, level: Level, solid: int, pose: np.ndarray) -> float:
        return _mean_support(supported_pieces(self.network.shapes, solid, level.pixels, pose)[0])


def _mean_support(pieces: np.ndarray) -> float:
    edges = pieces["support"][pieces["kind"] < BEYOND]
    return float(edges.sum() / max(len(edges), 1))


def _sight(pixels: Pixels, pose: np.ndarray, information: np.ndarray) -> Sight:
    distance = min(max(float(pose[2, 3]), NEAREST), pixels.camera.fx)
    size, noise = pixels.camera.fx / distance, pixels.noise
    # The diagonal of L is one over the deviation of each unknown, given the later ones.
    loose = [
        math.log(size / lever / held)
        for held, lever in zip(information.diagonal().tolist(), (2, 2, 2, 1, 1, 2 * distance), strict=True)
    ]
    return Sight(math.log(size), 1 / distance, math.log(noise.blur), math.log(noise.grain), max(loose), sum(loose) / 6)
