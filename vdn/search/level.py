"""One level of a picture's pyramid: its segments, and poses refined and judged on its pixels."""

import copy
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from vdn.lines import salient_segments
from vdn.lines.grid import CELL, grid_of
from vdn.lines.salience import halved
from vdn.match.scene import Scene, pinhole_of, prepare
from vdn.network.arrays import Frozen
from vdn.support.threads import Crew
from vdn.verify.compete import Hypothesis
from vdn.verify.complete import REACH, Surroundings
from vdn.verify.context import covers, examine
from vdn.verify.pieces import BEYOND
from vdn.verify.refine import refine

USUAL_AREA = 640 * 480  # budgets are stated for this, and grow with the area
COARSEST = 900  # pixels: a longer picture is halved, so that large parts are found on a small one
FROM_SEGMENTS = np.array([3, 2])  # how far each step of refinement searches, in pixels


class Level:
    def __init__(
        self,
        image: np.ndarray,
        K: np.ndarray,
        valid: np.ndarray | None,
        wanted: np.ndarray | None,
        pixel: float,
        grouping: str,
        crew: Crew,
    ) -> None:
        """`valid` masks the real pixels and `wanted` those to search; `pixel` is their size in the full picture."""
        self.image, self.K, self.valid, self.wanted = image, K, valid, wanted
        self.pixel, self.grouping, self.crew = pixel, grouping, crew
        self.real = np.empty((0, 0), bool) if valid is None else np.array(valid, order="C")  # `valid`, for a kernel
        self.camera = pinhole_of(K)
        self.area = (image.shape[0] * image.shape[1] if wanted is None else int(np.count_nonzero(wanted))) / USUAL_AREA

    def pyramid(self) -> Iterator["Level"]:
        """This level and the coarser ones, coarsest first."""
        height, width = (side // 2 for side in self.image.shape[:2])
        if 2 * max(height, width) > COARSEST and min(height, width) >= 32:
            K = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]]) @ self.K
            valid, wanted = (
                None if m is None else m[: 2 * height : 2, : 2 * width : 2] for m in (self.valid, self.wanted)
            )
            yield from Level(halved(self.image), K, valid, wanted, 2 * self.pixel, self.grouping, self.crew).pyramid()
        yield self

    @cached_property
    def scene(self) -> Scene:
        segments, probability = salient_segments(
            self.image, self.wanted if self.wanted is not None else self.valid, self.crew.map
        )
        return prepare(segments, probability, self.K, self.image.shape, self.grouping)

    @cached_property
    def around(self) -> Surroundings:
        grid = grid_of(self.scene.tails.reshape(-1, 4), REACH, self.image.shape)
        return Surroundings(grid, np.zeros(grid.rows * grid.columns, bool))

    def to_full(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels + 0.5) * self.pixel - 0.5

    def examine(
        self, network: Frozen, solid: int, pose: np.ndarray, reaches: np.ndarray = FROM_SEGMENTS
    ) -> tuple[Hypothesis, np.ndarray]:
        """Refine a pose and judge it on its own. Also returns the segments that it explains."""
        pose, work = pose.copy(), np.zeros((7, 7))
        given = network.shapes, solid, self.image, self.real, self.scene, self.pixel
        explained, pieces, setting, box = examine(*given, reaches, pose, work)
        diameters = network.solids["diameter"]
        fixed = *setting, math.log(len(diameters))
        hypothesis = Hypothesis(solid, float(diameters[solid]), pose, work[:6, :6], pieces, box, self.pixel, fixed)
        hypothesis.judge()
        return hypothesis, explained

    def polish(self, network: Frozen, found: Hypothesis) -> Hypothesis:
        """A winner's pose refined to the end, on this level's pixels if they are finer and still show its edges."""
        ratio = int(found.pixel / self.pixel)
        pose, work = found.pose.copy(), np.zeros((7, 7))
        pieces = refine(network.shapes, found.solid, self.image, self.camera, np.array([ratio + 1, 2, 2]), pose, work)
        before, after = (p["support"].mean(where=p["kind"] < BEYOND) if len(p) else 0 for p in (found.pieces, pieces))
        polished = copy.copy(found)
        if after > 0.8 * before:
            polished.pose, polished.information = pose, work[:6, :6]
        return polished

    def cover(self, network: Frozen, hypothesis: Hypothesis) -> None:
        """Mark the cells inside an accepted object's outline: an edge behind it is not missing."""
        grid = self.around.grid
        left, top, right, bottom = (np.array(hypothesis.box) / self.pixel / CELL).astype(int)
        rows, columns = np.mgrid[
            max(top, 0) : min(bottom + 1, grid.rows), max(left, 0) : min(right + 1, grid.columns)
        ].reshape(2, -1)
        centres = np.stack([columns + 0.5, rows + 0.5], axis=1) * CELL
        inside = covers(network.shapes, hypothesis.solid, hypothesis.pose, self.camera, centres)
        self.around.covered[(rows * grid.columns + columns)[inside]] = True
