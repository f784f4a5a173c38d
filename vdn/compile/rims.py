"""Tangents to a solid's rims. They make no nodes, but they hold a pose where the straight lines are few."""

import numpy as np

from polyhedra.solid import Polyhedron

LENGTH = 0.1  # of the diameter: of each tangent, and between them
MAX_TANGENTS = 60


def rim_tangents(solid: Polyhedron) -> tuple[np.ndarray, np.ndarray]:
    """Ends (r, 2, 3) of evenly spread tangents to the sharp curved edges, and the edge that each touches."""
    middles, along = solid.edges.mean(axis=1), solid.edges[:, 1] - solid.edges[:, 0]
    lengths = np.linalg.norm(along, axis=1) / solid.diameter
    curved = len(solid.lines) + np.flatnonzero(~solid.smooth[len(solid.lines) :])  # the first edges are the lines
    chosen: list[int] = []
    for edge in curved[np.argsort(-lengths[curved].round(6), kind="stable")]:  # wide curves have the longest chords
        spaced = np.linalg.norm(middles[chosen] - middles[edge], axis=1) > LENGTH * solid.diameter
        if len(chosen) < MAX_TANGENTS and spaced.all():
            chosen.append(edge)
    half = along[chosen] / lengths[chosen, None] * LENGTH / 2
    return np.stack([middles[chosen] - half, middles[chosen] + half], axis=1), np.array(chosen, int)
