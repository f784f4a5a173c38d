"""The properties of relations, of their classes, and of the look-up through those."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st

from vdn.api.library import Library
from vdn.match.lookup import Found, within_tolerance
from vdn.match.overlay import Views
from vdn.network.graph import SPECIALIZES_TO
from vdn.network.index import FILED, filed
from vdn.network.related import class_number, is_related
from vdn.network.relations import CLASSES, RELATIONS, STEPS, TOLERANCES, Related, Shape, class_of, in_steps
from vdn.testing.extension import require, run
from vdn.testing.pairs import Similarity, related_of, related_pairs, similarities

type Occurrence = tuple[str, int, int]  # a node's id, and two rows of its object's `seen`; an arc alone is there twice

ROUNDING = 1e-4  # what arithmetic may change: of a feature, or of a frame over its unit


def check_similarity(
    relate: Callable[[Sequence[Shape]], Related] = related_of, *, examples: int = 100, seeded: bool = True
) -> None:
    """Moving, turning and scaling a pair changes neither its features nor its class, and its frame follows it.

    >>> vdn.testing.check_similarity(examples=5)
    """

    def holds(shapes: tuple[Shape, ...], motion: Similarity) -> None:
        before, after = relate(shapes), relate([motion.apply(shape) for shape in shapes])
        require(before.relation == after.relation, f"similarity: {before} becomes {after}, of another relation")
        same = np.allclose(before.features, after.features, rtol=0, atol=ROUNDING)
        require(same, f"similarity: the features {before.features} become {after.features}")
        # A pair on the border of its class may be rounded across it.
        near = {_class(_shifted(before, (i, j, 0, 0))) for i in (-ROUNDING, ROUNDING) for j in (-ROUNDING, ROUNDING)}
        require(_class(after) in near, f"similarity: {before} changes its class")
        frame = motion.apply(Shape(before.origin, before.unit, 0.0))
        error = max(abs(after.origin - frame.centre), abs(after.unit - frame.axis)) / abs(frame.axis)
        require(error < ROUNDING, f"similarity: the frame of {after} does not follow that of {before}")

    run(holds, examples, seeded, shapes=related_pairs(), motion=similarities())


def check_lookup(library: Library, *, examples: int = 100, seeded: bool = True) -> None:
    """An occurrence is found by looking itself up, and a look-up through classes gives what a scan of all would.

    The look-up is the matcher's own, on the index. The scan reads the DAG. A library with no relation passes.

    >>> import trimesh
    >>> washer = vdn.compile_library({"washer": trimesh.creation.annulus(18, 40, 12, sections=48)})
    >>> vdn.testing.check_lookup(washer, examples=5)
    """
    nodes, pairs, rows = _filed_occurrences(library)
    if not len(rows):
        return
    look_up, graph, features = _look_up_in(library), library.network, rows["features"].astype(int)

    def occurrence(i: int | np.integer) -> Occurrence:
        return nodes[i], int(pairs[i, 0]), int(pairs[i, 1])

    def measured(i: int) -> Related:
        held = graph.nodes[nodes[i]]
        seen = graph.graph["objects"][held["object"]].appearance.seen[pairs[i, : held["structure"].size]]
        return related_of([Shape(*element) for element in seen[["centre", "axis", "roundness"]].tolist()])

    def finds_itself(i: int) -> None:
        require(occurrence(i) in look_up(measured(i)), f"lookup: {occurrence(i)} is not found by its own features")

    def equals_a_scan(related: Related) -> None:
        near = ((features - [in_steps(related, k) for k in range(4)]) ** 2).sum(axis=1) <= STEPS**2
        scanned = Counter(map(occurrence, np.flatnonzero(near & (rows["number"] // CLASSES**2 == related.relation))))
        found = Counter(look_up(related))
        missed, extra = [*(scanned - found)][:3], [*(found - scanned)][:3]
        require(not missed and not extra, f"lookup: against a scan, it misses {missed} and adds {extra}")

    def nudged(i: int, steps: list[int]) -> Related:
        related = measured(i)
        return _shifted(related, np.multiply(steps, TOLERANCES[related.relation]) / STEPS)

    # Most drawn pairs are near no entry, so the library's own are asked for too, a little off.
    held, offsets = (
        st.integers(0, len(rows) - 1),
        st.lists(st.integers(-STEPS // 2, STEPS // 2), min_size=4, max_size=4),
    )
    run(finds_itself, examples, seeded, i=held)
    run(equals_a_scan, examples, seeded, related=st.builds(nudged, held, offsets) | related_pairs().map(related_of))


def require_classes(library: Library) -> None:
    """Every occurrence lies in the class of the node that holds it."""
    nodes, _, rows = _filed_occurrences(library)
    for node, number in sorted(set(zip(nodes, rows["number"].tolist(), strict=True))):
        held = RELATIONS.index(library.network.nodes[node]["structure"]) == number // CLASSES**2
        require(held and class_number(node) in (None, number), f"classes: {node} holds a pair of the class {number}")


def require_narrowing(library: Library) -> None:
    """The candidates of a specialization are among its parent's, so each step down leaves no more of them."""
    graph, candidates = library.network, _candidates(library)
    for parent, node, kind in graph.edges(data="kind"):
        if kind == SPECIALIZES_TO and parent in candidates:
            (first, last), (low, high) = candidates.get(node, (0, 0)), candidates[parent]
            require(first == last or low <= first < last <= high, f"narrowing: {node} has candidates beyond {parent}'s")


