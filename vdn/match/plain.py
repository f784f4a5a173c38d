"""Matches as plain Python values: the matcher's own kernels one call at a time, and 2D matching with no pose."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polyhedra.jit import kernel
from vdn.errors import NetworkError
from vdn.match.extend import NODE, PAIR, SEGMENTS
from vdn.match.extend import extend as extend_batch
from vdn.match.figure import Figure, measure, metric_evidence, new_figure, reconstruct
from vdn.match.matcher import BatchExtension, Matcher
from vdn.match.scene import Scene
from vdn.network.arrays import MEETING, SHARED, Frozen, Nodes, Table
from vdn.network.structure import MAX_ELEMENTS
from vdn.report.results import Line, Step

if TYPE_CHECKING:
    from vdn.api.library import Library

Segments = tuple[int | None, ...]

GROWN, PROMISING = 500, 0.001  # matches that a round of 2D matching extends, and the least priority of one


class Match(NamedTuple):
    """An assignment of segments to the elements of a structural node."""

    node: str
    segments: Segments
    """For each element: 2 * i for segment i as it runs, 2 * i + 1 for it reversed, or None."""


def carry(segments: Segments, element_map: Sequence[int]) -> Segments:
    """The segments at these directed elements: a match restricted to a part, or relabelled by an automorphism."""
    return tuple(None if (s := segments[d >> 1]) is None else s ^ (d & 1) for d in element_map)


def extend(library: Library, first: Match, second: Match) -> list[Match]:
    """Every match that two matches extend to, sorted, each under the least of its node's automorphisms.

    Nothing is measured. Matches that share no segment are extended in every way in which they could meet.
    """
    network = library.frozen
    rows = np.array([_row(network, first), _row(network, second)], np.int32)
    ours, theirs = ([(i, s) for i, s in enumerate(match[1]) if s is not None] for match in (first, second))
    pairs = [(0, 1, SHARED, 2 * i, 2 * j + (s ^ t)) for i, s in ours for j, t in theirs if s >> 1 == t >> 1]
    ends = ([2 * i + end for i, _ in held for end in (0, 1)] for held in (ours, theirs))
    pairs = pairs or [(0, 1, MEETING, a, b) for a, b in itertools.product(*ends)]
    made = extend_batch(network.nodes, network.table, rows[:, 0].copy(), rows[:, 1:].copy(), np.array(pairs, np.int32))
    return [_match(network, row[0], row[1:]) for row in sorted(set(map(tuple, made[:, NODE:].tolist())))]


def _match(network: Frozen, node: int, segments: Sequence[int]) -> Match:
    held = segments[: network.nodes.size[node]]
    return Match(network.labels["ids"][node], tuple(int(s) if s >= 0 else None for s in held))


def _row(network: Frozen, match: Match) -> tuple[int, ...]:
    """A match as its node's number and its padded segments. The kernels check no bounds, so this does."""
    name, segments = match
    try:
        node = network.labels["ids"].index(name, 0, len(network.nodes.size))
    except ValueError:
        raise NetworkError(f"{name!r} is not the id of a structural node: one that specializes no other") from None
    held = [s for s in segments if s is not None]
    if len(segments) != network.nodes.size[node] or not all(isinstance(s, Integral) and 0 <= s < 2**31 for s in held):
        raise NetworkError(f"{match} needs a directed segment or None for each of {network.nodes.size[node]} elements")
    if not 0 < len({s >> 1 for s in held}) == len(held):
        raise NetworkError(f"{match} must hold at least one segment, and none twice")
    return node, *(-1 if s is None else s for s in segments), *[-1] * (MAX_ELEMENTS - len(segments))


def _labellings(nodes: Nodes, node: int, segments: np.ndarray) -> np.ndarray:
    """A row of segments under each of its node's automorphisms."""
    turns = nodes.automorphisms[nodes.automorphism_start[node] : nodes.automorphism_start[node + 1]]
    held = segments[turns >> 1]
    return np.where((turns >= 0) & (held >= 0), held ^ (turns & 1), -1).astype(np.int32)


