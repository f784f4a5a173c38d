"""One camera from its fields, under the names that OpenCV, ROS and BOP give them. No field is passed over unchecked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vdn.camera import distortion, extras
from vdn.camera.fields import Fields, is_record, numbers
from vdn.errors import CameraError

_MATRIX = ("cameramatrix", "k", "mtx", "camk", "intrinsicmatrix", "intrinsics")
_ENTRIES = {"fx": (0, 0), "fy": (1, 1), "cx": (0, 2), "cy": (1, 2), "skew": (0, 1)}
# The camera of the undistorted pictures: ROS's, then what scripts call getOptimalNewCameraMatrix's result.
_NEW_MATRIX = (
    *("projectionmatrix", "p", "newcameramtx", "newcameramatrix", "newcammtx", "newmtx", "newk", "knew"),
    *("optimalcameramatrix", "optimalnewcameramatrix"),
)
_SIZE = ("cameraresolution", "imagesize", "imgsize", "framesize", "resolution", "size")
_WIDTH, _HEIGHT = ("imagewidth", "width", "w"), ("imageheight", "height", "h")


@dataclass(frozen=True)
class Calibration:
    """`Camera`'s arguments, and the size of a crop that the file suggests but that `K` does not allow for."""

    K: tuple[float, ...]
    distortion: tuple[float, ...]
    size: tuple[float, ...] | None
    fisheye: bool
    crop: tuple[float, ...] | None


def interpret(
    document: Mapping[str, Any], rectified: bool = False, fisheye: bool | None = None, size: Any = None
) -> Calibration:
    """The camera in a document, with the options of `Camera.load`."""
    fields = Fields(document)
    fields.drop_nulls(*_MATRIX, *_NEW_MATRIX, *_SIZE, *_WIDTH, *_HEIGHT, "roi")
    K, new_K = _matrix(fields), _new_matrix(fields)
    if rectified and new_K is not None:
        distortion.skip(fields)
        K, coefficients = new_K, np.zeros(0)
    else:
        coefficients, fisheye = distortion.read(fields, fisheye)
    K, stated = _crop_and_bin(fields, K, _size(fields))
    valid = fields.array(["roi"], 4)  # x, y, width and height of the undistorted picture's valid pixels
    extras.check(fields.unread)

    if rectified:
        coefficients, fisheye = np.zeros(0), False
    if fisheye is None and len(coefficients) == 4 and coefficients.any():
        raise CameraError(
            "four distortion coefficients may be a fisheye's k1..k4 or an ordinary lens's k1 k2 p1 p2; "
            "say which with --fisheye or --no-fisheye (fisheye= in Python)"
        )
    size = stated if size is None else tuple(numbers(size, "the size", 2))
    crop = tuple(valid[2:]) if rectified and valid is not None and valid[:2].any() else None
    if crop and valid is not None and size == crop:
        K[:2, 2] -= valid[:2]
        crop = None
    elif stated is not None and size != stated:
        raise CameraError(f"the file says that it was calibrated at {stated[0]:g}×{stated[1]:g}, not at the size given")
    return Calibration(tuple(K.ravel()), tuple(coefficients), size, bool(fisheye), crop)


def _matrix(fields: Fields) -> np.ndarray:
    matrix, entries = fields.array(_MATRIX, 9), fields.scalars(*_ENTRIES)
    if matrix is not None:
        K = matrix.reshape(3, 3)
        if others := [name for name in entries if not np.isclose(entries[name], K[_ENTRIES[name]], 1e-3, 1e-3)]:
            raise CameraError(f"{others[0]} and the camera matrix disagree")
        return K
    if entries.keys() >= {"fx", "fy", "cx", "cy"}:
        K = np.eye(3)
        for name, value in entries.items():
            K[_ENTRIES[name]] = value
        return K
    if fields.find("m1", "k1", "cameramatrix1") and fields.find("m2", "d2", "cameramatrix2"):
        raise CameraError(
            "holds the two cameras of a stereo pair; copy one camera's matrix and coefficients to a file of their own, "
            "as camera_matrix and distortion_coefficients"
        )
    found = ", ".join(f"{name!r:.30}" for name in [*entries, *fields.unread][:8]) or "nothing"
    raise CameraError(
        f"no camera matrix: expected camera_matrix, K, mtx or cam_K, or all of fx, fy, cx and cy, but found {found}"
    )


def _new_matrix(fields: Fields) -> np.ndarray | None:
    matrix = fields.array(_NEW_MATRIX, 9, 12)
    if matrix is None:
        return None
    if not fields.find("xi", "beta"):
        fields.take("alpha", "balance")  # the setting that gave the new matrix, and no term of the lens
    return matrix.reshape(3, -1)[:, :3]


def _size(fields: Fields) -> tuple[float, ...] | None:
    sizes = [_sides(fields)]
    for name, value in fields.take(*_SIZE).items():
        sizes.append(_sides(Fields(value)) if is_record(value) else tuple(numbers(value, name, 2)))
    stated = {size for size in sizes if any(size)}  # ROS writes zeros for a size that it does not know
    if len(stated) > 1:
        raise CameraError(f"gives the picture's size as {' and '.join(f'{w:g}×{h:g}' for w, h in sorted(stated))}")
    return next(iter(stated), None)


def _sides(fields: Fields) -> tuple[float, ...]:
    sides = fields.array(_WIDTH, 1), fields.array(_HEIGHT, 1)
    return tuple(0 if side is None else side[0] for side in sides)


def _crop_and_bin(
    fields: Fields, K: np.ndarray, size: tuple[float, ...] | None
) -> tuple[np.ndarray, tuple[float, ...] | None]:
    """ROS calibrates the whole sensor, and publishes a region of it with blocks of pixels merged."""
    K = K.copy()
    for name, value in fields.find("roi").items():
        if is_record(value):
            region = Fields(fields.unread.pop(name))
            if all(sides := _sides(region)):
                offset = region.scalars("xoffset", "yoffset")
                K[:2, 2] -= offset.get("xoffset", 0), offset.get("yoffset", 0)
                size = sides
    given = fields.scalars("binningx", "binningy")
    binning = np.maximum([given.get("binningx", 1), given.get("binningy", 1)], 1)
    K[:2, 2] -= (binning - 1) / 2  # the centre of the first block
    K[:2] /= binning[:, None]
    return K, None if size is None else tuple(size // binning)
