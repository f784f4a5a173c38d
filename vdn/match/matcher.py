"""The state of a search over one picture, and its steps. Each step is a kernel over a batch of matches."""

from collections.abc import Callable

import numpy as np

from vdn.match.evaluate import evaluate
from vdn.match.extend import extend
from vdn.match.figure import new_figure
from vdn.match.pool import new_pool, unexplained_shares
from vdn.match.scene import Scene
from vdn.match.select import EXTEND, VERIFY, partners, select
from vdn.match.specialize import specialize
from vdn.network.arrays import MEETING, Frozen, Nodes, Table

BatchExtension = Callable[[Nodes, Table, np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # as `extend`

# The chance that selecting a correct match leads anywhere, by its size (1, 2, 3, 4 or more) and its earlier tries.
TO_EXTEND = np.outer([0, 0.15, 1, 1, 0.1], [1, 0.3, 0.1, 0.03, 0])
TO_VERIFY = np.outer([0, 0, 0, 0.4, 1], [1, 0.25, 0.08, 0, 0])
COMMON = 5000  # occurrences at which three lines say so little that their promise is halved


class Matcher:
    def __init__(self, network: Frozen, scene: Scene, budget: int, extension: BatchExtension = extend) -> None:
        """Start from the primitive matches, to LINE-SEGMENT and CORNER. The `budget` leaves out bare lines."""
        self.network, self.scene, self.extension = network, scene, extension
        self.figure, self.pool = new_figure(), new_pool(len(scene.length) + budget, len(scene.length))
        self.tested = 0  # occurrences
        nodes, pool = network.nodes, self.pool
        sizes = np.minimum(nodes.size, 4)
        self.to_extend = TO_EXTEND[sizes] * np.c_[network.table.combinable.any(axis=(0, 2))]
        self.occurring = np.diff(network.occurrences.start)
        telling = np.where(sizes < 4, 1 / (1 + self.occurring / COMMON), 1) * (self.occurring > 0)
        self.to_verify = TO_VERIFY[sizes] * telling[:, None]
        if 1 not in nodes.size:
            return

        lines = np.arange(len(scene.length))
        pool.counts[0] = len(lines)
        pool.node[lines], pool.entry[lines], pool.parents[lines], pool.segments[lines] = 0, -1, -1, -1
        pool.segments[lines, 0], pool.evidence[lines], pool.probability[lines] = 2 * lines, 0, scene.probability
        pool.holders[:, 0], pool.held[:] = lines, 1

        tails = np.repeat(np.arange(len(scene.tails)), np.diff(scene.near_start))
        a, b = tails[scene.tight], scene.near[scene.tight]
        order = np.argsort(-scene.probability[a >> 1] * scene.probability[b >> 1], kind="stable")
        corners = np.c_[a >> 1, b >> 1, np.full(len(a), MEETING), a & 1, b & 1][order]
        self._extend(np.ascontiguousarray(corners[:budget], np.int32))

    @property
    def matches(self) -> int:
        """How many were made, beyond the bare segments."""
        return max(int(self.pool.counts[0]) - len(self.scene.length), 0)

    @property
    def full(self) -> bool:
        return int(self.pool.counts[0]) == len(self.pool.node)

    def grow(self, count: int, floor: float) -> int:
        """Select up to `count` matches, extend them with their partners and evaluate the results. Returns how many."""
        if self.full:
            return 0
        selected = select(self.pool, EXTEND, self.to_extend, floor, count)
        self._extend(partners(self.network.nodes, self.network.table, self.scene, self.pool, selected))
        return len(selected)

    def _extend(self, pairs: np.ndarray) -> None:
        nodes, pool = self.network.nodes, self.pool
        made = self.extension(nodes, self.network.table, pool.node, pool.segments, pairs)
        evaluate(nodes, self.scene, pool, self.figure, pairs, made)

    def ready(self, count: int, floor: float) -> np.ndarray:
        """Select up to `count` matches to verify. Those of one node come together, while its forms are in the cache."""
        selected = select(self.pool, VERIFY, self.to_verify, floor, count)
        self.tested += int(self.occurring[self.pool.node[selected]].sum())
        return selected[np.argsort(self.pool.node[selected], kind="stable")]

    def candidates(self, selected: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
        """The candidates of matches that are `ready`, and the chance of each. Several threads may ask at once."""
        network = self.network
        return specialize(network.nodes, network.occurrences, self.scene, self.pool, new_figure(), selected, floor)

    def remove(self, explained: np.ndarray) -> None:
        """Remove the matches that verified objects wholly explain, now that these segments are explained too."""
        self.pool.explained[explained] = self.pool.closed[explained] = True

    def confine(self, segments: np.ndarray) -> None:
        """Start verification afresh, with the matches that hold one of these segments."""
        self.pool.explained[:], self.pool.closed[:], self.pool.tries[VERIFY], self.pool.wear[VERIFY] = False, True, 0, 0
        self.pool.closed[segments] = False

    def open_share(self, matches: np.ndarray) -> np.ndarray:
        """The share of each match's segments that no verified object explains. At zero, it has been removed."""
        return unexplained_shares(self.pool, np.ascontiguousarray(matches))
