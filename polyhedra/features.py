"""A solid's features: its bores, slots, pockets, notches and bosses, and the outline that is left.

They are read from its edges alone. Edges that meet make a group, and the groups at the two ends of one wall are joined.
The largest group that faces outwards is the body, whose edges off its own hull make notches.
"""

import functools
from typing import Literal, NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from polyhedra.distances import nearest_segments
from polyhedra.geometry import across, components, cross, dot, groups, norm, unit
from polyhedra.solid import Polyhedron

type Kind = Literal["outline", "bore", "slot", "pocket", "notch", "boss"]
HOLES = "bore", "slot", "pocket"

MEET, BRIDGED = 0.004, 0.05  # diameters between the ends of edges that meet, and across a corner that a fillet blunts
THINNEST = 0.005  # diameters: a narrower group is a stray edge of the outline
ON_HULL = 0.01  # diameters by which the body may stand out past an edge of its outline
PARALLEL = 0.95  # cosine
ONE_SIDED = 0.2  # the length of the mean normal of a group that opens to one side
SAME_WALL = 0.25  # the share by which the two ends of a wall may differ in size and place, as with a draft or a chamfer
CIRCULAR = 0.12  # the share by which the radius of a bore's rim may vary


class Feature(NamedTuple):
    """In the frame and unit of the solid."""

    name: str
    """Its kind and a number, counted by place."""
    kind: Kind
    centre: np.ndarray
    """(3,) of its box."""
    axis: np.ndarray
    """(3,) the unit direction of its depth."""
    size: np.ndarray
    """(3,) its length and width across the axis, and its depth along it."""
    rows: np.ndarray
    """Of the solid's `edges`."""


@functools.lru_cache(maxsize=64)
def features_of(solid: Polyhedron) -> tuple[Feature, ...]:
    """The outline, then the others by kind and place. Each of the solid's edges belongs to exactly one."""
    loops = _meeting(solid, np.flatnonzero(~solid.smooth), bridging=True)
    found = [_boxed(solid, rows) for rows in _whole_walls(solid, loops)]
    outward = [feature for feature in found if _faces_outwards(solid, feature)]
    body = max(outward, key=lambda feature: norm(feature.size[:2]), default=None)
    found = [feature._replace(kind=_kind(solid, feature)) for feature in found if feature is not body]
    if body is not None:
        found += [_boxed(solid, rows, "notch") for rows in _meeting(solid, _off_hull(solid, body.rows))]
    found = [feature for feature in found if feature.size[1] > THINNEST * solid.diameter]
    found.sort(key=lambda feature: (feature.kind, *np.round(feature.centre / solid.diameter, 3)))

    owner = np.zeros(len(solid.edges), int)
    for number, feature in enumerate(found, start=1):
        owner[feature.rows] = number
    _give_rounds_to_bosses(solid, owner, np.array([False, *(feature.kind == "boss" for feature in found)]))
    low, high = solid.vertices.min(axis=0), solid.vertices.max(axis=0)
    named = [Feature("outline", "outline", (low + high) / 2, np.eye(3)[2], high - low, np.flatnonzero(owner == 0))]
    for number, feature in enumerate(found, start=1):
        count = 1 + sum(other.kind == feature.kind for other in named)
        named.append(feature._replace(name=f"{feature.kind} {count}", rows=np.flatnonzero(owner == number)))
    return tuple(named)


