"""How likely a segment is to be the edge of an object, and not grain, shadow, print or noise."""

import cv2
import numpy as np

from polyhedra.jit import kernel
from vdn.lines.edgels import Each
from vdn.lines.grid import CELL, Grid, grid_of
from vdn.lines.segments import trace_segments

LEAST = 0.01  # a less likely segment is dropped
PIXELS_PER_SEGMENT = 300  # a denser picture keeps its most salient segments
CROWD_CELL, ORIENTATIONS = 48, 18


def salient_segments(
    image: np.ndarray, mask: np.ndarray | None = None, each: Each = map
) -> tuple[np.ndarray, np.ndarray]:
    """Segments (n, 4) whose middles lie in the bool mask, if there is one, and their probabilities (n,), best first.

    `each` may be a parallel `map`.
    """
    left, top, width, height = (0, 0, *image.shape[1::-1]) if mask is None else cv2.boundingRect(mask.astype(np.uint8))
    if min(width, height) < 16:
        return np.empty((0, 4)), np.empty(0)
    crop = np.ascontiguousarray(image[top : top + height, left : left + width])
    # Blurred edges, and those of hue alone, which JPEG keeps at half size, break up at full size.
    fine, coarse = each(lambda picture: trace_segments(picture, each), [crop, halved(crop)])
    coarse[:, :4] = 2 * coarse[:, :4] + 0.5
    new = ~_repeated(coarse, fine, grid_of(fine[:, :4], 1.5, crop.shape))
    segments = np.concatenate([fine[:, :4], coarse[new, :4]]) + (left, top, left, top)
    probability = np.concatenate([_probabilities(fine), 0.4 * _probabilities(coarse)[new]])
    if mask is not None:
        x, y = np.rint((segments[:, :2] + segments[:, 2:]) / 2).astype(int).T
        probability *= mask[y, x]
    count = min((probability > LEAST).sum(), 500 + width * height // PIXELS_PER_SEGMENT)
    kept = np.argsort(-probability, kind="stable")[:count]
    return segments[kept], probability[kept]


def halved(image: np.ndarray) -> np.ndarray:
    """Each pixel is the mean of four, so x becomes (x - 0.5) / 2."""
    height, width = len(image) // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA).reshape(
        height, width, -1
    )


def _probabilities(traced: np.ndarray) -> np.ndarray:
    if not len(traced):
        return np.empty(0)
    length, strength, sharpness = np.hypot(*(traced[:, 2:4] - traced[:, :2]).T), traced[:, 4], traced[:, 5]
    # Against the picture's own best edges, so that a dim or blurred picture is judged like any other.
    weights = length * strength**2 / (length @ strength**2)
    gain, softer = np.clip(20 / (weights @ strength), 1, 2.5), np.minimum(sharpness - weights @ sharpness, 0)
    short, faint = np.minimum(np.log(length / 35), 0), np.minimum(np.log(gain * strength / 33), 0)
    log_odds = (
        1.2 - 1.1 * short**2 - 0.28 * faint**2 + np.maximum(7 * softer, -3) - 0.42 * _crowding(traced, length) ** 2
    )
    return 1 / (1 + np.exp(-log_odds))


def _crowding(traced: np.ndarray, length: np.ndarray) -> np.ndarray:
    """ln(1 + the length, in hundreds of pixels, of the segments nearby that are parallel to it and about as strong)."""
    along, weight = traced[:, 2:4] - traced[:, :2], np.sqrt(traced[:, 4])
    turn = np.arctan2(along[:, 1], along[:, 0]) % np.pi / np.pi * ORIENTATIONS
    own, other = (
        turn.astype(int) % ORIENTATIONS,
        np.floor(turn + np.where(turn % 1 > 0.5, 1, -1)).astype(int) % ORIENTATIONS,
    )
    x, y = (
        ((traced[:, :2] + np.array([1, 3, 5])[:, None, None] / 6 * along) / CROWD_CELL).astype(int).transpose(2, 0, 1)
    )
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
            parallel = abs(other_off - off) < 2 + 0.05 * abs(b - a) and abs(middle) < 1.5
            repeated[i] |= parallel and min(max(a, b), length) - max(min(a, b), 0) > 0.9 * length - 3
    return repeated
