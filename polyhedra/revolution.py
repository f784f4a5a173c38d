"""Solids of revolution: their axis, and whether they are the same either way up. Lengths are in diameters."""

import numpy as np

from polyhedra.distances import nearest_segments, unturned
from polyhedra.geometry import SKEW, across, area_vectors, cross, norm, unit
from polyhedra.symmetry import TOLERANCE

OUT_OF_ROUND = 0.007  # how far the surface may be from its profile. A disc of 20 sides just passes.
MERIDIANS = 0.1 + 2.39996 * np.arange(7)  # radians: steps of the golden angle never fall in with a pattern of holes
SLANT = 0.3  # the sine of the angle by which an edge may leave its circle about the axis
BLEMISH = 0.03  # the total length of the edges that may leave it by more


def _axis(corners: np.ndarray) -> np.ndarray:
    """The axis a about which turning moves the surface least: it minimises the integral of (a · (p × n))²."""
    areas = area_vectors(corners)
    middles = (corners + corners[:, [1, 2, 0]]) / 2  # of the sides, which integrate a quadratic exactly
    moments = (cross(middles, unit(areas)[:, None]) * np.sqrt(norm(areas))[:, None, None]).reshape(-1, 3)
    axis = np.linalg.eigh(moments.T @ moments)[1][:, 0]
    return axis * np.sign(axis @ SKEW)


def _profile(corners: np.ndarray, axis: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """Segments (k, 2, 3) of (radius, height, 0), where the surface is cut from the axis towards `outward`."""
    tails, heads = corners, corners[:, [1, 2, 0]]
    before, after = tails @ cross(axis, outward), heads @ cross(axis, outward)
    cut = (before > 0) != (after > 0)  # two sides of a triangle, or none
    share = before[cut] / (before[cut] - after[cut])
    ends = (tails[cut] + share[:, None] * (heads[cut] - tails[cut])).reshape(-1, 2, 3)
    ends = ends[(ends @ outward).max(axis=1) > 0]
    return np.stack([np.maximum(ends @ outward, 0), ends @ axis, np.zeros(ends.shape[:2])], axis=-1)


def _furthest(points: np.ndarray, segments: np.ndarray) -> float:
    return float(nearest_segments(points.reshape(-1, 3), segments)[0].max(initial=0))


def find_revolution(corners: np.ndarray, sharp: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The axis (3,) of a solid of revolution, and its rotations (1 or 2, 3, 3): the identity, and a flip if it has one.

    The triangles' `corners` (m, 3, 3) and the ends of the `sharp` edges (e, 2, 3) are about the centre of mass.
    """
    axis = _axis(corners)
    # Every edge must run round the axis. That tells the flats and teeth that are too shallow for the profile to show.
    rims, lengths = unturned(sharp, axis), norm(sharp[:, 1] - sharp[:, 0])
    if lengths[norm(rims[:, 1] - rims[:, 0]) > SLANT * lengths].sum() > BLEMISH:
        return None
    first, second = across(axis)
    points = unturned(np.r_[np.unique(corners.reshape(-1, 3), axis=0), corners.mean(axis=1)], axis)
    for turn in MERIDIANS:
        profile = _profile(corners, axis, np.cos(turn) * first + np.sin(turn) * second)
        if _furthest(points, profile) > OUT_OF_ROUND:
            return None
    upside_down = np.array([1.0, -1.0, 1.0])
    flips = max(_furthest(points * upside_down, profile), _furthest(rims * upside_down, rims)) < TOLERANCE
    return axis, np.array([np.eye(3), 2 * np.outer(first, first) - np.eye(3)][: 1 + flips])
