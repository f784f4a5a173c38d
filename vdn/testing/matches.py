"""Strategies for matches and pairs of them. They read the DAG, so that the extension table is tested against it."""

import itertools
import weakref
from typing import Any

import networkx as nx
from hypothesis import assume
from hypothesis import strategies as st

from vdn.api.extension import Match, carry
from vdn.api.library import Library
from vdn.network.graph import combinations
from vdn.network.structure import ElementMap, Structure, compose
from vdn.network.table import Extension, extensions

type Pair = tuple[Match, Match]


class Reference:
    """What a library's DAG says about its structural nodes that are figures of lines."""

    def __init__(self, library: Library) -> None:
        self.nodes = library.frozen.labels["ids"][: len(library.frozen.nodes.size)]  # the smallest first
        self.graph = library.network.subgraph(self.nodes).copy()
        self.links = {node: list(combinations(self.graph, node)) for node in self.nodes}
        self.entries: list[Extension] = list(extensions(self.graph, list(nx.topological_sort(self.graph))))
        self.entries.sort(key=lambda entry: (self.structure(entry.successor).size, entry.successor))
        overlaps = [len({d >> 1 for d in e.first_map} & {d >> 1 for d in e.second_map}) for e in self.entries]
        most = max(overlaps, default=0)
        self.closest = [entry for entry, overlap in zip(self.entries, overlaps, strict=True) if overlap == most]
        self._places: dict[str, set[tuple[str, ElementMap]]] = {}

    def structure(self, node: str) -> Structure:
        return self.graph.nodes[node]["structure"]

    def turns(self, node: str) -> tuple[ElementMap, ...]:
        return self.graph.nodes[node]["automorphisms"]

    def least(self, match: Match) -> Match:
        """One form for all of a match's labellings."""
        forms = (carry(match[1], turn) for turn in self.turns(match[0]))
        return Match(match[0], min(forms, key=lambda form: [-1 if s is None else s for s in form]))

    def places(self, node: str) -> set[tuple[str, ElementMap]]:
        """The node and its predecessors, each with every map into it that links and automorphisms compose to."""
        if node not in self._places:
            below = [
                (ancestor, compose(inner, edge["element_map"]))
                for parent, _, edge in self.graph.in_edges(node, data=True)
                for ancestor, inner in self.places(parent)
            ]
            own = [(node, turn) for turn in self.turns(node)]
            self._places[node] = {*own, *((n, compose(m, turn)) for n, m in below for _, turn in own)}
        return self._places[node]

    def conflict(self, first: Match, second: Match) -> bool:
        """Whether two matches disagree on how two segments that they both hold meet or turn."""
        ours, theirs = self._joints(first), self._joints(second)
        both = {s >> 1 for s in first.segments if s is not None} & {s >> 1 for s in second.segments if s is not None}
        return any(
            (arms in ours) != (arms in theirs) or ours.get(arms, 0) * theirs.get(arms, 0) < 0
            for arms in ours.keys() | theirs.keys()
            if {arms[0] >> 1, arms[1] >> 1} <= both
        )

    def _joints(self, match: Match) -> dict[Any, int]:
        structure = self.structure(match.node)
        found: dict[Any, int] = {}
        for joint, turn in zip(structure.joints, structure.turns, strict=True):
            if None not in (arms := carry(match.segments, joint)):
                found |= {arms: turn, arms[::-1]: -turn}
        return found


_references: weakref.WeakKeyDictionary[Library, Reference] = weakref.WeakKeyDictionary()


def reference(library: Library) -> Reference:
    if library not in _references:
        _references[library] = Reference(library)
    return _references[library]


@st.composite
def numberings(draw: st.DrawFn, count: int) -> ElementMap:
    """The segments from 0 to `count` - 1, in any order and direction."""
    return tuple(2 * i + draw(st.booleans()) for i in draw(st.permutations(range(count))))


@st.composite
def matches(draw: st.DrawFn, library: Library, node: str | None = None, partial: bool = False) -> Match:
    """Matches to a figure's structural node, or to any. Some elements of a `partial` one may have no segment.

    >>> from hypothesis import find
    >>> corner = find(vdn.testing.matches(library), lambda match: len(match.segments) == 2)
    >>> corner.segments
    (0, 2)
    """
    known = reference(library)
    if not known.nodes:
        raise ValueError("the library has no figure of lines to match")
    node = node or draw(st.sampled_from(known.nodes))
    segments = draw(numberings(known.structure(node).size))
    missing = draw(st.sets(st.sampled_from(segments), max_size=min(2, len(segments) - 1))) if partial else ()
    return Match(node, tuple(None if s in missing else s for s in segments))


@st.composite
def match_pairs(draw: st.DrawFn, library: Library, partial: bool = False) -> Pair:
    """Two matches that could be parts of one: they lie as an entry of the extension table says.

    >>> from hypothesis import find
    >>> first, second = find(vdn.testing.match_pairs(library), lambda pair: True)
    >>> len(vdn.extend(library, first, second)) > 0
    True
    """
    entries = reference(library).entries
    if not entries:
        raise ValueError("the library has no combination link between figures, so no pair of matches extends")
    entry = draw(st.sampled_from(entries))
    first, second = parents(entry, draw(matches(library, entry.successor, partial)))
    assume(all(set(match.segments) != {None} for match in (first, second)))
    return first, second


def parents(entry: Extension, whole: Match) -> Pair:
    """What a match to an entry's successor holds of the entry's two parents."""
    return (
        Match(entry.first, carry(whole.segments, entry.first_map)),
        Match(entry.second, carry(whole.segments, entry.second_map)),
    )


@st.composite
def conflicting_pairs(draw: st.DrawFn, library: Library) -> Pair:
    """Two matches that cannot both be right: one that extended, spoilt by giving it a segment of the other.

    >>> from hypothesis import find
    >>> first, second = find(vdn.testing.conflicting_pairs(library), lambda pair: True)
    >>> len(vdn.extend(library, first, second))
    0
    """
    known, (first, second) = reference(library), draw(match_pairs(library))
    if len(second.segments) > len(first.segments):
        first, second = second, first
    if len(second.segments) == 1:  # a bare line conflicts with nothing
        second = draw(matches(library, draw(st.sampled_from(known.nodes[1:]))))
        first = draw(matches(library, second.node)) if len(first.segments) == 1 else first
    spare = [s ^ flip for s in first.segments if s is not None for flip in (0, 1)]
    spoilt = [
        Match(second.node, (*second.segments[:i], s, *second.segments[i + 1 :]))
        for i, s in itertools.product(range(len(second.segments)), spare)
    ]
    valid = (m for m in spoilt if len({s >> 1 for s in m.segments if s is not None}) == len(m.segments))
    conflicts = [match for match in valid if known.conflict(first, match)]
    assume(conflicts)
    return first, draw(st.sampled_from(conflicts))
