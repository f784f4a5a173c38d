"""A camera's place from a file's fields. Its direction, its unit and a quaternion's order must be stated.

A wrong guess at any of them gives poses that look right, and sends a robot to the wrong spot.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np
lazy from scipy.spatial.transform import Rotation

from polyhedra import PolyhedronError, unit_name
from vdn.camera.fields import Document, Fields, is_record, items, numbers, plain
from vdn.errors import CameraError
from vdn.pose.transform import Pose

LIBRARY_UNIT = "library"

_CAMERA, _WORLD = "(camera|cam|c)", "(world|w|robot|base)"
_DIRECTIONS = {
    "camera_to_world": f"{_CAMERA}(to|2){_WORLD}|{_WORLD}from{_CAMERA}",
    "world_to_camera": f"{_WORLD}(to|2){_CAMERA}|{_CAMERA}from{_WORLD}",
}
_ORDERS = ("xyzw", "wxyz")
_VECTORS = ("rvec", "rotationvector")
_QUATERNIONS = tuple(name + order for name in ("quaternion", "quat", "q", "orientation") for order in ("", *_ORDERS))
_ROTATIONS = (*_VECTORS, *_QUATERNIONS, "r", "rotation", "rotationmatrix")
_TRANSLATIONS = ("tvec", "t", "translation", "translationvector", "position")
_FLAT = ("x", "y", "z", "qx", "qy", "qz", "qw")
_UNIT_LENGTH = 2e-3  # lets through a quaternion that was printed with three decimals


class _Motion(NamedTuple):
    """One that a file holds, with all that the file says of it."""

    name: str
    matrix: np.ndarray
    directions: set[str]
    units: set[str]


def of_picture(document: Document, picture: int | None) -> Document:
    """The entry of one picture of a BOP file, if one is asked for."""
    if picture is None:
        return document
    if not isinstance(entry := document.get(str(picture)), dict):
        raise CameraError(f"has no entry for picture {picture}")
    return entry


def interpret(
    document: Mapping[str, Any], direction: str | None = None, unit: str | None = None, order: str | None = None
) -> dict[str, Any]:
    """`Place`'s arguments, from a document and the options of `Place.load`."""
    if order not in (None, *_ORDERS):
        raise CameraError(f"a quaternion's order is xyzw or wxyz, not {order!r:.40}")
    if document.keys() == {"K"}:  # as bare numbers are parsed
        document = {"the matrix": motion_matrix(document["K"], "the matrix")}
    directions, units = {_direction(direction)} if direction else set(), {checked_unit(unit)} if unit else set()
    found = list(_motions("", document, directions, units, order))
    if not found:
        raise CameraError(
            "holds no place: expected a 4×4 matrix, rvec and tvec, R and t, a position and a quaternion, "
            "or cam_R_w2c and cam_t_w2c"
        )
    first = found[0]
    if not all(np.allclose(first.matrix, other.matrix) and first[2:] == other[2:] for other in found):
        names = ", ".join(f"{motion.name or 'the top'!r:.30}" for motion in found[:4])
        raise CameraError(
            f"holds {len(found)} places ({names}); keep one, or choose a BOP file's picture with --place-picture"
        )
    ask_direction = "which way it takes a point: give --place-direction camera-to-world or world-to-camera (direction="
    ask_unit = "its unit: give --place-unit, such as mm or m (unit="
    return {_only(first.directions, ask_direction): first.matrix, "unit": _only(first.units, ask_unit)}


def checked_unit(unit: Any) -> str:
    try:
        return unit if unit == LIBRARY_UNIT else unit_name(str(unit))
    except PolyhedronError as cause:
        raise CameraError(str(cause)) from None


def _only(stated: set[str], question: str) -> str:
    if not stated:
        raise CameraError(f"does not say {question} in Python)")
    if len(stated) > 1:
        raise CameraError(
            f"the place is said to be both {' and '.join(sorted(stated))}; the file and options must agree"
        )
    return min(stated)


def _directions_named(name: Any) -> set[str]:
    return {direction for direction, pattern in _DIRECTIONS.items() if re.fullmatch(pattern, plain(name))}


