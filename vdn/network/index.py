"""The related nodes as arrays, and the index of their pairs by class: what a look-up reads in place of every view."""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.appearance import Appearance
from vdn.network.relations import UNRELATED, Shape, alone, class_of, in_steps, relate

# A pair of one view: its class, or -1, and its features in steps.
FILED = np.dtype([("number", np.int32), ("features", np.int16, (4,)), ("origin", np.complex64), ("unit", np.complex64)])
# What is read of an entry that passes the look-up: a bit for each of its view's points that lies on the pair itself;
# its viewpoint among all of the library's; its frame, as the origin and the inverse of the unit; and the ln of its
# node's weight.
ENTRY = np.dtype(
    [
        ("own", np.uint64),
        ("viewpoint", np.int32),
        ("origin", np.complex64),
        ("inverse", np.complex64),
        ("log_weight", np.float32),
    ]
)

ON_ARC, ON_LINE, ALONG = 0.03, 0.045, 0.3  # diameters from an element to a point on it, and the sine of their angle


# A node whose structure is one of the `RELATIONS`. Its weight is its prior over the one that its views gave it, or 0
# where matching cannot reach it.
RELATED = np.dtype([("relation", np.int32), ("object", np.int32), ("prior", float), ("weight", float)])
# An edge into one. Its ends are numbered with the related nodes after all others, and a specialization has no link.
LINK = np.dtype([(name, np.int32) for name in ("successor", "parent", "link", "slot")])


class RelatedNodes(NamedTuple):
    """The nodes whose elements need not meet. Their occurrences are in the `Index`."""

    nodes: np.ndarray  # `RELATED`
    links: np.ndarray  # `LINK`s


class Index(NamedTuple):
    """The occurrences of the related nodes, sorted by class and then by their first feature. Each is an entry."""

    start: np.ndarray  # by class: its run of entries
    features: np.ndarray  # (4, entries) in steps
    entries: np.ndarray  # `ENTRY`s
    node: np.ndarray  # that holds it, among the related nodes
    pair: np.ndarray  # (entries, 2) rows of its object's `seen`; an arc alone is there twice


def filed(seen: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """How each pair (m, 2) of elements, of a view or of a picture, is `FILED`."""
    _file(seen, np.ascontiguousarray(pairs, np.int32), rows := np.zeros(len(pairs), FILED))
    return rows


def in_order(rows: np.ndarray) -> np.ndarray:
    """The order of `FILED` pairs in an `Index`."""
    return np.lexsort((rows["features"][:, 0], rows["number"].astype(np.int16)))  # short keys sort in linear time


def points_on(appearance: Appearance, pairs: np.ndarray) -> np.ndarray:
    """For each pair, a bit for each of its view's points that lies along it."""
    on, zoom = np.zeros(len(appearance.seen), np.uint64), float(appearance.viewpoints["zoom"].max(initial=1))
    _mark_points(appearance.seen, appearance.points, ON_LINE / zoom**2, on)
    return on[pairs[:, 0]] | on[pairs[:, 1]]


@inner
def _shape(element: Any) -> Shape:
    return Shape(element.centre + 0j, element.axis + 0j, element.roundness + 0.0)


@kernel
def _file(seen: np.ndarray, pairs: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(pairs)):
        a, b, row = _shape(seen[pairs[i, 0]]), _shape(seen[pairs[i, 1]]), rows[i]
        related = alone(a) if pairs[i, 0] == pairs[i, 1] else relate(a, b)
        row.number = -1
        if related.relation != UNRELATED:
            for k in range(4):
                row.features[k] = in_steps(related, k)
            row.number = class_of(related.relation, in_steps(related, 0), in_steps(related, 1))
            row.origin, row.unit = related.origin, related.unit


@kernel
def _mark_points(seen: np.ndarray, points: np.ndarray, near_line: float, on: np.ndarray) -> None:
    """For each element, set a bit for each point of its view that lies along it."""
    for i in range(len(seen)):
        element, half = seen[i], abs(seen[i].axis)
        back = element.axis.conjugate() / half
        for k in range(points.shape[1]):
            point = points[element.viewpoint, k]
            at = (complex(point.x, point.y) - element.centre) * back
            if element.roundness:
                near = abs(math.hypot(at.real, at.imag / element.roundness) - half) < ON_ARC
            else:
                near = abs(at.imag) < near_line and abs(at.real) < half + near_line / 2
                near = near and abs(math.cos(point.normal) * back.real - math.sin(point.normal) * back.imag) < ALONG
            on[i] |= np.uint64(near) << np.uint64(k)
