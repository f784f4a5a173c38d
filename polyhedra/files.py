"""From a file or a trimesh object to vertices (n, 3), triangles (m, 3) and the declared unit."""

import io
import stat
import zipfile
from pathlib import Path

import numpy as np
import trimesh

from polyhedra.formats import decoded, read_obj, read_off, read_ply
from polyhedra.limits import Refusal, check_bytes, check_count
from polyhedra.solid import PolyhedronError
from polyhedra.units import unit_name

Model = tuple[np.ndarray, np.ndarray, str | None]

_POLYGON_READERS = {".obj": read_obj, ".off": read_off, ".ply": read_ply}


def flatten(model: trimesh.Trimesh | trimesh.Scene) -> Model:
    """All the triangles of a mesh or a scene graph, in its root frame."""
    if isinstance(model, trimesh.Trimesh):
        placed = [(np.eye(4), model)]
    elif isinstance(model, trimesh.Scene):
        nodes = [model.graph[node] for node in model.graph.nodes_geometry]
        placed = [(T, model.geometry[key]) for T, key in nodes if isinstance(model.geometry[key], trimesh.Trimesh)]
    else:
        raise Refusal(f"a mesh or a scene is needed, not {type(model).__name__}")
    check_count(sum(len(mesh.faces) for _, mesh in placed))
    vertices, triangles, count = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    for T, mesh in placed:
        with np.errstate(all="ignore"):  # what is not finite is refused later
            vertices.append(np.asarray(mesh.vertices).reshape(-1, 3) @ T[:3, :3].T + T[:3, 3])
        triangles.append(np.asarray(mesh.faces).reshape(-1, 3) + count)
        count += len(mesh.vertices)
    try:
        units = {unit_name(text) for _, mesh in placed if (text := mesh.units or model.metadata.get("units"))}
    except PolyhedronError as error:
        raise Refusal(error) from None
    if len(units) > 1:
        raise Refusal(f"its bodies are in different units: {', '.join(sorted(units))}")
    return np.concatenate(vertices), np.concatenate(triangles), next(iter(units), None)


def _checked_stl(data: bytes) -> bytes:
    """trimesh reads a truncated STL file as an empty or partial mesh."""
    declared = int.from_bytes(data[80:84], "little")
    size = 84 + 50 * declared
    if size <= len(data) < size + 50 or (declared and size <= len(data)):  # some exporters pad the end
        check_count(declared)
        return data[:size]
    text = decoded(data).lower()
    if "endsolid" not in text[-1000:]:
        raise Refusal("the file is truncated, or is not STL")
    check_count(text.count("endfacet"))
    return text.encode()


def _checked_3mf(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        check_count(sum(archive.read(name).count(b"<triangle ") for name in archive.namelist()))
    return data


def _checked_glb(data: bytes) -> bytes:
    if data[:4] != b"glTF" or int.from_bytes(data[8:12], "little") > len(data):
        raise Refusal("the file is truncated, or is not GLB")
    return data


def _step_to_glb(data: bytes) -> bytes:
    try:
        import cascadio
    except ImportError:
        raise Refusal("reading STEP needs the extra 'step': pip install cascadio") from None
    if b"END-ISO-10303-21" not in data:
        raise Refusal("the file is truncated, or is not STEP")
    # Tolerances relative to the part, so that its size and unit change nothing.
    return _checked_glb(cascadio.load(data, tol_linear=0.01, tol_angular=0.3, tol_relative=True, use_parallel=False))


# For each suffix that trimesh reads: what to do to the bytes first, and the format that they then have.
_TRIMESH_FORMATS = {
    ".stl": (_checked_stl, "stl"),
    ".3mf": (_checked_3mf, "3mf"),
    ".glb": (_checked_glb, "glb"),
    ".step": (_step_to_glb, "glb"),
    ".stp": (_step_to_glb, "glb"),
}


def read(path: Path) -> Model:
    """The triangles of a file. No other file is opened, whatever materials or textures it names."""
    suffix = path.suffix.lower()
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Refusal("it is not a file")
        if suffix not in _POLYGON_READERS | _TRIMESH_FORMATS:
            raise Refusal(f"unknown format; use one of {' '.join([*_POLYGON_READERS, *_TRIMESH_FORMATS])}")
        if status.st_size == 0:
            raise Refusal("the file is empty")
        check_bytes(status.st_size)
        data = path.read_bytes()
    except OSError as error:
        raise Refusal(error.strerror) from None
    try:
        if suffix in _POLYGON_READERS:
            return *_POLYGON_READERS[suffix](data), None
        prepare, kind = _TRIMESH_FORMATS[suffix]
        return flatten(trimesh.load_scene(io.BytesIO(prepare(data)), kind, process=False, skip_materials=True))
    except Refusal:
        raise
    except Exception as error:  # parsers raise all kinds on damaged input
        raise Refusal(f"the file is truncated or damaged, or is not {suffix[1:].upper()} ({error})") from error
