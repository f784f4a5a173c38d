"""A quick renderer, for the thousands of pictures that a fit needs: a z-buffer, shadow maps, print and gloss.

The table is the plane z = 0 of the world.
"""

from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.prints import TILE, TILES, Textures
from polyhedra.jit import lean
from polyhedra.zbuffer import rasterised, weights_at

FINE = 1.5  # samples to a pixel, each way
MAP = 384  # samples across a shadow map


class Body(NamedTuple):
    corners: np.ndarray  # (m, 3, 3) of its triangles, in the world
    normals: np.ndarray  # (m, 3, 3) there
    texels: np.ndarray  # (m, 3, 2) in the atlas
    colour: np.ndarray  # (3,) linear reflectance under the print
    gloss: float  # the share of the light that it mirrors


class Lens(NamedTuple):
    K: np.ndarray
    to_camera: np.ndarray  # (4, 4) from the world
    size: tuple[int, int]

    def projected(self, points: np.ndarray) -> np.ndarray:
        """Column, row and inverse depth, which is linear across a triangle's picture."""
        seen = (points @ self.to_camera[:3, :3].T + self.to_camera[:3, 3]) @ self.K.T
        return np.concatenate([seen[..., :2], np.ones_like(seen[..., :1])], axis=-1) / np.maximum(seen[..., 2:], 1e-6)

    def scaled(self, factor: float) -> Lens:
        K = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]]) @ self.K
        return self._replace(K=K, size=(round(factor * self.size[0]), round(factor * self.size[1])))


@lean
def _interpolate(projected: np.ndarray, shown: np.ndarray, values: np.ndarray, planes: np.ndarray) -> None:
    """Write the triangles' values (m, 3, k) over the planes (k, height, width), with perspective."""
    for y in range(shown.shape[0]):
        for x in range(shown.shape[1]):
            t = shown[y, x]
            if t >= 0:
                a, b, c = weights_at(projected[t], x, y)
                a, b, c = a * projected[t, 0, 2], b * projected[t, 1, 2], c * projected[t, 2, 2]
                for k in range(len(planes)):
                    planes[k, y, x] = (a * values[t, 0, k] + b * values[t, 1, k] + c * values[t, 2, k]) / (a + b + c)


def visible_shares(bodies: list[Body], lens: Lens) -> list[float]:
    """How much of each body's outline is in the frame and not hidden."""
    lens = lens.scaled(0.25)
    (width, height), projected = lens.size, [lens.projected(body.corners) for body in bodies]
    nearest, shares = rasterised(np.concatenate(projected), lens.size)[0], []
    for own in projected:
        alone = rasterised(own + (width, height, 0), (3 * width, 3 * height))[0]
        framed = alone[height:-height, width:-width]
        shares.append(float(((framed > 0) & (framed > 0.999 * nearest)).sum() / max((alone > 0).sum(), 1)))
    return shares


def light(
    bodies: list[Body], lens: Lens, textures: Textures, reach: float, rng: np.random.Generator, shade: float = 1.0
) -> np.ndarray:
    """The light (h, w, 3) that reaches the sensor, from bodies within about `reach` of the world's origin.

    `shade` is the depth of their shadows.
    """
    fine, corners = lens.scaled(FINE), np.concatenate([body.corners for body in bodies])
    projected = fine.projected(corners)
    shown = rasterised(projected, fine.size)[1]
    on_body, rays, eye = shown >= 0, _rays(fine), np.linalg.inv(lens.to_camera)[:3, 3]
    planes = np.zeros((8, *shown.shape), np.float32)
    planes[:2], planes[5] = np.float32(eye[:2, None, None]) - rays[:2] * (float(eye[2]) / np.minimum(rays[2], -1e-3)), 1
    ground = _ground(planes[:2], textures, reach, rng)
    _interpolate(projected, shown, np.concatenate([np.concatenate(body[:3], axis=2) for body in bodies]), planes)
    points, normals = planes[:3], planes[3:6]
    if (worn := rng.choice([0, 0, 0.8, 2.0])) > 0:  # edges that the model has sharp
        for plane in normals:
            np.copyto(plane, cv2.GaussianBlur(plane * on_body, (0, 0), worn), where=on_body)
    normals /= np.sqrt((normals**2).sum(axis=0)) + 1e-9

    lamps = [(_direction(rng), rng.uniform(0, 1) ** 2, rng.choice([0.5, 2, 6, 12])) for _ in range(2)]
    lit = rng.uniform(0.15, 0.6) * (0.7 + 0.3 * normals[2]) * _openness(corners, points, reach, rng) ** shade
    for towards, power, softness in lamps:
        facing = np.maximum(np.tensordot(towards, normals, 1), 0)
        lit += np.float32(power) * facing * (1 - shade + shade * _unshadowed(corners, points, towards, reach, softness))
    picture = ground * np.float32(lit[..., None])

    owner = np.repeat(np.arange(len(bodies)), [len(body.corners) for body in bodies])[shown[on_body]]
    colour, gloss = np.float32([body.colour for body in bodies])[owner], np.float32([b.gloss for b in bodies])[owner]
    ink = cv2.remap(textures.atlas, planes[6], planes[7], cv2.INTER_LINEAR)[on_body]
    normal, ray = normals[:, on_body].T, rays[:, on_body].T
    cosine = np.einsum("ij,ij->i", normal, ray)[:, None]
    mirrored = np.clip(ray - 2 * cosine * normal, -1, 1)
    room = 0.3 + 0.2 * np.sin(mirrored @ np.float32(rng.normal(0, 3, 3))) * np.sin(3 * mirrored[:, 2])
    room += sum(4 * power * np.exp(rng.uniform(5, 40) * (mirrored @ towards - 1)) for towards, power, _ in lamps)
    diffuse = (colour * (1 - ink[:, 3:]) + ink[:, :3]) * lit[on_body][:, None]
    picture[on_body] = diffuse * (1 - gloss[:, None]) + (gloss * room * np.sqrt(lit[on_body]))[:, None]
    return cv2.resize(picture, lens.size, interpolation=cv2.INTER_AREA)


