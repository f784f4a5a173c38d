"""The rotations that map a solid onto itself. Lengths are in diameters."""

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from polyhedra.faces import Faces, flat_faces
from polyhedra.geometry import SKEW, angle, area_vectors, cross, norm, unit
from polyhedra.rounds import Rounds
from polyhedra.surface import Mesh, subdivided

TOLERANCE = 0.015  # how far a symmetry may move an edge from an edge
SPACING = 0.005  # of the points that stand for the edges
SAME = 1 + 2 * np.cos(np.radians(4))  # two rotations are one if the trace of their quotient is larger
MOST = 181  # rotations that are considered
ALIKE_MOMENTS = 0.1  # the share by which two second moments may differ, about an axis of three turns or more
SWEEP, SWEPT_POINTS = 360, 150  # angles that are tried about such an axis, and on how many points
SCAN_FACE = 0.006, 15.0, 0.01  # how flat a scan's face is, as a distance and in degrees, and its least area


class _Marks:
    """Points (n, 3) about the centre, each of which a symmetry takes to within its `allowed` (n,) of another."""

    def __init__(self, points: np.ndarray, allowed: np.ndarray | float = TOLERANCE) -> None:
        self.points, self.allowed = points, np.broadcast_to(allowed, len(points))
        self.tree = KDTree(points, balanced_tree=False)

    def misfit(self, rotation: np.ndarray) -> float:
        """The furthest that a rotation takes a point from all, as a share of what is allowed."""
        for stride in (50, 2):  # most wrong rotations fail on a few points
            apart = self.tree.query(self.points[::stride] @ rotation.T, distance_upper_bound=self.allowed.max())[0]
            if (worst := (apart / self.allowed[::stride]).max()) > 1:
                break
        return worst

    def kept_by(self, rotations: np.ndarray) -> np.ndarray:
        """Those of some rotations (k, 3, 3) that fit and are not the identity, best first."""
        rotations = rotations[np.trace(rotations, axis1=1, axis2=2) < SAME]
        misfits = np.array([self.misfit(rotation) for rotation in rotations])
        return rotations[np.argsort(misfits, kind="stable")[: (misfits <= 1).sum()]]


