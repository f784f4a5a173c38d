"""The named values of a calibration file, and numbers from them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from vdn.errors import CameraError

type Document = dict[str, Any]  # a file's values, under the file's own names


def plain(name: Any) -> str:
    """A name without what varies between programs: `camera_matrix`, `Camera_Matrix` and `cameraMatrix` are one."""
    return re.sub(r"[\s_-]", "", str(name)).lower()


def unique(pairs: Iterable[tuple[str, Any]]) -> Document:
    """A dict in which no name has two values, as when a new calibration was pasted under the old."""
    document: Document = {}
    for name, value in pairs:
        if name in document and document[name] != value:
            raise CameraError(f"{name!r:.40} is given twice, with different values")
        document[name] = value
    return document


def is_record(value: Any) -> bool:
    """Whether a value holds named values. OpenCV's matrices are mappings too, with their numbers under "data"."""
    return isinstance(value, Mapping) and "data" not in value


def items(value: Any) -> list[Any]:
    """The single values in a number, nested lists, text, or a matrix with its "data"."""
    if isinstance(value, Mapping) and "data" in value:
        return items(value["data"]) if value["data"] != "" else []  # XML's empty matrix
    if isinstance(value, list | tuple):
        return [item for part in value for item in items(part)]
    if isinstance(value, str):
        return value.split() or [""]
    return [value] if isinstance(value, Mapping) else np.ravel(value).tolist()


def numbers(value: Any, what: str, *counts: int) -> np.ndarray:
    """The `items` of a value as a flat array; of one of `counts`, if given."""
    array = np.array([_number(item, what) for item in items(value)])
    if counts and len(array) not in counts:
        hint = "; a decimal comma splits a number in two" if len(array) > max(counts) else ""
        expected = "one number" if counts == (1,) else f"{' or '.join(map(str, counts))} numbers"
        raise CameraError(f"{what} must be {expected}, not {len(array)}{hint}")
    return array


def _number(item: Any, what: str) -> float:
    if item is None or item == "":
        raise CameraError(f"{what} has a blank value; write the number, even if it is 0")
    try:
        number = float(item)
    except TypeError, ValueError, OverflowError:
        hint = "; write a point for each decimal comma" if re.search(r"\d,\d", str(item)) else ""
        raise CameraError(f"{what} must be numbers, not {item!r:.40}{hint}") from None
    if not abs(number) < 1e12:
        raise CameraError(f"{what} holds a value that is missing, infinite or absurdly large")
    return number


class Fields:
    """One camera's values, looked up by `plain` names. What is taken is understood, and the rest stays in `unread`."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self.unread = dict(document)
        self._plain = {name: plain(name) for name in document}

    def find(self, *names: str) -> Document:
        """The unread values under any of the names."""
        return {name: value for name, value in self.unread.items() if self._plain[name] in names}

    def take(self, *names: str) -> Document:
        """The same, marked as read."""
        return {name: self.unread.pop(name) for name in self.find(*names)}

    def array(self, names: Iterable[str], *counts: int) -> np.ndarray | None:
        """Take the numbers under whichever of the names are present, which must agree."""
        given = {name: numbers(value, name, *counts) for name, value in self.take(*names).items()}
        if len({tuple(values) for values in given.values()}) > 1:
            raise CameraError(f"{' and '.join(given)} are names for the same thing, and disagree")
        return next(iter(given.values()), None)

    def scalars(self, *names: str) -> dict[str, float]:
        """Take the number under each of the names that is present."""
        return {name: float(value[0]) for name in names if (value := self.array([name], 1)) is not None}

    def drop_nulls(self, *names: str) -> None:
        """Programs write null for an optional part that a calibration lacks."""
        for name, value in self.find(*names).items():
            if value is None:
                del self.unread[name]
