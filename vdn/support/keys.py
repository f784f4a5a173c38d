"""Counting in arrays of keys."""

import numpy as np


def earlier_same(keys: np.ndarray) -> np.ndarray:
    """For each key, how many earlier ones are the same."""
    order, counts = np.argsort(keys, kind="stable"), np.empty(len(keys), int)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts
