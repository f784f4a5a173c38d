"""The DAG as GraphML. Attributes keep their names; those that are not text or a number become JSON."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import networkx as nx

from vdn.errors import VdnError
from vdn.network.related import relation_attributes
from vdn.query.tables import as_json
from vdn.support.files import PathLike, atomic_write

if TYPE_CHECKING:
    from vdn.api.library import Library


def write_graphml(library: Library, path: PathLike) -> None:
    network = library.network
    flat = nx.MultiDiGraph(**_flat({"unit": library.unit}))
    flat.add_nodes_from(
        (node, _flat(held | relation_attributes(node, held))) for node, held in network.nodes(data=True)
    )
    flat.add_edges_from((u, v, f"e{i}", _flat(edge)) for i, (u, v, edge) in enumerate(network.edges(data=True)))
    with atomic_write(path) as file:
        try:
            nx.write_graphml(flat, file, named_key_ids=True)
        except (ValueError, UnicodeError) as cause:
            raise VdnError(f"{path}: a name holds a character that XML cannot") from cause


def _flat(attributes: Mapping[str, Any]) -> dict[str, Any]:
    held = ((key, value) for key, value in attributes.items() if value is not None)
    return {key: value if isinstance(value, str | int | float) else as_json(value) for key, value in held}
