"""A first pose from a match's own lines: in closed form under weak perspective, then fitted under full perspective."""

import cmath
import math

import numpy as np

from polyhedra.jit import inlined
from vdn.match.figure import Figure
from vdn.match.specialize import STRETCHES
from vdn.network.arrays import Nodes
from vdn.picture.scene import Scene
from vdn.pose.geometry import Vector, between, cross, dot, rotate
from vdn.pose.terms import put_on_line

FREE_END, STRETCHED_END = 0.5, 0.05  # how far each free end discounts a corner, as found and when stretched
CLEARLY = 4.0, 25.0  # a factor and square pixels, by which one of the two weak poses fits worse than the other
LOOSE = 0.4  # weight of a line at an end that is stretched, over that at a junction

type Corner = tuple[int, int, int]  # two directed elements, and the junction at their tails


@inlined
def best_corner(nodes: Nodes, node: int, figure: Figure, cut: int) -> Corner:
    """The corner of the largest area whose arms are surest. Its junction is -1 if none has any area."""
    corner, best = (0, 0, -1), 0.0
    for j in range(nodes.joint_start[node], nodes.joint_start[node + 1]):
        a, b = int(nodes.joints[j, 0]), int(nodes.joints[j, 1])
        u, v = figure.vectors[a >> 1], figure.vectors[b >> 1]
        area = abs(u[0] * v[1] - u[1] * v[0])
        area *= (STRETCHED_END if cut else FREE_END) ** (figure.free[a >> 1] + figure.free[b >> 1])
        if area > best:
            corner, best = (a, b, int(nodes.junctions[node, a])), area
    return corner


@inlined
def _vector(edges: np.ndarray, i: int) -> Vector:
    return edges[i, 1, 0] - edges[i, 0, 0], edges[i, 1, 1] - edges[i, 0, 1], edges[i, 1, 2] - edges[i, 0, 2]


@inlined
def _pictured(figure: Figure, i: int, cut: int) -> complex:
    return complex(figure.vectors[i, 0], figure.vectors[i, 1]) * (STRETCHES[cut] if figure.free[i] else 1.0)


@inlined
def weak_pose(
    edges: np.ndarray, figure: Figure, corner: Corner, focal: float, cut: int, mirror: int, pose: np.ndarray
) -> bool:
    """Write one of the two poses in which the model's `edges` (n, 2, 3) show a figure's corner as it is.

    Returns false if the other fits the rest of the figure clearly better.
    """
    # The camera is the complex vector q with w = q·D and q·q = 0. The corner gives its part in the corner's plane.
    a, b, junction = corner[0] >> 1, corner[1] >> 1, corner[2]
    A, B = _vector(edges, a), _vector(edges, b)
    N = cross(A, B)
    area = dot(N, N)
    U, V, wa, wb = cross(B, N), cross(N, A), _pictured(figure, a, cut) / area, _pictured(figure, b, cut) / area
    qx, qy, qz = wa * U[0] + wb * V[0], wa * U[1] + wb * V[1], wa * U[2] + wb * V[2]
    # Its part along the normal, h N, is what makes q·q vanish: h² |N|² = -(q·q in the plane).
    h = cmath.sqrt(-(qx * qx + qy * qy + qz * qz) / area) * (1 - 2 * mirror)
    own, other = 0.0, 0.0
    for i in range(len(edges)):
        if not math.isnan(figure.log_length[i]):
            E = _vector(edges, i)
            flat, rise = qx * E[0] + qy * E[1] + qz * E[2] - _pictured(figure, i, cut), h * dot(N, E)
            own += (flat + rise).real ** 2 + (flat + rise).imag ** 2
            other += (flat - rise).real ** 2 + (flat - rise).imag ** 2
    if own > CLEARLY[0] * other + CLEARLY[1]:
        return False
    qx, qy, qz = qx + h * N[0], qy + h * N[1], qz + h * N[2]
    scale = math.sqrt(qx.real**2 + qy.real**2 + qz.real**2)  # pixels to a diameter
    right = qx.real / scale, qy.real / scale, qz.real / scale
    down = qx.imag / scale, qy.imag / scale, qz.imag / scale
    ahead, axes = cross(right, down), figure.axes
    for i in range(3):
        for j in range(3):
            pose[i, j] = axes[0, i] * right[j] + axes[1, i] * down[j] + axes[2, i] * ahead[j]
    # The corner's own junction lies on its ray, at the depth that the scale gives.
    x, y = figure.viewed[junction, 0], figure.viewed[junction, 1]
    point = rotate(pose, between(edges, a, float(corner[0] & 1)))
    for i in range(3):
        pose[i, 3] = (axes[0, i] * x + axes[1, i] * y + axes[2, i] * focal) / scale - point[i]
    return True


@inlined
def matched_lines(
    edges: np.ndarray,
    segments: np.ndarray,
    junctions: np.ndarray,
    figure: Figure,
    scene: Scene,
    cut: int,
    lines: np.ndarray,
) -> int:
    """Put both ends of each of the `edges` on its segment's line, and a free end near the segment's own.

    `junctions` are the node's. Returns how many `lines` that wrote.
    """
    count, noise = 0, scene.noise
    for d in range(2 * len(edges)):
        if segments[d >> 1] >= 0:
            s, j, end = segments[d >> 1] ^ (d & 1), junctions[d], between(edges, d >> 1, float(d & 1))
            ux, uy, x, y = scene.directions[s, 0], scene.directions[s, 1], scene.tails[s, 0], scene.tails[s, 1]
            # A line is less sure the further it is carried past its segment. Each end has half of its variance.
            gap = max((x - figure.points[j, 0]) * ux + (y - figure.points[j, 1]) * uy, 0.0) / scene.length[s >> 1]
            share = LOOSE if cut > 0 and figure.arms[j] == 1 else 1 / (1 + 2 * gap) ** 2
            put_on_line(lines[count], end, (-uy, ux), (x, y), 2 * share / noise.across**2)
            count += 1
            if figure.arms[j] == 1:
                short = (STRETCHES[cut] - 1) * scene.length[s >> 1] if cut else noise.shortfall
                put_on_line(lines[count], end, (ux, uy), (x - short * ux, y - short * uy), (short + noise.across) ** -2)
                count += 1
    return count
