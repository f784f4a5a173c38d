"""The arrays of an older library file, brought up to today's format. Its network is kept as it is."""

from typing import Any

import numpy as np

from vdn.network.appearance import NO_APPEARANCE, VIEWPOINT
from vdn.network.index import ENTRY, LINK, RELATED
from vdn.network.models import packed_rests, unpack_solid
from vdn.network.relations import CLASSES, RELATIONS
from vdn.network.rests import rests_of

type Labels = dict[str, Any]
type Arrays = dict[str, np.ndarray]


def migrated(labels: Labels, arrays: Arrays, version: int) -> tuple[Labels, Arrays]:
    """Today's labels and arrays, from those of a file in this format."""
    if version < 2:
        labels = labels | {"related_ids": [], "related_names": [], "related_links": []}
        arrays = arrays | _curves_and_spins(arrays) | _no_relations(len(labels["objects"]))
    if version < 3:
        arrays = arrays | _rests(labels, arrays) | _sorted_classes(arrays)
    if version < 4:
        slight = np.zeros(len(arrays["solids.twins"]), bool)
        arrays = arrays | {"solids.slight": slight, "solids.slight_start": arrays["solids.twins_start"].copy()}
    if version < 5:
        arrays = arrays | {"solids.viewpoints": _with_distances(arrays["solids.viewpoints"])}
    return labels, arrays


def _with_distances(viewpoints: np.ndarray) -> np.ndarray:
    """Every view was painted from six diameters away."""
    widened = np.full(len(viewpoints), 6.0, VIEWPOINT)
    for name in viewpoints.dtype.names or ():
        widened[name] = viewpoints[name]
    return widened


def _rests(labels: Labels, arrays: Arrays) -> Arrays:
    """Earlier formats held no stable poses."""
    solids = {name.removeprefix("solids."): array for name, array in arrays.items()}
    rests = [rests_of(unpack_solid(solids, i, name, labels["unit"])) for i, name in enumerate(labels["objects"])]
    return {f"solids.{name}": array for name, array in packed_rests(rests).items()}


def _sorted_classes(arrays: Arrays) -> Arrays:
    """The entries of a class were in no order."""
    features = arrays["index.features"]
    order = np.lexsort((features[0], np.searchsorted(arrays["index.start"], np.arange(features.shape[1]), "right")))
    moved = {f"index.{name}": arrays[f"index.{name}"][order] for name in ("entries", "node", "pair")}
    return moved | {"index.features": features.take(order, axis=1)}


def _no_relations(objects: int) -> Arrays:
    """Format 1 painted no views."""
    arrays = {f"solids.{field}": empty for field, empty in NO_APPEARANCE._asdict().items()}
    return (
        arrays
        | {f"{name}_start": np.zeros(objects + 1, np.int64) for name in arrays}
        | {
            "related.nodes": np.empty(0, RELATED),
            "related.links": np.empty(0, LINK),
            "index.start": np.zeros(len(RELATIONS) * CLASSES**2 + 1, np.int64),
            "index.features": np.empty((4, 0), np.int16),
            "index.entries": np.empty(0, ENTRY),
            "index.node": np.empty(0, np.int32),
            "index.pair": np.empty((0, 2), np.int32),
        }
    )


def _curves_and_spins(arrays: Arrays) -> Arrays:
    """Format 1 held no solid of revolution, and its chords were in no order: each edge is a curve of its own."""
    start, rows = arrays["solids.edges_start"], np.arange(len(arrays["solids.edges"]))
    return {
        "solids.curves": (rows - start[np.searchsorted(start, rows, side="right") - 1]).astype(np.int32),
        "solids.curves_start": start.copy(),
        "solids.spin": np.zeros((len(start) - 1, 3)),
    }
