"""Between the DAG and its arrays."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import networkx as nx
import numpy as np

from vdn.errors import NetworkError
from vdn.network import graph as dag
from vdn.network.arrays import MEETING, SHARED, Frozen, Nodes, Occurrences, Table, table_key
from vdn.network.density import BINS, KINDS, Feature, features_of
from vdn.network.models import Shapes, pack, shapes_of, starts
from vdn.network.related import freeze_related, is_related, thaw_related
from vdn.network.rigidity import corner_shapes, rigidity_forms, testing_order
from vdn.network.structure import MAX_ELEMENTS, Structure
from vdn.network.table import Extension, extensions
from vdn.support.garbage import uncollected

MAX_STRUCTURES = 10_000


@uncollected()
def freeze(graph: nx.MultiDiGraph) -> Frozen:
    """The arrays of a well-formed DAG. They do not depend on the order in which it was built."""
    parents: dict[str, str | None] = {node: None for node, held in graph.nodes(data=True) if not is_related(held)}
    successors = (row for row in graph.adjacency() if row[0] in parents)  # far quicker than `graph.edges`
    between = [(u, v, e) for u, own in successors for v, edges in own.items() if v in parents for e in edges.values()]
    parents |= {v: u for u, v, e in between if e["kind"] == dag.SPECIALIZES_TO}
    structural = [node for node, parent in parents.items() if parent is None]
    if len(structural) > MAX_STRUCTURES:
        raise NetworkError(f"the network has {len(structural):,} structures, and the limit is {MAX_STRUCTURES:,}")
    structural.sort(key=lambda node: (graph.nodes[node]["structure"].size, node))
    families: dict[str, list[str]] = {node: [] for node in structural}
    for node in sorted(parents.keys() - families.keys()):
        root = node
        while (parent := parents[root]) is not None:
            root = parent
        families[root].append(node)
    ids = [*structural, *(node for family in families.values() for node in family)]
    number = {node: i for i, node in enumerate(ids)}
    objects = sorted(graph.graph["objects"])
    links = sorted({e["link"] for _, _, e in between if e.get("link") is not None})
    link_number = {None: -1} | {link: i for i, link in enumerate(links)}

    solids = pack([graph.graph["objects"][name] for name in objects])
    nodes = _nodes(graph, ids, families, objects)
    edges = sorted(
        (number[u], number[v], link_number[e.get("link")], e.get("slot", -1), *_padded(e.get("element_map", ())))
        for u, v, e in between
    )
    names = [graph.nodes[node]["name"] for node in ids]
    labels, related, index = freeze_related(graph, ids, objects)
    return Frozen(
        {"unit": graph.graph["unit"], "objects": objects, "ids": ids, "names": names, "links": links} | labels,
        nodes,
        _table(graph, structural, nodes, number, link_number),
        _occurrences(graph, families, nodes, number, shapes_of(solids)),
        related,
        index,
        solids,
        np.array(edges, np.int32).reshape(-1, 4 + MAX_ELEMENTS),
    )


def _padded(row: Sequence[int], width: int = MAX_ELEMENTS) -> tuple[int, ...]:
    return (*row, *(-1,) * (width - len(row)))


def _rows(rows: Iterable[Sequence[int]], width: int = MAX_ELEMENTS) -> np.ndarray:
    return np.array([_padded(row, width) for row in rows], np.int8).reshape(-1, width)


def _nodes(graph: nx.MultiDiGraph, ids: list[str], families: dict[str, list[str]], objects: list[str]) -> Nodes:
    held = [graph.nodes[node] for node in ids]
    structures: list[Structure] = [node["structure"] for node in held[: len(families)]]
    automorphisms = [node["automorphisms"] for node in held[: len(families)]]
    features, densities = [], [np.empty((0, BINS), np.float32)]
    for node, own in zip(ids, held, strict=True):
        if own["features"] == features_of(own["structure"]):  # these fix the shape: there is nothing left to inherit
            features.append(own["features"])
            densities.append(own["densities"])
        else:
            inherited = dag.inherited(graph, node)
            features.append(tuple(sorted(inherited)))
            densities.append(np.reshape([inherited[feature] for feature in features[-1]], (-1, BINS)))
    coded = {some: _rows([(KINDS.index(kind), i, j) for kind, i, j in some], 3) for some in set(features)}
    object_number = {name: i for i, name in enumerate(objects)}
    return Nodes(
        size=np.array([s.size for s in structures], np.int64),
        junctions=_rows((sum(s.elements, ()) for s in structures), 2 * MAX_ELEMENTS),
        parallels=_rows(s.parallels for s in structures),
        joint_start=starts(len(s.turns) for s in structures),
        joints=_rows(((*joint, turn) for s in structures for joint, turn in zip(s.joints, s.turns, strict=True)), 3),
        automorphism_start=starts(map(len, automorphisms)),
        automorphisms=_rows(turn for turns in automorphisms for turn in turns),
        specialization_start=len(families) + starts(map(len, families.values())),
        prior=np.array([node["prior"] for node in held], float),
        object=np.array([object_number.get(node["object"], -1) for node in held], np.int32),
        feature_start=starts(map(len, features)),
        features=np.concatenate([_rows((), 3), *(coded[some] for some in features)]),
        densities=np.concatenate(densities, dtype=np.float32),
    )


def _table(
    graph: nx.MultiDiGraph, structural: list[str], nodes: Nodes, number: dict[str, int], links: dict[Any, int]
) -> Table:
    matched = nx.MultiDiGraph()  # a subgraph's copy would walk all of their specializations
    matched.add_nodes_from((node, graph.nodes[node]) for node in structural)
    matched.add_edges_from(edge for edge in graph.in_edges(structural, data=True) if edge[0] in matched)
    entries = list(extensions(matched, list(nx.lexicographical_topological_sort(matched))))
    entries.sort(key=lambda e: (e.link is None, -nodes.prior[number[e.successor]]))  # the likeliest first
    filed = [
        (contact, number[entry.first], a, number[entry.second], b, i)
        for i, entry in enumerate(entries)
        for contact, a, b in _contacts(entry, graph.nodes[entry.successor]["structure"])
    ]
    contact, first, a, second, b, entry = np.array(filed, np.int64).reshape(-1, 6).T
    keys = np.asarray(table_key(contact, first, a, second, b))  # type: ignore[arg-type]
    order = np.argsort(keys, kind="stable")
    combinable = np.zeros((2, len(structural), len(structural)), bool)
    combinable[contact, first, second] = True
    return Table(
        keys=keys[order],
        entries=entry[order].astype(np.int32),
        combinable=combinable,
        parents=np.array([(number[e.first], number[e.second]) for e in entries], np.int32).reshape(-1, 2),
        successor=np.array([number[e.successor] for e in entries], np.int32),
        maps=_rows(m for e in entries for m in (e.first_map, e.second_map)).reshape(-1, 2, MAX_ELEMENTS),
        link=np.array([links[e.link] for e in entries], np.int32),
    )


def _contacts(entry: Extension, whole: Structure) -> Iterator[tuple[int, int, int]]:
    """How an entry's parents touch: at the first element that they share, or else wherever they meet."""
    first, second = ({d ^ flip: 2 * i + flip for i, d in enumerate(m) for flip in (0, 1)} for m in entry[3:5])
    for d, a in first.items():
        if d in second:
            yield SHARED, a, second[d]
            return
    for joint in whole.joints:
        for d, e in (joint, joint[::-1]):
            if d in first and e in second:
                yield MEETING, first[d], second[e]


