"""Grouping a picture on its own, with no models to tell which faint segments matter."""

import numpy as np

from vdn.group.convex import Groups, convex_groups
from vdn.group.parameters import Parameters
from vdn.picture.salience import salient_segments

_SALIENT = 0.2  # a segment less likely than this to be an object's edge is left out


def group_picture(picture: np.ndarray, parameters: Parameters | None = None) -> Groups:
    """The convex groups of a uint8 picture (h, w, 1 or 3), as `vdn.picture.read_picture` gives it.

    >>> from vdn.group import group_picture
    >>> groups = group_picture(vdn.read_picture("belt.png"))
    """
    segments, probabilities, *_ = salient_segments(picture)
    return convex_groups(segments[probabilities > _SALIENT], parameters or Parameters.for_picture(picture.shape))
