"""The measures of a pose's evidence, from which the score judges it.

The share of edge length supported is easily fooled. These measures expose what fools it: edges that coincide, that
are no stronger than what lies beside them, that run on past their corners or that are missing whole; support that lies
in one plane or in few directions; and segments that cross the object's faces or leave its corners.
"""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.picture.noise import Noise
from vdn.pose.pieces import BEHIND, BEYOND, CLAIMED, DOUBLED, OPEN, OUTLINE, OUTSIDE, RIM, ROUND, SPUR, STRAY

EXACT_STEP, EXACT_EDGE = (
    0.33,
    0.28,
)  # offsets that halve a step's exactness and an edge's, in the noise's `on_edge`
STRONG, FAINT = 4.0, 0.5  # grey levels a pixel
WHOLE_EDGE, SHORT_EDGE = 25.0, 16.0  # pixels: an edge counts once up to this length, and is a detail under that
# A measure that counts stops growing at these, so that large parts stay within what the score was fitted on.
MOST_LENGTH, MOST_EXACT, MOST_MISSING, MOST_STOPPING = 1500.0, 15.0, 6.0, 30.0
# With few creases or details, their support tends to a middling value: so many pixels of it, and their support.
NO_CREASES, NO_DETAILS = (10.0, 0.5), (20.0, 0.6)
EVEN, NET_LENGTH = 0.35, 100.0  # the support that is no evidence either way, and pixels of it that count as one


class Support(NamedTuple):
    """Of the open pieces of edges. All but the first are shares of their length, or means over what is supported."""

    log_length: float
    overall: float
    of_outlines: float
    of_creases: float
    crease_share: float
    exact: float
    strong: float
    near_misses: float
    offset: float
    log_strength: float
    beside: float
    sharpness: float


class Edges(NamedTuple):
    """Counts of edges, and the support of the short ones and of the worst."""

    log_found: float
    log_whole: float
    log_partial: float
    log_outlines_missing: float
    log_creases_missing: float
    of_short_edges: float  # rims and small features, which tell look-alikes apart
    of_worst_edge: float
    exact_edges: float
    outlines_missing: float


class Ends(NamedTuple):
    """The edges that stop just at their corners, and how much support flickers along an edge."""

    stopping: float
    stopping_share: float
    flicker: float


class Rest(NamedTuple):
    """The shares of the edges that could not be judged, and what lies around them."""

    doubled: float
    outside: float
    behind: float
    claimed: float
    run_on: float
    run_on_share: float
    strays: float
    salient_strays: float
    spurs: float


class Spread(NamedTuple):
    """How far the support is from lying in one direction in the picture, in two, and in one plane of the object."""

    second_direction: float
    third_direction: float
    depth: float


class Forms(NamedTuple):
    """The support of each form of edge, and of the whole. Light shows a sharp bend more surely than a round."""

    rim_share: float
    of_rims: float
    log_rims_found: float  # whole rims: a bore is one feature
    log_rims_missing: float
    round_share: float
    of_rounds: float
    of_sharp_outlines: float
    of_sharp_creases: float
    net: float  # support less the lack of it, summed: of two poses of one part, the one that explains more
    net_exact: float


EVIDENCE = Support._fields + Edges._fields + Ends._fields + Rest._fields + Spread._fields + Forms._fields


@kernel
def measures(pieces: np.ndarray, pixel: float, noise: Noise) -> tuple[float, ...]:
    """The measures named in `EVIDENCE`. `pixel` is the size of the pixels that the pieces were seen in."""
    of_edges = _support(pieces, pixel, noise)[:] + _edges(pieces, pixel, noise)[:] + _ends(pieces)[:]
    return of_edges + _rest(pieces, pixel)[:] + _spread(pieces)[:] + _forms(pieces, pixel, noise)[:]


@inner
def _support(pieces: np.ndarray, pixel: float, noise: Noise) -> Support:
    outline, crease, on_outline, on_crease = 1.0, 1.0, 1e-3, 1e-3
    exact = strong = missed = offset = strength = beside = sharpness = 0.0
    for piece in pieces:
        if piece.kind < BEYOND and piece.state == OPEN:
            length, found = piece.length / pixel, piece.length / pixel * piece.support
            if piece.kind == OUTLINE:
                outline, on_outline = outline + length, on_outline + found
            else:
                crease, on_crease = crease + length, on_crease + found
            exact += found / (1 + (piece.offset / (EXACT_STEP * noise.on_edge)) ** 2)
            strong += found * piece.strength / (piece.strength + STRONG)
            near = noise.on_edge < abs(piece.offset) < noise.reach
            missed += length * near * piece.strength / (piece.strength + 2 * (piece.beside + 1))
            offset, sharpness = offset + found * abs(piece.offset), sharpness + found * piece.sharpness
            strength += found * math.log(piece.strength + FAINT)
            beside += found * piece.beside / (piece.strength + 0.1)
    total, found = outline + crease, on_outline + on_crease
    return Support(
        log_length=math.log(min(total, MOST_LENGTH)),
        overall=found / total,
        of_outlines=on_outline / outline,
        of_creases=(on_crease + NO_CREASES[0] * NO_CREASES[1]) / (crease + NO_CREASES[0]),
        crease_share=crease / total,
        exact=exact / total,
        strong=strong / total,
        near_misses=math.sqrt(missed / total),
        offset=offset / found,
        log_strength=strength / found,
        beside=beside / found,
        sharpness=sharpness / found,
    )


