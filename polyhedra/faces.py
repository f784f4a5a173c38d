"""Coplanar triangles merged into faces, and the straight sides between those. What follows depends on no triangle."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyhedra.geometry import angle, area_vectors, cross, dot, half_edges, norm, sum_by, triangulate, twins, unit
from polyhedra.jit import kernel

PARALLEL = math.cos(math.radians(0.2))
LONG_SPIKE = 0.05  # of the diameter


@dataclass(frozen=True)
class Faces:
    """A closed surface of flat faces. Each edge is two sides, each with its face to the left from outside."""

    vertices: np.ndarray  # (n, 3)
    normal: np.ndarray  # (f, 3)
    area: np.ndarray  # (f,)
    centroid: np.ndarray  # (f, 3)
    ends: np.ndarray  # (s, 2) each side's tail and head, into vertices; sorted by face
    face: np.ndarray  # (s,) the side's own face
    other: np.ndarray  # (s,) the face across it
    following: np.ndarray  # (s,) the next side round its own face

    @cached_property
    def points(self) -> np.ndarray:
        """The sides' end points, (s, 2, 3)."""
        return self.vertices[self.ends]

    @cached_property
    def length(self) -> np.ndarray:
        return norm(self.points[:, 1] - self.points[:, 0])

    @cached_property
    def direction(self) -> np.ndarray:
        return unit(self.points[:, 1] - self.points[:, 0])

    @cached_property
    def bend(self) -> np.ndarray:
        """Degrees by which the surface turns across each side."""
        return angle(self.normal[self.face], self.normal[self.other])

    @cached_property
    def convex(self) -> np.ndarray:
        return dot(cross(self.normal[self.face], self.normal[self.other]), self.direction) > 0

    @cached_property
    def width(self) -> np.ndarray:
        """Twice each face's area over its perimeter, which for a strip is its width."""
        return 2 * self.area / np.maximum(np.bincount(self.face, self.length, len(self.area)), 1e-300)

    @cached_property
    def first_side(self) -> np.ndarray:
        """Face f has the sides from first_side[f] up to first_side[f + 1]."""
        return np.searchsorted(self.face, np.arange(len(self.area) + 1))

    @cached_property
    def spike(self) -> np.ndarray:
        """The pairs of long sides that run out and straight back between two faces: a needle of the mesh, no edge."""
        after = self.following
        back = (self.other == self.other[after]) & (dot(self.direction, self.direction[after]) < -PARALLEL)
        out = back & (self.length > LONG_SPIKE) & (abs(self.length - self.length[after]) < 0.1 * self.length)
        edge = self.ends.min(axis=1) << 32 | self.ends.max(axis=1)  # the same for the side across it
        return np.isin(edge, np.r_[edge[out], edge[after[out]]])

    def scaled(self, factor: float) -> Faces:
        return replace(
            self, vertices=self.vertices * factor, area=self.area * factor**2, centroid=self.centroid * factor
        )

    def triangles(self) -> np.ndarray:
        """The same surface in the fewest triangles, (m, 3)."""
        tail, following, first = self.ends[:, 0].tolist(), self.following.tolist(), self.first_side.tolist()
        pieces = [np.empty((0, 3), np.int64)]
        for face, normal in enumerate(self.normal):
            loops = []
            for side in range(first[face], first[face + 1]):
                loop = []
                while following[side] >= 0:
                    loop.append(tail[side])
                    following[side], side = -1, following[side]
                if len(loop) >= 3:
                    loops.append(loop)
            if loops:
                pieces.append(triangulate(self.vertices, loops, normal))
        triangles = np.concatenate(pieces)
        return triangles[(triangles != triangles[:, [1, 2, 0]]).all(axis=1)]


