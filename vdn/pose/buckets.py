"""Finding the pieces that lie on a point, without trying them all."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, nested
from vdn.pose.pieces import BEYOND, bounds

MOST_COLUMNS = 48


class Buckets(NamedTuple):
    """The pieces of edges, sorted into square cells, row by row. A border of empty cells lies around them."""

    left: float
    top: float
    side: float
    columns: int
    rows: int
    start: np.ndarray
    order: np.ndarray


@nested
def bucketed(pieces: np.ndarray, apart: float) -> Buckets:
    """Cells so large that a piece that passes within `apart` of a point has its middle in the nine around that."""
    left, top, right, bottom = bounds(pieces) if len(pieces) else (0.0, 0.0, 0.0, 0.0)
    side = max(right - left, bottom - top) / MOST_COLUMNS
    for piece in pieces:
        side = max(side, (piece.length / 2 + apart + 1) * (piece.kind < BEYOND))
    side = max(side, apart)
    left, top, columns, rows = (
        left - 2 * side,
        top - 2 * side,
        int((right - left) / side) + 5,
        int((bottom - top) / side) + 5,
    )
    start, cells, order = (
        np.zeros(columns * rows + 1, np.int32),
        np.empty(len(pieces), np.int32),
        np.empty(len(pieces), np.int32),
    )
    for p in range(len(pieces)):
        cells[p] = int((pieces[p].v - top) / side) * columns + int((pieces[p].u - left) / side)
        start[cells[p]] += pieces[p].kind < BEYOND
    for cell in range(columns * rows):
        start[cell + 1] += start[cell]
    for p in range(len(pieces) - 1, -1, -1):
        if pieces[p].kind < BEYOND:
            start[cells[p]] -= 1
            order[start[cells[p]]] = p
    return Buckets(left, top, side, columns, rows, start, order)


@inlined
def around(buckets: Buckets, u: float, v: float, row: int) -> tuple[int, int]:
    """The run of `order` in the three cells about a point's column, in the row above it (-1), its own (0) or below."""
    x, y = (u - buckets.left) / buckets.side, (v - buckets.top) / buckets.side
    if not (1 <= x < buckets.columns - 1 and 1 <= y < buckets.rows - 1):
        return 0, 0
    cell = (int(y) + row) * buckets.columns + int(x)
    return int(buckets.start[cell - 1]), int(buckets.start[cell + 2])
