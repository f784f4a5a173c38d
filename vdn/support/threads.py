"""The threads that share one picture's work. Kernels release the GIL, and results come back in order."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

USEFUL = 4  # threads, by default at most: the steps between the batches run on one
SMALLEST_SHARE = 40  # rows that are worth waking a thread for


def cores() -> int:
    """How many cores this process may use."""
    return os.process_cpu_count() or 1


class Threads:
    def __init__(self, count: int | None = None) -> None:
        self.count = count or min(cores(), USEFUL)
        self._pool = ThreadPoolExecutor(self.count - 1) if self.count > 1 else None  # its threads end with it

    def map[T, R](self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """The caller takes its own share, from the front, while the others work from the back."""
        if self._pool is None or len(items) < 2:
            return [function(item) for item in items]
        futures = [self._pool.submit(function, item) for item in items[:0:-1]][::-1]
        rest = zip(items[1:], futures, strict=True)
        return [function(items[0]), *(function(item) if future.cancel() else future.result() for item, future in rest)]

    def share[R](self, function: Callable[[np.ndarray], R], rows: np.ndarray) -> list[R]:
        """Run a kernel on runs of rows."""
        runs = min(self.count, len(rows) // SMALLEST_SHARE)
        return self.map(function, np.array_split(rows, runs)) if runs > 1 else [function(rows)]
