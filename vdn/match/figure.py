"""A match's figure: its lines reconstructed to meet as the node says, and measured (section 4.2, Figure 5).

Features are measured as a virtual camera aimed at the figure would see them, so one library serves every camera.
"""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, inner, kernel
from vdn.camera.intrinsics import Pinhole
from vdn.network.arrays import Nodes
from vdn.network.density import ANGLE, BINS, LOG_RATIO
from vdn.network.structure import MAX_ELEMENTS
from vdn.picture.junctions import LONGEST_OVERSHOOT, end_evidence
from vdn.picture.noise import Noise
from vdn.picture.scene import Scene

CHANCE_RATIO = 0.9  # standard deviation of ln s between unrelated segments
WIDEST_RATIO = 1.5  # of ln s: beyond this, chance is no less likely
ROUGHLY_PARALLEL = 0.45  # sine of the angle between edges that are parallel in space, however near
CONVERGENCE = 1.1  # standard deviation of that angle, over the figure's own radius
TAIL_PULL = 1e-3  # weight of a segment's tail against its line, which settles a free end
CUT_SHORT = (0.7, 0), (0.2, 2), (0.1, 4)  # the chance that a free end shortens its element by so many bins

_SUMS = np.dtype([(name, float) for name in ("xx", "xy", "yy", "x", "y")])  # normal equations of one junction


class Figure(NamedTuple):
    """Working space for one match. Junction arrays are by junction number, the others by element."""

    points: np.ndarray  # (junctions, 2) in the picture
    arms: np.ndarray  # (junctions,) matched elements there: 0 is unknown, 1 a free end
    viewed: np.ndarray  # (junctions, 2) in the virtual camera, whose focal length is the real one's
    axes: np.ndarray  # (3, 3) rows: the virtual camera's axes in the real one's frame
    vectors: np.ndarray  # (elements, 2) in the virtual camera; zero where an end is unknown
    angle: np.ndarray
    log_length: np.ndarray
    free: np.ndarray  # whether it has a free end, which bounds its length and does not measure it
    sums: np.ndarray  # (junctions,)


def new_figure() -> Figure:
    n = MAX_ELEMENTS
    return Figure(
        np.zeros((n + 1, 2)), np.zeros(n + 1, np.int64), np.zeros((n + 1, 2)), np.zeros((3, 3)), np.zeros((n, 2)),
        np.zeros(n), np.zeros(n), np.zeros(n, np.int64), np.zeros(n + 1, _SUMS),
    )  # fmt: skip


@inlined
def turns_agree(nodes: Nodes, node: int, segments: np.ndarray, scene: Scene) -> bool:
    """The quickest test of a structure: its segments turn the right way, and its parallels are roughly so."""
    directions = scene.directions
    for j in range(nodes.joint_start[node], nodes.joint_start[node + 1]):
        a, b = nodes.joints[j, 0], nodes.joints[j, 1]
        if segments[a >> 1] >= 0 and segments[b >> 1] >= 0:
            a, b = segments[a >> 1] ^ (a & 1), segments[b >> 1] ^ (b & 1)
            if (directions[a, 0] * directions[b, 1] - directions[a, 1] * directions[b, 0]) * nodes.joints[j, 2] < 0:
                return False
    for i in range(nodes.size[node]):
        a, b = segments[i], segments[nodes.parallels[node, i]]
        if (
            a >= 0
            and b >= 0
            and abs(directions[a, 0] * directions[b, 1] - directions[a, 1] * directions[b, 0]) > ROUGHLY_PARALLEL
        ):
            return False
    return True


@inner
def reconstruct(nodes: Nodes, node: int, segments: np.ndarray, scene: Scene, figure: Figure) -> float:
    """Put each junction where its segments' lines cross, and return the evidence of the fit errors."""
    points, arms, sums, size = figure.points, figure.arms, figure.sums, nodes.size[node]
    for j in range(size + 1):
        arms[j] = 0
        sums[j].xx = sums[j].xy = sums[j].yy = sums[j].x = sums[j].y = 0.0
    for d in range(2 * size):
        if segments[d >> 1] >= 0:
            # Least squares on the distances to the lines.
            s, j = segments[d >> 1] ^ (d & 1), nodes.junctions[node, d]
            ux, uy, x, y = scene.directions[s, 0], scene.directions[s, 1], scene.tails[s, 0], scene.tails[s, 1]
            xx, xy, yy = uy * uy + TAIL_PULL, -ux * uy, ux * ux + TAIL_PULL
            sums[j].xx, sums[j].xy, sums[j].yy = sums[j].xx + xx, sums[j].xy + xy, sums[j].yy + yy
            sums[j].x, sums[j].y = sums[j].x + xx * x + xy * y, sums[j].y + xy * x + yy * y
            arms[j] += 1
    for j in range(size + 1):
        if arms[j]:
            scale = 1 / (sums[j].xx * sums[j].yy - sums[j].xy ** 2)
            points[j, 0] = (sums[j].yy * sums[j].x - sums[j].xy * sums[j].y) * scale
            points[j, 1] = (sums[j].xx * sums[j].y - sums[j].xy * sums[j].x) * scale
    evidence, noise = 0.0, scene.noise
    for d in range(2 * size):
        if segments[d >> 1] >= 0:
            s, j = segments[d >> 1] ^ (d & 1), nodes.junctions[node, d]
            ux, uy, length = scene.directions[s, 0], scene.directions[s, 1], scene.length[s >> 1]
            dx, dy = scene.tails[s, 0] - points[j, 0], scene.tails[s, 1] - points[j, 1]
            gap = dx * ux + dy * uy
            if gap < -LONGEST_OVERSHOOT * length:
                return -np.inf
            if arms[j] == 1:
                points[j, 0], points[j, 1] = points[j, 0] - noise.shortfall * ux, points[j, 1] - noise.shortfall * uy
            else:
                across = (dx * uy - dy * ux) / (noise.across * (1 + abs(gap) / length))
                evidence += (end_evidence(gap, length, noise) - 0.5 * across * across) * 2 * (arms[j] - 1) / arms[j]
    return evidence


