"""Look-alikes: the views from which one object shows just the edges that another could show.

One camera cannot see scale, so two objects are compared under similarities. An *aspect* is the set of lines that a
view shows. Aspects with equal moments propose the similarity; a view is alike if it shows no edge that differs.
Solids of revolution have no lines: those of like proportions are compared with their axes lined up.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from polyhedra.distances import nearest_segments, unturned
from polyhedra.solid import Polyhedron
from polyhedra.visibility import showing
from vdn.network.models import Model
from vdn.network.views import view_directions
from vdn.query.variants import Difference, variants
lazy from vdn.api.library import Library

TOLERANCE = 0.01  # of the diameter: a pixel or two, for a part of the usual size in the picture
SPACING = 0.02  # of the diameter, between the points that are compared along an edge
DISTANCE = 6.0  # diameters from the eye


class LookAlike(NamedTuple):
    first: str
    second: str
    share: float
    """Of the first's views, those from which it could be the second."""
    scale: float
    """The second's size over the first's, in the commonest such views. Knowing the distance tells them apart."""
    directions: np.ndarray
    """(k, 3) those views, from the first's centre towards the eye, in its own frame."""
    difference: Difference | None = None
    """Where the two differ, if that is by one small feature."""


class _Similarity(NamedTuple):
    """x -> scale R x + t."""

    scale: float
    R: np.ndarray
    t: np.ndarray

    def apply(self, points: np.ndarray) -> np.ndarray:
        return self.scale * points @ self.R.T + self.t


def look_alikes(library: Library, least: float = 0.1) -> list[LookAlike]:
    """The ordered pairs of objects that cannot be told apart from at least this share of the first's views.

    Those that differ by one small feature are listed whatever their share, since a thumb or a shadow can hide it.

    >>> confusable = vdn.query.look_alikes(library)
    """
    models = [library.frozen.model(i) for i in range(len(library.solids))]
    found = {pair[:2]: pair for pair in _search(models, least, None)}
    directions, weights = view_directions()
    for i, j, motion, difference in variants([model.solid for model in models]):
        first, second = models[i].solid, models[j].solid
        alike = _views_alike(first, second, _Similarity(1.0, motion[:3, :3], motion[:3, 3]), directions)
        pair = LookAlike(first.name, second.name, round(float(alike @ weights), 9), 1.0, directions[alike])
        found[pair[:2]] = found.get(pair[:2], pair)._replace(difference=difference)
    return sorted(found.values(), key=_rank)


def ambiguous_views(library: Library, name: str) -> list[LookAlike]:
    """What an object could be taken for from any view. That may be itself, in a pose that no symmetry gives.

    >>> doubtful = vdn.query.ambiguous_views(library, "wedge")
    """
    models = [library.frozen.model(i) for i in range(len(library.solids))]
    return _search(models, 0.0, library.frozen.solid_number(name))


def _search(models: list[Model], least: float, only: int | None) -> list[LookAlike]:
    found = [*_by_aspects(models, least, only), *_by_axes([model.solid for model in models], least, only)]
    return sorted(found, key=_rank)


def _rank(pair: LookAlike) -> tuple[float, str, str]:
    return -pair.share, pair.first, pair.second


def _by_axes(solids: list[Polyhedron], least: float, only: int | None) -> Iterator[LookAlike]:
    directions, weights = view_directions()
    profiles = {i: unturned(s.vertices - s.centre, s.spin) for i, s in enumerate(solids) if s.spin.any()}
    sizes = {i: np.array([2 * p[:, 0].max(), np.ptp(p[:, 1])]) / solids[i].diameter for i, p in profiles.items()}
    for i, j in itertools.permutations(profiles, 2):
        if only not in (None, i) or abs(sizes[i] - sizes[j]).max() > 2 * TOLERANCE:
            continue
        first, second, alike = solids[i], solids[j], np.zeros(len(weights), bool)
        scale = second.diameter / first.diameter
        ours, theirs = (solids[k].centre + _middle(profiles[k][:, 1]) * solids[k].spin for k in (i, j))
        for way in (1, -1):
            R = _rotation(first.spin[None], way * second.spin[None])
            alike |= _views_alike(first, second, _Similarity(scale, R, theirs - scale * R @ ours), directions)
        if alike.any() and (total := float(alike @ weights)) >= least - 1e-9:
            yield LookAlike(first.name, second.name, round(total, 9), scale, directions[alike])


