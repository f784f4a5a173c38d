"""The network as a networkx MultiDiGraph: what its nodes and links hold.

Nodes are keyed by their id, and hold:

    name           for people; several nodes may share one
    structure      a `Structure`, a figure of lines that meet; or a `Relation`, of lines and arcs that need not
    automorphisms  the element maps under which two matches are the same match
    features       a tuple of `Feature`
    densities      (features, BINS), each row summing to one
    prior          the share of views that show the node, averaged over the objects that it could describe
    object         the name of the one object that the node describes, or None
    occurrences    (m, elements), directed lines of that object that make the figure, once per symmetry class;
                   for a relation, rows of the object's `appearance.seen`
    shares         (m,), how many times a view shows each occurrence, on average

A relation specializes to classes of its first features, whose priors are its density, and a class to the objects that
show it. These *related* nodes have no `features` or `densities` of their own. `vdn.network.related` reads their ids.

A combination link is two edges of kind COMBINES_INTO with one `link` name, slots 0 and 1, and each an `element_map`
from the parent's elements to the successor's. A specialization link is one edge of kind SPECIALIZES_TO, between
nodes of one structure. `graph.graph` holds the `unit` and the `objects`, a dict from name to `Model`.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from vdn.errors import NetworkError
from vdn.network.appearance import NO_APPEARANCE
from vdn.network.density import BINS, KINDS, Feature
from vdn.network.models import Model
from vdn.network.relations import RELATIONS, Relation
from vdn.network.structure import MAX_ELEMENTS, ElementMap, Structure, automorphisms, identity

COMBINES_INTO, SPECIALIZES_TO = "COMBINES_INTO", "SPECIALIZES_TO"


class Combination(NamedTuple):
    link: str
    successor: str
    parents: tuple[str, str]
    maps: tuple[ElementMap, ElementMap]


def new_network(unit: str | None = None) -> nx.MultiDiGraph:
    return nx.MultiDiGraph(unit=unit, objects={})


def add_node(
    graph: nx.MultiDiGraph,
    node: str,
    name: str,
    structure: Structure | Relation,
    features: Iterable[Feature] = (),
    densities: np.ndarray | None = None,
    prior: float = 1.0,
    **more: Any,
) -> None:
    """Add a 2D model. `more` may set the other attributes that this module lists."""
    if "automorphisms" not in more:
        more["automorphisms"] = tuple(sorted(_turns(structure)))
    if "occurrences" not in more:
        more |= {"occurrences": np.empty((0, structure.size), np.int16), "shares": np.empty(0, np.float32)}
    densities = np.empty((0, BINS), np.float32) if densities is None else densities
    more.setdefault("object", None)
    graph.add_node(
        node, name=name, structure=structure, features=tuple(features), densities=densities, prior=prior, **more
    )


def add_combination(graph: nx.MultiDiGraph, combination: Combination) -> None:
    link, successor, parents, maps = combination
    for slot in (0, 1):
        graph.add_edge(parents[slot], successor, kind=COMBINES_INTO, link=link, slot=slot, element_map=maps[slot])


def add_specialization(graph: nx.MultiDiGraph, parent: str, successor: str) -> None:
    graph.add_edge(parent, successor, kind=SPECIALIZES_TO)


def combinations(graph: nx.MultiDiGraph, successor: str) -> Iterator[Combination]:
    """The combination links into a node. A link that has lost a parent is none."""
    slots: dict[str, dict[int, tuple[str, ElementMap]]] = {}
    for parent, _, edge in graph.in_edges(successor, data=True):
        if edge["kind"] == COMBINES_INTO:
            slots.setdefault(edge["link"], {})[edge["slot"]] = parent, tuple(edge["element_map"])
    for link, pair in sorted(slots.items()):
        if len(pair) == 2:
            yield Combination(link, successor, (pair[0][0], pair[1][0]), (pair[0][1], pair[1][1]))


def generalization(graph: nx.MultiDiGraph, node: str) -> str | None:
    """The node that this one specializes."""
    links = graph.pred[node].items()
    return next((parent for parent, edges in links if any(e["kind"] == SPECIALIZES_TO for e in edges.values())), None)


def root_of(graph: nx.MultiDiGraph, node: str) -> str:
    """The node that this one specializes at the furthest remove, or itself if it specializes none."""
    while (parent := generalization(graph, node)) is not None:
        node = parent
    return node


def specializations(graph: nx.MultiDiGraph, node: str) -> list[str]:
    """A node, and all that specialize it at any remove."""
    family = [node]
    for general in family:
        family += [n for _, n, kind in graph.out_edges(general, data="kind") if kind == SPECIALIZES_TO]
    return family


def carried(feature: Feature, density: np.ndarray, element_map: Sequence[int]) -> tuple[Feature, np.ndarray]:
    """A feature and its density, as they read on the elements that a map takes theirs to."""
    a, b = element_map[feature.first], element_map[feature.second]
    mirrored = (a ^ b) & 1 if feature.kind == "angle" else a > b  # α becomes π - α, or s becomes 1 / s
    return Feature(feature.kind, min(a, b) >> 1, max(a, b) >> 1), density[::-1] if mirrored else density


def preserves(turn: ElementMap, densities: Mapping[Feature, np.ndarray]) -> bool:
    """Whether relabelling a node's elements leaves its densities as they are."""
    moved = dict(carried(feature, density, turn) for feature, density in densities.items())
    return moved.keys() == densities.keys() and all(np.allclose(moved[f], densities[f], atol=1e-6) for f in moved)


