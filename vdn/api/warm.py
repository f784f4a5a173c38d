"""Loading the kernels before a process's first search, so that its time and its time-out are those of any other."""

import threading

import cv2
import numpy as np

from vdn.api.find import find
from vdn.camera import Camera
from vdn.network.arrays import Frozen
from vdn.search.options import Options

_lock = threading.Lock()
_warm: set[tuple[bool, bool]] = set()  # the kinds of library that are ready: with figures, and with relations


def warm_up(network: Frozen) -> None:
    """Search a sketch of the first model, twice over and overlapping, which takes each kind of step."""
    with _lock:
        kind = network.needs_figures, len(network.index.node) > 0
        if kind in _warm or not network.labels["objects"]:
            return
        shapes, picture = network.shapes, np.zeros((160, 200, 1), np.uint8)
        turned = shapes.vertices[: shapes.vertex_start[1]] @ cv2.Rodrigues(np.array([0.6, 0.7, 0.2]))[0].T
        triangles = turned[shapes.triangles[: shapes.triangle_start[1]]]
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        shades = 150 + 90 * normals @ (0.8, 0.5, 0.3) / (np.linalg.norm(normals, axis=1) + 1e-12)
        for x in (70, 130):
            for i in np.argsort(-triangles[..., 2].mean(axis=1)):
                if normals[i, 2] < 0:
                    cv2.fillConvexPoly(picture, (110 * triangles[i, :, :2] + (x, 80)).astype(np.int32), (shades[i],))
        find(network, picture, Camera.from_focal(4000, (200, 160)), Options(threads=1, budget=300, max_detections=2))
        _warm.add(kind)
