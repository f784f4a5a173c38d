"""What a solid's views show, as a picture will: the elements that the finder finds, and points on the edges."""

from typing import NamedTuple

import numpy as np

POINTS = 48  # of a view. Any first few are spread over it.

# Both are in a view's own frame, about the solid's centre and in its diameters.
# A point shows at (x, y) and lies at depth z. Its edge's normal has this angle, in radians.
POINT = np.dtype([(name, np.float32) for name in ("x", "y", "z", "normal")])
# A line or an arc, as in `picture.elements`.
SEEN = np.dtype([("viewpoint", np.int32), ("centre", np.complex64), ("axis", np.complex64), ("roundness", np.float32)])
# The rotation from the solid's frame to the view's; its share of the sphere, with the views that symmetry makes the
# same; the length of all the edges that it shows; how many times larger than usual it was painted, for being thin; and
# the diameters from the camera to the solid's centre.
VIEWPOINT = np.dtype(
    [("rotation", np.float32, (3, 3)), *((name, np.float32) for name in ("share", "length", "zoom", "distance"))]
)


class Appearance(NamedTuple):
    viewpoints: np.ndarray  # `VIEWPOINT`s
    points: np.ndarray  # (viewpoints, POINTS)
    seen: np.ndarray  # `SEEN`
    twins: np.ndarray  # (n, 3, 4) motions after which the solid looks much the same, though they are no symmetries
    slight: np.ndarray  # (n,) whether only fine detail tells each from one


NO_APPEARANCE = Appearance(
    np.empty(0, VIEWPOINT),
    np.empty((0, POINTS), POINT),
    np.empty(0, SEEN),
    np.empty((0, 3, 4), np.float32),
    np.empty(0, bool),
)
