"""Examples for the screen of lines and arcs: which of a picture's lie along the edges of its parts."""

import numpy as np
from scipy.spatial import KDTree

import vdn
from benchmarks.descent import Examples
from benchmarks.truth import Shot
from polyhedra.visibility import visible_edges
from vdn.picture.elements import elements_of
from vdn.picture.setting import settings_of
from vdn.picture.view import Level, View

NEAR, TURN = 2.5, 3.5  # pixels to an edge; and the pixels that a radian of the doubled angle is worth
OF_LINE, OF_ARC, VISIBLE = 0.8, 0.55, 0.3  # shares: of an element that must lie so near, and of a part that counts
ALONG = (np.arange(12) + 0.5) / 12
LONGEST = 2000  # points of an edge


def element_examples(library: vdn.Library, shot: Shot) -> Examples:
    level = View.of(shot.picture, shot.camera).levels[0]
    elements = elements_of(level.scene, level.arcs)
    centre, axis, roundness = (elements[name][:, None] for name in ("centre", "axis", "roundness"))
    cos, sin = np.cos(2 * np.pi * ALONG), np.sin(2 * np.pi * ALONG)
    points = centre + axis * np.where(roundness, cos + 1j * roundness * sin, 2 * ALONG - 1)
    tangents = axis * np.where(roundness, 1j * roundness * cos - sin, 1)
    apart = KDTree(_on_edges(library, shot, level)).query(_oriented(points, tangents), distance_upper_bound=NEAR)[0]
    right = (apart < NEAR).mean(axis=1) > np.where(elements["roundness"], OF_ARC, OF_LINE)
    measured = settings_of(elements, level.scene.joined, level.pixels, level.commonness)
    return Examples(measured, right, np.arange(len(right)))


def _on_edges(library: vdn.Library, shot: Shot, level: Level) -> np.ndarray:
    """`_oriented` points, a pixel apart."""
    edges = [np.empty((0, 3))]
    for model, pose, visible in shot.objects:
        if visible >= VISIBLE and model in library.solids:
            edges.append(pose.apply(visible_edges(library.solids[model], -pose.R.T @ pose.t).reshape(-1, 3)))
    tails, heads = (
        (((shot.camera.project(np.concatenate(edges)) + 0.5) / level.scale - 0.5) @ (1, 1j)).reshape(-1, 2)
    ).T
    counts = np.minimum(abs(heads - tails), LONGEST).astype(int) + 1
    edge = np.repeat(np.arange(len(counts)), counts)
    along = (np.arange(len(edge)) - (counts.cumsum() - counts)[edge] + 0.5) / counts[edge]
    return _oriented(tails[edge] + (heads - tails)[edge] * along, (heads - tails)[edge])


def _oriented(points: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    doubled = TURN * (tangents / (abs(tangents) + 1e-9)) ** 2
    return np.stack([points.real, points.imag, doubled.real, doubled.imag], axis=-1)
