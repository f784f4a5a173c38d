"""Good continuity: an occluder, print or a shadow may break one edge into a run of collinear segments."""

import numpy as np

from vdn.picture.grid import near_pairs
from vdn.picture.noise import Noise

WIDEST_GAP = 0.8, 6.0, 45.0  # of a segment's length, and its least and most in pixels
FACING = -0.97  # cosine between two pieces, each directed away from the gap
SALIENT = 0.08  # probability of at least one of the two
MOST_GAPS = 3  # in one run
DISCOUNT = 0.8  # pieces also line up by chance


def directed(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The tails (2n, 2) and unit directions (2n, 2) of segments (n, 4) taken both ways, and their lengths (n,)."""
    along = lines[:, 2:] - lines[:, :2]
    length = np.hypot(*along.T)
    return np.array(lines, float).reshape(-1, 2), (np.c_[along, -along] / length[:, None]).reshape(-1, 2), length


def reaches(length: np.ndarray, probability: np.ndarray, gap: tuple[float, float, float]) -> np.ndarray:
    """How far each tail (2n,) looks for another. A doubtful segment looks less far."""
    share, least, most = gap
    return np.repeat(np.clip(share * length, least, most) * probability**0.25, 2)


def joins(
    lines: np.ndarray, probability: np.ndarray, shape: tuple[int, int], noise: Noise
) -> tuple[np.ndarray, np.ndarray]:
    """The segments (m, 4) that runs of collinear pieces make, and their probabilities."""
    tails, directions, length = directed(lines)
    a, b = near_pairs(tails, reaches(length, probability, WIDEST_GAP), shape)
    facing = ((directions[a] * directions[b]).sum(axis=1) < FACING) & (a != b ^ 1)
    a, b = a[facing], b[facing]
    span = tails[b ^ 1] - tails[a ^ 1]
    total = np.hypot(*span.T)
    offsets = np.stack([tails[a], tails[b]]) - tails[a ^ 1]
    stray = abs(offsets[..., 0] * span[:, 1] - offsets[..., 1] * span[:, 0]).max(axis=0) / total
    gap = total - length[a >> 1] - length[b >> 1]
    salient = np.maximum(probability[a >> 1], probability[b >> 1]) > SALIENT
    good = (stray < noise.collinear) & (gap > -noise.reach) & salient

    following = np.full(len(tails), -1)  # across each tail, the piece that it continues into, nearest first
    for i in np.flatnonzero(good)[np.argsort(gap[good], kind="stable")].tolist():
        if following[a[i]] < 0 and following[b[i]] < 0:
            following[a[i]], following[b[i]] = b[i], a[i]
    last, covered, doubt = np.arange(len(tails)), np.repeat(length, 2), np.repeat(1 - probability, 2)
    first, runs, chances = last.copy(), [], []
    for _ in range(MOST_GAPS):
        going = following[last ^ 1] >= 0
        first, last = first[going], following[last[going] ^ 1]
        covered, doubt = covered[going] + length[last >> 1], doubt[going] * (1 - probability[last >> 1])
        once = first < last ^ 1  # each run is walked from both of its ends
        runs.append(np.c_[tails[first], tails[last ^ 1]][once])
        seen = np.minimum(covered[once] / np.hypot(*(runs[-1][:, 2:] - runs[-1][:, :2]).T), 1)
        chances.append((1 - doubt[once]) * seen * DISCOUNT)
    return np.concatenate(runs), np.concatenate(chances)
