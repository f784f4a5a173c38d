"""Telling a scan from an exact mesh, and taking its noise out. Lengths are in diameters, roughly."""

import math

import numpy as np
from scipy.sparse import csr_array

from polyhedra.geometry import angle, area_vectors, cross, dot, norm, twins, unit
from polyhedra.jit import kernel
from polyhedra.rounds import SOFT

CRUMPLED = 0.2  # the share of a surface that is crumpled, from which it is a scan
PLAIN_BEND = 1.0  # degrees: a bend that rounding seldom makes, however small the triangles
WILD, FINE = 18.0, 0.03  # degrees of the median bend at which normals mean little, on sides up to this long
MOST_BLURS = 10
LIKE = 6.0, 18.0  # degrees: the least and the most by which the normals of one face are taken to differ
SLIVER = 6.0  # the altitude of a triangle whose normal means little, in heights of the crumple
NORMAL_STEPS, VERTEX_STEPS = 10, 15
FURTHEST, FURTHEST_CRUMPLES = 0.01, 6.0  # that a vertex is moved, and in heights of the crumple


def _bends(vertices: np.ndarray, triangles: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the surface turns to the triangle `across` each side (m, 3): positive where it is convex.

    Returns the degrees, and the height by which a vertex would have to move to undo them.
    """
    corners = vertices[triangles]
    areas, sides = area_vectors(corners), corners[:, [1, 2, 0]] - corners
    own, other = unit(areas)[:, None], unit(areas)[across]
    degrees = angle(own, other) * np.sign(dot(cross(own, other), sides))
    altitudes = 2 * np.minimum(norm(areas)[:, None], norm(areas)[across]) / (norm(sides) + 1e-300)
    return degrees, np.radians(degrees) * altitudes


def is_scan(vertices: np.ndarray, triangles: np.ndarray, gap: float) -> bool:
    """Whether much of a closed surface is crumpled: its triangles bend up on one side and down on another.

    The triangles of exact faces and rounds do not, to within `gap`, the uncertainty of a vertex.
    """
    areas = norm(area_vectors(vertices[triangles]))
    bends, heights = _bends(vertices, triangles, twins(triangles).reshape(-1, 3) // 3)
    real = abs(heights) > np.where(abs(bends) > PLAIN_BEND, gap / 10, gap / 2)
    crumpled = (real & (bends > 0)).any(axis=1) & (real & (bends < 0)).any(axis=1)
    soft = (abs(bends) < SOFT).all(axis=1) | (abs(heights) < FURTHEST).all(axis=1) & (areas < FURTHEST**2)
    return bool(areas[crumpled & soft].sum() > CRUMPLED * areas.sum())


@kernel
def _filter_normals(
    normals: np.ndarray, areas: np.ndarray, start: np.ndarray, neighbours: np.ndarray, spread: float
) -> np.ndarray:
    """Each normal as the sum of its neighbours', by area and by likeness: a bilateral filter, which keeps creases."""
    sums = np.zeros_like(normals)
    for t in range(len(normals)):
        for u in neighbours[start[t] : start[t + 1]]:
            cosine = normals[t, 0] * normals[u, 0] + normals[t, 1] * normals[u, 1] + normals[t, 2] * normals[u, 2]
            weight = areas[u] * math.exp((cosine - 1) / spread**2)  # a Gaussian in the angle
            for k in range(3):
                sums[t, k] += weight * normals[u, k]
    return sums


def _crumple(bends: np.ndarray) -> float:
    """The median of how much each triangle bends both ways, (m, 3). Noise has about its own size; a round, none."""
    return max(float(np.median(np.minimum(bends.max(axis=1), -bends.min(axis=1)))), 0.0)


def denoised(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The vertices (n, 3) of a scan with its faces smoothed and its creases kept."""
    owners, across = np.repeat(np.arange(len(triangles)), 3), twins(triangles).reshape(-1, 3) // 3
    touches = csr_array((np.ones(len(owners)), (triangles.ravel(), owners)), shape=(len(vertices), len(triangles)))
    valence = np.maximum(touches.sum(axis=1), 1)[:, None]
    is_fine, moved = np.median(norm(vertices[triangles[:, 0]] - vertices[triangles[:, 1]])) < FINE, vertices

    bends, heights = _bends(vertices, triangles, across)
    crumple = _crumple(heights)

    # Where the noise is nearly as large as the triangles, only plain blurring can bring their normals back.
    for _ in range(MOST_BLURS):
        if np.median(abs(bends)) < WILD or not is_fine:
            break
        moved = touches @ moved[triangles].mean(axis=1) / valence
        bends = _bends(moved, triangles, across)[0]

    areas, ring = area_vectors(moved[triangles]), (touches.T @ touches).tocsr()
    # Noise can tilt a sliver any way, or fold it over: it starts from its neighbours' normal.
    longest = norm(moved[triangles] - moved[triangles[:, [1, 2, 0]]]).max(axis=1)
    normals = unit(np.where((norm(areas) < SLIVER * crumple * longest / 2)[:, None], ring @ areas, areas))
    spread = math.radians(np.clip(3 * _crumple(bends), *LIKE))
    for _ in range(NORMAL_STEPS):
        normals = unit(_filter_normals(normals, norm(areas), ring.indptr, ring.indices, spread))
    # Each vertex goes towards the planes of its triangles: x += mean of n (n · c) - n nᵀ x.
    squares = (touches @ (normals[:, :, None] * normals[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    for _ in range(VERTEX_STEPS):
        offsets = np.einsum("ti,ti->t", normals, touches.T @ moved) / 3
        moved = moved + (touches @ (normals * offsets[:, None]) - np.einsum("vij,vj->vi", squares, moved)) / valence
    shifts, furthest = moved - vertices, min(FURTHEST, FURTHEST_CRUMPLES * crumple)
    return vertices + shifts * np.minimum(furthest / (norm(shifts) + 1e-300), 1)[:, None]
