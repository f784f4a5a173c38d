"""The properties of a whole library."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from hypothesis import strategies as st

from vdn.api.library import Library, load
from vdn.errors import NetworkError
from vdn.match.evaluate import posteriors
from vdn.network.arrays import Frozen
from vdn.network.freeze import freeze
from vdn.network.graph import check
from vdn.network.related import relation_attributes
from vdn.pose.transform import Pose
from vdn.query.database import engine_version
from vdn.query.tables import as_figure
from vdn.report.results import Detection, Rival
from vdn.report.symmetry import nearest_symmetry, spin_of
from vdn.testing.extension import require, run
from vdn.testing.matches import reference
from vdn.testing.projection import Projection
from vdn.testing.relations import require_classes, require_narrowing
from vdn.testing.scenes import projections

PAGE = 2000  # nodes read from the database at once


def check_network(library: Library) -> None:
    """The graph is acyclic, densities integrate to one, and each link's map puts its parent within its successor.

    Each related occurrence lies in its node's class, and no specialization holds a candidate that its parent lacks.

    >>> vdn.testing.check_network(library)
    """
    try:
        check(library.network)
    except NetworkError as error:
        raise AssertionError(f"network: {error}") from None
    require_classes(library)
    require_narrowing(library)


def check_posteriors(library: Library, *, examples: int = 100, seeded: bool = True) -> None:
    """A pair's extensions and the classes of mistake sum to one, as do a match's specializations.

    >>> vdn.testing.check_posteriors(library, examples=5)
    """
    chance = st.integers(1, 999).map(lambda n: n / 1000)

    def classes(first: float, second: float, combine: float, supports: list[float]) -> None:
        extensions, mistakes = np.array(supports, float), np.empty(4)
        posteriors(first, second, combine, extensions, mistakes)
        every = np.r_[extensions, mistakes]
        require((every >= 0).all() and abs(every.sum() - 1) < 1e-9, f"posteriors: {every} do not sum to one")

    def specializations(view: Projection) -> None:
        for found in library.interpret(view.segments(), view.camera, budget=500):
            require(0 <= found.probability <= 1, f"posteriors: {found}")
            total = sum(kind.probability for kind in found.specializations)
            require(not found.specializations or abs(total - 1) < 1e-9, f"posteriors: those of {found} sum to {total}")

    supports = st.lists(st.floats(0, 1e9), max_size=8)
    run(classes, examples, seeded, first=chance, second=chance, combine=chance, supports=supports)
    run(specializations, max(examples // 20, 1), seeded, view=projections(noisy=True, broken=True, cluttered=True))


def check_recognition(
    library: Library,
    views: st.SearchStrategy[Projection] | None = None,
    *,
    tolerance: float = 0.03,
    examples: int = 20,
    seeded: bool = True,
    **options: Any,
) -> None:
    """A projection is recognised, with its pose up to symmetry and spin: by default a clean one, from a general view.

    `tolerance` is the largest error of a vertex, in diameters. The truth may be a rival of the best detection, as some
    views cannot decide between look-alikes. `options` go to `Library.match`.

    >>> vdn.testing.check_recognition(library, examples=2)
    """

    def recognised(view: Projection) -> None:
        given: dict[str, Any] = {"min_score": 0.1} | options
        found = library.match(view.picture(), view.camera, **given).detections
        posed = [Rival(found[0].model, found[0].score, found[0].pose), *found[0].rivals] if found else []
        errors = [_error(view, one.pose) for one in posed if one.model == view.solid.name and one.score >= 0.1]
        require(min(errors, default=np.inf) < tolerance, f"recognition: found {_names(found)}, with errors {errors}")

    if views is None:
        views = projections(st.sampled_from(list(library.solids.values())))
    run(recognised, examples, seeded, view=views)


def _names(found: list[Detection]) -> list[tuple[str, float]]:
    return [(one.model, round(one.score, 2)) for one in found]


def _error(view: Projection, pose: Pose) -> float:
    solid, true = view.solid, view.pose.apply(view.solid.vertices)
    motions = (nearest_symmetry(pose.R, same[None], spin_of(solid), view.pose.R) for same in solid.symmetries)
    errors = (np.linalg.norm((pose @ same).apply(solid.vertices) - true, axis=1).max() for same in motions)
    return float(min(errors) / solid.diameter)


def check_agreement(library: Library) -> None:
    """The DAG, the frozen arrays, the file and the database, where ladybug is installed, hold one network.

    >>> vdn.testing.check_agreement(vdn.compile_library(polyhedra.box(72, 50, 36)))
    """
    graph = library.network
    _same_arrays(freeze(graph), library.frozen, "the DAG and the arrays")
    with tempfile.TemporaryDirectory() as folder:
        library.save(Path(folder, "library.vdn"))
        _same_arrays(load(Path(folder, "library.vdn")).frozen, library.frozen, "the file and the arrays")
    if engine_version() is None:
        return

    def rows(cypher: str, **parameters: Any) -> list[dict[str, Any]]:
        return library.query(cypher, parameters, timeout=600)

    def same(what: str, stored: list[dict[str, Any]], expected: list[Any]) -> None:
        held = Counter(map(_plain, stored))
        require(held == Counter(map(_plain, expected)), f"agreement: the database and the DAG differ in their {what}")

    ids = list(graph)
    same("nodes", rows("MATCH (n:Node) RETURN n.id"), [(node,) for node in ids])
    for start in range(0, len(ids), PAGE):
        page = {node: _properties(node, graph.nodes[node]) for node in ids[start : start + PAGE]}
        names = list(page[ids[start]])
        columns = ", ".join(f"n.{name}" for name in names)
        stored = rows(f"UNWIND $page AS id MATCH (n:Node {{id: id}}) RETURN n.id, {columns}", page=list(page))
        same("attributes", stored, [(node, *(held[name] for name in names)) for node, held in page.items()])
    same(
        "links",
        rows("MATCH (a:Node)-[r]->(b:Node) RETURN a.id, b.id, r.kind, r.link, r.slot, r.element_map"),
        [(a, b, *map(edge.get, ("kind", "link", "slot", "element_map"))) for a, b, edge in graph.edges(data=True)],
    )
    same(
        "objects",
        rows("MATCH (n:Node)-[:DESCRIBES]->(o:Object) RETURN n.id, o.name"),
        [row for row in graph.nodes(data="object") if row[1] is not None],
    )
    same(
        "extension tables",
        rows("MATCH (e:Extension) RETURN e.first, e.second, e.successor, e.first_map, e.second_map, e.link"),
        reference(library).entries,
    )
    same(
        "lines and arcs",
        rows(
            "MATCH (o:Object)-[:PAINTED_FROM]->(v:Viewpoint)-[:SHOWS]->(s:Seen) "
            "RETURN o.name, s.number, v.number, s.centre, s.axis, s.roundness"
        ),
        [
            (name, number, viewpoint, (centre.real, centre.imag), (axis.real, axis.imag), roundness)
            for name, model in graph.graph["objects"].items()
            for number, (viewpoint, centre, axis, roundness) in enumerate(model.appearance.seen.tolist())
        ],
    )


def _properties(node: str, held: dict[str, Any]) -> dict[str, Any]:
    """A node's attributes, as the database should hold them."""
    return held | {"structure": as_figure(held["structure"])} | relation_attributes(node, held)


def _same_arrays(first: Frozen, second: Frozen, what: str) -> None:
    theirs = second.arrays()
    differing = [name for name, array in first.arrays().items() if not np.array_equal(array, theirs[name])]
    differing += [name for name, labels in first.labels.items() if labels != second.labels[name]]
    require(not differing, f"agreement: {what} differ in {', '.join(differing)}")


def _plain(value: Any) -> Any:
    """Nested tuples, whether they came as arrays, lists, named tuples or structs."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, dict | list | tuple):
        return tuple(map(_plain, value.values() if isinstance(value, dict) else value))
    return value
