"""Specialization: from a match to a shared structure, to the objects and the lines of them that it could show.

The densities of the structure's specializations weigh the objects. The joint density (see `network.rigidity`) then
narrows their occurrences. No view or pose is solved here.
"""

import math

import numpy as np

from polyhedra.jit import inlined, inner, kernel
from vdn.match.figure import Figure, measure, metric_evidence, reconstruct
from vdn.match.pool import Pool
from vdn.match.scene import Scene
from vdn.match.select import VERIFY
from vdn.network.arrays import Nodes, Occurrences
from vdn.network.rigidity import Form, line_vector, rigidity_form

MATCH, OCCURRENCE, CUT = range(3)  # columns of a batch of candidates
KEPT = 48  # candidates of one match
GATE = 11.0  # chi-square, of two degrees of freedom
CUT_SHORT = 1.22  # on its second try, a match's free ends are taken to fall short of their corners by about this
F32 = np.float32
Edge = tuple[np.float32, np.float32, np.float32, np.float32]  # x, y, its variance, and more along it over length²


@kernel
def specialize(
    nodes: Nodes,
    occurrences: Occurrences,
    line_start: np.ndarray,
    vectors: np.ndarray,
    scene: Scene,
    pool: Pool,
    figure: Figure,
    selected: np.ndarray,
    floor: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest candidates (n, 3) of the selected matches, and the probability (n,) of each."""
    candidates, chances = np.empty((KEPT * len(selected), 3), np.int32), np.empty(KEPT * len(selected))
    longest = 0
    for match in selected:
        longest = max(longest, occurrences.start[pool.node[match] + 1] - occurrences.start[pool.node[match]])
    misfits, alive = np.empty(longest, np.float32), np.empty(longest + 1, np.int32)
    edges = np.empty((len(figure.free), 4), np.float32)
    count = 0
    for match in selected:
        node, cut = pool.node[match], pool.tries[VERIFY, match] > 1
        reconstruct(nodes, node, pool.segments[match], scene, figure)
        radius = measure(nodes, node, scene.camera, figure)
        chance = _observe(nodes.size[node], occurrences.order[node], figure, radius, cut, edges)
        found = _narrow(nodes, occurrences, line_start, vectors, node, edges, misfits, alive)

        # odds(occurrence) = odds(match) · its share of the node · p(features | its object) / p(features | node)
        #                    · p(misfit | occurrence) / p(misfit | chance)
        odds = pool.probability[match] / (1.001 - pool.probability[match]) / (occurrences.total[node] * chance)
        general, holder, weight = metric_evidence(nodes, node, figure), -1, 0.0
        total, base, kept = 1.0, occurrences.start[node], 0
        for k in range(found):
            i = base + alive[k]
            if occurrences.node[i] != holder:
                holder = occurrences.node[i]
                weight = odds * math.exp(metric_evidence(nodes, holder, figure) - general)
            value = weight * occurrences.share[i] * 0.75 / (1 + misfits[alive[k]] / 6) ** 4  # Student's t
            total += value
            if value > floor * total and (kept < KEPT or value > chances[count + KEPT - 1]):
                at, kept = count + min(kept, KEPT - 1), min(kept + 1, KEPT)
                while at > count and chances[at - 1] < value:
                    chances[at], candidates[at, OCCURRENCE] = chances[at - 1], candidates[at - 1, OCCURRENCE]
                    at -= 1
                chances[at], candidates[at, OCCURRENCE] = value, i
        for _ in range(kept):
            chances[count] *= (0.3 if cut else 1.0) / total
            if chances[count] < floor:
                break
            candidates[count, MATCH], candidates[count, CUT] = match, cut
            count += 1
    return candidates[:count], chances[:count]


@inner
def _observe(size: int, order: np.ndarray, figure: Figure, radius: float, cut: bool, edges: np.ndarray) -> float:
    """Write the figure's `Edge`s in testing order, at a mean length of one. Return how often chance fits them as well."""
    mean = 0.0
    for i in range(size):
        mean += math.sqrt(figure.vectors[i, 0] ** 2 + figure.vectors[i, 1] ** 2) / size
    chance = 1.0
    for k in range(size):
        i = order[k]
        x, y = figure.vectors[i, 0] / mean, figure.vectors[i, 1] / mean
        squared = x * x + y * y
        # Detection, then perspective: an edge that lies nearer than the figure's centre looks longer.
        variance = (0.8 / mean) ** 2 + (0.4 * radius) ** 2 * (squared + 0.5)
        along = 0.0
        if figure.free[i]:
            along = 0.05 if cut else (1.5 / mean) ** 2 / max(squared, 1e-6)
            x, y = (x * CUT_SHORT, y * CUT_SHORT) if cut else (x, y)
        if squared == 0:
            variance = 1e3
        elif k >= 2:
            chance *= min(10 * math.sqrt(variance * (variance + along * squared)), 1.0)
        edges[k, 0], edges[k, 1], edges[k, 2], edges[k, 3] = x, y, variance, along
    return chance


@inner
def _edge(edges: np.ndarray, k: int) -> Edge:
    return edges[k, 0], edges[k, 1], edges[k, 2], edges[k, 3]


@inner
def _narrow(
    nodes: Nodes,
    occurrences: Occurrences,
    line_start: np.ndarray,
    vectors: np.ndarray,
    node: int,
    edges: np.ndarray,
    misfits: np.ndarray,
    alive: np.ndarray,
) -> int:
    """List the node's occurrences that could project to these edges, with their chi-squares."""
    base, size, order = occurrences.start[node], nodes.size[node], occurrences.order[node]
    total = occurrences.start[node + 1] - base
    a, b, c, forms = _edge(edges, 0), _edge(edges, 1), _edge(edges, 2), occurrences.forms
    for i in range(total):  # straight through memory and without branches, so that it runs in vector registers
        k = np.uint64(base + i)
        misfits[i] = _misfit((forms[0, k], forms[1, k], forms[2, k], forms[3, k], forms[4, k], forms[5, k]), a, b, c)
    found = 0
    for i in range(total):
        alive[found] = i
        found += misfits[i] < GATE
    for element in range(3, size):
        c, tested, found = _edge(edges, element), found, 0
        for k in range(tested):
            i = alive[k]
            row, lines = line_start[nodes.object[occurrences.node[base + i]]], occurrences.line_start[node] + i * size
            first = line_vector(vectors, row, occurrences.lines[lines + order[0]])
            second = line_vector(vectors, row, occurrences.lines[lines + order[1]])
            third = line_vector(vectors, row, occurrences.lines[lines + order[element]])
            misfits[i] += _misfit(rigidity_form(first, second, third), a, b, c)
            alive[found] = i
            found += misfits[i] < GATE + 2 * (element - 2)
    return found


@inlined
def _misfit(form: Form, a: Edge, b: Edge, c: Edge) -> np.float32:
    """Chi-square of F = wᵀ B w against its covariance, which follows from dF = 2 Σ g_i dw_i with g = B w."""
    b00, b11, b22, b01, b02, b12 = form
    ax, ay = b00 * a[0] + b01 * b[0] + b02 * c[0], b00 * a[1] + b01 * b[1] + b02 * c[1]
    bx, by = b01 * a[0] + b11 * b[0] + b12 * c[0], b01 * a[1] + b11 * b[1] + b12 * c[1]
    cx, cy = b02 * a[0] + b12 * b[0] + b22 * c[0], b02 * a[1] + b12 * b[1] + b22 * c[1]
    ga, gb, gc = ax * ax + ay * ay, bx * bx + by * by, cx * cx + cy * cy
    # The terms g_i w_i of F. Lengthening an edge moves F along its own term.
    ax, ay = ax * a[0] - ay * a[1], ax * a[1] + ay * a[0]
    bx, by = bx * b[0] - by * b[1], bx * b[1] + by * b[0]
    cx, cy = cx * c[0] - cy * c[1], cx * c[1] + cy * c[0]
    x, y = ax + bx + cx, ay + by + cy
    even = a[2] * ga + b[2] * gb + c[2] * gc + F32(1e-12)
    xx = even + a[3] * ax * ax + b[3] * bx * bx + c[3] * cx * cx
    yy = even + a[3] * ay * ay + b[3] * by * by + c[3] * cy * cy
    xy = a[3] * ax * ay + b[3] * bx * by + c[3] * cx * cy
    # Coplanar edges make F a perfect square, and the first order then finds half the distance: |F| = |g|² tells.
    gradient = ga + gb + gc + F32(1e-12)
    flat = (x * x + y * y) / (gradient * gradient)
    flat = flat if flat < F32(1) else F32(1)
    return (x * x * yy - F32(2) * x * y * xy + y * y * xx) / (xx * yy - xy * xy) * (F32(0.25) + F32(0.75) * flat)
