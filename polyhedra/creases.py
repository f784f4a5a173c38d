"""The creases of a surface that has no exact faces there: a scan, or a fillet between rounds. Lengths are in diameters.

Where the surface is calm, a triangle keeps its normal. Elsewhere it takes that of the calm triangle nearby which it
is most like. That sharpens each rounded crease to a jagged path along its middle, which is then smoothed.
"""

import itertools

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from polyhedra.distances import nearest_segments
from polyhedra.edges import Edges, chains_of, follow
from polyhedra.geometry import angle, area_vectors, cross, dot, half_edges, norm, twins, unit
from polyhedra.rounds import SOFT

AROUND = 0.015  # the radius of the patch that is calm or not
FACING_AWAY = -0.5  # the cosine from which a triangle in that patch is the other side of a thin wall
SPECK = 0.15  # of that patch
MOSTLY = 0.55  # of it must be calm too: noise leaves small flats on a fillet
LEAST_LIKE = 60.0  # degrees: a triangle that differs more from every calm one is a narrow face, and keeps its normal
FURTHEST, DEGREES_AWAY = 0.05, 800.0  # that a normal is handed on, and the unlikeness that a diameter counts as
MOST_STEPS = 30  # from triangle to triangle

SHORTEST = 0.06  # of a crease; shorter ones are mostly noise
LINKED = 42.0  # degrees by which the normals may change from one step of a path to the next
GAP, END_STEPS = 0.03, 5  # that is bridged between two paths, and the steps that give the normals at their ends
# A short crease is doubtful if it is deep and wanders, as on a round that is nearly calm, or if it may be a fold.
DEEP, FOLD, SHORTEST_DOUBTFUL = 0.009, 120.0, 0.15
STEP, BLUR = 0.004, 0.012  # between the points of a path, and the standard deviation of its smoothing
CORNER, CORNER_ARM = 42.0, 0.025  # degrees that a path turns at a corner, between arms of this length
BOW, BOW_SHARE = 0.007, 0.025  # how far a straight crease may be from its line, and as a share of its length
CHORD_ERROR = 0.002  # between a curved one and its chords
STRAY = 0.004  # how much deeper than its path a chord may lie
LONG_CHORD = 0.25  # a chord that is longer is a straight edge


