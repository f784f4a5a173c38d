"""The limits that a caller puts on a search: where, which models, how far and how tilted."""

import math

import cv2
import numpy as np

from vdn.camera import Camera
from vdn.errors import VdnError
from vdn.network.arrays import Frozen
from vdn.search.options import Options
from vdn.verify.compete import Hypothesis
from vdn.verify.limits import Limits, upright_symmetry
from vdn.verify.pieces import BEYOND

MARGIN = 12  # pixels around a mask, so that one drawn tight around a part still holds its outline
LEEWAY = 1.15, 12.0  # a factor of distance and degrees of tilt, for a pose that is not yet refined


class Narrowing:
    def __init__(self, network: Frozen, options: Options, camera: Camera, shape: tuple[int, ...]) -> None:
        """`shape` is the original picture's."""
        self.network, self.options = network, options
        self.allowed = np.full(len(network.labels["objects"]), options.models is None)
        self.allowed[[network.solid_number(name) for name in options.models or ()]] = True
        self.picks = not self.allowed.all() or options.distance is not None or options.up is not None
        self.limits, self.rough_limits = limits_of(network, options), limits_of(network, options, *LEEWAY)
        self.wanted: np.ndarray | None = None  # a bool mask of the rectified picture
        if options.mask is not None or options.region is not None:
            grown = cv2.dilate(_mask(options, shape), np.ones((2 * MARGIN + 1,) * 2, np.uint8))
            self.wanted = camera.rectify(grown)[0] > 127

    def upright(self, found: Hypothesis) -> int:
        """The symmetry under which to report a pose, or -1 if it is too near, too far or too tilted."""
        return upright_symmetry(self.network.shapes, found.solid, found.pose, self.limits)

    def reports(self, found: Hypothesis) -> bool:
        if self.wanted is not None:
            edges = found.pieces[found.pieces["kind"] < BEYOND]
            x, y = (
                edges[axis].clip(0, side - 1).astype(int)
                for axis, side in zip("uv", self.wanted.shape[::-1], strict=True)
            )
            if 2 * self.wanted[y, x].sum() < len(edges):
                return False
        return not self.picks or (bool(self.allowed[found.solid]) and self.upright(found) >= 0)


def limits_of(network: Frozen, options: Options, stretch: float = 1.0, degrees: float = 0.0) -> Limits:
    near, far = (0.0, math.inf) if options.distance is None else options.distance
    given = options.axis if options.up is None else options.up, options.axis
    up, axis = (tuple(np.divide(vector, np.linalg.norm(vector)).tolist()) for vector in given)
    tilt = 180 if options.up is None else min(options.max_tilt + degrees, 180)
    diameters = network.solids["diameter"]
    return Limits(near / stretch / diameters, far * stretch / diameters, up, axis, math.cos(math.radians(tilt)))


def _mask(options: Options, shape: tuple[int, ...]) -> np.ndarray:
    inside = np.ones(shape[:2], bool)
    if options.mask is not None:
        mask = np.asarray(options.mask)
        if mask.shape[:2] != shape[:2] or mask.ndim > 3:
            raise VdnError(f"the mask has shape {mask.shape}, but the picture is {shape[1]}×{shape[0]}")
        inside &= mask.reshape(*shape[:2], -1).any(axis=2)
    if options.region is not None:
        x, y, width, height = options.region
        rows, columns = np.arange(shape[0]), np.arange(shape[1])
        inside &= ((rows >= y) & (rows < y + height))[:, None] & (columns >= x) & (columns < x + width)
    return inside.astype(np.uint8) * 255