def batched(network: Frozen, function: Callable[[Match, Match], Iterable[Match]] | None) -> BatchExtension:
    """What a `Matcher` runs so that a function of two matches extends them; without one, the kernel itself."""
    if function is None:
        return extend_batch

    def run(nodes: Nodes, table: Table, node: np.ndarray, segments: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        # The table's own extensions say which link a match followed, and so how its prior is shared out.
        tabled = extend_batch(nodes, table, node, segments, pairs)
        bounds, listed = np.searchsorted(tabled[:, PAIR], np.arange(len(pairs) + 1)), tabled.tolist()
        made = []
        for p, (first, second, contact, a, b) in enumerate(pairs.tolist()):
            parents = [_match(network, node[m], segments[m].tolist()) for m in (first, second)]
            offered = {_offered(network, match, parents) for match in function(*parents)}
            known = [row for row in listed[bounds[p] : bounds[p + 1]] if tuple(row[NODE:]) in offered]
            arms = segments[first, a >> 1] ^ (a & 1), segments[second, b >> 1] ^ (b & 1)
            others = sorted(offered - {tuple(row[NODE:]) for row in known})
            made += known + [[p, -1, *row] for row in others if contact == SHARED or _meet(nodes, row, *arms)]
        return np.array(made, np.int32).reshape(-1, SEGMENTS + MAX_ELEMENTS)

    return run


def _offered(network: Frozen, match: Match, parents: list[Match]) -> tuple[int, ...]:
    node, *segments = _row(network, match)
    theirs = {s >> 1 for parent in parents for s in parent.segments if s is not None}
    if any(s >= 0 and s >> 1 not in theirs for s in segments):
        raise NetworkError(f"the extension {match} holds a segment that neither {parents[0]} nor {parents[1]} holds")
    return node, *min(_labellings(network.nodes, node, np.array(segments)).tolist())


def _meet(nodes: Nodes, row: tuple[int, ...], first: int, second: int) -> bool:
    """Whether a match joins the tails of two directed segments."""
    junction = {row[1 + (d >> 1)] ^ (d & 1): nodes.junctions[row[0], d] for d in range(2 * nodes.size[row[0]])}
    return junction.get(first, -1) == junction.get(second, -2)


class Specialization(NamedTuple):
    node: str
    name: str
    object: str | None
    probability: float
    """Given the match, by prior and densities alone. Those of one match sum to one."""


class Interpretation:
    """A 2D match found in a picture. `match` numbers the picture's segments first, then joins of collinear ones."""

    def __init__(self, matcher: Matcher, number: int, tails: np.ndarray) -> None:
        self._matcher, self._number, self._tails = matcher, number, tails
        node = matcher.pool.node[number]
        self.match = _match(matcher.network, node, matcher.pool.segments[number].tolist())
        self.name: str = matcher.network.labels["names"][node]
        self.probability = float(matcher.pool.probability[number])

    def __repr__(self) -> str:
        return f"<{self.name} on segments {self.match.segments}, with probability {self.probability:.3f}>"

    @property
    def lines(self) -> tuple[Line | None, ...]:
        """Each element's segment, in the picture's pixels."""
        return tuple(s if s is None else tuple(self._tails[[s, s ^ 1]].ravel().tolist()) for s in self.match.segments)

    @cached_property
    def specializations(self) -> tuple[Specialization, ...]:
        """All that descend from its node, the likeliest first."""
        network, pool, number = self._matcher.network, self._matcher.pool, self._number
        nodes, labels, node = network.nodes, network.labels, int(pool.node[number])
        family = np.arange(*nodes.specialization_start[node : node + 2])
        labellings, likelihoods = _labellings(nodes, node, pool.segments[number]), np.zeros(len(family))
        _add_likelihoods(nodes, self._matcher.scene, new_figure(), node, labellings, likelihoods)
        supports = nodes.prior[family] * likelihoods
        chances, objects = supports / (supports.sum() or 1), [*labels["objects"], None]
        ranked = sorted(zip(family.tolist(), chances.tolist(), strict=True), key=lambda pair: -pair[1])
        return tuple(
            Specialization(labels["ids"][n], labels["names"][n], objects[nodes.object[n]], p) for n, p in ranked
        )

    @cached_property
    def derivation(self) -> tuple[Step, ...]:
        """The matches that led to it, each after its parents, and last itself."""
        network, pool, lineage = self._matcher.network, self._matcher.pool, [self._number]
        for ancestor in lineage:
            lineage += [parent for parent in pool.parents[ancestor].tolist() if parent >= 0]
        lineage, steps = sorted(set(lineage)), []
        for number in lineage:
            found, entry = Interpretation(self._matcher, number, self._tails), pool.entry[number]
            parents = tuple(lineage.index(parent) for parent in pool.parents[number] if parent >= 0)
            step = Step(found.match.node, found.name, "primitive", None, parents, found.lines, found.probability)
            if entry >= 0 and network.table.link[entry] >= 0:
                step = step._replace(kind="combination", link=network.labels["links"][network.table.link[entry]])
            steps.append(step._replace(kind="indirect") if parents and not step.link else step)
        return tuple(steps)


@kernel
def _add_likelihoods(
    nodes: Nodes, scene: Scene, figure: Figure, node: int, labellings: np.ndarray, likelihoods: np.ndarray
) -> None:
    """p(features | specialization) / p(features | chance), summed over the labellings, as any could be the true one."""
    for turn in range(len(labellings)):
        reconstruct(nodes, node, labellings[turn], scene, figure)
        measure(nodes, node, scene.camera, figure)
        for i in range(len(likelihoods)):
            likelihoods[i] += np.exp(metric_evidence(nodes, nodes.specialization_start[node] + i, figure))


def interpretations(matcher: Matcher, tails: np.ndarray) -> list[Interpretation]:
    """Extend until nothing promising is left. `tails` are the scene's, in the pixels to report."""
    while matcher.grow(GROWN, PROMISING):
        pass
    made = np.arange(matcher.pool.counts[0] - matcher.matches, matcher.pool.counts[0])
    chances, held = matcher.pool.probability[made], (matcher.pool.segments[made] >= 0).sum(axis=1)
    return [Interpretation(matcher, m, tails) for m in made[np.lexsort((-chances, -held * (chances > 0.5)))]]
