"""View descriptions -> one DAG, in which a structure that several objects show is one node."""

import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable

import networkx as nx
import numpy as np

from vdn.compile.describe import Description, ViewDescription
from vdn.network.density import features_of
from vdn.network.graph import Combination, add_combination, add_node, add_specialization, new_network
from vdn.network.names import name_of
from vdn.network.related import bounds_of, class_id, class_number, share_of_views
from vdn.network.relations import ARC, CLASSES, RELATIONS, Relation
from vdn.network.structure import ElementMap, Structure, automorphisms, compose, is_face, parts
from vdn.support.garbage import uncollected

type Part = tuple[Structure, ElementMap]

LINE = Structure(((0, 1),), (), (0,))


@uncollected()
def organise(descriptions: Iterable[Description], unit: str | None) -> nx.MultiDiGraph:
    graph = new_network(unit)
    shown: dict[Structure, dict[str, ViewDescription]] = defaultdict(dict)
    classes: dict[int, dict[str, np.ndarray]] = defaultdict(dict)
    for model, structures, pairs in sorted(descriptions, key=lambda description: description.model.solid.name):
        graph.graph["objects"][model.solid.name] = model
        for number, some in pairs.items():
            classes[number][model.solid.name] = some
        for structure, view in structures.items():
            shown[structure][model.solid.name] = view

    for structure, objects in sorted(shown.items()):
        node, name, features, turns = (
            node_id(structure),
            name_of(structure),
            features_of(structure),
            automorphisms(structure),
        )
        views = objects.values()
        mixture = (
            np.average([v.densities for v in views], axis=0, weights=[v.shares.sum() for v in views])
            if features
            else None
        )
        add_node(
            graph, node, name, structure, features, mixture, sum(v.prior for v in views) / len(graph.graph["objects"])
        )
        for owner, view in objects.items():
            held = {"object": owner, "automorphisms": turns, **view._asdict()}
            add_node(graph, f"{node}/{owner}", f"{name} of {owner}", structure, features, **held)
            add_specialization(graph, node, f"{node}/{owner}")
    for structure in sorted(shown):
        for i, (first, second) in enumerate(_decompositions(structure)):
            node = node_id(structure)
            parents = node_id(first[0]), node_id(second[0])
            add_combination(graph, Combination(f"{node}#{i}", node, parents, (first[1], second[1])))
    for number, objects_pairs in sorted(classes.items()):
        _add_class(graph, number, objects_pairs)
    return graph


def _add_class(graph: nx.MultiDiGraph, number: int, pairs: dict[str, np.ndarray]) -> None:
    """A class of a relation, and its specialization to each object that shows it with these pairs."""
    relation, models = RELATIONS[number // CLASSES**2], graph.graph["objects"]
    shared, priors = class_id(number), {}
    name = f"{relation.relation} " + ", ".join(f"{low:.2f}..{high:.2f}" for low, high in bounds_of(number))
    add_node(graph, shared, name, relation)
    add_specialization(graph, _relation_node(graph, relation), shared)
    for owner, some in pairs.items():
        appearance = models[owner].appearance
        shares = appearance.viewpoints["share"][appearance.seen["viewpoint"][some[:, 0]]]
        priors[owner] = share_of_views(appearance, some)
        held = {"object": owner, "occurrences": some[:, : relation.size], "shares": shares}
        add_node(graph, f"{shared}/{owner}", f"{name} of {owner}", relation, prior=priors[owner], **held)
        add_specialization(graph, shared, f"{shared}/{owner}")
    graph.nodes[shared]["prior"] = sum(priors.values()) / len(models)


def _relation_node(graph: nx.MultiDiGraph, relation: Relation) -> str:
    """The node of a relation, which is added with its parents if it is not there yet."""
    node = relation.relation
    if node not in graph:
        add_node(graph, node, node, relation)
        if relation.size == 2:
            if "line" in relation.kinds and node_id(LINE) not in graph:
                add_node(graph, node_id(LINE), name_of(LINE), LINE)
            first, second = (
                node_id(LINE) if kind == "line" else _relation_node(graph, RELATIONS[ARC]) for kind in relation.kinds
            )
            add_combination(graph, Combination(f"{node}#0", node, (first, second), ((0,), (2,))))
    return node


def descriptions_in(graph: nx.MultiDiGraph) -> dict[str, Description]:
    """The descriptions that `organise` made this graph from, by object."""
    found = {name: Description(model, {}, {}) for name, model in graph.graph["objects"].items()}
    fields = operator.itemgetter(*ViewDescription._fields)
    for node, held in graph.nodes(data=True):
        if held["object"] is not None and (number := class_number(node)) is not None:
            found[held["object"]].classes[number] = held["occurrences"][:, [0, -1]]
        elif held["object"] is not None:
            found[held["object"]].views[held["structure"]] = ViewDescription._make(fields(held))
    return found


@functools.cache
def node_id(structure: Structure) -> str:
    """The same in every library."""
    return f"{name_of(structure)}:{structure.digest}"


@functools.cache
def _decompositions(whole: Structure) -> list[tuple[Part, Part]]:
    """The pairs of parts that a structure is combined from, once for each set that its automorphisms exchange.

    Two faces, if it has them. Otherwise the largest fragment within it, and the smallest that completes it while
    sharing an element: matches that share a segment are the likeliest to be of one object.
    """
    covers, shared = [], int(whole.size > 2)
    for (first, a), (second, b) in itertools.permutations([(p, {d >> 1 for d in p[1]}) for p in parts(whole)], 2):
        if len(a) >= len(b) and len(a) + len(b) - shared == whole.size and len(a & b) == shared:
            covers.append(((is_face(first[0]) and is_face(second[0]), len(a)), (first, second)))
    best = max((rank for rank, _ in covers), default=None)
    turns = automorphisms(whole)

    def places(pair: tuple[Part, Part]) -> tuple[tuple[int, ...], ...]:
        return min(tuple(sorted(tuple(sorted(d >> 1 for d in compose(m, turn))) for _, m in pair)) for turn in turns)

    return list({places(pair): pair for rank, pair in covers if rank == best}.values())