def _occurrences(
    graph: nx.MultiDiGraph, families: dict[str, list[str]], nodes: Nodes, number: dict[str, int], shapes: Shapes
) -> Occurrences:
    orders = [testing_order(graph.nodes[node]["structure"]) for node in families]
    shares = [graph.nodes[node]["shares"] for family in families.values() for node in family]
    holder = np.repeat(np.arange(len(families), len(number), dtype=np.int32), list(map(len, shares)))
    bases, lines, forms, totals = shapes.line_start[nodes.object[holder]], [], [], []
    corners = [np.empty((2, 0), np.float32)]
    for family, order in zip(families.values(), orders, strict=True):
        held = [graph.nodes[node] for node in family]
        own = np.concatenate([np.empty((0, len(order)), np.int16), *(h["occurrences"] for h in held)], dtype=np.int16)
        vectors = shapes.vectors[bases[: len(own), None] + (own >> 1)] * (1 - 2 * (own[..., None] & 1))
        bases = bases[len(own) :]
        lines.append(own)
        corners.append(corner_shapes(vectors[:, order]))
        forms.append(rigidity_forms(vectors[:, order]).ravel() if len(order) > 2 else np.empty(0, np.float32))
        totals.append(sum(float(h["shares"].sum()) for h in held))
    return Occurrences(
        start=starts(map(len, lines)),
        order=_rows(orders),
        line_start=starts(some.size for some in lines),
        lines=np.concatenate([np.empty(0, np.int16), *(some.ravel() for some in lines)]),
        node=holder,
        share=np.concatenate([np.empty(0, np.float32), *shares], dtype=np.float32),
        total=np.array(totals, float),
        corners=np.concatenate(corners, axis=1),
        form_start=starts(map(len, forms)),
        forms=np.concatenate([np.empty(0, np.float32), *forms]),
    )


