"""A picture's segments, prepared for matching."""

from typing import NamedTuple

import numpy as np

from vdn.camera.intrinsics import Pinhole
from vdn.picture.joins import directed, joins
from vdn.picture.noise import Noise
from vdn.picture.split import stretches


class Scene(NamedTuple):
    """Segment i runs from `tails[2 * i]` to `tails[2 * i + 1]`. Arrays of 2n rows are by directed segment."""

    tails: np.ndarray  # (2n, 2) pixels
    directions: np.ndarray  # (2n, 2) unit vectors away from each tail
    length: np.ndarray  # (n,)
    probability: np.ndarray  # (n,) that it is an edge of an object
    joined: np.ndarray  # (n,) made from other segments: a run of collinear ones, or a stretch of one
    shape: tuple[int, int]  # the picture's height and width
    camera: Pinhole
    noise: Noise


def scene_of(
    lines: np.ndarray, probability: np.ndarray, shape: tuple[int, int], camera: Pinhole, noise: Noise
) -> Scene:
    """A scene from segments (n, 4) and the probability of each. They come first, and then what is made from them."""
    made = (lines, probability), joins(lines, probability, shape, noise), stretches(lines, probability, shape, noise)
    every, probability = (np.concatenate(column) for column in zip(*made, strict=True))
    return Scene(*directed(every), probability, np.arange(len(every)) >= len(lines), shape, camera, noise)
