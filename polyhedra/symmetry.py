"""The rotations that map a solid onto itself. Lengths are in diameters."""

import numpy as np
from scipy.spatial import KDTree

from polyhedra.faces import Faces
from polyhedra.geometry import SKEW, angle, cross, norm, unit
from polyhedra.rounds import Rounds

TOLERANCE = 0.015  # how far a symmetry may move an edge from an edge
SPACING = 0.005  # of the points that stand for the edges
SAME = 1 + 2 * np.cos(np.radians(4))  # two rotations are one if the trace of their quotient is larger


def _frames(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    across = unit(cross(first, second))
    return np.stack([first, across, cross(first, across)], axis=-1)


def _candidates(faces: Faces, flat: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The rotations (k, 3, 3) that take two large flat faces to others of like size, placed alike."""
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


def _samples(faces: Faces, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points along some sides, and the side that each is on."""
    spacing = max(SPACING, faces.length[sides].sum() / 200_000)
    counts = np.ceil(faces.length[sides] / spacing).astype(int) + 1
    side = np.repeat(sides, counts)
    step = np.arange(len(side)) - np.repeat(np.cumsum(counts) - counts, counts)
    along = step / np.repeat(np.maximum(counts - 1, 1), counts) * faces.length[side]
    return faces.points[side, 0] + along[:, None] * faces.direction[side], side


def _misfits(faces: Faces, rounds: Rounds, centre: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """How far each rotation takes an edge from all edges, as a share of what is allowed."""
    points, side = _samples(faces, np.flatnonzero(faces.face < faces.other))
    points -= centre
    # The facets of a round need not line up: a smooth side may land anywhere between two others.
    widths = [np.where(rounds.facet[f], faces.area[f], 0) for f in (faces.face, faces.other)]
    facet_width = np.minimum(np.maximum(*widths) / np.maximum(faces.length, 1e-12), 0.15)
    allowed = (TOLERANCE + rounds.smooth * facet_width)[side]
    tree = KDTree(points, balanced_tree=False)

    def misfit(rotation: np.ndarray) -> float:
        for stride in (50, 2):  # most wrong rotations fail on a few points
            apart = tree.query(points[::stride] @ rotation.T, distance_upper_bound=allowed.max())[0]
            if (worst := (apart / allowed[::stride]).max()) > 1:
                break
        return worst

    return np.array([misfit(rotation) for rotation in rotations])


def _group(rotations: np.ndarray) -> np.ndarray:
    """An exact group among rotations (k, 3, 3) that are nearly symmetries, given identity first, then best first."""
    rows = rotations.reshape(-1, 9)
    rotations = rotations[~np.triu(rows @ rows.T > SAME, 1).any(axis=0)]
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


def find_symmetries(faces: Faces, rounds: Rounds, centre: np.ndarray) -> np.ndarray:
    """The group of rotations (s, 3, 3) about the centre of mass, identity first."""
    identity = np.eye(3)[None]
    flat = np.union1d(faces.face[rounds.straight], np.flatnonzero(~rounds.facet & (faces.area > 0)))
    rotations = _candidates(faces, flat, centre) if len(flat) else identity
    rotations = rotations[np.trace(rotations, axis1=1, axis2=2) < SAME]
    if len(rotations) == 0:
        return identity
    misfits = _misfits(faces, rounds, centre, rotations)
    best = np.argsort(misfits, kind="stable")[: min((misfits <= 1).sum(), 180)]
    return _group(np.r_[identity, rotations[best]])
