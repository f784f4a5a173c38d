"""Kernels do not check their indices, so a library is checked when it is loaded.

Checksums catch damage. This catches a file whose checksums are right but whose arrays do not belong together.
"""

from collections.abc import Iterator

import numpy as np

from vdn.network.appearance import NO_APPEARANCE
from vdn.network.density import BINS
from vdn.network.index import ENTRY, LINK, RELATED
from vdn.network.models import EMPTY, MAX_SIGHTED
from vdn.network.relations import CLASSES, RELATIONS
from vdn.network.rests import REST
from vdn.network.structure import MAX_ELEMENTS
from vdn.network.views import VIEWS
lazy from vdn.network.arrays import Frozen


def is_sound(frozen: Frozen) -> bool:
    """Whether every index stays inside the array that it is for. Each check relies on those before it."""
    try:
        return all(_solids(frozen)) and all(_network(frozen)) and all(_occurrences(frozen)) and all(_related(frozen))
    except IndexError, KeyError, TypeError, ValueError:
        return False


def _within(indices: np.ndarray, shape: tuple[int, ...], limit: int | np.ndarray, least: int = 0) -> bool:
    return indices.shape == shape and indices.dtype.kind == "i" and bool(((indices >= least) & (indices < limit)).all())


def _runs(start: np.ndarray, count: int, end: int, first: int = 0) -> bool | np.bool:
    return (
        _within(start, (count + 1,), end + 1) and start[0] == first and start[-1] == end and (np.diff(start) >= 0).all()
    )


def _each(values: np.ndarray, start: np.ndarray) -> np.ndarray:
    """A column that gives every row of a run that run's value."""
    return np.repeat(values, np.diff(start))[:, None]


def _solids(frozen: Frozen) -> Iterator[bool | np.bool]:
    solids, count = frozen.solids, len(frozen.labels["objects"])
    for field, empty in (EMPTY | NO_APPEARANCE._asdict() | {"rests": np.empty(0, REST)}).items():
        yield solids[field].shape[1:] == empty.shape[1:] and solids[field].dtype == empty.dtype
        yield _runs(solids[f"{field}_start"], count, len(solids[field]))
    yield all(
        np.array_equal(solids[f"{field}_start"], solids["edges_start"])
        for field in ("normals", "convex", "smooth", "curves")
    )
    yield (np.diff(solids["vertices_start"]) > 0).all()
    rows = np.arange(len(solids["edges"])) - _each(solids["edges_start"][:-1], solids["edges_start"])[:, 0]
    yield ((solids["curves"] == rows) | ((solids["curves"] == np.roll(solids["curves"], 1)) & (rows > 0))).all()
    yield solids["spin"].shape == (count, 3) and solids["spin"].dtype == float
    for field, points in (("triangles", "vertices"), ("lines", "corners")):
        yield _within(
            solids[field], solids[field].shape, _each(np.diff(solids[f"{points}_start"]), solids[f"{field}_start"])
        )
    yield solids["centre"].shape == (count, 3) and solids["diameter"].shape == solids["slack"].shape == (count,)
    yield _runs(solids["sights_start"], count, len(solids["sighted"])) and solids["sighted"].shape[1:] == (2, 3)
    yield (
        solids["sights"].shape == (VIEWS * len(solids["sighted"]),)
        and (np.diff(solids["sights_start"]) <= MAX_SIGHTED).all()
    )


