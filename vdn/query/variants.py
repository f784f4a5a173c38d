"""Variants: pairs of parts of one size that differ by a single small feature, such as a bore, a pocket or a boss.

Such a feature hardly moves a part's mass, so the moments propose the pairs and the turns between them. The edges then
line a pair up, and what is left over of the two surfaces must be one small patch. Lengths are in diameters.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from polyhedra.distances import nearest_segments
from polyhedra.geometry import area_vectors, components, dot, moved, norm
from polyhedra.solid import Polyhedron
from vdn.compile.twins import main_axes

MOMENTS = 0.08  # share by which a feature may change a radius of gyration, or the cube root of the volume
TURNS = np.radians(np.arange(0, 360, 7.5))  # about a main axis
REFINED = 4  # of the turns that fit best
REACHES = 0.08, 0.04, 0.04, 0.02, 0.01, 0.005  # from which an edge pulls a point, in turn
ON_EDGE, ON_SURFACE = 0.01, 0.016  # how near a point of one part must be to the other
LEAST_SHARED = 0.55  # of the edges of the plainer part
DENSITY, SPACING = 25_000, 0.005  # points to a square diameter of surface, and between those on an edge
CELL = 0.03  # points in neighbouring cells are of one patch
MOST_AREA, MOST_WIDTH = 0.15, 0.4  # of a feature: its share of both surfaces, and its second longest side


class Difference(NamedTuple):
    """The box around a feature that only one of two parts has, along the first's own axes."""

    centre: np.ndarray
    size: np.ndarray


class Variant(NamedTuple):
    first: int
    second: int
    motion: np.ndarray
    """(4, 4) from the first's frame to the second's."""
    difference: Difference


def variants(solids: list[Polyhedron]) -> Iterator[Variant]:
    """Each pair, both ways round."""
    if not solids:
        return
    shapes = [_Shape(solid) for solid in solids]
    for i, j in sorted(KDTree([shape.log_sizes for shape in shapes]).query_pairs(MOMENTS, np.inf)):
        if shapes[i].length > shapes[j].length:
            i, j = j, i  # the plainer part's edges are nearly all the other's too
        if not _share_lengths(shapes[i], shapes[j]) or (motion := _aligned(shapes[i], shapes[j])) is None:
            continue
        if (patch := _feature(shapes[i], shapes[j], motion)) is not None:
            yield Variant(i, j, motion, _box(patch, solids[i].diameter))
            yield Variant(j, i, np.linalg.inv(motion), _box(moved(patch, motion), solids[i].diameter))


class _Shape:
    """What is compared of a solid, in its own frame and unit."""

    def __init__(self, solid: Polyhedron) -> None:
        self.solid, corners = solid, (solid.vertices - solid.centre)[solid.triangles]
        # A tetrahedron from the origin has the second moment V (Σ v vᵀ + s sᵀ) / 20, where s = Σ v.
        volumes, points = dot(area_vectors(corners), corners[:, 0]) / 3, np.r_["1", corners, corners.sum(1)[:, None]]
        self.moments = np.einsum("t,tki,tkj->ij", volumes, points, points) / (20 * volumes.sum())
        self.log_sizes = np.log(np.r_[np.linalg.eigvalsh(self.moments) ** 0.5, np.cbrt(volumes.sum())])
        kept = ~solid.smooth | solid.smooth.all()
        self.edges = solid.edges[kept]
        lengths = np.bincount(solid.curves[kept], norm(self.edges[:, 1] - self.edges[:, 0]))
        self.lengths, self.length = lengths[lengths > 0], lengths.sum()  # a rim counts as one edge
        self.curved = np.bincount(solid.curves[kept])[lengths > 0] > 1

    @functools.cached_property
    def axes(self) -> np.ndarray:
        return main_axes(self.solid)

    def on_edges(self, count: int) -> np.ndarray:
        along = self.edges[:, 1] - self.edges[:, 0]
        ends = norm(along).cumsum()
        walked = (np.arange(count) + 0.5) / count * ends[-1]
        edge = np.searchsorted(ends, walked)
        return self.edges[edge, 1] - along[edge] * ((ends[edge] - walked) / norm(along[edge]))[:, None]

    def on_surface(self, diameter: float) -> np.ndarray:
        corners, rng = self.solid.vertices[self.solid.triangles], np.random.default_rng(0)
        areas = norm(area_vectors(corners)).cumsum()
        chosen = np.searchsorted(areas, np.arange(0, areas[-1], diameter**2 / DENSITY))
        return np.einsum("nk,nki->ni", rng.dirichlet((1, 1, 1), len(chosen)), corners[chosen])


def _share_lengths(plain: _Shape, other: _Shape) -> bool:
    """A quick test that needs no alignment. It asks for little: a notch cuts edges, and a rim may be the only one."""
    allowed = np.where(plain.curved, plain.lengths / 5, ON_EDGE / 2 * plain.solid.diameter)
    apart = abs(plain.lengths[:, None] - other.lengths).min(axis=1)
    return bool(plain.lengths @ (apart < allowed) > plain.length / 3)