def _direction(value: Any) -> str:
    if not (named := _directions_named(value)):
        raise CameraError(f"a place's direction is camera_to_world or world_to_camera, not {value!r:.40}")
    return named.pop()


def _motions(name: str, value: Any, directions: set[str], units: set[str], order: str | None) -> Iterator[_Motion]:
    """Those at or under a name. What is said of direction and unit holds for all that is nested beside it."""
    named = _directions_named(name)
    directions = directions | named
    if not is_record(value):
        if named or _is_matrix(items(value)):
            yield _Motion(name, motion_matrix(value, name), directions, units)
        return
    fields = Fields(value)
    directions = directions | {_direction(said) for said in fields.take("direction").values()}
    units = units | {checked_unit(said) for said in fields.take("unit", "units").values()}
    if value.keys() >= {"cam_R_w2c", "cam_t_w2c"}:  # BOP's format fixes both
        R, t = numbers(value["cam_R_w2c"], "cam_R_w2c", 9), numbers(value["cam_t_w2c"], "cam_t_w2c", 3)
        yield _Motion(name, Pose(R.reshape(3, 3), t).matrix, directions | {"world_to_camera"}, units | {"mm"})
    if len(fields.find(*_FLAT)) == len(_FLAT):
        flat = list(fields.scalars(*_FLAT).values())
        yield _Motion(name, Pose(_from_quaternion(np.array(flat[3:]), "xyzw"), flat[:3]).matrix, directions, units)
    if fields.find(*_ROTATIONS) and fields.find(*_TRANSLATIONS):
        rotations, translations = fields.take(*_ROTATIONS), fields.take(*_TRANSLATIONS)
        for R in (_rotation(key, part, order) for key, part in rotations.items()):
            for t in (_components(key, part, "xyz") for key, part in translations.items()):
                yield _Motion(name, Pose(R, t).matrix, directions, units)
    for key, part in fields.unread.items():
        yield from _motions(key, part, directions, units, order)


def _is_matrix(parts: list[Any]) -> bool:
    return len(parts) == 16 and all(re.match(r"[-+.\d]", str(part)) for part in parts)


def motion_matrix(value: Any, name: str) -> np.ndarray:
    """(4, 4), from all of its rows or the first three."""
    rows = numbers(value, name, 12, 16).reshape(-1, 4)
    return rows if len(rows) == 4 else np.vstack([rows, (0, 0, 0, 1)])


def _components(name: str, value: Any, letters: str) -> np.ndarray:
    """Numbers that are listed, or named by letters as in ROS's messages."""
    if is_record(value):
        value = list(Fields(value).scalars(*letters).values())
    return numbers(value, name, len(letters))


def _rotation(name: str, value: Any, order: str | None) -> np.ndarray:
    key = plain(name)
    if key in _VECTORS:
        vector = _components(name, value, "xyz")
        if np.linalg.norm(vector) > 2 * np.pi:
            raise CameraError(f"{name} is more than a whole turn: give radians, not degrees")
        return cv2.Rodrigues(vector)[0]
    if is_record(value) and Fields(value).find("w"):
        return _from_quaternion(_components(name, value, "xyzw"), "xyzw")
    if is_record(value) or len(items(value)) == 3:
        raise CameraError(f"{name} may be Euler angles, which are not read; give a matrix, a quaternion or an rvec")
    given = numbers(value, name, *((4,) if key in _QUATERNIONS else (4, 9)))
    if len(given) == 9:
        return given.reshape(3, 3)
    orders = {key[-4:], order or ""} & set(_ORDERS)
    return _from_quaternion(given, _only(orders, f"the order of {name}: give --quaternion xyzw or wxyz (quaternion="))


def _from_quaternion(quaternion: np.ndarray, order: str) -> np.ndarray:
    if abs((length := np.linalg.norm(quaternion)) - 1) > _UNIT_LENGTH:
        raise CameraError(f"the quaternion's length is {length:.4g}, and a rotation's is 1")
    return Rotation.from_quat(quaternion, scalar_first=order == "wxyz").as_matrix()
