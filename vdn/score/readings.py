"""What the picture shows at each piece of a pose's edges, as the numbers that the score takes.

Across an outline, positive is towards the object.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inlined, inner, nested
from vdn.picture.colours import COLOUR, bin_of, set_colour, squashed
from vdn.pose.pieces import BEYOND, OUTLINE, OUTSIDE, RIM, ROUND
from vdn.score.regions import chance_inside, palette

NEAR, FAR = 2, 5  # pixels from an edge at which the colours beside it, and those of its two regions, are taken
SLOPES = 6  # pixels each way
USUAL_SLOPE, USUAL_CONTRAST = 1.5, 0.4  # grey levels a pixel, and units of a `COLOUR`: above these, readings go as logs


class Form(NamedTuple):
    """What the model says that a piece is."""

    outline: float
    beyond: float  # a probe past a corner
    rim: float
    round: float
    bend: float
    concave: float
    log_length: float
    crowded: float  # by its own model's other edges


class Step(NamedTuple):
    """The best step of colour across it, and how that carries on into the pieces before and after."""

    support: float
    log_strength: float
    offset: float
    distance: float
    sharpness: float
    beside: float
    next_support: float
    wobble: float  # of the offset
    steadiness: float  # of the change of colour


class Sides(NamedTuple):
    """The colours on its two sides."""

    lighter_near: float
    lighter_far: float
    hue_near: float
    hue_far: float
    ridge: float  # a glint or a seam on the edge itself
    light_inside: float
    light_outside: float
    rough_inside: float  # change along the edge: print, grain, or other edges that cross it
    rough_on: float
    rough_outside: float


class Region(NamedTuple):
    """What the colour on one side belongs to."""

    own: float  # the chance that it is the object's, by the rest of the outline
    common: float  # the root of its share of the picture
    common_hue: float


_REGIONS = [f"{name}_{side}" for side in ("inside", "outside") for name in Region._fields]
READINGS = (
    *Form._fields,
    *Step._fields,
    *Sides._fields,
    *_REGIONS,
    *(f"slope_at_{k}" for k in range(-SLOPES, SLOPES + 1)),
)
_COUNT = len(READINGS)


@nested
def readings_of(pieces: np.ndarray, profiles: np.ndarray, common: np.ndarray) -> np.ndarray:
    """The `READINGS` (pieces, n) from the pieces' `PROFILE`s and the picture's `commonness`; zeros outside it."""
    readings, middle = np.zeros((len(pieces), _COUNT), np.float32), profiles.shape[1] // 2
    colours = np.zeros((len(pieces), 5), COLOUR)  # from far outside to far inside
    for p in range(len(pieces)):
        for i, across in enumerate((-FAR, -NEAR, 0, NEAR, FAR)):
            if pieces[p].state != OUTSIDE:
                pixel = profiles[p, middle + across * _inwards(pieces[p])]
                set_colour(pixel.r, pixel.g, pixel.b, colours[p, i])
    known = palette(pieces, colours[:, 4], colours[:, 0])
    for p in range(len(pieces)):
        if pieces[p].state != OUTSIDE:
            row, piece, inwards = readings[p], pieces[p], _inwards(pieces[p])
            regions = _region(known, common, colours[p, 4], p)[:] + _region(known, common, colours[p, 0], p)[:]
            named = (
                _form(piece)[:] + _step(pieces, colours, p)[:] + _sides(colours[p], profiles[p], inwards)[:] + regions
            )
            for i in range(len(named)):
                row[i] = named[i]
            for k in range(-SLOPES, SLOPES + 1):
                row[len(named) + SLOPES + k] = squashed(profiles[p, middle + k * inwards].slope / USUAL_SLOPE)
    return readings


@inlined
def _inwards(piece: Any) -> int:
    return -1 if piece.side < 0 else 1


@inner
def _form(piece: Any) -> Form:
    return Form(
        outline=np.float64(piece.side != 0),
        beyond=np.float64(piece.kind == BEYOND),
        rim=np.float64(piece.form == RIM),
        round=np.float64(piece.form == ROUND),
        bend=piece.bend,
        concave=np.float64(not piece.convex and piece.kind != OUTLINE),
        log_length=squashed(piece.length),
        crowded=piece.crowded,
    )


@inner
def _step(pieces: np.ndarray, colours: np.ndarray, p: int) -> Step:
    piece, count, support, wobble, steadiness = pieces[p], 1e-9, 0.0, 0.0, 0.0
    for o in (p - 1, p + 1):
        if 0 <= o < len(pieces) and pieces[o].edge == piece.edge and pieces[o].kind != BEYOND:
            count, support = count + 1, support + pieces[o].support
            wobble += min(abs(pieces[o].offset - piece.offset), 2.0)
            (a, b, c), (x, y, z) = _change(colours[p, 1], colours[p, 3]), _change(colours[o, 1], colours[o, 3])
            steadiness += 2 * (a * x + b * y + c * z) / (a * a + b * b + c * c + x * x + y * y + z * z + 0.02)
    return Step(
        support=piece.support,
        log_strength=squashed(piece.strength / USUAL_SLOPE),
        offset=piece.offset * piece.side,
        distance=math.sqrt(abs(piece.offset)) if piece.strength else 2.5,
        sharpness=piece.sharpness,
        beside=piece.beside / (piece.strength + piece.beside + 0.1),
        next_support=support / count,
        wobble=wobble / count,
        steadiness=steadiness / count,
    )


@inner
def _region(known: np.ndarray, common: np.ndarray, colour: Any, piece: int) -> Region:
    red, blue, light = bin_of(colour)
    shares = max(np.float64(common[red, blue, light]), 0), max(np.float64(common[red, blue, -1]), 0)
    return Region(chance_inside(known, colour, piece), math.sqrt(shares[0]), math.sqrt(shares[1]))


@inlined
def _change(a: Any, b: Any) -> tuple[float, float, float]:
    return b.light - a.light, b.red - a.red, b.blue - a.blue


@inner
def _sides(colours: np.ndarray, profile: np.ndarray, inwards: int) -> Sides:
    near, far, middle = _change(colours[1], colours[3]), _change(colours[0], colours[4]), len(profile) // 2
    inside = outside = 0.0
    for k in range(NEAR + 1, middle + 1):
        inside, outside = inside + profile[middle + k * inwards].rough, outside + profile[middle - k * inwards].rough
    return Sides(
        lighter_near=squashed(near[0] / USUAL_CONTRAST),
        lighter_far=squashed(far[0] / USUAL_CONTRAST),
        hue_near=squashed(math.sqrt(near[1] ** 2 + near[2] ** 2) / USUAL_CONTRAST),
        hue_far=squashed(math.sqrt(far[1] ** 2 + far[2] ** 2) / USUAL_CONTRAST),
        ridge=squashed((colours[2].light - (colours[1].light + colours[3].light) / 2) / USUAL_CONTRAST),
        light_inside=np.float64(colours[4].light),
        light_outside=np.float64(colours[0].light),
        rough_inside=squashed(inside / (middle - NEAR) / USUAL_SLOPE),
        rough_on=squashed(profile[middle].rough / USUAL_SLOPE),
        rough_outside=squashed(outside / (middle - NEAR) / USUAL_SLOPE),
    )
