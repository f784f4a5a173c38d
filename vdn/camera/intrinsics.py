"""An ideal camera, as the kernels take it."""

from typing import NamedTuple

import numpy as np


class Pinhole(NamedTuple):
    """A point (x, y, z) of the camera's frame shows at pixel (fx x / z + cx, fy y / z + cy)."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def of(cls, K: np.ndarray) -> Pinhole:
        return cls(float(K[0, 0]), float(K[1, 1]), float(K[0, 2]), float(K[1, 2]))

    def halved(self) -> Pinhole:
        """The camera of a picture in which each pixel is the mean of four, so that x becomes (x - 0.5) / 2."""
        return Pinhole(self.fx / 2, self.fy / 2, (self.cx - 0.5) / 2, (self.cy - 0.5) / 2)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """The points (..., 3) at a depth of one that show at pixels (..., 2)."""
        return np.concatenate([(pixels - (self.cx, self.cy)) / (self.fx, self.fy), np.ones_like(pixels[..., :1])], -1)
