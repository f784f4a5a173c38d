"""Kernels that stand in for something plain give the same answers."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from polyhedra.jit import kernel
from vdn.camera.intrinsics import Pinhole
from vdn.picture.noise import USUAL_NOISE
from vdn.picture.pixels import LEVEL, STEPS, Pixels, channels_of, sample, sum_of
from vdn.support.keys import earlier_same


@kernel
def sampled(packed, width, x, y):
    lanes = sample(packed, width, x, y)
    return channels_of(8 * lanes), sum_of(lanes)


@pytest.mark.parametrize("channels", [1, 3])
def test_lanes_interpolate_each_channel_and_hold_eight_samples(channels):
    rng = np.random.default_rng(0)
    image = rng.choice(np.uint8([0, 1, 77, 254, 255, 255, 255]), (7, 9, channels))
    pixels = Pixels.of(image, np.empty((0, 0), bool), Pinhole(1.0, 1.0, 0.0, 0.0), USUAL_NOISE)
    for y, x in rng.integers((6 * STEPS, 8 * STEPS), size=(300, 2)):
        planes = np.broadcast_to(image, (7, 9, 3)).transpose(2, 0, 1).astype(float)
        right = [LEVEL * map_coordinates(plane, [[y / STEPS], [x / STEPS]], order=1).item() for plane in planes]
        eightfold, total = sampled(pixels.packed, 9, x, y)
        assert np.divide(eightfold, 8).tolist() == right and total == sum(right)


@given(st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)))
def test_earlier_keys_are_counted(keys):
    assert earlier_same(np.array(keys, int)).tolist() == [Counter(keys[:i])[key] for i, key in enumerate(keys)]
