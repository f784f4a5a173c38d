"""The graph's schema and rows. A property has the name and the value that it has in the networkx DAG."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import orjson

from vdn.network.arrays import Frozen
from vdn.network.freeze import thaw
from vdn.network.graph import COMBINES_INTO, SPECIALIZES_TO
from vdn.network.structure import Structure
from vdn.network.views import SAMPLES, view_directions
from vdn.report.results import Step

Row = Sequence[Any]


class Table(NamedTuple):
    name: str
    columns: str
    """Those of a relationship start with FROM, and its rows with the keys of its two ends."""
    rows: Iterable[Row]


def network_tables(network: Frozen) -> list[Table]:
    graph = thaw(network)
    models, ids = graph.graph["objects"], network.labels["ids"]
    structures = {node: graph.nodes[node]["structure"] for node in ids[: len(network.nodes.size)]}
    entries = list(_entries(network))
    directions, shares = view_directions()
    return [
        Table(
            "Object",
            "name STRING PRIMARY KEY, unit STRING, diameter DOUBLE, centre DOUBLE[], corners DOUBLE[][], "
            "lines INT64[][], symmetries DOUBLE[][][]",
            (
                (s.name, s.unit, s.diameter, s.centre, s.corners, s.lines, s.symmetries)
                for s in (model.solid for model in models.values())
            ),
        ),
        Table(
            "Node",
            "id STRING PRIMARY KEY, name STRING, object STRING, prior DOUBLE, "
            "structure STRUCT(elements INT64[][], turns INT64[], parallels INT64[]), automorphisms INT16[][], "
            "features STRUCT(kind STRING, first INT64, second INT64)[], densities FLOAT[][], "
            "occurrences INT16[][], shares FLOAT[]",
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
            "id STRING PRIMARY KEY, number INT64, tail INT64, head INT64, parallel INT64",
            (
                (f"{node}@{i}", i, *s.elements[i], s.parallels[i])
                for node, s in structures.items()
                for i in range(s.size)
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
                for view, shown in enumerate(2 * np.bitwise_count(model.sights) > SAMPLES)
            ),
        ),
    ]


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
    structure, features = _structs(held["structure"]), _structs(held["features"])
    return node, held["name"], held["object"], held["prior"], structure, held["automorphisms"], features, *plain


@functools.lru_cache(maxsize=64)
def _structs(value: tuple[Any, ...]) -> str:
    """Named tuples as ladybug reads structs: JSON without the quotes."""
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


def as_json(value: Any) -> str:
    """Numbers, arrays and named tuples, with every float exact."""
    return orjson.dumps(value, lambda v: v.tolist() if isinstance(v, np.ndarray) else v._asdict(), _NUMPY).decode()


_NUMPY = orjson.OPT_SERIALIZE_NUMPY


def as_csv(row: Row) -> str:
    """An empty field is null, and `""` the empty text."""
    texts = (value if value is None or isinstance(value, str) else as_json(value) for value in row)
    return ",".join("" if text is None else '"' + text.replace('"', '""') + '"' for text in texts) + "\n"
