"""The edges that a photograph shows: straight edges, rims and outlines. Lengths are in diameters."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from polyhedra.faces import Faces
from polyhedra.fillets import WIDTH, Fillet
from polyhedra.geometry import SKEW, angle, components, cross, dot, norm, unit
from polyhedra.rounds import SOFT, Rounds

RIM_ERROR = 0.0015  # between a rim and the chords that stand for it
SPECK = 0.01  # a rim smaller than this is left out


@dataclass(frozen=True)
class Edges:
    points: np.ndarray  # (e, 2, 3)
    normals: np.ndarray  # (e, 2, 3) of the faces to the left and to the right
    convex: np.ndarray  # (e,)
    depth: np.ndarray  # (e,) how far it may lie under its faces

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: np.ndarray | slice) -> Edges:
        return Edges(self.points[index], self.normals[index], self.convex[index], self.depth[index])

    def __add__(self, more: Edges) -> Edges:
        return Edges(*(np.concatenate([getattr(self, f.name), getattr(more, f.name)]) for f in fields(self)))

    @property
    def along(self) -> np.ndarray:
        return self.points[:, 1] - self.points[:, 0]

    def turned(self, which: np.ndarray) -> Edges:
        """The same edges, with those marked in `which` running the other way."""
        points, normals = (np.where(which[:, None, None], pair[:, ::-1], pair) for pair in (self.points, self.normals))
        return replace(self, points=points, normals=normals)

    def moved(self, points: np.ndarray) -> Edges:
        """The same edges between other end points (e, 2, 3)."""
        sunk = dot((self.points - points)[:, :, None], self.normals[:, None]).max(axis=(1, 2), initial=0)
        return replace(self, points=points, depth=self.depth + sunk)

    def order(self) -> np.ndarray:
        """Longest first, and by position among equals, so that the order owes nothing to the mesh."""
        length = norm(self.along)
        by_length = np.argsort(-length, kind="stable")
        rank = np.cumsum(np.diff(length[by_length], prepend=0) < -1e-4)
        return by_length[np.lexsort([self.points[by_length].sum(axis=1) @ SKEW, rank])]


NO_EDGES = Edges(np.empty((0, 2, 3)), np.empty((0, 2, 3)), np.empty(0, bool), np.empty(0))


class Found(NamedTuple):
    straight: Edges
    curves: list[Edges]  # each is a rim or another curved edge, as chords in order
    smooth: Edges


def sides_of(faces: Faces) -> Edges:
    return Edges(
        faces.points, faces.normal[np.stack([faces.face, faces.other], axis=1)], faces.convex, np.zeros(len(faces.face))
    )


def follow(a: np.ndarray, b: np.ndarray, heights: np.ndarray) -> list[list[int]]:
    """Every thing, strung into chains. Thing k is item 2k when it runs forward, and 2k + 1 when it runs back.

    Items `a` and `b` start at one place, and are linked if neither is yet. Open chains start at an end; then loops
    start at their item with the lowest row of `heights`.
    """
    onward: dict[int, int] = {}
    for first, second in zip(a.tolist(), b.tolist(), strict=True):
        if first ^ 1 not in onward and second ^ 1 not in onward:
            onward[first ^ 1], onward[second ^ 1] = second, first
    free, chains, rows = [True] * (len(heights) // 2), [], heights.tolist()
    for item in sorted(range(len(heights)), key=lambda item: (item ^ 1 in onward, *rows[item])):
        chain = []
        while item >= 0 and free[item // 2]:
            free[item // 2] = False
            chain.append(item)
            item = onward.get(item, -1)
        if chain:
            chains.append(chain)
    return chains


def chains_of(edges: Edges, ends: np.ndarray, degrees: float, jagged: bool = False) -> tuple[np.ndarray, list[Edges]]:
    """Link edges that share a vertex in `ends` (e, 2), where direction and faces turn by less than `degrees`.

    Returns which edges stay single, and the chains, each with its edges in order and running forward.
    The directions of `jagged` edges are ignored.
    """
    # Edge k is item 2k when it runs from its first end, and 2k + 1 when it runs from its second.
    runs = edges[np.arange(2 * len(edges)) // 2].turned(np.arange(2 * len(edges)) % 2 == 1)
    a, b = KDTree(ends.reshape(-1, 1)).query_pairs(0.5, output_type="ndarray").T
    direction = unit(runs.along)
    turn = angle(runs.normals[a ^ 1], runs.normals[b]).max(axis=1)
    turn = turn if jagged else np.maximum(turn, angle(direction[a ^ 1], direction[b]))
    links = np.flatnonzero((turn < degrees) & (runs.convex[a] == runs.convex[b]) & (a // 2 != b // 2))
    links = links[np.argsort(turn[links], kind="stable")]
    single, chains = np.zeros(len(edges), bool), []
    for items in follow(a[links], b[links], runs.points @ SKEW):
        if len(items) > 1:
            chains.append(runs[np.array(items)])
        else:
            single[items[0] // 2] = True
    return single, chains


def _chords(chain: Edges, error: float) -> Edges:
    """Fewer, longer edges that stay within about `error` of a chain."""
    length, direction = norm(chain.along), unit(chain.along)
    joints = np.r_[chain.points[:1, 0], (chain.points[:-1, 1] + chain.points[1:, 0]) / 2, chain.points[-1:, 1]]
    turns = np.radians(angle(direction[:-1], direction[1:]))
    turn = (np.r_[turns[:1], turns] + np.r_[turns, turns[-1:]]) / 2
    # A chord of length l over a turn t strays by l t / 8, so an arc needs sqrt(l t / 8 error) of them.
    needed = np.r_[0, np.cumsum(np.clip(np.sqrt(length * turn / (8 * error)), turn / (np.pi / 3) + 1e-9, 1))]
    count = int(np.ceil(needed[-1] - 0.01)) or 1
    cuts = np.unique(np.interp(np.linspace(0, needed[-1], count + 1), needed, np.arange(len(joints)) + 0.4).astype(int))
    points = joints[np.stack([cuts[:-1], cuts[1:]], axis=1)]
    normals = unit(np.add.reduceat(chain.normals * length[:, None, None], cuts[:-1]))
    chord = points[np.repeat(np.arange(len(points)), np.diff(cuts))]
    stray = norm(cross(joints[:-1] - chord[:, 0], unit(chord[:, 1] - chord[:, 0])))
    return Edges(points, normals, chain.convex[cuts[:-1]], np.maximum.reduceat(chain.depth + stray, cuts[:-1]))


def _outlines(faces: Faces, rounds: Rounds, kept: np.ndarray) -> Edges:
    """The smooth edges that can be an outline."""
    chosen = kept & rounds.smooth & faces.convex
    if chosen.any():  # leave out tiny rounds, such as the corners where fillets meet
        piece = components(len(faces.area), np.c_[faces.face, faces.other][chosen])[faces.face[chosen]]
        low, high = np.full((len(faces.area), 3), np.inf), np.full((len(faces.area), 3), -np.inf)
        np.minimum.at(low, piece, faces.points[chosen].min(axis=1))
        np.maximum.at(high, piece, faces.points[chosen].max(axis=1))
        chosen[chosen] = norm(high[piece] - low[piece]) > 1.5 * WIDTH
    return sides_of(faces)[chosen]


def find_edges(faces: Faces, rounds: Rounds, fillets: list[Fillet]) -> Found:
    """The edges of a surface of exact faces."""
    strip, beside = np.zeros(len(faces.area), bool), np.zeros(len(faces.area), bool)
    for fillet in fillets:
        strip[fillet.strips] = beside[[faces.face[fillet.side], fillet.beyond]] = True
    part = strip | beside
    replaced = (strip[faces.face] | strip[faces.other]) & (
        (part[faces.face] & part[faces.other]) | rounds.smooth | (faces.length < 1.5 * WIDTH)
    )
    kept = (faces.face < faces.other) & ~replaced & ~faces.spike & (faces.length > 0)
    outlines = _outlines(faces, rounds, kept)

    kept &= ~rounds.smooth
    edges, ends, is_straight = sides_of(faces)[kept], faces.ends[kept], rounds.straight[kept]
    if fillets:
        side, beyond = np.array([(fillet.side, fillet.beyond) for fillet in fillets]).T
        points = faces.points[side] + np.array([fillet.shift for fillet in fillets])[:, None]
        normals = faces.normal[np.c_[faces.face[side], beyond]]
        convex = dot(cross(normals[:, 0], normals[:, 1]), faces.direction[side]) > 0
        edges += Edges(points, normals, convex, np.array([fillet.depth for fillet in fillets]))
        ends, is_straight = (
            np.r_[ends, faces.ends[side]],
            np.r_[is_straight, ~rounds.facet[beyond] & ~rounds.curved[side]],
        )

    single, chains = chains_of(edges[is_straight], ends[is_straight], 1.5)
    straight = sum((_chords(chain, np.inf) for chain in chains), edges[is_straight][single])
    rims, curves = edges[~is_straight], []
    if len(rims):
        single, chains = chains_of(rims, ends[~is_straight], SOFT + 3)
        rims = rims.turned(rims.along @ SKEW < 0)
        curves += [rims[k : k + 1] for k in np.flatnonzero(single & (norm(rims.along) > SPECK))]
        curves += [_chords(chain, RIM_ERROR) for chain in chains if np.ptp(chain.points, axis=(0, 1)).max() > SPECK]
    return Found(straight, curves, outlines)
