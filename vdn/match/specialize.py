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

MATCH, OCCURRENCE, CUT = range(3)  # columns of a batch of candidates
KEPT = 80  # candidates of one match
GATE = 11.0  # chi-square, of two degrees of freedom
# A free end may fall short of its corner. Each try at a match lengthens such elements further, and less surely.
STRETCHES = 1.0, 1.22, 1.8
CUT_PRIORS = 1.0, 0.3, 0.1
F32 = np.float32
Form = tuple[np.float32, np.float32, np.float32, np.float32, np.float32, np.float32]
Edge = tuple[np.float32, np.float32, np.float32, np.float32]  # x, y, its variance, and more along it over length²


@kernel
def specialize(
    nodes: Nodes, occurrences: Occurrences, scene: Scene, pool: Pool, figure: Figure, selected: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest candidates (n, 3) of the selected matches, and the probability (n,) of each."""
    candidates, chances = np.empty((KEPT * len(selected), 3), np.int32), np.empty(KEPT * len(selected))
    longest = 0
    for match in selected:
        longest = max(longest, occurrences.start[pool.node[match] + 1] - occurrences.start[pool.node[match]])
    fits, edges = np.empty(longest, np.float32), np.empty((len(figure.free), 4), np.float32)
    listed, count = np.empty(longest + 1, np.int32), 0
    for match in selected:
        node, cut = pool.node[match], pool.tries[VERIFY, match] - 1
        reconstruct(nodes, node, pool.segments[match], scene, figure)
        radius = measure(nodes, node, scene.camera, figure)
        closed = True
        for i in range(nodes.size[node]):
            closed &= figure.free[i] == 0
        page, cut = (cut, 0) if closed else (0, cut)  # with no end to lengthen, another try takes the next candidates
        chance = _observe(nodes.size[node], occurrences.order[node], figure, radius, cut, edges)
        # odds(occurrence) = odds(match) · its share of the node · p(misfit | occurrence) / p(misfit | chance)
        odds = pool.probability[match] / (1.001 - pool.probability[match]) / (occurrences.total[node] * chance)
        scale = CUT_PRIORS[cut] / (1 / odds + _narrow(occurrences, node, nodes.size[node], edges, fits))
        base = occurrences.start[node]
        shortlisted = 0
        for _ in range(page + 1):
            for i in listed[:shortlisted]:
                fits[i] = 0
            shortlisted = _shortlist(fits[: occurrences.start[node + 1] - base], floor / scale / 2, listed)
        # Each object's own densities then weigh it, by p(features | the object) / p(features | the node).
        general, holder, weight = metric_evidence(nodes, node, figure), -1, 0.0
        for i in listed[:shortlisted]:
            if occurrences.node[base + i] != holder:
                holder = occurrences.node[base + i]
                weight = scale * math.exp(metric_evidence(nodes, holder, figure) - general)
            candidates[count, MATCH], candidates[count, OCCURRENCE], candidates[count, CUT] = match, base + i, cut
            chances[count] = weight * fits[i]
            count += chances[count] > floor
    return candidates[:count], chances[:count]


@inner
def _shortlist(fits: np.ndarray, least: float, listed: np.ndarray) -> int:
    """List the rows whose fit is above `least`, which is raised until at most `KEPT` are."""
    count, bar = 0, F32(max(least, 1e-20))
    for i in range(len(fits)):
        listed[np.uint64(count)] = i
        count += fits[i] > bar
    while count > KEPT:
        bar, before, count = bar * F32(1.25 if count < 3 * KEPT else 2), count, 0
        for k in range(before):
            row = listed[np.uint64(count)] = listed[k]
            count += fits[np.uint64(row)] > bar
    return count


@inner
def _observe(size: int, order: np.ndarray, figure: Figure, radius: float, cut: int, edges: np.ndarray) -> float:
    """Write the figure's `Edge`s in testing order, at a mean length of one. Returns how often chance fits them."""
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
            along = 0.05 * cut if cut else (1.5 / mean) ** 2 / max(squared, 1e-6)
            x, y = x * STRETCHES[cut], y * STRETCHES[cut]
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
def _narrow(occurrences: Occurrences, node: int, size: int, edges: np.ndarray, fits: np.ndarray) -> np.float32:
    """Give each occurrence its share times the likelihood that it projects to these edges. Returns their sum.

    The loops run straight through memory and have no branches, so that they run in vector registers.
    """
    shares = occurrences.share[occurrences.start[node] : occurrences.start[node + 1]]
    n, a, b = len(shares), _edge(edges, 0), _edge(edges, 1)
    for i in range(n):
        fits[i] = 0
    for element in range(2, size):
        c, f = _edge(edges, element), occurrences.forms[occurrences.form_start[node] + (element - 2) * 6 * n :]
        f0, f1, f2, f3, f4, f5 = f, f[n:], f[2 * n :], f[3 * n :], f[4 * n :], f[5 * n :]
        for i in range(n):
            fits[i] += _misfit((f0[i], f1[i], f2[i], f3[i], f4[i], f5[i]), a, b, c)
    total, gate = F32(0), F32(GATE + 2 * (size - 3))
    along, across = occurrences.corners[0, occurrences.start[node] :], occurrences.corners[1, occurrences.start[node] :]
    squared = a[0] * a[0] + a[1] * a[1] + F32(1e-9)
    x, y = (a[0] * b[0] + a[1] * b[1]) / squared, abs(a[0] * b[1] - a[1] * b[0]) / squared + F32(1e-3)
    for i in range(n):
        spread = (F32(1) + fits[i] * F32(1 / 6)) * (
            F32(1) + fits[i] * F32(1 / 6)
        )  # Student's t: near views misfit more
        likelihood = F32(0.75) * shares[i] * _peaking(x, y, along[i], across[i]) / (spread * spread)
        fits[i] = likelihood if fits[i] < gate else F32(0)
        total += fits[i]
    return total


@inlined
def _peaking(x: np.float32, y: np.float32, along: np.float32, across: np.float32) -> np.float32:
    """The joint density of a corner's angle and length ratio, over chance's: corners mostly look as they are.

    With one arm at (1, 0), the other is at (x, y) in the picture and at (along, across) on the object. A plane
    tilted by θ moves that point a hyperbolic distance d = -ln cos θ, and even views have density 2 / (e^2d - 1) there.
    """
    cosh = F32(1) + ((x - along) * (x - along) + (y - across) * (y - across)) / (F32(2) * y * across)
    return F32(3) / (F32(4) * cosh * cosh - F32(3.2))  # e^2d = 4 cosh² d - 2 - e^-2d; errors blunt the peak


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
