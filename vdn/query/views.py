"""The views that show a node. A library keeps only their share, so they are worked out again from its occurrences."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from vdn.compile.describe import corner_turns, line_symmetries
from vdn.compile.sample import sample_views
from vdn.errors import NetworkError
from vdn.network.graph import specializations
from vdn.network.models import Model
from vdn.network.related import is_related
from vdn.network.views import view_directions
lazy from vdn.api.library import Library


class Views(NamedTuple):
    numbers: np.ndarray
    """(k,) of `View`s for a figure, and of the object's `Viewpoint`s for a related node."""
    directions: np.ndarray
    """(k, 3) from the object's centre towards the eye, in its own frame."""
    share: float
    """Of the sphere."""


def views_showing(library: Library, node: str) -> dict[str, Views]:
    """For each object that shows a node or a specialization of it, the views that do.

    >>> shown = vdn.query.views_showing(library, vdn.query.nodes_named(library, "CORNER")[0])
    """
    graph = library.network
    if node not in graph:
        raise NetworkError(f"the network has no node with the id {node!r}; `nodes_named` gives ids")
    shown: dict[str, set[int]] = {}
    for own, numbers in view_numbers(graph, specializations(graph, node)):
        shown.setdefault(graph.nodes[own]["object"], set()).update(numbers.tolist())
    found = {}
    for name, some in sorted(shown.items()):
        numbers, painted = np.array(sorted(some), int), graph.graph["objects"][name].appearance.viewpoints
        related = is_related(graph.nodes[node])
        directions, shares = (-painted["rotation"][:, 2], painted["share"]) if related else view_directions()
        found[name] = Views(numbers, directions[numbers], float(shares[numbers].sum(dtype=float)))
    return found


def view_numbers(graph: nx.MultiDiGraph, nodes: Iterable[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Each of these nodes that has occurrences, with the numbers of the views that show one."""
    figures: dict[str, dict[str, Any]] = {}
    for node in nodes:
        held = graph.nodes[node]
        if len(held["shares"]) and is_related(held):
            seen = graph.graph["objects"][held["object"]].appearance.seen
            yield node, np.unique(seen["viewpoint"][held["occurrences"][:, 0]])
        elif len(held["shares"]):
            figures.setdefault(held["object"], {})[node] = held
    for name, own in figures.items():
        yield from _figure_views(graph.graph["objects"][name], own)


def _figure_views(model: Model, nodes: dict[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """A view shows an occurrence if it shows all its lines, and they turn at each joint as the structure does."""
    sampled, symmetries = sample_views(model), line_symmetries(model.solid, model.described)
    turns, rows = corner_turns(sampled, model.solid.lines[: model.described].ravel())
    for node, held in nodes.items():
        structure = held["structure"]
        lines = symmetries[:, held["occurrences"]].reshape(-1, structure.size)  # one of each class was kept
        shown = sampled.seen[lines].all(axis=1)
        for (a, b), wanted in zip(structure.joints, structure.turns, strict=True):
            turn = turns[rows[lines[:, a >> 1] ^ (a & 1), lines[:, b >> 1] ^ (b & 1)]]
            shown &= turn == wanted if wanted else turn != 0
        yield node, np.flatnonzero(shown.any(axis=0))
