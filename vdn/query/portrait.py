"""A grey picture of one part alone, as a sharp camera would take it in good light."""

import cv2
import numpy as np

from polyhedra.render import Painter
from vdn.camera import Camera

DISTANCE = 6.0  # diameters from the camera to the solid's centre
FINE = 2  # samples to a pixel, each way
MARGIN = 32  # pixels
GROUND, MIDDLE = 35.0, 130.0  # grey levels
LIGHT = 45.0, -60.0, 30.0  # grey levels for a normal to the right, downwards and towards the camera
DIMMING = 0.3  # of the painter's depth colour: a recess is darker, so that it shows against a parallel face
BLUR, NOISE = 0.6, 2.0  # pixels, and grey levels


def portrait(painter: Painter, R: np.ndarray, pixels: int) -> tuple[np.ndarray, Camera]:
    """The solid turned by R, with its centre `DISTANCE` diameters straight ahead, and `pixels` to its diameter."""
    side = 2 * (int(pixels * np.linalg.norm(painter.vertices, axis=1).max()) + MARGIN)
    colours, depth = painter.paint(R, DISTANCE, FINE * pixels, FINE * side)
    on = np.isfinite(depth)
    x, y = (colours[on][:, :2].T - 160.0) / 90  # the normal, as the painter codes it
    towards = np.sqrt((1 - x * x - y * y).clip(0))
    grey = np.full(depth.shape, GROUND, np.float32)
    grey[on] = MIDDLE + np.c_[x, y, towards] @ LIGHT + DIMMING * (colours[on][:, 2] - 128.0)
    soft = cv2.GaussianBlur(cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA), (0, 0), BLUR)
    picture = np.random.default_rng(0).normal(soft, NOISE).clip(0, 255).astype(np.uint8)
    return picture, Camera.from_focal(DISTANCE * pixels, (side, side))
