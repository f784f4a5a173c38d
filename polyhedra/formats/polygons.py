"""Readers for the formats whose faces may be polygons: OBJ, OFF and PLY.

trimesh fans a concave polygon into a wrong surface, and cannot read an OFF or binary PLY file that mixes polygon
sizes.
"""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from polyhedra.formats.model import Model, decoded
from polyhedra.geometry import area_vectors, dot, loop_area, triangulate
from polyhedra.limits import Refusal, check_count, check_mesh

type Properties = list[tuple[str, str, str | None]]  # name, type, and for a list the type of its length

_TRUNCATED = "the file is truncated: it holds less than its header declares"
# A vertex or face whose lines end in backslashes. After a comment or a name, one only ends a folder's path.
_CONTINUED = re.compile(r"^[ \t]*[vf]\b(?:[^#\n]*\\[ \t]*\n)+", re.MULTILINE)
_PLY_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}


def _split(points: Sequence | np.ndarray, polygons: Sequence | np.ndarray) -> Model:
    """Cut polygons, convex or not, into triangles."""
    vertices = np.array(points, dtype=float).reshape(len(points), 3)
    sizes = np.array([len(polygon) for polygon in polygons], dtype=int)
    check_count(int((sizes - 2).sum()))
    triangles = [np.empty((0, 3), np.int64)]
    for size in np.unique(sizes[sizes >= 3]):
        loops = np.array(list(itertools.compress(polygons, sizes == size)), dtype=np.int64)
        check_mesh(vertices, loops)
        fans = loops[:, [(0, k, k + 1) for k in range(1, size - 1)]]
        areas = area_vectors(vertices[fans.reshape(-1, 3)]).reshape(fans.shape)
        unfolded = (size == 3) | (dot(areas, areas.sum(axis=1, keepdims=True)) > 0).all(axis=1)
        triangles.append(fans[unfolded].reshape(-1, 3))
        triangles += [triangulate(vertices, [loop], loop_area(vertices[loop])) for loop in loops[~unfolded]]
    return Model(vertices, np.concatenate(triangles))


def _rows(text: str) -> list[str]:
    """The lines that hold something, without their comments."""
    return [line for line in re.split(r"[\r\n]", re.sub(r"#[^\r\n]*", "", text)) if line.strip()]


def read_obj(data: bytes) -> Model:
    check_count(data.count(b"\nf "))
    points: list[list[float]] = []
    polygons = []
    for row in _rows(_CONTINUED.sub(lambda lines: re.sub(r"[\\\n]", " ", lines[0]), decoded(data))):
        kind, *words = row.split()
        if kind == "v":
            points.append([float(word) for word in words[:3]])
        elif kind == "f":
            numbers = [int(word.partition("/")[0]) for word in words]  # from 1, or back from the latest vertex
            polygons.append([number - 1 if number >= 0 else number + len(points) for number in numbers])
        if kind in ("v", "f") and len(words) < 3:
            raise Refusal(f"the file is truncated or damaged at the line {row!r}")
    return _split(points, polygons)


def read_off(data: bytes) -> Model:
    rows = _rows(re.sub(r"^\s*[A-Z]*OFF", "", decoded(data), count=1, flags=re.MULTILINE))
    n, m = map(int, rows[0].split()[:2])
    check_count(m)
    polygons = [row.split() for row in rows[1 + n : 1 + n + m]]
    if len(polygons) < m or any(len(words) <= int(words[0]) for words in polygons):
        raise Refusal(_TRUNCATED)
    points = [row.split()[:3] for row in rows[1 : 1 + n]]
    return _split(points, [[int(word) for word in words[1 : 1 + int(words[0])]] for words in polygons])


def _ply_element(body: memoryview, count: int, properties: Properties) -> tuple[dict, int]:
    """The columns of the `count` records at the start of `body`, and their size in bytes."""

    def layout(at: int) -> np.dtype:
        fields: list[tuple] = []
        for name, kind, length in properties:
            if length is None:
                fields.append((name, kind))
            else:
                size = int(records(np.dtype(length), 1, at + np.dtype(fields).itemsize)[0])
                fields += [(f"{name} size", length), (name, kind, (size,))]
        return np.dtype(fields)

    def records(kind: np.dtype, number: int, at: int) -> np.ndarray:
        if at + number * kind.itemsize > len(body):
            raise Refusal(_TRUNCATED)
        return np.frombuffer(body, kind, number, at)

    first = layout(0)
    lists = [f"{name} size" for name, _, length in properties if length]
    if not lists or count * first.itemsize <= len(body):
        table = records(first, count, 0)
        if all((table[size] == table[size][0]).all() for size in lists):
            return {name: table[name] for name, _, _ in properties}, table.nbytes
    rows, at = [], 0
    for _ in range(count):  # polygons of mixed sizes
        rows.append(records(layout(at), 1, at)[0])
        at += rows[-1].nbytes
    return {name: [row[name] for row in rows] for name, _, _ in properties}, at


def read_ply(data: bytes) -> Model:
    if not re.match(rb"\W*ply", data):
        data = decoded(data).encode()
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r)", data)
    if not end:
        raise Refusal("the file is truncated, or is not PLY: its header has no end")
    header = [row.split() for row in _rows(data[: end.start()].decode("latin-1"))]
    form = next(words[1] for words in header if words[0] == "format")

    def kind(word: str) -> str:
        order = ">" if form == "binary_big_endian" else "<"
        return "f8" if form == "ascii" else order + np.dtype(_PLY_TYPES.get(word, word)).str[1:]

    elements: list[tuple[str, int, Properties]] = []
    for words in header:
        if words[0] == "element":
            elements.append((words[1], int(words[2]), []))
            check_count(int(words[2]) if words[1] == "face" else 0)
        elif words[0] == "property":
            elements[-1][2].append((words[-1], kind(words[-2]), kind(words[2]) if words[1] == "list" else None))
    body = memoryview(data)[end.end() :]
    if form == "ascii":  # read as a binary file whose every number is a double
        body = memoryview(np.array(body.tobytes().split(), dtype=float).tobytes())
    tables = {}
    for name, count, properties in elements:
        if count:
            tables[name], size = _ply_element(body, count, properties)
            body = body[size:]
    if "face" not in tables:
        raise Refusal("it has no faces: a point cloud is not a solid")
    polygons = tables["face"]["vertex_indices" if "vertex_indices" in tables["face"] else "vertex_index"]
    return _split(np.column_stack([tables["vertex"][axis] for axis in "xyz"]), polygons)
