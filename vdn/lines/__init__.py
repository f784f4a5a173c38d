"""Picture -> straight line segments. Knows nothing of models or cameras."""

from vdn.lines.salience import salient_segments
from vdn.lines.segments import find_segments

__all__ = ["find_segments", "salient_segments"]
