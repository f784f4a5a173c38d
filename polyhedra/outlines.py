"""The smooth edges that make a solid's outline whole from every side. Lengths are in diameters."""

import math
from dataclasses import replace

import numpy as np

from polyhedra.distances import foot
from polyhedra.edges import Edges, sides_of
from polyhedra.faces import Faces, flat_faces
from polyhedra.geometry import angle, unit
from polyhedra.jit import kernel
from polyhedra.surface import Mesh, decimated

LEAST_BEND, SHORTEST = 0.2, 0.004  # degrees and length of a side that is worth an edge
FOLD = 150.0  # degrees: noise has folded the surface over, if no sharp edge is there
SAMPLES = np.array([0.15, 0.5, 0.85])  # the places along a side at which it is tested
REACH, SUNK = 0.008, 0.003  # how far away an exact edge may be, and how far under the outline, to stand for a side
DEEPEST = 0.007  # that is allowed on top of those for the middle of a fillet
PLAY, PLAY_SHARE = 4.0, 0.3  # degrees by which a normal may miss an edge's wedge, and more as a share of the wedge
TRIANGLES, TOLERANCES = 1200, (0.002, 0.004, 0.008)  # of a coarse copy. It strays by up to half its tolerance.


def missing_outlines(faces: Faces, edges: Edges) -> Edges:
    """The convex sides of a surface that can be its outline where none of `edges` is."""
    bent = faces.convex & ~faces.spike & (faces.bend > LEAST_BEND) & (faces.bend < FOLD)
    sides = sides_of(faces)[bent & (faces.face < faces.other) & (faces.length > SHORTEST)]
    edges = edges[edges.convex]
    points = (sides.points[:, :1] + SAMPLES[:, None] * sides.along[:, None]).reshape(-1, 3)
    normals = np.repeat(unit(sides.normals.sum(axis=1)), len(SAMPLES), axis=0)
    wedges = np.radians(angle(edges.normals[:, 0], edges.normals[:, 1]) * (1 + PLAY_SHARE) + PLAY)
    ends, faces_normals = np.ascontiguousarray(edges.points), np.ascontiguousarray(edges.normals)
    covered = _covered(points, normals, ends, faces_normals, np.minimum(edges.depth, DEEPEST), wedges)
    return sides[np.flatnonzero(~covered.reshape(-1, len(SAMPLES)).all(axis=1))]


def coarse_outlines(light: Mesh, edges: Edges) -> Edges:
    """The same from a coarser copy of a surface, whose own sides are too many, and too short to be seen."""
    coarse, tolerance = decimated(light, TRIANGLES, TOLERANCES)
    outlines = missing_outlines(flat_faces(*coarse, gap=1e-6), edges)
    return replace(outlines, depth=outlines.depth + tolerance / 2)


@kernel
def _covered(
    points: np.ndarray, normals: np.ndarray, ends: np.ndarray, faces: np.ndarray, depth: np.ndarray, wedges: np.ndarray
) -> np.ndarray:
    """Whether an edge shows in each point's place, from the views that graze the surface there.

    It does if it is near, and the point's normal lies between those of its `faces`: then one of them faces the eye.
    """
    covered = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
        for e in range(len(ends)):
            x, y, z = foot(points, i, ends, e)
            if x * x + y * y + z * z < (REACH + 3 * depth[e]) ** 2 and x * nx + y * ny + z * nz < SUNK + depth[e]:
                turn = 0.0
                for k in range(2):
                    turn += math.acos(max(min(nx * faces[e, k, 0] + ny * faces[e, k, 1] + nz * faces[e, k, 2], 1), -1))
                if turn < wedges[e]:
                    covered[i] = True
                    break
    return covered
