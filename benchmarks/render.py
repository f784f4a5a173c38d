"""Path tracing a table-top scene with Mitsuba. Lengths are millimetres, and the table is the plane z = 0."""

from typing import Any

import cv2
import mitsuba as mi
import numpy as np
from trimesh import Trimesh


def photograph(
    meshes: list[Trimesh],
    sensor: dict[str, Any],
    tables: tuple[str, ...],
    one_material: float,
    printed: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """A picture (h, w, 3), uint8, under a random lamp and sky, with a camera's blur and noise."""
    scene = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": 3},
        "sensor": sensor,
        "sky": {"type": "constant", "radiance": {"type": "rgb", "value": rng.uniform(0.2, 0.5)}},
        "table": {
            "type": "rectangle",
            "to_world": mi.ScalarTransform4f().scale(520),
            "bsdf": {
                "type": "diffuse",
                "reflectance": {
                    "type": "bitmap",
                    "raw": True,
                    "bitmap": mi.Bitmap(table_texture(rng.choice(tables), rng)),
                },
            },
        },
    }
    radius = rng.uniform(60, 500)  # a small lamp throws hard shadows
    scene["lamp"] = {
        "type": "sphere",
        "radius": radius,
        "center": (3000 * direction(rng.uniform(0, 7), np.radians(rng.uniform(35, 75)))).tolist(),
        "emitter": {"type": "area", "radiance": {"type": "rgb", "value": 0.7 * (3000 / radius) ** 2}},
    }
    common = material(rng) if rng.random() < one_material else None
    for i, mesh in enumerate(meshes):
        if printed and rng.random() < printed:
            apart = Trimesh(mesh.triangles.reshape(-1, 3), np.arange(mesh.faces.size).reshape(-1, 3), process=False)
            scene[f"solid{i}"] = shape(apart, print_material(rng), texcoords=face_coordinates(apart, rng))
        else:
            scene[f"solid{i}"] = shape(mesh, common or material(rng))
    light = np.array(mi.render(mi.load_dict(scene)))
    light = cv2.GaussianBlur(light / np.percentile(light, 99.5) * rng.uniform(0.6, 1), (0, 0), rng.uniform(0.4, 0.9))
    image = 255 * np.clip(light, 0, 1) ** (1 / 2.2) + rng.normal(0, rng.uniform(0.5, 2), light.shape)
    return np.clip(image.round(), 0, 255).astype(np.uint8)


def shape(mesh: Trimesh, bsdf: dict[str, Any], smooth: bool = False, **fields: np.ndarray) -> mi.Mesh:
    """Mitsuba's mesh, with flat faces unless it is `smooth` across the vertices that they share."""
    made = mi.Mesh("solid", np.uint32(mesh.faces), np.float32(mesh.vertices), face_normals=not smooth, **fields)
    made.set_bsdf(mi.load_dict(bsdf))
    return made


def sensor(camera: dict[str, Any], to_world: np.ndarray, samples: int) -> dict[str, Any]:
    """Mitsuba's sensor for a BOP camera."""
    width, height = camera["width"], camera["height"]
    margin = 32  # the film is cropped off-centre, which moves the principal point
    crop = [round((side + 2 * margin - 1) / 2 - camera[c]) for side, c in ((width, "cx"), (height, "cy"))]
    return {
        "type": "perspective",
        "fov_axis": "x",
        "far_clip": 1e5,
        "fov": np.degrees(2 * np.arctan((width / 2 + margin) / camera["fx"])),
        "to_world": mi.ScalarTransform4f(to_world @ np.diag([-1, -1, 1, 1])),
        "sampler": {"type": "ldsampler", "sample_count": samples},
        "film": {
            "type": "hdrfilm",
            "width": width + 2 * margin,
            "height": height + 2 * margin,
            "crop_offset_x": crop[0],
            "crop_offset_y": crop[1],
            "crop_width": width,
            "crop_height": height,
        },
    }


