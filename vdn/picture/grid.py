"""Finding the segments near a point, and the points that are near one another."""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.support.buffers import filled

CELL = 8.0  # pixels
_FILED = np.dtype([("cell", np.int32), ("item", np.int32)])


class Grid(NamedTuple):
    """For each square cell of the picture, row by row, a run of `items`."""

    columns: int
    rows: int
    start: np.ndarray
    items: np.ndarray


def grid_of(segments: np.ndarray, reach: float, shape: tuple[int, ...]) -> Grid:
    """File each segment (n, 4) under every cell that may hold a point within `reach` of it."""
    columns, rows = int(shape[1] / CELL) + 1, int(shape[0] / CELL) + 1
    lines = np.ascontiguousarray(segments, float)
    filed = filled(lambda out: _cover(lines, reach, columns, rows, out), 24 * len(lines), _FILED)
    start = np.concatenate([[0], np.cumsum(np.bincount(filed["cell"], minlength=columns * rows))])
    order = np.argsort(filed["cell"].astype(np.min_scalar_type(columns * rows)), kind="stable")
    return Grid(columns, rows, start, filed["item"][order])


def near_pairs(points: np.ndarray, reach: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of points (n, 2) that lie within the reach (n,) of either."""
    grid = grid_of(np.c_[points, points], 0.0, shape)
    pairs = filled(lambda out: _pairs(grid, points, reach, out), 60 * len(points), (np.int32, 2))
    return pairs[:, 0].copy(), pairs[:, 1].copy()


@inner
def cell_range(low: float, high: float, count: int) -> tuple[int, int]:
    """The half-open range of cells, out of `count` in a row or column, that an interval touches."""
    return min(max(int(low / CELL), 0), count - 1), min(max(int(high / CELL), 0), count - 1) + 1


@kernel
def _cover(segments: np.ndarray, reach: float, columns: int, rows: int, filed: np.ndarray) -> int:
    count = 0
    for i in range(len(segments)):
        x0, y0, x1, y1 = segments[i, 0], segments[i, 1], segments[i, 2], segments[i, 3]
        nx, ny = y0 - y1, x1 - x0
        band = reach * math.sqrt(nx * nx + ny * ny) + (abs(nx) + abs(ny)) * CELL / 2
        left, right = cell_range(min(x0, x1) - reach, max(x0, x1) + reach, columns)
        top, bottom = cell_range(min(y0, y1) - reach, max(y0, y1) + reach, rows)
        for row in range(top, bottom):
            for column in range(left, right):
                if abs(nx * ((column + 0.5) * CELL - x0) + ny * ((row + 0.5) * CELL - y0)) <= band:
                    if count < len(filed):
                        filed[count].cell, filed[count].item = row * columns + column, i
                    count += 1
    return count


@kernel
def _pairs(grid: Grid, points: np.ndarray, reach: np.ndarray, pairs: np.ndarray) -> int:
    count = 0
    for a in range(len(points)):
        x, y, radius = points[a, 0], points[a, 1], reach[a]
        left, right = cell_range(x - radius, x + radius, grid.columns)
        top, bottom = cell_range(y - radius, y + radius, grid.rows)
        for row in range(top, bottom):
            for k in range(grid.start[row * grid.columns + left], grid.start[row * grid.columns + right]):
                b = grid.items[k]
                farther = radius > reach[b] or (radius == reach[b] and a < b)  # the farther-reaching one finds the pair
                if farther:
                    if count < len(pairs):
                        pairs[count, 0], pairs[count, 1] = a, b
                    count += (points[b, 0] - x) ** 2 + (points[b, 1] - y) ** 2 < radius * radius
    return count
