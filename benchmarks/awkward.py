"""Scenes as awkward as real photographs, as a BOP data set: printed, dented, packed, very near and very small parts.

    python -m benchmarks.awkward {boxes,groceries,parts,relatives,studio,designs,hardware,stock,grilles} OUT --seed 7

They are rasterised, in a twentieth of the time of those in `benchmarks.scenes`.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation
from trimesh import Trimesh

from benchmarks import faults, raster, solids, workshop
from benchmarks.prints import FINISHES, Textures, textures
from benchmarks.raster import Body, Lens
from benchmarks.writing import Part, write_models, write_picture, write_truth
from polyhedra.render import corner_normals
from polyhedra.zbuffer import rasterised
from vdn import Pose

SIZE, DIAMETER = (640, 480), 100.0  # of a picture, and of a usual part
GRID = 160  # cells across the map of heights that parts are dropped on
STRANGERS = 24


class Recipe(NamedTuple):
    pixels: tuple[float, float]  # the least and most across a usual part
    finishes: tuple[float, ...]  # the chances of the `FINISHES`
    untrue: tuple[float, ...]  # a scene takes one of these standard deviations of its parts' stretch
    packed: float  # the share of scenes that are a tray or a stack
    staged: bool = False  # a few parts, well lit on a bare backdrop, as an inspection station shows them


BOXES = Recipe((40, 420), (0.2, 0.15, 0.15, 0.5), (0.003, 0.01, 0.02), 0.15)
GROCERIES = Recipe((90, 280), (0.0, 0.0, 0.1, 0.9), (0.005, 0.012), 0.1)
PLAIN = Recipe((45, 380), (0.55, 0.25, 0.15, 0.05), (0.001, 0.004, 0.012), 0.15)
DETAILED = Recipe((80, 260), (0.65, 0.3, 0.05, 0.0), (0.003, 0.008), 0.05)
STUDIO = Recipe((40, 330), (0.9, 0.1, 0.0, 0.0), (0.0005, 0.002, 0.005), 0.2, staged=True)
KINDS = {
    "boxes": (solids.cartons, BOXES),
    "groceries": (solids.cartons, GROCERIES),
    "parts": (solids.machined_parts, PLAIN),
    "relatives": (solids.relatives, PLAIN),
    "studio": (solids.simple_parts, STUDIO),
    **{kind: (getattr(workshop, kind), DETAILED) for kind in ("designs", "hardware", "stock", "grilles")},
}


class Shape(NamedTuple):
    """A mesh, ready to be put in many scenes."""

    corners: np.ndarray
    normals: np.ndarray
    downs: np.ndarray  # the normals of its hull's faces, and the share of each
    shares: np.ndarray

    @classmethod
    def of(cls, mesh: Trimesh) -> Shape:
        hull, normals = mesh.convex_hull, corner_normals(np.array(mesh.vertices), np.array(mesh.faces))
        return cls(np.array(mesh.triangles), normals, np.array(hull.face_normals), hull.area_faces / hull.area)

    def turned(self, tumbled: bool, rng: np.random.Generator) -> np.ndarray:
        down = rng.normal(size=3) if tumbled else self.downs[rng.choice(len(self.downs), p=self.shares)]
        return (Rotation.from_euler("z", rng.uniform(0, 7)) * Rotation.align_vectors((0, 0, -1), down)[0]).as_matrix()


def dropped(shapes: list[Shape], reach: float, piled: float, rng: np.random.Generator) -> list[Pose]:
    """Each falls where there is room, or on the others."""
    heights, poses, scale = np.zeros((GRID, GRID), np.float32), [], GRID / (2 * reach + 2 * DIAMETER)
    for shape in shapes:
        on_top = rng.random() < piled
        R = shape.turned(on_top and rng.random() < 0.6, rng)
        corners = shape.corners @ R.T
        for _ in range(1 if on_top else 12):
            place = rng.uniform(-reach, reach, 2) * 0.8
            mapped = (corners + np.r_[place, 0]) * (scale, scale, 1) + (GRID / 2, GRID / 2, 0)
            lift = max((heights + rasterised(mapped * (1, 1, -1), heights.shape)[0]).max(), -mapped[..., 2].min())
            if lift <= 0.1 - mapped[..., 2].min():
                break
        heights = np.maximum(heights, rasterised(mapped, heights.shape)[0] + np.float32(lift))
        poses.append(Pose(R, np.r_[place, lift]))
    return poses


def packed(shape: Shape, rng: np.random.Generator) -> list[Pose]:
    """Copies in rows, and perhaps in two layers, from flush to a finger apart."""
    R, gap = shape.turned(False, rng), rng.choice([0.7, 3, rng.uniform(3, 15)])
    R[:2] = trimesh.bounds.oriented_bounds_2D(shape.corners.reshape(-1, 3) @ R[:2].T)[0][:2, :2] @ R[:2]
    R[0] *= np.sign(np.linalg.det(R))
    points, counts = shape.corners.reshape(-1, 3) @ R.T, rng.integers((2, 1, 1), (5, 4, 3))
    cells = np.argwhere(np.ones(counts)) - np.r_[(counts[:2] - 1) / 2, 0]
    places = cells * (np.ptp(points, axis=0) + (gap, gap, 0.3)) - (0, 0, points[:, 2].min())
    return [
        Pose(R, place + np.r_[rng.normal(0, gap / 6, 2), 0]) for place in places if rng.random() < 0.93 - place[2] / 300
    ]


def material(recipe: Recipe, rng: np.random.Generator) -> tuple[np.ndarray, float, np.ndarray]:
    """A colour, a gloss, and a tile of the atlas for each of six sides."""
    tiles = rng.choice(list(FINISHES.values())[rng.choice(len(FINISHES), p=recipe.finishes)], 6)
    tiles = tiles[rng.integers(2, size=6)] if recipe is GROCERIES else tiles  # a brand keeps to its colours
    greys = [np.full(3, rng.uniform(*span)) for span in ((0.015, 0.06), (0.1, 0.5), (0.6, 0.9))]
    colour = [*greys, rng.uniform(0.3, 0.9) * rng.uniform(0.2, 1, 3) ** 2][rng.choice([0, 1, 2, 3, 3, 3])]
    return colour, rng.choice([0, 0.02, 0.06, rng.uniform(0.3, 0.9) * (tiles[0] not in FINISHES["packaging"])]), tiles


def lens_at(pixels: float, nearest: float, rng: np.random.Generator) -> Lens:
    focal, elevation = rng.uniform(420, 1200), rng.uniform(20, 90)
    R = Rotation.from_euler("ZXZ", (rng.normal(0, 12), 90 + elevation, rng.uniform(0, 360)), degrees=True).as_matrix()
    K = np.array([[focal, 0, SIZE[0] / 2 + rng.normal(0, 8)], [0, focal, SIZE[1] / 2 + rng.normal(0, 8)], [0, 0, 1]])
    return Lens(K, Pose(R, (0, 0, max(focal * DIAMETER / pixels, nearest)) - R @ (0, 0, 25)).matrix, SIZE)


def scene(
    recipe: Recipe, models: list[list[Shape]], strangers: list[Shape], surfaces: Textures, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, list[Part]]:
    """A picture, its camera matrix, and the parts in it. Each model is given as the shapes that it really has."""
    low, high = np.log(recipe.pixels)
    pixels, untrue = float(np.exp(low + (high - low) * rng.beta(1.6, 1.6))), rng.choice(recipe.untrue)
    reach, is_packed = max(DIAMETER * 260 / pixels - 50, 10), rng.random() < recipe.packed and pixels < 200
    count = int(np.clip((reach / 55) ** 2 * rng.uniform(0.5, 3), 1, 20) + rng.random())
    count = min(count, rng.choice([1, 1, 2, 4])) if recipe.staged else count
    kinds, known = rng.integers(len(models), size=rng.choice([1, 3, 20])), rng.choice([0.3, 0.6, 0.9])
    numbers = [int(rng.choice(kinds)) if rng.random() < known or not i else None for i in range(count)]
    shapes = [(options := strangers if n is None else models[n])[rng.integers(len(options))] for n in numbers]
    if is_packed and recipe.staged and rng.random() < 0.6:
        shapes[0] = models[(box := int(rng.integers(2)))][0]
        numbers[0] = box
    if is_packed and (poses := packed(shapes[0], rng)):
        numbers, shapes = numbers[:1] * len(poses), shapes[:1] * len(poses)
    else:
        poses = dropped(shapes, reach, rng.choice([0, 0, 0.2, 0.6]), rng)
    common, bodies = material(recipe, rng) if rng.random() < (0.7 if is_packed else 0.3) else None, []
    for shape, pose in zip(shapes, poses, strict=True):
        colour, gloss, tiles = common or material(recipe, rng)
        corners = shape.corners * (1 + rng.normal(0, untrue, 3)) @ pose.R.T + pose.t
        bodies.append(Body(corners, shape.normals @ pose.R.T, raster.texels_of(shape.corners, tiles), colour, gloss))
    lens = lens_at(pixels, 20 + max(np.linalg.norm(b.corners, axis=2).max() for b in bodies), rng)
    if recipe.staged:
        backdrop = surfaces._replace(grounds=[np.full((8, 8, 3), rng.uniform(0.1, 0.7), np.float32)])
        light = raster.light(bodies, lens, backdrop, 2 * reach + DIAMETER, rng, shade=rng.choice([0, 0.3, 1]))
        light = light.mean(axis=2, keepdims=True).repeat(3, axis=2) if rng.random() < 0.6 else light
        exposure = tuple(np.array([0.35, 1.0]) * np.percentile(light, 98) / np.percentile(light, 99.95))
    else:
        light, exposure = raster.light(bodies, lens, surfaces, reach + DIAMETER, rng), (0.3, 1.6)
    picture = faults.developed(
        faults.warped(light, 0.25 * untrue * pixels, pixels / 2, rng), rng, blur=(0.3, 1.0), exposure=exposure
    )
    shown = zip(numbers, poses, raster.visible_shares(bodies, lens), strict=True)
    return picture, lens.K, [Part(n, lens.to_camera @ pose.matrix, share) for n, pose, share in shown if n is not None]


def as_made(mesh: Trimesh, recipe: Recipe) -> list[Shape]:
    """A box's edges are more or less round."""
    radii = [r for r in (0.7, 1.5, 3) if recipe in (BOXES, GROCERIES) and 5 * r < mesh.extents.min()]
    return [Shape.of(m) for m in (mesh, *(solids.to_mesh(workshop.pillow(mesh.extents, r)) for r in radii))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--images", type=int, default=20)
    args = parser.parse_args()
    (family, recipe), rng = KINDS[args.kind], np.random.default_rng([args.seed, 3])
    meshes, surfaces = family(rng), textures(rng)
    write_models(args.out, meshes, recipe is DETAILED)
    makers = solids.stranger, solids.stranger, solids.grocery, workshop.design if recipe is DETAILED else solids.grocery
    strangers = [Shape.of(makers[i % len(makers)](rng)) for i in range(STRANGERS)]
    models, truth = [as_made(mesh, recipe) for mesh in meshes.values()], []
    for image in range(args.images):
        picture, K, parts = scene(recipe, models, strangers, surfaces, np.random.default_rng([args.seed, 4, image]))
        write_picture(args.out, image, picture)
        truth.append((K, parts))
    write_truth(args.out, truth)


if __name__ == "__main__":
    main()
