"""The 2D matches in one scene, and the steps that make them. Each step is a kernel over a batch of matches."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vdn.match.evaluate import evaluate
from vdn.match.extend import PAIR, Extensions, extend
from vdn.match.figure import new_figure
from vdn.match.partners import partners, ranking_of
from vdn.match.pool import EXTEND, VERIFY, enlarged, new_pool, open_shares
from vdn.match.select import select
from vdn.match.specialize import KEPT, Wanted, specialize
from vdn.network.arrays import MEETING, Frozen, Nodes, Table
from vdn.network.classes import classes_of
from vdn.network.structure import MAX_ELEMENTS, MAX_FRAGMENT
from vdn.picture.junctions import junctions_of
from vdn.picture.scene import Scene

type BatchExtension = Callable[[Nodes, Table, np.ndarray, np.ndarray, np.ndarray], Extensions]  # as `extend`

# The chance that selecting a correct match leads anywhere, by its size (1, 2, 3, 4 or more) and its earlier tries.
TO_EXTEND = np.outer([0, 0.15, 1, 1, 0.1], [1, 0.3, 0.1, 0.03, 0])
TO_VERIFY = np.outer([0, 0, 0, 0.4, 1], [1, 0.25, 0.08, 0, 0])
LONG_ARM = 50.0  # pixels: a corner with shorter arms gives a rougher pose
COMMON = 5000  # occurrences at which three lines or fewer say so little that their promise is halved


class Correspondences(NamedTuple):
    """For each of some candidates, all that its pose is solved from: segments, and the lines that they would show."""

    match: np.ndarray  # candidates of one match hold the same segments
    node: np.ndarray
    segments: np.ndarray  # (n, MAX_ELEMENTS) directed, or -1
    solid: np.ndarray
    lines: np.ndarray  # (n, MAX_ELEMENTS) directed lines of that solid
    cut: np.ndarray  # how far short its free ends are taken to fall, as an index into `STRETCHES`


class Matcher:
    def __init__(
        self,
        network: Frozen,
        scene: Scene,
        budget: int,
        grouping: str = "groper",
        extension: BatchExtension = extend,
        corners: int | None = None,
    ) -> None:
        """Start from the primitive matches, to LINE-SEGMENT and to so many `corners`. The `budget` leaves out lines."""
        self.network, self.scene, self.budget, self.extension = network, scene, budget, extension
        self.junctions, self.classes = junctions_of(scene), classes_of(network)
        self.ranking = ranking_of(scene, self.junctions, grouping)
        self.figure, self.pool = new_figure(), new_pool(len(scene.length) + budget, len(scene.length))
        self.tested, self.largest = 0, MAX_ELEMENTS  # occurrences; and elements of a match
        sizes = np.minimum(network.nodes.size, len(TO_EXTEND) - 1)
        self.to_extend = TO_EXTEND[sizes] * np.c_[network.table.combinable.any(axis=(0, 2))]
        occurring = np.diff(network.occurrences.start)
        telling = np.where(sizes <= 3, 1 / (1 + occurring / COMMON), 1) * (occurring > 0)
        self.to_verify = TO_VERIFY[sizes] * telling[:, None]
        self.to_try_alone = (sizes == 2) * telling * KEPT / occurring.clip(1, KEPT)  # fewer candidates cost less
        if 1 in network.nodes.size:
            self._match_lines()
            self._match_corners(corners)

    def keep_to_fragments(self) -> None:
        """Extend to no figure larger than a fragment. Completion takes in further lines sooner, and finds no less."""
        self.largest, self.to_extend[self.network.nodes.size >= MAX_FRAGMENT] = MAX_FRAGMENT, 0

    def _match_lines(self) -> None:
        pool, lines = self.pool, np.arange(len(self.scene.length))
        pool.size[0] = len(lines)
        pool.node[lines], pool.entry[lines], pool.parents[lines], pool.segments[lines] = 0, -1, -1, -1
        pool.segments[lines, 0], pool.evidence[lines], pool.probability[lines] = 2 * lines, 0, self.scene.probability
        pool.holders[:, 0], pool.held[:] = lines, 1

    def _match_corners(self, most: int | None) -> None:
        a, b = self.junctions.pairs[np.unique(self.junctions.pair[self.junctions.tight])].T
        corners = np.empty(len(a), PAIR)
        corners["first"], corners["a"], corners["second"], corners["b"] = a >> 1, a & 1, b >> 1, b & 1
        corners["contact"] = MEETING
        chances = self.scene.probability[a >> 1] * self.scene.probability[b >> 1]
        self._extend(corners.take(np.argsort(-chances, kind="stable")[:most]))

    @property
    def matches(self) -> int:
        """How many were made, beyond the bare segments."""
        return max(int(self.pool.size[0]) - len(self.scene.length), 0)

    @property
    def full(self) -> bool:
        return int(self.pool.size[0]) == len(self.pool.node)

    def allow(self, budget: int) -> None:
        """Raise the budget."""
        self.budget, self.pool = budget, enlarged(self.pool, len(self.scene.length) + budget)

    def grow(self, count: int, floor: float) -> int:
        """Select up to `count` matches, extend them with their partners and evaluate the results. Returns how many."""
        if self.full:
            return 0
        network, selected = self.network, select(self.pool, EXTEND, self.to_extend, floor, count)
        self._extend(partners(network.nodes, network.table, self.junctions, self.pool, self.ranking, selected))
        return len(selected)

    def _extend(self, pairs: np.ndarray) -> None:
        nodes, pool = self.network.nodes, self.pool
        made = self.extension(nodes, self.network.table, pool.node, pool.segments, pairs)
        if not (kept := nodes.size[made.node] <= self.largest).all():
            made = Extensions(*(column[kept] for column in made))
        evaluate(nodes, self.scene, pool, self.figure, pairs, made)

    def ready(self, count: int, floor: float) -> np.ndarray:
        """Select up to `count` matches to verify. Those of one node come together, while its forms are in the cache."""
        selected = select(self.pool, VERIFY, self.to_verify, floor, count)
        return selected[np.argsort(self.pool.node[selected], kind="stable")]

    def best_corners(self, count: int, floor: float) -> np.ndarray:
        """Select up to `count` matches to CORNER to verify: the likeliest long ones that nothing explains."""
        pool, made = self.pool, slice(self.pool.size[0])
        worth = self.to_try_alone[pool.node[made]] * pool.probability[made] * (pool.tries[VERIFY, made] == 0)
        new = np.flatnonzero(worth > floor).astype(np.int32)
        long = np.minimum(self.scene.length[pool.segments[new, :2] >> 1] / LONG_ARM, 1).prod(axis=1)
        priority = worth[new] * long**2 * self.open_share(new) ** 4
        selected = new[np.argsort(-priority, kind="stable")[: min(count, (priority > floor).sum())]]
        pool.tries[VERIFY, selected] = 1
        return selected

    def candidates(self, selected: np.ndarray, wanted: Wanted) -> tuple[np.ndarray, int]:
        """As `specialize`, for matches that are `ready`. Several threads may ask at once."""
        nodes, occurrences = self.network.nodes, self.network.occurrences
        return specialize(nodes, occurrences, self.classes, self.scene, self.pool, new_figure(), selected, wanted)

    def correspondences(self, candidates: np.ndarray) -> Correspondences:
        nodes, occurrences = self.network.nodes, self.network.occurrences
        match, occurrence = candidates["match"].copy(), candidates["occurrence"]
        node = self.pool.node[match]
        first = occurrences.line_start[node] + (occurrence - occurrences.start[node]) * nodes.size[node]
        lines = occurrences.lines.take(first[:, None] + np.arange(MAX_ELEMENTS), mode="clip")
        solid = nodes.object[occurrences.node[occurrence]]
        return Correspondences(match, node, self.pool.segments[match], solid, lines, candidates["cut"].copy())

    def close(self, segments: np.ndarray) -> None:
        """Remove the matches that hold no open segment but these."""
        self.pool.closed[segments] = True

    def reopen(self, segments: np.ndarray) -> None:
        """Start verification afresh, with the matches that hold one of these segments."""
        self.pool.closed[:], self.pool.tries[VERIFY], self.pool.selections[VERIFY] = True, 0, 0
        self.pool.closed[segments] = False

    def open_share(self, matches: np.ndarray) -> np.ndarray:
        """The share of each match's segments that are not closed. At zero, it has been removed."""
        return open_shares(self.pool, np.ascontiguousarray(matches))