def _aligned(plain: _Shape, other: _Shape) -> np.ndarray | None:
    """The motion (4, 4) that lays most of one part's edges on the other's, if that is enough of them."""
    points, diameter = plain.on_edges(200), plain.solid.diameter
    spins = Rotation.from_rotvec(np.outer(TURNS, (1, 0, 0))).as_matrix()
    frames = [np.roll(other.axes, k, axis=0) * [[way], [way], [1]] for k in range(3) for way in (1, -1)]
    turns = np.concatenate([frame.T @ spins @ plain.axes for frame in frames])
    misfits = abs(turns @ plain.moments @ turns.mT - other.moments).max(axis=(1, 2))
    near = misfits < 4 * MOMENTS * plain.moments.trace()
    turns = np.r_[np.eye(3)[None], turns[near]]  # variants are mostly drawn in one frame
    motions = np.tile(np.eye(4), (len(turns), 1, 1))
    motions[:, :3, :3], motions[:, :3, 3] = turns, other.solid.centre - turns @ plain.solid.centre

    def gaps(motion: np.ndarray, some: np.ndarray) -> np.ndarray:
        return nearest_segments(moved(some, motion), other.edges)[0] / diameter

    scores = [np.minimum(gaps(motion, points[::5]), REACHES[0]).sum() for motion in motions]
    refined = [_refined(motions[i], points, other.edges, diameter) for i in np.argsort(scores, kind="stable")[:REFINED]]
    shared = [(gaps(motion, points) < ON_EDGE).mean() for motion in refined]
    return refined[np.argmax(shared)] if max(shared) > LEAST_SHARED else None


def _refined(motion: np.ndarray, points: np.ndarray, edges: np.ndarray, diameter: float) -> np.ndarray:
    """Least squares of the distances from points to the lines of their nearest edges."""
    for reach in REACHES:
        placed = moved(points, motion)
        gaps, rows = nearest_segments(placed, edges)
        middle, near = placed.mean(axis=0), gaps < reach * diameter
        placed, (tails, heads) = placed[near], edges[rows[near]].transpose(1, 0, 2)
        along = (heads - tails) / norm(heads - tails)[:, None]
        across = np.eye(3) - along[:, :, None] * along[:, None]
        # A small turn ω and a shift t move a point by ω × p + t.
        turning = np.cross(np.eye(3), ((placed - middle) / diameter)[:, None]).mT
        jacobian = np.concatenate([across @ turning, across], axis=2).reshape(-1, 6)
        step = np.linalg.lstsq(jacobian, (across @ (tails - placed)[..., None]).ravel(), rcond=0.01)[0]
        change = np.eye(4)
        change[:3, :3] = Rotation.from_rotvec(step[:3] / diameter).as_matrix()
        change[:3, 3] = middle - change[:3, :3] @ middle + step[3:]
        motion = change @ motion
    return motion


def _feature(plain: _Shape, other: _Shape, motion: np.ndarray) -> np.ndarray | None:
    """The points (n, 3), in the first's frame, where two parts differ, if they make one small patch."""
    diameter, back = plain.solid.diameter, np.linalg.inv(motion)
    surfaces = plain.on_surface(diameter), moved(other.on_surface(diameter), back)
    edges = plain.edges, moved(other.edges, back)
    on_edges = [shape.on_edges(int(shape.length / (SPACING * diameter)) + 1) for shape in (plain, other)]
    on_edges[1] = moved(on_edges[1], back)
    faces, rims = [], []  # a feature that is too fine or shallow to show as a surface still has edges
    for own in (0, 1):
        gaps = KDTree(surfaces[1 - own]).query(surfaces[own], distance_upper_bound=ON_SURFACE * diameter)[0]
        faces.append(surfaces[own][np.isinf(gaps)])
        rims.append(on_edges[own][nearest_segments(on_edges[own], edges[1 - own])[0] > ON_EDGE * diameter])
    patch = np.concatenate(faces + rims)
    if not sum(map(len, rims)) or sum(map(len, faces)) > MOST_AREA * sum(map(len, surfaces)):
        return None
    cells = np.unique(np.floor(patch / (CELL * diameter)), axis=0)
    joined = KDTree(cells).query_pairs(1, np.inf, output_type="ndarray")
    width = np.sort(np.ptp(patch @ plain.axes.T, axis=0))[1]
    return patch if components(len(cells), joined).max() == 0 and width < MOST_WIDTH * diameter else None


def _box(points: np.ndarray, diameter: float) -> Difference:
    centre, size = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    decimals = 1 - int(np.floor(np.log10(diameter / 10)))  # the points are a sample, so more digits would be noise
    return Difference(centre.round(decimals) + 0.0, size.round(decimals))
