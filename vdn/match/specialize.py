"""Specialization: from a match to a shared structure, to the objects and the lines of them that it could show.

The densities of the structure's specializations weigh the objects. The joint density (see `network.rigidity`) then
narrows their occurrences. No view or pose is solved here.
"""

import math
from typing import NamedTuple

import numpy as np

from polyhedra.jit import inlined, inner, kernel
from vdn.match.figure import Figure, measure, metric_evidence, reconstruct
from vdn.match.pool import VERIFY, Pool
from vdn.network.arrays import Nodes, Occurrences
from vdn.network.classes import ACROSS, ALONG, FORMS, OPENED, SHARE, WIDTH, Classes
from vdn.picture.noise import Noise
from vdn.picture.scene import Scene

# A match, an occurrence of its node, how its free ends are stretched, and the probability of all that.
CANDIDATE = np.dtype([("match", np.int32), ("occurrence", np.int32), ("cut", np.int64), ("chance", float)])

KEPT = 80  # candidates of one match, at each try
GATE = 11.0  # chi-square, of two degrees of freedom
# A free end may fall short of its corner. Each try at a match lengthens such elements further, and less surely.
STRETCHES = 1.0, 1.22, 1.8
CUT_PRIORS = 1.0, 0.3, 0.1
CUT_VARIANCES = 0.0, 0.05, 0.1  # of the length, over its square
PERSPECTIVE = 0.4  # standard deviation of an edge, over its length and the figure's radius
CHANCE_DENSITY = 10.0  # of an unrelated edge within one standard deviation of the invariant, over its variance
CLASS_VARIANCE = 0.002  # that an edge gains for standing for a whole class
UNKNOWN = 1e3  # variance of an edge whose ends are not both known
DENSITY_GAIN = 2.0  # by which an object's own densities may be expected to lift a candidate
SUREST = 1.001  # keeps the odds of a match finite

F32 = np.float32
type Form = tuple[np.float32, np.float32, np.float32, np.float32, np.float32, np.float32]


class Edge(NamedTuple):
    """An element of a figure, as a vector."""

    x: np.float32
    y: np.float32
    variance: np.float32
    along: np.float32  # more variance along it, over its squared length


_EDGE = np.dtype([(name, F32) for name in Edge._fields])


class Wanted(NamedTuple):
    """Which candidates are worth listing."""

    least: float  # probability
    priors: np.ndarray  # (objects,)
    sizes: np.ndarray  # (objects, 2) the least and most pixels to each one's diameter; empty to allow any
    line_start: np.ndarray  # the objects' lines, as in `Shapes`
    vectors: np.ndarray


@kernel
def specialize(
    nodes: Nodes,
    occurrences: Occurrences,
    classes: Classes,
    scene: Scene,
    pool: Pool,
    figure: Figure,
    selected: np.ndarray,
    wanted: Wanted,
) -> tuple[np.ndarray, int]:
    """The likeliest `CANDIDATE`s of the selected matches, and how many occurrences and classes were tested."""
    candidates, longest = np.empty(KEPT * len(selected), CANDIDATE), OPENED * WIDTH
    for match in selected:
        longest = max(longest, classes.start[pool.node[match] + 1] - classes.start[pool.node[match]] + WIDTH)
    space, rows, edges = (
        np.empty(longest, np.float32),
        np.empty(OPENED * WIDTH, np.int32),
        np.empty(len(figure.free), _EDGE),
    )
    listed, count, tested = np.empty(longest + 1, np.int32), 0, 0
    for match in selected:
        node, cut = pool.node[match], pool.tries[VERIFY, match] - 1
        reconstruct(nodes, node, pool.segments[match], scene, figure)
        radius = measure(nodes, node, scene.camera, figure)
        closed = True
        for i in range(nodes.size[node]):
            closed &= figure.free[i] == 0
        page, cut = (cut, 0) if closed else (0, cut)  # with no end to lengthen, another try takes the next candidates
        order = occurrences.order[node, : nodes.size[node]]
        chance, mean = _observe(order, figure, radius, cut, scene.noise, edges)
        opened, means = _choose_classes(classes, node, nodes.size[node], edges, space, listed)
        fits, tested = space[: opened * WIDTH], tested + means + opened * WIDTH
        total = _open(classes, node, nodes.size[node], edges, listed[:opened], fits, rows)
        if len(wanted.sizes):
            total = _drop_by_size(nodes, occurrences, node, edges, mean, wanted, fits, rows)
        # odds(occurrence) = odds(match) · its share of the node · p(misfit | occurrence) / p(misfit | chance)
        odds = pool.probability[match] / (SUREST - pool.probability[match]) / (occurrences.total[node] * chance)
        scale, shortlisted = CUT_PRIORS[cut] / (1 / odds + total), 0
        for _ in range(page + 1):
            for i in listed[:shortlisted]:
                fits[i] = 0
            shortlisted = shortlist(fits, wanted.least / scale / DENSITY_GAIN, listed, KEPT)
        # Each object's prior and its own densities then weigh it, by p(features | the object) / p(features | the node).
        general, holder, weight = metric_evidence(nodes, node, figure), -1, 0.0
        for i in listed[:shortlisted]:
            if occurrences.node[rows[i]] != holder:
                holder = occurrences.node[rows[i]]
                weight = scale * math.exp(metric_evidence(nodes, holder, figure) - general)
                weight *= wanted.priors[nodes.object[holder]] * (nodes.prior[holder] > 0)
            new = candidates[count]
            new.match, new.occurrence, new.cut, new.chance = match, rows[i], cut, weight * fits[i]
            count += new.chance > wanted.least
    return candidates[:count], tested


