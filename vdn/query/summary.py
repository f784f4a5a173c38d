"""What `vdn info` says of a library."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polyhedra.resting import resting_poses
from vdn.errors import VdnError
from vdn.network.arrays import Frozen
from vdn.query.alike import LookAlike, look_alikes
from vdn.query.findable import findability
from vdn.support.progress import tracked
lazy from vdn.api.library import Library

MEASURED = 10  # parts, unless others are asked for: each takes about a second


def summary(
    library: Library, least: float = 0.1, measure: int | Sequence[str] = MEASURED, progress: bool = False
) -> dict[str, Any]:
    """The parts, the network's size and sharing, and the look-alikes from at least this share of views, as JSON.

    `measure` names the parts whose `findability` is measured, or says how many are, from the first.

    >>> sizes = {part["name"]: part["size"] for part in vdn.query.summary(library, measure=0)["parts"]}
    """
    measured = _measured(library, measure, progress)
    network, nodes = library.frozen, library.frozen.nodes
    families = (nodes.object[slice(*nodes.specialization_start[n : n + 2])] for n in range(len(nodes.size)))
    users = [np.unique(family[family >= 0]) for family in families]  # the objects that show each structure
    related, links = network.related
    relations = _relations(network)
    owners = (related["object"][related["relation"] == related["relation"][n]] for n in relations)
    users += [np.unique(family[family >= 0]) for family in owners]
    counts = np.array([len(objects) for objects in users], int)
    return {
        "unit": library.unit,
        "parts": [
            {
                "name": name,
                "size": solid.size.tolist(),
                "diameter": solid.diameter,
                "edges": len(solid.lines),
                "symmetries": len(solid.symmetries),
                "spin": solid.spin.tolist() if solid.spin.any() else None,
                "viewpoints": int(np.diff(network.solids["viewpoints_start"])[number]),
                "nodes": int((nodes.object == number).sum() + (related["object"] == number).sum()),
                "resting_poses": [pose._asdict() | {"up": pose.up.tolist()} for pose in resting_poses(solid)],
                "findability": measured.get(name),
            }
            for number, (name, solid) in enumerate(library.solids.items())
        ],
        "network": {
            "nodes": len(nodes.prior) + len(related),
            "structures": len(nodes.size) + len(relations),
            "combinations": len(network.labels["links"]) + len(network.labels["related_links"]),
            "specializations": int((network.edges[:, 2] < 0).sum() + (links["link"] < 0).sum()),
            "relations": len(relations),
            "classes": int((related["object"] < 0).sum()) - len(relations),
            "related_occurrences": len(network.index.node),
            "extensions": len(network.table.link),
            "indirect_extensions": int((network.table.link < 0).sum()),
            "shared_structures": int((counts > 1).sum()),
            "objects_per_structure": float(counts.sum() / max(len(counts), 1)),
        },
        "look_alikes": [_pair(pair) for pair in look_alikes(library, least)],
    }


def _measured(library: Library, measure: int | Sequence[str], progress: bool) -> dict[str, dict[str, Any]]:
    if isinstance(measure, int):
        if measure < 0:
            raise VdnError(f"cannot measure {measure} parts")
        measure = list(library.solids)[:measure]
    names = [measure] if isinstance(measure, str) else measure
    for name in names:
        library.frozen.solid_number(name)  # a wrong name is refused before the long work
    measured = {}
    for name in tracked(names, "measuring", "part", progress and bool(names)):
        found = findability(library, name)
        hard = [trial._asdict() | {"direction": trial.direction.round(3).tolist()} for trial in found.hard]
        measured[name] = found._asdict() | {"hard": hard}
    return measured


def _pair(pair: LookAlike) -> dict[str, Any]:
    box = pair.difference and {"centre": pair.difference.centre.tolist(), "size": pair.difference.size.tolist()}
    return {"first": pair.first, "second": pair.second, "share": pair.share, "scale": pair.scale, "difference": box}


def _relations(network: Frozen) -> np.ndarray:
    """The related nodes that specialize no other, and describe no object."""
    nodes, links = network.related
    special = links["successor"][links["link"] < 0] - len(network.labels["ids"])
    return np.setdiff1d(np.flatnonzero(nodes["object"] < 0), special)