def _meeting(solid: Polyhedron, rows: np.ndarray, bridging: bool = False) -> list[np.ndarray]:
    """The rows, in groups of edges that meet. With `bridging`, a loose end also meets the nearest other group."""
    if not len(rows):
        return []
    ends = solid.edges[rows].reshape(-1, 3) / solid.diameter
    pairs = KDTree(ends).query_pairs(MEET, output_type="ndarray")
    group, links = components(len(rows), pairs // 2).repeat(2), list(pairs // 2)
    for end in np.setdiff1d(np.arange(len(ends) * bridging), pairs[pairs[:, 0] // 2 != pairs[:, 1] // 2]):
        gaps = np.where(group == group[end], np.inf, norm(ends - ends[end]))
        if gaps.min() < BRIDGED:
            links.append((end // 2, gaps.argmin() // 2))
    return [rows[joined] for joined in groups(components(len(rows), np.array(links, int).reshape(-1, 2)))]


def _lengths(solid: Polyhedron, rows: np.ndarray) -> np.ndarray:
    return norm(solid.edges[rows, 1] - solid.edges[rows, 0])


def _mean_normal(solid: Polyhedron, rows: np.ndarray) -> np.ndarray:
    """Around a loop the normals of the walls cancel, and those of the face that it lies in are left."""
    return np.average(solid.normals[rows].sum(axis=1), axis=0, weights=_lengths(solid, rows))


def _axis(solid: Polyhedron, rows: np.ndarray, kind: Kind) -> np.ndarray:
    if kind != "notch" and norm(mean := _mean_normal(solid, rows)) > ONE_SIDED:
        return unit(mean)
    # It is cut right through: along its inside corners, or else at right angles to the faces that it opens in.
    corners = solid.edges[rows[~solid.convex[rows]]]
    directions = corners[:, 1] - corners[:, 0]
    if not len(directions):
        directions = (solid.normals[rows] * np.sqrt(_lengths(solid, rows))[:, None, None]).reshape(-1, 3)
    return np.linalg.eigh(directions.T @ directions)[1][:, -1]


def _boxed(solid: Polyhedron, rows: np.ndarray, kind: Kind = "boss") -> Feature:
    """A group of edges, with the smallest box about its axis."""
    points, axis = solid.edges[rows].reshape(-1, 3) - solid.centre, _axis(solid, rows, kind)
    flat, heights = points @ across(axis).T / solid.diameter, points @ axis
    middle, sides = (_circle(flat) if _is_curved(solid, rows) else None) or cv2.minAreaRect(flat.astype(np.float32))[:2]
    centre = solid.centre + solid.diameter * (middle @ across(axis)) + axis * (heights.min() + heights.max()) / 2
    size = np.array([max(sides) * solid.diameter, min(sides) * solid.diameter, np.ptp(heights)])
    return Feature("", kind, centre, axis, size, rows)


def _is_curved(solid: Polyhedron, rows: np.ndarray) -> bool:
    return bool((np.bincount(solid.curves)[solid.curves[rows]] > 1).all())


def _circle(points: np.ndarray) -> tuple[np.ndarray, tuple[float, float]] | None:
    """The middle and sides of the box of the circle that points (n, 2) lie on, if any. A rim's chords cut inside it."""
    # |p|² = 2 p·c + r² - |c|²
    middle = np.linalg.lstsq(np.c_[2 * points, np.ones(len(points))], dot(points, points))[0][:2]
    radii = norm(points - middle)
    is_whole = norm(points.mean(axis=0) - middle) < radii.mean() / 2
    return (middle, (2 * radii.mean(),) * 2) if is_whole and np.ptp(radii) < CIRCULAR * radii.max() else None


def _faces_outwards(solid: Polyhedron, feature: Feature) -> bool:
    rows, plane = feature.rows, across(feature.axis)
    outwards = dot((solid.edges[rows].mean(axis=1) - feature.centre) @ plane.T, solid.normals[rows].sum(1) @ plane.T)
    return bool(outwards @ _lengths(solid, rows) > 0)


def _whole_walls(solid: Polyhedron, loops: list[np.ndarray]) -> list[np.ndarray]:
    """The groups, each joined to the nearest like it in the direction of its wall."""
    if not loops:
        return []
    boxes = [_boxed(solid, rows) for rows in loops]
    centres, axes = np.array([box.centre for box in boxes]), np.array([box.axis for box in boxes])
    sizes, outward = np.array([box.size[:2] for box in boxes]), np.array([_faces_outwards(solid, b) for b in boxes])
    pairs = []
    for i, box in enumerate(boxes):
        if norm(_mean_normal(solid, box.rows)) <= ONE_SIDED:
            continue
        # From a convex rim the wall goes down, and from a concave one it goes up.
        along = (centres - box.centre) @ box.axis * (-1 if solid.convex[box.rows].mean() > 0.5 else 1)
        apart = np.maximum(norm(cross(centres - box.centre, box.axis)), abs(sizes - box.size[:2]).max(axis=1))
        alike = (apart < SAME_WALL * box.size[1]) & (abs(axes @ box.axis) > PARALLEL) & (outward == outward[i])
        if len(ends := np.flatnonzero(alike & (along > 0))):
            pairs.append((i, ends[along[ends].argmin()]))
    walls = groups(components(len(loops), np.array(pairs, int).reshape(-1, 2)))
    return [np.concatenate([loops[i] for i in wall]) for wall in walls]


def _kind(solid: Polyhedron, feature: Feature) -> Kind:
    if _faces_outwards(solid, feature):
        return "boss"
    if feature.size[0] == feature.size[1] and _is_curved(solid, feature.rows):
        return "bore"
    corners = solid.normals[feature.rows[~solid.convex[feature.rows]]]
    return "pocket" if (abs(corners @ feature.axis) > PARALLEL).any() else "slot"  # whether it has a floor


def _off_hull(solid: Polyhedron, rows: np.ndarray) -> np.ndarray:
    """Those of the body's edges that a plane cannot touch from outside."""
    outwards, points = unit(solid.normals[rows].sum(axis=1)), solid.edges[rows].reshape(-1, 3)
    past = (outwards @ points.T).max(axis=1) - dot(outwards, solid.edges[rows].mean(axis=1))
    return rows[past > ON_HULL * solid.diameter]


def _give_rounds_to_bosses(solid: Polyhedron, owner: np.ndarray, is_boss: np.ndarray) -> None:
    """The smooth edges that run between the rims of a boss are its own."""
    sharp, smooth = np.flatnonzero(~solid.smooth), np.flatnonzero(solid.smooth)
    if len(sharp) and len(smooth):
        first, second = (
            owner[sharp[nearest_segments(solid.edges[smooth, end].copy(), solid.edges[sharp])[1]]] for end in (0, 1)
        )
        owner[smooth] = np.where((first == second) & is_boss[first], first, 0)