@inner
def measure(nodes: Nodes, node: int, camera: Pinhole, figure: Figure) -> float:
    """View a reconstructed figure from the virtual camera, and return its radius in radians."""
    fx, fy, cx, cy = camera
    points, arms, viewed, axes, size = figure.points, figure.arms, figure.viewed, figure.axes, nodes.size[node]
    x, y, known = 0.0, 0.0, 0
    for j in range(size + 1):
        if arms[j]:
            x, y, known = x + (points[j, 0] - cx) / fx, y + (points[j, 1] - cy) / fy, known + 1
    x, y = x / known, y / known
    z, w = 1 / math.sqrt(x * x + y * y + 1), 1 / math.sqrt(x * x + 1)
    axes[0, 0], axes[0, 1], axes[0, 2] = w, 0.0, -x * w
    axes[1, 0], axes[1, 1], axes[1, 2] = -x * y * z * w, z / w, -y * z * w
    axes[2, 0], axes[2, 1], axes[2, 2] = x * z, y * z, z
    spread = 0.0
    for j in range(size + 1):
        if arms[j]:
            x, y = (points[j, 0] - cx) / fx, (points[j, 1] - cy) / fy
            scale = fx / (axes[2, 0] * x + axes[2, 1] * y + axes[2, 2])
            viewed[j, 0] = (axes[0, 0] * x + axes[0, 2]) * scale
            viewed[j, 1] = (axes[1, 0] * x + axes[1, 1] * y + axes[1, 2]) * scale
            spread += viewed[j, 0] ** 2 + viewed[j, 1] ** 2
    for i in range(size):
        tail, head = nodes.junctions[node, 2 * i], nodes.junctions[node, 2 * i + 1]
        both = arms[tail] > 0 and arms[head] > 0
        dx, dy = (viewed[head, 0] - viewed[tail, 0], viewed[head, 1] - viewed[tail, 1]) if both else (0.0, 0.0)
        figure.vectors[i, 0], figure.vectors[i, 1], figure.free[i] = dx, dy, min(arms[tail], arms[head]) == 1
        figure.angle[i] = quick_angle(dx, dy)
        figure.log_length[i] = 0.5 * math.log(dx * dx + dy * dy + 1e-9) if both else np.nan
    return math.sqrt(spread / known) / fx


@inlined
def quick_angle(x: float, y: float) -> float:
    """atan2 to a tenth of a degree, at a tenth of the cost."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), 1e-9)
    angle = ratio * (math.pi / 4 + (1 - ratio) * (0.2447 + 0.0663 * ratio))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)


@inner
def parallel_evidence(nodes: Nodes, node: int, figure: Figure, radius: float, noise: Noise) -> float:
    """Parallel edges converge by about the angle that the figure subtends; unrelated ones point anywhere."""
    evidence = 0.0
    for i in range(nodes.size[node]):
        j = nodes.parallels[node, i]
        if j != i and not math.isnan(figure.log_length[i] + figure.log_length[j]):
            a, b = figure.vectors[i], figure.vectors[j]
            aa, bb = a[0] ** 2 + a[1] ** 2, b[0] ** 2 + b[1] ** 2
            variance = 2 * noise.across**2 * (1 / aa + 1 / bb) + (CONVERGENCE * radius) ** 2
            evidence += 0.5 * math.log(math.pi / 2 / variance) - 0.5 * (a[0] * b[1] - a[1] * b[0]) ** 2 / (
                aa * bb * variance
            )
    return evidence


@inner
def metric_evidence(nodes: Nodes, node: int, figure: Figure) -> float:
    """ln p(features | node) / p(features | chance), from the node's densities.

    The paper takes the features as independent. They all follow from one view, so each is given half its weight.
    """
    product, chance = 1.0, 0.0
    for f in range(nodes.feature_start[node], nodes.feature_start[node + 1]):
        i, j = nodes.features[f, 1], nodes.features[f, 2]
        ratio = figure.log_length[j] - figure.log_length[i]
        if math.isnan(ratio):
            continue
        if nodes.features[f, 0] == ANGLE:
            position = 1 - abs(abs(figure.angle[j] - figure.angle[i]) / math.pi - 1)
            product *= nodes.densities[f, min(int(position * BINS), BINS - 1)] * BINS
        else:
            at, longer = int((ratio / (2 * LOG_RATIO) + 0.5) * BINS), figure.free[j] - figure.free[i]
            mass = 0.0
            for share, bins in CUT_SHORT:
                mass += share * nodes.densities[f, min(max(at + bins * longer, 0), BINS - 1)]
            product *= mass * BINS / (2 * LOG_RATIO) * CHANCE_RATIO * math.sqrt(2 * math.pi)
            chance -= 0.5 * (min(abs(ratio), WIDEST_RATIO) / CHANCE_RATIO) ** 2
    return 0.5 * (math.log(product) - chance)


@kernel
def add_likelihoods(
    nodes: Nodes, scene: Scene, figure: Figure, node: int, labellings: np.ndarray, likelihoods: np.ndarray
) -> None:
    """p(features | specialization) / p(features | chance), summed over the labellings, as any could be the true one."""
    for turn in range(len(labellings)):
        reconstruct(nodes, node, labellings[turn], scene, figure)
        measure(nodes, node, scene.camera, figure)
        for i in range(len(likelihoods)):
            likelihoods[i] += np.exp(metric_evidence(nodes, nodes.specialization_start[node] + i, figure))
