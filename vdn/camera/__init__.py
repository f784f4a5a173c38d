"""Calibrated cameras: the model, its calibration files, and the ideal pinhole picture that the matcher sees."""

from vdn.camera.model import Camera

__all__ = ["Camera"]
