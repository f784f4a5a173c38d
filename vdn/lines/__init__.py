"""Picture -> straight line segments. Knows nothing of models or cameras."""

from vdn.lines.segments import find_segments, trace_segments

__all__ = ["find_segments", "trace_segments"]
