"""A solid in front of a camera, as segments and as a picture, with the faults that real pictures have."""

from dataclasses import dataclass

import cv2
import numpy as np

from polyhedra import Polyhedron, visible_edges
from polyhedra.geometry import area_vectors, dot, unit
from polyhedra.zbuffer import rasterised
from vdn.camera import Camera
from vdn.errors import CameraError
from vdn.pose.transform import Pose
from vdn.report.results import Line

type Disc = tuple[float, float, float]  # x, y and radius

SHORTEST = 2.0  # pixels; a shorter segment is dropped
FINE = 3  # the picture is drawn this many times too large, and shrunk
BACKGROUND, CLUTTER, OCCLUDER = (30, 30, 30), (110, 110, 110), (225, 215, 195)


@dataclass(frozen=True)
class Projection:
    """The camera is a pinhole with a size. Faults are in pixels.

    >>> view = vdn.testing.Projection(library.solids[found.model], found.pose, camera, noise=0.5)
    >>> view.picture().shape
    (480, 640, 3)
    """

    solid: Polyhedron
    pose: Pose
    camera: Camera
    noise: float = 0.0
    """The standard deviation of the segments' ends; the picture gets ten grey levels for each pixel of it."""
    gaps: tuple[Disc, ...] = ()
    """Where edges fade out."""
    occluders: tuple[Disc, ...] = ()
    clutter: tuple[Line, ...] = ()
    """Stray lines: behind the solid in the picture, and added whole to the segments."""

    def __post_init__(self) -> None:
        if self.camera.size is None or not self.camera.lens.ideal:
            raise CameraError("a projection needs a camera with a size and no distortion")

    def segments(self) -> np.ndarray:
        """(n, 4): what shows of the solid's edges, then the clutter."""
        pieces = list(self.camera.project(self.pose.apply(visible_edges(self.solid, self.pose.inv().t))))
        for disc in (*self.gaps, *self.occluders):
            pieces = [rest for piece in pieces for rest in _outside(piece, disc)]
        segments = np.r_[np.reshape(pieces, (-1, 4)), np.reshape(self.clutter, (-1, 4))]
        segments += np.random.default_rng(0).normal(0, self.noise, segments.shape)
        return segments[np.hypot(*(segments[:, 2:] - segments[:, :2]).T) >= SHORTEST]

    def picture(self) -> np.ndarray:
        """(height, width, 3) uint8. A face's colour is its normal, so that every crease shows."""
        assert self.camera.size
        width, height = self.camera.size
        canvas = np.full((height * FINE, width * FINE, 3), BACKGROUND, np.uint8)
        for ends in np.rint(_fine(np.reshape(self.clutter, (-1, 2, 2)))).astype(int).tolist():
            cv2.line(canvas, ends[0], ends[1], CLUTTER, 3 * FINE)
        self._paint(canvas)
        for x, y, radius in self.occluders:
            cv2.circle(canvas, (round(x * FINE), round(y * FINE)), round(radius * FINE), OCCLUDER, cv2.FILLED)
        light = cv2.resize(np.square(canvas, dtype=np.uint16), (width, height), interpolation=cv2.INTER_AREA)
        picture = np.sqrt(light).round().astype(np.uint8)  # a pixel gathers light, and is coded as about its root
        for x, y, radius in self.gaps:
            inside = np.hypot(np.arange(width) - x, np.arange(height)[:, None] - y) < radius
            picture[inside] = cv2.blur(picture, (2 * round(radius) + 1,) * 2)[inside]
        if self.noise:
            return np.random.default_rng(0).normal(picture, 10 * self.noise).clip(0, 255).round().astype(np.uint8)
        return picture

    def _paint(self, canvas: np.ndarray) -> None:
        corners = self.pose.apply(self.solid.vertices)[self.solid.triangles]
        normals = unit(area_vectors(corners))
        facing = (dot(normals, corners[:, 0]) < 0) & (corners[..., 2] > 0).all(axis=1)
        corners, normals = corners[facing], normals[facing]
        projected = np.dstack([_fine(self.camera.project(corners)), 1 / corners[..., 2]])
        shown = rasterised(projected, (canvas.shape[1], canvas.shape[0]))[1]
        colours = ((155, 155, 70) + normals * (95, 95, -170)).clip(0).astype(np.uint8)
        canvas[shown >= 0] = colours[shown[shown >= 0]]


def _fine(pixels: np.ndarray) -> np.ndarray:
    return (pixels + 0.5) * FINE - 0.5


def _outside(ends: np.ndarray, disc: Disc) -> list[np.ndarray]:
    """What a disc leaves of a segment (2, 2)."""
    along, offset = ends[1] - ends[0], ends[0] - disc[:2]
    a, b, c = along @ along, along @ offset, offset @ offset - disc[2] ** 2
    if b * b <= a * c:
        return [ends]
    enters, leaves = np.clip((-b + np.sqrt(b * b - a * c) * np.array([-1, 1])) / a, 0, 1)
    return [ends[0] + np.outer(span, along) for span in ((0, enters), (leaves, 1)) if span[0] < span[1]]
