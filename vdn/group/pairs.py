"""Pairs of elements that grouping proposes, across gaps, as the likeliest to be of one object."""

import numpy as np

from vdn.picture.grid import near_pairs

SHORTEST, LEAST = 9.0, 0.02  # pixels of a line, and probability of an element, that is paired
LONG = 60.0  # pixels of an element: a shorter one fixes its view less well
REACH, FURTHEST = 1.2, 200.0  # sums of their lengths, and pixels, between the middles of two elements
ARC_LENGTH = 5.0  # radii: an arc places as well as a line of this length
LARGE_ARC = 8.0  # pixels of the major semi-axis of an arc that gives a scale alone


def proposed_pairs(elements: np.ndarray, grouping: str) -> tuple[np.ndarray, np.ndarray]:
    """Pairs (m, 2) of `ELEMENT`s, an arc first, and the promise of each. An arc also pairs with itself."""
    is_arc = elements["roundness"] > 0
    length = abs(elements["axis"]) * np.where(is_arc, ARC_LENGTH, 2)
    usable = np.flatnonzero((length > SHORTEST) & (elements["probability"] > LEAST))
    worth = elements["probability"] ** 0.5 * np.minimum(length / LONG, 1)
    points = elements["centre"][usable].astype(complex).view(float).reshape(-1, 2)
    shape = tuple(points.max(axis=0, initial=0).astype(int)[::-1] + 1)
    a, b = (usable[side] for side in near_pairs(points, np.minimum(2 * REACH * length[usable], FURTHEST), shape))
    apart = abs(elements["centre"][a] - elements["centre"][b]) / (length[a] + length[b])
    a, b, apart = a[apart < REACH], b[apart < REACH], apart[apart < REACH]
    promise = worth[a] * worth[b] / (1 + (apart / 0.6) ** 2)
    arcs = usable[is_arc[usable] & (abs(elements["axis"][usable]) > LARGE_ARC)]
    pairs = np.r_[np.c_[np.maximum(a, b), np.minimum(a, b)], np.c_[arcs, arcs]]
    return pairs.astype(np.int32), np.r_[promise, worth[arcs]]
