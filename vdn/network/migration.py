"""The arrays of an older library file, brought up to today's format. Its network is kept as it is."""

import numpy as np

Arrays = dict[str, np.ndarray]


def migrated(arrays: Arrays, version: int) -> Arrays:
    """Today's arrays, from those of a file in this format."""
    if version < 2:
        arrays = arrays | _curves_and_spins(arrays)
    return arrays


def _curves_and_spins(arrays: Arrays) -> Arrays:
    """Format 1 held no solid of revolution, and its chords were in no order: each edge is a curve of its own."""
    start, rows = arrays["solids.edges_start"], np.arange(len(arrays["solids.edges"]))
    return {
        "solids.curves": (rows - start[np.searchsorted(start, rows, side="right") - 1]).astype(np.int32),
        "solids.curves_start": start.copy(),
        "solids.spin": np.zeros((len(start) - 1, 3)),
    }
