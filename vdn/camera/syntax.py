"""Calibration files as named fields, whatever their syntax. The contents tell which it is, not the file's name."""

import io
import json
import re
import zipfile
from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from vdn.camera.formats import Fields, numbers, plain
from vdn.errors import CameraError

MAX_FILE_BYTES = 16 << 20  # OpenCV's samples can save every detected corner beside the calibration
_MAX_YAML = 1 << 20  # its parser is slow

_COLMAP = {
    "SIMPLE_PINHOLE": "f cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "PINHOLE": "fx fy cx cy",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
}


def parse(data: bytes) -> Fields:
    """The fields of an `.npz`, `.npy`, XML, JSON, YAML, COLMAP or bare-matrix file."""
    try:
        found = _numpy(data) if data.startswith((b"PK\x03\x04", b"\x93NUMPY")) else _text(data)
    except CameraError:
        raise
    except Exception as cause:  # five parsers, each with several kinds of its own
        reason = " ".join(str(cause).split())[:200]
        raise CameraError(f"not a calibration file that can be read: {reason}") from cause
    if isinstance(found, list):
        found = {"K": found}
    if not isinstance(found, dict):
        raise CameraError("not a calibration file: expected OpenCV's, ROS's, COLMAP's or BOP's, or a 3×3 matrix")
    if found and all(isinstance(entry, dict) and "cam_K" in entry for entry in found.values()):
        matrices = {tuple(numbers(entry["cam_K"], "cam_K")) for entry in found.values()}
        if len(matrices) > 1:
            raise CameraError("holds a different camera for each picture; `vdn bop` reads such data sets")
        return {"k": matrices.pop()}
    return {plain(name): value for name, value in found.items()}


def _numpy(data: bytes) -> Any:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # Calibration scripts also save their views' poses and corners, often as pickles: leave those unread.
            small = [entry for entry in archive.infolist() if entry.file_size < 1024][:100]
            files = {entry.filename.removesuffix(".npy"): archive.open(entry).read(1024) for entry in small}
        return {name: _numpy_array(file) if b"'|O'" not in file else "?" for name, file in files.items()}
    return _numpy_array(data)


def _numpy_array(data: bytes) -> Any:
    array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    return array.ravel()[:1000].tolist() if array.ndim else array.item()


def _text(data: bytes) -> Any:
    text = data.decode(json.detect_encoding(data), errors="replace")
    text = "\n".join(text.replace("\N{NO-BREAK SPACE}", " ").expandtabs(4).splitlines()).strip()
    lines = [line for line in (line.partition("#")[0].strip() for line in text.splitlines()) if line]
    if text.startswith("<"):
        return _xml(ElementTree.fromstring(text))
    if lines and re.match(r"\d+\s+[A-Z_]{3,}", lines[0]):
        return _colmap(lines)
    if lines and all(re.fullmatch(r"[-+.\deE\s,;\[\]]+", line) for line in lines):
        return re.findall(r"[-+.\deE]+", " ".join(lines))
    try:
        return json.loads(text, object_pairs_hook=_unique)
    except ValueError:
        return _yaml(text)


def _xml(element: ElementTree.Element) -> Any:
    return _unique((child.tag, _xml(child)) for child in element) or (element.text or "").strip().strip('"')


def _yaml(text: str) -> Any:
    if len(text) > _MAX_YAML:
        raise CameraError(f"past the limit of {_MAX_YAML >> 20} MB for YAML; keep only the calibration in it")
    text = re.sub(r"(?m)^%YAML.*", "", text)  # OpenCV's "%YAML:1.0" is not YAML
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent) or depth > 20:  # either can make a small file take hours
            raise CameraError("YAML aliases (*name) and very deep nesting are not read; write the values out")
    # Nodes ignore OpenCV's tags, and leave every value as text. `ros2 topic echo` prints one document per message.
    return _yaml_value(next(yaml.compose_all(text, yaml.BaseLoader), None))


def _yaml_value(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.MappingNode):
        return _unique((name.value, _yaml_value(value)) for name, value in node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_yaml_value(item) for item in node.value]
    return None if node is None or node.value in ("", "~", "null") else node.value


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict in which no name has two values, as when a new calibration was pasted under the old."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value and name != "_":  # OpenCV's XML calls a list's items "_"
            raise CameraError(f"{name!r:.40} is given twice, with different values")
        fields[name] = value
    return fields


def _colmap(lines: list[str]) -> Fields:
    cameras = {tuple(line.split()[1:]) for line in lines}
    if len(cameras) > 1:
        raise CameraError(f"holds {len(cameras)} different cameras; keep only the line of the one that you mean")
    model, width, height, *values = cameras.pop()
    if model not in _COLMAP:
        raise CameraError(f"COLMAP's model {model} is not one of {', '.join(_COLMAP)}")
    names = _COLMAP[model].split()
    fields: Fields = dict(zip(names, numbers(values, f"the parameters of {model}", len(names)), strict=True))
    if "f" in fields:
        fields["fx"] = fields["fy"] = fields["f"]
    fields["cx"] -= 0.5  # COLMAP puts the first pixel's centre at (0.5, 0.5)
    fields["cy"] -= 0.5
    return fields | {"width": width, "height": height, "fisheye": "FISHEYE" in model}
