"""Between the DAG's related nodes, whose structure is a `Relation`, and their arrays.

A relation specializes to its classes, which objects share, and a class to the objects that show it. The occurrences
of those last nodes are rows of the object's `appearance.seen`, and become the entries of the index.
"""

import re
from collections import defaultdict
from typing import Any

import networkx as nx
import numpy as np

from vdn.network import graph as dag
from vdn.network.appearance import Appearance
from vdn.network.arrays import Frozen
from vdn.network.index import ENTRY, FILED, LINK, RELATED, Index, RelatedNodes, filed, in_order, points_on
from vdn.network.models import starts
from vdn.network.relations import CLASSES, RELATIONS, Relation, class_bounds

_CLASS_ID = re.compile(r"([A-Z-]+):([0-9]{1,9})(/|$)")  # an object's own node has its name after the slash


def is_related(held: dict) -> bool:
    return isinstance(held["structure"], Relation)


def class_id(number: int) -> str:
    """The id of a class's node, which is the same in every library."""
    return f"{RELATIONS[number // CLASSES**2].relation}:{number}"


def class_number(node: str) -> int | None:
    """The class that a node is, or that it is an object's specialization of. None for a relation or a figure."""
    found = _CLASS_ID.match(node)
    if found and (number := int(found[2])) < len(RELATIONS) * CLASSES**2 and class_id(number) == found[0].rstrip("/"):
        return number
    return None


def bounds_of(number: int) -> list[tuple[float, float]]:
    """The range of each feature that a class is chosen by. An arc alone has one, and a pair two."""
    return class_bounds(number)[: RELATIONS[number // CLASSES**2].size]


def relation_attributes(node: str, held: dict) -> dict[str, Any]:
    """What Cypher and GraphML add to a node: its `relation`, `kinds` of element and class's `bounds`, or None."""
    if not is_related(held):
        return {"relation": None, "kinds": ("line",) * held["structure"].size, "bounds": None}
    number = class_number(node)
    return held["structure"]._asdict() | {"bounds": None if number is None else bounds_of(number)}


def share_of_views(appearance: Appearance, occurrences: np.ndarray) -> float:
    """The share of an object's views that show at least one of these occurrences: their node's prior, as compiled."""
    return float(
        appearance.viewpoints["share"][np.unique(appearance.seen["viewpoint"][occurrences[:, 0]])].sum(dtype=float)
    )


def freeze_related(graph: nx.MultiDiGraph, line_ids: list[str], objects: list[str]) -> tuple[dict, RelatedNodes, Index]:
    """The labels and arrays of the related nodes. Links number them after the `line_ids`."""
    ids = sorted(node for node, held in graph.nodes(data=True) if is_related(held))
    number = {node: i for i, node in enumerate([*line_ids, *ids])}
    into = [edge for node in ids for edge in graph.in_edges(node, data=True)]
    names = sorted({edge["link"] for *_, edge in into if "link" in edge})
    links = sorted(
        (number[v], number[u], names.index(e["link"]) if "link" in e else -1, e.get("slot", -1)) for u, v, e in into
    )
    nodes, solids = np.zeros(len(ids), RELATED), {name: i for i, name in enumerate(objects)}
    for i, held in enumerate(graph.nodes[node] for node in ids):
        nodes[i] = RELATIONS.index(held["structure"]), solids.get(held["object"], -1), held["prior"], 0.0
        if held["object"] is not None and len(held["shares"]) and _is_reached(graph, ids[i]):
            appearance = graph.graph["objects"][held["object"]].appearance
            nodes["weight"][i] = held["prior"] / share_of_views(appearance, held["occurrences"])
    labels = {"related_ids": ids, "related_names": [graph.nodes[node]["name"] for node in ids], "related_links": names}
    return labels, RelatedNodes(nodes, np.array(links, LINK)), _index(graph, ids, nodes, objects)


def _is_reached(graph: nx.MultiDiGraph, node: str) -> bool:
    """Whether matching can come to a node: it descends from ARC, or from a relation that has its link."""
    root = dag.root_of(graph, node)
    if class_number(root) is not None:  # what it specialized was removed
        return False
    return graph.nodes[root]["structure"].size == 1 or any(dag.combinations(graph, root))


def _index(graph: nx.MultiDiGraph, ids: list[str], nodes: np.ndarray, objects: list[str]) -> Index:
    held = defaultdict(list)
    for i in np.flatnonzero(nodes["object"] >= 0).tolist():
        held[nodes["object"][i]].append((i, np.asarray(graph.nodes[ids[i]]["occurrences"], np.int32)[:, [0, -1]]))
    appearances = [graph.graph["objects"][name].appearance for name in objects]
    firsts = starts(len(appearance.viewpoints) for appearance in appearances)
    parts = [(np.empty(0, FILED), np.empty(0, ENTRY), np.empty(0, np.int32), np.empty((0, 2), np.int32))]
    for solid, own in sorted(held.items()):
        appearance, pairs = appearances[solid], np.concatenate([some for _, some in own])
        node = np.repeat(np.array([i for i, _ in own], np.int32), [len(some) for _, some in own])
        rows, entries = filed(appearance.seen, pairs), np.zeros(len(pairs), ENTRY)
        entries["viewpoint"] = firsts[solid] + appearance.seen["viewpoint"][pairs[:, 0]]
        entries["origin"], entries["own"] = rows["origin"], points_on(appearance, pairs)
        with np.errstate(divide="ignore", invalid="ignore"):
            entries["inverse"], entries["log_weight"] = 1 / rows["unit"], np.log(nodes["weight"][node])
        parts.append((rows, entries, node, pairs))
    rows, entries, node, pairs = map(np.concatenate, zip(*parts, strict=True))
    order = in_order(rows)
    start = np.searchsorted(rows["number"][order], np.arange(len(RELATIONS) * CLASSES**2 + 1))
    return Index(start, np.ascontiguousarray(rows["features"][order].T), entries.take(order), node[order], pairs[order])


def thaw_related(frozen: Frozen, graph: nx.MultiDiGraph) -> None:
    """Add the related nodes and their links to the DAG of the rest."""
    labels, index, ids = frozen.labels, frozen.index, [*frozen.labels["ids"], *frozen.labels["related_ids"]]
    order = np.argsort(index.node, kind="stable")
    pairs, shares = index.pair[order], frozen.solids["viewpoints"]["share"][index.entries["viewpoint"][order]]
    pairs.flags.writeable = shares.flags.writeable = False
    bounds = np.searchsorted(index.node[order], np.arange(len(frozen.related.nodes) + 1)).tolist()
    for i, (relation, solid, prior, _) in enumerate(frozen.related.nodes.tolist()):
        structure, rows = RELATIONS[relation], slice(bounds[i], bounds[i + 1])
        own = {"occurrences": pairs[rows, : structure.size], "shares": shares[rows]}
        own["object"] = labels["objects"][solid] if solid >= 0 else None
        dag.add_node(graph, labels["related_ids"][i], labels["related_names"][i], structure, prior=prior, **own)
    for successor, parent, link, slot in frozen.related.links.tolist():
        if link < 0:
            dag.add_specialization(graph, ids[parent], ids[successor])
        else:
            held = {"link": labels["related_links"][link], "slot": slot, "element_map": (2 * slot,)}
            graph.add_edge(ids[parent], ids[successor], kind=dag.COMBINES_INTO, **held)
