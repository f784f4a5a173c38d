"""Output of unknown length from a kernel."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike


def filled(fill: Callable[[np.ndarray], int], guess: int, dtype: DTypeLike) -> np.ndarray:
    """All the rows that `fill` has to give. It writes as many as fit, and returns how many there are."""
    rows = np.empty(guess, dtype)
    if (count := fill(rows)) > guess:
        fill(rows := np.empty(count, dtype))
    return rows[:count]
