"""GROPER's recogniser of flat parts, which may overlap, at a known scale (section 4 of the grouping paper)."""

from vdn.outlines.recogniser import Detection, Outlines, Result
from vdn.outlines.settings import Settings

__all__ = ["Detection", "Outlines", "Result", "Settings"]
