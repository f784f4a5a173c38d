"""What the fields of a calibration mean, under the names that OpenCV, ROS and BOP give them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from vdn.errors import CameraError

Fields = dict[str, Any]  # keyed by `plain` names

_MATRIX = ("cameramatrix", "k", "mtx", "camk", "intrinsicmatrix", "intrinsics")
_DISTORTION = ("distortioncoefficients", "distcoeffs", "distcoeff", "distcoefs", "distortion", "dist", "d", "coeffs")
_SIZE = ("cameraresolution", "imagesize", "resolution", "size")
_TERMS = {False: ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"), True: ("k1", "k2", "k3", "k4")}
_IS_FISHEYE = {"plumbbob": False, "rationalpolynomial": False, "radtan": False, "equidistant": True, "fisheye": True}
_ROS = ("width", "height", "distortion_model", "D", "K", "R", "P", "d", "k", "r", "p", "binning_x", "binning_y", "roi")
_ROI = ("x_offset", "y_offset", "width", "height")


def plain(name: Any) -> str:
    """A name without what varies between programs: `camera_matrix`, `Camera_Matrix` and `cameraMatrix` are one."""
    return re.sub(r"[\s_-]", "", str(name)).lower()


def numbers(value: Any, what: str, *counts: int) -> np.ndarray:
    """A flat array from a number, nested lists, text, or a matrix with its "data"; of one of `counts`, if given."""
    if isinstance(value, Mapping):
        value = value.get("data", "?")
    try:
        array = np.array(value.split() if isinstance(value, str) else value, dtype=float).ravel()
    except (TypeError, ValueError, OverflowError):
        raise CameraError(f"{what} must be numbers, with a point for decimals") from None
    if not (np.abs(array) < 1e12).all():
        raise CameraError(f"{what} holds a value that is missing, infinite or absurdly large")
    if counts and len(array) not in counts:
        raise CameraError(f"{what} must be {' or '.join(map(str, counts))} numbers, not {len(array)}")
    return array


def ros_fields(message: Any, names: tuple[str, ...] = _ROS) -> Fields:
    """The fields of a message object or of a mapping."""
    if isinstance(message, Mapping):
        return {plain(name): value for name, value in message.items()}
    return {plain(name): getattr(message, name) for name in names if hasattr(message, name)}


def interpret(
    fields: Fields, rectified: bool = False, fisheye: bool | None = None, size: Any = None
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None, bool]:
    """Camera's arguments: K, distortion, size and fisheye."""
    K, distortion = _matrix(fields), None
    if not rectified:
        distortion, fisheye = _lens(fields, fisheye)
    elif (P := _first(fields, "projectionmatrix", "p")) is not None:
        K = numbers(P, "the projection matrix", 9, 12).reshape(3, -1)[:, :3]
    K, stated = _crop_and_bin(fields, K, _size(fields))
    if size is not None and stated is not None and not np.array_equal(numbers(size, "the size", 2), stated):
        raise CameraError(f"the file says that it was calibrated at {stated[0]:g}×{stated[1]:g}, not at the size given")
    return K, distortion, size if stated is None else stated, bool(fisheye) and not rectified


def _first(fields: Fields, *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _agreed(fields: Fields, names: tuple[str, ...], what: str, *counts: int) -> np.ndarray | None:
    """The numbers under whichever of the names are present."""
    given = {name: numbers(fields[name], what, *counts) for name in names if fields.get(name) is not None}
    if len({tuple(values) for values in given.values()}) > 1:
        raise CameraError(f"{' and '.join(given)} both give {what}, and disagree")
    return next(iter(given.values()), None)


def _scalar(fields: Fields, *names: str) -> float:
    value = _first(fields, *names)
    return 0.0 if value is None else float(numbers(value, names[0], 1)[0])


def _matrix(fields: Fields) -> np.ndarray:
    if (matrix := _agreed(fields, _MATRIX, "the camera matrix", 9)) is not None:
        return matrix.reshape(3, 3)
    if all(fields.get(name) is not None for name in ("fx", "fy", "cx", "cy")):
        fx, fy, cx, cy, skew = (_scalar(fields, name) for name in ("fx", "fy", "cx", "cy", "skew"))
        return np.array([[fx, skew, cx], [0, fy, cy], [0, 0, 1]])
    if "m1" in fields and "m2" in fields:
        raise CameraError(
            "holds the two cameras of a stereo pair; copy M1 and D1, or M2 and D2, to a file of their own, "
            "as camera_matrix and distortion_coefficients"
        )
    raise CameraError("no camera matrix: expected camera_matrix, K, mtx or cam_K, or all of fx, fy, cx and cy")


def _lens(fields: Fields, asked: bool | None) -> tuple[np.ndarray, bool | None]:
    """The distortion coefficients, and whether they are a fisheye's."""
    fisheye = _stated_fisheye(fields)
    if None not in (asked, fisheye) and asked != fisheye:
        raise CameraError(f"the file says that the lens is {'a' if fisheye else 'no'} fisheye, against the option")
    fisheye = asked if fisheye is None else fisheye
    if (listed := _agreed(fields, _DISTORTION, "the distortion")) is not None:
        distortion = listed
    elif strangers := [name for name in fields if re.search("dist(?!ance|ortionmodel)|coef|radial|tangential", name)]:
        raise CameraError(f"the field {strangers[0]!r} is not understood; call the list distortion_coefficients")
    elif fields.get("distortionmodel") and "k1" not in fields:
        raise CameraError("names a distortion model, but gives no coefficients: is the file cut short?")
    else:
        four = "k4" in fields and "p1" not in fields
        distortion = np.array([_scalar(fields, name) for name in _TERMS[bool(fisheye) or four and fisheye is None]])
        distortion = distortion if distortion[5:].any() else distortion[:5]
    if fisheye is None and len(distortion) == 4 and distortion.any():
        raise CameraError(
            "four distortion coefficients may be a fisheye's k1..k4 or an ordinary lens's k1 k2 p1 p2; "
            "say which with --fisheye or --no-fisheye (fisheye= in Python)"
        )
    return distortion, fisheye


def _stated_fisheye(fields: Fields) -> bool | None:
    if model := plain(fields.get("distortionmodel") or ""):
        if model not in _IS_FISHEYE:
            raise CameraError(
                f"the distortion model {fields['distortionmodel']!r:.40} is not one of "
                "plumb_bob, rational_polynomial and equidistant"
            )
        return _IS_FISHEYE[model]
    flag = _first(fields, "fisheyemodel", "fisheye")
    return None if flag is None else plain(flag) not in ("0", "0.0", "false", "no")


def _size(fields: Fields) -> np.ndarray | None:
    if (size := _first(fields, *_SIZE)) is not None and not isinstance(size, Mapping):
        return numbers(size, "the picture's size", 2)
    sides = np.array([_scalar(fields, "imagewidth", "width", "w"), _scalar(fields, "imageheight", "height", "h")])
    return sides if sides.any() else None


def _crop_and_bin(fields: Fields, K: np.ndarray, size: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """ROS calibrates the whole sensor, and publishes a region of it with blocks of pixels merged."""
    K = K.copy()
    region = ros_fields(fields.get("roi"), _ROI)
    x, y, width, height = (_scalar(region, plain(name)) for name in _ROI)
    if width and height:
        K[:2, 2] -= x, y
        size = np.array([width, height])
    binning = np.maximum([_scalar(fields, "binningx"), _scalar(fields, "binningy")], 1)
    K[:2, 2] -= (binning - 1) / 2  # the centre of the first block
    K[:2] /= binning[:, None]
    return K, None if size is None else size // binning
