"""One self-contained page: its style, its script and the network as JSON."""

from __future__ import annotations

import json
from importlib import resources
from string import Template
from typing import TYPE_CHECKING, Any

import numpy as np

from vdn.explore.figures import example, sketch
from vdn.network.density import BINS, LOG_RATIO
from vdn.network.graph import combinations, generalization
from vdn.support.files import PathLike, atomic_write

if TYPE_CHECKING:
    from vdn.api.library import Library

_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def write_page(library: Library, path: PathLike, title: str = "Network") -> None:
    template, style, script = (
        (resources.files("vdn.explore") / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    # With no "<" in it, no name can end the element that holds the data.
    data = json.dumps(_data(library) | {"title": title}, separators=(",", ":")).replace("<", "\\u003c")
    with atomic_write(path) as file:
        file.write(Template(template).substitute(style=style, script=script, data=data).encode())


def _data(library: Library) -> dict[str, Any]:
    """Nodes go by their numbers in the frozen network, where the structural ones come first."""
    graph, nodes, ids = library.network, library.frozen.nodes, library.frozen.labels["ids"]
    number = {node: i for i, node in enumerate(ids)}
    feature_sets: dict[tuple, int] = {}
    structures = [
        graph.nodes[node]["structure"]._asdict()
        | {
            "points": example(graph, node).tolist(),
            "family": nodes.specialization_start[i : i + 2].tolist(),
            "links": [[[number[p] for p in link.parents], link.maps] for link in combinations(graph, node)],
        }
        for i, node in enumerate(ids[: len(nodes.size)])
    ]
    # A bin is one character: the root of its share of the fullest bin, in 64 steps. That is enough to plot.
    levels = np.rint(63 * np.sqrt(nodes.densities / nodes.densities.max(axis=1, keepdims=True))).astype(np.uint8)
    return {
        "objects": [{"name": name, "lines": sketch(s).reshape(-1, 4).tolist()} for name, s in library.solids.items()],
        "structures": structures,
        "id": ids,
        "name": library.frozen.labels["names"],
        "prior": nodes.prior.round(3).tolist(),
        "object": nodes.object.tolist(),
        "parent": [number.get(generalization(graph, node), -1) for node in ids],  # type: ignore[arg-type]
        "features": [feature_sets.setdefault(graph.nodes[node]["features"], len(feature_sets)) for node in ids],
        "featureSets": list(feature_sets),
        "featureStart": nodes.feature_start.tolist(),
        "densities": np.frombuffer(_DIGITS, np.uint8)[levels].tobytes().decode(),
        "digits": _DIGITS.decode(),
        "bins": BINS,
        "logRatio": LOG_RATIO,
    }
