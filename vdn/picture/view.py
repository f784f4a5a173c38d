"""A view: one camera, its place, and its picture as a pyramid of undistorted levels."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from vdn.camera import Camera
from vdn.camera.intrinsics import Pinhole
from vdn.picture.arcs import find_arcs
from vdn.picture.colours import commonness
from vdn.picture.edgels import Each
from vdn.picture.noise import Noise
from vdn.picture.pixels import Pixels
from vdn.picture.quality import blur_and_grain
from vdn.picture.salience import Salient, halved, salient_segments
from vdn.picture.scene import Scene, scene_of

COARSEST = 900  # pixels: a longer picture is halved, so that large parts are found on a small one
BLURRED = 1.45  # pixels: and so is one with more blur
LARGE_ENOUGH = 120  # pixels across an object, on the level that a seed is refined on
GRAINY, SMOOTHING = 3.5, 0.33  # a picture with more grain is smoothed, by so many pixels times the root of that
NARROWEST = 32  # pixels of a level's shorter side


@dataclass(frozen=True, eq=False)
class Level:
    pixels: Pixels
    wanted: np.ndarray | None  # (height, width) where to look for segments, if not everywhere
    scale: float  # the size of its pixels in those of the full picture
    each: Each  # `map`, or a parallel form of it

    @cached_property
    def segments(self) -> Salient:
        return salient_segments(self.pixels.image, self.wanted, self.each)

    @cached_property
    def scene(self) -> Scene:
        height, width = self.pixels.image.shape[:2]
        lines, probability, *_ = self.segments
        return scene_of(lines, probability, (height, width), self.pixels.camera, self.pixels.noise)

    @cached_property
    def arcs(self) -> np.ndarray:
        return find_arcs(self.segments.edgels)

    @cached_property
    def commonness(self) -> np.ndarray:
        return commonness(self.pixels.image)

    @property
    def area(self) -> int:
        """How many pixels are searched."""
        return self.pixels.image[..., 0].size if self.wanted is None else int(np.count_nonzero(self.wanted))

    def reduced(self, factor: float) -> tuple[Pixels, float]:
        """Its pixels, halved until they are `factor` times as large or the picture is too small, and how large."""
        level = self
        while level.scale < factor * self.scale and level.can_halve:
            level = level.halved
        return level.pixels, level.scale / self.scale

    @property
    def can_halve(self) -> bool:
        return min(self.pixels.image.shape[:2]) >= 2 * NARROWEST

    @cached_property
    def halved(self) -> Level:
        image, real, camera, noise, _ = self.pixels
        image = halved(image)
        even = slice(0, 2 * image.shape[0], 2), slice(0, 2 * image.shape[1], 2)
        pixels = Pixels.of(image, np.ascontiguousarray(real[even]), camera.halved(), noise.halved())
        return Level(pixels, None if self.wanted is None else self.wanted[even], 2 * self.scale, self.each)

    def to_full(self, points: np.ndarray) -> np.ndarray:
        """Positions in this level, in the full picture."""
        return (points + 0.5) * self.scale - 0.5


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    place: np.ndarray  # (4, 4) world to camera, in the library's unit
    levels: list[Level]  # coarsest first
    depth: np.ndarray | None = None  # for each pixel of the full level, in the library's unit; NaN where it is unknown

    @classmethod
    def of(
        cls,
        picture: np.ndarray,
        camera: Camera,
        wanted: np.ndarray | None = None,
        each: Each = map,
        *,
        untrue: float = 0.0,
        linear: bool = False,
    ) -> View:
        """The view of a picture as `read_picture` gives it. Segments are sought where the bool mask is `wanted`."""
        image, K, real = camera.rectify(picture)
        if wanted is not None:
            wanted = camera.rectify(wanted)[0]
        if real is not None:
            wanted = real if wanted is None else wanted & real
        mask = np.empty((0, 0), bool) if real is None else np.array(real, order="C")
        blur, grain = blur_and_grain(picture)
        if grain > GRAINY:
            image = cv2.GaussianBlur(image, (0, 0), smoothing := SMOOTHING * grain**0.5).reshape(image.shape)
            blur, grain = math.hypot(blur, smoothing), blur_and_grain(image)[1]
        noise = Noise.of(blur, grain, untrue, linear)
        levels = [Level(Pixels.of(image, mask, Pinhole.of(K), noise), wanted, 1.0, each)]
        while levels[0].can_halve and (
            max(levels[0].pixels.image.shape) > COARSEST or levels[0].pixels.noise.blur > BLURRED
        ):
            levels.insert(0, levels[0].halved)
        return cls(camera, np.eye(4), levels)

    @property
    def full(self) -> Level:
        return self.levels[-1]

    def level_for(self, distance: float) -> Level:
        """The coarsest on which an object so many of its diameters away is large enough to refine."""
        return next((level for level in self.levels if level.pixels.camera.fx > LARGE_ENOUGH * distance), self.full)

    def depth_along(self, rays: np.ndarray) -> np.ndarray:
        """The depth that was measured where rays (..., 3) in the camera's frame meet the picture, or NaN."""
        assert self.depth is not None
        (fx, fy, cx, cy), (height, width), z = self.full.pixels.camera, self.depth.shape, np.maximum(rays[..., 2], 1e-9)
        u, v = fx * rays[..., 0] / z + cx + 0.5, fy * rays[..., 1] / z + cy + 0.5
        inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
        return np.where(
            inside, self.depth[np.where(inside, v, 0).astype(int), np.where(inside, u, 0).astype(int)], np.nan
        )

    def place_for(self, diameter: float) -> np.ndarray:
        """The place (3, 4) for a pose that is in an object's diameters."""
        return self.place[:3] / (1, 1, 1, diameter)

    def to_world(self, diameter: float) -> np.ndarray:
        """Its inverse."""
        return np.linalg.inv(self.place)[:3] / (1, 1, 1, diameter)

    def to_original(self, points: np.ndarray) -> np.ndarray:
        """Positions (..., 2) in the full undistorted picture, in the one that the camera took."""
        return self.camera.project(self.full.pixels.camera.rays(points))
