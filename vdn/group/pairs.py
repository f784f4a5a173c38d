"""Pairs of elements that grouping proposes, across gaps, as the likeliest to be of one object.

A pair's promise is what its elements are worth alone, times the odds that grouping gives it. The powers are those of a
logistic fit, on generated scenes, to whether a pair led to a true pose.
"""

import numpy as np

from vdn.group.convex import convex_groups
from vdn.group.likelihood import affinities
from vdn.group.parameters import Parameters
from vdn.picture.grid import near_pairs

SHORTEST, LEAST = 9.0, 0.02  # pixels of a line, and probability of an element, that is paired
LONG, SHORTER_POWER, LONGER_POWER = 60.0, 0.7, 1.2  # an element of fewer pixels fixes its view less well
ENDLESS, ENDLESS_POWER = 200.0, 1.5  # and one of more is likelier to be the table's
REACH, FURTHEST = 1.2, 200.0  # sums of their lengths, and pixels, between the middles of two elements
ARC_LENGTH = 5.0  # radii: an arc places as well as a line of this length
LARGE_ARC = 8.0  # pixels of the major semi-axis of an arc that gives a scale alone

GROUPED = 0.1  # probability of a line that joins a convex group
SIZES = Parameters(max_diameter=200.0, max_part=100.0)  # of an object on its level of the pyramid
GAP, GAP_POWER = 0.25, 0.7  # sums of their lengths: edges of one view lie about this near, however large it is
SAME_GROUP, ODDS_POWER, SUREST = 2.6, 0.17, 0.99  # the odds within a convex group, and the power of those between two
NEAR = 10.0  # pixels of a gap that halve the promise, by proximity alone


def proposed_pairs(elements: np.ndarray, grouping: str) -> tuple[np.ndarray, np.ndarray]:
    """Pairs (m, 2) of `ELEMENT`s, an arc first, and the promise of each. A large arc also pairs with itself."""
    is_arc, centres, probability = (
        elements["roundness"] > 0,
        elements["centre"].astype(complex),
        elements["probability"],
    )
    length = abs(elements["axis"]) * np.where(is_arc, ARC_LENGTH, 2)
    usable = np.flatnonzero((length > SHORTEST) & (probability > LEAST))
    points = centres[usable].view(float).reshape(-1, 2)
    shape = tuple(points.max(axis=0, initial=0).astype(int)[::-1] + 1)
    a, b = (usable[side] for side in near_pairs(points, np.minimum(2 * REACH * length[usable], FURTHEST), shape))
    near = abs(centres[a] - centres[b]) < REACH * (length[a] + length[b])
    alone = usable[is_arc[usable] & (abs(elements["axis"][usable]) > LARGE_ARC)]
    a, b = np.r_[np.maximum(a, b)[near], alone], np.r_[np.minimum(a, b)[near], alone]

    shorter, longer = np.minimum(length[a], length[b]), np.maximum(length[a], length[b])
    promise = probability[a] * probability[b] * np.minimum(shorter / LONG, 1) ** SHORTER_POWER
    promise *= np.minimum(longer / LONG, 1) ** LONGER_POWER * np.minimum(ENDLESS / longer, 1) ** ENDLESS_POWER
    ends = centres[:, None] + (elements["axis"] * ~is_arc)[:, None] * (-1, 1)
    gaps = np.minimum.reduce([abs(ends[a, i] - ends[b, j]) for i in (0, 1) for j in (0, 1)])
    if grouping == "groper":
        grouped = ~is_arc & (length > SHORTEST) & (probability > GROUPED)
        promise *= _group_odds(ends, grouped, a, b) / (1 + (gaps / (shorter + longer) / GAP) ** 2) ** GAP_POWER
    elif grouping == "proximity":
        promise /= 1 + gaps / NEAR
    return np.c_[a, b].astype(np.int32), promise


def _group_odds(ends: np.ndarray, grouped: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """By GROPER's likelihood of the convex groups that hold two lines, which need not touch; 1 for any other pair."""
    numbers, both, odds = np.cumsum(grouped) - 1, grouped[a] & grouped[b], np.ones(len(a))
    groups = convex_groups(ends[grouped].view(float), SIZES)
    likelihood = affinities(groups, np.c_[numbers[a[both]], numbers[b[both]]])
    bounded = likelihood.clip(1 - SUREST, SUREST)
    odds[both] = np.where(likelihood == 1, SAME_GROUP, (bounded / (1 - bounded)) ** ODDS_POWER)
    return odds
