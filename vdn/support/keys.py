"""Counting in arrays of keys."""

import numpy as np

from polyhedra.jit import lean

SPREAD = 0x1E3779B97F4A7C15  # odd, and without pattern


def earlier_same(keys: np.ndarray) -> np.ndarray:
    """For each integer key, how many earlier ones are the same."""
    counts = np.empty(len(keys), int)
    _count(np.array(keys, np.int64), np.full(2 << len(keys).bit_length(), -1, np.int32), counts)
    return counts


@lean
def _count(keys: np.ndarray, latest: np.ndarray, counts: np.ndarray) -> None:
    """`latest` is a hash table of the last row that had each key."""
    for row in range(len(keys)):
        slot = keys[row] * SPREAD >> 32 & len(latest) - 1
        while latest[slot] >= 0 and keys[latest[slot]] != keys[row]:
            slot = slot + 1 & len(latest) - 1
        counts[row], latest[slot] = counts[latest[slot]] + 1 if latest[slot] >= 0 else 0, row
