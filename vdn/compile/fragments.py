"""The sets of a solid's lines that are worth a node: small connected figures, convex faces and pairs of them."""

import itertools

import networkx as nx
import numpy as np

from polyhedra.solid import Polyhedron
from vdn.network.structure import MAX_ELEMENTS, MAX_FRAGMENT

MAX_LINES = 120
MAX_FRAGMENTS = 3000  # of one solid; past this, its shortest lines are left out
MAX_FACE = 6  # sides
SHORTEST = 0.035  # of the diameter: a shorter line is a few pixels long in an ordinary picture

type Fragment = tuple[int, ...]


def described_lines(solid: Polyhedron) -> int:
    """How many of the solid's lines, longest first, the network describes. Lines of one length stay together."""
    ends = solid.corners[solid.lines]
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / solid.diameter
    count = min(int((lengths >= SHORTEST).sum()), MAX_LINES)
    while len(_connected(solid.lines[:count])) > MAX_FRAGMENTS:
        count = count * 9 // 10
    whole = int((lengths > lengths[count] * 1.001).sum()) if count < len(lengths) else count
    return whole if whole > count // 2 else count


def fragments(corners: np.ndarray, lines: np.ndarray) -> list[Fragment]:
    faces = _faces(corners, lines)
    pairs = [a | b for a, b in itertools.combinations(faces, 2) if len(a & b) == 1 and len(a | b) <= MAX_ELEMENTS]
    simple = [pair for pair in pairs if len(set(lines[list(pair)].ravel())) == len(pair) - 1]
    return sorted({tuple(sorted(some)) for some in (*_connected(lines), *faces, *simple)})


def _connected(lines: np.ndarray) -> list[frozenset[int]]:
    meets = (lines[:, None, :, None] == lines[None, :, None, :]).any(axis=(2, 3))
    neighbours = [set(np.flatnonzero(row).tolist()) for row in meets]
    level = {frozenset([i]) for i in range(len(lines))}
    found = list(level)
    for _ in range(MAX_FRAGMENT - 1):
        if len(found) <= MAX_FRAGMENTS:
            level = {some | {j} for some in level for i in some for j in neighbours[i] - some}
            found += level
    return found


def _faces(corners: np.ndarray, lines: np.ndarray) -> list[frozenset[int]]:
    """The flat convex rings."""
    skeleton = nx.Graph((u, v, {"line": i}) for i, (u, v) in enumerate(lines.tolist()))
    faces = []
    for ring in nx.chordless_cycles(skeleton, length_bound=MAX_FACE):
        sides = corners[[*ring[1:], *ring[:2]]] - corners[[*ring, ring[0]]]
        normals = np.cross(sides[:-1], sides[1:])
        if (normals @ normals[0] > 0.9995 * np.linalg.norm(normals, axis=1) * np.linalg.norm(normals[0])).all():
            faces.append(frozenset(skeleton[u][v]["line"] for u, v in itertools.pairwise([*ring, ring[0]])))
    return faces
