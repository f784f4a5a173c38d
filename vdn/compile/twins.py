"""A solid's near-symmetries: turns after which most of its edges lie on edges again.

A flange with its bolt holes elsewhere, or a housing with its lug on the other side, fits nearly as well as the true
pose and may be found first.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from polyhedra.geometry import area_vectors
from polyhedra.solid import Polyhedron

TURNS = np.radians(np.arange(15, 360, 15))  # about each of its main axes
TESTED, SPACING = 200, 0.006  # points on its edges that are moved, and diameters between those that they may land on
REACHES = 0.15, 0.08, 0.04  # diameters from which a moved point pulls the solid along, in turn
NEAR, LEAST_SHARE = 0.02, 0.42  # diameters to an edge, and the share of the points that must come so near
DISTINCT = np.radians(10)  # between two, up to symmetry
MOST = 6
# A turn is slight if it takes under this share of the surface off the surface, and none of it by the second distance.
OFF, MOST_OFF, FURTHEST_OFF = 0.015, 0.06, 0.035
ON_SURFACE, MOVED = 50_000, 1500  # points that stand for the surface, and those of them that are tested


def near_symmetries(solid: Polyhedron) -> np.ndarray:
    """Motions (n, 3, 4) of the solid, centred and one unit across, the best first. None is a symmetry."""
    ends = ((solid.edges if solid.smooth.all() else solid.edges[~solid.smooth]) - solid.centre) / solid.diameter
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    walked = np.arange(SPACING / 2, lengths.sum(), SPACING)
    edge = np.searchsorted(lengths.cumsum(), walked)
    points = ends[edge, 1] + ((walked - lengths.cumsum()[edge]) / lengths[edge])[:, None] * (
        ends[edge, 1] - ends[edge, 0]
    )
    tree, tested = KDTree(points), points[np.linspace(0, len(points) - 1, TESTED).astype(int)]

    turns = Rotation.from_rotvec((main_axes(solid)[:, None] * TURNS[:, None]).reshape(-1, 3)).as_matrix()
    moved, shifts = tested @ turns.mT, np.zeros((len(turns), 1, 3), float)
    for reach in np.repeat(REACHES, 2):
        apart, nearest = tree.query(moved + shifts, distance_upper_bound=reach)
        pulls = np.where((apart < reach)[..., None], points[nearest % len(points)] - moved - shifts, 0)
        shifts += 1.5 * pulls.sum(axis=1, keepdims=True) / ((apart < reach).sum(axis=1)[:, None, None] + 1)
    shares = (tree.query(moved + shifts, distance_upper_bound=NEAR)[0] < NEAR).mean(axis=1)

    known, kept = [np.eye(3)], list[np.ndarray]()
    for i in np.argsort(-shares, kind="stable")[: (shares > LEAST_SHARE).sum()]:
        if len(kept) < MOST and not any(_is_same(solid, turns[i], other) for other in known):
            known.append(turns[i])
            kept.append(np.c_[turns[i], shifts[i, 0]])
    return np.array(kept, np.float32).reshape(-1, 3, 4)


def are_slight(solid: Polyhedron, twins: np.ndarray) -> np.ndarray:
    """For each near-symmetry, whether no more than a thread, a knurl or lettering breaks it."""
    if not len(twins):
        return np.empty(0, bool)
    corners, rng = (solid.vertices[solid.triangles] - solid.centre) / solid.diameter, np.random.default_rng(0)
    areas = np.linalg.norm(area_vectors(corners), axis=1)
    chosen = corners[rng.choice(len(corners), ON_SURFACE, p=areas / areas.sum())]
    points = np.einsum("nk,nkx->nx", rng.dirichlet((1, 1, 1), ON_SURFACE), chosen)
    moved = points[:MOVED] @ twins[:, :, :3].mT + twins[:, None, :, 3]
    apart = KDTree(points, balanced_tree=False).query(moved, distance_upper_bound=FURTHEST_OFF)[0]
    return ((apart > OFF).mean(axis=1) < MOST_OFF) & (apart.max(axis=1) < FURTHEST_OFF)


def main_axes(solid: Polyhedron) -> np.ndarray:
    """(3, 3): the normal that most of the surface has, the commonest square to it, and the third."""
    corners = solid.vertices[solid.triangles]
    scaled = area_vectors(corners)
    areas = np.linalg.norm(scaled, axis=1)
    normals = scaled / (areas[:, None] + 1e-300)
    tried = normals[np.searchsorted(areas.cumsum(), np.linspace(0, areas.sum(), 202)[1:-1])]
    shares = (abs(tried @ normals.T) > 0.999) @ areas
    first = tried[shares.argmax()]
    square = abs(tried @ first) < 0.05
    second = tried[(shares * square).argmax()] if square.any() else np.eye(3)[abs(first).argmin()]
    third = np.cross(first, second) / np.linalg.norm(np.cross(first, second))
    return np.array([first, np.cross(third, first), third])


def _is_same(solid: Polyhedron, a: np.ndarray, b: np.ndarray) -> bool:
    between = a.T @ b @ solid.symmetries[:, :3, :3]
    if solid.spin.any():
        return bool((between @ solid.spin @ solid.spin).max() > np.cos(DISTINCT))
    return bool(np.trace(between, axis1=1, axis2=2).max() > 1 + 2 * np.cos(DISTINCT))
