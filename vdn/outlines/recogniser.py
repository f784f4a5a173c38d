"""A library of outlines, and what it finds in a picture."""

import cmath
import dataclasses
import time
from collections.abc import Mapping
from typing import Any, Literal, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vdn.errors import ModelError
from vdn.group import Parameters
from vdn.outlines.edges import clear_edges
from vdn.outlines.evidence import Evidence
from vdn.outlines.index import build_index
from vdn.outlines.models import area, polygon, read_outlines, ring
from vdn.outlines.orders import groper, searcher
from vdn.outlines.search import Search
from vdn.outlines.settings import Settings
from vdn.picture.decode import Source, read_picture
from vdn.support.files import PathLike, naming
lazy from vdn.compile.sources import Sources
lazy from vdn.outlines.cad import outlines_of

_AMPLE = 80.0  # pixels: the side of a square as large as a part need be in the picture searched


@dataclasses.dataclass(frozen=True)
class Detection:
    """An outline's point p lies at [[cos, -sin], [sin, cos]] @ p + t in the picture."""

    model: str
    angle: float  # radians, clockwise on the screen
    t: tuple[float, float]  # pixels
    score: float  # the share of the perimeter seen

    def place(self, points: ArrayLike) -> np.ndarray:
        """Points (n, 2) of the outline's frame, in the picture."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.asarray(points) @ [[cos, sin], [-sin, cos]] + self.t


@dataclasses.dataclass(frozen=True)
class Result:
    seconds: float
    detections: list[Detection]  # best first
    stats: dict[str, int]  # segments, and nodes_explored: the sets of them looked up in the index
    cut_short: bool  # the search ran out of patience

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


class Outlines:
    """Flat parts to find, as {name: points (n, 2)} in the pixels of the pictures.

    Pictures are searched at 1 / `reduction` of their size, and the settings' pixels are those of that size. By
    default, pictures of large parts are reduced: their edges are too soft and uneven for an error of a few pixels.

    >>> from vdn.outlines import Outlines
    >>> outlines = Outlines({"bracket": [(0, 0), (120, 0), (120, 35), (45, 35), (45, 90), (0, 90)]})
    """

    def __init__(self, outlines: Mapping[str, ArrayLike], reduction: int | None = None) -> None:
        if not outlines:
            raise ModelError("there are no outlines")
        if reduction is not None and not (reduction >= 1 and reduction % 1 == 0):
            raise ValueError(f"reduction must be a whole number from 1 up, not {reduction}")
        rings, polygons = {}, {}
        for name, points in outlines.items():
            with naming(f"outline {name!r}"):
                rings[name] = ring(points)
        self.reduction = int(reduction or max(min(map(area, rings.values())) ** 0.5 / _AMPLE, 1))
        for name, z in rings.items():
            with naming(f"outline {name!r}"):
                polygons[name] = polygon(z / self.reduction)
        self.corners = {name: self.reduction * z.view(np.float64).reshape(-1, 2) for name, z in polygons.items()}
        self.index = build_index(list(polygons.values()))

    @classmethod
    def load(cls, path: PathLike, reduction: int | None = None) -> Self:
        """Read a JSON file of the form {"name": [[x, y], ...]}.

        >>> from vdn.outlines import Outlines
        >>> with open("flat.json", "w") as file:
        ...     print('{"gusset": [[0, 0], [120, 0], [0, 90]]}', file=file)
        >>> list(Outlines.load("flat.json").corners)
        ['gusset']
        """
        outlines = read_outlines(path)
        with naming(path):
            return cls(outlines, reduction)

    @classmethod
    def from_models(cls, models: Sources, scale: float, reduction: int | None = None) -> Self:
        """Trace flat parts, given as to `compile_library`. Each is found either way up.

        `scale` is the pixels to a millimetre, or to one of the file's own units where it declares none.

        >>> from vdn.outlines import Outlines
        >>> gusset = polyhedra.prism([(0, 0), (60, 0), (0, 45)], 2, "gusset")
        >>> list(Outlines.from_models(gusset, scale=2).corners)
        ['gusset', 'gusset (face down)']
        """
        outlines = outlines_of(models, scale)
        with naming(f"at a scale of {scale:g}"):
            return cls(outlines, reduction)

    def find(
        self,
        image: Source,
        settings: Settings | None = None,
        parameters: Parameters | None = None,
        method: Literal["groper", "searcher"] = "groper",
    ) -> Result:
        """Find every instance in a picture, given as a path or an array. `parameters` are those of grouping.

        >>> from vdn.outlines import Outlines
        >>> outlines = Outlines({"bracket": [(0, 0), (120, 0), (120, 35), (45, 35), (45, 90), (0, 90)]})
        >>> [found.model for found in outlines.find("belt.png").detections]
        ['bracket', 'bracket']
        """
        if method not in ("groper", "searcher"):
            raise ValueError(f"method must be 'groper' or 'searcher', not {method!r}")
        picture, settings = read_picture(image), settings or Settings()
        began = time.perf_counter()
        if (k := self.reduction) > 1:
            picture = np.atleast_3d(np.ascontiguousarray(cv2.blur(picture, (k, k), anchor=(0, 0))[::k, ::k]))
        segments, pixels = clear_edges(picture)
        search = Search(self.index, segments, Evidence(picture, pixels, settings), settings)
        if method == "groper":
            groper(search, parameters or Parameters.for_picture(picture.shape))
        else:
            searcher(search)
        names, detections = list(self.corners), []
        for outline, share, r, t in sorted(search.found, key=lambda placed: -placed.share):
            shift = -t / r * k + (k - 1) * (0.5 + 0.5j)  # a reduced pixel is the mean of k by k
            detections.append(Detection(names[outline], -cmath.phase(r), (shift.real, shift.imag), share))
        stats = {"segments": len(segments), "nodes_explored": search.nodes}
        return Result(time.perf_counter() - began, detections, stats, search.out_of_patience)