def table_texture(kind: str, rng: np.random.Generator, size: int = 1024) -> np.ndarray:
    """Linear reflectance (size, size, 3) of a plain, wood, tiles, print or panes table."""

    def noise(rows: int, columns: int) -> np.ndarray:
        return cv2.resize(rng.random((rows, columns)), (size, size), interpolation=cv2.INTER_CUBIC)

    shade = 0.9 + 0.1 * noise(12, 12)
    if kind == "wood":
        shade = 0.55 + 0.3 * noise(260, 7) + 0.15 * noise(20, 5)
        shade[:: rng.integers(110, 200)] *= 0.35
    if kind == "tiles":
        count = rng.integers(12, 22)
        shade *= cv2.resize(rng.uniform(0.55, 1, (count, count)), (size, size), interpolation=cv2.INTER_NEAREST)
    image = (255 * np.clip(shade[..., None] * rng.uniform(0.35, 0.9) * rng.uniform(0.8, 1, 3), 0, 1)).astype(np.uint8)
    if kind == "panes":  # as of windows, bricks, chessboards and circuit boards
        for _ in range(9):
            corner, pitch, colours = rng.integers(0, size, 2), rng.integers(10, 70, 2), rng.integers(15, 245, (3, 1))
            colours, slant = colours * rng.uniform(0.7, 1, 3), rng.choice([0, 0, 1]) * rng.uniform(-0.8, 0.8)
            fill = rng.choice([1, rng.uniform(0.5, 0.9)])
            for cell in np.ndindex(*rng.integers(3, 12, 2)):
                for inset, colour in ((0, colours[sum(cell) % 2 * (fill == 1)]), (rng.choice([0.15, 0.5]), colours[2])):
                    x, y = ((np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (fill - 2 * inset) + cell + inset) * pitch).T
                    if 2 * inset < fill:
                        cv2.fillConvexPoly(image, np.int32(np.c_[x, y + slant * x] + corner - 150), colour.tolist())
    if kind == "print":
        for _ in range(70):
            at, colour = rng.integers(0, size, 2), rng.integers(30, 245, 3).tolist()
            sheet = cv2.boxPoints((at.tolist(), rng.uniform(25, 190, 2).tolist(), rng.uniform(0, 180)))
            cv2.fillConvexPoly(image, sheet.astype(np.int32), colour, cv2.LINE_AA)
            cv2.putText(
                image,
                f"LOT {rng.integers(1e5)}",
                rng.integers(0, size, 2).tolist(),
                0,
                0.7,
                (20, 20, 20),
                1,
                cv2.LINE_AA,
            )
    return (image / 255).astype(np.float32) ** 2.2


def material(rng: np.random.Generator) -> dict[str, Any]:
    colour = {"type": "rgb", "value": (rng.uniform(0.15, 0.8) * rng.uniform(0.55, 1, 3)).tolist()}
    if rng.random() < 0.2:
        return {"type": "roughconductor", "alpha": rng.uniform(0.3, 0.5), "specular_reflectance": colour}
    return {"type": "roughplastic", "alpha": rng.uniform(0.2, 0.5), "diffuse_reflectance": colour}


def print_material(rng: np.random.Generator, size: int = 512) -> dict[str, Any]:
    """Cardboard printed with panels, patches, strokes and words."""
    image = np.full((size, size, 3), rng.integers(60, 240, 3), np.uint8)
    for _ in range(rng.integers(20, 400)):
        at, reach = rng.integers(0, size, 2), int(rng.choice([8, 20, 60]))
        colour = (rng.integers(20, 250) * rng.uniform(0.5, 1, 3)).tolist()
        outline, kind = np.int32(at + rng.integers(-reach, reach, (5, 2))), rng.integers(5)
        if kind == 0:
            cv2.rectangle(image, outline[0].tolist(), outline[1].tolist(), colour, cv2.FILLED)
        elif kind == 1:
            cv2.ellipse(image, (at.tolist(), rng.uniform(4, 2 * reach, 2).tolist(), rng.uniform(0, 180)), colour, -1)
        elif kind == 2:
            cv2.fillPoly(image, [outline], colour, cv2.LINE_AA)
        elif kind == 3:
            cv2.polylines(image, [outline], False, colour, 2, cv2.LINE_AA)
        else:
            cv2.putText(image, f"No {rng.integers(1e5)}", at.tolist(), 0, rng.uniform(0.4, 1.2), colour, 2, cv2.LINE_AA)
    bitmap = mi.Bitmap((image / 255).astype(np.float32) ** 2.2)
    return {"type": "diffuse", "reflectance": {"type": "bitmap", "raw": True, "bitmap": bitmap}}


def face_coordinates(mesh: Trimesh, rng: np.random.Generator) -> np.ndarray:
    """Texture coordinates for an unwelded mesh, that give each face its own part of the print, square to one edge."""
    normals = mesh.face_normals
    _, first, face = np.unique(normals.round(3) + 0.0, axis=0, return_index=True, return_inverse=True)
    sides = np.diff(mesh.triangles[first], axis=1)
    along = sides[np.arange(len(first)), np.linalg.norm(sides, axis=2).argmin(axis=1)][face]
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    flat = np.einsum("tvk,tak->tva", mesh.triangles, np.stack([along, np.cross(normals, along)], axis=1))
    return np.float32(flat / 200 + rng.random((len(first), 2))[face, None]).reshape(-1, 2)


def direction(azimuth: float, elevation: float) -> np.ndarray:
    return np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
