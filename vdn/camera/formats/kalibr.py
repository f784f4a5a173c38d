"""Kalibr's `camchain.yaml`, with its cameras under cam0, cam1 and so on, and EuRoC's `sensor.yaml`, which is one."""

import re

from vdn.camera.fields import Document, items, numbers, plain
from vdn.errors import CameraError

_OTHER_MODELS = {"omni": "omnidirectional", "ds": "double sphere", "eucm": "extended unified"}


def read(document: Document) -> list[Document]:
    chain = [name for name, value in document.items() if re.fullmatch(r"cam\d+", name) and isinstance(value, dict)]
    if len(chain) > 1:
        raise CameraError(f"holds the cameras {', '.join(chain):.60}; keep only the one that took the pictures")
    camera = {name: value for name, value in document.items() if name not in chain}
    if chain:
        camera |= document[chain[0]]
    if "intrinsics" not in camera or not camera.keys() & {"camera_model", "distortion_model"}:
        return []
    model = plain(camera.get("camera_model"))
    if model in _OTHER_MODELS:
        raise CameraError(f"Kalibr's camera_model {model} ({_OTHER_MODELS[model]}) is not supported: only pinhole is")
    if len(items(camera["intrinsics"])) == 9:  # some other program's camera matrix
        return []
    fx, fy, cx, cy = numbers(camera["intrinsics"], "intrinsics", 4)
    return [camera | {"intrinsics": [fx, 0, cx, 0, fy, cy, 0, 0, 1]}]
