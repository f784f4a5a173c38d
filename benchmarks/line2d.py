"""OpenCV's LINE-2D (cv2.linemod, colour gradients only) as a peer on a BOP-format data set.

    python -m benchmarks.line2d DATASET RESULTS.csv --cache DIR [--images N] [--range NEAR FAR]

Templates are rendered over all orientations and over the range of the reference poses' depths
(or --range, in mm, which a set without objects needs). They take features from inner creases as
well as the outline. Poses are not refined, so score them with benchmarks.score --coarse too.
Times are CPU seconds on one thread; an image's time leaves out loading the templates.

cv2.linemod is in opencv-contrib-python-headless, which clashes with the OpenCV that vdn installs. So run this in an
environment of its own, made with `pip install --group line2d` (pip 25.1 or later).
"""

import argparse
import csv
import hashlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks.dataset import model_path, picture_path, read, scenes, symmetries

# By class: the object's id, its centroid, and a row a template: R (9), origin (2), distance, width and height.
Templates = dict[str, tuple[int, np.ndarray, np.ndarray]]

FEATURES, STRONG = 63, 20  # per template (OpenCV allows no more), and their least gradient
FINE = 3  # supersampling of the renderings


def new_detector(weak: float = 10, spread: Sequence[int] = (4, 8)) -> Any:
    return cv2.linemod.Detector([cv2.linemod.ColorGradient.create(weak, FEATURES, STRONG)], list(spread))


def viewpoints(info: dict[str, Any], step: float) -> list[np.ndarray]:
    """Rotations whose viewing directions and their symmetric twins cover the sphere as a grid of this step would."""
    group = symmetries(info)[:, :3, :3]
    directions = trimesh.creation.icosphere(5).vertices.view(np.ndarray)
    covered, views = np.full(len(directions), -1.0), []
    while covered.min() < np.cos(np.radians(step) / 2**0.5):
        view = directions[covered.argmin()]
        covered = np.maximum(covered, (group @ view @ directions.T).max(0))
        views.append(trimesh.geometry.align_vectors(view, (0, 0, 1))[:3, :3])
    return views


def render(mesh: trimesh.Trimesh, rotation: np.ndarray, distance: float, focal: float) -> np.ndarray:
    """Faces coloured by their normals, and edges in a fourth channel. The mesh's origin is the central pixel."""
    points, normals = mesh.vertices @ rotation.T + (0, 0, distance), mesh.face_normals @ rotation.T
    pixels = focal * points[:, :2] / points[:, 2:]
    side = 2 * int(np.linalg.norm(pixels, axis=1).max() + 8) + 1
    middle = (side * FINE - 1) / 2
    rays = (np.arange(side * FINE, dtype=np.float32) - middle) / (focal * FINE)
    image, nearness = np.zeros((len(rays), len(rays), 3), np.uint8), np.zeros((len(rays), len(rays)), np.float32)
    for face, normal in zip(np.asarray(mesh.faces), normals, strict=True):
        offset = normal @ points[face[0]]
        if offset < -1e-6:
            corners = pixels[face] * FINE + middle
            (x0, y0), (x1, y1) = corners.min(0).astype(int), corners.max(0).astype(int) + 2
            inside = cv2.fillConvexPoly(
                np.zeros((y1 - y0, x1 - x0), np.uint8), np.int32(np.round((corners - (x0, y0)) * 16)), 1, shift=4
            )
            a, b, c = np.float32(normal / offset)
            plane = np.minimum(a * rays[x0:x1] + (b * rays[y0:y1, None] + c), np.float32(1 / points[face, 2].min()))
            inside &= plane > nearness[y0:y1, x0:x1]
            cv2.copyTo(plane, inside, nearness[y0:y1, x0:x1])
            image[y0:y1, x0:x1][inside > 0] = 155 + 100 * normal * (1, 1, -1)
    image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    edges = cv2.dilate(cv2.Canny(image, 60, 60, L2gradient=True), np.ones((2, 2), np.uint8))
    return np.dstack([image, edges])


def train(
    mesh: trimesh.Trimesh, views: list[np.ndarray], distance: float, focal: float, step: float, path: Path
) -> None:
    """Save one model's templates at one distance, and for each its rotation, origin and size."""
    detector, rows, start = new_detector(), [], time.process_time()
    for view in views:
        picture = render(mesh, view, distance, focal)
        middle = (len(picture) - 1) / 2
        for angle in np.linspace(0, 360, round(360 / step), endpoint=False):
            warp = cv2.getRotationMatrix2D((middle, middle), angle, 1)
            turned = cv2.warpAffine(picture, warp, picture.shape[:2])
            left, top, width, height = cv2.boundingRect(cv2.extractChannel(turned, 3))
            left, top = max(left - 6, 0), max(top - 6, 0)
            crop = turned[top : top + height + 12, left : left + width + 12]
            # OpenCV takes features from the rim of the mask, so a mask of thin lines admits the creases.
            index, (x, y, width, height) = detector.addTemplate(
                [cv2.cvtColor(crop, cv2.COLOR_BGRA2BGR)], path.name, np.uint8(crop[..., 3] > 100)
            )
            if index >= 0:
                rotation = np.r_[warp[:, :2] @ view[:2], view[2:]]
                rows.append([*rotation.ravel(), middle - left - x, middle - top - y, distance, width, height])
    detector.writeClasses(str(path.parent / "%s.yml.gz"))
    np.savez(path, rows=np.float32(rows), seconds=time.process_time() - start)


