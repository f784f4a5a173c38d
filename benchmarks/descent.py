"""Fitting the score's networks to competitions: they should give the right contender, or none, the most probability."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vdn.network.models import starts
from vdn.score.layers import WHOLE_EDGE, Perceptron, Read, Reader, Shown
from vdn.score.weights import MEASURES, UNITS

HIDDEN, SCREEN_HIDDEN = 48, 16  # units
BATCH = 48  # competitions
EPOCHS, FEWEST_STEPS = 12, 3000
RATE, DECAY = 0.004, 0.1  # Adam's, at the start
F32 = np.float32


class Examples(NamedTuple):
    """Contenders, with those of one competition together. Only refined poses show pieces."""

    measured: np.ndarray
    right: np.ndarray
    contest: np.ndarray  # numbered from 0
    shown: Shown | None = None


def shown_together(some: Sequence[Shown]) -> Shown:
    readings, lengths, *runs = zip(*some, strict=True)
    return Shown(
        *map(np.concatenate, (readings, lengths)), *(starts(np.concatenate(list(map(np.diff, r)))) for r in runs)
    )


def joined(some: Sequence[Examples]) -> Examples:
    measured, right, contests, shown = zip(*some, strict=True)
    firsts = starts(contest.max(initial=-1) + 1 for contest in contests)
    contest = np.concatenate([own + first for own, first in zip(contests, firsts, strict=False)])
    return Examples(np.concatenate(measured), np.concatenate(right), contest, shown[0] and shown_together(shown))


def surprise(log_odds: np.ndarray, data: Examples) -> tuple[float, np.ndarray]:
    """-ln P(the right answer), summed over the competitions, and its gradient."""
    odds = np.exp(np.clip(log_odds, -60, 60), dtype=float)
    total, right = 1 + np.bincount(data.contest, odds), np.bincount(data.contest, odds * data.right)
    right += np.bincount(data.contest, data.right) == 0
    return np.log(total / right).sum(), F32(odds / total[data.contest] - odds * data.right / right[data.contest])


def fit_screen(measures: Sequence[str], data: Examples, units: int = SCREEN_HIDDEN) -> Perceptron:
    rng, scale = np.random.default_rng(0), _Scale.of(data.measured)
    screen = _new_perceptron(measures, units, rng)

    def gradients(rows: np.ndarray) -> list[np.ndarray]:
        batch = Examples(scale.applied(data.measured[rows]), data.right[rows], np.arange(len(rows)))
        return _perceptron_gradients(screen, batch)[0]

    _descend(screen[1:], gradients, rng.integers(len(data.right), size=(3 * FEWEST_STEPS, 8 * BATCH)))
    return scale.folded(screen)


def fit_score(contests: Sequence[Examples], seed: int = 0) -> tuple[Reader, Perceptron]:
    """Each of the `contests` is one competition."""
    rng = np.random.default_rng(seed)
    sample = joined([contests[i] for i in rng.integers(len(contests), size=2000)])
    by_piece, by_pose = _Scale.of(sample.shown.readings), _Scale.of(sample.measured)
    shapes = (len(MEASURES["reader"]), UNITS), (UNITS,), (UNITS + 1, UNITS), (UNITS,)
    reader = Reader(MEASURES["reader"], *(_drawn(shape, rng) for shape in shapes))
    score = _new_perceptron(MEASURES["score"], HIDDEN, rng)

    def gradients(chosen: np.ndarray) -> list[np.ndarray]:
        batch = joined([contests[i] for i in chosen])
        read = reader.read(shown := batch.shown._replace(readings=by_piece.applied(batch.shown.readings)))
        own, slope = _perceptron_gradients(
            score, batch._replace(measured=np.c_[by_pose.applied(batch.measured), read.poses])
        )
        return _reader_gradients(reader, shown, read, slope[:, -2 * UNITS :]) + own

    steps = max(EPOCHS * len(contests) // BATCH, FEWEST_STEPS)
    order = np.concatenate([rng.permutation(len(contests)) for _ in range(steps * BATCH // len(contests) + 1)])
    _descend(reader[1:] + score[1:], gradients, order[: steps * BATCH].reshape(steps, BATCH))
    piece, bias = by_piece.fold(reader.piece, reader.piece_bias)
    unscaled = _Scale(*(np.r_[own, np.full(2 * UNITS, rest)] for own, rest in zip(by_pose, (0, 1), strict=True)))
    return reader._replace(piece=piece, piece_bias=bias), unscaled.folded(score)


class _Scale(NamedTuple):
    """Layers are fitted on standardised inputs, and then changed to take the raw ones."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> _Scale:
        return cls(F32(rows.mean(axis=0, dtype=float)), F32(rows.std(axis=0, dtype=float) + 0.05))

    def applied(self, rows: np.ndarray) -> np.ndarray:
        return (F32(rows) - self.mean) / self.deviation

    def fold(self, weights: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return F32((weights.T / self.deviation).T), np.array(bias - self.mean / self.deviation @ weights, F32)

    def folded(self, layers: Perceptron) -> Perceptron:
        (hidden, bias), direct = self.fold(layers.hidden, layers.bias), self.fold(layers.direct, layers.offset)
        return Perceptron(layers.measures, hidden, bias, layers.output, *direct)


def _drawn(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return np.array(rng.normal(0, shape[0] ** -0.5 if len(shape) == 2 else 0.05, shape), F32)


def _new_perceptron(measures: Sequence[str], units: int, rng: np.random.Generator) -> Perceptron:
    shapes = (len(measures), units), (units,), (units,), (len(measures),), ()
    return Perceptron(measures, *(_drawn(shape, rng) for shape in shapes))


def _perceptron_gradients(layers: Perceptron, data: Examples) -> tuple[list[np.ndarray], np.ndarray]:
    """Of the surprise: by each array of weights, and by the measures."""
    x, slope = data.measured, surprise(layers.log_odds(data.measured), data)[1]
    active = np.tanh(x @ layers.hidden + layers.bias)
    by_unit = np.outer(slope, layers.output) * (1 - active**2)
    by_weights = [x.T @ by_unit, by_unit.sum(axis=0), slope @ active, slope @ x, slope.sum()]
    return by_weights, by_unit @ layers.hidden.T + np.outer(slope, layers.direct)


def _reader_gradients(reader: Reader, shown: Shown, read: Read, by_poses: np.ndarray) -> list[np.ndarray]:
    pose, pieces = np.repeat(np.arange(len(by_poses)), np.diff(shown.pose_start)), np.diff(shown.edge_start)
    share, weight = F32(read.lengths / np.bincount(pose, read.lengths)[pose]), np.minimum(read.lengths / WHOLE_EDGE, 1)
    by_mean, by_count = by_poses[:, :UNITS], by_poses[:, UNITS:] * np.exp(-read.poses[:, UNITS:])
    by_edge = (by_mean[pose] * share[:, None] + by_count[pose] * weight[:, None]) * (read.edges > 0)
    by_piece = np.repeat(by_edge @ reader.edge[:UNITS].T / read.lengths[:, None], pieces, axis=0)
    by_piece *= read.pieces > 0
    by_piece *= shown.lengths[:, None]
    return [shown.readings.T @ by_piece, by_piece.sum(axis=0), read.means.T @ by_edge, by_edge.sum(axis=0)]


def _descend(
    weights: Sequence[np.ndarray], gradients: Callable[[np.ndarray], list[np.ndarray]], batches: np.ndarray
) -> None:
    """Adam with weight decay, in place, at a rate that falls evenly to nothing."""
    means, squares = [np.zeros_like(w) for w in weights], [np.zeros_like(w) for w in weights]
    for step, batch in enumerate(batches, start=1):
        rate = RATE * min(step / 100, 1 - step / len(batches))
        for w, mean, square, gradient in zip(weights, means, squares, gradients(batch), strict=True):
            mean += 0.1 * (gradient - mean)
            square += max(0.003, 1 / step) * (gradient**2 - square)
            w -= rate * (mean / (np.sqrt(square) + 1e-6) + DECAY * w * (w.ndim == 2))
