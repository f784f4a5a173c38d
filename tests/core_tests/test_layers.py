"""The score's layers, and their fit."""

import numpy as np
import pytest

from benchmarks import descent
from vdn.network.models import starts
from vdn.score.layers import Reader, Shown
from vdn.score.weights import MEASURES, POSE_MEASURES, UNITS, Weights, shipped_weights

READINGS = len(MEASURES["reader"])


def shown(rng, edges):
    pieces = rng.integers(1, 6, sum(edges))
    readings, lengths = rng.normal(size=(pieces.sum(), READINGS)), rng.uniform(3, 12, pieces.sum())
    return Shown(np.float32(readings), np.float32(lengths), starts(pieces), starts(edges))


def test_poses_are_read_alike_alone_and_together():
    rng, reader = np.random.default_rng(0), shipped_weights().reader
    some = [shown(rng, [count]) for count in (3, 0, 7)]
    alone = np.concatenate([reader.read(one).poses for one in some])
    assert reader.read(descent.shown_together(some)).poses == pytest.approx(alone, abs=1e-4)
    assert not alone[1].any() and alone[0].any()


def test_the_readers_gradients_are_those_of_its_output():
    rng = np.random.default_rng(1)
    shapes = (READINGS, UNITS), UNITS, (UNITS + 1, UNITS), UNITS
    reader = Reader(MEASURES["reader"], *(np.float32(rng.normal(0, 0.2, shape)) for shape in shapes))
    data, slope = shown(rng, [4, 9]), np.float32(rng.normal(size=(2, 2 * UNITS)))
    for name, gradient in zip(
        Reader._fields[1:], descent._reader_gradients(reader, data, reader.read(data), slope), strict=True
    ):
        step = np.float32(1e-3 * gradient / np.linalg.norm(gradient))
        above, below = (reader._replace(**{name: getattr(reader, name) + s}).read(data).poses for s in (step, -step))
        assert ((above - below) * slope).sum() / 2 == pytest.approx((gradient * step).sum(), rel=0.03)


def test_a_fit_learns_that_one_bad_edge_condemns_a_pose(monkeypatch):
    monkeypatch.setattr(descent, "FEWEST_STEPS", 400)
    rng, contests = np.random.default_rng(2), []
    for i in range(900):
        one = shown(rng, [8])
        one.readings[:] = 0.3 * one.readings + 5
        one.readings[: one.edge_start[1], 0] -= 2 * (i % 2)
        measured = np.float32(rng.normal(3, 1, (1, len(POSE_MEASURES))))
        contests.append(descent.Examples(measured, np.array([i % 2 == 0]), np.zeros(1, int), one))
    weights, unseen = Weights(None, None, None, *descent.fit_score(contests[:700])), descent.joined(contests[700:])
    assert (
        (weights.score.log_odds(np.c_[unseen.measured, weights.reader.read(unseen.shown).poses]) > 0) == unseen.right
    ).mean() > 0.93
