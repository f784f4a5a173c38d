"""Questions about a library's network, with typed answers and no Cypher. Nodes are given by id, objects by name."""

from typing import NamedTuple

import numpy as np

from vdn.errors import NetworkError
from vdn.network.density import Feature, bin_edges
from vdn.network.graph import generalization, inherited, root_of, specializations
from vdn.network.related import bounds_of, class_id, class_number, is_related
from vdn.network.relations import CLASSES
lazy from vdn.api.library import Library

DECISIVE = 3.0  # the odds at which a measurement tells two objects apart


class Shared(NamedTuple):
    node: str
    name: str
    priors: tuple[float, float]
    """The share of each object's views that show it."""


class Distinction(NamedTuple):
    node: str
    name: str
    feature: Feature | None
    """None where only one of the two objects shows the structure at all, or a class of a relation."""
    share: float
    """Of both objects' views: those that show the node, and where one measurement favours the right object 3 to 1."""


class Density(NamedTuple):
    edges: np.ndarray
    """(BINS + 1,) angles in degrees, or length ratios. The outer bins of a ratio take all that lies beyond them."""
    masses: np.ndarray
    """(BINS,), summing to one."""

    @property
    def peak(self) -> float:
        """The middle of the fullest bin."""
        return float(self.edges[self.masses.argmax() :][:2].mean())


class RelationClass(NamedTuple):
    node: str
    bounds: list[tuple[float, float]]
    """The range of each of the relation's first features."""
    prior: float
    """The share of views that show it: of one object's, or averaged over the library's objects."""
    objects: list[str]
    """All that show it."""


def nodes_named(library: Library, name: str) -> list[str]:
    """The ids of the nodes with this name, such as "2D-PRISM", the most often seen first.

    >>> (corner,) = vdn.query.nodes_named(library, "CORNER")
    """
    nodes = library.network.nodes
    return sorted((node for node, own in nodes(data="name") if own == name), key=lambda node: -nodes[node]["prior"])


def objects_with(library: Library, node: str) -> list[str]:
    """The objects whose views contain a node, or any node of this name.

    >>> "hex_nut" in vdn.query.objects_with(library, "HEXAGON")
    True
    """
    graph = library.network
    family = [node] if node in graph else nodes_named(library, node)
    if not family:
        raise NetworkError(f"the network has no node with the id or name {node!r}")
    return sorted({graph.nodes[n]["object"] for general in family for n in specializations(graph, general)} - {None})


def shared(library: Library, first: str, second: str) -> list[Shared]:
    """The structures, and the classes of relations, that both objects show, the largest first.

    >>> common = vdn.query.shared(library, "tee", "channel")
    """
    nodes, ours, theirs = library.network.nodes, _descriptions(library, first), _descriptions(library, second)
    both = sorted(ours.keys() & theirs.keys(), key=lambda node: (-nodes[node]["structure"].size, node))
    return [Shared(n, nodes[n]["name"], (nodes[ours[n]]["prior"], nodes[theirs[n]]["prior"])) for n in both]


def distinctions(library: Library, first: str, second: str) -> list[Distinction]:
    """The features and structures that tell two objects apart, the best first. It is empty if none does.

    >>> best = vdn.query.distinctions(library, "tee", "channel")[0]
    """
    graph, ours, theirs = library.network, _descriptions(library, first), _descriptions(library, second)
    # A plain polyhedron is not painted, so its lack of a class says nothing.
    painted = all(len(graph.graph["objects"][name].appearance.viewpoints) for name in (first, second))
    found = []
    for node in sorted(ours.keys() | theirs.keys()):
        if is_related(graph.nodes[node]) and (not painted or _is_near(node, theirs if node in ours else ours)):
            continue
        name, own = graph.nodes[node]["name"], [side[node] for side in (ours, theirs) if node in side]
        priors = [graph.nodes[n]["prior"] for n in own]
        if len(own) == 1:
            found.append(Distinction(node, name, None, priors[0] / 2))
            continue
        a, b = (inherited(graph, n) for n in own)
        for feature in sorted(a.keys() & b.keys()):
            p, q = a[feature], b[feature]
            share = (priors[0] * p[p >= DECISIVE * q].sum() + priors[1] * q[q >= DECISIVE * p].sum()) / 2
            found.append(Distinction(node, name, feature, float(share)))
    return sorted((one for one in found if one.share > 0), key=lambda one: -one.share)


def density(library: Library, node: str, feature: tuple[str, int, int], object: str | None = None) -> Density:
    """The density of a feature, such as ("ratio", 0, 1), at a node, or at its specialization to an object.

    >>> (corner,) = vdn.query.nodes_named(library, "CORNER")
    >>> usual = vdn.query.density(library, corner, ("ratio", 0, 1), "tee").peak
    """
    graph = library.network
    if node not in graph:
        raise NetworkError(f"the network has no node with the id {node!r}; `nodes_named` gives ids")
    if is_related(graph.nodes[node]):
        raise NetworkError(f"{node} has no histogram of a feature: `classes` gives the density of a relation")
    if object is not None and graph.nodes[node]["object"] != object:
        if node not in (own := _descriptions(library, object)):
            raise NetworkError(f"{object} never shows {node}")
        node = own[node]
    densities: dict = inherited(graph, node)
    if tuple(feature) not in densities:
        held = ", ".join(str(tuple(known)) for known in sorted(densities)) or "none"
        raise NetworkError(f"{node} has no feature {tuple(feature)}; it has {held}")
    edges = bin_edges(feature[0])
    return Density(np.degrees(edges) if feature[0] == "angle" else np.exp(edges), densities[tuple(feature)])


def classes(library: Library, relation: str, object: str | None = None) -> list[RelationClass]:
    """The density of a relation, such as "TWO-ARCS": its classes, or one object's, the commonest first.

    >>> import trimesh
    >>> washer = vdn.compile_library({"washer": trimesh.creation.annulus(18, 40, 12, sections=48)})
    >>> vdn.query.classes(washer, "ARC")[0].objects
    ['washer']
    """
    graph = library.network
    if relation not in graph or not is_related(graph.nodes[relation]) or class_number(relation) is not None:
        held = ", ".join(node for node in library.frozen.labels["related_ids"] if class_number(node) is None)
        raise NetworkError(f"the network has no relation named {relation!r}; it has {held or 'none'}")
    weighed = {node: node for node in graph[relation]} if object is None else _descriptions(library, object)
    found = [
        RelationClass(node, bounds_of(number), graph.nodes[weighed[node]]["prior"], objects_with(library, node))
        for node in graph[relation]
        if node in weighed and (number := class_number(node)) is not None
    ]
    return sorted(found, key=lambda one: (-one.prior, one.node))


def _is_near(node: str, others: dict[str, str]) -> bool:
    """Whether a class is one of these or beside one. A look-up reads across the border between two classes."""
    if (number := class_number(node)) is None:
        return node in others
    beside = (number + CLASSES * i + j for i in (-1, 0, 1) for j in (-1, 0, 1))
    return any(class_id(other) in others for other in beside if other // CLASSES**2 == number // CLASSES**2)


def _descriptions(library: Library, name: str) -> dict[str, str]:
    """An object's own nodes, by the structural node that each descends from, or by its class."""
    network, graph, found = library.frozen, library.network, {}
    for number in np.flatnonzero(network.nodes.object == network.solid_number(name)):
        node = network.labels["ids"][number]
        found[root_of(graph, node)] = node
    for number in np.flatnonzero(network.related.nodes["object"] == network.solid_number(name)):
        node = network.labels["related_ids"][number]
        found[generalization(graph, node) or node] = node
    return found
