"""The setting of each line and arc: what tells the edge of a part from grain, print, shadow or a marker board.

A part's edge has an even face on one side, in a colour that is rare in the picture, and few edges like it nearby.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from polyhedra.jit import inlined, kernel
from vdn.picture.colours import COLOUR, DARK, bin_of, set_colour, squashed
from vdn.picture.pixels import Pixels

ALONG, ACROSS = 5, (-11.0, -6.0, -2.5, 0.0, 2.5, 6.0, 11.0)  # places on an element, and pixels to each side there
FAR, MID, NEAR, ON = range(4)  # the first of `ACROSS`; those of the other side are counted back from its end
CELL, TURNS, BOXES = 20, 12, (3, 9)  # pixels and bins of direction that elements are counted in, and cells around one
END_CELL = 5  # pixels of the cells that their ends are counted in
F32 = np.float32


class Own(NamedTuple):
    """Steps are logs of differences of colour, in grey levels."""

    arc: float
    roundness: float
    joined: float
    log_odds: float  # by the finder
    log_length: float
    step: float
    least_step: float
    far_step: float
    steadiness: float  # one if it changes colour in the same way all along
    ridge: float  # a thin line is no edge
    hue: float  # a shadow keeps it


class Side(NamedTuple):
    light: float
    common: float
    common_hue: float
    uneven: float  # away from the element, near it and further out; and then along it
    uneven_far: float
    uneven_along: float


class Crowd(NamedTuple):
    """The logs of sums over the segments nearby."""

    length: float
    stronger: float  # their mean step, over its own
    salient: float
    parallel: float
    square: float
    aligned: float  # how few directions they all have


SETTING = (
    *Own._fields,
    *(f"{name}_{side}" for side in ("dark", "light") for name in Side._fields),
    *(f"{name}_{reach}" for reach in ("near", "far") for name in Crowd._fields),
    *("met_less", "met_more", "best_step", "log_blur", "log_grain"),
)
_LOCAL, _STEP, _COUNT = len(Own._fields) + 2 * len(Side._fields), Own._fields.index("step"), len(SETTING)


def settings_of(elements: np.ndarray, joined: np.ndarray, pixels: Pixels, common: np.ndarray) -> np.ndarray:
    """The `SETTING` (n, m) of each `ELEMENT`. `joined` is by segment, and `common` is the picture's `commonness`."""
    (height, width, _), rows = pixels.image.shape, np.empty((len(elements), _COUNT), F32)
    _sample(elements, joined, pixels.image, common, rows)
    cells = np.zeros((height // CELL + 1, width // CELL + 1, 3 + TURNS), F32)
    ends = np.zeros((height // END_CELL + 3, width // END_CELL + 3), F32)
    best = _count(elements, joined, rows, cells, ends)
    near, far, ends = (
        cv2.boxFilter(counts, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
        for counts, side in ((cells, BOXES[0]), (cells, BOXES[1]), (ends, 3))
    )
    _look_around(elements, near, far, ends, rows)
    rows[:, -3:] = best, math.log(pixels.noise.blur), math.log(pixels.noise.grain)
    return rows


@inlined
def _place(element: Any, i: int) -> tuple[complex, complex]:
    """The ith of the places along an element, and a normal there."""
    if not element.roundness:
        return element.centre + element.axis * ((2 * i + 1) / ALONG - 1), element.axis * 1j
    c, s = math.cos(2 * math.pi * i / ALONG + 0.3), math.sin(2 * math.pi * i / ALONG + 0.3)
    round_ = element.roundness
    return element.centre + element.axis * complex(c, round_ * s), element.axis * complex(round_ * c, s)


@kernel
def _sample(elements: np.ndarray, joined: np.ndarray, image: np.ndarray, common: np.ndarray, rows: np.ndarray) -> None:
    (height, width, channels), last = image.shape, len(ACROSS) - 1
    seen, colour = np.empty((ALONG, len(ACROSS), 3), F32), np.empty(1, COLOUR)
    for e in range(len(elements)):
        for i in range(ALONG):
            point, normal = _place(elements[e], i)
            normal *= 1 / math.sqrt(normal.real**2 + normal.imag**2)
            for k, across in enumerate(ACROSS):
                x = np.uint64(min(max(int(point.real + across * normal.real + 0.5), 0), width - 1))
                y = np.uint64(min(max(int(point.imag + across * normal.imag + 0.5), 0), height - 1))
                seen[i, k, 0], seen[i, k, 1] = image[y, x, 0], image[y, x, np.uint64(channels // 2)]
                seen[i, k, 2] = image[y, x, np.uint64(channels - 1)]
        a = _side(seen, (FAR, MID, NEAR), common, colour[0])
        b = _side(seen, (last - FAR, last - MID, last - NEAR), common, colour[0])
        sides = a[:] + b[:] if a.light < b.light else b[:] + a[:]
        named = _own(elements[e], e < len(joined) and joined[e], seen)[:] + sides
        for k in range(len(named)):
            rows[e, k] = named[k]


@inlined
def _apart(seen: np.ndarray, i: int, k: int, j: int, m: int) -> float:
    r, g, b = seen[i, k, 0] - seen[j, m, 0], seen[i, k, 1] - seen[j, m, 1], seen[i, k, 2] - seen[j, m, 2]
    return np.float64(abs(r) + abs(g) + abs(b)) * (1 / 3)


@inlined
def _own(element: Any, joined: bool, seen: np.ndarray) -> Own:
    last, step, least, far, ridge, hue, signed = len(ACROSS) - 1, 0.0, 255.0, 0.0, 0.0, 0.0, 0.0
    for i in range(ALONG):
        here = _apart(seen, i, NEAR, i, last - NEAR)
        step, least, far = step + here, min(least, here), far + _apart(seen, i, MID, i, last - MID)
        ridge += _apart(seen, i, NEAR, i, ON) + _apart(seen, i, ON, i, last - NEAR) - here
        a = seen[i, NEAR, 0] + seen[i, NEAR, 1] + seen[i, NEAR, 2] + DARK
        b = seen[i, last - NEAR, 0] + seen[i, last - NEAR, 1] + seen[i, last - NEAR, 2] + DARK
        signed += a - b
        for c in (0, 2):
            hue += abs(
                (seen[i, NEAR, c] - seen[i, NEAR, 1]) * b - (seen[i, -1 - NEAR, c] - seen[i, -1 - NEAR, 1]) * a
            ) / (a * b)
    chance = element.probability + 1e-3
    return Own(
        arc=np.float64(element.roundness > 0),
        roundness=np.float64(element.roundness),
        joined=np.float64(joined),
        log_odds=math.log(chance / (1.01 - chance)),
        log_length=0.5 * math.log(element.axis.real**2 + element.axis.imag**2 + 1.0),
        step=squashed(step / ALONG),
        least_step=squashed(least),
        far_step=squashed(far / ALONG),
        steadiness=abs(signed) / (3 * step + 1),
        ridge=squashed(ridge / ALONG),
        hue=squashed(100 * hue / ALONG),
    )


@inlined
def _side(seen: np.ndarray, columns: tuple[int, int, int], common: np.ndarray, colour: Any) -> Side:
    (far, mid, near), light, share, of_hue, uneven, further, along = columns, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(ALONG):
        uneven, further = uneven + _apart(seen, i, near, i, mid), further + _apart(seen, i, mid, i, far)
        along += _apart(seen, i, near, max(i - 1, 0), near)
    for i in range(0, ALONG, 2):
        set_colour(seen[i, near, 0], seen[i, near, 1], seen[i, near, 2], colour)
        red, blue, level = bin_of(colour)
        light, share, of_hue = light + colour.light, share + common[red, blue, level], of_hue + common[red, blue, -1]
    return Side(
        light / 3,
        squashed(30 * share),
        squashed(30 * of_hue),
        squashed(uneven / ALONG),
        squashed(further / ALONG),
        squashed(along / ALONG),
    )


@inlined
def _cell(point: complex, side: int, shape: tuple[int, ...]) -> tuple[int, int]:
    return min(max(int(point.imag / side), 0), shape[0] - 1), min(max(int(point.real / side), 0), shape[1] - 1)


@inlined
def _turn(element: Any) -> int:
    return int((math.atan2(element.axis.imag, element.axis.real) / math.pi + 1) * TURNS) % TURNS


@kernel
def _count(elements: np.ndarray, joined: np.ndarray, rows: np.ndarray, cells: np.ndarray, ends: np.ndarray) -> float:
    """Add the segments that were traced to the `cells` and their `ends`. Returns the mean step of the strong ones."""
    total, steps = 1e-6, 0.0
    for s in range(len(joined)):
        if not joined[s]:
            element, step, turn = elements[s], rows[s, _STEP], _turn(elements[s])
            length = 2 * math.sqrt(element.axis.real**2 + element.axis.imag**2)
            total, steps = total + length * step**4, steps + length * step**5
            for along in (-2 / 3, 0.0, 2 / 3):
                y, x = _cell(element.centre + along * element.axis, CELL, cells.shape)
                for k, weight in (
                    (0, 1.0),
                    (1, step + 0.0),
                    (2, element.probability + 0.0),
                    (3 + turn, step * step / 16),
                ):
                    cells[y, x, k] += weight * length / 3
            for way in (-1, 1):
                y, x = _cell(element.centre + way * element.axis, END_CELL, ends.shape)
                ends[y, x] += element.probability
    return steps / total


@kernel
def _look_around(elements: np.ndarray, near: np.ndarray, far: np.ndarray, ends: np.ndarray, rows: np.ndarray) -> None:
    for e in range(len(elements)):
        element, turn = elements[e], _turn(elements[e])
        y, x = _cell(element.centre, CELL, near.shape)
        a = ends[_cell(element.centre - element.axis, END_CELL, ends.shape)] - element.probability
        b = ends[_cell(element.centre + element.axis, END_CELL, ends.shape)] - element.probability
        named = _crowd(near, y, x, turn, rows[e, _STEP])[:] + _crowd(far, y, x, turn, rows[e, _STEP])[:]
        for k, value in enumerate((*named, squashed(4 * max(min(a, b), 0)), squashed(4 * max(a, b, 0)))):
            rows[e, _LOCAL + k] = value


@inlined
def _crowd(sums: np.ndarray, y: int, x: int, turn: int, step: float) -> Crowd:
    every = squares = 1.0
    for k in range(TURNS):
        every, squares = every + sums[y, x, 3 + k], squares + sums[y, x, 3 + k] ** 2
    parallel = square = 0.0
    for k, weight in ((-1, 0.5), (0, 1.0), (1, 0.5)):
        parallel += weight * sums[y, x, 3 + (turn + k) % TURNS]
        square += weight * sums[y, x, 3 + (turn + k + TURNS // 2) % TURNS]
    return Crowd(
        squashed(sums[y, x, 0] / 20),
        np.float64(sums[y, x, 1] / (sums[y, x, 0] + 1) - step),
        squashed(sums[y, x, 2] / 20),
        squashed(parallel / 20),
        squashed(square / 20),
        squares / every**2,
    )
