"""The limits that a caller puts on a search: where, which models, how far and how tilted."""

import math

import cv2
import numpy as np

from vdn.camera import Camera
from vdn.errors import VdnError
from vdn.network.arrays import Frozen
from vdn.options import Options
from vdn.verify.compete import Hypothesis
from vdn.verify.pieces import BEYOND

MARGIN = 12  # pixels around a mask, so that one drawn tight around a part still holds its outline
LEEWAY = 1.15, math.radians(12)  # in distance and in tilt, for a pose that is not yet refined


class Narrowing:
    def __init__(self, network: Frozen, options: Options, camera: Camera, shape: tuple[int, ...]) -> None:
        """`shape` is the original picture's."""
        self.network, self.options = network, options
        self.allowed = np.full(len(network.labels["objects"]), options.models is None)
        self.allowed[[network.solid_number(name) for name in options.models or ()]] = True
        self.picks = not self.allowed.all() or options.distance is not None or options.up is not None
        self.wanted: np.ndarray | None = None  # a bool mask of the rectified picture
        if options.mask is not None or options.region is not None:
            grown = cv2.dilate(_mask(options, shape), np.ones((2 * MARGIN + 1,) * 2, np.uint8))
            self.wanted = camera.rectify(grown)[0] > 127

    def admits(self, solids: np.ndarray, poses: np.ndarray, rough: bool) -> np.ndarray:
        """Whether each pose (n, 3, 4) of an allowed model is within the limits of distance and tilt."""
        options, admitted = self.options, self.allowed[solids]
        stretch, turn = LEEWAY if rough else (1.0, 0.0)
        if options.distance is not None:
            distance = np.linalg.norm(poses[:, :, 3], axis=1) * self.network.solids["diameter"][solids]
            admitted &= (distance * stretch >= options.distance[0]) & (distance <= options.distance[1] * stretch)
        if options.up is not None:
            for solid in np.unique(solids[admitted]):
                upright = self.uprightness(solid, poses[solids == solid]).max(axis=1)
                admitted[solids == solid] &= (
                    upright >= math.cos(min(math.radians(options.max_tilt) + turn, math.pi)) - 1e-9
                )
        return admitted

    def uprightness(self, solid: int, poses: np.ndarray) -> np.ndarray:
        """(poses, symmetries): the cosine of the tilt of each equivalent pose."""
        up, axis = (np.divide(v, np.linalg.norm(v)) for v in (np.array(self.options.up), np.array(self.options.axis)))
        shapes = self.network.shapes
        return up @ poses[:, :, :3] @ (shapes.symmetries[slice(*shapes.symmetry_start[solid : solid + 2])] @ axis).T

    def reports(self, found: Hypothesis) -> bool:
        if self.wanted is not None:
            edges = found.pieces[found.pieces["kind"] < BEYOND]
            x, y = (
                edges[axis].clip(0, side - 1).astype(int)
                for axis, side in zip("uv", self.wanted.shape[::-1], strict=True)
            )
            if 2 * self.wanted[y, x].sum() < len(edges):
                return False
        return not self.picks or bool(self.admits(np.array([found.solid]), found.pose[None], rough=False)[0])


def _mask(options: Options, shape: tuple[int, ...]) -> np.ndarray:
    inside = np.ones(shape[:2], bool)
    if options.mask is not None:
        mask = np.asarray(options.mask)
        if mask.shape[:2] != shape[:2] or mask.ndim > 3:
            raise VdnError(f"the mask has shape {mask.shape}, but the picture is {shape[1]}×{shape[0]}")
        inside &= mask.reshape(*shape[:2], -1).any(axis=2)
    if options.region is not None:
        x, y, width, height = options.region
        rows, columns = np.arange(shape[0]), np.arange(shape[1])
        inside &= ((rows >= y) & (rows < y + height))[:, None] & (columns >= x) & (columns < x + width)
    return inside.astype(np.uint8) * 255
