"""Describing a solid as pictures will show it: paint its views, and run the finder and the grouping on them."""

import math

import cv2
import numpy as np

from polyhedra.render import Painter
from polyhedra.solid import Polyhedron
from vdn.camera.intrinsics import Pinhole
from vdn.compile.points import spread_points
from vdn.compile.twins import are_slight, near_symmetries
from vdn.group.pairs import proposed_pairs
from vdn.network.appearance import POINT, POINTS, SEEN, VIEWPOINT, Appearance
from vdn.network.index import filed
from vdn.picture.arcs import find_arcs
from vdn.picture.elements import elements_of
from vdn.picture.noise import USUAL_NOISE
from vdn.picture.salience import salient_segments
from vdn.picture.scene import scene_of
from vdn.support.keys import earlier_same

VIEWS = 900  # over the whole sphere: about 7 degrees apart
TILT = 2  # degrees between the views of a solid of revolution
SIZES, DISTANCES = (150, 100), (3.2, 6.0)  # in turn: pixels to the diameter, and diameters from the camera
SLENDER, MOST_ZOOM = 0.25, 2.5  # a solid that is thinner than this share of its length is painted larger
FINE = 2  # samples to a pixel, each way
MARGIN = 8  # pixels around a view
COLUMNS, SHEET = 8, 64  # views are painted side by side on sheets, and searched together
PAIRS = 110  # of a view
POLE, SKEW = np.array([0.36, 0.48, 0.8]), np.array([0.6, -0.64, 0.48])  # directions that are special to no solid


def appearance_of(solid: Polyhedron) -> tuple[Appearance, np.ndarray]:
    """A solid's appearance, and the pairs (m, 2) of its elements that grouping proposes."""
    painter, viewpoints = Painter(solid), viewpoints_of(solid)
    viewpoints["zoom"] = zoom = zoom_of(solid)
    points, seen, pairs = np.empty((len(viewpoints), POINTS), POINT), list[np.ndarray](), []
    for first, (size, distance) in enumerate(zip(SIZES, DISTANCES, strict=True)):
        every = np.arange(first, len(viewpoints), len(SIZES))
        viewpoints["distance"][every] = distance
        for views in np.array_split(every, math.ceil(len(every) / SHEET)):
            sheet = Sheet(painter, viewpoints["rotation"][views], int(zoom * size), distance)
            points[views], viewpoints["length"][views] = sheet.points()
            elements, related = sheet.pairs()
            elements["viewpoint"] = views[elements["viewpoint"]]
            pairs.append(related + sum(map(len, seen)))
            seen.append(elements)
    twins = near_symmetries(solid)
    appearance = Appearance(viewpoints, points, np.concatenate(seen), twins, are_slight(solid, twins))
    return appearance, np.concatenate(pairs, dtype=np.int32)


def zoom_of(solid: Polyhedron) -> float:
    """How many times larger than usual a solid must show for its width to be seen."""
    centred = solid.vertices - solid.vertices.mean(axis=0)
    length, width, _ = np.ptp(centred @ np.linalg.svd(centred, full_matrices=False)[2].T, axis=0)
    return float(np.clip(math.sqrt(SLENDER * length / width), 1, MOST_ZOOM))


