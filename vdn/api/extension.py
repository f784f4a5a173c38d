"""Matches as plain Python values: the matcher's own extension one call at a time, and a user's in its place."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from vdn.errors import NetworkError
from vdn.match.extend import PAIR, Extensions
from vdn.match.extend import extend as extend_batch
from vdn.match.matcher import BatchExtension
from vdn.network.arrays import MEETING, SHARED, Frozen, Nodes, Table
from vdn.network.structure import MAX_ELEMENTS
lazy from vdn.api.library import Library

type Segments = tuple[int | None, ...]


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

    >>> (corner,) = vdn.query.nodes_named(library, "CORNER")
    >>> made = vdn.extend(library, vdn.Match(corner, (0, 2)), vdn.Match(corner, (4, 1)))
    """
    network = library.frozen
    rows = np.array([_row(network, first), _row(network, second)], np.int32)
    ours, theirs = ([(i, s) for i, s in enumerate(match[1]) if s is not None] for match in (first, second))
    pairs = [(0, 1, SHARED, 2 * i, 2 * j + (s ^ t)) for i, s in ours for j, t in theirs if s >> 1 == t >> 1]
    ends = ([2 * i + end for i, _ in held for end in (0, 1)] for held in (ours, theirs))
    pairs = pairs or [(0, 1, MEETING, a, b) for a, b in itertools.product(*ends)]
    made = extend_batch(network.nodes, network.table, rows[:, 0].copy(), rows[:, 1:].copy(), np.array(pairs, PAIR))
    return [plain_match(network, row[0], row[1:]) for row in sorted(set(_rows(made)))]


def _rows(made: Extensions) -> list[tuple[int, ...]]:
    return list(map(tuple, np.c_[made.node, made.segments].tolist()))


def plain_match(network: Frozen, node: int, segments: Sequence[int]) -> Match:
    held = segments[: network.nodes.size[node]]
    return Match(network.labels["ids"][node], tuple(int(s) if s >= 0 else None for s in held))


def _row(network: Frozen, match: Match) -> tuple[int, ...]:
    """A match as its node's number and its padded segments. The kernels check no bounds, so this does."""
    name, segments = match
    try:
        node = network.labels["ids"].index(name, 0, len(network.nodes.size))
    except ValueError:
        if name in network.labels["related_ids"]:
            raise NetworkError(f"{name!r} is a related node, and only figures of lines are extended") from None
        raise NetworkError(f"{name!r} is not the id of a structural node: one that specializes no other") from None
    held = [s for s in segments if s is not None]
    if len(segments) != network.nodes.size[node] or not all(isinstance(s, Integral) and 0 <= s < 2**31 for s in held):
        raise NetworkError(f"{match} needs a directed segment or None for each of {network.nodes.size[node]} elements")
    if not 0 < len({s >> 1 for s in held}) == len(held):
        raise NetworkError(f"{match} must hold at least one segment, and none twice")
    return node, *(-1 if s is None else s for s in segments), *[-1] * (MAX_ELEMENTS - len(segments))


def labellings(nodes: Nodes, node: int, segments: np.ndarray) -> np.ndarray:
    """A row of segments under each of its node's automorphisms."""
    turns = nodes.automorphisms[nodes.automorphism_start[node] : nodes.automorphism_start[node + 1]]
    held = segments[turns >> 1]
    return np.where((turns >= 0) & (held >= 0), held ^ (turns & 1), -1).astype(np.int32)


def batched(network: Frozen, function: Callable[[Match, Match], Iterable[Match]] | None) -> BatchExtension:
    """What a `Matcher` runs so that a function of two matches extends them; without one, the kernel itself."""
    if function is None:
        return extend_batch

    def run(nodes: Nodes, table: Table, node: np.ndarray, segments: np.ndarray, pairs: np.ndarray) -> Extensions:
        # The table's own extensions say which link a match followed, and so how its prior is shared out.
        tabled = extend_batch(nodes, table, node, segments, pairs)
        bounds = np.searchsorted(tabled.pair, np.arange(len(pairs) + 1))
        listed = list(zip(tabled.entry.tolist(), _rows(tabled), strict=True))
        made = []
        for p, (first, second, contact, a, b) in enumerate(pairs.tolist()):
            parents = [plain_match(network, node[m], segments[m].tolist()) for m in (first, second)]
            offered = {_offered(network, match, parents) for match in function(*parents)}
            known = [(entry, row) for entry, row in listed[bounds[p] : bounds[p + 1]] if row in offered]
            arms = segments[first, a >> 1] ^ (a & 1), segments[second, b >> 1] ^ (b & 1)
            others = sorted(offered - {row for _, row in known})
            known += [(-1, row) for row in others if contact == SHARED or _meet(nodes, row, *arms)]
            made += [(p, entry, *row) for entry, row in known]
        pair, entry, successor, *held = np.array(made, np.int32).reshape(-1, 3 + MAX_ELEMENTS).T.copy()
        return Extensions(pair, entry, successor, np.column_stack(held))

    return run


def _offered(network: Frozen, match: Match, parents: list[Match]) -> tuple[int, ...]:
    node, *segments = _row(network, match)
    theirs = {s >> 1 for parent in parents for s in parent.segments if s is not None}
    if any(s >= 0 and s >> 1 not in theirs for s in segments):
        raise NetworkError(f"the extension {match} holds a segment that neither {parents[0]} nor {parents[1]} holds")
    return node, *min(labellings(network.nodes, node, np.array(segments)).tolist())


def _meet(nodes: Nodes, row: tuple[int, ...], first: int, second: int) -> bool:
    """Whether a match joins the tails of two directed segments."""
    junction = {row[1 + (d >> 1)] ^ (d & 1): nodes.junctions[row[0], d] for d in range(2 * nodes.size[row[0]])}
    return junction.get(first, -1) == junction.get(second, -2)
