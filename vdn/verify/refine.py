"""Refining a pose on the picture's colour steps, with hidden lines removed."""

import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.models import Shapes
from vdn.verify.pieces import BEYOND, DOUBLED, OPEN, coincide, lay, look
from vdn.verify.solve import WEIGHT, Pinhole, constrain, improve

NOISE = 0.55  # pixels by which noise moves a step of unit strength
BESIDE_PULL = 1.6  # and by which a unit step beside it does
DOUBT = 12.0  # growth of the covariance for each unit of chi-square that a constraint leaves
JUDGED = 5  # pixels on either side of an edge in which the final pose's evidence is sought
EDGE_ERROR = 0.04  # pixels by which shading moves a whole edge, so that its pieces do not average out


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
    """Refine `pose` in place, searching as far as each of `reaches`, widest first. Returns the final pose's pieces.

    `work` (7, 7) is left as `improve` leaves it.
    """
    profile = np.empty((2 * max(JUDGED, reaches[0]) + 5, 5))
    pieces = lay(shapes, solid, pose, camera, False)
    rows = np.empty((len(pieces), 7))
    misfit, count = 0.0, 0
    for reach in reaches:
        look(image, pose, camera, reach, 0.5 * reach + 0.3, pieces, profile)
        count = _constraints(pieces, rows)
        for step in range(2):
            misfit = improve(rows, count, camera, 0.22 * (reach - 1) * (2 - step) + 0.05, pose, work)
    # Where the edges fit worse than their errors allow, the model or the calibration is off, and the pose less sure.
    doubt = math.sqrt(1 + DOUBT * min(misfit / max(count - 6, 1), 1e3))
    for i in range(36):
        work[i // 6, i % 6] /= doubt
    pieces = lay(shapes, solid, pose, camera, True)
    look(image, pose, camera, JUDGED, 1.0, pieces, profile)
    _weigh(pieces)
    return pieces


@inner
def _constraints(pieces: np.ndarray, rows: np.ndarray) -> int:
    count, high = 0, 0
    while high < len(pieces):
        low, first, total = high, count, 0.0
        while high < len(pieces) and pieces[high].edge == pieces[low].edge:
            piece = pieces[high]
            high += 1
            if piece.strength > 0:
                # Noise moves a faint step, and so do the steps beside it: a contact shadow, grain or another edge.
                variance = (
                    0.03**2 + (NOISE**2 * 8 / piece.length + (BESIDE_PULL * piece.beside) ** 2) / piece.strength**2
                )
                u, v = piece.u + piece.offset * piece.nx, piece.v + piece.offset * piece.ny
                constrain(rows, count, (piece.x, piece.y, piece.z), piece.nx, piece.ny, u, v, 1 / variance)
                count, total = count + 1, total + 1 / variance
        for k in range(first, count):
            rows[k, WEIGHT] /= 1 + total * EDGE_ERROR**2
    return count


@inner
def _weigh(pieces: np.ndarray) -> None:
    """Give each piece its support, from 0 to 1, and count pieces that coincide once."""
    for p in range(len(pieces)):
        clear = pieces[p].strength ** 2 / (pieces[p].strength ** 2 + 0.5 + 0.5 * pieces[p].beside ** 2)
        pieces[p].support = clear * math.exp(-0.5 * (pieces[p].offset / 0.9) ** 2)
    for p in range(len(pieces)):
        for o in range(len(pieces)):
            if pieces[p].state == OPEN and pieces[o].kind != BEYOND and coincide(pieces, p, pieces, o, 2.0):
                better = pieces[o].support > pieces[p].support and pieces[o].state == OPEN
                if pieces[o].edge != pieces[p].edge and (better or pieces[p].kind == BEYOND):
                    pieces[p].state = DOUBLED
