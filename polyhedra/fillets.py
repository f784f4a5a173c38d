"""Small fillets and chamfers, each collapsed to the one edge that a photograph shows. Lengths are in diameters."""

from dataclasses import dataclass

import numpy as np

from polyhedra.faces import Faces
from polyhedra.geometry import angle, cross, norm, unit
from polyhedra.rounds import FLAT, SOFT, Rounds

WIDTH = 0.03  # across the widest that normally collapses: a radius, or a chamfer's leg, of 2% on a square edge
# The faces on either side are this much wider, or wider than any fillet: an octagon is no chamfered square.
LARGER = 1.5
STEEPEST = 80.0  # degrees: a strip that meets a face more steeply is a thin wall or a step
SHARPEST = 150.0  # degrees: a strip that turns further is the rounded end of a wall


@dataclass(frozen=True)
class Fillet:
    """One stretch of a fillet or chamfer, between two large faces."""

    side: int  # where the first large face ends
    strips: list[int]  # the faces that make it up
    beyond: int  # the second large face
    shift: np.ndarray  # (3,) from the side to the middle of the fillet
    depth: float  # of that middle under the planes of the large faces


def _across(faces: Faces, face: int, point: np.ndarray, axis: np.ndarray) -> tuple[int, np.ndarray] | None:
    """The side and the place at which a walk from `point`, square to `axis`, leaves the face that it enters there."""
    first = faces.first_side[face]
    points = faces.points[first : faces.first_side[face + 1]] - point
    tail, head = (points @ axis).T
    leaving = np.flatnonzero((tail <= 0) & (head > 0))
    share = tail[leaving] / (tail[leaving] - head[leaving])
    hits = points[leaving, 0] + share[:, None] * (points[leaving, 1] - points[leaving, 0])
    ahead = hits @ cross(axis, faces.normal[face])
    if not (ahead > -1e-9).any():
        return None
    nearest = np.where(ahead > -1e-9, ahead, np.inf).argmin()
    return first + leaving[nearest], point + hits[nearest]


def _walk(faces: Faces, rounds: Rounds, start: int, widest: float) -> Fillet | None:
    """Follow the cross-section from the middle of a large face's side, over narrow strips, to another large face."""
    axis, side = faces.direction[start], start
    path: list[np.ndarray] = [faces.points[start].mean(axis=0)]
    strips: list[int] = []
    turned = 0.0
    while True:
        face, bend = faces.other[side], faces.bend[side]
        before, after = faces.normal[[faces.face[side], face]]
        turn = np.degrees(np.arctan2(cross(before, after) @ axis, before @ after))
        reverses = turn * turned < 0 and min(abs(turn), abs(turned)) > 2 * FLAT
        turned += turn
        step = _across(faces, face, path[-1], axis)
        if bend > STEEPEST or reverses or len(strips) > 100 or step is None:
            return None
        run, chord = norm(step[1] - path[-1]), norm(path[-1] - path[0])
        if strips and (run > widest or ((bend > SOFT or not rounds.facet[face]) and run > LARGER * chord)):
            break
        side = step[0]
        path.append(step[1])
        strips.append(face)
        tapers = norm(cross(faces.direction[side], axis)) * min(faces.length[side], faces.length[start]) > widest / 3
        if norm(path[-1] - path[0]) > widest or faces.width[face] > widest or tapers:
            return None

    normals = faces.normal[[faces.face[start], face]]
    back = _across(faces, faces.face[start], path[0], -axis)
    behind = max(norm(back[1] - path[0]) if back else 0, faces.width[faces.face[start]])
    if not FLAT < angle(*normals) < SHARPEST or behind < min(widest, LARGER * chord):
        return None
    # The middle is where the cross-section passes halfway between its two ends.
    along = (np.array(path) - path[0]) @ unit(path[-1] - path[0])
    middle = np.array([np.interp(chord / 2, along, coordinate) for coordinate in np.transpose(path)])
    depth = max((path[0] - middle) @ normals[0], (path[-1] - middle) @ normals[1], 0.0)
    return Fillet(start, strips, face, middle - path[0], depth)


def find_fillets(faces: Faces, rounds: Rounds, widest: float) -> list[Fillet]:
    """Every stretch of small fillet or chamfer that borders a flat face, once: from the larger of its two faces."""
    narrow = faces.width[faces.other] < np.minimum(widest, 1.5 * faces.width[faces.face])
    starts = np.flatnonzero(narrow & ~rounds.facet[faces.face] & (faces.bend < STEEPEST) & (faces.length > 0))
    owner: dict[int, int] = {}
    fillets = []
    for start in starts[np.argsort(-faces.area[faces.face[starts]], kind="stable")]:
        face = faces.face[start]
        if (
            face not in owner
            and owner.get(faces.other[start], face) == face
            and (fillet := _walk(faces, rounds, start, widest))
        ):
            owner.update(dict.fromkeys(fillet.strips, face))
            fillets.append(fillet)
    return fillets
