"""Fitting a perceptron to competitions: it should give the right contender, or none, the most probability."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from vdn.score.weights import Perceptron

HIDDEN, NETWORKS = 12, 4  # units in each network, and networks averaged
DECAYS = 70.0, 6.0, 10.0  # penalties on the hidden, output and direct weights, chosen by cross-validation
STEPS = 250


class Examples(NamedTuple):
    measured: np.ndarray  # a row for each contender
    right: np.ndarray
    contest: np.ndarray  # numbered from 0


def joined(some: Sequence[Examples]) -> Examples:
    some = [examples for examples in some if len(examples.contest)] or some[:1]
    firsts = np.cumsum([0, *(examples.contest.max(initial=-1) + 1 for examples in some)])
    renumbered = [e._replace(contest=e.contest + first) for e, first in zip(some, firsts, strict=False)]
    return Examples(*map(np.concatenate, zip(*renumbered, strict=True)))


def linear(measures: Sequence[str], offset: float, **direct: float) -> Perceptron:
    """A perceptron that weighs only the measures named."""
    weights = np.zeros(len(measures))
    weights[[measures.index(name) for name in direct]] = list(direct.values())
    return Perceptron(measures, np.zeros((len(measures), 1)), np.zeros(1), np.zeros(1), weights, np.array(offset))


def surprise(log_odds: np.ndarray, data: Examples) -> tuple[float, np.ndarray]:
    """-ln P(the right answer), summed over the competitions, and its gradient."""
    odds = np.exp(np.minimum(log_odds, 60))
    total, right = 1 + np.bincount(data.contest, odds), np.bincount(data.contest, odds * data.right)
    right += np.bincount(data.contest, data.right) == 0
    return np.log(total / right).sum(), odds / total[data.contest] - odds * data.right / right[data.contest]


def fit(measures: Sequence[str], data: Examples) -> Perceptron:
    mean, deviation = data.measured.mean(axis=0), data.measured.std(axis=0) + 1e-6
    x = np.c_[(data.measured - mean) / deviation, np.ones(len(data.right))]
    n = x.shape[1]
    decay = np.r_[np.full(n * HIDDEN, DECAYS[0]), np.full(HIDDEN, DECAYS[1]), np.full(n - 1, DECAYS[2]), 0]

    def parts(w: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return w[: n * HIDDEN].reshape(n, HIDDEN), w[n * HIDDEN : -n], w[-n:]

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, output, direct = parts(w)
        active = np.tanh(x @ hidden)
        value, slope = surprise(active @ output + x @ direct, data)
        gradient = np.r_[(x.T @ (np.outer(slope, output) * (1 - active**2))).ravel(), slope @ active, slope @ x]
        return value + decay @ w**2 / 2, gradient + decay * w

    starts = np.random.default_rng(0).normal(0, 0.1, (NETWORKS, len(decay)))
    fitted = [parts(minimize(loss, w, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x) for w in starts]
    hiddens, outputs, directs = zip(*fitted, strict=True)
    hidden, direct = np.hstack(hiddens), np.mean(directs, axis=0)
    return Perceptron(
        measures,
        hidden=hidden[:-1] / deviation[:, None],
        bias=hidden[-1] - mean / deviation @ hidden[:-1],
        output=np.concatenate(outputs) / NETWORKS,
        direct=direct[:-1] / deviation,
        offset=direct[-1] - mean / deviation @ direct[:-1],
    )
