"""One outer surface from many shells, and a light copy of it for occlusion tests. Lengths are in diameters."""

import numpy as np
from manifold3d import Error, Manifold, Mesh64, OpType

from polyhedra.faces import Faces, flat_faces
from polyhedra.limits import Refusal
from polyhedra.rounds import NOISE

MAX_FINE_FACETS = 50_000  # more are merged, frayed or not
OCCLUDING_TRIANGLES = 3000  # a surface with more is decimated, as far as the largest of
DECIMATION = (0.0005, 0.001, 0.002, 0.004)  # these errors allows


def _compact(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    used, index = np.unique(triangles, return_inverse=True)
    return vertices[used], index.reshape(-1, 3)


def _manifold(vertices: np.ndarray, triangles: np.ndarray) -> Manifold:
    vertices, triangles = _compact(vertices, triangles)
    solid = Manifold(Mesh64(vertices, triangles.astype(np.uint64)))
    if solid.status() != Error.NoError:
        raise Refusal("its triangles do not bound a solid")
    return solid


def arrays_of(solid: Manifold) -> tuple[np.ndarray, np.ndarray]:
    mesh = solid.to_mesh64()
    return np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, dtype=np.int64)


def _is_fine_and_clean(faces: Faces, gap: float) -> bool:
    """Whether rounds are so fine that merging within `gap` would fray them, and no flat face is in pieces."""
    fine = (faces.width < 30 * gap).sum()
    pieces = faces.face[(faces.bend < NOISE) & (faces.area[faces.face] <= faces.area[faces.other])]
    return (
        0.5 * len(faces.area) < fine < MAX_FINE_FACETS
        and faces.area[np.unique(pieces)].sum() < 0.003 * faces.area.sum()
    )


def _merged(vertices: np.ndarray, triangles: np.ndarray, gap: float) -> tuple[Faces, np.ndarray]:
    """The faces of a closed surface, and their triangles. Larger triangles fix planes better, so merging repeats."""
    # First what is exactly coplanar: small triangles, merged loosely, would spill from one facet onto the next.
    exact = flat_faces(*_compact(vertices, triangles), gap / 25)
    if 4 <= len(exact.area) < 0.4 * len(triangles):
        vertices, triangles = exact.vertices, exact.triangles()
    if _is_fine_and_clean(exact, gap):
        return exact, exact.triangles()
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
    union = Manifold.batch_boolean([body_of(vertices, shell, gap, swollen=True) for shell in shells], OpType.Add)
    outer = [body for body in union.decompose() if body.volume() > 0]  # not the cavities that bodies enclose
    return _merged(*arrays_of(Manifold.batch_boolean(outer, OpType.Add)), gap)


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


def occluder(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Vertices and triangles of the surface, decimated if they are many, and the error that this allowed."""
    light, error = _compact(vertices, triangles), 0.0
    for tolerance in DECIMATION:
        if len(light[1]) > OCCLUDING_TRIANGLES:
            light, error = arrays_of(_manifold(vertices, triangles).simplify(tolerance)), tolerance
    return *light, error