def _frames(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    across = unit(cross(first, second))
    return np.stack([first, across, cross(first, across)], axis=-1)


def _by_faces(faces: Faces, flat: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The rotations (k, 3, 3) that take two large flat faces to others of like size, placed alike."""
    if len(flat) == 0:
        return np.empty((0, 3, 3))
    normal, area, offset = faces.normal[flat], faces.area[flat], faces.centroid[flat] - centre
    # Moving a face's border by the tolerance changes its area by up to this much.
    play = 2 * TOLERANCE * area / np.maximum(faces.width[flat], 1e-12)
    a = area.argmax()
    b = (area * norm(cross(normal, normal[a]))).argmax()
    like_a, like_b = (
        np.flatnonzero((abs(area - area[k]) <= play[k]) & (abs(norm(offset) - norm(offset[k])) < 3 * TOLERANCE))
        for k in (a, b)
    )
    i, j = np.nonzero(abs(angle(normal[like_a, None], normal[like_b]) - angle(normal[a], normal[b])) < 2)
    i, j = like_a[i], like_b[j]
    rotations = _frames(normal[i], normal[j]) @ _frames(normal[a], normal[b]).T
    lands = np.maximum(norm(rotations @ offset[a] - offset[i]), norm(rotations @ offset[b] - offset[j]))
    return rotations[(lands < 4 * TOLERANCE) & (abs(np.linalg.det(rotations) - 1) < 1e-6)]


def _by_moments(corners: np.ndarray, marks: _Marks) -> np.ndarray:
    """The rotations (k, 3, 3) that keep the second moments of triangles (m, 3, 3), for a part with few flat faces."""
    middles = (corners + corners[:, [1, 2, 0]]) / 2  # of the sides, which integrate a quadratic exactly
    moments, axes = np.linalg.eigh(np.einsum("t,tki,tkj->ij", norm(area_vectors(corners)), middles, middles))
    halves = 2 * axes.T[:, :, None] * axes.T[:, None] - np.eye(3)
    found, points = [halves], marks.points[:: 1 + len(marks.points) // SWEPT_POINTS]
    for axis, (low, high) in ((2, moments[:2]), (0, moments[1:])):
        if high - low < ALIKE_MOMENTS * high:  # any turn about the third axis keeps them, flipped or not: try all
            turns = Rotation.from_rotvec(np.outer(np.arange(SWEEP) * 2 * np.pi / SWEEP, axes[:, axis])).as_matrix()
            for sweep in (turns, turns @ halves[1]):
                apart = marks.tree.query(points @ sweep.mT, distance_upper_bound=2 * TOLERANCE)[0]
                cost = np.minimum(apart, 2 * TOLERANCE).mean(axis=1)
                found.append(sweep[(cost == minimum_filter1d(cost, 9, mode="wrap")) & (cost < TOLERANCE / 2)])
    return np.concatenate(found)


def _samples(faces: Faces, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points along some sides, and the side that each is on."""
    spacing = max(SPACING, faces.length[sides].sum() / 200_000)
    counts = np.ceil(faces.length[sides] / spacing).astype(int) + 1
    side = np.repeat(sides, counts)
    step = np.arange(len(side)) - np.repeat(np.cumsum(counts) - counts, counts)
    along = step / np.repeat(np.maximum(counts - 1, 1), counts) * faces.length[side]
    return faces.points[side, 0] + along[:, None] * faces.direction[side], side


def _on_sides(faces: Faces, rounds: Rounds, centre: np.ndarray) -> _Marks:
    points, side = _samples(faces, np.flatnonzero((faces.face < faces.other) & ~faces.spike))
    points -= centre
    # The facets of a round need not line up: a smooth side may land anywhere between two others.
    widths = [np.where(rounds.facet[f], faces.area[f], 0) for f in (faces.face, faces.other)]
    facet_width = np.minimum(np.maximum(*widths) / np.maximum(faces.length, 1e-12), 0.15)
    return _Marks(points, (TOLERANCE + rounds.smooth * facet_width)[side])


def _group(*near: np.ndarray) -> np.ndarray:
    """An exact group, identity first, among sets of rotations (k, 3, 3) that are nearly symmetries, best first."""
    rotations = np.concatenate([np.eye(3)[None], *near])
    rows = rotations.reshape(-1, 9)
    rotations = rotations[~np.triu(rows @ rows.T > SAME, 1).any(axis=0)][:MOST]
    rows = rotations.reshape(-1, 9)
    traces = (rotations[:, None] @ rotations).reshape(len(rows), len(rows), 9) @ rows.T
    product = np.where(traces.max(axis=2) > SAME, traces.argmax(axis=2), -1)
    members = np.array([0])
    for candidate in range(1, len(rows)):  # near-symmetries need not compose: take those whose products are here too
        trial = np.union1d(members, [candidate])
        while trial[0] >= 0 and len(closure := np.union1d(trial, product[np.ix_(trial, trial)])) > len(trial):
            trial = closure
        if trial[0] >= 0:
            members = trial
    group, table = rotations[members], np.searchsorted(members, product[np.ix_(members, members)])
    for _ in range(3):  # R(g) = mean over h of R(gh) R(h)' holds for an exact group, and converges to one
        u, _, vt = np.linalg.svd((group[table] @ group.transpose(0, 2, 1)).mean(axis=1))
        group = u @ vt
    group[0] = np.eye(3)
    return group[np.r_[0, 1 + np.argsort(group[1:] @ SKEW @ SKEW[[1, 0, 2]])]]  # an order that owes nothing to the mesh


def exact_symmetries(faces: Faces, rounds: Rounds, light: Mesh, centre: np.ndarray) -> np.ndarray:
    """The group of rotations (s, 3, 3) about the centre of mass, identity first. `light` is the same surface."""
    flat = np.union1d(faces.face[rounds.straight], np.flatnonzero(~rounds.facet & (faces.area > 0)))
    marks, more = _on_sides(faces, rounds, centre), np.empty((0, 3, 3))
    if rounds.facet.any():
        # Only the sharp sides tell a shaft's shallow keyway from its facets.
        sides = np.flatnonzero(~rounds.smooth & ~faces.spike & (faces.face < faces.other))
        sharp = _Marks(_samples(faces, sides)[0] - centre) if len(sides) else marks
        more = sharp.kept_by(_by_moments(light.vertices[light.triangles] - centre, sharp))
    return _group(marks.kept_by(_by_faces(faces, flat, centre)), marks.kept_by(more))


def scan_symmetries(light: Mesh, centre: np.ndarray) -> np.ndarray:
    """The same for a scan, whose edges are too uncertain to go by: its whole surface must land on itself."""
    gap, degrees, least_area = SCAN_FACE
    faces, marks = flat_faces(*light, gap, degrees), _Marks(subdivided(light, 2 * SPACING).vertices - centre)
    by_faces = _by_faces(faces, np.flatnonzero(faces.area > least_area), centre)
    return _group(marks.kept_by(np.r_[by_faces, _by_moments(light.vertices[light.triangles] - centre, marks)]))
