"""3D match completion: take in the segments along a pose's other lines, and note how well they fit."""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, inner
from vdn.lines.grid import CELL, Grid
from vdn.match.scene import Scene
from vdn.network.models import Shapes
from vdn.network.views import SAMPLES, VIEWS, view_cell
from vdn.verify.solve import Vector, between, constrain, dot, improve, project, to_model

REACH = 4.0  # pixels from a line, as first projected, to a segment that may be its picture

# Columns of a tally. A line of 30 pixels or more weighs one: the weight found and lost, by sample and by whole line;
# what the match's own fit left, as a chi-square; and the object's size in pixels.
FOUND, LOST, WHOLE, BARE, EXCUSED, MISFIT, SIZE = range(7)
TALLIES = 7


class Surroundings(NamedTuple):
    """What completion looks up about the picture."""

    grid: Grid  # the segments within `REACH` of each cell
    covered: np.ndarray  # by cell: a verified object is there, so nothing there is missing


@inner
def common_cell(eye: Vector) -> int:
    """The cell of the view sphere that all lines are seen from, or -1 if the eye is so near that each has its own."""
    return view_cell(eye[0], eye[1], eye[2]) if dot(eye, eye) > 3.5**2 else -1


@inlined
def sight(shapes: Shapes, solid: int, line: int, eye: Vector, cell: int) -> int:
    """Which samples of one of an object's lines show from the eye, as bits. `cell` is the eye's `common_cell`."""
    first = shapes.line_start[solid]
    if cell < 0:
        x, y, z = between(shapes.lines, first + line, 0.5)
        cell = view_cell(eye[0] - x, eye[1] - y, eye[2] - z)
    return shapes.sights[VIEWS * first + cell * (shapes.line_start[solid + 1] - first) + line]


@inner
def complete(
    shapes: Shapes,
    solid: int,
    scene: Scene,
    around: Surroundings,
    explained: np.ndarray,
    pose: np.ndarray,
    rows: np.ndarray,
    matched: int,
    work: np.ndarray,
    tally: np.ndarray,
) -> bool:
    """Gather segments and solve again, while that looks worth it. The first `matched` constraints are kept."""
    for step in range(3):
        count = _gather(shapes, solid, scene, around, explained, pose, step, rows, matched, tally)
        if tally[FOUND] < (0.3, 0.33, 0.33)[step] * (tally[FOUND] + tally[LOST]) or count < matched + 4:
            return False
        if step < 2 and improve(rows, count, scene.camera, 1.6 - 0.8 * step, pose, work) == np.inf:
            return False
    return True


@inner
def _gather(
    shapes: Shapes,
    solid: int,
    scene: Scene,
    around: Surroundings,
    explained: np.ndarray,
    pose: np.ndarray,
    step: int,
    rows: np.ndarray,
    count: int,
    tally: np.ndarray,
) -> int:
    """Constrain each visible sample of a line to its best segment, and fill the tally. Returns the new count."""
    eye, grid = to_model(pose, (0.0, 0.0, 0.0)), around.grid
    view, samples = (
        common_cell(eye),
        0b1111 if step else 0b0101,
    )  # the first step turns most poses down, on half the samples
    reach, part = REACH - 1.2 * step, 1 / SAMPLES if step else 2 / SAMPLES
    found, lost, whole, bare, excused = 0.0, 0.0, 0.0, 0.0, 0.0
    for line in range(shapes.line_start[solid + 1] - shapes.line_start[solid]):
        shown, row = sight(shapes, solid, line, eye, view) & samples, shapes.line_start[solid] + line
        if shown == 0:
            continue
        x0, y0 = project(pose, scene.camera, between(shapes.lines, row, 0.0))
        x1, y1 = project(pose, scene.camera, between(shapes.lines, row, 1.0))
        length = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
        if not length > 6:
            continue
        ux, uy, weight = (x1 - x0) / length, (y1 - y0) / length, min(length / 30, 1.0) * part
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
            s, quality = _best_segment(scene, grid, cell, x, y, ux, uy, length, reach)
            if s >= 0:
                nx, ny = -scene.directions[s, 1], scene.directions[s, 0]
                trust = 8 * quality * weight
                constrain(
                    rows, count, between(shapes.lines, row, t), nx, ny, scene.tails[s, 0], scene.tails[s, 1], trust
                )
                count += 1
            if s >= 0 and not explained[s >> 1]:
                gain, loss = gain + weight * quality, loss + weight * (1 - quality)
            elif s >= 0 or around.covered[cell]:
                excused += weight
            else:
                loss += weight
        found, lost, share = found + gain, lost + loss, gain / (gain + loss)
        whole, bare = whole + gain * share * share, bare + loss * (1 - share) ** 2
        if lost > 2.5 + 2.5 * found:  # the longest lines come first, and they have failed
            break
    tally[FOUND], tally[LOST], tally[WHOLE], tally[BARE] = found, lost + 0.3 * excused, whole, bare
    tally[EXCUSED], tally[SIZE] = excused, scene.camera[0] / pose[2, 3]
    return count


@inlined
def _best_segment(
    scene: Scene, grid: Grid, cell: int, x: float, y: float, ux: float, uy: float, length: float, reach: float
) -> tuple[int, float]:
    """The directed segment that best continues a line through (x, y), or -1, and its quality from 0 to 1."""
    turn, best, chosen = min(0.04 + 1.5 * reach / length, 0.25), 0.0, -1
    for k in range(np.uint64(grid.start[cell]), np.uint64(grid.start[cell + 1])):
        s = np.uint32(grid.items[k])
        d = np.uint32(2 * s)
        vx, vy = scene.directions[d, 0], scene.directions[d, 1]
        if abs(ux * vy - uy * vx) < turn:
            dx, dy = x - scene.tails[d, 0], y - scene.tails[d, 1]
            # Near, salient, and not running on far past the line's ends as the grain of a table does.
            quality = (1 - ((dx * vy - dy * vx) / reach) ** 2) * (0.5 + 0.5 * math.sqrt(scene.probability[s]))
            quality *= min(0.3 + 0.9 * length / scene.length[s], 1.0)
            if (quality > best) & (abs(dx * vx + dy * vy - scene.length[s] / 2) < scene.length[s] / 2 + 2):
                best, chosen = quality, int(d)
    return chosen, best
