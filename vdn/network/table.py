"""The extension table: from a pair of matched nodes, and how they touch, to the nodes that they extend to.

Besides the two parents of each combination link, it holds useful pairs of a node's indirect predecessors, with their
maps composed along the links (section 4.1 of the network paper).
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx

from vdn.network.graph import COMBINES_INTO, combinations
from vdn.network.structure import MAX_FRAGMENT, ElementMap, Structure, compose, is_face

RARE = 0.01  # prior below which a large node has no indirect entries: in a big library a fragment fits hundreds of such

type Embedding = tuple[str, ElementMap]  # a predecessor, and one place that it has in the successor


class Extension(NamedTuple):
    first: str
    second: str
    successor: str
    first_map: ElementMap
    second_map: ElementMap
    link: str | None
    """The combination link that this entry follows, or None if the successor is indirect."""


def extensions(graph: nx.MultiDiGraph, nodes: list[str]) -> Iterator[Extension]:
    """The entries that lead to these nodes, which come in topological order.

    A match is stored under just one of its node's automorphisms, so the table lists a parent under all of them.
    Entries that differ by an automorphism of the successor would make the same match, so only one is listed.
    """
    within: dict[str, set[Embedding]] = {}
    for node in nodes:
        own = graph.nodes[node]["automorphisms"]
        below = {
            (ancestor, compose(compose(inner, edge["element_map"]), turn))
            for parent, _, edge in graph.in_edges(node, data=True)
            if edge["kind"] == COMBINES_INTO
            for ancestor, inner in within[parent]
            for turn in own
        }
        within[node] = below | {(node, turn) for turn in own}
        links: dict[tuple[Embedding, Embedding], str | None] = {}
        for link, _, parents, maps in combinations(graph, node):
            sides = [
                [(p, compose(turn, m)) for turn in graph.nodes[p]["automorphisms"]]
                for p, m in zip(parents, maps, strict=True)
            ]
            for first, second in itertools.product(*sides):
                links[_least(first, second, own)] = links[_least(second, first, own)] = link
        whole, prior = graph.nodes[node]["structure"], graph.nodes[node]["prior"]
        for first, second in (
            _indirect(graph, whole, sorted(below)) if whole.size <= MAX_FRAGMENT or prior >= RARE else ()
        ):
            links.setdefault(_least(first, second, own), None)
            links.setdefault(_least(second, first, own), None)
        for (first, second), link_name in sorted(links.items()):
            yield Extension(first[0], second[0], node, first[1], second[1], link_name)


def _least(first: Embedding, second: Embedding, turns: tuple[ElementMap, ...]) -> tuple[Embedding, Embedding]:
    if len(turns) == 1:
        return first, second
    return min(((first[0], compose(first[1], turn)), (second[0], compose(second[1], turn))) for turn in turns)


def _indirect(
    graph: nx.MultiDiGraph, whole: Structure, below: list[Embedding]
) -> Iterator[tuple[Embedding, Embedding]]:
    """The pairs of predecessors that are worth an entry.

    A fragment is reached from all but one of its elements and a bare line, which crosses the gaps where no corner
    was found. A larger node is reached from two faces or triples that share an element and leave out at most one
    junction: the rest of it may be hidden.
    """
    small = whole.size <= MAX_FRAGMENT
    pieces = [
        (embedding, {d >> 1 for d in embedding[1]})
        for embedding in below
        if small or len(embedding[1]) == 3 or is_face(graph.nodes[embedding[0]]["structure"])
    ]
    for (first, a), (second, b) in itertools.combinations(pieces, 2):
        if small:
            useful = not a & b and len(a | b) == whole.size and min(len(a), len(b)) == 1
        else:
            useful = len(a & b) == 1 and len({j for i in a | b for j in whole.elements[i]}) >= len(whole.degrees) - 1
        if useful:
            yield first, second
