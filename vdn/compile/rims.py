"""Tangents to a solid's rims. They make no nodes, but they hold a pose where the straight lines are few."""

import numpy as np

from polyhedra.solid import Polyhedron

LENGTH = 0.1  # of the diameter: of each tangent, and between them
MAX_TANGENTS = 60


def rim_tangents(solid: Polyhedron) -> tuple[np.ndarray, np.ndarray]:
    """Ends (r, 2, 3) of evenly spread tangents to the sharp curved edges, and the edge that each touches."""
    middles, along = solid.edges.mean(axis=1), solid.edges[:, 1] - solid.edges[:, 0]
    lengths = np.linalg.norm(along, axis=1) / solid.diameter
    first, second = solid.corners[solid.lines.T]
    offsets, lines = middles[:, None] - first, second - first
    nearest = ((offsets * lines).sum(axis=2) / (lines * lines).sum(axis=1)).clip(0, 1)
    apart = np.linalg.norm(offsets - nearest[..., None] * lines, axis=2).min(axis=1, initial=np.inf) / solid.diameter
    curved = np.flatnonzero(~solid.smooth & (apart > 0.015))
    chosen: list[int] = []
    for edge in curved[np.argsort(-lengths[curved].round(6), kind="stable")]:  # wide curves have the longest chords
        spaced = np.linalg.norm(middles[chosen] - middles[edge], axis=1) > LENGTH * solid.diameter
        if len(chosen) < MAX_TANGENTS and spaced.all():
            chosen.append(edge)
    half = along[chosen] / lengths[chosen, None] * LENGTH / 2
    return np.stack([middles[chosen] - half, middles[chosen] + half], axis=1), np.array(chosen, int)
