"""A pose among the picture's segments: what it explains, what it leaves, and what lies around it."""

import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.match.scene import Scene
from vdn.network.models import Shapes
from vdn.verify.pieces import (
    BEYOND,
    OPEN,
    OUTSIDE,
    PAST,
    PIECES,
    SPUR,
    STRAY,
    coincide,
    hides,
)
from vdn.verify.refine import refine
from vdn.verify.solve import Pinhole, to_model

PROBES = 4  # points tested along each segment
TURNS = 45  # bins of direction


@kernel
def examine(
    shapes: Shapes,
    solid: int,
    image: np.ndarray,
    valid: np.ndarray,
    scene: Scene,
    pixel: float,
    reaches: np.ndarray,
    pose: np.ndarray,
    work: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, tuple[float, float, float], tuple[float, float, float, float]]:
    """`refine` a pose. Returns the segments that it explains, its pieces, its setting and its bounds.

    `valid` masks the real pixels, unless it is empty. Pieces and bounds are in pixels `pixel` times smaller.
    """
    pieces = refine(shapes, solid, image, scene.camera, reaches, pose, work)
    for piece in pieces:
        if len(valid) and piece.state != OUTSIDE and not valid[int(piece.v), int(piece.u)]:
            piece.state = OUTSIDE
    explained, pieces = _account(shapes, solid, pose, scene, pieces)
    setting = _setting(scene, pieces, explained)
    for piece in pieces:
        piece.u, piece.v, piece.length = (
            (piece.u + 0.5) * pixel - 0.5,
            (piece.v + 0.5) * pixel - 0.5,
            piece.length * pixel,
        )
    return explained, pieces, setting, bounds(pieces)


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


@inner
def bounds(pieces: np.ndarray) -> tuple[float, float, float, float]:
    """Left, top, right and bottom, in the picture."""
    left, top, right, bottom = 1e9, 1e9, -1e9, -1e9
    for piece in pieces:
        left, top, right, bottom = min(left, piece.u), min(top, piece.v), max(right, piece.u), max(bottom, piece.v)
    return left, top, right, bottom


@kernel
def _account(
    shapes: Shapes, solid: int, pose: np.ndarray, scene: Scene, pieces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The segments that lie along the object's edges; and its pieces, with more for salient ones that do not."""
    left, top, right, bottom = bounds(pieces)
    every = np.empty(len(pieces) + 400, PIECES)
    along, strays, pixels = np.empty(400, np.int64), every[len(pieces) :], np.empty((400, 2))
    for p in range(len(pieces)):
        every[p] = pieces[p]
    explained, count = 0, 0
    for s in range(len(scene.length)):
        x0, y0 = scene.tails[2 * s, 0], scene.tails[2 * s, 1]
        x1, y1 = scene.tails[2 * s + 1, 0], scene.tails[2 * s + 1, 1]
        if max(x0, x1) < left or min(x0, x1) > right or max(y0, y1) < top or min(y0, y1) > bottom:
            continue
        if count + PROBES > len(strays) or explained == len(along):
            break
        on, salient = 0, scene.probability[s] > 0.08 and not scene.joined[s]
        for k in range(PROBES):
            t = (k + 0.5) / PROBES
            strays[count].u = pixels[count, 0] = x0 + t * (x1 - x0)
            strays[count].v = pixels[count, 1] = y0 + t * (y1 - y0)
            strays[count].nx, strays[count].ny = -scene.directions[2 * s, 1], scene.directions[2 * s, 0]
            strays[count].length, strays[count].support = scene.length[s] / PROBES, scene.probability[s]
            if _on_edge(strays, count, pieces):
                on += 1
            elif salient:
                spur = (k == 0 and _at_corner(x0, y0, pieces)) or (k == PROBES - 1 and _at_corner(x1, y1, pieces))
                strays[count].kind = SPUR if spur else STRAY
                count += 1
        along[explained] = s
        explained += on >= PROBES - 1
    inside, kept = covers(shapes, solid, pose, scene.camera, pixels[:count]), 0
    for i in range(count):
        if inside[i] or strays[i].kind == SPUR:
            strays[kept] = strays[i]
            strays[kept].x, strays[kept].y, strays[kept].z = _on_ray(
                pose, scene.camera, pixels[i, 0], pixels[i, 1], pose[2, 3]
            )
            strays[kept].kind, strays[kept].state = STRAY if inside[i] else SPUR, OPEN
            kept += 1
    return along[:explained], every[: len(pieces) + kept]


@inner
def _at_corner(x: float, y: float, pieces: np.ndarray) -> bool:
    """Whether a point is at the end of a long edge, which lies a known way back from the probe past it."""
    for p in range(len(pieces)):
        if pieces[p].kind == BEYOND:
            back = PAST if p + 1 < len(pieces) and pieces[p + 1].edge == pieces[p].edge else -PAST
            if (pieces[p].u + back * pieces[p].ny - x) ** 2 + (pieces[p].v - back * pieces[p].nx - y) ** 2 < 16:
                return True
    return False


@inner
def _on_edge(probes: np.ndarray, i: int, pieces: np.ndarray) -> bool:
    for p in range(len(pieces)):  # noqa: SIM110 (numba has no generators)
        if pieces[p].kind != BEYOND and coincide(probes, i, pieces, p, 2.2):
            return True
    return False


@kernel
def _setting(scene: Scene, pieces: np.ndarray, explained: np.ndarray) -> tuple[float, float, float]:
    """How salient the segments along a pose's edges are; and how much lies around it, in all and parallel to them.

    A building or a grid is full of parallel lines, and some of them make a box by chance.
    """
    directions, total, u, v, spread = np.zeros(TURNS), 1.0, 0.0, 0.0, 0.0
    for p in pieces:
        if p.kind < BEYOND:
            directions[int(math.atan2(p.ny, p.nx) % math.pi / math.pi * TURNS) % TURNS] += p.length * p.support
            total, u, v = total + p.length, u + p.length * p.u, v + p.length * p.v
            spread += p.length * (p.u * p.u + p.v * p.v)
    u, v = u / total, v / total
    reach = 9 * max(spread / total - u * u - v * v, 100.0)  # squared
    own, salient, around, parallel = 1.0, 0.0, 0.0, 0.0
    next_explained = 0
    for s in range(len(scene.length)):
        weight = scene.length[s] * (not scene.joined[s])
        if next_explained < len(explained) and explained[next_explained] == s:
            own, salient, next_explained = own + weight, salient + weight * scene.probability[s], next_explained + 1
        elif weight and (scene.tails[2 * s, 0] - u) ** 2 + (scene.tails[2 * s, 1] - v) ** 2 < reach:
            turn = int(math.atan2(scene.directions[2 * s, 0], -scene.directions[2 * s, 1]) % math.pi / math.pi * TURNS)
            weight *= math.sqrt(scene.probability[s])
            along = directions[turn - 1] / 2 + directions[turn % TURNS] + directions[(turn + 1) % TURNS] / 2
            around, parallel = around + weight, parallel + weight * along / total
    return salient / own, math.log1p(around / total), math.log1p(5 * parallel / total)
