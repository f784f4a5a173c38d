"""One outer surface from many shells, and lighter and finer copies of it. Lengths are in diameters."""

from typing import NamedTuple

import numpy as np
from manifold3d import Error, Manifold, Mesh64, OpType

from polyhedra.faces import Faces, flat_faces
from polyhedra.limits import Refusal
from polyhedra.rounds import NOISE

MAX_FINE_FACETS = 50_000  # more are merged, frayed or not
DECIMATION = (0.0005, 0.001, 0.002, 0.004)  # the errors that are allowed in turn, until a surface is light enough
SPECK = 0.002  # of the area of a scan's largest shell: a smaller one is dust


class Mesh(NamedTuple):
    vertices: np.ndarray  # (n, 3)
    triangles: np.ndarray  # (m, 3)


def _compact(vertices: np.ndarray, triangles: np.ndarray) -> Mesh:
    used, index = np.unique(triangles, return_inverse=True)
    return Mesh(vertices[used], index.reshape(-1, 3))


def _manifold(vertices: np.ndarray, triangles: np.ndarray) -> Manifold:
    vertices, triangles = _compact(vertices, triangles)
    solid = Manifold(Mesh64(vertices, triangles.astype(np.uint64)))
    if solid.status() != Error.NoError:
        raise Refusal("its triangles do not bound a solid")
    return solid


def arrays_of(solid: Manifold) -> Mesh:
    mesh = solid.to_mesh64()
    return Mesh(np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, dtype=np.int64))


def _is_fine_and_clean(faces: Faces, gap: float) -> bool:
    """Whether rounds are so fine that merging within `gap` would fray them, and no flat face is in pieces."""
    fine = (faces.width < 30 * gap).sum()
    pieces = faces.face[(faces.bend < NOISE) & (faces.area[faces.face] <= faces.area[faces.other])]
    return bool(
        0.5 * len(faces.area) < fine < MAX_FINE_FACETS
        and faces.area[np.unique(pieces)].sum() < 0.003 * faces.area.sum()
    )


def _merged(vertices: np.ndarray, triangles: np.ndarray, gap: float) -> tuple[Faces, np.ndarray]:
    """The faces of a closed surface, and their triangles. Larger triangles fix planes better, so merging repeats."""
    # First what is exactly coplanar: small triangles, merged loosely, would spill from one facet onto the next.
    exact = flat_faces(*_compact(vertices, triangles), gap / 25)
    if _is_fine_and_clean(exact, gap):
        return exact, exact.triangles()
    if 4 <= len(exact.area) < 0.4 * len(triangles):
        vertices, triangles = exact.vertices, exact.triangles()
    while True:
        if len(triangles) < 4:
            raise Refusal("it has no volume")
        faces = flat_faces(*_compact(vertices, triangles), gap)
        vertices, before, triangles = faces.vertices, len(triangles), faces.triangles()
        if len(triangles) >= before or (before > 10_000 and len(triangles) > 0.9 * before):
            return faces, triangles


def outer_surface(vertices: np.ndarray, shells: list[np.ndarray], gap: float) -> tuple[Faces, np.ndarray]:
    """The faces of the union of closed shells, and triangles (m, 3) into the faces' vertices."""
    if len(shells) == 1:
        return _merged(vertices, shells[0], gap)
    return _merged(*_united([body_of(vertices, shell, gap, swollen=True) for shell in shells]), gap)


def outer_scan(vertices: np.ndarray, shells: list[np.ndarray]) -> Mesh:
    """The union of a scan's closed shells, less the specks that float around it."""
    bodies = [_manifold(vertices, shell) for shell in shells]
    largest = max(body.surface_area() for body in bodies)
    return _united([body for body in bodies if body.surface_area() > SPECK * largest])


def _united(bodies: list[Manifold]) -> Mesh:
    union = Manifold.batch_boolean(bodies, OpType.Add)
    outer = [body for body in union.decompose() if body.volume() > 0]  # not the cavities that bodies enclose
    if not outer:
        raise Refusal("it has no volume")
    return arrays_of(Manifold.batch_boolean(outer, OpType.Add))


def body_of(vertices: np.ndarray, shell: np.ndarray, gap: float, swollen: bool) -> Manifold:
    """A closed shell with its flat faces merged, for boolean operations."""
    faces, triangles = _merged(vertices, shell, gap)
    return _manifold(faces.vertices + _swelling(faces, gap) if swollen else faces.vertices, triangles)


def _swelling(faces: Faces, gap: float) -> np.ndarray:
    """Vertex moves (n, 3) that push every face out by a hair, so that bodies which touch up to rounding overlap."""
    normals = faces.normal[faces.face]
    stiffness, push = np.tile(1e-2 * np.eye(3), (len(faces.vertices), 1, 1)), np.zeros_like(faces.vertices)
    np.add.at(stiffness, faces.ends[:, 0], normals[:, :, None] * normals[:, None])
    np.add.at(push, faces.ends[:, 0], normals * gap / 4)
    return np.linalg.solve(stiffness, push[:, :, None])[:, :, 0]


def decimated(mesh: Mesh, most: int, tolerances: tuple[float, ...] = DECIMATION) -> tuple[Mesh, float]:
    """A surface in at most so many triangles, as far as `tolerances` allow, and the error that was allowed."""
    light, error = _compact(*mesh), 0.0
    if len(light.triangles) > most:
        solid = _manifold(*mesh)
        for tolerance in tolerances:
            simpler = solid.simplify(tolerance)
            if simpler.volume() < solid.volume() / 2:  # a thin sheet has collapsed
                break
            light, error = arrays_of(simpler), tolerance
            if len(light.triangles) <= most:
                break
    return light, error


def subdivided(mesh: Mesh, longest: float) -> Mesh:
    """The same surface, in triangles whose sides are about this long at most."""
    return arrays_of(_manifold(*mesh).refine_to_length(longest))
