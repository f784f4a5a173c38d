"""From candidates to 3D matches: solve each pose from its matched lines, then complete it from the other segments."""

import cmath
import math

import numpy as np

from polyhedra.jit import inner, kernel
from vdn.match.figure import Figure, measure, reconstruct
from vdn.match.pool import Pool
from vdn.match.scene import Scene
from vdn.match.specialize import CUT, MATCH, OCCURRENCE, STRETCHES
from vdn.network.arrays import Nodes, Occurrences
from vdn.network.models import MAX_SIGHTED, Shapes
from vdn.network.structure import MAX_ELEMENTS
from vdn.network.views import SAMPLES
from vdn.verify.complete import MISFIT, TALLIES, Surroundings, common_cell, complete, sight
from vdn.verify.limits import Limits, upright_symmetry
from vdn.verify.solve import Vector, between, constrain, cross, dot, improve, rotate, to_model

SMALLEST = 20.0  # pixels across an object


@kernel
def hypothesise(
    nodes: Nodes,
    occurrences: Occurrences,
    shapes: Shapes,
    scene: Scene,
    around: Surroundings,
    pool: Pool,
    limits: Limits,
    figure: Figure,
    candidates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pose that was solved: its candidate, the pose (3, 4), and its tally, zero unless it was completed."""
    sources, poses = np.empty((2 * len(candidates), 3), np.int32), np.empty((2 * len(candidates), 3, 4))
    tallies, rows, work = (
        np.zeros((2 * len(candidates), TALLIES)),
        np.empty((SAMPLES * (MAX_SIGHTED + MAX_ELEMENTS), 7)),
        np.empty((7, 7)),
    )
    solved, measured = 0, -1
    for c in range(len(candidates)):
        match, occurrence, cut = candidates[c, MATCH], candidates[c, OCCURRENCE], candidates[c, CUT]
        node = pool.node[match]
        if match != measured:
            reconstruct(nodes, node, pool.segments[match], scene, figure)
            measure(nodes, node, scene.camera, figure)
            measured = match
        solid, first = nodes.object[occurrences.node[occurrence]], occurrences.line_start[node]
        first += (occurrence - occurrences.start[node]) * nodes.size[node]
        lines = occurrences.lines[first : first + nodes.size[node]]
        for mirror in range(2):
            pose, tally = poses[solved], tallies[solved]
            if not _weak_pose(nodes, node, shapes, solid, lines, figure, scene.camera[0], cut, mirror, pose):
                continue
            sources[solved, MATCH], sources[solved, OCCURRENCE], sources[solved, CUT] = match, occurrence, cut
            solved += 1
            matched = _fit(
                nodes, node, shapes, solid, lines, scene, pool.segments[match], figure, cut, pose, rows, work
            )
            matched *= upright_symmetry(shapes, solid, pose, limits) >= 0
            tally[MISFIT] = max(work[6, 6], 0.0)
            if not (
                matched and complete(shapes, solid, scene, around, pool.explained, pose, rows, matched, work, tally)
            ):
                for i in range(TALLIES):
                    tally[i] = 0.0
    return sources[:solved], poses[:solved], tallies[:solved]


@inner
def _line_vector(vectors: np.ndarray, base: int, directed: int) -> Vector:
    """A directed line of the object whose rows of `vectors` start at `base`."""
    row, sign = base + (directed >> 1), 1.0 - 2.0 * (directed & 1)
    return sign * vectors[row, 0], sign * vectors[row, 1], sign * vectors[row, 2]


@inner
def _pictured(figure: Figure, element: int, cut: int) -> complex:
    return complex(figure.vectors[element, 0], figure.vectors[element, 1]) * (
        STRETCHES[cut] if figure.free[element] else 1.0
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
    cut: int,
    mirror: int,
    pose: np.ndarray,
) -> bool:
    """One of the two weak-perspective poses of the figure's best corner, unless the other is clearly better."""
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
    A, B = _line_vector(shapes.vectors, base, lines[a]), _line_vector(shapes.vectors, base, lines[b])
    N = cross(A, B)
    area = dot(N, N)
    U, V, wa, wb = cross(B, N), cross(N, A), _pictured(figure, a, cut) / area, _pictured(figure, b, cut) / area
    qx, qy, qz = wa * U[0] + wb * V[0], wa * U[1] + wb * V[1], wa * U[2] + wb * V[2]
    h = cmath.sqrt(-(qx * qx + qy * qy + qz * qz) / area) * (1 - 2 * mirror)
    own, other = 0.0, 0.0
    for i in range(nodes.size[node]):
        if not math.isnan(figure.log_length[i]):
            E = _line_vector(shapes.vectors, base, lines[i])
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
    return True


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
    cut: int,
    pose: np.ndarray,
    rows: np.ndarray,
    work: np.ndarray,
) -> int:
    """Solve the pose from the matched lines under full perspective.

    Returns how many constraints they gave, or 0 if they are hidden or do not fit.
    """
    eye, unseen, count = to_model(pose, (0.0, 0.0, 0.0)), 0, 0
    view = common_cell(eye)
    for i in range(len(lines)):
        unseen += segments[i] >= 0 and sight(shapes, solid, lines[i] >> 1, eye, view) == 0
    if unseen > 1:  # one may be, in a cell that is 11 degrees wide and a pose that is as rough
        return 0
    for d in range(2 * nodes.size[node]):
        if segments[d >> 1] >= 0:
            s, line, j = segments[d >> 1] ^ (d & 1), lines[d >> 1] ^ (d & 1), nodes.junctions[node, d]
            ux, uy, x, y = scene.directions[s, 0], scene.directions[s, 1], scene.tails[s, 0], scene.tails[s, 1]
            corner = between(shapes.lines, shapes.line_start[solid] + (line >> 1), float(line & 1))
            gap = max((x - figure.points[j, 0]) * ux + (y - figure.points[j, 1]) * uy, 0.0) / scene.length[s >> 1]
            loose = cut > 0 and figure.arms[j] == 1
            constrain(rows, count, corner, -uy, ux, x, y, 1.5 if loose else 4 / (1 + 2 * gap) ** 2)
            count += 1
            if figure.arms[j] == 1:
                short = (STRETCHES[cut] - 1) * scene.length[s >> 1] if cut else 1.5
                constrain(rows, count, corner, ux, uy, x - short * ux, y - short * uy, 1 / (short + 0.7) ** 2)
                count += 1
    for step in range(4):
        if improve(rows, count, scene.camera, 1e3, pose, work) > (60.0 if step == 0 else 9.0) + 2 * (count - 6):
            return 0
        if abs(work[6, 0]) + abs(work[6, 1]) + abs(work[6, 2]) < 0.1:  # radians: what is left is of second order
            break
    return count if pose[2, 3] < scene.camera[0] / SMALLEST else 0
