"""Proposing poses from related lines and arcs: pair, look up, lay a view on the picture and align it."""

import math

import numpy as np

from vdn.match.overlay import OVERLAY
from vdn.match.relater import Relater
from vdn.network.arrays import Frozen
from vdn.picture.view import Level
from vdn.pose.align import Aligned, align, overlay_poses, turns_of
from vdn.pose.limits import Limits
from vdn.pose.pieces import covers
from vdn.score.hypothesis import Hypothesis, Origin
from vdn.score.layers import Perceptron
from vdn.score.weights import tally_measures
from vdn.search.guide import Guide
from vdn.search.observer import Observer
from vdn.search.proposals import PROPOSAL, best_rows, joined, sizes_within
from vdn.support.keys import earlier_same
from vdn.support.threads import Threads

PAIRED, ALIGNED = 260, 500  # what each stage takes in one round, at an effort of one
FIRST_PAIRED, MORE_PAIRED = 50, 0.25  # most parts need few pairs: a round takes so many, and this share of those before
REFINED = 12
COMMON, LEAST_DUE = 0.25, 0.25  # the share of the models from which relations get all of their work, and the least
PAIR_FLOOR, FIT_FLOOR = 1e-4, 0.1  # a priority, and an overlay's fit
SAME_TURN, SAME_PLACE = 0.2, 10.0  # radians and pixels within which overlays of one view would align to one pose
PLACE, CROWDED = 40.0, 0.025  # pixels of a place, and the fit that is lost for each factor of e in the overlays there
MODEL_CROWDED = 0.02  # and again for those of one model, so that one that fits many things hides no other
GUIDED = 0.05  # the fit that each unit of a guide's log likelihood ratio is worth
REMOVED = 0.05  # the fit that an overlay loses once verified objects explain its pair


def due_to_relations(network: Frozen) -> float:
    """The share of their usual work. One painted model among hundreds of plain ones must not take half of it all."""
    return min(max(math.sqrt(network.painted_share / COMMON), LEAST_DUE), 1.0) * (network.painted_share > 0)


