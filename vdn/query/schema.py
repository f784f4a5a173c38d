"""The labels, relationships and properties that a Cypher query can use, read off the tables that make the database."""

import re
from typing import NamedTuple

from vdn.network.freeze import freeze
from vdn.network.graph import new_network
from vdn.query import tables

_ENDS = re.compile(r"FROM (\w+) TO (\w+)")
_PROPERTY = re.compile(r"(?:^|, )([a-z_]+) (\w+(?:\(.*?\))?(?:\[\])*)")  # a STRUCT has its fields in brackets


class Label(NamedTuple):
    name: str
    ends: tuple[str, str] | None
    """The labels that a relationship runs from and to. None for a label of nodes."""
    properties: dict[str, str]
    """Each one's type in Cypher."""


def schema() -> list[Label]:
    """It is the same for every library. `Step` and its relationships exist only in a query that has a derivation.

    >>> {label.name: label.ends for label in vdn.query.schema()}["DESCRIBES"]
    ('Node', 'Object')
    """
    empty = freeze(new_network())
    labels = []
    for name, columns, _ in (*tables.network_tables(empty, views=True), *tables.derivation_tables([])):
        ends = _ENDS.match(columns)
        labels.append(Label(name, (ends[1], ends[2]) if ends else None, dict(_PROPERTY.findall(columns))))
    return sorted(labels, key=lambda label: label.ends is not None)
