"""Lines and arcs in one form, and how likely each is to belong to an object."""

import numpy as np

from vdn.picture.grid import near_pairs
from vdn.picture.scene import Scene

# Points are x + iy. A line is an ellipse with no width: its `axis` runs from its middle to its head.
ELEMENT = np.dtype(
    [("centre", np.complex64), ("axis", np.complex64), ("roundness", np.float32), ("probability", np.float32)]
)

WHOLE, LARGE, STRONG = 0.7, 9.0, 3.0  # an arc is convincing from this share, major semi-axis in pixels and strength
LIKE, AROUND, CROWD = 0.2, 14.0, 4.0  # arcs within this ln of its size and so many of its radii; so many halve it
JOINED = 0.7  # the ends of a segment that was made from others are less often an edge's own


def elements_of(scene: Scene, arcs: np.ndarray) -> np.ndarray:
    """The scene's segments as `ELEMENT`s, under their own numbers, and then the arcs."""
    ends, elements = scene.tails.view(complex).reshape(-1, 2), np.zeros(len(scene.length) + len(arcs), ELEMENT)
    centres, major = arcs["centre"], abs(arcs["axis"])
    elements["centre"] = np.r_[ends.mean(axis=1), centres]
    elements["axis"] = np.r_[(ends[:, 1] - ends[:, 0]) / 2, arcs["axis"]]
    elements["roundness"][len(ends) :] = arcs["roundness"]
    # The holes of a perforated bench are as clear as any, but each has many like it nearby.
    a, b = near_pairs(np.c_[centres.real, centres.imag], AROUND * major, scene.shape)
    a, b = np.r_[a, b], np.r_[b, a]
    alike = (abs(np.log(major[a] / major[b])) < LIKE) & (abs(centres[a] - centres[b]) < AROUND * major[b])
    clear = np.minimum(arcs["share"] / WHOLE, 1) ** 2 * arcs["strength"] / (arcs["strength"] + STRONG)
    chance = clear * np.minimum(major / LARGE, 1) / (1 + (np.bincount(a[alike], minlength=len(arcs)) / CROWD) ** 2)
    elements["probability"] = np.r_[scene.probability * np.where(scene.joined, JOINED, 1), chance]
    return elements
