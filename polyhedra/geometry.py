"""Small geometric steps that several stages share."""

from collections.abc import Sequence

import manifold3d
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

SKEW = np.array([0.8017837, 0.5659384, 0.2944440])  # breaks ties: along no part's axis


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=-1)


def norm(a: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(a, a))


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """As `np.cross`, whose overhead would be most of the time to load a plain solid."""
    return a.take((1, 2, 0), -1) * b.take((2, 0, 1), -1) - a.take((2, 0, 1), -1) * b.take((1, 2, 0), -1)


def unit(a: np.ndarray) -> np.ndarray:
    """Vectors scaled to length 1. A zero vector stays zero."""
    return a / np.maximum(norm(a), 1e-300)[..., None]


def angle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Degrees between unit vectors."""
    return np.degrees(np.arccos(np.clip(dot(a, b), -1, 1)))


def across(axis: np.ndarray) -> np.ndarray:
    """Two unit vectors (2, 3) at right angles to a unit axis and to each other."""
    first = unit(cross(axis, np.eye(3)[abs(axis).argmin()]))
    return np.array([first, cross(axis, first)])


def moved(points: np.ndarray, T: np.ndarray) -> np.ndarray:
    """Points (..., 3) under a transform (4, 4)."""
    return points @ T[:3, :3].T + T[:3, 3]


def area_vectors(corners: np.ndarray) -> np.ndarray:
    """Normal times area, (m, 3), of triangles (m, 3, 3)."""
    return cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def mass_of(corners: np.ndarray) -> tuple[float, np.ndarray]:
    """The volume and the centre of mass (3,) of the solid that triangles (m, 3, 3) bound."""
    cones = dot(area_vectors(corners), corners[:, 0]) / 3  # from the origin to each triangle
    return float(cones.sum()), cones @ corners.sum(axis=1) / (4 * cones.sum())


def sum_by(labels: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The sum (count, k) of the rows (n, k) that bear each label."""
    return np.stack([np.bincount(labels, column, count) for column in rows.T], axis=1)


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """The connected component of each of `count` items, given the pairs (k, 2) that are joined."""
    graph = coo_array((np.ones(len(pairs), bool), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def groups(labels: np.ndarray) -> list[np.ndarray]:
    """The indices that bear each label from 0 up."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def half_edges(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tail and head vertices of every triangle's sides. Half-edge h belongs to triangle h // 3."""
    triangles = triangles.astype(np.int64, copy=False)
    return triangles.ravel(), triangles[:, [1, 2, 0]].ravel()


def twins(triangles: np.ndarray) -> np.ndarray:
    """For each half-edge of a closed surface, the one that runs the other way."""
    tail, head = half_edges(triangles)
    twin = np.empty(len(tail), np.int64)
    twin[np.argsort(tail << 32 | head, kind="stable")] = np.argsort(head << 32 | tail, kind="stable")
    return twin


def loop_area(points: np.ndarray) -> np.ndarray:
    """Normal times area of a closed loop of points (k, 3)."""
    points = points - points[0]
    return cross(points[:-1], points[1:]).sum(axis=0) / 2


def triangulate(vertices: np.ndarray, loops: Sequence[Sequence[int]], normal: np.ndarray) -> np.ndarray:
    """Triangles (m, 3) that fill a flat polygon. Outer loops run anticlockwise about `normal`, holes clockwise."""
    if len(loops) == 1 and len(loops[0]) == 3:
        return np.array(loops)
    axis = int(abs(normal).argmax())
    plane = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
    outlines = [np.ascontiguousarray(vertices[list(loop)][:, plane]) for loop in loops]
    return np.concatenate(loops)[manifold3d.triangulate(outlines)]