def inherited(graph: nx.MultiDiGraph, node: str) -> dict[Feature, np.ndarray]:
    """A node's densities by feature: its own, and for other features its predecessors', carried through the links."""
    found: dict[Feature, np.ndarray] = {}
    for parent, _, edge in graph.in_edges(node, data=True):
        for feature, density in inherited(graph, parent).items():
            if edge["kind"] == COMBINES_INTO:
                feature, density = carried(feature, density, edge["element_map"])
            found.setdefault(feature, density)
    own = graph.nodes[node]
    return found | dict(zip(own["features"], own["densities"], strict=True))


def check(graph: nx.MultiDiGraph) -> None:
    """Raise a NetworkError that names the first node or link that the matcher could not run on."""
    if not nx.is_directed_acyclic_graph(graph):
        raise NetworkError("the network has a cycle")
    for node, held in graph.nodes(data=True):
        _require("structure" in held, node, "has no structure: add nodes with add_node")
        size = held["structure"].size
        _require(size <= MAX_ELEMENTS, node, f"has over {MAX_ELEMENTS} elements")
        _require(np.shape(held["densities"]) == (len(held["features"]), BINS), node, "needs one density a feature")
        known = all(kind in KINDS and 0 <= i < j < size for kind, i, j in held["features"])
        _require(known, node, "has a feature that is not an angle or ratio of an element and a later one")
        _require(np.shape(held["occurrences"]) == (len(held["shares"]), size), node, "needs one share an occurrence")
        described = held["object"] in graph.graph["objects"] or (held["object"] is None and not len(held["shares"]))
        _require(described, node, "has an unknown object")
        masses = np.asarray(held["densities"])
        proper = (masses > 0).all() and (abs(masses.sum(axis=1) - 1) < 1e-3).all()
        _require(proper, node, "needs densities that are above zero and sum to one")
        _require(0 <= held["prior"] < np.inf, node, "needs a prior that is finite and not negative")
        turns = set(held["automorphisms"])
        _require(identity(size) in turns and turns <= _turns(held["structure"]), node, "has wrong automorphisms")
        if isinstance(held["structure"], Relation):
            _check_related(node, held, graph.graph["objects"].get(held["object"]))
        elif held["object"] is not None:
            lines = 2 * graph.graph["objects"][held["object"]].sights.shape[1]
            inside = ((held["occurrences"] >= 0) & (held["occurrences"] < lines)).all()
            _require(inside, node, "occurs on lines that its object lacks")
    special = {node for _, node, kind in graph.edges(data="kind") if kind == SPECIALIZES_TO}
    for parent, node, edge in graph.edges(data=True):
        part, whole = graph.nodes[parent]["structure"], graph.nodes[node]["structure"]
        if edge.get("kind") == SPECIALIZES_TO:
            _require(part == whole, node, f"specializes {parent}, which has another structure")
        else:
            _require(edge.get("kind") == COMBINES_INTO, node, f"has a link of no known kind from {parent}")
            _require(special.isdisjoint((parent, node)), node, f"links {parent}, but specializations do not combine")
            _require(_embeds(part, whole, edge["element_map"]), node, f"does not hold {parent} where its link says")


def _check_related(node: str, held: dict[str, Any], model: Model | None) -> None:
    _require(held["structure"] in RELATIONS and not held["features"], node, "is no relation that can be matched")
    seen, rows = (model.appearance if model else NO_APPEARANCE).seen, np.asarray(held["occurrences"])
    _require(rows.dtype.kind in "iu", node, "needs occurrences that are whole numbers")
    _require(((rows >= 0) & (rows < len(seen))).all(), node, "occurs on elements that its object lacks")
    kinds = (seen["roundness"][rows] > 0) == [kind == "arc" for kind in held["structure"].kinds]
    _require(kinds.all(), node, "takes a line for an arc, or an arc for a line")
    _require((np.diff(seen["viewpoint"][rows]) == 0).all(), node, "pairs elements of different views")


def _embeds(part: Structure | Relation, whole: Structure | Relation, element_map: Sequence[int]) -> bool:
    if isinstance(whole, Relation):
        kinds = part.kinds if isinstance(part, Relation) else ("line",) * part.size
        return len(kinds) == 1 < whole.size and [kinds] == [whole.kinds[d >> 1 :][:1] for d in element_map]
    if isinstance(part, Relation):
        return False
    targets = {d >> 1 for d in element_map}
    if len(targets) != part.size or len(element_map) != part.size or not targets <= set(range(whole.size)):
        return False
    return fits(part, whole.part(element_map))


def fits(model: Structure, figure: Structure) -> bool:
    """Whether a figure, element for element, has a model's junctions and parallels, and no turn against the model's."""
    return (
        figure.joints == model.joints
        and all(a * b >= 0 for a, b in zip(figure.turns, model.turns, strict=True))
        and all(figure.parallels[i] == figure.parallels[j] for i, j in enumerate(model.parallels))
    )


@functools.cache
def _turns(structure: Structure | Relation) -> frozenset[ElementMap]:
    return frozenset([identity(structure.size)] if isinstance(structure, Relation) else automorphisms(structure))


def _require(condition: object, node: str, complaint: str) -> None:
    if not condition:
        raise NetworkError(f"node {node} {complaint}")
