"""One level of a view, as the kernels take it."""

from typing import NamedTuple

import numpy as np

from vdn.camera.intrinsics import Pinhole
from vdn.picture.noise import Noise


class Pixels(NamedTuple):
    image: np.ndarray  # (height, width, 1 or 3) uint8
    real: np.ndarray  # (height, width) false where undistortion filled the border in; empty if nowhere
    camera: Pinhole
    noise: Noise
