"""Kernels that write an unknown number of rows give them all."""

import numpy as np

from vdn.match.pool import HOLDERS, enlarged, enlist, new_pool, slot_of
from vdn.picture.grid import near_pairs
from vdn.picture.noise import USUAL_NOISE
from vdn.picture.split import stretches


def test_every_pair_of_crowded_ends_is_found():
    tails = np.random.default_rng(0).uniform(40, 60, (400, 2))
    a, b = near_pairs(tails, np.full(400, 50.0), (100, 100))
    assert len({*zip(a.tolist(), b.tolist(), strict=True)}) == len(a) == 400 * 399 // 2


def test_every_stretch_of_a_lattice_is_offered():
    at, low, high = np.arange(30, 930, 30.0), np.zeros(30), np.full(30, 930.0)
    lattice = np.r_[np.c_[at, low, at, high], np.c_[low, at, high, at]]
    assert len(stretches(lattice, np.ones(60), (931, 931), USUAL_NOISE)[0]) == 60 * 31


def test_a_segment_offers_its_likeliest_matches():
    pool = new_pool(100, 1)
    pool.segments[:], pool.probability[:] = -1, np.random.default_rng(0).permutation(100)
    pool.segments[:, 0] = 0
    for match in range(100):
        enlist(pool, match)
    assert set(pool.holders[0]) == {0, *(1 + np.argsort(-pool.probability[1:])[: HOLDERS - 1])}


def test_an_enlarged_pool_knows_its_matches():
    pool, keys = new_pool(10, 2), range(1 << 40, 11 << 40, 1 << 40)
    for match, key in enumerate(keys):
        slot = slot_of(pool.keys, key)
        pool.keys[slot], pool.values[slot], pool.probability[match], pool.tries[1, match] = key, match, match / 10, 2
    larger = enlarged(pool, 1000)
    assert [larger.values[slot_of(larger.keys, key)] for key in keys] == list(range(10))
    assert larger.probability[:10].tolist() == pool.probability.tolist() and larger.tries.sum() == 20
