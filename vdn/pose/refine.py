"""Refining a pose on the picture's colour steps, with hidden lines removed."""

import math

import numpy as np

from polyhedra.jit import brief, inner, kernel, nested
from vdn.network.models import Shapes
from vdn.picture.noise import Noise
from vdn.picture.pixels import Pixels
from vdn.pose.buckets import Buckets, around, bucketed
from vdn.pose.pieces import ALIGNED, BEYOND, SHORTEST_PIECE, visible_pieces
from vdn.pose.spin import axis_of, undo_spin
from vdn.pose.steps import FLANK, PROFILE, find_steps
from vdn.pose.terms import ON_LINE, POSE, improve, put_on_line
from vdn.support.least_squares import new_equations

BESIDE_PULL = 1.6  # pixels by which a step is moved by one as strong beside it
SPREAD = 0.5, 0.3  # a step is sought within about this share of the reach, and these pixels
OUTLIER = 0.22, 0.05  # and is then an outlier beyond this share of the reach past one, and these pixels
OWN_STEP = 0.3  # pixels by which another edge must be nearer to a step, to take it
OWNED_WITHIN = 4  # pixels of reach: a pose that is further off cannot say which edge a step is nearest to
DOUBT, MOST_MISFIT = 12.0, 1e3  # growth of the covariance for each unit of chi-square that a step leaves


@nested
def refine(shapes: Shapes, solid: int, pixels: Pixels, pose: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """Move a pose in place, searching as many pixels from its edges as each of `reaches`, widest first.

    Returns its information: the lower triangular L (6, 6), where L Lᵀ is the inverse of the covariance of (ω, δ).
    """
    pieces, equations = edge_pieces(shapes, solid, pixels, pose), new_equations(POSE)
    misfit, count, start = 0.0, 0, pose.copy()
    for reach in reaches:
        lines = on_steps(pieces, pixels, pose, reach)
        for wider in (2, 1):
            misfit, count = improve(equations, lines, pixels.camera, pose, outlier_at(reach, wider)), len(lines)
            undo_spin(axis_of(shapes.spins, solid), pose, start)  # it would carry the pieces round with the facets
    # Where the edges fit worse than their errors allow, the model or the calibration is off, and the pose less sure.
    doubt = math.sqrt(1 + DOUBT * min(misfit / max(count - POSE, 1), MOST_MISFIT))
    for i in range(POSE):
        for j in range(POSE):
            equations.information[i, j] /= doubt
    return equations.information


@inner
def outlier_at(reach: int, wider: int) -> float:
    return wider * OUTLIER[0] * (reach - 1) + OUTLIER[1]


@brief
def edge_pieces(shapes: Shapes, solid: int, pixels: Pixels, pose: np.ndarray) -> np.ndarray:
    """The visible pieces, without the probes."""
    pieces, kept = visible_pieces(shapes, solid, pose, pixels.camera, pixels.noise), 0
    for p in range(len(pieces)):
        pieces[kept] = pieces[p]
        kept += pieces[p].kind != BEYOND
    return pieces[:kept]


@kernel
def seek_steps(pieces: np.ndarray, pixels: Pixels, pose: np.ndarray, reach: int) -> None:
    """Give each piece its best step within `reach` pixels."""
    profiles = np.empty((len(pieces), 2 * (reach + FLANK) + 1), PROFILE)
    find_steps(pixels, pose, SPREAD[0] * reach + SPREAD[1], pieces, profiles)


@brief
def on_steps(pieces: np.ndarray, pixels: Pixels, pose: np.ndarray, reach: int) -> np.ndarray:
    """The `ON_LINE`s that put the pieces on their steps."""
    seek_steps(pieces, pixels, pose, reach)
    if reach <= OWNED_WITHIN:
        _give_up_shared(pieces, bucketed(pieces, 2.0 * reach))
    lines = np.empty(len(pieces), ON_LINE)
    return lines[: _put_on_steps(pieces, pixels.noise, lines)]


@inner
def _give_up_shared(pieces: np.ndarray, buckets: Buckets) -> None:
    """A step belongs to the nearest edge. One that shows none of its own would else be drawn onto its neighbour's."""
    for piece in pieces:
        if abs(piece.offset) > OWN_STEP:
            u, v = piece.u + piece.offset * piece.nx, piece.v + piece.offset * piece.ny
            for row in range(-1, 2):
                low, high = around(buckets, piece.u, piece.v, row)
                for o in buckets.order[low:high]:
                    other = pieces[o]
                    across = (u - other.u) * other.nx + (v - other.v) * other.ny
                    along = (u - other.u) * other.ny - (v - other.v) * other.nx
                    nearer = (abs(across) < abs(piece.offset) - OWN_STEP) & (abs(along) < other.length / 2 + 1)
                    if nearer & (abs(piece.nx * other.ny - piece.ny * other.nx) < ALIGNED):
                        piece.strength = 0.0


@inner
def _put_on_steps(pieces: np.ndarray, noise: Noise, lines: np.ndarray) -> int:
    """Light moves all the steps of a stretch together, so they weigh less than their sum."""
    count, high, together = 0, 0, noise.shading**2
    while high < len(pieces):
        low, first, total = high, count, 0.0
        while high < len(pieces) and pieces[high].stretch == pieces[low].stretch:
            piece = pieces[high]
            high += 1
            if piece.strength > 0:
                # Grain moves a faint step, and so do the steps beside it: a contact shadow, texture or another edge.
                moved = noise.step_noise**2 * SHORTEST_PIECE / piece.length + (BESIDE_PULL * piece.beside) ** 2
                weight = 1 / (noise.step_floor**2 + moved / piece.strength**2)
                step = piece.u + piece.offset * piece.nx, piece.v + piece.offset * piece.ny
                put_on_line(lines[count], (piece.x, piece.y, piece.z), (piece.nx, piece.ny), step, weight)
                count, total = count + 1, total + weight
        for k in range(first, count):
            lines[k].weight /= 1 + total * together
    return count
