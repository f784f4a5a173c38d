"""From candidates to 3D matches: solve each pose from its matched lines, then complete it from the other segments."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.lines.grid import CELL, Grid
from vdn.match.figure import Figure, measure, reconstruct
from vdn.match.pool import Pool, unexplained
from vdn.match.scene import Scene
from vdn.match.specialize import CUT, CUT_SHORT, MATCH, OCCURRENCE
from vdn.network.arrays import Nodes, Occurrences
from vdn.network.models import Shapes
from vdn.network.rigidity import cross, dot, line_vector
from vdn.network.views import SAMPLES, VIEWS, view_cell
from vdn.verify.solve import between, constrain, improve, project, rotate, to_model

REACH = 4.0  # pixels from a line, as first projected, to a segment that may be its picture
SMALLEST = 20.0  # pixels across an object
MISSING = 0.45  # what a sample of a line with no segment costs, where one with a segment gains up to 1


class Surroundings(NamedTuple):
    """What completion looks up about the picture."""

    grid: Grid  # the segments within `REACH` of each cell
    covered: np.ndarray  # by cell: a verified object is there, or no picture is, so nothing there is missing


@kernel
def hypothesise(
    nodes: Nodes,
    occurrences: Occurrences,
    shapes: Shapes,
    scene: Scene,
    around: Surroundings,
    pool: Pool,
    figure: Figure,
    candidates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, int]:
    """The best pose (n, 3, 4) of each candidate, its merit (n,), -inf where it has none, and how many were solved."""
    poses, merits = np.empty((len(candidates), 3, 4)), np.empty(len(candidates))
    rows, work, pose = np.empty((1024, 7)), np.empty((7, 7)), np.empty((3, 4))
    solved, measured = 0, -1
    for c in range(len(candidates)):
        match, occurrence, cut = candidates[c, MATCH], candidates[c, OCCURRENCE], candidates[c, CUT] > 0
        merits[c], node = -np.inf, pool.node[match]
        if unexplained(pool, match) == 0:
            continue
        if match != measured:
            reconstruct(nodes, node, pool.segments[match], scene, figure)
            measure(nodes, node, scene.camera, figure)
            measured = match
        solid, first = nodes.object[occurrences.node[occurrence]], occurrences.line_start[node]
        first += (occurrence - occurrences.start[node]) * nodes.size[node]
        lines = occurrences.lines[first : first + nodes.size[node]]
        for mirror in range(2):
            if not _weak_pose(nodes, node, shapes, solid, lines, figure, scene.camera[0], cut, mirror, pose):
                continue
            solved += 1
            if _fit(nodes, node, shapes, solid, lines, scene, pool.segments[match], figure, cut, pose, rows, work):
                merit = _complete(shapes, solid, scene, around, pool.explained, pose, rows, work)
                if merit > merits[c]:
                    merits[c] = merit
                    for i in range(12):
                        poses[c, i >> 2, i & 3] = pose[i >> 2, i & 3]
    return poses, merits, solved


@inner
def _pictured(figure: Figure, element: int, cut: bool) -> complex:
    return complex(figure.vectors[element, 0], figure.vectors[element, 1]) * (
        CUT_SHORT if cut and figure.free[element] else 1.0
    )


@inner
def _weak_pose(
    nodes: Nodes,
    node: int,
    shapes: Shapes,
    solid: int,
    lines: np.ndarray,
    figure: Figure,
    focal: float,
    cut: bool,
    mirror: int,
    pose: np.ndarray,
) -> bool:
    """One of the two weak-perspective poses that the figure's best corner allows, unless the other is clearly better."""
    a, b, best = 0, 0, 0.0
    for j in range(nodes.joint_start[node], nodes.joint_start[node + 1]):
        i, k = nodes.joints[j, 0] >> 1, nodes.joints[j, 1] >> 1
        area = abs(figure.vectors[i, 0] * figure.vectors[k, 1] - figure.vectors[i, 1] * figure.vectors[k, 0])
        area *= (0.05 if cut else 0.5) ** (figure.free[i] + figure.free[k])
        if area > best:
            a, b, best = i, k, area
    if best == 0:
        return False
    # The camera is the complex vector q with w = q·D and q·q = 0. The corner gives its part in the corner's plane.
    base = shapes.line_start[solid]
    A, B = line_vector(shapes.vectors, base, lines[a]), line_vector(shapes.vectors, base, lines[b])
    N = cross(A, B)
    area = dot(N, N)
    U, V, wa, wb = cross(B, N), cross(N, A), _pictured(figure, a, cut) / area, _pictured(figure, b, cut) / area
    qx, qy, qz = wa * U[0] + wb * V[0], wa * U[1] + wb * V[1], wa * U[2] + wb * V[2]
    h = cmath.sqrt(-(qx * qx + qy * qy + qz * qz) / area) * (1 - 2 * mirror)
    own, other = 0.0, 0.0
    for i in range(nodes.size[node]):
        if not math.isnan(figure.log_length[i]):
            E = line_vector(shapes.vectors, base, lines[i])
            flat, rise = qx * E[0] + qy * E[1] + qz * E[2] - _pictured(figure, i, cut), h * dot(N, E)
            own += (flat + rise).real ** 2 + (flat + rise).imag ** 2
            other += (flat - rise).real ** 2 + (flat - rise).imag ** 2
    if own > 4 * other + 25:
        return False
    qx, qy, qz = qx + h * N[0], qy + h * N[1], qz + h * N[2]
    scale = math.sqrt(qx.real**2 + qy.real**2 + qz.real**2)  # pixels to a diameter
    right, down = (
        (qx.real / scale, qy.real / scale, qz.real / scale),
        (qx.imag / scale, qy.imag / scale, qz.imag / scale),
    )
    ahead, axes = cross(right, down), figure.axes
    for i in range(3):
        for j in range(3):
            pose[i, j] = axes[0, i] * right[j] + axes[1, i] * down[j] + axes[2, i] * ahead[j]
    # The corner's own junction lies on its ray, at the depth that the scale gives.
    tail, head = nodes.junctions[node, 2 * a], nodes.junctions[node, 2 * a + 1]
    end = int(head == nodes.junctions[node, 2 * b] or head == nodes.junctions[node, 2 * b + 1])
    x, y = figure.viewed[head if end else tail, 0], figure.viewed[head if end else tail, 1]
    corner = rotate(pose, between(shapes.lines, base + (lines[a] >> 1), float(end ^ (lines[a] & 1))))
    for i in range(3):
        pose[i, 3] = (axes[0, i] * x + axes[1, i] * y + axes[2, i] * focal) / scale - corner[i]
    return scale > SMALLEST


