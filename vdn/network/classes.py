"""The occurrences of each figure in classes of like angles and proportions, so that a match need not test them all.

A class is a block of `WIDTH` occurrences, which are tested at once. A common figure's classes have their means in
blocks too, which say which of them are worth opening.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.network.arrays import Frozen
from vdn.network.models import starts

WIDTH, OPENED = 32, 64  # occurrences of a class, and the most classes that are opened for one match
SHARE, ALONG, ACROSS, FORMS = range(4)  # a block's rows: the last is the first of six for each triple
SAMPLED = 48  # occurrences that say in which way a set of them differs most


class Classes(NamedTuple):
    """By node, where its own start in the last two arrays."""

    start: np.ndarray  # its classes; times `WIDTH`, its `rows`
    block_start: np.ndarray
    mean_start: np.ndarray  # of the blocks of its means, if it has more classes than are opened
    rows: np.ndarray  # the occurrence in each place. One that fills up a last block has no share.
    blocks: np.ndarray  # flat float32: (rows of a block, WIDTH) for each


def classes_of(network: Frozen) -> Classes:
    if network not in _CLASSES:
        each = [
            _classes_of_node(network, node, max(size - 2, 0)) for node, size in enumerate(network.nodes.size.tolist())
        ]
        block_start = starts(blocks.size + means.size for _, blocks, means in each)
        _CLASSES[network] = Classes(
            starts(len(blocks) for _, blocks, _ in each),
            block_start,
            block_start[1:] - np.array([means.size for _, _, means in each], int),
            np.concatenate([np.empty(0, int), *(rows for rows, _, _ in each)], dtype=np.int32),
            np.concatenate([np.empty(0, np.float32), *(part for _, *both in each for part in both)], axis=None),
        )
    return _CLASSES[network]


_CLASSES: WeakKeyDictionary[Frozen, Classes] = WeakKeyDictionary()


def _classes_of_node(network: Frozen, node: int, triples: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    occurrences = network.occurrences
    rows = np.arange(*occurrences.start[node : node + 2] if network.nodes.size[node] > 1 else (0,))
    forms = occurrences.forms[occurrences.form_start[node] :][: 6 * triples * len(rows)].reshape(6 * triples, len(rows))
    columns = np.vstack([occurrences.share[rows], occurrences.corners[:, rows], forms], dtype=np.float32)
    if len(rows) <= OPENED * WIDTH:
        return np.resize(rows, -len(rows) // WIDTH * -WIDTH), _in_blocks(columns), np.empty(0, np.float32)
    order = np.arange(len(rows))
    _split(np.ascontiguousarray(columns[FORMS if triples else ALONG :].T), order)
    blocks = _in_blocks(columns.take(order, axis=1))
    shares = blocks[:, SHARE].sum(axis=1)
    means = np.einsum("crw,cw->rc", blocks, blocks[:, SHARE]) / (shares + 1e-30)
    means[SHARE] = shares
    return np.resize(rows[order], len(blocks) * WIDTH), blocks, _in_blocks(means)


def _in_blocks(columns: np.ndarray) -> np.ndarray:
    filled = np.ones((len(columns), -columns.shape[1] // WIDTH * -WIDTH), np.float32)
    filled[SHARE], filled[:, : columns.shape[1]] = 0, columns
    return filled.reshape(len(columns), filled.shape[1] // WIDTH, WIDTH).swapaxes(0, 1)


@kernel
def _split(points: np.ndarray, order: np.ndarray) -> None:
    """Order points (n, d) as the leaves of a k-d tree, with `WIDTH` in each."""
    ends, keys = np.empty(64, np.int64), np.empty(len(order), np.float32)
    low, depth, ends[0] = 0, 0, len(order)
    while depth >= 0:
        high = ends[depth]
        if high - low <= WIDTH:
            low, depth = high, depth - 1
        else:
            axis = _widest(points, order[low : high : 1 + (high - low) // SAMPLED])
            for i in range(low, high):
                keys[i] = points[order[i], axis]
            depth, half = depth + 1, (high - low + WIDTH - 1) // WIDTH // 2 * WIDTH
            ends[depth] = low + half
            _partition(keys[low:high], order[low:high], half)


@inner
def _widest(points: np.ndarray, some: np.ndarray) -> int:
    best, widest = 0, -1.0
    for axis in range(points.shape[1]):
        total = squares = 0.0
        for i in some:
            total, squares = total + points[i, axis], squares + points[i, axis] ** 2
        if squares - total * total / len(some) > widest:
            best, widest = axis, squares - total * total / len(some)
    return best


@inner
def _partition(keys: np.ndarray, order: np.ndarray, count: int) -> None:
    """Move the `count` least keys to the front, with their `order`: Hoare's selection."""
    low, high = 0, len(keys) - 1
    while low < high:
        i, j, pivot = low, high, keys[count]
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while pivot < keys[j]:
                j -= 1
            if i <= j:
                keys[i], keys[j], order[i], order[j] = keys[j], keys[i], order[j], order[i]
                i, j = i + 1, j - 1
        low, high = i if j < count else low, j if count < i else high
