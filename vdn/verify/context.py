"""A pose among the picture's segments and the other objects: what it explains, what it leaves, and what hides it."""

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.match.scene import Scene
from vdn.network.models import Shapes
from vdn.verify.pieces import (
    BEHIND,
    BEYOND,
    CLAIMED,
    COLUMNS,
    DOUBLED,
    EDGE,
    KIND,
    LENGTH,
    NX,
    NY,
    OPEN,
    PAST,
    SPUR,
    STATE,
    STRAY,
    SUPPORT,
    U,
    V,
    X,
    Y,
    Z,
    coincide,
    hides,
)  # fmt: skip
from vdn.verify.solve import Pinhole, rotate, to_model

PROBES = 4  # points tested along each segment


@kernel
def covers(shapes: Shapes, solid: int, pose: np.ndarray, camera: Pinhole, pixels: np.ndarray) -> np.ndarray:
    """Whether each of the pixels (n, 2) lies inside the object's outline."""
    points, eye = np.empty((len(pixels), 3)), np.empty(3)
    eye[0], eye[1], eye[2] = to_model(pose, (0.0, 0.0, 0.0))
    for i in range(len(pixels)):
        points[i, 0], points[i, 1], points[i, 2] = _on_ray(pose, camera, pixels[i, 0], pixels[i, 1], pose[2, 3] + 1)
    return hides(shapes, solid, points, eye)


@inner
def _on_ray(pose: np.ndarray, camera: Pinhole, u: float, v: float, depth: float) -> tuple[float, float, float]:
    return to_model(pose, ((u - camera[2]) / camera[0] * depth, (v - camera[3]) / camera[1] * depth, depth))


@kernel
def account(
    shapes: Shapes, solid: int, pose: np.ndarray, scene: Scene, pieces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The segments that lie along the object's edges, and `STRAY` and `SPUR` pieces for salient ones that do not."""
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for p in range(len(pieces)):
        left, right = min(left, pieces[p, U]), max(right, pieces[p, U])
        top, bottom = min(top, pieces[p, V]), max(bottom, pieces[p, V])
    along, strays, pixels = np.empty(400, np.int64), np.empty((400, COLUMNS)), np.empty((400, 2))
    explained, count = 0, 0
    for s in range(len(scene.length)):
        x0, y0, x1, y1 = (
            scene.tails[2 * s, 0],
            scene.tails[2 * s, 1],
            scene.tails[2 * s + 1, 0],
            scene.tails[2 * s + 1, 1],
        )
        if max(x0, x1) < left or min(x0, x1) > right or max(y0, y1) < top or min(y0, y1) > bottom:
            continue
        if count + PROBES > len(strays) or explained == len(along):
            break
        on, salient = 0, scene.probability[s] > 0.08 and not scene.joined[s]
        for k in range(PROBES):
            t = (k + 0.5) / PROBES
            strays[count, U] = pixels[count, 0] = x0 + t * (x1 - x0)
            strays[count, V] = pixels[count, 1] = y0 + t * (y1 - y0)
            strays[count, NX], strays[count, NY] = -scene.directions[2 * s, 1], scene.directions[2 * s, 0]
            strays[count, LENGTH], strays[count, SUPPORT] = scene.length[s] / PROBES, scene.probability[s]
            if _on_edge(strays, count, pieces):
                on += 1
            elif salient:
                spur = (k == 0 and _at_corner(x0, y0, pieces)) or (k == PROBES - 1 and _at_corner(x1, y1, pieces))
                strays[count, KIND] = SPUR if spur else STRAY
                count += 1
        along[explained] = s
        explained += on >= PROBES - 1
    inside, kept = covers(shapes, solid, pose, scene.camera, pixels[:count]), 0
    for i in range(count):
        if inside[i] or strays[i, KIND] == SPUR:
            for column in range(COLUMNS):
                strays[kept, column] = strays[i, column]
            strays[kept, X], strays[kept, Y], strays[kept, Z] = _on_ray(
                pose, scene.camera, pixels[i, 0], pixels[i, 1], pose[2, 3]
            )
            strays[kept, KIND], strays[kept, STATE] = STRAY if inside[i] else SPUR, OPEN
            kept += 1
    return along[:explained], strays[:kept]


@inner
def _at_corner(x: float, y: float, pieces: np.ndarray) -> bool:
    """Whether a point is at the end of a long edge, which lies a known way back from the probe past it."""
    for p in range(len(pieces)):
        if pieces[p, KIND] == BEYOND:
            back = PAST if p + 1 < len(pieces) and pieces[p + 1, EDGE] == pieces[p, EDGE] else -PAST
            if (pieces[p, U] + back * pieces[p, NY] - x) ** 2 + (pieces[p, V] - back * pieces[p, NX] - y) ** 2 < 16:
                return True
    return False


@inner
def _on_edge(probes: np.ndarray, i: int, pieces: np.ndarray) -> bool:
    for p in range(len(pieces)):  # noqa: SIM110 (numba has no generators)
        if pieces[p, KIND] != BEYOND and coincide(probes, i, pieces, p, 2.2):
            return True
    return False


@kernel
def shared_support(pieces: np.ndarray, others: np.ndarray, apart: float) -> tuple[np.ndarray, float]:
    """Which pieces lie on supported pieces of another object, and what share of their own support that is."""
    claimed, taken = np.empty(len(pieces), np.bool_), np.empty(len(others), np.int64)
    count = 0
    for o in range(len(others)):
        taken[count] = o
        count += others[o, KIND] < BEYOND and others[o, SUPPORT] > 0.3 and others[o, STATE] <= DOUBLED
    shared, total = 0.0, 1e-9
    for p in range(len(pieces)):
        claimed[p] = False
        for k in range(count):
            if coincide(pieces, p, others, taken[k], apart):
                claimed[p] = True
                break
        if pieces[p, KIND] < BEYOND and pieces[p, STATE] == OPEN:
            total += pieces[p, SUPPORT] * pieces[p, LENGTH]
            shared += pieces[p, SUPPORT] * pieces[p, LENGTH] * claimed[p]
    return claimed, shared / total


@kernel
def behind(
    shapes: Shapes, pieces: np.ndarray, pose: np.ndarray, ratio: float, other: int, other_pose: np.ndarray
) -> np.ndarray:
    """Which pieces another object hides. `ratio` is this object's diameter over the other's."""
    points, eye = np.empty((len(pieces), 3)), np.empty(3)
    eye[0], eye[1], eye[2] = to_model(other_pose, (0.0, 0.0, 0.0))
    for p in range(len(pieces)):
        x, y, z = rotate(pose, (pieces[p, X], pieces[p, Y], pieces[p, Z]))
        point = ratio * (x + pose[0, 3]), ratio * (y + pose[1, 3]), ratio * (z + pose[2, 3])
        points[p, 0], points[p, 1], points[p, 2] = to_model(other_pose, point)
    return hides(shapes, other, points, eye)


def yield_to(pieces: np.ndarray, claimed: np.ndarray, hidden: np.ndarray) -> None:
    """An edge that another object explains is no support, and one that it hides is not missing."""
    state = pieces[:, STATE]
    state[(state == OPEN) & claimed] = CLAIMED
    state[(state == OPEN) & hidden] = BEHIND
