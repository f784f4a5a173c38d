"""Refining a pose on the picture's colour steps, with hidden lines removed."""

import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.models import Shapes
from vdn.verify.pieces import (
    BESIDE,
    BEYOND,
    DOUBLED,
    EDGE,
    KIND,
    LENGTH,
    NX,
    NY,
    OFFSET,
    OPEN,
    SHARPNESS,
    STATE,
    STRENGTH,
    SUPPORT,
    WIDEST,
    U,
    V,
    X,
    Y,
    Z,
    coincide,
    lay,
    look,
)  # fmt: skip
from vdn.verify.solve import WEIGHT, Pinhole, constrain, improve

EDGE_ERROR = 0.1  # pixels by which shading moves a whole edge, so that its pieces do not average out


@kernel
def refine(
    shapes: Shapes,
    solid: int,
    image: np.ndarray,
    camera: Pinhole,
    reaches: np.ndarray,
    pose: np.ndarray,
    work: np.ndarray,
) -> np.ndarray:
    """Refine `pose` in place, searching as far as each of `reaches` in turn. Returns the final pose's pieces.

    `work` (7, 7) is left as `improve` leaves it.
    """
    profile = np.empty((2 * max(WIDEST, reaches.max()) + 5, 5))
    pieces = lay(shapes, solid, pose, camera, False)
    rows = np.empty((len(pieces), 7))
    for reach in reaches:
        look(image, pose, camera, reach, 0.5 * reach + 0.3, pieces, profile)
        count = _constraints(pieces, rows)
        for step in range(2):
            improve(rows, count, camera, 0.22 * reach * (2 - step), pose, work)
    pieces = lay(shapes, solid, pose, camera, True)
    look(image, pose, camera, WIDEST - 2, 1.0, pieces, profile)
    _weigh(pieces)
    return pieces


@inner
def _constraints(pieces: np.ndarray, rows: np.ndarray) -> int:
    count, high = 0, 0
    while high < len(pieces):
        low, first, total = high, count, 0.0
        while high < len(pieces) and pieces[high, EDGE] == pieces[low, EDGE]:
            piece = pieces[high]
            high += 1
            if piece[STRENGTH] > 0:
                variance = (
                    (0.1**2 + (0.5 / piece[STRENGTH]) ** 2 + (0.25 * (1 - piece[SHARPNESS])) ** 2) * 8 / piece[LENGTH]
                )
                u, v = piece[U] + piece[OFFSET] * piece[NX], piece[V] + piece[OFFSET] * piece[NY]
                constrain(rows, count, (piece[X], piece[Y], piece[Z]), piece[NX], piece[NY], u, v, 1 / variance)
                count, total = count + 1, total + 1 / variance
        for k in range(first, count):
            rows[k, WEIGHT] /= 1 + total * EDGE_ERROR**2
    return count


@inner
def _weigh(pieces: np.ndarray) -> None:
    """Give each piece its support, from 0 to 1, and count pieces that coincide once."""
    for p in range(len(pieces)):
        clear = pieces[p, STRENGTH] ** 2 / (pieces[p, STRENGTH] ** 2 + 0.5 + 0.5 * pieces[p, BESIDE] ** 2)
        pieces[p, SUPPORT] = clear * math.exp(-0.5 * (pieces[p, OFFSET] / 0.9) ** 2)
    for p in range(len(pieces)):
        for o in range(len(pieces)):
            if pieces[p, STATE] == OPEN and pieces[o, KIND] != BEYOND and coincide(pieces, p, pieces, o, 2.0):
                better = pieces[o, SUPPORT] > pieces[p, SUPPORT] and pieces[o, STATE] == OPEN
                if pieces[o, EDGE] != pieces[p, EDGE] and (better or pieces[p, KIND] == BEYOND):
                    pieces[p, STATE] = DOUBLED
