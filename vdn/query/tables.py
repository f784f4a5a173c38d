"""The graph's schema and rows. A property has the name and the value that it has in the networkx DAG."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx

from vdn.network.arrays import Frozen
from vdn.network.freeze import thaw
from vdn.network.graph import COMBINES_INTO, SPECIALIZES_TO, generalization
from vdn.network.models import Model
from vdn.network.related import is_related, relation_attributes
from vdn.network.relations import Relation
from vdn.network.structure import Structure
from vdn.network.views import view_directions
from vdn.query.views import view_numbers
from vdn.report.results import Step
from vdn.support.text import as_json

type Row = Sequence[Any]

# From nodes to the views that show them. They have many times the rows of all the rest, so few queries should wait.
VIEW_LINKS = SHOWN_IN, PAINTED_IN = "SHOWN_IN", "PAINTED_IN"


class Table(NamedTuple):
    name: str
    columns: str
    """Those of a relationship start with FROM, and its rows with the keys of its two ends."""
    rows: Iterable[Row]


def network_tables(network: Frozen, views: bool = False) -> list[Table]:
    """`views` adds the `VIEW_LINKS`."""
    graph = thaw(network)
    models = graph.graph["objects"]
    structural = {node: held for node, held in graph.nodes(data=True) if generalization(graph, node) is None}
    structures = {node: as_figure(held["structure"]) for node, held in structural.items()}
    entries = list(_entries(network))
    directions, shares = view_directions()
    return [
        Table(
            "Object",
            "name STRING PRIMARY KEY, unit STRING, diameter DOUBLE, centre DOUBLE[], corners DOUBLE[][], "
            "lines INT64[][], symmetries DOUBLE[][][], spin DOUBLE[]",
            (
                (
                    s.name,
                    s.unit,
                    s.diameter,
                    s.centre,
                    s.corners,
                    s.lines,
                    s.symmetries,
                    s.spin if s.spin.any() else None,
                )
                for s in (model.solid for model in models.values())
            ),
        ),
        Table(
            "Node",
            "id STRING PRIMARY KEY, name STRING, object STRING, prior DOUBLE, "
            "structure STRUCT(elements INT64[][], turns INT64[], parallels INT64[]), automorphisms INT16[][], "
            "features STRUCT(kind STRING, first INT64, second INT64)[], densities FLOAT[][], "
            "occurrences INT32[][], shares FLOAT[], relation STRING, kinds STRING[], bounds DOUBLE[][]",
            (_node(node, held) for node, held in graph.nodes(data=True)),
        ),
        Table(
            COMBINES_INTO,
            "FROM Node TO Node, kind STRING, link STRING, slot INT64, element_map INT64[]",
            ((u, v, e["kind"], e["link"], e["slot"], e["element_map"]) for u, v, e in _links(graph, COMBINES_INTO)),
        ),
        Table(
            SPECIALIZES_TO,
            "FROM Node TO Node, kind STRING",
            ((u, v, e["kind"]) for u, v, e in _links(graph, SPECIALIZES_TO)),
        ),
        Table("DESCRIBES", "FROM Node TO Object", (row for row in graph.nodes(data="object") if row[1] is not None)),
        Table(
            "Element",
            "id STRING PRIMARY KEY, number INT64, tail INT64, head INT64, parallel INT64, kind STRING",
            (
                (f"{node}@{i}", i, *s.elements[i], s.parallels[i], kind)
                for node, s in structures.items()
                for i, kind in enumerate(relation_attributes(node, structural[node])["kinds"])
            ),
        ),
        Table(
            "HAS_ELEMENT",
            "FROM Node TO Element",
            ((node, f"{node}@{i}") for node, s in structures.items() for i in range(s.size)),
        ),
        Table(
            "MEETS",
            "FROM Element TO Element, junction INT64, turn INT64",
            (row for node, s in structures.items() for row in _joints(node, s)),
        ),
        Table(
            "MAPS_TO",
            "FROM Element TO Element, link STRING, slot INT64, reversed BOOL",
            (
                (f"{u}@{i}", f"{v}@{d >> 1}", edge["link"], edge["slot"], bool(d & 1))
                for u, v, edge in _links(graph, COMBINES_INTO)
                for i, d in enumerate(edge["element_map"])
            ),
        ),
        Table(
            "Extension",
            "number INT64 PRIMARY KEY, first STRING, second STRING, successor STRING, "
            "first_map INT64[], second_map INT64[], link STRING",
            entries,
        ),
        Table(
            "ENTERS",
            "FROM Node TO Extension, slot INT64",
            ((entry[1 + slot], entry[0], slot) for entry in entries for slot in (0, 1)),
        ),
        Table("YIELDS", "FROM Extension TO Node", ((entry[0], entry[3]) for entry in entries)),
        Table(
            "View",
            "number INT64 PRIMARY KEY, direction DOUBLE[], share DOUBLE",
            zip(range(len(shares)), directions, shares, strict=True),
        ),
        Table(
            "SEEN_FROM",
            "FROM Object TO View, lines INT16[]",
            (
                (name, view, shown.nonzero()[0])
                for name, model in models.items()
                for view, shown in enumerate(model.aspects)
            ),
        ),
        *_appearance_tables(models),
        *(_view_tables(graph) if views else ()),
    ]


def _view_tables(graph: nx.MultiDiGraph) -> list[Table]:
    def rows(related: bool) -> Iterator[Row]:
        nodes = (node for node, held in graph.nodes(data=True) if is_related(held) == related)
        for node, numbers in view_numbers(graph, nodes):
            prefix = f"{graph.nodes[node]['object']}@" if related else ""
            yield from ((node, f"{prefix}{number}") for number in numbers.tolist())

    return [
        Table(SHOWN_IN, "FROM Node TO View", rows(related=False)),
        Table(PAINTED_IN, "FROM Node TO Viewpoint", rows(related=True)),
    ]


def _appearance_tables(models: Mapping[str, Model]) -> list[Table]:
    """The painted views, and the lines and arcs that were found in them."""
    viewpoints = {name: model.appearance.viewpoints for name, model in models.items()}
    seen = {name: model.appearance.seen for name, model in models.items()}
    return [
        Table(
            "Viewpoint",
            "id STRING PRIMARY KEY, object STRING, number INT64, rotation DOUBLE[][], direction DOUBLE[], "
            "share DOUBLE, distance DOUBLE",
            (
                (f"{name}@{i}", name, i, R, -R[2], own["share"][i].item(), own["distance"][i].item())
                for name, own in viewpoints.items()
                for i, R in enumerate(own["rotation"].astype(float))
            ),
        ),
        Table(
            "PAINTED_FROM",
            "FROM Object TO Viewpoint",
            ((name, f"{name}@{i}") for name, own in viewpoints.items() for i in range(len(own))),
        ),
        Table(
            "Seen",
            "id STRING PRIMARY KEY, object STRING, number INT64, kind STRING, centre DOUBLE[], axis DOUBLE[], "
            "roundness DOUBLE",
            (
                (f"{name}@{i}", name, i, "arc" if roundness else "line", (c.real, c.imag), (a.real, a.imag), roundness)
                for name, own in seen.items()
                for i, (c, a, roundness) in enumerate(own[["centre", "axis", "roundness"]].tolist())
            ),
        ),
        Table(
            "SHOWS",
            "FROM Viewpoint TO Seen",
            (
                (f"{name}@{viewpoint}", f"{name}@{i}")
                for name, own in seen.items()
                for i, viewpoint in enumerate(own["viewpoint"].tolist())
            ),
        ),
    ]


def as_figure(structure: Structure | Relation) -> Structure:
    """A relation is stored as elements that share no junction, so that queries on `structure` serve for both."""
    if isinstance(structure, Structure):
        return structure
    return Structure(tuple((2 * i, 2 * i + 1) for i in range(structure.size)), (), tuple(range(structure.size)))


def derivation_tables(steps: Sequence[Step]) -> list[Table]:
    return [
        Table(
            "Step",
            "number INT64 PRIMARY KEY, node STRING, name STRING, kind STRING, link STRING, parents INT64[], "
            "segments DOUBLE[][], probability DOUBLE, roundness DOUBLE[]",
            ((number, *step) for number, step in enumerate(steps)),
        ),
        Table(
            "LEADS_TO",
            "FROM Step TO Step, slot INT64",
            ((parent, number, slot) for number, step in enumerate(steps) for slot, parent in enumerate(step.parents)),
        ),
        Table("MATCHES", "FROM Step TO Node", ((number, step.node) for number, step in enumerate(steps))),
    ]


def _node(node: str, held: dict[str, Any]) -> Row:
    plain = (held[key] for key in ("densities", "occurrences", "shares"))
    structure, features = _structs(as_figure(held["structure"])), _structs(held["features"])
    added = relation_attributes(node, held)
    first = node, held["name"], held["object"], held["prior"], structure, held["automorphisms"], features
    return *first, *plain, added["relation"], _structs(added["kinds"]), added["bounds"]


@functools.lru_cache(maxsize=64)
def _structs(value: tuple[Any, ...]) -> str:
    """Named tuples and words as ladybug reads structs and lists: JSON without the quotes."""
    return as_json(value).replace('"', "")


def _links(graph: nx.MultiDiGraph, kind: str) -> Iterator[Row]:
    return (edge for edge in graph.edges(data=True) if edge[2]["kind"] == kind)


def _joints(node: str, structure: Structure) -> Iterator[Row]:
    for (a, b), turn in zip(structure.joints, structure.turns, strict=True):
        yield f"{node}@{a >> 1}", f"{node}@{b >> 1}", structure.elements[a >> 1][a & 1], turn


def _entries(network: Frozen) -> Iterator[Row]:
    table, ids, links = network.table, network.labels["ids"], [*network.labels["links"], None]
    columns = (column.tolist() for column in (table.parents, table.successor, table.maps, table.link))
    for number, ((first, second), successor, maps, link) in enumerate(zip(*columns, strict=True)):
        yield number, ids[first], ids[second], ids[successor], *([d for d in m if d >= 0] for m in maps), links[link]


def as_csv(row: Row) -> str:
    """An empty field is null, and `""` the empty text."""
    texts = (value if value is None or isinstance(value, str) else as_json(value) for value in row)
    return ",".join("" if text is None else '"' + text.replace('"', '""') + '"' for text in texts) + "\n"
