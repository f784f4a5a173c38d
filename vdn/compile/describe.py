"""One solid's view descriptions: each structure that its views show, where, how often, and with what features.

A solid is described on its own, in fixed bins, so solids can be described in parallel and added to a library later.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyhedra.geometry import moved
from polyhedra.solid import Polyhedron
from vdn.compile.appearance import appearance_of
from vdn.compile.fragments import Fragment, described_lines, fragments
from vdn.compile.sample import SLIVER, Sampled, model_of, sample_views
from vdn.errors import ModelError
from vdn.network.density import BINS, LOG_RATIO, features_of, smooth
from vdn.network.index import filed, in_order
from vdn.network.models import Model
from vdn.network.structure import Structure, canonical, compose, joints
from vdn.network.views import view_directions

RAREST = 0.012  # share of the views that an occurrence must show in
# A plain polyhedron has at most so many lines, so small a share of other straight edges, and no fillet deeper than
# this share of its diameter.
FEW_LINES, DETAIL, SHARP = 60, 0.005, 0.003
PARALLEL = np.cos(np.radians(1.5))


class ViewDescription(NamedTuple):
    """One structure in one object. The fields are those of a node."""

    densities: np.ndarray
    prior: float
    occurrences: np.ndarray
    shares: np.ndarray


class Description(NamedTuple):
    model: Model
    views: dict[Structure, ViewDescription]
    classes: dict[int, np.ndarray]  # the pairs (m, 2) of its appearance's elements in each class of a relation


def describe(solid: Polyhedron) -> Description:
    count = described_lines(solid)
    model = model_of(solid, count)
    figures = _figures(model) if count else {}
    if is_plain(solid, count) and any(structure.size >= 3 for structure in figures):
        return Description(model, figures, {})
    appearance, pairs = appearance_of(solid)
    if not len(pairs):
        raise ModelError(f"{solid.name}: its views show no lines or arcs for vdn to find it by")
    order = in_order(rows := filed(appearance.seen, pairs))
    classes, firsts = np.unique(rows["number"][order], return_index=True)
    by_class = dict(zip(classes.tolist(), np.split(pairs[order], firsts[1:]), strict=True))
    return Description(replace(model, appearance=appearance), figures, by_class)


def is_plain(solid: Polyhedron, count: int) -> bool:
    """Whether a solid's first `count` lines, which meet at sharp corners, are all that its views show but for bores."""
    lengths = np.linalg.norm(solid.edges[:, 1] - solid.edges[:, 0], axis=1)
    straight = np.bincount(solid.curves)[solid.curves] == 1
    undescribed = lengths[count:][(straight & ~solid.smooth)[count:]].sum()
    rounded = (solid.smooth & solid.convex).any() or solid.slack > SHARP * solid.diameter
    loose = (np.bincount(solid.lines[:count].ravel()) == 1).any()
    return 0 < count <= FEW_LINES and not rounded and not loose and undescribed <= DETAIL * lengths[:count].sum()


