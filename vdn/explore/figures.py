"""Line drawings: an example that satisfies a 2D model, as in Figure 2 of the network paper, and a solid's sketch.

Points are complex numbers, x + iy with y down.
"""

import itertools

import networkx as nx
import numpy as np
from scipy.linalg import null_space

from polyhedra import Polyhedron, visible_edges
from vdn.network.density import BINS, bin_edges
from vdn.network.graph import SPECIALIZES_TO
from vdn.network.models import Model
from vdn.network.structure import Structure
from vdn.network.views import view_directions

OCCURRENCES, GUESSES = 3, 1500  # tried for each figure
WRONG = 10.0  # only a figure with a wrong turn has less merit than minus this
SIDE = 100  # drawings are fitted into a square of this size


def example(graph: nx.MultiDiGraph, node: str) -> np.ndarray:
    """(junctions, 2): the most legible of some real views of a structural node, or of guesses if it has no solid."""
    held, structure = graph.nodes[node], graph.nodes[node]["structure"]
    family = (graph.nodes[n] for _, n, kind in graph.out_edges(node, data="kind") if kind == SPECIALIZES_TO)
    commonest = sorted((own for own in family if len(own["shares"])), key=lambda own: -own["shares"].max())
    for nearness in (0.0, 0.5):  # a few structures show only under perspective
        views = [_views(structure, graph.graph["objects"], own, nearness) for own in commonest[:OCCURRENCES]]
        candidates = np.concatenate(views) if views else _guesses(structure)
        with np.errstate(all="ignore"):
            merit = _legibility(structure, candidates) + 0.03 * _typicality(held, candidates)
        merit = np.nan_to_num(merit, nan=-np.inf)
        if merit.max() > -WRONG:
            break
    best = candidates[merit.argmax()]
    ends = best[np.array(structure.elements)]
    longest = max(ends[:, 1] - ends[:, 0], key=abs)
    return _fitted(best * np.conj(longest) * (1 if structure.size > 1 else 1 - 1j))


def sketch(solid: Polyhedron) -> np.ndarray:
    """(k, 2, 2): the solid's visible edges from above one corner."""
    direction = np.array([0.55, -0.7, 0.46])
    return _fitted(visible_edges(solid, solid.centre + 20 * solid.diameter * direction) @ _screens(direction[None])[0])


def _screens(directions: np.ndarray) -> np.ndarray:
    """For each direction to the eye, the vector whose dot product with a point is its picture."""
    right = np.cross((0.0, 0.0, 1.0), directions)
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    return right + 1j * np.cross(right, directions)


def _views(structure: Structure, models: dict[str, Model], own: dict, nearness: float) -> np.ndarray:
    """A specialization's commonest occurrence from every view, at 1 / `nearness` diameters."""
    solid, lines = models[own["object"]].solid, own["occurrences"][own["shares"].argmax()]
    corners = np.empty(len(structure.degrees), int)
    for (tail, head), line in zip(structure.elements, lines, strict=True):
        corners[[tail, head]] = solid.lines[line >> 1, [line & 1, 1 - (line & 1)]]
    directions, points = view_directions()[0], (solid.corners[corners] - solid.centre).T / solid.diameter
    return _screens(directions) @ points / (1 - nearness * directions @ points)


def _guesses(structure: Structure) -> np.ndarray:
    """Random figures whose parallels are parallel and whose rings close."""
    rng, ends = np.random.default_rng(0), np.array(structure.elements)
    incidence = np.eye(len(structure.degrees))[ends[:, 1]] - np.eye(len(structure.degrees))[ends[:, 0]]
    directions = np.exp(2j * np.pi * rng.random((GUESSES, structure.size)))[:, structure.parallels]
    lengths = rng.choice((-1, 1), directions.shape) * rng.lognormal(0, 0.3, directions.shape)
    if len(rings := null_space(incidence.T).T):  # a ring closes if Σ ±length · direction = 0
        closure = np.concatenate([rings * directions.real[:, None], rings * directions.imag[:, None]], axis=1)
        lengths -= (np.linalg.pinv(closure) @ closure @ lengths[..., None])[..., 0]
    return lengths * directions @ np.linalg.pinv(incidence).T


def _legibility(structure: Structure, points: np.ndarray) -> np.ndarray:
    """How far junctions keep from other lines, less a penalty for each crossing, flat corner and wrong turn."""
    ends = np.array(structure.elements)
    tails, along = points[:, ends[:, 0]], points[:, ends[:, 1]] - points[:, ends[:, 0]]
    local = (points[:, None] - tails[..., None]) / along[..., None]  # each junction, with an element from 0 to 1
    gaps = abs(local - local.real.clip(0, 1)) * abs(along)[..., None]
    gaps[:, np.arange(len(ends))[:, None], ends] = np.inf
    merit = np.minimum(gaps.min(axis=(1, 2)) / abs(points - points.mean(axis=1, keepdims=True)).max(axis=1), 0.6)
    for i, j in itertools.combinations(range(len(ends)), 2):
        if not set(ends[i]) & set(ends[j]):
            merit -= (local[:, i, ends[j]].imag.prod(axis=1) < 0) & (local[:, j, ends[i]].imag.prod(axis=1) < 0)
            sine = abs(np.sin(np.angle(along[:, j] / along[:, i])))  # lines should seem parallel only if they are
            merit -= 2 * sine if structure.parallels[i] == structure.parallels[j] else np.maximum(0.3 - sine, 0)
    for (a, b), turn in zip(structure.joints, structure.turns, strict=True):
        sine = np.sin(np.angle(along[:, b >> 1] / along[:, a >> 1])) * (-1) ** (a + b)
        merit -= 2 * WRONG * (sine * turn < 0) + np.maximum(0.55 - abs(sine), 0)
    return merit


def _typicality(held: dict, points: np.ndarray) -> np.ndarray:
    """The mean log density of each figure's features."""
    ends = np.array(held["structure"].elements)
    along, total = points[:, ends[:, 1]] - points[:, ends[:, 0]], np.zeros(len(points))
    for (kind, first, second), masses in zip(held["features"], held["densities"], strict=True):
        log = np.log(along[:, second] / along[:, first])  # ln s + iα
        total += np.log(
            BINS * masses[np.digitize(abs(log.imag) if kind == "angle" else log.real, bin_edges(kind)[1:-1])]
        )
    return total / max(len(held["features"]), 1)


def _fitted(points: np.ndarray) -> np.ndarray:
    xy = np.stack([points.real, points.imag], axis=-1)
    if not xy.size:
        return xy.astype(int)
    low, high = xy.reshape(-1, 2).min(axis=0), xy.reshape(-1, 2).max(axis=0)
    return np.rint(SIDE * ((xy - (low + high) / 2) / ((high - low).max() or 1) + 0.5)).astype(int)