def texels_of(corners: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Where in the atlas triangles lie, in their model's frame. Each of six directions spans one of the `tiles`."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    axis, low, high = abs(normals).argmax(axis=1), corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    tile = tiles[2 * axis + (normals[np.arange(len(axis)), axis] > 0)]
    within = np.take_along_axis((corners - low) / (high - low), (axis[:, None, None] + (1, 2)) % 3, axis=2)
    return 1 + within * (TILE - 3) + TILE * np.c_[tile % TILES, tile // TILES][:, None]


def _rays(lens: Lens) -> np.ndarray:
    x, y = np.arange(lens.size[0], dtype=np.float32), np.arange(lens.size[1], dtype=np.float32)[:, None]
    rays = np.stack([a * x + b * y + c for a, b, c in np.float32(lens.to_camera[:3, :3].T @ np.linalg.inv(lens.K))])
    return rays / np.sqrt((rays**2).sum(axis=0))


def _direction(rng: np.random.Generator) -> np.ndarray:
    towards = np.r_[rng.normal(0, 0.7, 2), 1]
    return np.float32(towards / np.linalg.norm(towards))


def _ground(places: np.ndarray, textures: Textures, reach: float, rng: np.random.Generator) -> np.ndarray:
    """The table's reflectance at these places (2, h, w), and past its edges that of a backdrop."""
    table, backdrop = (textures.grounds[i] for i in rng.integers(len(textures.grounds), size=2))
    turn, side = rng.uniform(0, 7), len(table)
    x, y = np.tensordot(np.float32([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) / reach, places, 1)
    span = side / rng.uniform(2.5, 6)
    ground = cv2.remap(table, x * span + side / 2, y * span + side / 2, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    behind = cv2.resize(backdrop[: side * 3 // 4], ground.shape[1::-1]) * np.float32(rng.uniform(0.1, 1))
    np.copyto(ground, behind, where=(np.maximum(abs(x), abs(y)) > rng.uniform(0.8, 2.5))[..., None])
    return ground * np.float32(rng.choice([0.1, 0.5, 1, 1]) * rng.uniform(0.5, 1, 3) ** rng.choice([0.2, 1.5]))


def _seen_from(corners: np.ndarray, points: np.ndarray, towards: np.ndarray, reach: float) -> tuple[np.ndarray, ...]:
    """A map of heights towards a lamp, over the table's plane, and the points' places and heights in it."""
    shear = np.float32(np.array([[1, 0, -towards[0] / towards[2]], [0, 1, -towards[1] / towards[2]], [0, 0, 1]]))
    shear, middle = shear * np.float32(MAP / 3.5 / reach), np.float32([MAP / 2, MAP / 2, 0])
    heights = np.maximum(rasterised(corners @ shear.T + middle, (MAP, MAP))[0], 0)
    return heights, *(np.tensordot(shear, points, 1) + middle[:, None, None])


def _unshadowed(corners: np.ndarray, points: np.ndarray, towards: np.ndarray, reach: float, soft: float) -> np.ndarray:
    """A variance shadow map, whose blur gives the penumbra."""
    heights, x, y, z = _seen_from(corners, points, towards, reach)
    mean, square = (cv2.remap(cv2.GaussianBlur(m, (0, 0), soft), x, y, cv2.INTER_LINEAR) for m in (heights, heights**2))
    variance = np.maximum(square - mean**2, 0) + 1
    return variance / (variance + np.maximum(mean - z, 0) ** 2)


def _openness(corners: np.ndarray, points: np.ndarray, reach: float, rng: np.random.Generator) -> np.ndarray:
    """How much of the sky a point sees: less where the surroundings stand above it."""
    (heights, x, y, z), radius = _seen_from(corners, points, np.array([0, 0, 1]), reach), rng.uniform(1.5, 8)
    above = cv2.remap(cv2.GaussianBlur(heights, (0, 0), radius), x, y, cv2.INTER_LINEAR) - z
    return 1 - 0.7 * np.tanh(np.maximum(above, 0) / np.float32(3 * radius + 8))
