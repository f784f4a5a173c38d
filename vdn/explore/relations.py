"""The related nodes, as the page shows them: a relation's classes are the cells of its density, each with an example.

Points are complex numbers, x + iy with y down.
"""

from collections import defaultdict
from typing import Any

import networkx as nx
import numpy as np

from vdn.explore.figures import SIDE
from vdn.network.graph import generalization
from vdn.network.related import bounds_of, class_number, is_related, share_of_views
from vdn.network.relations import CLASSES

type Node = dict[str, Any]  # a node's attributes
type Classes = dict[int, dict[str, Node]]  # by class and by object, that object's own node

TRIED = 50  # occurrences of a class, for its example


def relations_in(graph: nx.MultiDiGraph) -> dict[str, Classes]:
    """Each relation's id, with its classes."""
    found: dict[str, Classes] = {}
    for node, held in graph.nodes(data=True):
        if is_related(held) and class_number(node) is None and generalization(graph, node) is None:
            classes: Classes = defaultdict(dict)
            for general in graph[node]:
                if (number := class_number(general)) is not None:
                    for own in (graph.nodes[n] for n in graph[general] if len(graph.nodes[n]["shares"])):
                        classes[number][own["object"]] = own
            found[node] = dict(sorted(classes.items()))
    return found


def priors_by_object(classes: Classes) -> dict[str, np.ndarray]:
    """For each object that shows a relation, its prior in each of the classes."""
    found: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(classes)))
    for i, objects in enumerate(classes.values()):
        for name, own in objects.items():
            found[name][i] = own["prior"]
    return dict(sorted(found.items()))


def share_showing(graph: nx.MultiDiGraph, classes: Classes, name: str) -> float:
    """The share of an object's views that show a relation in any class."""
    rows = np.concatenate([objects[name]["occurrences"] for objects in classes.values() if name in objects])
    return share_of_views(graph.graph["objects"][name].appearance, rows)


def drawings(graph: nx.MultiDiGraph, classes: Classes) -> dict[str, Any]:
    """Each class's `cells`, `bounds` and `examples`, and the example that stands for the relation, its `shapes`."""
    examples, merits = [], []
    for objects in classes.values():
        own = max(objects.values(), key=lambda own: own["prior"])
        elements = graph.graph["objects"][own["object"]].appearance.seen[own["occurrences"][:TRIED]]
        legibility = _legibility(elements)
        examples.append(_fitted(elements[legibility.argmax()]))
        merits.append(legibility.max() * sum(own["prior"] for own in objects.values()) ** 0.5)
    return {
        "cells": [divmod(number % CLASSES**2, CLASSES) for number in classes],
        "bounds": [np.round(bounds_of(number), 2).tolist() for number in classes],
        "examples": examples,
        "shapes": examples[np.argmax(merits)] if examples else [],
    }


def _legibility(elements: np.ndarray) -> np.ndarray:
    """For each row of `SEEN` elements, how large its smallest is in the drawing. A circle would not pass for an arc."""
    radii, roundness = abs(elements["axis"]), elements["roundness"]
    extent = abs(elements["centre"][:, 0] - elements["centre"][:, -1]) + 2 * radii.max(axis=1)
    return (radii * np.where(roundness > 0, 1 - abs(2 * roundness - 1) ** 2 + 0.1, 1)).min(axis=1) / extent


def _fitted(elements: np.ndarray) -> list[list[float]]:
    """Each element in the square: its centre's x and y, its axis's x and y, and its roundness."""
    centres, axes, roundness = elements["centre"], elements["axis"], elements["roundness"]
    reach = np.c_[np.hypot(axes.real, roundness * axes.imag), np.hypot(axes.imag, roundness * axes.real)]
    middles = np.c_[centres.real, centres.imag]
    low, high = (middles - reach).min(axis=0), (middles + reach).max(axis=0)
    scale = SIDE / (high - low).max()
    placed = np.c_[(middles - (low + high) / 2) * scale + SIDE / 2, axes.real * scale, axes.imag * scale]
    return [
        [*row, round(r, 2)] for row, r in zip(np.rint(placed).astype(int).tolist(), roundness.tolist(), strict=True)
    ]
