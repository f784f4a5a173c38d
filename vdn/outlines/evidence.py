"""The last word on a placed outline, from the picture's pixels, which also show stretches too short for a segment."""

import cv2
import numpy as np

from vdn.outlines.align import DIRECTION, LENGTH, START
from vdn.outlines.edges import sample
from vdn.outlines.settings import Settings

_OVER_CHANCE = 0.5  # of the perimeter asked for: what segments must cover beyond what a path beside it sees
_MOST_BARE = 0.06  # of the perimeter
_ALIKE = 0.3  # of the contrast between a part and its ground
_CONTRAST = 10.0  # grey levels: with less, colour cannot tell a part from its ground


class Evidence:
    """A uint8 picture (h, w, channels) and its edge pixels (h, w)."""

    def __init__(self, picture: np.ndarray, pixels: np.ndarray, settings: Settings) -> None:
        self.picture, self.settings = picture, settings
        self.near_edge = cv2.distanceTransform(~pixels, cv2.DIST_L2, cv2.DIST_MASK_5) <= settings.distance_error
        self.commonest = np.median(picture[::8, ::8], axis=(0, 1))

    def share_seen(self, edges: np.ndarray, r: complex, t: complex, by_segments: float) -> float:
        """The share of the perimeter with an edge within the distance error, or 0 where the picture denies the part.

        The placement (r, t) has segments on the share `by_segments` of it.
        """
        walked = np.cumsum(np.append(0, edges[:, LENGTH].real))
        steps = np.arange(0.5, walked[-1])
        e = np.searchsorted(walked, steps) - 1
        points = (edges[e, START] + (steps - walked[e]) * edges[e, DIRECTION] - t) / r
        inward = 1j * edges[e, DIRECTION] / r * self.settings.distance_error
        seen = sample(self.near_edge, points)

        # In texture, any path has edges near it. A part may be printed and its ground may be rough, but not both.
        chance = min(sample(self.near_edge, points + side * inward).mean() for side in (-3, 3))
        if by_segments - chance < _OVER_CHANCE * self.settings.perimeter:
            return 0.0
        return float(seen.mean()) if self._share_bare(points, inward, seen) <= _MOST_BARE else 0.0

    def _share_bare(self, points: np.ndarray, inward: np.ndarray, seen: np.ndarray) -> float:
        """An edge that is not seen must be hidden. This is the share that runs over bare ground instead."""
        inside, outside = (sample(self.picture, points + side * inward).astype(float) for side in (1, -1))
        ground = np.median(outside[seen], axis=0)
        contrast = np.abs(np.median(inside[seen], axis=0) - ground).max()
        if contrast < _CONTRAST or np.abs(ground - self.commonest).max() > _ALIKE * contrast:
            return 0.0  # what surrounds it may be other parts, and they may cover it too
        like_ground = np.abs(inside - ground).max(axis=1) < _ALIKE * contrast
        in_picture = sample(np.broadcast_to(True, self.near_edge.shape), points + inward)
        return float((like_ground & in_picture & ~seen).mean())
