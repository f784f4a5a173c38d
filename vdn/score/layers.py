"""The small neural networks that turn measures into log odds.

The score's follows the shape of its evidence: each piece is read, then each edge from its pieces, then the pose from
its edges. A bore or an edge that is missing whole can so count against a pose, however much else fits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyhedra.jit import brief, inlined

WHOLE_EDGE = 25.0  # pixels: an edge counts once up to this length


class Perceptron(NamedTuple):
    """log odds = tanh(x hidden + bias) · output + x · direct + offset, for the measures x."""

    measures: Sequence[str]
    hidden: np.ndarray  # (measures, units)
    bias: np.ndarray  # (units,)
    output: np.ndarray  # (units,)
    direct: np.ndarray  # (measures,)
    offset: np.ndarray  # ()

    def log_odds(self, measured: np.ndarray) -> np.ndarray:
        return np.tanh(measured @ self.hidden + self.bias) @ self.output + measured @ self.direct + self.offset


class Shown(NamedTuple):
    """The open pieces of some poses, edge by edge."""

    readings: np.ndarray  # (pieces, `READINGS`) float32
    lengths: np.ndarray  # (pieces,) in the pixels that they were read in
    edge_start: np.ndarray  # (edges + 1,) each edge's first piece
    pose_start: np.ndarray  # (poses + 1,) each pose's first edge


class Read(NamedTuple):
    """What a `Reader` makes of them."""

    pieces: np.ndarray  # (pieces, units)
    means: np.ndarray  # (edges, units + 1) of those along each edge, and the log of its length
    lengths: np.ndarray  # (edges,)
    edges: np.ndarray  # (edges, units)
    poses: np.ndarray  # (poses, 2 units): the mean over the edges by length, and ln(1 + their count)


class Reader(NamedTuple):
    """Two layers of rectified units: one for a piece, and one for an edge."""

    measures: Sequence[str]
    piece: np.ndarray  # (measures, units)
    piece_bias: np.ndarray
    edge: np.ndarray  # (units + 1, units)
    edge_bias: np.ndarray

    def read(self, shown: Shown) -> Read:
        pieces = shown.readings @ self.piece
        means, lengths = _by_edge(pieces, self.piece_bias, shown.lengths, shown.edge_start)
        edges = means @ self.edge
        return Read(pieces, means, lengths, edges, _by_pose(edges, self.edge_bias, lengths, shown.pose_start))


@inlined
def _sum(values: np.ndarray, start: int, stop: int) -> np.float32:
    total = np.float32(0)
    for i in range(start, stop):
        total += values[i]
    return total


@brief
def _by_edge(
    pieces: np.ndarray, bias: np.ndarray, lengths: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rectify the pieces' units in place. Returns their `means`, and the edges' lengths."""
    means, totals = np.zeros((len(start) - 1, len(bias) + 1), np.float32), np.empty(len(start) - 1, np.float32)
    for e in range(len(totals)):
        totals[e] = _sum(lengths, start[e], start[e + 1])
        mean = means[e]
        for p in range(start[e], start[e + 1]):
            piece, share = pieces[p], lengths[p] / totals[e]
            for k in range(len(bias)):
                piece[k] = max(piece[k] + bias[k], np.float32(0))
                mean[k] += share * piece[k]
        mean[-1] = math.log(totals[e] / WHOLE_EDGE)
    return means, totals


@brief
def _by_pose(edges: np.ndarray, bias: np.ndarray, lengths: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Rectify the edges' units in place, and pool them."""
    poses = np.zeros((len(start) - 1, 2 * len(bias)), np.float32)
    for i in range(len(poses)):
        total, mean, count = _sum(lengths, start[i], start[i + 1]), poses[i, : len(bias)], poses[i, len(bias) :]
        for e in range(start[i], start[i + 1]):
            edge, share, weight = edges[e], lengths[e] / total, np.float32(min(lengths[e] / WHOLE_EDGE, 1.0))
            for k in range(len(bias)):
                edge[k] = max(edge[k] + bias[k], np.float32(0))
                mean[k] += share * edge[k]
                count[k] += weight * edge[k]
        for k in range(len(bias)):
            count[k] = math.log1p(count[k])
    return poses
