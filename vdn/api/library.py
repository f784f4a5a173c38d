"""A compiled library of models, and all that can be asked of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

from numpy.typing import ArrayLike
lazy import networkx as nx

from polyhedra import Polyhedron
from vdn.api import cell, expected
from vdn.api.cell import Plane
from vdn.api.find import decoded, find
from vdn.api.focal import find_with_focal
from vdn.api.interpret import interpret
from vdn.api.interpretation import Interpretation
from vdn.api.warm import warm_up
from vdn.camera import Camera
from vdn.errors import LibraryError
from vdn.inspection.results import Inspection
from vdn.inspection.tolerances import Tolerances
from vdn.network.arrays import Frozen
from vdn.picture.decode import Source
from vdn.pose.transform import Pose
from vdn.report.results import Arrangement, Detection, Result, Step
from vdn.search.options import Options
from vdn.support.files import PathLike
from vdn.support.garbage import uncollected

# Matching needs none of these, nor the scipy and networkx that they load.
lazy from vdn.api.verify import verify
lazy from vdn.compile.compiler import compile_network
lazy from vdn.compile.describe import Description
lazy from vdn.compile.organise import descriptions_in, organise
lazy from vdn.compile.sources import Sources
lazy from vdn.network.flat import restored
lazy from vdn.network.freeze import freeze, thaw, thaw_nodes
lazy from vdn.network.graph import check
lazy from vdn.query.database import Database


def compile_library(
    models: Sources,
    *,
    unit: str | None = None,
    skip_bad: bool = False,
    executor: Executor | None = None,
    progress: bool = False,
) -> Library:
    """Compile mesh files, folders of them, trimesh meshes or polyhedra; or a mapping from names to any of those.

    `unit` is the library's, and that of files that declare none. `skip_bad` logs a bad model and goes on without it.

    >>> list(vdn.compile_library(["models/tee.stl"], unit="mm").solids)
    ['tee']
    """
    return _frozen(compile_network(models, [], unit, skip_bad, executor, progress))


def load(path: PathLike) -> Library:
    """The library in a file that this release or an earlier one wrote.

    >>> vdn.load("parts.vdn").unit
    'mm'
    """
    return Library(Frozen.load(Path(path)))


def _frozen(graph: nx.MultiDiGraph) -> Library:
    return Library(freeze(graph))


class Library:
    """It never changes, so many threads may share one. Make it with `compile_library`, `load` or `from_network`."""

    def __init__(self, frozen: Frozen) -> None:
        self.frozen = frozen

    @classmethod
    def from_network(cls, network: nx.MultiDiGraph) -> Library:
        """Freeze an edited copy of a library's network, one built by hand, or exported GraphML as networkx reads it.

        >>> same = vdn.Library.from_network(library.network.copy())
        """
        if "objects" not in network.graph:
            network = restored(network)
        check(network)
        frozen = _frozen(network).frozen
        return cls(replace(frozen, labels=frozen.labels | {"edited": True}))

    @property
    def unit(self) -> str | None:
        return self.frozen.labels["unit"]

    @cached_property
    def solids(self) -> Mapping[str, Polyhedron]:
        """The models by name, in the frames of their own files."""
        return MappingProxyType({name: self.frozen.solid(i) for i, name in enumerate(self.frozen.labels["objects"])})

    @cached_property
    def network(self) -> nx.MultiDiGraph:
        """The DAG, read-only; `network.copy()` can be edited. `vdn.network.graph` lists what it holds."""
        return nx.freeze(thaw(self.frozen))

    def save(self, path: PathLike) -> None:
        """Write one file, which replaces any other of that name only once it is whole.

        >>> library.save("parts.vdn")
        """
        self.frozen.save(Path(path))

    def match(
        self,
        image: Source,
        camera: Camera,
        *,
        table: Plane = False,
        depth: Source | None = None,
        depth_scale: float | None = None,
        **options: Any,
    ) -> Result:
        """Find every instance of the library's models in a picture, a path or an array. See `Options`.

        Parts may rest on a `table`: True for the plane z = 0 of the world, or (a, b, c, d) with the normal upwards.
        `depth` is registered to the picture, with `depth_scale` millimetres to a count.

        >>> [found.model for found in library.match("scene.jpg", camera, models="tee").detections]
        ['tee']
        """
        if cell.has_table(table) or depth is not None:
            depths = None if depth is None else [depth]
            return self.match_together(
                [image], [camera], table=table, depths=depths, depth_scale=depth_scale, **options
            ).views[0]
        checked, picture = self._options(options), decoded(image, camera)
        warm_up(self.frozen)
        return (find_with_focal if checked.focal == "auto" else find)(self.frozen, picture, camera, checked)

    def match_together(
        self,
        images: Sequence[Source],
        cameras: Sequence[Camera],
        *,
        table: Plane = False,
        depths: Sequence[Source | None] | None = None,
        depth_scale: float | Sequence[float | None] | None = None,
        **options: Any,
    ) -> Arrangement:
        """Find the parts of one arrangement in its views, each by a camera with a place. The rest is as for `match`.

        >>> both = library.match_together(["left.png", "right.png"], [left, right], table=True)
        >>> [part.resting for part in both.parts]
        [True, True]
        """
        checked, ranges = self._options(options), cell.paired(images, cameras, depths, depth_scale)
        warm_up(self.frozen)
        return cell.find_together(self.frozen, images, cameras, ranges, table, checked)

    def _options(self, options: dict[str, Any]) -> Options:
        return replace(Options(**options), extension=self._bound(options.get("extension")))

    def interpret(
        self,
        source: Source,
        camera: Camera | None = None,
        *,
        budget: int = 50_000,
        extension: Callable[..., Any] | None = None,
    ) -> list[Interpretation]:
        """The 2D matches in a picture, or in segments (n, 4). It needs no solid, and solves no pose.

        They are matches to figures of lines that meet. Relations are matched only by `match`.

        Those that are more likely right than wrong come first, the largest first; ties and the rest go by probability.

        >>> largest = library.interpret("scene.jpg", camera)[0]
        """
        Options(budget=budget)
        return interpret(self.frozen, source, camera, budget, self._bound(extension))

    def _bound(self, extension: Callable[..., Any] | None) -> Callable[..., Any] | None:
        return extension and partial(extension, self)

    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        derivation: Sequence[Step] | None = None,
        timeout: float = 10.0,
    ) -> list[dict[str, Any]]:
        """The rows of a Cypher query that only reads, keyed by column. A `derivation` adds its `Step`s to the graph.

        >>> library.query("MATCH (o:Object {name: $name}) RETURN count(o) AS n", {"name": "tee"})
        [{'n': 1}]
        """
        return self._database.query(cypher, parameters or {}, derivation, timeout)

    @cached_property
    def _database(self) -> Database:
        return Database(self.frozen)

    def refine(self, image: Source, camera: Camera, model: str, pose: Pose | ArrayLike) -> Detection:
        """Refine a pose from elsewhere or from the last frame. Its score is against nothing, not against rivals.

        >>> better = library.refine("scene.jpg", camera, found.model, found.pose)
        """
        return expected.refine(self.frozen, decoded(image, camera), camera, model, Pose.of(pose))

    def verify(
        self, image: Source, camera: Camera, model: str, pose: Pose | ArrayLike, tolerances: Tolerances | None = None
    ) -> Inspection:
        """Is a good part of this model in this place, or a faulty one, another part, or nothing?

        >>> library.verify("scene.jpg", camera, found.model, found.pose, vdn.Tolerances(shift=1.0)).verdict
        'right'
        """
        return self.verify_together([image], [camera], model, pose, tolerances)

    def verify_together(
        self,
        images: Sequence[Source],
        cameras: Sequence[Camera],
        model: str,
        pose: Pose | ArrayLike,
        tolerances: Tolerances | None = None,
    ) -> Inspection:
        """The same from several views, each by a camera with a place. `pose` leads to the first camera's frame.

        >>> tee = library.match("left.png", left, models="tee").detections[0]
        >>> inspection = library.verify_together(["left.png", "right.png"], [left, right], "tee", tee.pose)
        """
        cell.paired(images, cameras, None, None)
        pictures = [decoded(image, camera) for image, camera in zip(images, cameras, strict=True)]
        return verify(self.frozen, pictures, cameras, model, Pose.of(pose), tolerances)

    def add(
        self,
        models: Sources,
        *,
        unit: str | None = None,
        skip_bad: bool = False,
        executor: Executor | None = None,
        progress: bool = False,
    ) -> Library:
        """A new library with these models too. Only they are described. `unit` is that of files that declare none.

        >>> "box" in library.add(polyhedra.box(72, 50, 36), unit="mm").solids
        True
        """
        return _frozen(compile_network(models, self._descriptions().values(), unit, skip_bad, executor, progress))

    def remove(self, names: str | Iterable[str]) -> Library:
        """A new library without these models.

        >>> list(library.remove(["tee", "wedge"]).solids)
        ['channel', 'hex_nut']
        """
        gone = {self.frozen.solid_number(name) for name in ([names] if isinstance(names, str) else names)}
        kept = [description for i, description in enumerate(self._descriptions().values()) if i not in gone]
        if not kept:
            raise LibraryError("that would remove every model of the library")
        return _frozen(organise(kept, self.unit))

    @uncollected()
    def _descriptions(self) -> dict[str, Description]:
        if self.frozen.labels.get("edited"):
            raise LibraryError(
                "this library's network was edited by hand, and adding or removing a model would undo that"
            )
        return descriptions_in(thaw_nodes(self.frozen))

    def __reduce__(self) -> tuple[Any, ...]:
        return Library, (replace(self.frozen),)  # without what is cached

    def __repr__(self) -> str:
        labels = self.frozen.labels
        return f"<Library of {len(labels['objects'])} models, {len(labels['ids']) + len(labels['related_ids'])} nodes>"
