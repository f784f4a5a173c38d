"""The pose that a part should have, from a file."""

from typing import Any

import numpy as np

from polyhedra import UNITS
from vdn.camera import syntax
from vdn.camera.fields import numbers
from vdn.camera.place_files import LIBRARY_UNIT, checked_unit, motion_matrix
from vdn.errors import CameraError, VdnError
from vdn.pose.transform import Pose
from vdn.support.files import PathLike, naming, read_bytes

MATRICES = "K", "pose", "matrix", "model_to_camera"  # bare numbers are parsed as the first
PAIRS = ("R", "t"), ("cam_R_m2c", "cam_t_m2c")
EXPECTED = 'expected a 4×4 matrix from model to camera, by rows; or "R" and "t"; or one line of `vdn match --json`'


def read_pose(path: PathLike, model: str, unit: str | None) -> Pose:
    """Model to camera, in a library's `unit`, which is also the file's unless that names its own."""
    data = read_bytes(path, syntax.MAX_FILE_BYTES, VdnError)
    with naming(path):
        try:
            document = syntax.parse(data)
        except CameraError:  # whose words are about calibrations
            raise VdnError(f"cannot be read as a pose: {EXPECTED}") from None
        pose = Pose.of(_matrix(_of_model(document, model)))
        return Pose(pose.R, pose.t * _scale(document, unit))


def _of_model(document: dict[str, Any], model: str) -> dict[str, Any]:
    if not isinstance(detections := document.get("detections"), list):
        if str(named := document.get("model", model)) != model:
            raise VdnError(f"is the pose of {named!r:.40}, not of {model!r}")
        return document
    own = [found for found in detections if isinstance(found, dict) and found.get("model") == model]
    if len(own) != 1:
        raise VdnError(f"holds {len(own)} detections of {model}, where one is needed")
    return own[0]


def _matrix(document: dict[str, Any]) -> np.ndarray:
    found = [motion_matrix(document[name], "the pose") for name in MATRICES if name in document]
    for R, t in PAIRS:
        if R in document and t in document:
            found.append(Pose(numbers(document[R], R, 9).reshape(3, 3), numbers(document[t], t, 3)).matrix)
    if len(found) != 1:
        raise VdnError(f"holds {len(found) or 'no'} poses: {EXPECTED}")
    return found[0]


def _scale(document: dict[str, Any], unit: str | None) -> float:
    stated = document.get("unit") or document.get("units")
    if stated is None:
        return UNITS["mm"] / UNITS[unit or "mm"] if "cam_t_m2c" in document else 1.0  # BOP's format fixes it
    if (stated := checked_unit(stated)) == LIBRARY_UNIT:
        return 1.0
    if unit is None:
        raise VdnError(f"the pose is in {stated}, but the library has no unit: compile it with --unit")
    return UNITS[stated] / UNITS[unit]