class RelationProposer:
    floor = -6.0

    def __init__(
        self,
        level: Level,
        relater: Relater,
        screen: Perceptron,
        threads: Threads,
        observer: Observer,
        guide: Guide | None,
    ) -> None:
        self.guide = guide
        self.level, self.relater, self.screen, self.threads, self.observer = level, relater, screen, threads, observer
        self.network = network = relater.network
        self.due = due_to_relations(network)
        self.refined = round(REFINED * self.due)
        self.solids = np.repeat(np.arange(len(network.labels["objects"])), np.diff(network.solids["viewpoints_start"]))
        self.waiting, self.aligned = np.empty(0, OVERLAY), np.empty(0, OVERLAY)
        self.sizes: np.ndarray | None = None
        self.turns, self.poses = turns_of(level.segments.edgels), 0

    def advance(self, effort: float) -> tuple[bool, np.ndarray]:
        effort *= self.due
        paired = self._look_up(int(min(FIRST_PAIRED + self.relater.matches * MORE_PAIRED, PAIRED) * effort))
        overlays = self._best_overlays(int(ALIGNED * effort))
        given = self.relater.views, self.level.segments.edgels, self.turns, self.level.pixels.camera
        parts = self.threads.share(lambda some: align(*given, some), overlays)
        aligned, solids = Aligned(*(joined(*columns) for columns in zip(*parts, strict=True))), self._solids(overlays)
        self.observer.aligned(overlays, solids, aligned)
        self.poses += len(overlays)

        kept = np.flatnonzero(aligned.completed)
        new = np.zeros(len(kept), PROPOSAL)
        new["match"], new["occurrence"] = overlays["pair"][kept], overlays["entry"][kept]
        new["solid"], new["pose"] = solids[kept], aligned.pose[kept]
        new["log_odds"] = self.screen.log_odds(tally_measures(aligned.tally.take(kept))) + 2 * math.log(self.due)
        return paired + len(overlays) > 0, new

    def last_resort(self, effort: float) -> np.ndarray:
        return np.empty(0, PROPOSAL)

    def follow(self, guide: Guide) -> None:
        self.guide = guide
        waiting = self._guided(self.waiting)
        self.waiting = waiting.take(np.argsort(-waiting["fit"], kind="stable"))

    def _guided(self, overlays: np.ndarray) -> np.ndarray:
        if self.guide:
            poses = overlay_poses(self.relater.views, self.level.pixels.camera, overlays)
            overlays["fit"] += GUIDED * self.guide(self._solids(overlays), poses)
        return overlays

    def _viewpoints(self, overlays: np.ndarray) -> np.ndarray:
        return self.network.index.entries["viewpoint"][overlays["entry"]]

    def _solids(self, overlays: np.ndarray) -> np.ndarray:
        return self.solids[self._viewpoints(overlays)]

    def _look_up(self, count: int) -> int:
        """Queue the overlays of the next pairs, but for those that repeat a better or an earlier one."""
        rows = self.relater.select(count, PAIR_FLOOR)
        found, read, tested = zip(*self.threads.share(self.relater.overlays, rows), strict=True)
        self.relater.read, self.relater.tested = self.relater.read + sum(read), self.relater.tested + sum(tested)
        new = joined(self.waiting, self._guided(joined(*found)))
        if self.sizes is not None:
            least, most = self.sizes[self._solids(new)].T
            new = new.compress((least < abs(new["turned"])) & (abs(new["turned"]) < most))
        every = joined(self.aligned, new.take(np.argsort(-new["fit"], kind="stable")))
        turns = np.round(np.angle(every["turned"]) / SAME_TURN).astype(np.int64) % 64
        keys = (_places(every["centre"], SAME_PLACE) * 64 + turns) * len(self.solids) + self._viewpoints(every)
        self.waiting = every[len(self.aligned) :].compress(earlier_same(keys)[len(self.aligned) :] == 0)
        return len(rows)

    def _best_overlays(self, count: int) -> np.ndarray:
        """An overlay ranks lower for each in its place that is better or was aligned, so hard objects get a turn."""
        every, done = joined(self.aligned, self.waiting), len(self.aligned)
        places = _places(every["centre"], PLACE)
        crowding = CROWDED * np.log1p(earlier_same(places))
        crowding += MODEL_CROWDED * np.log1p(
            earlier_same(places * len(self.network.labels["objects"]) + self._solids(every))
        )
        fits = self.waiting["fit"] - REMOVED * (1 - self.relater.open_share(self.waiting["pair"]))
        chosen = best_rows(fits - crowding[done:], count) & (fits > FIT_FLOOR)
        taken, self.waiting = self.waiting.compress(chosen), self.waiting.compress(~chosen & (fits > FIT_FLOOR))
        self.aligned = joined(self.aligned, taken)
        return taken

    def origin(self, match: int, occurrence: int) -> Origin:
        return Origin(self.relater, match, occurrence)

    def open_share(self, matches: np.ndarray) -> np.ndarray:
        return self.relater.open_share(matches)

    def remove(self, found: Hypothesis) -> None:
        centres = self.relater.elements["centre"].astype(complex).view(float).reshape(-1, 2)
        low, high = np.reshape(found.box, (2, 2)) / self.level.scale
        near = np.flatnonzero(((centres > low) & (centres < high)).all(axis=1))
        inside = covers(self.network.shapes, found.solid, found.pose, self.level.pixels.camera, centres[near])
        self.relater.close(found.explained, near[inside])

    def restart_within(self, limits: Limits, segments: np.ndarray) -> None:
        self.relater.reopen(segments)
        self.sizes = sizes_within(limits, self.level.pixels.camera.fx)
        self.waiting, self.aligned = self.waiting[:0], self.aligned[:0]

    def allow_more(self) -> None:
        self.relater.budget = max(self.relater.budget, 2 * self.relater.matches)

    @property
    def full(self) -> bool:
        return self.relater.full

    @property
    def work(self) -> dict[str, int]:
        return {"matches": self.relater.matches, "occurrences": self.relater.tested, "poses": self.poses}


def _places(points: np.ndarray, side: float) -> np.ndarray:
    """A number for the square that each point lies in."""
    x, y = (np.floor(axis * (1 / side)).astype(np.int64) & 0x3FFF for axis in (points.real, points.imag))
    return x << 14 | y