def load(detector: Any, args: argparse.Namespace, focal: float) -> Templates:
    """Fill the detector from the cache, training what it lacks."""
    near, far = np.round(np.log(args.range) / np.log(args.scale_step)).astype(int)
    library, size, seconds = {}, 0, 0.0
    for obj_id, info in read(args.dataset / "models" / "models_info.json").items():
        file = model_path(args.dataset, obj_id)
        mesh, views = trimesh.load_mesh(file), viewpoints(info, args.step)
        centre = mesh.centroid.copy()  # which every symmetry leaves in place
        mesh.apply_translation(-centre)
        digest = hashlib.sha1(
            file.read_bytes() + repr((info, focal, args.step, FEATURES, STRONG)).encode()
        ).hexdigest()[:8]
        for distance in args.scale_step ** np.arange(near, far + 1):
            path = args.cache / f"obj{obj_id}_{digest}_{distance:.0f}"
            if not path.with_suffix(".npz").exists():
                train(mesh, views, distance, focal, args.step, path)
            detector.readClasses([path.name], str(args.cache / "%s.yml.gz"))
            with np.load(path.with_suffix(".npz")) as saved:
                library[path.name], seconds = (obj_id, centre, saved["rows"]), seconds + saved["seconds"]
            size += sum(part.stat().st_size for part in args.cache.glob(path.name + ".*"))
    count = f"{detector.numTemplates()} templates at {far - near + 1} distances"
    print(f"{count}, trained in {seconds:.0f} s, cache {size / 1e6:.0f} MB", flush=True)
    return library


def detect(
    detector: Any, library: Templates, image: np.ndarray, K: np.ndarray, threshold: float, overlap: float
) -> Iterator[tuple[int, float, np.ndarray, np.ndarray]]:
    """Yield (obj_id, score, R, t), best first, dropping matches whose boxes overlap a better one's."""
    tile = np.lcm.reduce([detector.getT(level) << level for level in range(detector.pyramidLevels())])
    image = cv2.copyMakeBorder(image, 0, -image.shape[0] % tile, 0, -image.shape[1] % tile, cv2.BORDER_REPLICATE)
    matches = detector.match([image], threshold)[0][:200_000]
    rows = np.reshape([library[m.class_id][2][m.template_id] for m in matches], (-1, 14))
    low = np.reshape([(m.x, m.y) for m in matches], (-1, 2))
    high, area = low + rows[:, 12:], rows[:, 12:].prod(1)
    left = np.lexsort((-area, [-m.similarity for m in matches]))
    while len(left):
        best = left[0]
        shared = (np.minimum(high[left], high[best]) - np.maximum(low[left], low[best])).clip(0).prod(1)
        left = left[shared < overlap * np.minimum(area[left], area[best])]
        obj_id, centre, _ = library[matches[best].class_id]
        ray = np.linalg.solve(K, [*(low[best] + rows[best, 9:11]), 1])
        # Templates are rendered on the optical axis. Off it, the same view is a turned pose, and looks larger.
        rotation = Rotation.align_vectors([ray], [(0, 0, 1)])[0].as_matrix() @ rows[best, :9].reshape(3, 3)
        yield (
            obj_id,
            matches[best].similarity / 100,
            rotation,
            ray * rows[best, 11] * np.linalg.norm(ray) ** 0.5 - rotation @ centre,
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--images", type=int, help="match only the first so many")
    parser.add_argument("--range", type=float, nargs=2, metavar=("NEAR", "FAR"))
    parser.add_argument("--step", type=float, default=15, help="degrees between views and between turns in the image")
    parser.add_argument("--scale-step", type=float, default=1.1, help="ratio between distances")
    parser.add_argument("--threshold", type=float, default=85, help="least similarity, in percent")
    parser.add_argument("--spread", type=int, nargs=2, default=(4, 8), help="T at full and at half size")
    parser.add_argument("--weak", type=float, default=10, help="least gradient in the image")
    parser.add_argument("--overlap", type=float, default=0.6, help="share of the smaller box that suppresses a match")
    args = parser.parse_args()
    if not args.range:
        depths = [
            o["cam_t_m2c"][2]
            for scene in scenes(args.dataset)
            for objects in read(scene / "scene_gt.json").values()
            for o in objects
        ]
        args.range = (min(depths), max(depths)) if depths else parser.error("a set without objects needs --range")
    return args


def main() -> None:
    args = parse_arguments()
    cv2.setNumThreads(1)
    args.cache.mkdir(parents=True, exist_ok=True)
    images = [
        (scene, image, np.reshape(camera["cam_K"], (3, 3)))
        for scene in scenes(args.dataset)
        for image, camera in read(scene / "scene_camera.json").items()
    ][: args.images]
    detector, times = new_detector(args.weak, args.spread), []
    library = load(detector, args, float(images[0][2][0, 0]))
    with open(args.results, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["scene_id", "im_id", "obj_id", "score", "R", "t", "time"])
        for scene, image, K in images:
            picture = cv2.imread(str(picture_path(scene, image)))
            start = time.process_time()
            found = list(detect(detector, library, picture, K, args.threshold, args.overlap))
            times.append(time.process_time() - start)
            for obj_id, score, *pose in found:
                writer.writerow(
                    [
                        int(scene.name),
                        image,
                        obj_id,
                        f"{score:.4f}",
                        *(" ".join(f"{v:.6f}" for v in part.ravel()) for part in pose),
                        f"{times[-1]:.3f}",
                    ]
                )
    print(f"{len(times)} images, median {np.median(times):.2f} s, longest {max(times):.2f} s")


if __name__ == "__main__":
    main()
