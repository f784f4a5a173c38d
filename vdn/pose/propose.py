"""From correspondences to 3D matches: solve each pose from its matched lines, then complete it from other segments."""

from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, lean
from vdn.camera.intrinsics import Pinhole
from vdn.match.figure import Figure, measure, new_figure, reconstruct
from vdn.match.matcher import Correspondences
from vdn.network.arrays import Frozen, Nodes
from vdn.network.models import MAX_SIGHTED, Shapes
from vdn.network.structure import MAX_ELEMENTS
from vdn.network.views import SAMPLES
from vdn.picture.scene import Scene
from vdn.pose.complete import TALLY, Fitting, Surroundings, common_cell, complete, sight
from vdn.pose.first import best_corner, matched_lines, weak_pose
from vdn.pose.geometry import size_in_pixels, to_model
from vdn.pose.terms import ON_LINE, POSE, improve
from vdn.support.least_squares import Equations, new_equations

SMALLEST = 20.0  # pixels across an object
STEPS = 4  # of the fit to the matched lines, at most
FIRST_GATE, GATE = 60.0, 9.0  # chi-square after the first step and after later ones, beyond two for each spare line
CONVERGED = 0.1  # radians of a step: what is left is of second order
NO_OUTLIERS = 1e3  # pixels


class Solved(NamedTuple):
    """Poses, in the order of their correspondences. Each has up to two."""

    row: np.ndarray  # of the correspondences
    pose: np.ndarray  # (n, 3, 4)
    completed: np.ndarray  # whether it found enough further segments
    tally: np.ndarray  # of what it found, if so


class Workspace(NamedTuple):
    figure: Figure
    edges: np.ndarray  # (MAX_ELEMENTS, 2, 3) the object's lines that the figure would show
    lines: np.ndarray  # `ON_LINE`s
    equations: Equations


def propose(
    network: Frozen, scene: Scene, around: Surroundings, given: Correspondences, start: int, stop: int
) -> Solved:
    """The poses of the correspondences from row `start` to `stop`."""
    count, given = 2 * (stop - start), Correspondences(*(column[start:stop] for column in given))
    solved = Solved(np.empty(count, np.int32), np.empty((count, 3, 4)), np.zeros(count, bool), np.zeros(count, TALLY))
    lines = np.empty(SAMPLES * (MAX_SIGHTED + MAX_ELEMENTS), ON_LINE)
    work = Workspace(new_figure(), np.empty((MAX_ELEMENTS, 2, 3)), lines, new_equations(POSE))
    count = _propose(network.nodes, network.shapes, scene, around, given, work, solved)
    solved.row[:count] += start
    return Solved(*(column[:count] for column in solved))


@lean
def _propose(
    nodes: Nodes,
    shapes: Shapes,
    scene: Scene,
    around: Surroundings,
    given: Correspondences,
    work: Workspace,
    solved: Solved,
) -> int:
    count, figure, camera = 0, work.figure, scene.camera
    for c in range(len(given.match)):
        node, solid, cut, segments = given.node[c], given.solid[c], given.cut[c], given.segments[c]
        if c == 0 or given.match[c] != given.match[c - 1]:
            reconstruct(nodes, node, segments, scene, figure)
            measure(nodes, node, camera, figure)
        corner, lines = best_corner(nodes, node, figure, cut), given.lines[c, : nodes.size[node]]
        edges = work.edges[: len(lines)]
        _look_up(shapes, solid, lines, edges)
        for mirror in range(2 if corner[2] >= 0 else 0):
            pose, tally = solved.pose[count], solved.tally[count]
            if not weak_pose(edges, figure, corner, camera.fx, cut, mirror, pose):
                continue
            solved.row[count] = c
            count += 1
            if _are_hidden(shapes, solid, lines, segments, pose):
                continue
            matched = matched_lines(edges, segments, nodes.junctions[node], figure, scene, cut, work.lines)
            tally.misfit = _fit(work.equations, work.lines[:matched], camera, pose)
            if tally.misfit < np.inf and size_in_pixels(pose, camera) > SMALLEST:
                fitting = Fitting(pose, work.lines, matched, work.equations)
                solved.completed[count - 1] = complete(shapes, solid, scene, around, fitting, tally)
    return count


@inlined
def _look_up(shapes: Shapes, solid: int, lines: np.ndarray, edges: np.ndarray) -> None:
    """Write the ends of an object's directed lines."""
    for i in range(len(lines)):
        row, reverse = shapes.line_start[solid] + (lines[i] >> 1), lines[i] & 1
        for k in range(3):
            edges[i, 0, k], edges[i, 1, k] = shapes.lines[row, reverse, k], shapes.lines[row, 1 - reverse, k]


@inlined
def _are_hidden(shapes: Shapes, solid: int, lines: np.ndarray, segments: np.ndarray, pose: np.ndarray) -> bool:
    """Whether the pose hides the matched lines. It may hide one, as it is rough and a view's cell is wide."""
    eye, hidden = to_model(pose, (0.0, 0.0, 0.0)), 0
    cell = common_cell(eye)
    for i in range(len(lines)):
        hidden += segments[i] >= 0 and sight(shapes, solid, lines[i] >> 1, eye, cell) == 0
    return hidden > 1


@inlined
def _fit(equations: Equations, lines: np.ndarray, camera: Pinhole, pose: np.ndarray) -> float:
    """Fit the pose to the matched lines. Returns the chi-square that is left, infinite if they do not fit."""
    misfit, step = 0.0, equations.step
    for taken in range(STEPS):
        misfit = improve(equations, lines, camera, pose, NO_OUTLIERS)
        if misfit > (GATE if taken else FIRST_GATE) + 2 * (len(lines) - POSE):
            return np.inf
        if abs(step[0]) + abs(step[1]) + abs(step[2]) < CONVERGED:
            break
    return misfit
