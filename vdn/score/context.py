"""A pose among the picture's segments: what it explains, what it leaves, and what lies around it."""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import brief, inlined, inner, nested
from vdn.match.figure import quick_angle
from vdn.network.models import Shapes
from vdn.picture.scene import Scene
from vdn.pose.buckets import Buckets, around, bucketed
from vdn.pose.pieces import BEYOND, OPEN, PIECE, SPUR, STRAY, bounds, coincide, covers, on_ray

PROBES = 4  # points tested along each segment, of which one may miss
SALIENT = 0.03  # probability of a segment that counts against a pose that does not explain it
TURNS = 45  # bins of direction
AROUND, LEAST_RADIUS = 3.0, 10.0  # how far the surroundings reach, in radii of gyration; and the least one, in pixels
PARALLEL_GAIN = 5.0  # about a fifth of the surroundings is parallel to a pose's edges by chance


class Background(NamedTuple):
    """A building or a grid is full of parallel lines, and some of them make a box by chance."""

    own_salience: float  # of the segments along the pose's edges
    log_explained: float  # their length, weighted by that
    log_around: float  # the length of the others nearby, over that of its edges
    log_parallel: float  # the same for those that are parallel to its edges


@nested
def account(
    shapes: Shapes, solid: int, pose: np.ndarray, scene: Scene, pieces: np.ndarray, apart: float
) -> tuple[np.ndarray, np.ndarray]:
    """The segments within `apart` pixels of the object's edges; and its pieces, with more for other salient ones."""
    left, top, right, bottom = bounds(pieces)
    nearby, count = np.empty(len(scene.length), np.int64), 0
    for s in range(len(scene.length)):
        x0, y0 = scene.tails[2 * s, 0], scene.tails[2 * s, 1]
        x1, y1 = scene.tails[2 * s + 1, 0], scene.tails[2 * s + 1, 1]
        nearby[count] = s
        count += (max(x0, x1) >= left) & (min(x0, x1) <= right) & (max(y0, y1) >= top) & (min(y0, y1) <= bottom)
    nearby, every = nearby[:count], np.empty(len(pieces) + PROBES * count, PIECE)
    for p in range(len(pieces)):
        every[p] = pieces[p]
    strays = every[len(pieces) :]
    explained, count = _probe(scene, nearby, pieces, bucketed(pieces, apart), strays, apart)
    pixels = np.empty((count, 2))
    for i in range(count):
        pixels[i, 0], pixels[i, 1] = strays[i].u, strays[i].v
    inside, kept = covers(shapes, solid, pose, scene.camera, pixels), 0
    for i in range(count):
        if inside[i] or strays[i].kind == SPUR:
            strays[kept] = strays[i]
            stray, kept = strays[kept], kept + 1
            stray.x, stray.y, stray.z = on_ray(pose, scene.camera, stray.u, stray.v, pose[2, 3])
            stray.kind, stray.state, stray.depth = STRAY if inside[i] else SPUR, OPEN, pose[2, 3]
    return nearby[:explained], every[: len(pieces) + kept]


@inner
def _probe(
    scene: Scene, segments: np.ndarray, pieces: np.ndarray, buckets: Buckets, strays: np.ndarray, apart: float
) -> tuple[int, int]:
    """Move the segments that lie on the pieces to the front, and write `strays` on others. Returns both counts."""
    explained, count = 0, 0
    for s in segments:
        x0, y0 = scene.tails[2 * s, 0], scene.tails[2 * s, 1]
        x1, y1 = scene.tails[2 * s + 1, 0], scene.tails[2 * s + 1, 1]
        on, salient = 0, scene.probability[s] > SALIENT and not scene.joined[s]
        for k in range(PROBES):
            t, probe = (k + 0.5) / PROBES, strays[count]
            probe.u, probe.v = x0 + t * (x1 - x0), y0 + t * (y1 - y0)
            probe.nx, probe.ny = -scene.directions[2 * s, 1], scene.directions[2 * s, 0]
            probe.length, probe.support = scene.length[s] / PROBES, scene.probability[s]
            if _on_edge(strays, count, pieces, buckets, apart):
                on += 1
            elif salient:
                x, y = (x0, y0) if k == 0 else (x1, y1)
                probe.kind = SPUR if k % (PROBES - 1) == 0 and _at_corner(x, y, pieces, 2 * apart) else STRAY
                count += 1
        segments[explained] = s
        explained += on >= PROBES - 1
    return explained, count


@inner
def _at_corner(x: float, y: float, pieces: np.ndarray, reach: float) -> bool:
    """Whether a point is at the end of a long edge, which lies a known way back from the probe past it."""
    for p in range(len(pieces)):
        if pieces[p].kind == BEYOND:
            back = pieces[p].length * (1 if p + 1 < len(pieces) and pieces[p + 1].edge == pieces[p].edge else -1)
            if (pieces[p].u + back * pieces[p].ny - x) ** 2 + (pieces[p].v - back * pieces[p].nx - y) ** 2 < reach**2:
                return True
    return False


@inner
def _on_edge(probes: np.ndarray, i: int, pieces: np.ndarray, buckets: Buckets, apart: float) -> bool:
    for row in range(-1, 2):
        low, high = around(buckets, probes[i].u, probes[i].v, row)
        for p in buckets.order[low:high]:
            if coincide(probes, i, pieces, p, apart):
                return True
    return False


@inlined
def _turn(x: float, y: float) -> int:
    return int((quick_angle(x, y) / math.pi + 2) * TURNS) % TURNS


@brief
def background(scene: Scene, scale: float, pieces: np.ndarray, explained: np.ndarray, taken: np.ndarray) -> Background:
    """Of a pose with these pieces and segments. Those that are `taken` by verified objects are no background.

    The scene's pixels are `scale` times as large as those of the pieces.
    """
    directions, total, u, v, spread = np.zeros(TURNS), 1.0, 0.0, 0.0, 0.0
    for p in pieces:
        if p.kind < BEYOND:
            directions[_turn(p.nx, p.ny)] += p.length * p.support
            total, u, v = total + p.length, u + p.length * p.u, v + p.length * p.v
            spread += p.length * (p.u * p.u + p.v * p.v)
    u, v = u / total, v / total
    reach = AROUND**2 * max((spread / total - u * u - v * v) / scale**2, LEAST_RADIUS**2)  # squared
    u, v = u / scale, v / scale
    own, salient, nearby, parallel = 1.0, 0.0, 0.0, 0.0
    next_explained = 0
    for s in range(len(scene.length)):
        weight = scale * scene.length[s] * (not scene.joined[s])
        if next_explained < len(explained) and explained[next_explained] == s:
            own, salient, next_explained = own + weight, salient + weight * scene.probability[s], next_explained + 1
        elif (scene.tails[2 * s, 0] - u) ** 2 + (scene.tails[2 * s, 1] - v) ** 2 < reach and weight and not taken[s]:
            turn = _turn(-scene.directions[2 * s, 1], scene.directions[2 * s, 0])
            weight *= math.sqrt(scene.probability[s])
            along = directions[turn - 1] / 2 + directions[turn] + directions[(turn + 1) % TURNS] / 2
            nearby, parallel = nearby + weight, parallel + weight * along / total
    return Background(
        salient / own,
        math.log1p(salient / scale),
        math.log1p(nearby / total),
        math.log1p(PARALLEL_GAIN * parallel / total),
    )
