"""The weak pose, the rigidity invariant and its likelihood, and the choice among candidates."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.stats import chi2, kstest

from vdn.match.figure import new_figure
from vdn.match.specialize import KEPT, Edge, _misfit, _peaking, shortlist
from vdn.network.rigidity import ENTRIES, corner_shapes, rigidity_forms
from vdn.pose.first import weak_pose
from vdn.search.proposals import best_rows

seeded = settings(derandomize=True, deadline=None, max_examples=25)
rngs = st.integers(0, 10**6).map(np.random.default_rng)


def pictured(vectors, rng):
    """Edge vectors under weak perspective from any direction, as complex numbers."""
    return vectors @ Rotation.random(random_state=rng).as_matrix()[:2].T @ (1, 1j)


@seeded
@given(rngs)
def test_one_of_the_two_weak_poses_is_the_true_one(rng):
    corners, R, t, focal = rng.normal(size=(4, 3)) / 3, Rotation.random(random_state=rng).as_matrix(), (1, -2, 0), 9e3
    edges, figure = np.stack([corners[:3], corners[1:]], axis=1), new_figure()
    depth = (R @ corners[1])[2] + 60
    figure.viewed[:4], figure.axes[:] = ((corners @ R.T + t) * focal / depth)[:, :2], np.eye(3)
    figure.vectors[:3] = np.diff(figure.viewed[:4], axis=0)
    poses = np.zeros((2, 3, 4))
    solved = [weak_pose(edges, figure, (1, 2, 1), focal, 0, mirror, poses[mirror]) for mirror in (0, 1)]
    assert min(abs(pose - np.c_[R, (1, -2, 60)]).max() for pose in poses[solved]) < 1e-6


@seeded
@given(rngs)
def test_the_invariant_vanishes_for_the_true_edges_and_not_for_others(rng):
    vectors = rng.normal(size=(3, 3))
    own, other = (rigidity_forms(some[None])[0, :, 0] for some in (vectors, vectors * [[1], [1], [1.5]]))
    views = [pictured(vectors, rng) for _ in range(5)]
    F = [
        [sum(b * w[i] * w[j] * (2 - (i == j)) for b, (i, j) in zip(form, ENTRIES, strict=True)) for w in views]
        for form in (own, other)
    ]
    assert np.abs(F[0]).max() < 1e-5 < 1e-3 < np.abs(F[1]).max()


@pytest.mark.parametrize("along", [0, 0.0009])
def test_the_misfit_of_noisy_true_edges_is_chi_square(along):
    rng, vectors, sigma = np.random.default_rng(0), np.array([[1, 0, 0], [0.2, 0.9, 0], [0.1, -0.3, 1.1]]), 0.01
    form, misfits = tuple(rigidity_forms(vectors[None])[0, :, 0]), []
    for _ in range(600):
        w = pictured(vectors, rng) * rng.normal(1, np.sqrt(along), 3) + rng.normal(0, sigma, (3, 2)) @ (1, 1j)
        misfits.append(_misfit(form, *(Edge(*np.float32([z.real, z.imag, sigma**2, along])) for z in w)))
    assert kstest(misfits, chi2(2).cdf).statistic < 0.06


def test_corners_look_as_their_density_says():
    """Over even views, the hyperbolic distance d of a corner's picture has density ∝ sinh d · `_peaking`."""
    rng, vectors = np.random.default_rng(0), np.array([[1.0, 0, 0], [0.4, 0.8, 0]])
    [along], [across] = corner_shapes(vectors[None])
    z = np.array([np.divide(*pictured(vectors, rng)[::-1]) for _ in range(6000)])
    distances = np.arccosh(1 + ((z.real - along) ** 2 + (abs(z.imag) - across) ** 2) / (2 * abs(z.imag) * across))
    d = np.linspace(0.5, 2.5, 401)  # errors blunt the peak on purpose, so that is left out
    density = np.sinh(d) * [_peaking(along, across * np.exp(x), along, across) for x in d]
    counts = np.histogram(distances, 4, (0.5, 2.5))[0]
    assert counts / counts.sum() == pytest.approx(density[1:].reshape(4, -1).sum(axis=1) / density[1:].sum(), abs=0.03)


@seeded
@given(rngs, st.sampled_from([1, 3, 50, 10**6]), st.sampled_from([10, KEPT, KEPT + 1, 1000]))
def test_the_best_are_kept_however_many_tie(rng, levels, count):
    fits = np.float32(rng.integers(1, levels + 1, count) / levels)
    listed, best = np.empty(count + 1, np.int32), np.sort(np.argsort(-fits, kind="stable")[:KEPT])
    assert listed[: shortlist(fits, 0.0, listed, KEPT)].tolist() == best.tolist()
    assert np.flatnonzero(best_rows(fits, KEPT)).tolist() == best.tolist()
