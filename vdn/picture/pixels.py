"""One level of a view, as the kernels take it.

A pixel's three channels are sampled at once, as three lanes of one integer.
"""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, lean
from vdn.camera.intrinsics import Pinhole
from vdn.picture.noise import Noise

U64 = np.uint64
LANE, BITS = 21, 5  # bits of a channel, and of a place between two pixels: a lane holds the sum of eight samples
STEPS = 1 << BITS
LEVEL = STEPS * STEPS  # a grey level in a lane
_ONES, _MASK = 1 | 1 << LANE | 1 << 2 * LANE, (1 << LANE) - 1


class Pixels(NamedTuple):
    image: np.ndarray  # (height, width, 1 or 3) uint8
    real: np.ndarray  # (height, width) false where undistortion filled the border in; empty if nowhere
    camera: Pinhole
    noise: Noise
    packed: np.ndarray  # the image again, row after row, with a uint32 for each pixel

    @classmethod
    def of(cls, image: np.ndarray, real: np.ndarray, camera: Pinhole, noise: Noise) -> Pixels:
        _pack(image.reshape(-1), packed := np.empty(image[..., 0].size, np.uint32))
        return cls(image, real, camera, noise, packed)


@lean
def _pack(flat: np.ndarray, packed: np.ndarray) -> None:
    """Red and green are in their lanes already, and blue is 32 bits short of its own."""
    if len(flat) == len(packed):
        for i in range(len(packed)):
            packed[i] = flat[i] * (1 | 1 << LANE | 1 << 2 * LANE - 32)
    else:
        for i in range(len(packed)):
            packed[i] = flat[U64(3 * i)] | flat[U64(3 * i + 1)] << LANE | flat[U64(3 * i + 2)] << 2 * LANE - 32


@inlined
def _lanes(packed: np.ndarray, at: int) -> int:
    pixel = int(packed[U64(at)] + 0)
    return (pixel | pixel << 32) & 255 * _ONES


@inlined
def sample(packed: np.ndarray, width: int, x: int, y: int) -> int:
    """The lanes at a place that is given in `STEPS`, by bilinear interpolation."""
    at, right, down = (y >> BITS) * width + (x >> BITS), x & STEPS - 1, y & STEPS - 1
    top = _lanes(packed, at) * (STEPS - right) + _lanes(packed, at + 1) * right
    bottom = _lanes(packed, at + width) * (STEPS - right) + _lanes(packed, at + width + 1) * right
    return top * (STEPS - down) + bottom * down


@inlined
def channels_of(lanes: int) -> tuple[int, int, int]:
    return lanes & _MASK, lanes >> LANE & _MASK, lanes >> 2 * LANE


@inlined
def sum_of(lanes: int) -> int:
    """Of one sample's channels."""
    return (lanes + (lanes >> LANE) + (lanes >> 2 * LANE)) & _MASK
