"""The measures of a pose's evidence, from which `score` judges it.

The share of edge length supported is easily fooled. These measures expose what fools it: edges that coincide, that
are no stronger than what lies beside them, that run on past their corners or that are missing whole; support that lies
in one plane or one direction; and segments that cross the object's faces.
"""

import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.verify.pieces import (
    BEHIND,
    BESIDE,
    BEYOND,
    CLAIMED,
    DOUBLED,
    EDGE,
    KIND,
    LENGTH,
    NX,
    NY,
    OFFSET,
    OPEN,
    OUTLINE,
    OUTSIDE,
    SHARPNESS,
    SPUR,
    STATE,
    STRAY,
    STRENGTH,
    SUPPORT,
    X,
    Y,
    Z,
)  # fmt: skip

MEASURES = (
    "length", "support", "outline support", "crease support", "crease share", "exact support", "strong support",
    "edges found", "edges whole", "outlines missing", "creases missing", "edges partial", "short support", "worst edge",
    "offset", "strength", "beside", "sharpness", "run on", "directions", "depth",
    "doubled", "outside", "behind", "claimed", "strays", "salient strays", "run on share",
    "near misses", "spurs",
)  # fmt: skip


@kernel
def measures(pieces: np.ndarray, pixel: float, out: np.ndarray) -> None:
    """Fill `out` with `MEASURES`. `pixel` is the size of the pixels that the pieces were seen in."""
    sums = np.zeros(24)
    _by_piece(pieces, pixel, sums, out)
    _by_edge(pieces, pixel, out)
    _spread(pieces, sums, out)


@inner
def _by_piece(pieces: np.ndarray, pixel: float, states: np.ndarray, out: np.ndarray) -> None:
    outline, crease, on_outline, on_crease, exact, strong = 1.0, 1.0, 1e-3, 1e-3, 0.0, 0.0
    offset, strength, beside, sharpness, strays, salient, run_on, probes = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0
    missed, spurs = 0.0, 0.0
    for piece in pieces:
        length, support = piece[LENGTH] / pixel, piece[SUPPORT]
        if piece[KIND] < BEYOND:
            states[int(piece[STATE])] += length
        if piece[STATE] != OPEN:
            continue
        if piece[KIND] == STRAY:
            strays, salient = strays + length * math.sqrt(support), salient + length * support * support
        elif piece[KIND] == SPUR:
            spurs += support
        elif piece[KIND] == BEYOND:
            run_on, probes = run_on + support * support, probes + 1
        else:
            found = length * support
            if piece[KIND] == OUTLINE:
                outline, on_outline = outline + length, on_outline + found
            else:
                crease, on_crease = crease + length, on_crease + found
            missed += (
                length * (1 < abs(piece[OFFSET]) < 4) * piece[STRENGTH] / (piece[STRENGTH] + 2 * piece[BESIDE] + 2)
            )
            exact += found / (1 + (piece[OFFSET] / 0.3) ** 2)
            strong += found * piece[STRENGTH] / (piece[STRENGTH] + 4)
            offset, sharpness = offset + found * abs(piece[OFFSET]), sharpness + found * piece[SHARPNESS]
            strength += found * math.log(piece[STRENGTH] + 0.5)
            beside += found * piece[BESIDE] / (piece[STRENGTH] + 0.1)
    total, found = outline + crease, on_outline + on_crease
    out[0], out[1], out[2] = math.log(min(total, 1500)), found / total, on_outline / outline
    out[3], out[4], out[5], out[6] = (on_crease + 5) / (crease + 10), crease / total, exact / total, strong / total
    out[14], out[15], out[16], out[17] = offset / found, strength / found, beside / found, sharpness / found
    out[18], out[27] = math.log1p(run_on), run_on / probes
    out[28], out[29] = math.sqrt(missed / total), math.log1p(spurs)
    every = 1 + states[OPEN] + states[DOUBLED] + states[OUTSIDE] + states[BEHIND] + states[CLAIMED]
    out[21], out[22] = states[DOUBLED] / every, states[OUTSIDE] / every
    out[23], out[24] = states[BEHIND] / every, states[CLAIMED] / every
    out[25], out[26] = math.sqrt(min(strays / total, 1)), math.sqrt(min(salient / total, 1))


@inner
def _by_edge(pieces: np.ndarray, pixel: float, out: np.ndarray) -> None:
    """The pieces of one edge are not independent: an edge counts once, up to a length of 25 pixels."""
    found, whole, outlines, creases, partial, short, on_short, worst = 0.0, 0.0, 0.0, 0.0, 0.0, 20.0, 12.0, 1.0
    high = 0
    while high < len(pieces) and pieces[high, KIND] <= BEYOND:
        low, length, support, outline = high, 1e-9, 0.0, False
        while high < len(pieces) and pieces[high, KIND] <= BEYOND and pieces[high, EDGE] == pieces[low, EDGE]:
            if pieces[high, KIND] < BEYOND and pieces[high, STATE] == OPEN:
                length += pieces[high, LENGTH] / pixel
                support += pieces[high, LENGTH] / pixel * pieces[high, SUPPORT]
                outline = pieces[high, KIND] == OUTLINE
            high += 1
        share, weight = support / length, min(length / 25, 1.0)
        found, whole, partial = (
            found + weight * share**2,
            whole + weight * share**6,
            partial + weight * 4 * share * (1 - share),
        )
        if outline:
            outlines += weight * (1 - share) ** 3
        else:
            creases += weight * (1 - share) ** 3
        if length < 16:  # rims and small features, which tell look-alikes apart
            short, on_short = short + length, on_short + support
        worst = min(worst, 1 - weight * (1 - share))
    out[7], out[8], out[9], out[10] = math.log1p(found), math.log1p(whole), math.log1p(outlines), math.log1p(creases)
    out[11], out[12], out[13] = math.log1p(partial), on_short / short, worst


@inner
def _spread(pieces: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    """How far the support is from lying in one direction in the picture, and in one plane of the object."""
    total, a, b, mean, scatter = 1e-6, 0.0, 0.0, sums[8:11], sums[12:21]
    for piece in pieces:
        if piece[KIND] < BEYOND and piece[STATE] == OPEN:
            weight, point = piece[LENGTH] * piece[SUPPORT] ** 3, (piece[X], piece[Y], piece[Z])
            total += weight
            a, b = a + weight * (piece[NX] ** 2 - piece[NY] ** 2), b + weight * 2 * piece[NX] * piece[NY]
            for i in range(3):
                mean[i] += weight * point[i]
                for j in range(3):
                    scatter[3 * i + j] += weight * point[i] * point[j]
    for i in range(9):
        scatter[i] = scatter[i] / total - mean[i // 3] * mean[i % 3] / total**2
    xx, yy, zz, xy, xz, yz = scatter[0], scatter[4], scatter[8], scatter[1], scatter[2], scatter[5]
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    minors = xx * yy + yy * zz + zz * xx - xy * xy - xz * xz - yz * yz
    out[19] = 1 - math.sqrt(a * a + b * b) / total
    out[20] = math.sqrt(max(determinant, 0) / max(minors, 1e-9))  # about the least principal deviation