def _sums(pairs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each triangle, the sum of its own row and those of the triangles that it is paired with."""
    near = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(rows), len(rows)))
    return rows + near @ rows + near.T @ rows


def _patches(centroids: np.ndarray, areas: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's normal (m, 3), and whether the surface around it bends less than a round of this radius."""
    normals, sizes = unit(areas), norm(areas)[:, None]
    pairs = KDTree(centroids, balanced_tree=False).query_pairs(AROUND, output_type="ndarray")
    cosines = np.einsum("ij,ij->i", normals[pairs[:, 0]], normals[pairs[:, 1]])
    # A speck, such as a fold that noise has left, is like few of its neighbours. It takes their normal.
    speck = _sums(pairs[cosines > np.cos(np.radians(SOFT))], sizes)[:, 0] < SPECK * np.pi * AROUND**2
    normals[speck] = unit(_sums(pairs[speck[pairs].any(axis=1)], areas)[speck])
    # Normals that spread by σ have a mean of length 1 - σ² / 2. On a round of radius r, σ = AROUND / 2 r.
    pairs = pairs[cosines > FACING_AWAY]
    sums = _sums(pairs, np.c_[normals * sizes, sizes])
    calm = ~speck & (norm(sums[:, :3]) > sums[:, 3] * (1 - (AROUND / (2 * radius)) ** 2 / 2))
    return normals, calm & (_sums(pairs, calm * sizes[:, 0]) > MOSTLY * sums[:, 3])


def _sharpened(centroids: np.ndarray, normals: np.ndarray, calm: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The triangle (m,) whose normal each one takes. `across` (m, 3) are their neighbours."""
    source, cost = np.arange(len(calm)), np.where(calm, 0.0, np.inf)
    changed = calm
    for _ in range(MOST_STEPS):
        asking = np.flatnonzero(~calm & changed[across].any(axis=1))
        offered = source[across[asking]]
        unlike, away = (
            angle(normals[asking, None], normals[offered]),
            norm(centroids[asking, None] - centroids[offered]),
        )
        costs = np.where(
            calm[offered] & (unlike < LEAST_LIKE) & (away < FURTHEST), unlike + DEGREES_AWAY * away, np.inf
        )
        better, changed = costs.min(axis=1) < cost[asking], np.zeros_like(calm)
        taking, best = asking[better], costs[better].argmin(axis=1)
        source[taking], cost[taking], changed[taking] = offered[better, best], costs[better, best], True
    return source


def _bridged(chains: list[Edges]) -> list[Edges]:
    """The chains that are more than specks, joined across the gaps and spurs that noise has made in them."""
    chains = [chain for chain in chains if norm(chain.points[:, 1] - chain.points[0, 0]).max() > GAP]
    if not chains:
        return []
    # Chain k is item 2k when it runs forward, and 2k + 1 when it runs back.
    runs = [run for chain in chains for run in (chain, chain[::-1].turned(np.ones(len(chain), bool)))]
    starts = np.array([run.points[0, 0] for run in runs])
    normals = np.array([unit(run.normals[:END_STEPS].sum(axis=0)) for run in runs])
    a, b = KDTree(starts).query_pairs(GAP, output_type="ndarray").T
    alike = angle(normals[a, ::-1], normals[b]).max(axis=1) < LINKED
    order = np.argsort(norm(starts[a] - starts[b])[alike], kind="stable")
    joined = []
    for items in follow(a[alike][order], b[alike][order], np.zeros((len(runs), 1))):
        joined.append(sum((runs[item] for item in items[1:]), runs[items[0]]))
    return joined


def _path(chain: Edges) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced points (k, 3) along a jagged chain, smoothed, and the two normals (k, 2, 3) at each."""
    joints = np.r_[chain.points[:, 0], chain.points[-1:, 1]]
    is_loop = norm(joints[0] - joints[-1]) < GAP and angle(chain.normals[0], chain.normals[-1]).max() < LINKED
    joints[-1] = joints[0] if is_loop else joints[-1]
    passed = np.r_[0, np.cumsum(norm(np.diff(joints, axis=0)))]
    places = np.linspace(0, passed[-1], int(passed[-1] / STEP) + 2)
    points = np.stack([np.interp(places, passed, column) for column in joints.T], axis=1)
    # Carry the path on past each end, round a loop or else mirrored in the end, so that smoothing does not shorten it.
    margin = int(4 * BLUR / STEP)
    if is_loop:
        padded = np.pad(points[:-1], ((margin, margin + 1), (0, 0)), "wrap")
    else:
        padded = np.pad(points, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    once = gaussian_filter1d(padded, BLUR / STEP, axis=0)
    smooth = 2 * once - gaussian_filter1d(once, BLUR / STEP, axis=0)  # which does not shrink a circle
    return smooth[margin:-margin], chain.normals[np.searchsorted(passed[1:-1], places)]


def _corners(points: np.ndarray, normals: np.ndarray) -> list[int]:
    """The ends of a path, and the points at which it turns much more sharply than it does around them."""
    arm = int(CORNER_ARM / STEP)
    arms = unit(points[arm:] - points[:-arm])
    turns = np.pad(angle(arms[:-arm], arms[arm:]), arm)
    # A crease can turn only where one of its faces does. Elsewhere it is noise that makes it wander.
    faces_turn = np.pad(angle(normals[: -2 * arm], normals[2 * arm :]).max(axis=1), arm)
    corners = [0]
    for k in np.flatnonzero((turns > CORNER) & (faces_turn > CORNER)).tolist():
        around = turns[max(k - 2 * arm, 0) : k + 2 * arm + 1]
        if turns[k] == around.max() and turns[k] > 2 * around.min():
            corners.append(k)
    return [*corners, len(points) - 1]


def _joints(points: np.ndarray, first: int, last: int) -> list[int]:
    """The points after `first`, up to `last`, whose chords stay near a path: Douglas and Peucker's splitting."""
    apart = nearest_segments(points[first:last], points[None, [first, last]])[0]
    if apart.max() < CHORD_ERROR:
        return [last]
    middle = first + int(apart.argmax())
    return _joints(points, first, middle) + _joints(points, middle, last)


def _chords(points: np.ndarray, normals: np.ndarray, depth: float) -> Edges:
    """One straight edge for a path, if a line fits it, or else its chords."""
    middle = points.mean(axis=0)
    direction = np.linalg.svd(points - middle, full_matrices=False)[2][0]
    along = (points - middle) @ direction
    off = norm(points - middle - along[:, None] * direction)
    if np.quantile(off, 0.9) < min(BOW, BOW_SHARE * np.ptp(along)) and np.ptp(along) < 1.1 * abs(along[-1] - along[0]):
        starts, joints = [0], middle + along[[0, -1], None] * direction
    else:
        cuts = [0, *_joints(points, 0, len(points) - 1)]
        starts, joints = cuts[:-1], points[cuts]
    ends, means = np.stack([joints[:-1], joints[1:]], axis=1), unit(np.add.reduceat(normals, starts))
    convex = dot(cross(means[:, 0], means[:, 1]), ends[:, 1] - ends[:, 0]).sum() > 0
    return Edges(ends, means, np.full(len(ends), convex), np.full(len(ends), depth + STRAY))


def find_creases(vertices: np.ndarray, triangles: np.ndarray, radius: float) -> list[Edges]:
    """The creases that are tighter than a round of this radius: each is one straight edge, or a curve's chords.

    The surface is closed, and its triangles are smaller than `AROUND`.
    """
    corners, twin = vertices[triangles], twins(triangles)
    centroids, areas = corners.mean(axis=1), area_vectors(corners)
    normals, calm = _patches(centroids, areas, radius)
    source = _sharpened(centroids, normals, calm, twin.reshape(-1, 3) // 3)
    normals = normals[source]
    sunk = dot(centroids[source] - centroids, normals).clip(0)  # under the face whose normal it has

    halves = np.arange(len(twin))
    halves = halves[(halves < twin) & (angle(normals[halves // 3], normals[twin // 3]) > SOFT)]
    ends = np.stack(half_edges(triangles), axis=1)[halves]
    # A jagged path runs every way, so only its normals say where it goes on.
    beside = np.c_[halves, twin[halves]] // 3
    jagged = Edges(vertices[ends], normals[beside], np.ones(len(halves), bool), sunk[beside].max(axis=1))
    creases = []
    for chain in _bridged(chains_of(jagged, ends, LINKED, jagged=True)[1]):
        if norm(chain.along).sum() > SHORTEST:
            points, sides = _path(chain)
            for first, last in itertools.pairwise(_corners(points, sides)):
                creases.append(
                    _chords(points[first : last + 1], sides[first : last + 1], float(np.median(chain.depth)))
                )
    return [part for crease in creases for part in _apart_from_lines(crease) if _is_crease(part, crease)]


def _apart_from_lines(crease: Edges) -> list[Edges]:
    """A curve, cut before and after each chord that is long enough to be a straight edge."""
    long = norm(crease.along) > LONG_CHORD
    cuts = [0, *(np.flatnonzero(long[:-1] | long[1:]) + 1), len(crease)]
    return [crease[first:last] for first, last in itertools.pairwise(cuts)]


def _is_crease(part: Edges, whole: Edges) -> bool:
    bend = np.average(angle(part.normals[:, 0], part.normals[:, 1]), weights=norm(part.along) + 1e-12)
    doubtful = bend > FOLD or (part.depth.max() > DEEP and len(whole) > 1)
    return bool(bend > SOFT and norm(whole.along).sum() > (SHORTEST_DOUBTFUL if doubtful else SHORTEST))