def _middle(values: np.ndarray) -> float:
    return float(values.min() + values.max()) / 2


def _by_aspects(models: list[Model], least: float, only: int | None) -> list[LookAlike]:
    if not models:
        return []
    masks, shares, moments = zip(*map(_aspects, models), strict=True)
    aspects = [(owner, mask) for owner, some in enumerate(masks) for mask in some]
    share, tree = np.concatenate(shares), KDTree(np.concatenate(moments))
    asked = [a for a, (owner, _) in enumerate(aspects) if only in (None, owner)]
    proposed: dict[tuple[int, int], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for a, near in zip(asked, tree.query_ball_point(tree.data[asked], 2.5 * TOLERANCE, np.inf), strict=True):
        for b in near:
            if only is not None or aspects[a][0] != aspects[b][0]:
                proposed[aspects[a][0], aspects[b][0]][a].append(b)

    found = []
    directions, weights = view_directions()
    for (i, j), pairs in proposed.items():
        if share[list(pairs)].sum() < least / 2:  # not all of it: a line that is half hidden blurs an aspect
            continue
        first, second = models[i].solid, models[j].solid
        alike, best = np.zeros(len(weights), bool), (0.0, 1.0)
        tried = [first.symmetries if i == j else np.empty((0, 4, 4))]  # a symmetry leaves no doubt
        for a in sorted(pairs, key=lambda a: -share[a]):
            for b in pairs[a]:
                for motion in _similarities(_corners(first, aspects[a][1]), _corners(second, aspects[b][1])):
                    if not alike.all() and _is_new(motion, first, second, tried):
                        alike |= (views := _views_alike(first, second, motion, directions))
                        best = max(best, (float(views @ weights), motion.scale))
            if alike.all():
                break
        if alike.any() and (total := float(alike @ weights)) >= least - 1e-9:
            found.append(LookAlike(first.name, second.name, round(total, 9), best[1], directions[alike]))
    return found


def _aspects(model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct aspects (a, l), their shares of the views, and moments of their lines that no similarity changes."""
    shown = model.aspects
    packed = np.packbits(shown, axis=1)
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    enough = shown[first].sum(axis=1) >= 3
    masks, shares = shown[first[enough]], np.bincount(which, view_directions()[1])[enough]
    ends = model.solid.corners[model.solid.lines[: shown.shape[1]]] - model.solid.centre
    middles, along = ends.mean(axis=1), ends[:, 1] - ends[:, 0]
    lengths, count = np.linalg.norm(along, axis=1), masks.sum(axis=1)
    weights = masks * lengths / (masks @ lengths)[:, None]
    # A line's second moment is m mᵀ + d dᵀ / 12, for its middle m and its vector d.
    second = middles[:, :, None] * middles[:, None] + along[:, :, None] * along[:, None] / 12
    mean = weights @ middles
    variances = np.linalg.eigvalsh(np.tensordot(weights, second, 1) - mean[:, :, None] * mean[:, None]).clip(0)
    extremes = (
        np.where(masks, lengths, np.inf).min(axis=1, initial=np.inf),
        (masks * lengths).max(axis=1, initial=0) / 2,
    )
    reach = (masks * np.linalg.norm(middles - mean[:, None], axis=2)).max(axis=1, initial=0)
    sizes = np.column_stack([np.sqrt(variances), masks @ lengths / count, weights @ lengths, reach, *extremes])
    return masks, shares, np.c_[count, sizes / np.sqrt(variances.sum(axis=1, keepdims=True))]


def _corners(solid: Polyhedron, aspect: np.ndarray) -> np.ndarray:
    return solid.corners[np.unique(solid.lines[: len(aspect)][aspect])]


def _similarities(ours: np.ndarray, theirs: np.ndarray) -> Iterator[_Similarity]:
    """Those that take one set of corners onto another. Two far corners fix each."""
    if len(ours) != len(theirs):
        return
    a, b = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    scale = float(np.linalg.norm(b) / np.linalg.norm(a))
    a, radii = a * scale, np.linalg.norm(b, axis=1)
    slack, far = 4 * TOLERANCE * radii.max(), a[np.linalg.norm(a, axis=1).argmax()]
    anchors = np.array([far, a[np.linalg.norm(np.cross(a, far), axis=1).argmax()]])
    span = np.linalg.norm(anchors[0] - anchors[1])
    for i, j in itertools.product(*(np.flatnonzero(abs(radii - np.linalg.norm(p)) < slack) for p in anchors)):
        if abs(np.linalg.norm(b[i] - b[j]) - span) < slack:
            apart = np.linalg.norm((a @ _rotation(anchors, b[[i, j]]).T)[:, None] - b, axis=2)
            if apart.min(axis=1).max() < slack:
                R = _rotation(a, b[apart.argmin(axis=1)])
                yield _Similarity(scale, R, theirs.mean(axis=0) - scale * R @ ours.mean(axis=0))


def _rotation(points: np.ndarray, onto: np.ndarray) -> np.ndarray:
    U, _, Vt = np.linalg.svd(onto.T @ points)
    return U * (1, 1, np.linalg.det(U @ Vt)) @ Vt


def _is_new(motion: _Similarity, first: Polyhedron, second: Polyhedron, tried: list[np.ndarray]) -> bool:
    """Whether a similarity is none of those tried, up to the second's symmetries. If so, it joins them."""
    matrix = np.r_[np.c_[motion.scale * motion.R, motion.t], [[0, 0, 0, 1]]]
    frame = np.c_[first.centre + first.diameter / 2 * np.eye(4, 3), np.ones(4)].T
    if (abs((np.concatenate(tried) - matrix) @ frame).max(axis=(1, 2)) < 2 * TOLERANCE * second.diameter).any():
        return False
    tried.append(second.symmetries @ matrix)
    return True


def _views_alike(first: Polyhedron, second: Polyhedron, motion: _Similarity, directions: np.ndarray) -> np.ndarray:
    eyes, size = first.centre + DISTANCE * first.diameter * directions, first.diameter
    back = (second.edges - motion.t) @ motion.R / motion.scale
    alike = np.ones(len(eyes), bool)
    _rule_out(first, back, size, eyes, alike)
    _rule_out(second, motion.apply(first.edges), size * motion.scale, motion.apply(eyes), alike)
    return alike


def _rule_out(solid: Polyhedron, others: np.ndarray, size: float, eyes: np.ndarray, alike: np.ndarray) -> None:
    """Clear the views that show a stretch of the solid's edges where the other solid has none."""
    along = solid.edges[:, 1] - solid.edges[:, 0]
    steps = np.ceil(np.linalg.norm(along, axis=1) / (SPACING * size)).astype(int).clip(1, 200)
    edge = np.repeat(np.arange(len(steps)), steps)
    fractions = (np.arange(len(edge)) - (np.cumsum(steps) - steps)[edge] + 0.5) / steps[edge]
    points = solid.edges[edge, 0] + fractions[:, None] * along[edge]
    ours = points
    if solid.spin.any():  # the facets of two rounds need not line up
        ours, others = unturned(points - solid.centre, solid.spin), unturned(others - solid.centre, solid.spin)
    differs = nearest_segments(ours, np.ascontiguousarray(others))[0] > TOLERANCE * size
    points, edge = points[differs], edge[differs]
    local = solid.normals[edge], solid.convex[edge], solid.smooth[edge]
    alike[alike] = showing(solid, points, *local, eyes[alike]).sum(axis=1) < 2
