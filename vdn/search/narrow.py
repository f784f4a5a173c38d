"""The hints that a caller gives a search: where to look, and for which models, how far and how tilted.

Only the mask changes the course of the search. The others choose among what it finds, so a true one loses nothing.
"""

import math

import cv2
import numpy as np

from vdn.errors import VdnError
from vdn.network.arrays import Frozen
from vdn.picture.view import View
from vdn.pose.limits import Limits, are_within
from vdn.pose.pieces import BEYOND
from vdn.score.hypothesis import Hypothesis
from vdn.search.options import Options

MARGIN = 12  # pixels around a mask, so that one drawn tight around a part still holds its outline
ROUGH_DISTANCE, ROUGH_TILT = 1.15, 12.0  # leeway for a pose that is not yet refined: a factor, and degrees


class Narrowing:
    def __init__(self, network: Frozen, view: View, options: Options) -> None:
        self.shapes = network.shapes
        self.asked = np.full(len(network.labels["objects"]), options.models is None)
        self.asked[[network.solid_number(name) for name in options.models or ()]] = True
        self.wanted = None if options.mask is None and options.region is None else view.full.wanted
        self.limited = options.distance is not None or options.up is not None
        self.limits = _limits(network, options, 1.0, 0.0)
        self.rough_limits = _limits(network, options, ROUGH_DISTANCE, ROUGH_TILT)

    def is_possible(self, found: Hypothesis) -> bool:
        """Whether a pose keeps to the physical limits. One that does not is no rival of one that does."""
        solids, poses = np.array([found.solid], np.int32), found.pose[None]
        return not self.limited or are_within(self.shapes, solids, poses, self.limits)[0]

    def reports(self, found: Hypothesis) -> bool:
        return bool(self.asked[found.solid]) and self.is_possible(found) and self._is_in_mask(found)

    def _is_in_mask(self, found: Hypothesis) -> bool:
        if self.wanted is None:
            return True
        edges, (height, width) = found.pieces[found.pieces["kind"] < BEYOND], self.wanted.shape
        inside = self.wanted[edges["v"].clip(0, height - 1).astype(int), edges["u"].clip(0, width - 1).astype(int)]
        return 2 * inside.sum() >= len(edges)


def _limits(network: Frozen, options: Options, stretch: float, degrees: float) -> Limits:
    near, far = (0.0, math.inf) if options.distance is None else options.distance
    given = options.axis if options.up is None else options.up, options.axis
    up, axis = (tuple(np.divide(vector, np.linalg.norm(vector)).tolist()) for vector in given)
    tilt = 180 if options.up is None else min(options.max_tilt + degrees, 180)
    diameters = network.solids["diameter"]
    return Limits(near / stretch / diameters, far * stretch / diameters, up, axis, math.cos(math.radians(tilt)))


def wanted_pixels(options: Options, shape: tuple[int, ...]) -> np.ndarray | None:
    """Where to look in a picture of this shape, as a bool mask, if not everywhere."""
    if options.mask is None and options.region is None:
        return None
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
    return cv2.dilate(inside.view(np.uint8), np.ones((2 * MARGIN + 1,) * 2, np.uint8)).view(bool)