@inner
def _sights(shapes: Shapes, solid: int, pose: np.ndarray) -> int:
    """Where the row of `sights` for the pose's cell of the view sphere starts."""
    x, y, z = to_model(pose, (0.0, 0.0, 0.0))
    count = shapes.line_start[solid + 1] - shapes.line_start[solid]
    return VIEWS * shapes.line_start[solid] + view_cell(x, y, z) * count


@inner
def _fit(
    nodes: Nodes,
    node: int,
    shapes: Shapes,
    solid: int,
    lines: np.ndarray,
    scene: Scene,
    segments: np.ndarray,
    figure: Figure,
    cut: bool,
    pose: np.ndarray,
    rows: np.ndarray,
    work: np.ndarray,
) -> bool:
    """Solve the pose from the matched lines under full perspective. False if they are hidden or do not fit."""
    sights, unseen, count = _sights(shapes, solid, pose), 0, 0
    for i in range(nodes.size[node]):
        unseen += segments[i] >= 0 and shapes.sights[sights + (lines[i] >> 1)] == 0
    if unseen > 1:  # one may be, in a cell that is 11 degrees wide and a pose that is as rough
        return False
    for d in range(2 * nodes.size[node]):
        if segments[d >> 1] >= 0:
            s, line, j = segments[d >> 1] ^ (d & 1), lines[d >> 1] ^ (d & 1), nodes.junctions[node, d]
            ux, uy, x, y = scene.directions[s, 0], scene.directions[s, 1], scene.tails[s, 0], scene.tails[s, 1]
            corner = between(shapes.lines, shapes.line_start[solid] + (line >> 1), float(line & 1))
            gap = max((x - figure.points[j, 0]) * ux + (y - figure.points[j, 1]) * uy, 0.0) / scene.length[s >> 1]
            loose = cut and figure.arms[j] == 1
            constrain(rows, count, corner, -uy, ux, x, y, 1.5 if loose else 4 / (1 + 2 * gap) ** 2)
            count += 1
            if figure.arms[j] == 1:
                short = (CUT_SHORT - 1) * scene.length[s >> 1] if cut else 1.5
                constrain(rows, count, corner, ux, uy, x - short * ux, y - short * uy, 1 / (short + 0.7) ** 2)
                count += 1
    for step in range(3):
        if improve(rows, count, scene.camera, 1e3, pose, work) > (60.0 if step == 0 else 9.0) + 2 * (count - 6):
            return False
    sights = _sights(shapes, solid, pose)
    for i in range(nodes.size[node]):
        if segments[i] >= 0 and shapes.sights[sights + (lines[i] >> 1)] == 0 and unseen:
            return False
    return pose[2, 3] < scene.camera[0] / SMALLEST


