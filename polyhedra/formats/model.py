"""What the readers return, and the steps that they share in making it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import charset_normalizer
import numpy as np

from polyhedra.limits import Refusal, check_count, check_mesh
from polyhedra.solid import PolyhedronError
from polyhedra.units import unit_name


class Model(NamedTuple):
    vertices: np.ndarray  # (n, 3)
    triangles: np.ndarray  # (m, 3)
    unit: str | None = None
    doubt: str = ""  # what the user should know of a file that was read in spite of a fault


def decoded(data: bytes) -> str:
    """The text of a file in any encoding, with line feeds for line ends. It is empty if the file is not text."""
    text = str(charset_normalizer.from_bytes(data).best() or "").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def corners_of(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The corners (m, 3, 3) of triangles. Bodies are placed and joined in this form, which needs no renumbering."""
    if len(triangles):
        check_mesh(vertices, triangles)
    return vertices[triangles]


def joined(bodies: Sequence[np.ndarray], unit: str | None = None) -> Model:
    """One model of several bodies' corners. Its vertices are not welded."""
    check_count(sum(map(len, bodies)))
    vertices = np.concatenate([np.empty((0, 3, 3)), *bodies]).reshape(-1, 3)
    return Model(vertices, np.arange(len(vertices)).reshape(-1, 3), unit)


def common_unit(spellings: Iterable[str]) -> str | None:
    """The unit that all of a file's bodies declare."""
    try:
        units = set(map(unit_name, spellings))
    except PolyhedronError as error:
        raise Refusal(error) from None
    if len(units) > 1:
        raise Refusal(f"its bodies are in different units: {', '.join(sorted(units))}")
    return next(iter(units), None)
