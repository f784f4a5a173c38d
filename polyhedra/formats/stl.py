"""STL, binary or text. trimesh reads a truncated file as an empty or partial mesh, so the length is checked first."""

import io

import trimesh

from polyhedra.formats.model import Model, decoded
from polyhedra.formats.scenes import flatten
from polyhedra.limits import Refusal, check_count

HEADER, RECORD = 84, 50  # bytes of a binary file: its start, which ends with the count, and each triangle
LAST_LINES = 1000  # characters at the end of a text file, among which it must be closed


def read_stl(data: bytes) -> Model:
    return flatten(trimesh.load_scene(io.BytesIO(_checked(data)), "stl", process=False, skip_materials=True))


def _checked(data: bytes) -> bytes:
    declared = int.from_bytes(data[HEADER - 4 : HEADER], "little")
    size = HEADER + RECORD * declared
    if size <= len(data) < size + RECORD or (declared and size <= len(data)):  # some exporters pad the end
        check_count(declared)
        return data[:size]
    text = decoded(data).lower()
    if "endsolid" not in text[-LAST_LINES:]:
        raise Refusal("the file is truncated, or is not STL")
    check_count(text.count("endfacet"))
    return text.encode()
