"""What GROPER and SEARCHER share: look a set of sides up, verify its matches, and remove the edges explained."""

import enum
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vdn.outlines.align import LENGTH
from vdn.outlines.evidence import Evidence
from vdn.outlines.index import Index, look_up
from vdn.outlines.models import area
from vdn.outlines.settings import SHORTEST, Settings
from vdn.outlines.verify import verify

_MOST_MATCHES = 1000  # verified for one set of sides, as a last resort
_BY_SEGMENTS = 0.8  # of the perimeter asked for, unexplained segments must cover this much; edge pixels, all of it
_SAME_PLACE = 0.1  # of an outline's diameter


class Outcome(enum.Enum):
    NOTHING = enum.auto()  # no outline holds these sides, nor any larger set of them
    MANY = enum.auto()
    FOUND = enum.auto()


class Placed(NamedTuple):
    """An outline, the share of it seen, and the placement that carries the picture's p to its r p + t."""

    outline: int
    share: float
    r: complex
    t: complex


class Search:
    """The state of the search in one picture. Sides are numbered as in `vdn.group`."""

    def __init__(self, index: Index, segments: np.ndarray, evidence: Evidence, settings: Settings) -> None:
        self.index, self.evidence, self.settings = index, evidence, settings
        self.points = np.array(segments, np.float64, order="C").reshape(-1, 4).view(np.complex128).ravel()
        self.left = np.flatnonzero(self.points[::2] != self.points[1::2])  # the segments not yet explained
        self.found: list[Placed] = []
        self.nodes = 0
        self._nodes_at_last_find = 0
        self._errors = float(settings.distance_error), float(settings.angle_error)
        self._outlines = np.empty(_MOST_MATCHES, np.int32)
        self._placements = np.empty((_MOST_MATCHES, 2), np.complex128)

    @property
    def out_of_patience(self) -> bool:
        return self.nodes - self._nodes_at_last_find >= self.settings.patience

    def lengths(self, sides: np.ndarray) -> np.ndarray:
        return np.abs(self.points[sides] - self.points[sides ^ 1])

    def explore(self, sides: Iterable[int], last_resort: bool = False) -> Outcome:
        """One node of the search: steps 7 and 8 of the paper, for two or more sides."""
        self.nodes += 1
        room = _MOST_MATCHES if last_resort else self.settings.max_hypotheses + 1
        outlines, key = self._outlines[:room], np.array(sorted(sides), np.int64)
        count = look_up(self.index, self.points, key, *self._errors, outlines, self._placements)
        if count > self.settings.max_hypotheses and not last_resort:
            return Outcome.MANY
        best, most = None, 0.0
        for outline, (r, t) in zip(outlines[:count].tolist(), self._placements[:count].tolist(), strict=True):
            edges, explained = self._edges(outline), np.empty((len(self.left), 2))
            share, r, t = verify(edges, self.points, self.left, r, t, self._errors, explained)
            merit = share**2 * edges[:, LENGTH].real.sum()  # the length explained, times its share
            if share >= _BY_SEGMENTS * self.settings.perimeter and merit > most:
                placed = Placed(outline, self.evidence.share_seen(edges, r, t, share), r, t)
                if placed.share >= self.settings.perimeter:
                    best, most = (placed, explained), merit
        if best is None:
            return Outcome.NOTHING
        self._record(best[0])
        self._remove(best[1])
        return Outcome.FOUND

    def _edges(self, outline: int) -> np.ndarray:
        return self.index.edges[self.index.firsts[outline] : self.index.firsts[outline + 1]]

    def _record(self, placed: Placed) -> None:
        """Keep a find. Of two nearly in one place, the less complete is the other's shadow or far rim."""
        self._nodes_at_last_find = self.nodes
        corners, _, lengths = self._edges(placed.outline).T
        # Area over perimeter is less than the gap between thin parts that lie side by side.
        apart = min(_SAME_PLACE * np.abs(corners - corners[:, None]).max(), area(corners) / lengths.real.sum())
        for at, other in enumerate(self.found):
            if other.outline == placed.outline:
                moved = (corners - placed.t) / placed.r * other.r + other.t
                if np.abs(moved - corners[:, None]).min(axis=0).max() < apart:
                    self.found[at] = max(other, placed, key=lambda found: found.share)
                    return
        self.found.append(placed)

    def _remove(self, explained: np.ndarray) -> None:
        """Remove what an object explains. Where a segment runs on along a neighbour, the rest is a new segment."""
        used = explained[:, 0] < explained[:, 1]
        rests = []
        for segment, (low, high) in zip(self.left[used], explained[used], strict=True):
            p, q = self.points[2 * segment : 2 * segment + 2]
            along = (q - p) / abs(q - p)
            rests += [
                rest for rest in ((p, p + low * along), (p + high * along, q)) if abs(rest[1] - rest[0]) >= SHORTEST
            ]
        self.left = np.append(self.left[~used], len(self.points) // 2 + np.arange(len(rests)))
        self.points = np.append(self.points, rests)