@inner
def _edges(pieces: np.ndarray, pixel: float, noise: Noise) -> Edges:
    """The pieces of one edge are not independent: an edge, or a stretch of a curve, counts once."""
    found = whole = partial = exact = outlines = creases = 0.0
    short, on_short, worst, p = NO_DETAILS[0], NO_DETAILS[0] * NO_DETAILS[1], 1.0, 0
    while p < len(pieces) and pieces[p].kind <= BEYOND:
        edge, length, support, offset, outline = pieces[p].stretch, 1e-9, 1e-12, 0.0, False
        while p < len(pieces) and pieces[p].kind <= BEYOND and pieces[p].stretch == edge:
            piece, p = pieces[p], p + 1
            if piece.kind < BEYOND and piece.state == OPEN:
                length, support = length + piece.length / pixel, support + piece.length / pixel * piece.support
                offset += piece.length / pixel * piece.support * abs(piece.offset)
                outline = piece.kind == OUTLINE
        share, weight = support / length, min(length / WHOLE_EDGE, 1.0)
        found, whole = found + weight * share**2, whole + weight * share**6
        partial += weight * 4 * share * (1 - share)
        exact += weight * share / (1 + (offset / support / (EXACT_EDGE * noise.on_edge)) ** 2)
        outlines += weight * (1 - share) ** 3 * outline
        creases += weight * (1 - share) ** 3 * (not outline)
        if length < SHORT_EDGE:
            short, on_short = short + length, on_short + support
        worst = min(worst, 1 - weight * (1 - share))
    return Edges(
        log_found=math.log1p(found),
        log_whole=math.log1p(whole),
        log_partial=math.log1p(partial),
        log_outlines_missing=math.log1p(outlines),
        log_creases_missing=math.log1p(creases),
        of_short_edges=on_short / short,
        of_worst_edge=worst,
        exact_edges=min(exact, MOST_EXACT),
        outlines_missing=min(outlines, MOST_MISSING),
    )


@inner
def _ends(pieces: np.ndarray) -> Ends:
    ends, probes, change, steps = 0.0, 1.0, 0.0, 5.0
    for p in range(1, len(pieces)):
        a, b = (pieces[p], pieces[p - 1]) if pieces[p].kind < BEYOND else (pieces[p - 1], pieces[p])
        if a.kind < BEYOND and b.kind <= BEYOND and a.edge == b.edge and a.state == OPEN and b.state == OPEN:
            if b.kind == BEYOND:
                ends, probes = ends + a.support**2 * (1 - b.support), probes + 1
            else:
                change, steps = change + abs(a.support - b.support), steps + 1
    return Ends(math.sqrt(min(ends, MOST_STOPPING)), ends / probes, change / steps)


@inner
def _rest(pieces: np.ndarray, pixel: float) -> Rest:
    every, judged, probes = 1.0, 2.0, 1.0
    doubled = outside = behind = claimed = run_on = strays = salient = spurs = 0.0
    for piece in pieces:
        length, support, state = piece.length / pixel, piece.support, piece.state
        if piece.kind < BEYOND:
            every, judged = every + length, judged + length * (state == OPEN)
            doubled, outside = doubled + length * (state == DOUBLED), outside + length * (state == OUTSIDE)
            behind, claimed = behind + length * (state == BEHIND), claimed + length * (state == CLAIMED)
        elif state == OPEN and piece.kind == BEYOND:
            run_on, probes = run_on + support * support, probes + 1
        elif state == OPEN and piece.kind == STRAY:
            strays, salient = strays + length * math.sqrt(support), salient + length * support * support
        elif state == OPEN and piece.kind == SPUR:
            spurs += support
    return Rest(
        doubled=doubled / every,
        outside=outside / every,
        behind=behind / every,
        claimed=claimed / every,
        run_on=math.log1p(run_on),
        run_on_share=run_on / probes,
        strays=math.sqrt(min(strays / judged, 1)),
        salient_strays=math.sqrt(min(salient / judged, 1)),
        spurs=math.log1p(spurs),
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


@inner
def _forms(pieces: np.ndarray, pixel: float, noise: Noise) -> Forms:
    (few, middling), total, net, exact, found, missing = NO_DETAILS, 1.0, 0.0, 0.0, 0.0, 0.0
    rims = rounds = outlines = creases = complex(few, few * middling)  # lengths, and what is supported of them
    rim = 0j
    for p in range(len(pieces)):
        piece = pieces[p]
        if piece.kind < BEYOND and piece.state == OPEN:
            length = piece.length / pixel
            both, total = complex(length, length * piece.support), total + length
            rims, rim, rounds = (
                rims + both * (piece.form == RIM),
                rim + both * (piece.form == RIM),
                rounds + both * (piece.form == ROUND),
            )
            outlines += both * (piece.kind == OUTLINE and piece.form != ROUND)
            creases += both * (piece.kind != OUTLINE) * piece.bend**2 / 2
            net += length * (piece.support - EVEN) / NET_LENGTH
            exact += length * piece.support / (1 + (piece.offset / (EXACT_STEP * noise.on_edge)) ** 2) / NET_LENGTH
        if rim.real > 0 and (p + 1 == len(pieces) or pieces[p + 1].kind > BEYOND or pieces[p + 1].edge != piece.edge):
            share, weight, rim = rim.imag / rim.real, min(rim.real / WHOLE_EDGE, 1.0), 0j
            found, missing = found + weight * share**3, missing + weight * (1 - share) ** 3
    return Forms(
        rim_share=(rims.real - few) / total,
        of_rims=rims.imag / rims.real,
        log_rims_found=math.log1p(found),
        log_rims_missing=math.log1p(missing),
        round_share=(rounds.real - few) / total,
        of_rounds=rounds.imag / rounds.real,
        of_sharp_outlines=outlines.imag / outlines.real,
        of_sharp_creases=creases.imag / creases.real,
        net=math.asinh(net),
        net_exact=math.log1p(exact),
    )
