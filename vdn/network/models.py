"""A library's solids, packed into flat arrays: as the file keeps them, and as the kernels use them."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from polyhedra.solid import Polyhedron
from vdn.network.appearance import NO_APPEARANCE, Appearance
from vdn.network.rests import REST
from vdn.network.views import SAMPLES, VIEWS

MAX_SIGHTED = 200  # lines and tangents of one model
COMPASS = np.array([d for d in itertools.product((-1.0, 0.0, 1.0), repeat=3) if any(d)])  # 26 directions
EMPTY: dict[str, np.ndarray] = {  # each array of a solid, with no rows
    "vertices": np.empty((0, 3)),
    "triangles": np.empty((0, 3), np.int32),
    "edges": np.empty((0, 2, 3)),
    "normals": np.empty((0, 2, 3)),
    "convex": np.empty(0, bool),
    "smooth": np.empty(0, bool),
    "curves": np.empty(0, np.int32),
    "corners": np.empty((0, 3)),
    "lines": np.empty((0, 2), np.int32),
    "line_normals": np.empty((0, 2, 3)),
    "line_convex": np.empty(0, bool),
    "symmetries": np.empty((0, 4, 4)),
}


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """An object of a library."""

    solid: Polyhedron
    described: int
    """How many of the solid's lines, longest first, the network describes."""
    lines: np.ndarray
    """(l, 2, 3) those lines, then tangents to its rims, with the solid centred and one unit across."""
    shown: np.ndarray
    """(VIEWS, l) uint8: for each view, a bit for each sample of those, set where the sample shows."""
    rests: np.ndarray
    """Its stable poses, as `REST`s."""
    appearance: Appearance = NO_APPEARANCE
    """Its painted views. A plain polyhedron has none: its exact lines are what shows."""

    @property
    def sights(self) -> np.ndarray:
        """The columns of `shown` that are of described lines."""
        return self.shown[:, : self.described]

    @property
    def aspects(self) -> np.ndarray:
        """(VIEWS, described) bool: whether a view shows most of a line."""
        return 2 * np.bitwise_count(self.sights) > SAMPLES


class Shapes(NamedTuple):
    """All objects, each moved to its centre and scaled to a diameter of one. A `_start` gives an object's rows."""

    line_start: np.ndarray
    lines: np.ndarray  # (l, 2, 3) as in `Model`
    vectors: np.ndarray  # (l, 3) from their first end to their second
    sights: np.ndarray  # flat: object o's (VIEWS, l) table starts at VIEWS * line_start[o]
    edge_start: np.ndarray
    edges: np.ndarray
    normals: np.ndarray
    convex: np.ndarray
    smooth: np.ndarray
    curves: np.ndarray  # as in `Polyhedron`: rows are counted from the object's first
    vertex_start: np.ndarray
    vertices: np.ndarray
    triangle_start: np.ndarray
    triangles: np.ndarray
    slack: np.ndarray
    symmetry_start: np.ndarray
    symmetries: np.ndarray  # (s, 3, 3)
    spins: np.ndarray  # (objects, 3) the axis of a solid of revolution, or zeros
    extremes: np.ndarray  # (objects, 26, 3) the furthest vertex in each direction of the `COMPASS`
    breadth: np.ndarray  # (objects,) 1, or less for a slender one, which must look longer to show as much


