"""The measures of a pose's evidence as a whole, beside the readings of its pieces.

The share of edge length supported is easily fooled. These expose what fools it and no single edge shows: edges that
coincide or are hidden, support that lies in one plane or in few directions, and segments that cross the object's faces
or leave its corners.
"""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import brief, inner
from vdn.pose.pieces import BEHIND, BEYOND, CLAIMED, DOUBLED, OPEN, OUTLINE, OUTSIDE, SPUR, STRAY
from vdn.score.layers import Shown

STRONG = 4.0  # grey levels a pixel


class Support(NamedTuple):
    """Of the open pieces of edges. All but the first are shares of their length."""

    log_length: float
    overall: float
    strong: float
    crease_share: float


class Rest(NamedTuple):
    """The shares of the edges that could not be judged, and what lies around them."""

    doubled: float
    outside: float
    behind: float
    claimed: float
    strays: float
    salient_strays: float
    spurs: float
    spur_count: float  # however faint


class Spread(NamedTuple):
    """How far the support is from lying in one direction in the picture, in two, and in one plane of the object."""

    second_direction: float
    third_direction: float
    depth: float


EVIDENCE = Support._fields + Rest._fields + Spread._fields


@brief
def measures(pieces: np.ndarray, pixel: float) -> tuple[float, ...]:
    """The measures named in `EVIDENCE`. `pixel` is the size of the pixels that the pieces were seen in."""
    return _support(pieces, pixel)[:] + _rest(pieces, pixel)[:] + _spread(pieces)[:]


def shown_of(pieces: np.ndarray, readings: np.ndarray, pixel: float) -> Shown:
    """One pose's open pieces. Each stretch of a curve is an edge."""
    return Shown(*_open(pieces, readings, pixel))


@brief
def _open(pieces: np.ndarray, readings: np.ndarray, pixel: float) -> tuple[np.ndarray, ...]:
    kept, lengths = np.empty_like(readings), np.empty(len(readings), np.float32)
    start, count, edges, last = np.empty(len(readings) + 1, np.int64), 0, 0, -1
    for p in range(len(readings)):
        if pieces[p].state == OPEN:
            start[edges], edges, last = count, edges + (pieces[p].stretch != last), pieces[p].stretch
            for k in range(readings.shape[1]):
                kept[count, k] = readings[p, k]
            lengths[count], count = pieces[p].length / pixel, count + 1
    start[edges] = count
    return kept[:count], lengths[:count], start[: edges + 1], np.array([0, edges])


@inner
def _support(pieces: np.ndarray, pixel: float) -> Support:
    total, found, strong, creases = 2.0, 0.0, 0.0, 0.0
    for piece in pieces:
        if piece.kind < BEYOND and piece.state == OPEN:
            length = piece.length / pixel
            total, found, creases = (
                total + length,
                found + length * piece.support,
                creases + length * (piece.kind != OUTLINE),
            )
            strong += length * piece.support * piece.strength / (piece.strength + STRONG)
    return Support(math.log(total), found / total, strong / total, creases / total)


@inner
def _rest(pieces: np.ndarray, pixel: float) -> Rest:
    every, judged = 1.0, 2.0
    doubled = outside = behind = claimed = strays = salient = spurs = count = 0.0
    for piece in pieces:
        length, support, state = piece.length / pixel, piece.support, piece.state
        if piece.kind < BEYOND:
            every, judged = every + length, judged + length * (state == OPEN)
            doubled, outside = doubled + length * (state == DOUBLED), outside + length * (state == OUTSIDE)
            behind, claimed = behind + length * (state == BEHIND), claimed + length * (state == CLAIMED)
        elif state == OPEN and piece.kind == STRAY:
            strays, salient = strays + length * math.sqrt(support), salient + length * support * support
        elif state == OPEN and piece.kind == SPUR:
            spurs, count = spurs + support, count + 1
    return Rest(
        doubled=doubled / every,
        outside=outside / every,
        behind=behind / every,
        claimed=claimed / every,
        strays=math.sqrt(min(strays / judged, 1)),
        salient_strays=math.sqrt(min(salient / judged, 1)),
        spurs=math.log1p(spurs),
        spur_count=math.log1p(count),
    )


@inner
def _spread(pieces: np.ndarray) -> Spread:
    total, first, second = 1e-6, 0j, 0j  # moments of the doubled angle
    x = y = z = xx = yy = zz = xy = xz = yz = 0.0
    for p in pieces:
        if p.kind < BEYOND and p.state == OPEN:
            w, doubled = p.length * p.support**3, complex(p.nx, p.ny) * complex(p.nx, p.ny)
            total, first, second = total + w, first + w * doubled, second + w * doubled * doubled
            x, y, z = x + w * p.x, y + w * p.y, z + w * p.z
            xx, yy, zz = xx + w * p.x * p.x, yy + w * p.y * p.y, zz + w * p.z * p.z
            xy, xz, yz = xy + w * p.x * p.y, xz + w * p.x * p.z, yz + w * p.y * p.z
    xx, yy, zz = xx - x * x / total, yy - y * y / total, zz - z * z / total
    xy, xz, yz = xy - x * y / total, xz - x * z / total, yz - y * z / total
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    minors = xx * yy + yy * zz + zz * xx - xy * xy - xz * xz - yz * yz
    # The Toeplitz matrix of the moments is singular exactly when there are at most two directions.
    first, second = first * (1 / total), second * (1 / total)
    toeplitz = 1 - 2 * abs(first) ** 2 - abs(second) ** 2 + 2 * (first * first * second.conjugate()).real
    depth = math.sqrt(max(determinant, 0) / max(minors, 1e-9) / total)  # about the least principal deviation
    return Spread(1 - abs(first), math.sqrt(max(toeplitz, 0)), depth)
