"""From triangles to a Polyhedron."""

import itertools

import numpy as np
import trimesh
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist

from polyhedra.solid import Polyhedron


def build(vertices: np.ndarray, triangles: np.ndarray, name: str, unit: str | None) -> Polyhedron:
    mesh = trimesh.Trimesh(vertices, triangles)
    V = np.array(mesh.vertices)
    diameter = float(pdist(V).max())
    keep = mesh.face_adjacency_angles > 0.01
    ends, angle = mesh.face_adjacency_edges[keep], mesh.face_adjacency_angles[keep]
    normals, convex = mesh.face_normals[mesh.face_adjacency[keep]], mesh.face_adjacency_convex[keep]
    curved = np.zeros(len(V), bool)
    smooth = angle < np.radians(10)
    curved[ends[smooth]] = True
    length = np.linalg.norm(V[ends[:, 0]] - V[ends[:, 1]], axis=1)
    straight = np.flatnonzero(~smooth & ~(curved[ends].all(axis=1) & (length < 0.05 * diameter)))
    straight = straight[np.argsort(-length[straight].round(6), kind="stable")]
    used, lines = np.unique(ends[straight], return_inverse=True)
    centre = np.array(mesh.center_mass)
    C = V[used] - centre
    a = np.argmax(np.linalg.norm(C, axis=1))
    b = np.argmax(np.linalg.norm(np.cross(C, C[a]), axis=1))
    found, gram, tree = [np.eye(4)], C @ C.T, cKDTree(V - centre)
    radius = np.sqrt(np.diag(gram))
    for i, j in itertools.product(*(np.flatnonzero(abs(radius - radius[k]) < 0.01 * diameter) for k in (a, b))):
        if (i, j) != (a, b) and abs(gram[i, j] - gram[a, b]) < 0.005 * diameter**2:
            u, _, vt = np.linalg.svd(C[[i, j]].T @ C[[a, b]])
            R = u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt
            if tree.query((V - centre) @ R.T)[0].max() < 0.01 * diameter:
                found.append(np.r_[np.c_[R, centre - R @ centre], [[0, 0, 0, 1]]])
    return Polyhedron(
        name, unit, V, np.array(mesh.faces, np.int32), V[ends], normals, convex, smooth, V[used],
        lines.reshape(-1, 2).astype(np.int32), normals[straight], convex[straight], np.array(found), centre,
        diameter, 1e-5 * diameter,
    )  # fmt: skip