def starts(counts: Iterable[int]) -> np.ndarray:
    """Where each of several runs begins when they are laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(np.fromiter(counts, np.int64))])


def pack(models: Sequence[Model]) -> dict[str, np.ndarray]:
    solids = [model.solid for model in models]
    arrays = {}
    for field, empty in EMPTY.items():
        arrays[field] = np.concatenate([empty, *(getattr(solid, field) for solid in solids)])
        arrays[f"{field}_start"] = starts(len(getattr(solid, field)) for solid in solids)
    for i, (field, empty) in enumerate(NO_APPEARANCE._asdict().items()):
        arrays[field] = np.concatenate([empty, *(model.appearance[i] for model in models)])
        arrays[f"{field}_start"] = starts(len(model.appearance[i]) for model in models)
    return arrays | {
        "centre": np.array([solid.centre for solid in solids], float).reshape(-1, 3),
        "spin": np.array([solid.spin for solid in solids], float).reshape(-1, 3),
        "diameter": np.array([solid.diameter for solid in solids], float),
        "slack": np.array([solid.slack for solid in solids], float),
        "sights": np.concatenate([np.empty(0, np.uint8), *(model.shown.ravel() for model in models)]),
        "sighted": np.concatenate([np.empty((0, 2, 3)), *(model.lines for model in models)]),
        "described": np.array([model.described for model in models], int),
        "sights_start": starts(len(model.lines) for model in models),
        **packed_rests([model.rests for model in models]),
    }


def packed_rests(rests: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    return {"rests": np.concatenate([np.empty(0, REST), *rests]), "rests_start": starts(map(len, rests))}


def _own(arrays: dict[str, np.ndarray], field: str, index: int) -> np.ndarray:
    return arrays[field][slice(*arrays[f"{field}_start"][index : index + 2])]


def unpack_solid(arrays: dict[str, np.ndarray], index: int, name: str, unit: str | None) -> Polyhedron:
    fields = {field: _own(arrays, field, index) for field in EMPTY}
    fields |= {field: arrays[field][index] for field in ("centre", "spin")}
    diameter, slack = float(arrays["diameter"][index]), float(arrays["slack"][index])
    return Polyhedron(name=name, unit=unit, diameter=diameter, slack=slack, **fields)


def unpack(arrays: dict[str, np.ndarray], index: int, name: str, unit: str | None) -> Model:
    sighted = arrays["sights_start"][index : index + 2]
    return Model(
        unpack_solid(arrays, index, name, unit),
        int(arrays["described"][index]),
        arrays["sighted"][slice(*sighted)],
        arrays["sights"][slice(*VIEWS * sighted)].reshape(VIEWS, -1),
        _own(arrays, "rests", index),
        Appearance(*(_own(arrays, field, index) for field in Appearance._fields)),
    )


def shapes_of(arrays: dict[str, np.ndarray]) -> Shapes:
    def owners(field: str) -> np.ndarray:
        return np.repeat(np.arange(len(arrays["diameter"])), np.diff(arrays[f"{field}_start"]))

    def scaled(points: np.ndarray, owner: np.ndarray) -> np.ndarray:
        return (points - arrays["centre"][owner]) / arrays["diameter"][owner][..., None]

    lines, vertices = arrays["sighted"], scaled(arrays["vertices"], owners("vertices"))
    each = (vertices[first:last] for first, last in itertools.pairwise(arrays["vertices_start"]))
    extremes = np.reshape([points[(points @ COMPASS.T).argmax(axis=0)] for points in each], (-1, len(COMPASS), 3))
    widths = np.ptp(np.einsum("opk,ok->op", extremes, np.linalg.svd(extremes)[2][:, 1]), axis=1)
    return Shapes(
        line_start=arrays["sights_start"],
        lines=lines,
        vectors=lines[:, 1] - lines[:, 0],
        sights=arrays["sights"],
        edge_start=arrays["edges_start"],
        edges=scaled(arrays["edges"], owners("edges")[:, None]),
        normals=arrays["normals"],
        convex=arrays["convex"],
        smooth=arrays["smooth"],
        curves=arrays["curves"],
        vertex_start=arrays["vertices_start"],
        vertices=vertices,
        triangle_start=arrays["triangles_start"],
        triangles=arrays["triangles"],
        slack=arrays["slack"] / arrays["diameter"],
        symmetry_start=arrays["symmetries_start"],
        symmetries=np.ascontiguousarray(arrays["symmetries"][:, :3, :3]),
        spins=arrays["spin"],
        extremes=extremes,
        breadth=np.sqrt(np.minimum(2 * widths, 1)),
    )
