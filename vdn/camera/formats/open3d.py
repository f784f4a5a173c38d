"""Open3D's `PinholeCameraIntrinsic` in JSON: alone, in `PinholeCameraParameters`, or in a trajectory of those."""

from typing import Any

from vdn.camera.fields import Document, numbers


def read(document: Document) -> list[Document]:
    steps = document.get("parameters") if document.get("class_name") == "PinholeCameraTrajectory" else [document]
    if not isinstance(steps, list):
        return []
    cameras = [_unwrapped(step) for step in steps]
    if not all(_by_columns(camera.get("intrinsic_matrix")) for camera in cameras):
        return []
    for camera in cameras:
        camera["intrinsic_matrix"] = numbers(camera["intrinsic_matrix"], "intrinsic_matrix", 9).reshape(3, 3).T
    return cameras


def _unwrapped(step: Any) -> Document:
    camera = dict(step) if isinstance(step, dict) else {}
    if isinstance(camera.get("intrinsic"), dict):
        camera |= camera.pop("intrinsic")
    return camera


def _by_columns(matrix: Any) -> bool:
    """Other programs use the same name for a matrix by rows, whose seventh and eighth numbers are zero."""
    return isinstance(matrix, list) and len(matrix) == 9 and bool(numbers(matrix, "intrinsic_matrix")[6:8].any())
