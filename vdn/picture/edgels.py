"""Edge points of a grey or colour picture, to a fraction of a pixel."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np

from polyhedra.jit import inner, kernel

# The orientation is kept as a doubled angle, so that it has no polarity.
EDGEL = np.dtype([(name, np.float32) for name in ("x", "y", "cos2", "sin2", "strength", "sharpness")])

type Each = Callable[..., Iterable[Any]]  # `map`, or a parallel form of it

BAND = 80  # rows
SOBEL_GAIN = 128.0  # of the 5x5 operator, on a ramp of one grey level a pixel
WEAKEST = 0.55  # grey levels a pixel: a step of about two levels
RELIEF = 0.35  # by which an edgel must stand above the gradient two pixels away, or it is a ripple on smooth shading


class Edgels(NamedTuple):
    table: np.ndarray  # of `EDGEL`s
    used: np.ndarray  # its rows that are in use, the strongest first
    at: np.ndarray  # (height, width) the row at each pixel, or -1
    origin: tuple[int, int]  # where their picture lies in a larger one, if it was cut out of that


class Band(NamedTuple):
    """The gradients of some rows of the picture, with a margin above and below."""

    dx: np.ndarray  # (rows, width * channels)
    dy: np.ndarray
    strength: np.ndarray  # (rows, width)
    origin: int  # the picture's row at which these start
    top: int  # and at which the band itself does


def find_edgels(image: np.ndarray, each: Each = map) -> Edgels:
    """The edgels of a uint8 picture (h, w, channels).

    The picture is taken in bands, which fit the cache and which `each` may share between threads.
    """
    height, width = image.shape[:2]
    tops, room = range(0, height, BAND), BAND * width
    edgels = np.empty(room * len(tops), EDGEL)  # pages that are never written cost nothing
    index = np.empty((height, width), np.int32)

    def band(top: int) -> np.ndarray:
        above = max(top - 4, 0)  # the operator reaches two rows, and so does the search for ridges
        rows = image[above : top + BAND + 4]
        dx, dy = (cv2.Sobel(rows, cv2.CV_16S, *order, ksize=5).reshape(len(rows), -1) for order in ((1, 0), (0, 1)))
        strength, first = np.empty(rows.shape[:2], np.float32), top // BAND * room
        index[top : top + BAND] = -1
        _strengths(dx, dy, strength)
        last = _ridges(Band(dx, dy, strength, above, top), index, edgels, first)
        return np.arange(first, last, dtype=np.int32)

    used = np.concatenate(list(each(band, tops)))
    weakness = 255 - (20 * np.sqrt(edgels["strength"][used])).astype(np.uint8)  # bytes sort quickly
    return Edgels(edgels, used[np.argsort(weakness, kind="stable")], index, (0, 0))


@inner
def _tensor(dx: np.ndarray, dy: np.ndarray, x: int, colour: bool) -> tuple[np.float32, np.float32]:
    """(Gxx - Gyy, 2 Gxy) of the colour structure tensor in one row. Integer sums make the channels' order moot."""
    if not colour:
        u, v = np.int32(dx[x]), np.int32(dy[x])
        return np.float32(3 * (u * u - v * v)), np.float32(6 * u * v)
    a = b = np.int32(0)
    for channel in range(3):
        u, v = np.int32(dx[np.uint32(3 * x + channel)]), np.int32(dy[np.uint32(3 * x + channel)])
        a += u * u - v * v
        b += 2 * u * v
    return np.float32(np.int32(a)), np.float32(np.int32(b))


@kernel
def _strengths(dx: np.ndarray, dy: np.ndarray, strength: np.ndarray) -> None:
    """sqrt(l1 - l2) of the tensor: noise that differs between the channels has no direction, and cancels."""
    scale = np.float32(1 / (SOBEL_GAIN * math.sqrt(3)))
    colour = dx.shape[1] > strength.shape[1]
    for y in range(len(strength)):
        row, row_dx, row_dy = strength[y], dx[y], dy[y]
        for x in range(len(row)):
            a, b = _tensor(row_dx, row_dy, x, colour)
            row[x] = np.sqrt(np.sqrt(a * a + b * b)) * scale


@kernel
def _ridges(band: Band, index: np.ndarray, edgels: np.ndarray, count: int) -> int:
    """Keep the maxima along the row or the column, whichever is nearer the gradient, and fit a parabola to each.

    Returns the table's new count.
    """
    dx, dy, strength, origin, top = band
    height, width = strength.shape
    colour = dx.shape[1] > width
    peaks = np.empty(width, np.int32)
    for y in range(max(top - origin, 2), min(top - origin + BAND, height - 2)):
        above, row, below, row_dx, row_dy = strength[y - 1], strength[y], strength[y + 1], dx[y], dy[y]
        found = 0
        for x in range(2, width - 2):  # without branches: which pixels pass cannot be predicted
            s = row[x]
            peaks[found] = x
            found += (s > WEAKEST) & (((s > row[x - 1]) & (s >= row[x + 1])) | ((s > above[x]) & (s >= below[x])))
        for k in range(found):
            x = peaks[k]
            a, b = _tensor(row_dx, row_dy, x, colour)
            i = np.int32(a > 0)
            j = 1 - i
            before, s, after = strength[y - j, x - i], row[x], strength[y + j, x + i]
            if s <= before or s < after:
                continue
            shift = 0.5 * (after - before) / (2 * s - before - after)
            norm = 1 / math.sqrt(a * a + b * b)
            flank = min(strength[y - 2 * j, x - 2 * i], strength[y + 2 * j, x + 2 * i])
            if s - flank < RELIEF:
                continue
            edgels[count].x, edgels[count].y = x + i * shift, origin + y + j * shift
            edgels[count].cos2, edgels[count].sin2 = a * norm, b * norm
            edgels[count].strength, edgels[count].sharpness = s, 1 - flank / s
            index[origin + y, x] = count
            count += 1
    return count
