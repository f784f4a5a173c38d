"""What one picture shows of a part in one pose: the steps of colour at its edges, and the faces between them."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from polyhedra import visible_edges
from polyhedra.features import Feature
from polyhedra.geometry import area_vectors, dot, unit
from polyhedra.zbuffer import rasterised
from vdn.network.arrays import Frozen
from vdn.picture.pixels import Pixels
from vdn.pose.geometry import LEAST_DEPTH
from vdn.pose.pieces import ALIGNED, BEYOND, OPEN, PIECE, SHORTEST_PIECE, eye_of, visible_pieces
from vdn.pose.refine import seek_steps

REACH = 2  # pixels on either side of a piece in which its step is sought
IN_PLACE = 1.3  # and within which that lies on it, in units of the noise's `on_edge`
CLEAR, FAINTEST = 2.5, 0.9  # a step shows if it is so many times the faces' texture, and so many grey levels a pixel
SHARP = 0.1  # the least `sharpness` of a step: shading has none
MARGIN = 1.5  # around an edge, in units of the noise's `resolved`, that is no part of a plain face
FLAT = 0.02  # the most that a component of the normal varies within that margin on a flat face
# The deviation of a step, of all those of an edge together, and of those that have another edge within the margin.
OWN, TOGETHER, CROWDED = 0.35, 0.25, 1.0  # in units of the noise's `on_edge`
ON_RIM = 0.005  # diameters
SAMPLES = 200  # of the texture


class Steps(NamedTuple):
    offset: np.ndarray  # pixels along each piece's normal
    clearness: np.ndarray  # its strength over the least that shows; 0 where it has no step


class Observation:
    """Points are in the frame of the solid moved to its centre, and scaled to a diameter of one."""

    def __init__(self, network: Frozen, solid: int, pixels: Pixels, pose: np.ndarray, stretch: np.ndarray) -> None:
        self.solid, self.pixels, self.eye = network.solid(solid), pixels, eye_of(pose)
        self.pose, self.scale = pose * np.append(1 + stretch, 1), pixels.camera.fx / pose[2, 3]  # pixels to a diameter
        pieces = visible_pieces(network.shapes, solid, pose, pixels.camera, pixels.noise)
        seek_steps(pieces, pixels, self.pose, REACH)
        self.pieces, self.probes = pieces[pieces["kind"] < BEYOND], pieces[pieces["kind"] == BEYOND]
        self.framed = self.pieces["state"] == OPEN
        self.margin = round(MARGIN * pixels.noise.resolved)
        self.pieces["crowded"] = _crowded(self.pieces, self.margin)

    def own(self, feature: Feature) -> np.ndarray:
        """Which pieces are a feature's."""
        return np.isin(self.pieces["edge"], feature.rows)

    def mouth(self, feature: Feature) -> np.ndarray:
        """Which are those of the near rim of a bore or a slot."""
        axis = feature.axis * np.sign(feature.axis @ self.eye)
        rim = ((feature.centre - self.solid.centre) @ axis + feature.size[2] / 2) / self.solid.diameter
        return self.own(feature) & (points_of(self.pieces) @ axis > rim - ON_RIM) & (feature.kind in ("bore", "slot"))

    def steps(self, pieces: np.ndarray, points: np.ndarray | None = None) -> Steps:
        """The steps at some pieces, or at copies of them that are moved to other `points` (..., n, 3)."""
        if points is not None:
            moved = np.broadcast_to(pieces, points.shape[:-1]).copy()
            moved["x"], moved["y"], moved["z"] = np.moveaxis(points, -1, 0)
            seek_steps(moved.reshape(-1), self.pixels, self.pose, REACH)
            pieces = moved
        least = self.least_step * np.maximum(SHORTEST_PIECE / pieces["length"], 1) ** 0.25  # short ones are noisier
        return Steps(pieces["offset"], pieces["strength"] / least * (pieces["sharpness"] > SHARP))

    def shows(self, steps: Steps) -> np.ndarray:
        """Whether each is a clear step in its piece's place."""
        return (steps.clearness > 1) & (abs(steps.offset) < IN_PLACE * self.pixels.noise.on_edge)

    @cached_property
    def shown(self) -> np.ndarray:
        return self.shows(self.steps(self.pieces))

    def agreement(self, steps: Steps) -> np.ndarray:
        """From 0 to 1, how well each piece lies on a clear step. Unlike `shows`, it falls off smoothly."""
        return steps.clearness**4 / (1 + steps.clearness**4) / (1 + (steps.offset / self.pixels.noise.on_edge) ** 4)

    def weights(self, pieces: np.ndarray) -> np.ndarray:
        """One over the variance of each piece's step, in pixels. Light moves all the steps of an edge together."""
        shared = np.bincount(pieces["edge"])[pieces["edge"]] * np.where(pieces["crowded"], CROWDED, TOGETHER) ** 2
        return 1 / (self.pixels.noise.on_edge**2 * (OWN**2 + shared))

    def projected(self, points: np.ndarray) -> np.ndarray:
        """Column, row and inverse depth (..., 3)."""
        seen, (fx, fy, cx, cy) = points @ self.pose[:, :3].T + self.pose[:, 3], self.pixels.camera
        nearness = 1 / np.maximum(seen[..., 2:], LEAST_DEPTH)
        return np.concatenate([seen[..., :2] * nearness * (fx, fy) + (cx, cy), nearness], axis=-1)

    def slopes(self, pieces: np.ndarray) -> np.ndarray:
        """(n, 3): by how many pixels each piece moves along its normal, as its point moves along each axis."""
        fx, fy, cx, cy = self.pixels.camera
        towards = -(pieces["nx"] * (pieces["u"] - cx) + pieces["ny"] * (pieces["v"] - cy))
        return np.c_[pieces["nx"] * fx, pieces["ny"] * fy, towards] / pieces["depth"][:, None] @ self.pose[:, :3]

    def on_surface(self, pixels: np.ndarray) -> np.ndarray:
        """The points (n, 3) of the part that show at pixels (n, 2) of its `window`."""
        columns, rows = pixels.T
        seen = self.pixels.camera.rays(pixels + self.corner) / self._surface[0][rows, columns, None]
        return (seen - self.pose[:, 3]) @ np.linalg.inv(self.pose[:, :3]).T

    @cached_property
    def _triangles(self) -> np.ndarray:
        return self.projected((self.solid.vertices - self.solid.centre) / self.solid.diameter)[self.solid.triangles]

    @cached_property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of the part, and of half its size around it. Masks have this shape."""
        low, high = self._triangles[..., :2].min(axis=(0, 1)), self._triangles[..., :2].max(axis=(0, 1))
        size = np.array(self.pixels.image.shape[1::-1])
        left, top = np.clip(low - self.scale / 2, 0, size - 1).astype(int)
        right, bottom = np.clip(high + self.scale / 2 + 1, 1, size).astype(int)
        return slice(top, bottom), slice(left, right)

    @property
    def corner(self) -> np.ndarray:
        return np.array([self.window[1].start, self.window[0].start])

    @cached_property
    def image(self) -> np.ndarray:
        return self.pixels.image[self.window]

    @cached_property
    def real(self) -> np.ndarray:
        """Where the camera saw anything."""
        return self.pixels.real[self.window] if len(self.pixels.real) else np.ones(self.image.shape[:2], bool)

    @cached_property
    def _surface(self) -> tuple[np.ndarray, np.ndarray]:
        return rasterised(self._triangles - (*self.corner, 0), self.image.shape[1::-1])

    @cached_property
    def covered(self) -> np.ndarray:
        """Where the part lies."""
        return (self._surface[1] >= 0) & self.real

    @cached_property
    def plain(self) -> np.ndarray:
        """Where it lies, away from its edges."""
        edges = visible_edges(self.solid, self.solid.centre + self.solid.diameter * self.eye)
        ends = self.projected((edges - self.solid.centre) / self.solid.diameter)[..., :2] - self.corner
        mask = self.covered.astype(np.uint8)
        cv2.polylines(mask, list(np.rint(ends).astype(np.int32)), False, (0,))
        return cv2.erode(mask, self._disc) > 0

    @cached_property
    def normals(self) -> np.ndarray:
        """Of the surface at each pixel that it covers."""
        return unit(area_vectors(self.solid.vertices[self.solid.triangles])).astype(np.float32)[self._surface[1]]

    @cached_property
    def flat(self) -> np.ndarray:
        """Where a plain face is flat, so that shading and highlights change slowly."""
        return self.plain & (cv2.morphologyEx(self.normals, cv2.MORPH_GRADIENT, self._disc).max(axis=2) < FLAT)

    @property
    def _disc(self) -> np.ndarray:
        return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * self.margin + 1,) * 2)

    @cached_property
    def least_step(self) -> float:
        """The strength at which a step stands clear of those that grain and texture make on the plain faces."""
        places = np.argwhere(self.plain)[:, ::-1]
        places = places[:: len(places) // SAMPLES + 1]
        samples, turns = np.zeros(len(places), PIECE), np.arange(len(places))  # in radians, and so every way
        samples["x"], samples["y"], samples["z"] = self.on_surface(places).T
        samples["nx"], samples["ny"], samples["length"] = np.cos(turns), np.sin(turns), SHORTEST_PIECE
        seek_steps(samples, self.pixels, self.pose, REACH)
        strengths = samples["strength"][samples["state"] == OPEN]
        return max(CLEAR * float(np.median(strengths) if len(strengths) else self.pixels.noise.grain / 2), FAINTEST)


def _crowded(pieces: np.ndarray, apart: float) -> np.ndarray:
    """Whether each has another edge running beside it, so that its step may be that one's, or a blend of both."""
    middles, normals = pixels_of(pieces), np.c_[pieces["nx"], pieces["ny"]]
    pairs = KDTree(middles).query_pairs(pieces["length"].max(initial=0) / 2 + apart, output_type="ndarray")
    a, b = np.r_[pairs, pairs[:, ::-1]].T
    gaps, tangents = middles[a] - middles[b], normals[:, ::-1] * (1, -1)
    beside = (abs(dot(gaps, normals[b])) < apart) & (abs(dot(gaps, tangents[b])) < pieces["length"][b] / 2 + 0.5)
    beside &= (abs(dot(normals[a], tangents[b])) < ALIGNED) & (pieces["edge"][a] != pieces["edge"][b])
    return np.isin(np.arange(len(pieces)), a[beside])


def points_of(pieces: np.ndarray) -> np.ndarray:
    """(n, 3) their middles, on the model."""
    return np.c_[pieces["x"], pieces["y"], pieces["z"]]


def pixels_of(pieces: np.ndarray) -> np.ndarray:
    """(n, 2) their middles, in the picture."""
    return np.c_[pieces["u"], pieces["v"]]


def share_of(pieces: np.ndarray, chosen: np.ndarray) -> float:
    """The share of their length that is chosen."""
    return float(pieces["length"] @ chosen / max(pieces["length"].sum(), 1))


def lie_on(pixels: np.ndarray, others: np.ndarray, apart: float) -> np.ndarray:
    """Whether pixels (..., 2) lie on other pieces, whose steps would pass for theirs."""
    along = np.c_[others["ny"], -others["nx"]] * others["length"][:, None]
    dots = pixels_of(others) + np.linspace(-0.5, 0.5, 9)[:, None, None] * along
    return KDTree(dots.reshape(-1, 2)).query(pixels, distance_upper_bound=apart)[0] < apart
