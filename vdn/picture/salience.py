"""How likely a segment is to be the edge of an object, and not grain, shadow, print or noise."""

from typing import NamedTuple

import cv2
import numpy as np

from polyhedra.jit import kernel
from vdn.picture.edgels import Each, Edgels, find_edgels
from vdn.picture.grid import CELL, Grid, grid_of
from vdn.picture.segments import lines_of, trace_segments

LEAST = 0.01  # a less likely segment is dropped
SEGMENTS, PIXELS_PER_SEGMENT = 500, 300  # a denser picture keeps its most salient segments
NARROWEST = 16  # pixels of a picture that can hold a segment
HALF_SIZE = 0.4  # discount of a segment that shows only at half size
REPEAT, REPEAT_SHARE = 1.5, 0.9  # pixels from a coarse segment, and share of it, at which a fine one repeats it
CROWD_CELL, ORIENTATIONS = 48, 18  # parallel segments are counted in squares of so many pixels, and in so many bins

# The log odds of a segment start from the best, and fall with the square of each log shortcoming.
BEST, SHORT, FAINT, CROWDED = 1.2, 1.1, 0.28, 0.42
LONG_ENOUGH, STRONG_ENOUGH = 35.0, 33.0  # pixels, and grey levels a pixel
USUAL_STRENGTH, MOST_GAIN = 20.0, 2.5  # a dim picture's edges are scaled up towards this strength
SOFT, SOFTEST = 7.0, -3.0  # log odds for each unit of sharpness under the picture's own, and their least


class Salient(NamedTuple):
    lines: np.ndarray  # (n, 4), the likeliest first
    probability: np.ndarray  # (n,) that each is an edge of an object
    best_dropped: float  # the probability of the likeliest that was left out, or 0
    edgels: Edgels  # of the box around the mask


def salient_segments(image: np.ndarray, mask: np.ndarray | None = None, each: Each = map) -> Salient:
    """The segments whose middles lie in the bool mask, if there is one. `each` may be a parallel `map`."""
    left, top, width, height = (0, 0, *image.shape[1::-1]) if mask is None else cv2.boundingRect(mask.astype(np.uint8))
    if min(width, height) < NARROWEST:
        return Salient(np.empty((0, 4)), np.empty(0), 0.0, find_edgels(np.zeros((NARROWEST, NARROWEST, 1), np.uint8)))
    crop = np.ascontiguousarray(image[top : top + height, left : left + width])
    # Blurred edges, and those of hue alone, which JPEG keeps at half size, break up at full size.
    (edgels, fine), (_, coarse) = each(lambda picture: _traced(picture, each), [crop, halved(crop)])
    fine_lines, coarse_lines = lines_of(fine), 2 * lines_of(coarse) + 0.5
    new = ~_repeated(coarse_lines, fine_lines, grid_of(fine_lines, REPEAT, crop.shape))
    lines = np.concatenate([fine_lines, coarse_lines[new]]) + (left, top, left, top)
    probability = np.r_[_probabilities(fine_lines, fine), HALF_SIZE * _probabilities(coarse_lines, coarse)[new]]
    if mask is not None:
        x, y = np.rint((lines[:, :2] + lines[:, 2:]) / 2).astype(int).T
        probability *= mask[y, x]
    count = min((probability > LEAST).sum(), SEGMENTS + width * height // PIXELS_PER_SEGMENT)
    kept, dropped = np.split(np.argsort(-probability, kind="stable"), [count])
    return Salient(
        lines[kept], probability[kept], float(probability[dropped].max(initial=0)), edgels._replace(origin=(left, top))
    )


def _traced(picture: np.ndarray, each: Each) -> tuple[Edgels, np.ndarray]:
    edgels = find_edgels(picture, each)
    return edgels, trace_segments(edgels)


def halved(image: np.ndarray) -> np.ndarray:
    """Each pixel is the mean of four, so x becomes (x - 0.5) / 2."""
    height, width = len(image) // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA).reshape(
        height, width, -1
    )


def _probabilities(lines: np.ndarray, traced: np.ndarray) -> np.ndarray:
    if not len(traced):
        return np.empty(0)
    length, strength, sharpness = np.hypot(*(lines[:, 2:] - lines[:, :2]).T), traced["strength"], traced["sharpness"]
    # Against the picture's own best edges, so that a dim or blurred picture is judged like any other.
    weights = length * strength**2 / (length @ strength**2)
    gain = np.clip(USUAL_STRENGTH / (weights @ strength), 1, MOST_GAIN)
    soft = np.clip(SOFT * (sharpness - weights @ sharpness), SOFTEST, 0)
    short, faint = np.minimum(np.log(length / LONG_ENOUGH), 0), np.minimum(np.log(gain * strength / STRONG_ENOUGH), 0)
    log_odds = BEST - SHORT * short**2 - FAINT * faint**2 + soft - CROWDED * _parallels(lines, length, strength) ** 2
    return 1 / (1 + np.exp(-log_odds))


def _parallels(lines: np.ndarray, length: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """ln(1 + the length, in hundreds of pixels, of the segments nearby that are parallel to it and about as strong)."""
    along, weight = lines[:, 2:] - lines[:, :2], np.sqrt(strength)
    turn = np.arctan2(along[:, 1], along[:, 0]) % np.pi / np.pi * ORIENTATIONS
    own, other = (
        turn.astype(int) % ORIENTATIONS,
        np.floor(turn + np.where(turn % 1 > 0.5, 1, -1)).astype(int) % ORIENTATIONS,
    )
    x, y = ((lines[:, :2] + np.array([1, 3, 5])[:, None, None] / 6 * along) / CROWD_CELL).astype(int).transpose(2, 0, 1)
    shape = y.max() + 1, x.max() + 1, ORIENTATIONS
    sums = np.bincount(
        ((y * shape[1] + x) * ORIENTATIONS + own).ravel(), np.tile(length * weight / 3, 3), np.prod(shape)
    )
    nearby = cv2.boxFilter(sums.reshape(shape), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.log1p((nearby[y, x, own] + nearby[y, x, other]).mean(axis=0) / weight / 100)


@kernel
def _repeated(coarse: np.ndarray, fine: np.ndarray, grid: Grid) -> np.ndarray:
    """Whether a fine segment runs along nearly all of each coarse one."""
    repeated = np.zeros(len(coarse), np.bool_)
    for i in range(len(coarse)):
        x, y, dx, dy = coarse[i, 0], coarse[i, 1], coarse[i, 2] - coarse[i, 0], coarse[i, 3] - coarse[i, 1]
        length = np.sqrt(dx * dx + dy * dy)
        cell = int((y + dy / 2) / CELL) * grid.columns + int((x + dx / 2) / CELL)
        for k in range(grid.start[cell], grid.start[cell + 1]):
            s = fine[grid.items[k]]
            a, b = ((s[0] - x) * dx + (s[1] - y) * dy) / length, ((s[2] - x) * dx + (s[3] - y) * dy) / length
            off, other_off = ((s[0] - x) * dy - (s[1] - y) * dx) / length, ((s[2] - x) * dy - (s[3] - y) * dx) / length
            middle = off + (other_off - off) * (length / 2 - a) / (b - a)
            parallel = abs(other_off - off) < 2 + 0.05 * abs(b - a) and abs(middle) < REPEAT
            repeated[i] |= parallel and min(max(a, b), length) - max(min(a, b), 0) > REPEAT_SHARE * length - 2 * REPEAT
    return repeated