@inner
def shortlist(fits: np.ndarray, least: float, listed: np.ndarray, most: int) -> int:
    """List, in order, the `most` rows whose fits are the best of those above `least`. Of equal ones, the first."""
    count, low, high = 0, F32(max(least, 1e-20)), F32(0)
    for i in range(len(fits)):
        listed[np.uint64(count)] = i
        count += fits[i] > low
    if count <= most:
        return count
    for k in range(count):
        high = max(high, fits[np.uint64(listed[k])])
    # Bisect for the bar. More than `most` lie above `low`, which are those listed, and `above` lie above `high`.
    above, bar = 0, np.sqrt(low) * np.sqrt(high)
    while above < most and low < bar < high:
        passing = 0
        for k in range(count):
            passing += fits[np.uint64(listed[k])] > bar
        if passing <= most:
            high, above = bar, passing
        else:
            low, before, count = bar, count, 0
            for k in range(before):
                row = listed[np.uint64(count)] = listed[k]
                count += fits[np.uint64(row)] > low
        bar = np.sqrt(low) * np.sqrt(high)
    ties, kept = most - above, 0
    for k in range(count):
        row = listed[kept] = listed[k]
        ties -= fits[row] <= high
        kept += fits[row] > high or ties >= 0
    return kept


@inner
def _observe(
    order: np.ndarray, figure: Figure, radius: float, cut: int, noise: Noise, edges: np.ndarray
) -> tuple[float, float]:
    """Write the figure's edges in this order, at a mean length of one.

    Returns how often chance fits them, and their mean length in pixels.
    """
    mean, chance = 0.0, 1.0
    for i in order:
        mean += math.sqrt(figure.vectors[i, 0] ** 2 + figure.vectors[i, 1] ** 2) / len(order)
    for k in range(len(order)):
        i = order[k]
        x, y = figure.vectors[i, 0] / mean, figure.vectors[i, 1] / mean
        squared = x * x + y * y
        # Detection, then perspective: an edge that lies nearer than the figure's centre looks longer.
        variance = (noise.corner / mean) ** 2 + (PERSPECTIVE * radius) ** 2 * (squared + 0.5)
        along = 0.0
        if figure.free[i]:
            along = CUT_VARIANCES[cut] if cut else (noise.shortfall / mean) ** 2 / max(squared, 1e-6)
            x, y = x * STRETCHES[cut], y * STRETCHES[cut]
        if squared == 0:
            variance = UNKNOWN
        elif k >= 2:
            chance *= min(CHANCE_DENSITY * math.sqrt(variance * (variance + along * squared)), 1.0)
        edges[k].x, edges[k].y, edges[k].variance, edges[k].along = x, y, variance, along
    return chance, mean


@inlined
def _edge(edges: np.ndarray, k: int, more: np.float32) -> Edge:
    return Edge(edges[k].x, edges[k].y, edges[k].variance + more, edges[k].along)


@inner
def _drop_by_size(
    nodes: Nodes,
    occurrences: Occurrences,
    node: int,
    edges: np.ndarray,
    mean: float,
    wanted: Wanted,
    fits: np.ndarray,
    rows: np.ndarray,
) -> np.float32:
    """Clear the fits of the occurrences whose object would look too large or too small. Returns the sum of the rest.

    Under weak perspective, the scale is the larger singular value of the map from a corner's plane to the picture.
    """
    a, b, total = edges[0], edges[1], F32(0)
    for i in range(len(fits)):
        if fits[i] > 0:
            row = rows[i]
            solid = nodes.object[occurrences.node[row]]
            along, across = occurrences.corners[0, row], occurrences.corners[1, row]
            at = occurrences.line_start[node] + (row - occurrences.start[node]) * nodes.size[node]
            line = occurrences.lines[at + occurrences.order[node, 0]]
            first = wanted.vectors[wanted.line_start[solid] + (line >> 1)]
            x, y = (b.x - along * a.x) / across, (b.y - along * a.y) / across
            largest = (math.hypot(a.x + y, a.y - x) + math.hypot(a.x - y, a.y + x)) / 2
            size = largest * mean / math.sqrt(first[0] ** 2 + first[1] ** 2 + first[2] ** 2)
            fits[i] *= wanted.sizes[solid, 0] <= size <= wanted.sizes[solid, 1]
            total += fits[i]
    return total


