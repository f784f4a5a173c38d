"""The matches to relations in one scene: pairs of lines and arcs that grouping proposes, the likeliest first."""

import numpy as np

from vdn.group.pairs import proposed_pairs
from vdn.match.lookup import look_up
from vdn.match.overlay import views_of
from vdn.network.arrays import Frozen
from vdn.network.index import filed
from vdn.picture.field import fields_of
from vdn.picture.scene import Scene
from vdn.support.keys import earlier_same

LEAST_PROMISE = 3e-4  # of a pair that is kept
WORKED_OVER = 3.0  # likelier pairs that hold an element, at which the promise of another is halved
COVERED = 0.15  # what is left of the promise of an element inside a verified object's outline


class Relater:
    def __init__(
        self, network: Frozen, scene: Scene, elements: np.ndarray, chances: np.ndarray, budget: int, grouping: str
    ) -> None:
        """`chances` are those of the `ELEMENT`s being a part's, by which their pairs are ranked."""
        self.network, self.scene, self.budget = network, scene, budget
        self.views = views_of(network)
        self.fields = fields_of(np.delete(elements, np.flatnonzero(scene.joined)), scene.shape)
        self.elements = elements.copy()
        self.elements["probability"] = chances
        pairs, promise = proposed_pairs(self.elements, grouping)
        kept = np.flatnonzero(promise > LEAST_PROMISE)
        kept = kept[filed(self.elements, pairs[kept])["number"] >= 0]
        kept = kept[np.argsort(-promise[kept], kind="stable")]
        self.pairs, self.promise = pairs[kept], promise[kept]
        self.priority = self.promise / (1 + earlier_same(self.pairs.ravel()).reshape(-1, 2).mean(axis=1) / WORKED_OVER)
        self.openness = np.ones(len(self.elements))  # 0 where a verified object explains an element
        self.tried = np.zeros(len(self.pairs), bool)
        self.matches = 0  # pairs looked up
        self.read = self.tested = 0  # entries of the index

    @property
    def full(self) -> bool:
        return self.matches >= self.budget

    def select(self, count: int, floor: float) -> np.ndarray:
        """Up to `count` more rows of `pairs`, whose priority reaches the floor."""
        priority = self.priority * ~self.tried * self.openness[self.pairs[:, 0]] * self.openness[self.pairs[:, 1]]
        rows = np.flatnonzero(priority > floor)
        rows = rows[np.argsort(-priority[rows], kind="stable")[: min(count, self.budget - self.matches)]]
        self.tried[rows], self.matches = True, self.matches + len(rows)
        return rows

    def overlays(self, rows: np.ndarray) -> tuple[np.ndarray, int, int]:
        """As `look_up`, for selected pairs. Several threads may ask at once."""
        overlays, read, tested = look_up(self.views, self.fields, self.elements, self.scene.camera, self.pairs[rows])
        overlays["pair"] = rows[overlays["pair"]]
        return overlays, read, tested

    def close(self, explained: np.ndarray, covered: np.ndarray) -> None:
        """Remove the pairs of a verified object's segments, and demote those of the elements that it covers."""
        self.openness[covered] = np.minimum(self.openness[covered], COVERED)
        self.openness[explained] = 0

    def reopen(self, segments: np.ndarray) -> None:
        """Start afresh, with the pairs of these segments and of the arcs."""
        self.tried[:], self.openness[:] = False, self.elements["roundness"] > 0
        self.openness[segments] = 1

    def open_share(self, rows: np.ndarray) -> np.ndarray:
        """At zero, a pair has been removed."""
        return self.openness[self.pairs[rows]].mean(axis=1)
