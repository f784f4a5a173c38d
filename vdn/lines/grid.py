"""Finding the segments near a point."""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel

CELL = 8.0  # pixels


class Grid(NamedTuple):
    """For each square cell of the picture, row by row, a run of `items`."""

    columns: int
    rows: int
    start: np.ndarray
    items: np.ndarray


def grid_of(segments: np.ndarray, reach: float, shape: tuple[int, ...]) -> Grid:
    """File each segment (n, 4) under every cell that may hold a point within `reach` of it."""
    columns, rows = int(shape[1] / CELL) + 1, int(shape[0] / CELL) + 1
    cells, items = _cover(np.ascontiguousarray(segments, float), reach, columns, rows)
    start = np.concatenate([[0], np.cumsum(np.bincount(cells, minlength=columns * rows))])
    return Grid(
        columns, rows, start, items[np.argsort(cells.astype(np.min_scalar_type(columns * rows)), kind="stable")]
    )


@inner
def cell_range(low: float, high: float, count: int) -> tuple[int, int]:
    """The half-open range of cells, out of `count` in a row or column, that an interval touches."""
    return min(max(int(low / CELL), 0), count - 1), min(max(int(high / CELL), 0), count - 1) + 1


@kernel
def _cover(segments: np.ndarray, reach: float, columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    room = 0
    for s in segments:
        room += int((abs(s[2] - s[0]) + abs(s[3] - s[1]) + 2 * reach) / CELL + 2) * int(3 * reach / CELL + 3)
    cells, items = np.empty(room, np.int32), np.empty(room, np.int32)
    count = 0
    for i in range(len(segments)):
        x0, y0, x1, y1 = segments[i, 0], segments[i, 1], segments[i, 2], segments[i, 3]
        nx, ny = y0 - y1, x1 - x0
        band = reach * math.sqrt(nx * nx + ny * ny) + (abs(nx) + abs(ny)) * CELL / 2
        left, right = cell_range(min(x0, x1) - reach, max(x0, x1) + reach, columns)
        top, bottom = cell_range(min(y0, y1) - reach, max(y0, y1) + reach, rows)
        for row in range(top, bottom):
            for column in range(left, right):
                if abs(nx * ((column + 0.5) * CELL - x0) + ny * ((row + 0.5) * CELL - y0)) <= band and count < room:
                    cells[count], items[count] = row * columns + column, i
                    count += 1
    return cells[:count], items[:count]
