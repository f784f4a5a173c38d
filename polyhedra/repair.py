"""From triangles as they come to closed shells, wound outward.

Files come unwelded, with mixed winding, T-junctions, holes and walls between touching bodies. Each step here does
nothing to a mesh without its fault. Lengths are in diameters, roughly.
"""

import itertools
from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from polyhedra.geometry import (
    SKEW,
    area_vectors,
    components,
    cross,
    dot,
    groups,
    half_edges,
    loop_area,
    norm,
    triangulate,
    unit,
)
from polyhedra.limits import Refusal
from polyhedra.visibility import hidden

MAX_HOLES = 0.2  # the share of the surface that may be missing
MAX_OPEN_EDGES = 50_000  # with more, it is a heap of triangles and not worth mending
MAX_SEAMS = 10_000  # likewise, of half-edges where more than two triangles meet
MAX_NEIGHBOURS = 5_000_000  # likewise, of the open vertices near open edges
_OPEN = "its surface is not closed: the file is truncated, or faces are missing"


def _sharing(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many triangles share each half-edge's edge, and the pairs (k, 2) of half-edges alone on an edge."""
    tail, head = half_edges(triangles)
    key = np.minimum(tail, head) << 32 | np.maximum(tail, head)
    order = np.argsort(key, kind="stable")
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    counts = np.diff(starts, append=len(key)).astype(int)
    sharing = np.empty(len(key), int)
    sharing[order] = np.repeat(counts, counts)
    return sharing, order[starts[counts == 2, None] + np.arange(2)]


def _ranks(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of equal rows, in sorted order, and each row's set. Quicker than `np.unique(axis=0)`."""
    order = np.lexsort(rows.T)
    new = np.ones(len(rows), bool)
    new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    rank = np.empty(len(rows), np.int64)
    rank[order] = np.cumsum(new) - 1
    return order[new], rank


def _distinct(triangles: np.ndarray) -> np.ndarray:
    """Each triangle once, without those that name a vertex twice, in an order that the file's does not affect."""
    ordered = np.sort(triangles, axis=1)
    first = _ranks(ordered)[0]
    return triangles[first[(np.diff(ordered[first]) > 0).all(axis=1)]]


def _close_cracks(vertices: np.ndarray, triangles: np.ndarray, open_edges: np.ndarray, gap: float) -> np.ndarray:
    """Weld the ends of open edges that lie within `gap` of each other."""
    loose = np.unique(np.concatenate([ends[open_edges] for ends in half_edges(triangles)]))
    near = KDTree(vertices[loose]).query(vertices[loose], k=[2, 3, 4, 5, 6, 7], distance_upper_bound=gap)[1]
    found = near < len(loose)
    cluster = components(len(loose), np.c_[np.nonzero(found)[0], near[found]])
    index = np.arange(len(vertices))
    index[loose] = loose[np.unique(cluster, return_index=True)[1]][cluster]
    return _distinct(index[triangles])


def _split_t_junctions(
    vertices: np.ndarray, triangles: np.ndarray, open_edges: np.ndarray, gap: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where an open edge runs past the ends of others, fan its triangle from its centre through those ends."""
    tail, head = half_edges(triangles)
    loose = np.union1d(tail[open_edges], head[open_edges])
    tree = KDTree(vertices[loose])
    a, b = vertices[tail[open_edges]], vertices[head[open_edges]]
    middle, radius = (a + b) / 2, norm(b - a) / 2
    if 100 * tree.query_ball_point(middle[::100], radius[::100], return_length=True).sum() > MAX_NEIGHBOURS:
        raise Refusal(_OPEN)
    passed = {}
    for h, start, along in zip(open_edges, a, b - a, strict=True):
        near = loose[tree.query_ball_point(start + along / 2, norm(along) / 2)]
        near = near[(near[:, None] != triangles[h // 3]).all(axis=1)]
        near = near[norm(cross(vertices[near] - start, along)) < gap * norm(along)]
        if len(near):
            passed[h] = near[np.argsort(vertices[near] @ along)].tolist()
    split = sorted({h // 3 for h in passed})
    fans = [np.delete(triangles, split, axis=0)]
    for centre, t in enumerate(split, len(vertices)):
        ring = [vertex for h in range(3 * t, 3 * t + 3) for vertex in (tail[h], *passed.get(h, ()))]
        fans.append(np.c_[ring, np.roll(ring, -1), np.full(len(ring), centre)])
    return np.r_[vertices, vertices[triangles[split]].mean(axis=1)], np.concatenate(fans)


def _patches(triangles: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The triangles wound alike across each pair of half-edges, and the connected patch that each is in."""
    m = len(triangles)
    first, second = (pairs // 3).T
    clash = triangles.ravel()[pairs[:, 0]] == triangles.ravel()[pairs[:, 1]]
    # Triangle t is node t as it is, and node t + m when flipped. A patch has two components: take the first.
    side = components(2 * m, np.c_[np.r_[first, first + m], np.r_[second + m * clash, second + m * ~clash]])
    wound = np.where((side[:m] > side[m:])[:, None], triangles[:, ::-1], triangles)
    return wound, np.unique(np.minimum(side[:m], side[m:]), return_inverse=True)[1]


def _holes(triangles: np.ndarray) -> list[list[int]]:
    """The loops of vertices that would close a patch, wound as its triangles are."""
    tail, head = half_edges(triangles)
    keys, edge = np.unique(np.minimum(tail, head) << 32 | np.maximum(tail, head), return_inverse=True)
    excess = np.bincount(edge, np.sign(head - tail)).astype(int)
    onward: dict[int, list[int]] = defaultdict(list)
    for key, count in zip(keys[excess != 0].tolist(), excess[excess != 0].tolist(), strict=True):
        low, high = divmod(key, 1 << 32)
        onward[high if count > 0 else low] += [low if count > 0 else high] * abs(count)
    loops = []
    for start in list(onward):
        path = {start: None}  # an ordered set
        while onward[last := next(reversed(path))]:
            vertex = onward[last].pop()
            if vertex in path:
                loop = []
                while next(reversed(path)) != vertex:
                    loop.append(path.popitem()[0])
                loops.append([vertex, *reversed(loop)])
            path[vertex] = None
    return loops


def _without_walls(vertices: np.ndarray, triangles: np.ndarray, patch: np.ndarray, gap: float) -> np.ndarray:
    """Drop the open patches that cannot be seen from outside: they are walls between bodies that touch."""
    buried = [members for members in groups(patch) if len(members) < len(patch) / 2 and _holes(triangles[members])]
    if not buried:
        return triangles
    probes = np.concatenate([members[:: 1 + len(members) // 200] for members in buried])
    points = vertices[triangles[probes]].mean(axis=1)
    both_sides = np.ascontiguousarray(np.r_[triangles, triangles[:, ::-1]], np.int32)
    seen = np.ones(patch.max() + 1, bool)
    seen[patch[probes]] = False
    for direction in itertools.product((-5.0, 0.0, 5.0), repeat=3):
        if any(direction):
            seen[patch[probes[~hidden(points, direction + SKEW, vertices, both_sides, gap)]]] = True
    return triangles[seen[patch]]


def _fill(vertices: np.ndarray, loop: list[int], around: np.ndarray, gap: float) -> list[np.ndarray]:
    """Triangles for a hole. The planes of the triangles `around` it are carried on, so that a crease stays a crease."""
    pieces = []
    areas = area_vectors(vertices[around])
    for k in np.argsort(-norm(areas))[:50]:
        normal = unit(areas[k])
        level = abs((vertices[loop] - vertices[around[k, 0]]) @ normal) < gap
        if level.all() or len(loop) <= 3:
            break
        shift = -int(level.argmin())  # start off the plane, so that no run wraps round
        ring, loop = zip(np.roll(loop, shift), np.roll(level, shift), strict=True), []
        for in_plane, members in itertools.groupby(ring, key=lambda member: member[1]):
            run = [vertex for vertex, _ in members]
            if in_plane and len(run) >= 3 and loop_area(vertices[run]) @ normal > gap * gap:
                pieces.append(triangulate(vertices, [run], normal))
                run = [run[0], run[-1]]
            loop += run
    return [*pieces, triangulate(vertices, [loop], loop_area(vertices[loop]))]


def closed_shells(vertices: np.ndarray, triangles: np.ndarray, gap: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """Vertices, and the triangles of each shell: closed, wound outward, and perhaps overlapping other shells.

    `gap` is the uncertainty of a vertex. The wall of a sealed cavity is a shell like any other.
    """
    first, rank = _ranks(vertices)
    vertices, triangles = vertices[first], _distinct(rank[triangles])
    sharing, pairs = _sharing(triangles)
    for width in (gap, 5 * gap):
        if (sharing == 1).any():
            triangles = _close_cracks(vertices, triangles, np.flatnonzero(sharing == 1), width)
            sharing, pairs = _sharing(triangles)
    if len(triangles) == 0:
        raise Refusal("it has no volume")
    if (sharing == 1).sum() > MAX_OPEN_EDGES or (sharing > 2).sum() > MAX_SEAMS:
        raise Refusal(_OPEN)
    if (sharing == 1).any():
        vertices, triangles = _split_t_junctions(vertices, triangles, np.flatnonzero(sharing == 1), gap)
        sharing, pairs = _sharing(triangles)
    if (sharing > 2).any():
        triangles = _without_walls(vertices, *_patches(triangles, pairs), gap)
        sharing, pairs = _sharing(triangles)
    exposed = np.zeros(len(vertices), bool)  # on a true hole, not on a seam between bodies
    exposed[np.stack(half_edges(triangles))[:, sharing == 1]] = True
    closed = (sharing == 2).reshape(-1, 3).all(axis=1)

    triangles, patch = _patches(triangles, pairs)
    shells, missing = [], 0.0
    for members in groups(patch):
        pieces, rim = [triangles[members]], triangles[members[~closed[members]]]
        for loop in _holes(pieces[0]) if len(rim) else ():
            filling = np.concatenate(_fill(vertices, loop, rim[np.isin(rim, loop).sum(axis=1) >= 2], gap))
            missing += norm(area_vectors(vertices[filling])).sum() * exposed[loop].all()
            pieces.append(filling)
        shell = np.concatenate(pieces)
        areas = area_vectors(vertices[shell])
        volume = dot(areas, vertices[shell[:, 0]] - vertices[shell[0, 0]]).sum() / 3
        if abs(volume) > gap / 4 * norm(areas).sum():  # not a stray sheet
            shells.append(shell if volume > 0 else shell[:, ::-1])
    if missing > MAX_HOLES * (missing + norm(area_vectors(vertices[triangles])).sum()):
        raise Refusal(_OPEN)
    if not shells:
        raise Refusal("it has no volume")
    return vertices, shells
