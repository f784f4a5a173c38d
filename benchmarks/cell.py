"""Path tracing a robot's cell: shiny and black parts on a worn bench, under a room's lights, through a real sensor."""

from typing import Any

import cv2
import mitsuba as mi
import numpy as np
import trimesh
from trimesh import Trimesh

from benchmarks.faults import developed
from benchmarks.render import shape, table_texture

BENCHES = "perforated", "slotted", "belt", "wood", "plain"


def photograph(
    meshes: list[Trimesh], sensor: dict[str, Any], one_material: float, rng: np.random.Generator
) -> np.ndarray:
    """A picture (h, w, 3), uint8."""
    texture = {"type": "bitmap", "raw": True, "bitmap": mi.Bitmap(bench(rng))}
    scene = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": 4},
        "sensor": sensor,
        "room": {
            "type": "envmap",
            "bitmap": mi.Bitmap(room(rng)),
            "to_world": mi.ScalarTransform4f().rotate((1, 0, 0), 90),
        },
        "table": {
            "type": "rectangle",
            "to_world": mi.ScalarTransform4f().rotate((0, 0, 1), rng.uniform(0, 90)).scale(520),
            "bsdf": {"type": "diffuse", "reflectance": texture},
        },
    }
    common = finish(rng) if rng.random() < one_material else None
    for i, mesh in enumerate(meshes):
        creased = trimesh.graph.smooth_shade(mesh, np.radians(20), facet_minarea=60)
        scene[f"solid{i}"] = shape(creased, {"type": "twosided", "both": common or finish(rng)}, smooth=True)
    return developed(np.array(mi.render(mi.load_dict(scene))), rng, blur=(0.5, 1.1), exposure=(0.5, 0.9))


def bench(rng: np.random.Generator, size: int = 1024) -> np.ndarray:
    """Linear reflectance (size, size, 3), with scratches."""
    kind, pitch = rng.choice(BENCHES), int(rng.integers(28, 60))
    image = 255 * table_texture("wood" if kind == "wood" else "plain", rng, size) ** (1 / 2.2)
    image = np.uint8(image * (rng.uniform((0.2, 0.3, 0.25), (0.3, 0.55, 0.4)) if kind == "belt" else 1))
    for u in range(0, size, pitch):
        if kind == "slotted" and u // pitch % 2:
            image[u : u + 7] //= 4
        for v in range(0, size, pitch) if kind == "perforated" else ():
            cv2.circle(image, (u, v), pitch // 9, (25, 25, 25), cv2.FILLED, cv2.LINE_AA)
    scratched = image.copy()
    for start in rng.integers(0, size, (150, 2)):
        end, grey = np.int32(start + rng.normal(0, 35, 2)), int(rng.integers(255))
        cv2.line(scratched, start.tolist(), end.tolist(), (grey, grey, grey), 1, cv2.LINE_AA)
    return np.float32((0.75 * image + 0.25 * scratched) / 255) ** 2.2


def room(rng: np.random.Generator) -> np.ndarray:
    """What shiny parts reflect: dim walls, windows and strip lights."""
    walls = np.float32(rng.uniform(0.1, 0.6, (8, 16, 1)) * rng.uniform(0.85, 1, (8, 16, 3)))
    light = cv2.resize(walls, (256, 128), interpolation=cv2.INTER_NEAREST)
    for x, y, width, height in rng.integers((0, 4, 6, 3), (240, 44, 50, 14), (rng.integers(2, 6), 4)):
        light[y : y + height, x : x + width] = rng.uniform(4, 16)
    return light


def finish(rng: np.random.Generator) -> dict[str, Any]:
    """Metal, or black, white or coloured plastic."""
    kind = rng.choice(4, p=(0.4, 0.2, 0.15, 0.25))
    if kind == 0:
        tint = {"type": "rgb", "value": (rng.uniform(0.45, 0.9) * rng.uniform(0.88, 1, 3)).tolist()}
        return {"type": "roughconductor", "alpha": rng.uniform(0.12, 0.3), "specular_reflectance": tint}
    greys = rng.uniform(0.02, 0.05), rng.uniform(0.6, 0.9)
    colour = np.full(3, greys[kind - 1]) if kind < 3 else rng.uniform(0.3, 0.9) * rng.uniform(0.15, 1, 3)
    reflectance = {"type": "rgb", "value": colour.tolist()}
    return {"type": "roughplastic", "alpha": rng.uniform(0.2, 0.45), "diffuse_reflectance": reflectance}
