"""What a model must be, and how one is refused."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from polyhedra.solid import PolyhedronError

MAX_TRIANGLES = 2_000_000
MAX_BYTES = 1 << 30  # of a file, unpacked


class Refusal(Exception):
    """Why a model is refused. `naming` adds which model."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Turn a refusal into a PolyhedronError of one line that names its source."""
    try:
        yield
    except Refusal as cause:
        raise PolyhedronError(f"{source}: {' '.join(str(cause).split())[:300]}") from cause.__cause__


def check_count(triangles: int) -> None:
    if triangles > MAX_TRIANGLES:
        raise Refusal(f"it has {triangles:,} triangles, over the limit of {MAX_TRIANGLES:,}; export it more coarsely")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(f"it holds {size:,} bytes, over the limit of {MAX_BYTES:,}; export it more coarsely")


def check_mesh(vertices: np.ndarray, faces: np.ndarray) -> None:
    if len(faces) == 0:
        raise Refusal("it has no faces")
    check_count(len(faces))
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise Refusal(f"a face names a vertex that is not among its {len(vertices)}")
    if not (abs(vertices) < 1e30).all():
        raise Refusal("it has coordinates that are not finite")
