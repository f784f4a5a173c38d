"""ROS's `CameraInfo` message, and the calibrator's `ost.txt`. Its YAML needs no reader: the names are OpenCV's."""

import re
from collections.abc import Mapping
from typing import Any

from vdn.camera.fields import Document, unique
from vdn.errors import CameraError

_MESSAGE = ("width", "height", "distortion_model", "D", "K", "P", "d", "k", "p", "binning_x", "binning_y", "roi")
_REGION = ("x_offset", "y_offset", "width", "height")


def from_message(message: Any) -> Document:
    """The fields of a ROS 1 or ROS 2 message, or of a mapping."""
    document = _attributes(message, _MESSAGE)
    return document | {"roi": _attributes(document.get("roi"), _REGION)}


def _attributes(message: Any, names: tuple[str, ...]) -> Document:
    if isinstance(message, Mapping):
        return dict(message)
    return {name: getattr(message, name) for name in names if hasattr(message, name)}


def recognises(lines: list[str]) -> bool:
    return "[image]" in lines


def parse(lines: list[str]) -> Document:
    """`ost.txt` has sections in brackets, and in them each name on a line of its own, above its numbers."""
    if lines.count("camera matrix") > 1:
        raise CameraError("holds the two cameras of a stereo pair; keep only the one that took the pictures")
    entries: list[tuple[str, list[str]]] = []
    for line in lines:
        if re.match(r"[-+.\d]", line) and entries:
            entries[-1][1].append(line)
        elif not line.startswith("["):
            entries.append(("projection matrix" if line == "projection" else line, []))
    if "distortion" not in lines:
        raise CameraError("gives no distortion: is the file cut short?")
    return unique((name, " ".join(rows)) for name, rows in entries)
