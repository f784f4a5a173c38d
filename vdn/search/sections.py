"""The rivals of a long section. Its long edges fit as well when it is slid along them, or turned about them."""

import itertools

import numpy as np

from vdn.network.models import Shapes
from vdn.pose.nearness import poses_agree
from vdn.score.hypothesis import Hypothesis

SLENDER, LONG = 0.6, 0.7  # the breadth of a section, at most; and its longest edge in diameters, at least
APART = 3.0  # pixels within which two poses would refine to one
# The turns of a rod that lies along z: end for end, and about itself by quarters.
TURNS = [
    np.array([[np.cos(a), -np.sin(a), 0], [np.sin(a), np.cos(a), 0], [0, 0, 1]]) * (1, flip, flip)
    for a, flip in itertools.product(np.radians(range(0, 360, 90)), (1, -1))
]


def slid_and_turned(shapes: Shapes, found: Hypothesis) -> list[np.ndarray]:
    """Other poses that fill the same place, or that have an end where the segments along it end."""
    solid, rows = found.solid, slice(*shapes.edge_start[found.solid : found.solid + 2])
    if shapes.breadth[solid] > SLENDER or not len(found.explained):
        return []
    vectors = shapes.edges[rows, 1] - shapes.edges[rows, 0]
    lengths = np.linalg.norm(vectors, axis=1)
    if lengths.max() < LONG:
        return []
    along, across = vectors[lengths.argmax()] / lengths.max(), shapes.normals[rows][lengths.argmax(), 0]
    axes = np.array([across, np.cross(along, across), along])
    corners = shapes.vertices[slice(*shapes.vertex_start[solid : solid + 2])] @ axes.T
    low, high = corners.min(axis=0), corners.max(axis=0)
    (R, t), middle, camera = (found.pose[:, :3], found.pose[:, 3]), (low + high) / 2 @ axes, found.level.pixels.camera

    # Where the ray through each end of a segment passes nearest to the section's axis, from its middle.
    rays = camera.rays(found.level.scene.tails.reshape(-1, 2, 2)[found.explained].reshape(-1, 2))
    square = np.cross(np.cross(rays, R @ along), rays)
    reached = -(square @ (R @ middle + t)) / (square @ R @ along + 1e-9)
    half, poses = (high[2] - low[2]) / 2, [found.pose]
    for slide, turn in itertools.product((0, reached.min() + half, reached.max() - half), TURNS):
        turned = R @ axes.T @ turn @ axes
        pose = np.c_[turned, t + R @ (middle + slide * along) - turned @ middle]
        if abs(slide) < 1 and not any(poses_agree(shapes, solid, other, pose, camera, APART) for other in poses):
            poses.append(pose)
    return poses[1:]