@kernel
def _grow(
    corners: np.ndarray, areas: np.ndarray, least_cosine: np.ndarray, twin: np.ndarray, seeds: np.ndarray, gap: float
) -> np.ndarray:
    """The face of each triangle. A face grows from its seed over the triangles that lie within `gap` of its plane.

    A triangle folded flat over its neighbour joins it too, which undoes a concave polygon that was fanned.
    A face also takes the needles of other faces, or a step of no height would cut a face in two.
    """
    label, queue = np.empty(len(seeds), np.int64), np.empty(len(seeds), np.int64)
    for t in range(len(seeds)):
        label[t] = -1
    count = 0
    for seed in seeds:
        if label[seed] >= 0:
            continue
        label[seed], queue[0], done, size = count, seed, 0, 1
        nx = ny = nz = x = y = z = weight = 0.0  # the plane so far: sums of the area vectors and the weighted centroids
        while done < size:
            t = queue[done]
            done += 1
            ax, ay, az = areas[t, 0], areas[t, 1], areas[t, 2]
            sign, area = 1.0 if ax * nx + ay * ny + az * nz >= 0 else -1.0, math.sqrt(ax * ax + ay * ay + az * az)
            nx, ny, nz, weight = nx + sign * ax, ny + sign * ay, nz + sign * az, weight + 3 * area
            for k in range(3):
                x, y, z = x + area * corners[t, k, 0], y + area * corners[t, k, 1], z + area * corners[t, k, 2]
            scale, offset = math.sqrt(nx * nx + ny * ny + nz * nz), (nx * x + ny * y + nz * z) / weight
            for h in range(3 * t, 3 * t + 3):
                u = twin[h] // 3
                ax, ay, az = areas[u, 0], areas[u, 1], areas[u, 2]
                cosine = (ax * nx + ay * ny + az * nz) / (scale * math.sqrt(ax * ax + ay * ay + az * az) + 1e-300)
                if least_cosine[t] > 0:  # beyond a needle, an opposite normal is another face and no fold
                    cosine = abs(cosine)
                needle = least_cosine[u] < -0.99 < least_cosine[seed]
                joins = label[u] != count and (label[u] < 0 or needle) and cosine >= least_cosine[u] - 1e-12
                reach = 5 * gap if cosine > PARALLEL else gap  # a plane's own error grows across a large face
                for k in range(3):
                    height = nx * corners[u, k, 0] + ny * corners[u, k, 1] + nz * corners[u, k, 2] - offset
                    joins = joins and abs(height) < reach * scale
                if joins:
                    label[u], queue[size] = count, u
                    size += 1
        count += 1
    return label


@kernel
def _next_sides(starts: np.ndarray, twin: np.ndarray, border: np.ndarray, begins: np.ndarray) -> np.ndarray:
    """From each half-edge that begins a side, follow its face's border to the one that begins the next."""
    found = np.empty(len(starts), np.int64)
    for i in range(len(starts)):
        h = starts[i]
        while True:
            h += 1 if h % 3 < 2 else -2
            if begins[h]:
                break
            if not border[h]:
                h = twin[h]
        found[i] = h
    return found


def flat_faces(vertices: np.ndarray, triangles: np.ndarray, gap: float, degrees: float = 1.0) -> Faces:
    """Merge the triangles of a closed surface, largest first, where they are coplanar to within `gap` and `degrees`."""
    tail, twin = half_edges(triangles)[0], twins(triangles)
    corners = vertices[triangles]
    areas = area_vectors(corners)
    size = norm(areas)
    # The normal of a sliver means little: allow it the tilt that moving a vertex by `gap` would give.
    altitude = 2 * size / np.maximum(norm(corners - corners[:, [1, 2, 0]]).max(axis=1), 1e-300)
    least_cosine = np.cos(np.minimum(np.radians(degrees) + gap / (altitude + 1e-30), np.pi))
    label = _grow(corners, areas, least_cosine, twin, np.argsort(-size, kind="stable"), gap)

    # Two planes meet in a straight line, so a side ends only where three faces meet.
    face = np.repeat(label, 3)
    border = face != face[twin]
    begins = border & (np.bincount(tail[border], minlength=len(vertices)) >= 3)[tail]
    starts = np.flatnonzero(begins)
    starts = starts[np.argsort(face[starts], kind="stable")]
    side = np.empty(len(tail), np.int64)
    side[starts] = np.arange(len(starts))
    following = side[_next_sides(starts, twin, border, begins)]

    count = int(label.max()) + 1
    total = sum_by(label, areas, count)
    normal, area = unit(total), norm(total)
    moments = corners.mean(axis=1) * dot(areas, normal[label])[:, None]
    centroid = sum_by(label, moments, count) / np.maximum(area, 1e-300)[:, None]
    ends = np.stack([tail[starts], tail[starts[following]]], axis=1)
    return Faces(vertices, normal, area, centroid, ends, face[starts], face[twin[starts]], following)
