"""Metric features of a pair of elements, and their probability densities.

A density is a histogram of `BINS` masses that sum to one. The angle α between two directed elements runs from 0 to π.
The length ratio s, second over first, is binned by its logarithm; the outer bins take all that lies beyond them.
"""

import functools
from typing import Literal, NamedTuple

import numpy as np

from vdn.network.structure import Structure

BINS = 32
LOG_RATIO = 2.4  # the bins cover ln s from -2.4 to 2.4
FLOOR = 0.03  # share of a density that is spread evenly, so that no measurement is impossible
KINDS: tuple[Literal["angle", "ratio"], ...] = ("angle", "ratio")
ANGLE = KINDS.index("angle")  # as the arrays hold a kind


class Feature(NamedTuple):
    kind: Literal["angle", "ratio"]
    first: int
    second: int


def bin_edges(kind: str) -> np.ndarray:
    """The `BINS + 1` edges of a density's bins: α in radians, or ln s."""
    return np.linspace(0, np.pi, BINS + 1) if kind == "angle" else np.linspace(-LOG_RATIO, LOG_RATIO, BINS + 1)


def smooth(counts: np.ndarray) -> np.ndarray:
    """Densities (..., BINS) from histograms, blurred by about the error of a measurement."""
    padded = np.concatenate([counts[..., :1], counts, counts[..., -1:]], axis=-1)
    blurred = padded[..., :-2] + 2 * counts + padded[..., 2:]
    return ((1 - FLOOR) * blurred / blurred.sum(axis=-1, keepdims=True) + FLOOR / BINS).astype(np.float32)


@functools.cache
def features_of(structure: Structure) -> tuple[Feature, ...]:
    """Features that fix a figure's shape: each element against an earlier one, parallel to it if there is one."""
    features = []
    for second in range(1, structure.size):
        first = structure.parallels[second]
        if first == second:
            first = min((a >> 1 for a, b in structure.joints if b >> 1 == second), default=0)
            features.append(Feature("angle", first, second))
        features.append(Feature("ratio", first, second))
    return tuple(features)
