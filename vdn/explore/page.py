"""One self-contained page: its style, its scripts, and the parts and the network as JSON."""

import itertools
import json
from collections.abc import Sequence
from importlib import resources
from string import Template
from typing import Any, NamedTuple

import numpy as np
lazy import networkx as nx

from vdn.explore.figures import example
from vdn.explore.parts import parts_of
from vdn.explore.relations import Classes, drawings, priors_by_object, relations_in, share_showing
from vdn.network.density import BINS, LOG_RATIO
from vdn.network.graph import combinations, generalization
from vdn.network.related import class_id
from vdn.query.summary import MEASURED
from vdn.support.files import PathLike, atomic_write
lazy from vdn.api.library import Library

_SCRIPTS = "data", "figures", "solid", "parts", "graph", "plots", "details", "place"  # in the order in which they run
_SOURCES = "page.html", "page.css", *(f"{name}.js" for name in _SCRIPTS)
_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


class Card(NamedTuple):
    """A node, or all of one object's classes of a relation."""

    id: str
    name: str
    prior: float
    object: str | None
    parent: str | None
    features: tuple
    densities: str
    """A character for each bin of each feature, or for each class of a relation."""


def write_page(
    library: Library,
    path: PathLike,
    title: str = "Library",
    measure: int | Sequence[str] = MEASURED,
    progress: bool = False,
) -> None:
    """`measure` and `progress` are as in `vdn.query.summary`."""
    template, style, *scripts = (
        (resources.files("vdn.explore") / "web" / name).read_text(encoding="utf-8") for name in _SOURCES
    )
    held = _network(library) | {"objects": parts_of(library, measure, progress), "unit": library.unit, "title": title}
    # With no "<" in it, no name can end the element that holds the data.
    data = json.dumps(held, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    page = Template(template).substitute(style=style, script="\n".join(scripts), data=data)
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))  # a file's name need not be text, and an address must be


def _network(library: Library) -> dict[str, Any]:
    """Cards go by number: the figures' structural nodes, the relations, and then the family of each in turn."""
    graph, ids, starts = library.network, library.frozen.labels["ids"], library.frozen.nodes.specialization_start
    figures, relations = ids[: len(starts) - 1], relations_in(graph)
    families = [[_card(graph, n) for n in ids[starts[i] : starts[i + 1]]] for i in range(len(figures))]
    families += [_relation_family(graph, node, classes) for node, classes in relations.items()]
    cards = [_card(graph, node) for node in figures]
    cards += [_relation_card(graph, node, classes) for node, classes in relations.items()]
    number = {card.id: i for i, card in enumerate([*cards, *itertools.chain(*families)])}

    structures = [{"points": example(graph, node).tolist()} for node in figures]
    structures += [drawings(graph, classes) for classes in relations.values()]
    for node, structure, family in zip([*figures, *relations], structures, families, strict=True):
        structure |= graph.nodes[node]["structure"]._asdict() | {
            "family": [len(cards), len(cards) + len(family)],
            "links": [[[number[p] for p in link.parents], link.maps] for link in combinations(graph, node)],
        }
        cards += family
    objects, feature_sets = {name: i for i, name in enumerate(library.solids)}, dict[tuple, int]()
    return {
        "structures": structures,
        "nodes": len(graph),
        "id": [card.id for card in cards],
        "name": [card.name for card in cards],
        "prior": [round(card.prior, 3) for card in cards],
        "object": [-1 if card.object is None else objects[card.object] for card in cards],
        "parent": [-1 if card.parent is None else number[card.parent] for card in cards],
        "features": [feature_sets.setdefault(card.features, len(feature_sets)) for card in cards],
        "featureSets": list(feature_sets),
        "densities": [card.densities for card in cards],
        "digits": _DIGITS.decode(),
        "bins": BINS,
        "logRatio": LOG_RATIO,
    }


def _card(graph: nx.MultiDiGraph, node: str) -> Card:
    held = graph.nodes[node]
    parent, densities = generalization(graph, node), _digits(held["densities"])
    return Card(node, held["name"], held["prior"], held["object"], parent, held["features"], densities)


def _relation_card(graph: nx.MultiDiGraph, node: str, classes: Classes) -> Card:
    priors = np.array([graph.nodes[class_id(number)]["prior"] for number in classes])
    return _card(graph, node)._replace(densities=_digits(priors))


def _relation_family(graph: nx.MultiDiGraph, node: str, classes: Classes) -> list[Card]:
    """One card for each object that shows a relation, in place of its hundreds of nodes."""
    title = graph.nodes[node]["name"]
    return [
        Card(f"{node}/{name}", f"{title} of {name}", share_showing(graph, classes, name), name, node, (), _digits(own))
        for name, own in priors_by_object(classes).items()
    ]


def _digits(masses: np.ndarray) -> str:
    """A character for each mass: the root of its share of its row's largest, in 64 steps. That is enough to plot."""
    largest = masses.max(axis=-1, keepdims=True, initial=np.finfo(np.float32).tiny)
    levels = np.maximum(np.rint(63 * np.sqrt(masses / largest)), masses > 0).astype(np.uint8)
    return np.frombuffer(_DIGITS, np.uint8)[levels].tobytes().decode()