def structure_of(nodes: Nodes, node: int) -> Structure:
    """The structure of a structural node."""
    size = nodes.size[node]
    elements = tuple(map(tuple, nodes.junctions[node, : 2 * size].reshape(-1, 2).tolist()))
    turns = nodes.joints[nodes.joint_start[node] : nodes.joint_start[node + 1], 2]
    return Structure(elements, tuple(turns.tolist()), tuple(nodes.parallels[node, :size].tolist()))


@uncollected()
def thaw(frozen: Frozen) -> nx.MultiDiGraph:
    """The DAG that freezes into these arrays. The arrays in its attributes are read-only views of them."""
    labels, graph = frozen.labels, thaw_nodes(frozen)
    for parent, successor, link, slot, *padded in frozen.edges.tolist():
        pair = labels["ids"][parent], labels["ids"][successor]
        if link < 0:
            dag.add_specialization(graph, *pair)
        else:
            element_map = tuple(d for d in padded if d >= 0)
            graph.add_edge(
                *pair, kind=dag.COMBINES_INTO, link=labels["links"][link], slot=slot, element_map=element_map
            )
    return graph


def thaw_nodes(frozen: Frozen) -> nx.MultiDiGraph:
    """The same without the links between figures."""
    labels, nodes, occurrences = frozen.labels, frozen.nodes, frozen.occurrences
    densities, lines, shares = (_read_only(a) for a in (nodes.densities, occurrences.lines, occurrences.share))
    graph = dag.new_network(labels["unit"])
    graph.graph["objects"] = {name: frozen.model(i) for i, name in enumerate(labels["objects"])}
    held = np.searchsorted(occurrences.node, np.arange(len(nodes.prior) + 1)).tolist()
    priors, owners, feature_start = nodes.prior.tolist(), nodes.object.tolist(), nodes.feature_start.tolist()
    decoded: dict[bytes, tuple[Feature, ...]] = {}
    for root, size in enumerate(nodes.size.tolist()):
        structure = structure_of(nodes, root)
        turns = tuple(
            map(tuple, nodes.automorphisms[slice(*nodes.automorphism_start[root : root + 2]), :size].tolist())
        )
        own = lines[slice(*occurrences.line_start[root : root + 2])].reshape(-1, size)
        offset = int(occurrences.start[root])
        for node in (root, *range(*nodes.specialization_start[root : root + 2])):
            rows = slice(feature_start[node], feature_start[node + 1])
            if (key := nodes.features[rows].tobytes()) not in decoded:
                decoded[key] = tuple(Feature(KINDS[kind], i, j) for kind, i, j in nodes.features[rows].tolist())
            first, last = (held[node], held[node + 1]) if node != root else (offset, offset)
            dag.add_node(
                graph,
                labels["ids"][node],
                labels["names"][node],
                structure,
                decoded[key],
                densities[rows],
                priors[node],
                automorphisms=turns,
                object=labels["objects"][owners[node]] if owners[node] >= 0 else None,
                occurrences=own[first - offset : last - offset],
                shares=shares[first:last],
            )
    thaw_related(frozen, graph)
    return graph


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