def viewpoints_of(solid: Polyhedron) -> np.ndarray:
    """`VIEWPOINT`s that cover the sphere once, up to symmetry."""
    if solid.spin.any():
        tilts = np.radians(np.arange(TILT / 2, 180 / len(solid.symmetries), TILT))[:, None]
        across = np.cross(solid.spin, np.eye(3)[abs(solid.spin).argmin()])
        ahead, shares = (
            np.cos(tilts) * solid.spin + np.sin(tilts) * across / np.linalg.norm(across),
            np.sin(tilts[:, 0]),
        )
    else:
        heights, turns = 1 - (2 * np.arange(VIEWS) + 1) / VIEWS, np.arange(VIEWS) * np.pi * (3 - math.sqrt(5))
        ahead = np.c_[np.sqrt(1 - heights**2) * np.cos(turns), np.sqrt(1 - heights**2) * np.sin(turns), heights]
        # Of the directions that symmetries exchange, keep the nearest to the pole, and half a spacing more.
        away = POLE - solid.symmetries[:, :3, :3] @ POLE
        ahead = ahead[(ahead @ away.T >= -math.sqrt(math.pi / VIEWS) * np.linalg.norm(away, axis=1) - 1e-9).all(axis=1)]
        shares = np.ones(len(ahead))
    right = np.cross(ahead, SKEW)
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    viewpoints = np.zeros(len(ahead), VIEWPOINT)
    viewpoints["rotation"] = np.stack([right, np.cross(ahead, right), ahead], axis=1)
    viewpoints["share"] = shares / shares.sum()
    return viewpoints


class Sheet:
    """Some views, numbered from 0, in one picture."""

    def __init__(self, painter: Painter, rotations: np.ndarray, size: int, distance: float) -> None:
        radius = np.linalg.norm(painter.vertices, axis=1).max()
        self.size, self.count = size, len(rotations)
        self.side = side = 2 * (int(size * radius * distance / math.sqrt(distance**2 - radius**2)) + MARGIN)
        shape = math.ceil(self.count / COLUMNS) * side, COLUMNS * side
        picture, self.depth = np.zeros((*shape, 3), np.uint8), np.full(shape, np.inf, np.float32)
        self.corners = side * np.c_[np.arange(self.count) % COLUMNS, np.arange(self.count) // COLUMNS]
        for R, (left, top) in zip(rotations, self.corners, strict=True):
            colours, depth = painter.paint(R, distance, FINE * size, FINE * side)
            window = slice(top, top + side), slice(left, left + side)
            picture[window] = cv2.resize(colours, (side, side), interpolation=cv2.INTER_AREA)
            self.depth[window] = depth[::FINE, ::FINE] - distance
        self.found = salient_segments(picture)

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """Each view's `POINT`s, and the length of its edges."""
        points = np.zeros((self.count, POINTS), POINT)
        return points, spread_points(self.found.edgels, self.depth, self.corners, self.side, self.size, points)

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The `SEEN` elements of each view's likeliest pairs, and those pairs."""
        height, width = self.depth.shape
        any_camera = Pinhole(1.0, 1.0, 0.0, 0.0)
        scene = scene_of(self.found.lines, self.found.probability, (height, width), any_camera, USUAL_NOISE)
        elements = elements_of(scene, find_arcs(self.found.edgels))
        centres, reach = elements["centre"], elements["axis"] * (elements["roundness"] == 0)
        views = self._view_at(centres)
        whole = (self._view_at(centres + reach) == self._view_at(centres - reach)) & (views >= 0) & (views < self.count)
        elements["probability"] *= whole

        seen, middles = np.zeros(len(elements), SEEN), (self.corners + (self.side - 1) / 2) @ (1, 1j)
        seen["viewpoint"], seen["roundness"] = views, elements["roundness"]
        seen["centre"], seen["axis"] = (centres - middles[views * whole]) / self.size, elements["axis"] / self.size
        pairs, promise = proposed_pairs(elements, "groper")
        own = np.flatnonzero(views[pairs[:, 0]] == views[pairs[:, 1]])
        own = own[filed(seen, pairs[own])["number"] >= 0]
        pairs = pairs[own[np.argsort(-promise[own], kind="stable")]]
        used, pairs = np.unique(pairs[earlier_same(views[pairs[:, 0]]) < PAIRS], return_inverse=True)
        return seen[used], pairs.reshape(-1, 2)

    def _view_at(self, points: np.ndarray) -> np.ndarray:
        return (points.imag // self.side * COLUMNS + points.real // self.side).astype(int)