def _figures(model: Model) -> dict[Structure, ViewDescription]:
    solid, count = model.solid, model.described
    sampled = sample_views(model)
    weights = view_directions()[1]
    turns = corner_turns(sampled, solid.lines[:count].ravel())

    # A fragment makes one structure for each pattern of turns that it shows.
    found: dict[Structure, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
    for unturned, lines in _by_connection(solid, count).items():
        seen, codes = sampled.seen[lines].all(axis=1), np.zeros((len(lines), len(weights)), np.int32)
        for bit, (a, b) in enumerate(unturned.joints):
            turn = turns[0][turns[1][lines[:, a >> 1] ^ (a & 1), lines[:, b >> 1] ^ (b & 1)]]
            seen &= turn != 0
            codes |= (turn > 0).astype(np.int32) << bit
        for code in np.flatnonzero(np.bincount(codes[seen])).tolist():
            views = seen & (codes == code)
            if (common := views @ weights >= RAREST).any():
                signs = tuple(1 if code >> bit & 1 else -1 for bit in range(len(unturned.joints)))
                structure, maps = canonical(unturned._replace(turns=signs))
                found[structure] += [(lines[common][:, m >> 1] ^ (m & 1), views[common]) for m in np.array(maps)]

    symmetries = line_symmetries(solid, count)
    described = {}
    for structure, rows in found.items():
        lines, views = (np.concatenate(column) for column in zip(*rows, strict=True))
        occurrences, shares = _once_per_class(lines, views @ weights, symmetries)
        prior = float(views.any(axis=0) @ weights)
        described[structure] = ViewDescription(
            _densities(structure, lines, views, sampled, weights), prior, occurrences, shares
        )
    return described


def corner_turns(sampled: Sampled, tails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The turn (pairs, VIEWS) at each pair of directed lines with one tail, 0 where unseen, and each pair's row."""
    a, b = np.nonzero(tails[:, None] == tails)
    rows = np.zeros((len(tails), len(tails)), np.int32)
    rows[a, b] = np.arange(len(a))
    sines = np.sin(sampled.angles[b] - sampled.angles[a])
    seen = sampled.tail_seen[a] & sampled.tail_seen[b] & (abs(sines) > SLIVER)
    return (np.sign(sines) * seen).astype(np.int8), rows


def _by_connection(solid: Polyhedron, count: int) -> dict[Structure, np.ndarray]:
    """The fragments, as rows of directed lines, under what no view changes: their junctions and their parallels."""
    lines = solid.lines[:count]
    directions = solid.corners[lines[:, 1]] - solid.corners[lines[:, 0]]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    classes = [int(row.argmax()) for row in abs(directions @ directions.T) > PARALLEL]
    ends = lines.tolist()

    def structure(fragment: Fragment) -> Structure:
        numbers: dict[int, int] = {}
        elements = tuple(
            (numbers.setdefault(ends[i][0], len(numbers)), numbers.setdefault(ends[i][1], len(numbers)))
            for i in fragment
        )
        kinds = [classes[i] for i in fragment]
        return Structure(elements, (0,) * len(joints(elements)), tuple(map(kinds.index, kinds)))

    groups = defaultdict(list)
    for fragment in fragments(solid.corners, lines):
        form, maps = canonical(structure(fragment))
        if all(form.parallels[a >> 1] != form.parallels[b >> 1] for a, b in form.joints):
            groups[form].append(compose(maps[0], [2 * i for i in fragment]))
    return {form: np.array(rows) for form, rows in groups.items()}


def line_symmetries(solid: Polyhedron, count: int) -> np.ndarray:
    """(s, 2l): where each symmetry takes each directed line. One that takes a line to no other is left out."""
    ends = solid.corners[solid.lines[:count]]
    directed = np.stack([ends, ends[:, ::-1]], axis=1).reshape(-1, 2, 3)
    maps = [np.arange(2 * count)]
    for motion in solid.symmetries[1:]:
        apart = abs(moved(directed, motion)[:, None] - directed).max(axis=(2, 3))
        if apart.min(axis=1).max() < 0.02 * solid.diameter:
            maps.append(apart.argmin(axis=1))
    return np.array(maps)


def _once_per_class(lines: np.ndarray, shares: np.ndarray, symmetries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each set of occurrences that the solid's symmetries exchange, with the whole set's share."""
    keys = (symmetries[:, lines].astype(np.uint64) << 8 * np.arange(lines.shape[1], dtype=np.uint64)).sum(axis=2)
    _, first, classes = np.unique(keys.min(axis=0), return_index=True, return_inverse=True)
    return lines[first].astype(np.int16), np.bincount(classes, shares).astype(np.float32)


def _densities(
    structure: Structure, lines: np.ndarray, views: np.ndarray, sampled: Sampled, weights: np.ndarray
) -> np.ndarray:
    rows, view = np.nonzero(views)
    cells = lines[rows].T * len(weights) + view
    angles, log_lengths = sampled.angles.ravel()[cells], sampled.log_lengths.ravel()[cells]
    counts = []
    for kind, first, second in features_of(structure):
        if kind == "angle":
            position = 1 - abs(abs(angles[second] - angles[first]) / np.pi - 1)
        else:
            position = (log_lengths[second] - log_lengths[first]) / (2 * LOG_RATIO) + 0.5
        counts.append(np.bincount((position * BINS).astype(int).clip(0, BINS - 1), weights[view], BINS))
    return smooth(np.reshape(counts, (-1, BINS)))