@inner
def _choose_classes(
    classes: Classes, node: int, size: int, edges: np.ndarray, fits: np.ndarray, listed: np.ndarray
) -> tuple[int, int]:
    """List the classes to open: all, or those whose means fit best. Returns how many, and the means tested."""
    count, length = classes.start[node + 1] - classes.start[node], (FORMS + 6 * (size - 2)) * WIDTH
    if count <= OPENED:
        for i in range(count):
            listed[i] = i
        return count, 0
    for first in range(0, count, WIDTH):
        block = classes.blocks[classes.mean_start[node] + first // WIDTH * length :]
        _narrow(block, size, edges, F32(CLASS_VARIANCE), F32(np.inf), fits[first:])
    return shortlist(fits[:count], 0.0, listed, OPENED), count


@inner
def _open(
    classes: Classes, node: int, size: int, edges: np.ndarray, chosen: np.ndarray, fits: np.ndarray, rows: np.ndarray
) -> np.float32:
    """Write the `fits` of the chosen classes' occurrences, and which those are. Returns the sum."""
    total, gate, length = F32(0), F32(GATE + 2 * (size - 3)), (FORMS + 6 * (size - 2)) * WIDTH
    for k in range(len(chosen)):
        block, own = classes.blocks[classes.block_start[node] + chosen[k] * length :], rows[k * WIDTH :]
        total += _narrow(block, size, edges, F32(0), gate, fits[k * WIDTH :])
        members = classes.rows[(classes.start[node] + chosen[k]) * WIDTH :]
        for i in range(WIDTH):
            own[i] = members[i]
    return total


@inner
def _narrow(
    block: np.ndarray, size: int, edges: np.ndarray, more: np.float32, gate: np.float32, fits: np.ndarray
) -> np.float32:
    """Give each occurrence of a block its share times the likelihood that it projects to these edges. Returns the sum.

    The edges have `more` variance. The loops have no branches, so that they run in vector registers.
    """
    width = min(len(fits), WIDTH)  # always `WIDTH`, but a loop of constant length would be unrolled instead
    a, b = _edge(edges, 0, more), _edge(edges, 1, more)
    for i in range(width):
        fits[i] = 0
    for element in range(2, size):
        c, f = _edge(edges, element, more), block[(FORMS + 6 * (element - 2)) * WIDTH :]
        for i in range(width):
            form = f[i], f[WIDTH + i], f[2 * WIDTH + i], f[3 * WIDTH + i], f[4 * WIDTH + i], f[5 * WIDTH + i]
            fits[i] += _misfit(form, a, b, c)
    total, squared = F32(0), a.x * a.x + a.y * a.y + F32(1e-9)
    x, y = (a.x * b.x + a.y * b.y) / squared, abs(a.x * b.y - a.y * b.x) / squared + F32(1e-3)
    for i in range(width):
        base = F32(1) + fits[i] * F32(1 / 6)  # Student's t, of six degrees of freedom: near views misfit more
        peaking = _peaking(x, y, block[ALONG * WIDTH + i], block[ACROSS * WIDTH + i])
        likelihood = F32(0.75) * block[SHARE * WIDTH + i] * peaking / (base * base * base * base)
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
    ax, ay = b00 * a.x + b01 * b.x + b02 * c.x, b00 * a.y + b01 * b.y + b02 * c.y
    bx, by = b01 * a.x + b11 * b.x + b12 * c.x, b01 * a.y + b11 * b.y + b12 * c.y
    cx, cy = b02 * a.x + b12 * b.x + b22 * c.x, b02 * a.y + b12 * b.y + b22 * c.y
    ga, gb, gc = ax * ax + ay * ay, bx * bx + by * by, cx * cx + cy * cy
    # The terms g_i w_i of F. Lengthening an edge moves F along its own term.
    ax, ay = ax * a.x - ay * a.y, ax * a.y + ay * a.x
    bx, by = bx * b.x - by * b.y, bx * b.y + by * b.x
    cx, cy = cx * c.x - cy * c.y, cx * c.y + cy * c.x
    x, y = ax + bx + cx, ay + by + cy
    even = a.variance * ga + b.variance * gb + c.variance * gc + F32(1e-12)
    xx = even + a.along * ax * ax + b.along * bx * bx + c.along * cx * cx
    yy = even + a.along * ay * ay + b.along * by * by + c.along * cy * cy
    xy = a.along * ax * ay + b.along * bx * by + c.along * cx * cy
    # Coplanar edges make F a perfect square, and the first order then finds half the distance: |F| = |g|² tells.
    gradient = ga + gb + gc + F32(1e-12)
    flat = (x * x + y * y) / (gradient * gradient)
    flat = flat if flat < F32(1) else F32(1)
    return (x * x * yy - F32(2) * x * y * xy + y * y * xx) / (xx * yy - xy * xy) * (F32(0.25) + F32(0.75) * flat)