def _network(frozen: Frozen) -> Iterator[bool | np.bool]:
    nodes, table, every = frozen.nodes, frozen.table, len(frozen.labels["ids"])
    count, size, entries = len(nodes.size), nodes.size[:, None], len(table.successor)
    used = np.arange(MAX_ELEMENTS) < size
    yield (
        _within(nodes.size, (count,), MAX_ELEMENTS + 1, 1) and len(frozen.labels["names"]) == len(nodes.prior) == every
    )
    yield _within(nodes.junctions * np.repeat(used, 2, axis=1), (count, 2 * MAX_ELEMENTS), size + 1)
    yield all(_within(order * used, used.shape, size) for order in (nodes.parallels, frozen.occurrences.order))
    yield _runs(nodes.joint_start, count, len(nodes.joints)) and nodes.joints.shape[1:] == (3,)
    yield _within(nodes.joints[:, :2], (len(nodes.joints), 2), 2 * _each(nodes.size, nodes.joint_start))
    yield (
        _runs(nodes.automorphism_start, count, len(nodes.automorphisms))
        and (np.diff(nodes.automorphism_start) > 0).all()
    )
    yield _within(nodes.automorphisms, (len(nodes.automorphisms), MAX_ELEMENTS), 2 * MAX_ELEMENTS, -1)
    yield _runs(nodes.specialization_start, count, every, count)
    yield _within(nodes.object, (every,), len(frozen.labels["objects"]), -1)
    yield _runs(nodes.feature_start, every, len(nodes.features))
    yield nodes.densities.shape == (len(nodes.features), BINS)
    yield _within(nodes.features, (len(nodes.features), 3), MAX_ELEMENTS)
    yield _within(table.entries, table.keys.shape, entries) and table.combinable.shape == (2, count, count)
    yield _within(table.successor, (entries,), count)
    yield _within(table.link, (entries,), len(frozen.labels["links"]), -1)
    yield _within(table.maps, (entries, 2, MAX_ELEMENTS), 2 * nodes.size[table.successor, None, None], -1)


def _occurrences(frozen: Frozen) -> Iterator[bool | np.bool]:
    nodes, occurrences, total = frozen.nodes, frozen.occurrences, len(frozen.occurrences.node)
    count, counts = len(nodes.size), np.diff(occurrences.start)
    yield _runs(occurrences.start, count, total) and _within(occurrences.node, (total,), len(nodes.prior))
    yield (
        occurrences.share.shape == (total,)
        and occurrences.corners.shape == (2, total)
        and len(occurrences.total) == count
    )
    for start, flat, width in (
        (occurrences.line_start, occurrences.lines, nodes.size),
        (occurrences.form_start, occurrences.forms, 6 * np.maximum(nodes.size - 2, 0)),
    ):
        yield _runs(start, count, len(flat)) and np.array_equal(np.diff(start), counts * width)
    yield (nodes.object[occurrences.node] >= 0).all()
    lines = np.diff(frozen.solids["sights_start"]).astype(np.int16)[nodes.object[occurrences.node]]
    yield _within(occurrences.lines, (len(occurrences.lines),), 2 * np.repeat(lines, np.repeat(nodes.size, counts)))


def _related(frozen: Frozen) -> Iterator[bool | np.bool]:
    (nodes, links), index, solids, labels = frozen.related, frozen.index, frozen.solids, frozen.labels
    count, total, seen = len(nodes), len(index.node), solids["seen"]["viewpoint"]
    yield nodes.dtype == RELATED and links.dtype == LINK and index.entries.dtype == ENTRY
    yield len(labels["related_ids"]) == len(labels["related_names"]) == count
    yield np.array_equal(solids["points_start"], solids["viewpoints_start"])
    yield np.array_equal(solids["slight_start"], solids["twins_start"])
    yield _within(seen[:, None], (len(seen), 1), _each(np.diff(solids["viewpoints_start"]), solids["seen_start"]))
    yield _within(nodes["relation"], (count,), len(RELATIONS))
    yield _within(nodes["object"], (count,), len(labels["objects"]), -1)
    yield all(_within(links[end], (len(links),), len(labels["ids"]) + count) for end in ("successor", "parent"))
    yield _within(links["link"], (len(links),), len(labels["related_links"]), -1)
    yield _runs(index.start, len(RELATIONS) * CLASSES**2, total, index.start[0])
    yield index.features.shape == (4, total) and _within(index.node, (total,), count)
    yield _within(index.entries["viewpoint"], (total,), len(solids["viewpoints"]))
    yield _within(index.pair, (total, 2), np.r_[np.diff(solids["seen_start"]), 0][nodes["object"]][index.node, None])
