"""Evidence from regions: whether a colour is more like those just inside a pose's outline, or those just outside."""

from typing import Any

import numpy as np

from polyhedra.jit import inlined, inner, nested
from vdn.pose.pieces import OUTLINE, OUTSIDE

SAMPLES = 32  # places around the outline
F32 = np.float32


@nested
def palette(pieces: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Of the pieces' colours, some that are spread along the outline.

    Its rows are each sample's piece, and then the three numbers of the colour inside and of that outside.
    """
    total, walked, count, known = 1e-9, 0.0, 0, np.full((7, SAMPLES), 1e3, np.float32)
    for piece in pieces:
        total += piece.length * (piece.kind == OUTLINE and piece.state != OUTSIDE)
    for p in range(len(pieces)):
        if pieces[p].kind == OUTLINE and pieces[p].state != OUTSIDE:
            walked += pieces[p].length
            if count < SAMPLES and walked > (count + 0.5) * total / SAMPLES:
                a, b = inside[p], outside[p]
                for row, value in enumerate((F32(p), a.light, a.red, a.blue, b.light, b.red, b.blue)):
                    known[row, count] = value
                count += 1
    return known


@inner
def chance_inside(known: np.ndarray, colour: Any, piece: int) -> float:
    """A kernel estimate of P(inside | colour), from the samples that are not the piece's own neighbours."""
    within = without = F32(1e-3)
    for j in range(SAMPLES):
        other = F32(abs(known[0, j] - F32(piece)) > F32(1))
        within += other * _likeness(colour, known[1, j], known[2, j], known[3, j])
        without += other * _likeness(colour, known[4, j], known[5, j], known[6, j])
    return np.float64(within / (within + without))


@inlined
def _likeness(colour: Any, light: np.float32, red: np.float32, blue: np.float32) -> np.float32:
    a, b, c = colour.light - light, colour.red - red, colour.blue - blue
    spread = F32(1) + a * a + b * b + c * c
    return F32(1) / (spread * spread)
