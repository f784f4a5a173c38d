"""The stable poses of a library's solids, as the kernels use them."""

from typing import NamedTuple

import numpy as np

from polyhedra.solid import Polyhedron
lazy from polyhedra.resting import resting_poses  # it needs scipy, which matching does without

# The direction of the model that is up, the height of its centre in diameters, and how often it comes to rest so.
REST = np.dtype([("up", float, (3,)), ("height", float), ("chance", float)])
SAME_UP = 3  # decimals


class Rests(NamedTuple):
    start: np.ndarray  # each object's rows
    rows: np.ndarray  # `REST`s, an object's likeliest first
    spins: np.ndarray  # as in `Shapes`
    extremes: np.ndarray
    diameters: np.ndarray


def rests_of(solid: Polyhedron) -> np.ndarray:
    """A `REST` for each stable pose, under each symmetry."""
    rows = []
    for up, height, chance in resting_poses(solid):
        ups = solid.symmetries[:, :3, :3] @ up
        distinct = np.unique(ups.round(SAME_UP) + 0.0, axis=0, return_index=True)[1]
        rows += [(own, height / solid.diameter, chance) for own in ups[distinct]]
    return np.array(rows, REST)
