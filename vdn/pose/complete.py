"""3D match completion: take in the segments along a pose's other lines, and note how well they fit."""

import math
from typing import Any, NamedTuple

import numpy as np

from polyhedra.jit import inlined, inner
from vdn.network.models import Shapes
from vdn.network.views import SAMPLES, VIEWS, view_cell
from vdn.picture.grid import CELL, Grid, grid_of
from vdn.picture.scene import Scene
from vdn.pose.geometry import Vector, between, dot, project, size_in_pixels, to_model
from vdn.pose.terms import improve, put_on_line
from vdn.support.least_squares import Equations

# What completion found. A line weighs one, or less if it is short.
TALLY = np.dtype(
    [
        ("found", float),  # weight, by sample
        ("lost", float),
        ("whole", float),  # weight found and lost, by whole line
        ("bare", float),
        ("excused", float),  # weight outside the picture, or where a verified object is
        ("misfit", float),  # the chi-square that the match's own lines left
        ("pixels", float),  # across the object
    ]
)
LONG_LINE = 30.0  # pixels of a line that weighs one

# For each step: the samples of a line that it tests, as bits, since the first turns most poses down on half of them;
# and how far it reaches, and what it then takes for an outlier, in the noise's `reach`.
TESTED, REACHES, OUTLIERS = (0b0101, 0b1111, 0b1111), (1.0, 0.7, 0.4), (0.4, 0.2)
LEAST_PROMISE, WHOLE, BARE = 0.6, 0.185, 0.06  # the last two are fitted to the screen's verdicts on generated scenes
FEWEST_FOUND = 4  # samples
GIVE_UP = 2.5  # once the weight lost is this many times one more than that found: the longest lines come first
EXCUSED_LOSS = 0.3  # an excuse is not as good as a segment
TRUST = 4.0  # weight of a whole line of the best quality, in inverse variances of a segment
AFAR = 3.5  # diameters from which all lines are seen from one cell of the view sphere
LEAST_TURN, MOST_TURN = 0.04, 0.25  # sines between a line and its segment that are always allowed, and never
RUN_ON = 0.3, 0.9  # quality of an endless segment, and its gain with the share of the segment that the line takes


class Surroundings(NamedTuple):
    """What completion looks up about the picture."""

    grid: Grid  # the segments within reach of each cell
    covered: np.ndarray  # by cell: a verified object is there, so nothing there is missing
    explained: np.ndarray  # by segment: it is an edge of a verified object


def surroundings_of(scene: Scene) -> Surroundings:
    grid = grid_of(scene.tails.reshape(-1, 4), scene.noise.reach, scene.shape)
    return Surroundings(grid, np.zeros(grid.rows * grid.columns, bool), np.zeros(len(scene.length), bool))


class Fitting(NamedTuple):
    """A pose, and what it is being fitted to."""

    pose: np.ndarray
    lines: np.ndarray  # room for `ON_LINE`s
    matched: int  # how many of them are the match's own, and stay
    equations: Equations


class Projected(NamedTuple):
    """A point of a line in the picture."""

    x: float
    y: float
    ux: float  # the line's direction
    uy: float
    length: float


@inner
def common_cell(eye: Vector) -> int:
    """The cell of the view sphere that all lines are seen from, or -1 if the eye is so near that each has its own."""
    return view_cell(eye[0], eye[1], eye[2]) if dot(eye, eye) > AFAR**2 else -1


@inlined
def sight(shapes: Shapes, solid: int, line: int, eye: Vector, cell: int) -> int:
    """Which samples of one of an object's lines show from the eye, as bits. `cell` is the eye's `common_cell`."""
    first = shapes.line_start[solid]
    if cell < 0:
        x, y, z = between(shapes.lines, first + line, 0.5)
        cell = view_cell(eye[0] - x, eye[1] - y, eye[2] - z)
    return shapes.sights[VIEWS * first + cell * (shapes.line_start[solid + 1] - first) + line]


@inlined
def complete(shapes: Shapes, solid: int, scene: Scene, around: Surroundings, fitting: Fitting, tally: Any) -> bool:
    """Gather segments and solve again, while that looks worth it. Returns whether it did to the end."""
    for step in range(len(REACHES)):
        count = _gather(shapes, solid, scene, around, fitting, step, tally)
        if count < fitting.matched + FEWEST_FOUND or _promise(tally) < LEAST_PROMISE:
            return False
        if step < len(OUTLIERS):
            outlier = OUTLIERS[step] * scene.noise.reach
            if improve(fitting.equations, fitting.lines[:count], scene.camera, fitting.pose, outlier) == np.inf:
                return False
    return True


