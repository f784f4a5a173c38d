"""Straight edges joined at corners, as a line drawing would show them. Lengths are in diameters."""

import numpy as np
from scipy.spatial import KDTree

from polyhedra.edges import Edges
from polyhedra.geometry import angle, components, cross, dot, norm, unit

SHORTEST = 0.015  # a line shorter than this is a pixel or two long, and is left out
MISS = 0.008  # how far from a line its corner may be
REACH = 0.15  # how far a line may be extended to a virtual corner, if that is less than
REACH_SHARE = 1.0  # this share of its length
SHALLOWEST = 15.0  # degrees: lines that are more nearly parallel fix no corner


def _meeting(points: np.ndarray, directions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The point nearest to some lines: the solution x of sum w (I - d d') (x - p) = 0."""
    squares = weights[:, None, None] * ((1 + 1e-9) * np.eye(3) - directions[:, :, None] * directions[:, None])
    return np.linalg.solve(squares.sum(axis=0), (squares @ points[:, :, None]).sum(axis=0))[:, 0]


def join(edges: Edges) -> tuple[np.ndarray, np.ndarray]:
    """Corners (c, 3), and the two corners (e, 2) of each edge.

    Ends that coincide are one corner. A loose end is extended to meet a line of one of its faces.
    """
    ends = edges.points.reshape(-1, 3)
    tree = KDTree(ends)
    corner = components(len(ends), tree.query_pairs(1e-9, output_type="ndarray"))
    place = ends[np.unique(corner, return_index=True)[1]]
    meeting = np.bincount(corner)[corner]
    if (meeting >= 3).all():
        return place, corner.reshape(-1, 2)

    outward = (unit(edges.along)[:, None] * [[-1], [1]]).reshape(-1, 3)
    length = np.repeat(norm(edges.along), 2)
    furthest = np.where(meeting == 1, np.minimum(REACH, np.maximum(REACH_SHARE * length, 2 * MISS)), MISS)
    a, b = tree.query_pairs(2 * REACH, output_type="ndarray").T
    shares_face = (dot(edges.normals[a // 2, :, None], edges.normals[b // 2, None]) > 0.999).any(axis=(1, 2))
    crossing = abs(angle(outward[a], outward[b]) - 90) < 90 - SHALLOWEST
    a, b = (end[shares_face & crossing & (corner[a] != corner[b])] for end in (a, b))
    # The lines pass closest after running on by s and t.
    normal, apart = cross(outward[a], outward[b]), ends[b] - ends[a]
    s, t = (dot(cross(apart, outward[end]), normal) / dot(normal, normal) for end in (b, a))
    miss = abs(dot(apart, unit(normal)))
    near = np.flatnonzero((miss < 2 * MISS) & (np.minimum(s, t) > -2 * MISS) & (s < furthest[a]) & (t < furthest[b]))

    cost = (abs(s) + abs(t) + 4 * miss)[near].round(4)
    for pair in near[np.lexsort([b[near], a[near], cost])]:
        first, second = corner[a[pair]], corner[b[pair]]
        members = np.flatnonzero((corner == first) | (corner == second))
        if first == second or len(set(members // 2)) < len(members):
            continue
        point = _meeting(ends[members], outward[members], 1 / length[members])  # short lines keep their direction
        moves = point - ends[members]
        run, off = dot(moves, outward[members]), norm(cross(moves, outward[members]))
        shortest = -np.minimum(2 * MISS, length[members] / 3)
        if off.max() < MISS and (run < furthest[members]).all() and (run > shortest).all():
            corner[members], place[first] = first, point
    used, corner = np.unique(corner, return_inverse=True)
    return place[used], corner.reshape(-1, 2)


def largest_drawing(corners: np.ndarray, lines: np.ndarray) -> float:
    """The greatest total length of three or more connected lines."""
    if len(lines) < 3:
        return 0.0
    drawing = components(len(corners), lines)[lines[:, 0]]
    lengths = np.bincount(drawing, norm(corners[lines[:, 1]] - corners[lines[:, 0]]))
    return float(lengths[np.bincount(drawing) >= 3].max(initial=0))