@inner
def _complete(
    shapes: Shapes,
    solid: int,
    scene: Scene,
    around: Surroundings,
    explained: np.ndarray,
    pose: np.ndarray,
    rows: np.ndarray,
    work: np.ndarray,
) -> float:
    """Take in the segments near the other visible lines and solve again, while that looks worth it. Returns the merit."""
    merit = 0.0
    for step in range(3):
        count, gained, lost = _gather(shapes, solid, scene, around, explained, pose, REACH - 1.2 * step, rows)
        merit = (gained - MISSING * lost) / math.sqrt(gained + lost + 1e-9)
        if gained < (0.25 + 0.05 * step) * (gained + lost) or count < 6:
            return -np.inf
        if step < 2 and improve(rows, count, scene.camera, 2.0 - step, pose, work) == np.inf:
            return -np.inf
    return merit


@inner
def _gather(
    shapes: Shapes,
    solid: int,
    scene: Scene,
    around: Surroundings,
    explained: np.ndarray,
    pose: np.ndarray,
    reach: float,
    rows: np.ndarray,
) -> tuple[int, float, float]:
    """Constrain each visible sample of a line to its best segment. Returns their count, and the weight found and not."""
    sights, grid = _sights(shapes, solid, pose), around.grid
    count, gained, lost = 0, 0.0, 0.0
    for line in range(shapes.line_start[solid + 1] - shapes.line_start[solid]):
        if shapes.sights[sights + line] == 0:
            continue
        row = shapes.line_start[solid] + line
        x0, y0 = project(pose, scene.camera, between(shapes.lines, row, 0.0))
        x1, y1 = project(pose, scene.camera, between(shapes.lines, row, 1.0))
        length = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
        if not length > 7:
            continue
        ux, uy, weight = (x1 - x0) / length, (y1 - y0) / length, min(length / 30, 1.0)
        turn = min(0.04 + 1.5 * reach / length, 0.25)
        for sample in range(SAMPLES):
            if not shapes.sights[sights + line] >> sample & 1:
                continue
            point = between(shapes.lines, row, (sample + 0.5) / SAMPLES)
            x, y = project(pose, scene.camera, point)
            if not (0 <= x < grid.columns * CELL and 0 <= y < grid.rows * CELL):
                lost += 0.3 * weight
                continue
            cell, best, found = int(y / CELL) * grid.columns + int(x / CELL), 0.0, -1
            for k in range(grid.start[cell], grid.start[cell + 1]):
                s = grid.items[k]
                vx, vy = scene.directions[2 * s, 0], scene.directions[2 * s, 1]
                if abs(ux * vy - uy * vx) < turn:
                    dx, dy = x - scene.tails[2 * s, 0], y - scene.tails[2 * s, 1]
                    if -2 < dx * vx + dy * vy < scene.length[s] + 2:
                        # Near, salient, and not running on far past the line's ends as the grain of a table does.
                        quality = (1 - ((dx * vy - dy * vx) / reach) ** 2) * (
                            0.4 + 0.6 * math.sqrt(scene.probability[s])
                        )
                        quality *= min(0.3 + 0.9 * length / scene.length[s], 1.0)
                        if quality > best:
                            best, found = quality, s
            if found >= 0:
                vx, vy = scene.directions[2 * found, 0], scene.directions[2 * found, 1]
                constrain(
                    rows, count, point, -vy, vx, scene.tails[2 * found, 0], scene.tails[2 * found, 1], 2 * best * weight
                )
                count += 1
            if found >= 0 and not explained[found]:
                gained, lost = gained + weight * best, lost + weight * (1 - best)
            else:
                lost += weight * (0.3 if found >= 0 or around.covered[cell] else 1.0)
    return count, gained, lost
