"""COLMAP's `cameras.txt`: a line for each camera, with its id, model, width, height and parameters."""

import re

from vdn.camera.fields import Document, numbers
from vdn.errors import CameraError

FIRST_PIXEL = 0.5  # where its centre lies
MODELS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "PINHOLE": "fx fy cx cy",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
}


def recognises(lines: list[str]) -> bool:
    return bool(lines and re.match(r"\d+\s+[A-Z_]{3,}", lines[0]))


def parse(lines: list[str]) -> Document:
    cameras = {tuple(line.split()[1:]) for line in lines}
    if len(cameras) > 1:
        raise CameraError(f"holds {len(cameras)} different cameras; keep only the line of the one that you mean")
    model, width, height, *values = cameras.pop()
    if model not in MODELS:
        raise CameraError(f"COLMAP's model {model} is not one of {', '.join(MODELS)}")
    names = MODELS[model].split()
    camera: Document = dict(zip(names, numbers(values, f"the parameters of {model}", len(names)), strict=True))
    if "f" in camera:
        camera["fx"] = camera["fy"] = camera.pop("f")
    camera["cx"] -= FIRST_PIXEL
    camera["cy"] -= FIRST_PIXEL
    return camera | {"width": width, "height": height, "fisheye": "FISHEYE" in model}