def _candidates(library: Library) -> dict[str, tuple[int, int]]:
    """The run of rows that the matcher reads for each node: of the occurrences for a figure, or else of the index."""
    frozen, runs = library.frozen, dict[str, tuple[int, int]]()
    ids, related_ids, start = frozen.labels["ids"], frozen.labels["related_ids"], frozen.index.start.tolist()
    for labels, holders in ((ids, frozen.occurrences.node), (related_ids, frozen.index.node)):
        owners, firsts = np.unique(holders, return_index=True)
        lasts = len(holders) - np.unique(holders[::-1], return_index=True)[1]
        runs |= {labels[n]: (int(a), int(b)) for n, a, b in zip(owners, firsts, lasts, strict=True)}
    for node, own in library.network.nodes(data="object"):  # a shared node's run is the matcher's, whoever holds it
        if own is None and (number := class_number(node)) is not None:
            runs[node] = start[number], start[number + 1]
    for i, (relation, _) in enumerate(RELATIONS):
        runs[relation] = start[i * CLASSES**2], start[(i + 1) * CLASSES**2]
    bounds = frozen.occurrences.start.tolist()
    return runs | {ids[i]: (bounds[i], bounds[i + 1]) for i in range(len(bounds) - 1)}


def _filed_occurrences(library: Library) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The DAG's related occurrences: the node of each, its two elements, and how they are `FILED`."""
    graph, by_object = library.network, defaultdict(list)
    for node, held in graph.nodes(data=True):
        if is_related(held) and len(held["shares"]):
            by_object[held["object"]].append((node, held["occurrences"][:, [0, -1]]))
    nodes, pairs, rows = [], [np.empty((0, 2), np.int32)], [np.empty(0, FILED)]
    for name, own in by_object.items():
        nodes += [node for node, some in own for _ in range(len(some))]
        pairs.append(np.concatenate([some for _, some in own]))
        rows.append(filed(graph.graph["objects"][name].appearance.seen, pairs[-1]))
    return nodes, np.concatenate(pairs), np.concatenate(rows)


def _look_up_in(library: Library) -> Callable[[Related], list[Occurrence]]:
    index, ids = library.frozen.index, library.frozen.labels["related_ids"]
    views = _partly(Views, start=index.start, features=index.features)
    room = len(index.entries) + 1
    found = _partly(Found, passed=np.empty(room, np.int32), near=np.zeros(room, np.uint8), counts=np.zeros(2, int))

    def look_up(related: Related) -> list[Occurrence]:
        entries = found.passed[: within_tolerance(views, related, found)]
        return [(ids[n], a, b) for n, (a, b) in zip(index.node[entries], index.pair[entries].tolist(), strict=True)]

    return look_up


def _partly(record: Any, **fields: np.ndarray) -> Any:
    """A record with only the fields that a look-up reads before it turns to the picture."""
    return record(**(dict.fromkeys(record._fields) | fields))


def _class(related: Related) -> int:
    return class_of(related.relation, in_steps(related, 0), in_steps(related, 1))


def _shifted(related: Related, by: Sequence[float] | np.ndarray) -> Related:
    return related._replace(features=tuple(np.add(related.features, by).tolist()))
