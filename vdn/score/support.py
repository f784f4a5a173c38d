"""How well the picture supports each piece of a pose's edges."""

import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.models import Shapes
from vdn.picture.pixels import Pixels
from vdn.pose.buckets import Buckets, around, bucketed
from vdn.pose.pieces import BEYOND, DOUBLED, OPEN, coincide, visible_pieces
from vdn.pose.steps import FLANK, PROFILE, find_steps

JUDGED = 5  # pixels on either side of an edge in which its evidence is sought


@kernel
def supported_pieces(shapes: Shapes, solid: int, pixels: Pixels, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pose's visible pieces, each with its support from 0 to 1, and the `PROFILE` across each."""
    noise = pixels.noise
    pieces = visible_pieces(shapes, solid, pose, pixels.camera, noise)
    profiles = np.empty((len(pieces), 2 * (JUDGED + FLANK) + 1), PROFILE)
    find_steps(pixels, pose, 1.0, pieces, profiles)
    for piece in pieces:
        # A step supports an edge if it stands clear of the grain and of what lies beside it, and is in its place.
        clear = piece.strength**2 / (piece.strength**2 + (1 + piece.beside**2) / 2)
        piece.support = clear * math.exp(-0.5 * (piece.offset / noise.on_edge) ** 2)
    _count_once(pieces, bucketed(pieces, JUDGED), noise.resolved)
    return pieces, profiles


@inner
def _count_once(pieces: np.ndarray, buckets: Buckets, apart: float) -> None:
    """Of pieces that coincide, leave the best open. One that has another within its profile is crowded."""
    for p in range(len(pieces)):
        piece = pieces[p]
        piece.crowded = 0.0
        for row in range(-1, 2 if piece.state == OPEN else -1):
            low, high = around(buckets, piece.u, piece.v, row)
            for o in buckets.order[low:high]:
                if pieces[o].stretch != piece.stretch and coincide(pieces, p, pieces, o, JUDGED):
                    piece.crowded = max(piece.crowded, 0.5)
                    if coincide(pieces, p, pieces, o, apart):
                        better = pieces[o].support > piece.support and pieces[o].state == OPEN
                        piece.state, piece.crowded = DOUBLED if better or piece.kind == BEYOND else piece.state, 1.0