@inlined
def _promise(tally: Any) -> float:
    """The share that is found, and more where there is much to find. Of a little, chance finds a large share."""
    return tally.found / (tally.found + tally.lost) + WHOLE * math.log1p(tally.whole) + BARE * math.log1p(tally.bare)


@inlined
def _gather(
    shapes: Shapes, solid: int, scene: Scene, around: Surroundings, fitting: Fitting, step: int, tally: Any
) -> int:
    """Put each visible sample of a line on its best segment, and fill the tally. Returns the new count of lines."""
    pose, count, grid, noise = fitting.pose, fitting.matched, around.grid, scene.noise
    eye = to_model(pose, (0.0, 0.0, 0.0))
    view, reach, part = common_cell(eye), REACHES[step] * noise.reach, 1 / SAMPLES if step else 2 / SAMPLES
    found, lost, whole, bare, excused = 0.0, 0.0, 0.0, 0.0, 0.0
    for line in range(shapes.line_start[solid + 1] - shapes.line_start[solid]):
        shown, row = sight(shapes, solid, line, eye, view) & TESTED[step], shapes.line_start[solid] + line
        if shown == 0:
            continue
        x0, y0 = project(pose, scene.camera, between(shapes.lines, row, 0.0))
        x1, y1 = project(pose, scene.camera, between(shapes.lines, row, 1.0))
        length = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
        if not length > noise.shortest:
            continue
        ux, uy, weight = (x1 - x0) / length, (y1 - y0) / length, min(length / LONG_LINE, 1.0) * part
        gain, loss = 0.0, 1e-9
        for sample in range(SAMPLES):
            if not shown >> sample & 1:
                continue
            t = (sample + 0.5) / SAMPLES
            x, y = x0 + t * (x1 - x0), y0 + t * (y1 - y0)
            if not (0 <= x < grid.columns * CELL and 0 <= y < grid.rows * CELL):
                excused += weight
                continue
            cell = int(y / CELL) * grid.columns + int(x / CELL)
            s, quality = _best_segment(scene, grid, cell, Projected(x, y, ux, uy, length), reach)
            if s >= 0:
                normal, tail = (-scene.directions[s, 1], scene.directions[s, 0]), (scene.tails[s, 0], scene.tails[s, 1])
                trust = TRUST * quality * weight / noise.across**2
                put_on_line(fitting.lines[count], between(shapes.lines, row, t), normal, tail, trust)
                count += 1
            if s >= 0 and not around.explained[s >> 1]:
                gain, loss = gain + weight * quality, loss + weight * (1 - quality)
            elif s >= 0 or around.covered[cell]:
                excused += weight
            else:
                loss += weight
        found, lost, share = found + gain, lost + loss, gain / (gain + loss)
        whole, bare = whole + gain * share * share, bare + loss * (1 - share) ** 2
        if lost > GIVE_UP * (1 + found):
            break
    tally.found, tally.lost, tally.whole, tally.bare = found, lost + EXCUSED_LOSS * excused, whole, bare
    tally.excused, tally.pixels = excused, size_in_pixels(pose, scene.camera)
    return count


@inlined
def _best_segment(scene: Scene, grid: Grid, cell: int, at: Projected, reach: float) -> tuple[int, float]:
    """The directed segment that best continues a line through a point, or -1, and its quality from 0 to 1."""
    turn, best, chosen = min(LEAST_TURN + 1.5 * reach / at.length, MOST_TURN), 0.0, -1
    for k in range(np.uint64(grid.start[cell]), np.uint64(grid.start[cell + 1])):
        s = np.uint32(grid.items[k])
        d = np.uint32(2 * s)
        vx, vy = scene.directions[d, 0], scene.directions[d, 1]
        if abs(at.ux * vy - at.uy * vx) < turn:
            dx, dy, half = at.x - scene.tails[d, 0], at.y - scene.tails[d, 1], scene.length[s] / 2
            # Near, salient, and not running on far past the line's ends as the grain of a table does.
            quality = (1 - ((dx * vy - dy * vx) / reach) ** 2) * (1 + math.sqrt(scene.probability[s])) / 2
            quality *= min(RUN_ON[0] + RUN_ON[1] * at.length / scene.length[s], 1.0)
            if (quality > best) & (abs(dx * vx + dy * vy - half) < half + scene.noise.resolved):
                best, chosen = quality, int(d)
    return chosen, best
