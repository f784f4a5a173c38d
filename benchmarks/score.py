"""Score a BOP results file against a data set's reference poses.

    python -m benchmarks.score DATASET RESULTS.csv [--coarse] [--misses]

A detection is correct when it names the right model and, up to the model's symmetries, no
vertex is more than 5 px from where it should project (MSPD, at an image width of 640) nor more
than 0.2 diameters from where it should be in space (MSSD). --coarse asks only for 15 px, or 0.15
of the object's size in the image if that is less: it is for unrefined peers and for photographs
whose reference poses are approximate.
Recall counts objects that are at least half visible; finding a more hidden one is neither a hit
nor a false alarm. A second detection of one object is a false alarm.
"""

import argparse
import csv
import json
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from numpy.typing import ArrayLike
from PIL import Image
from scipy.spatial.transform import Rotation

from benchmarks.dataset import model_path, picture_path, read, scenes, symmetries

Found = tuple[float, int, np.ndarray]  # score, object id and 4×4 pose
Fit = tuple[float, float, float, float]  # as `errors` gives it


def motion(rotation: ArrayLike, translation: ArrayLike) -> np.ndarray:
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = np.reshape(rotation, (3, 3)), translation
    return result


@cache
def model(dataset: Path, obj_id: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Homogeneous hull vertices (4, n), symmetries (s, 4, 4) and the diameter."""
    info = read(dataset / "models" / "models_info.json")[obj_id]
    points = trimesh.load_mesh(model_path(dataset, obj_id)).convex_hull.vertices
    points = points[:: 1 + len(points) // 300]
    return np.c_[points, np.ones(len(points))].T, symmetries(info), info["diameter"]


def rigid(pose: np.ndarray) -> bool:
    rotation = pose[:3, :3]
    return (
        np.isfinite(pose).all()
        and np.allclose(rotation.T @ rotation, np.eye(3), atol=1e-3)
        and np.linalg.det(rotation) > 0
    )


def errors(dataset: Path, obj_id: int, found: np.ndarray, true: np.ndarray, K: np.ndarray) -> Fit:
    """MSPD in pixels, MSSD in diameters, rotation in degrees, translation as a share of range."""
    points, group, diameter = model(dataset, obj_id)
    poses = true @ group
    ours, theirs = (found @ points)[:3], (poses @ points)[:, :3]

    def project(p: np.ndarray) -> np.ndarray:
        return (K @ p)[..., :2, :] / p[..., 2:, :]

    in_image = np.linalg.norm(project(ours) - project(theirs), axis=1).max(axis=1)
    in_space = np.linalg.norm(ours - theirs, axis=1).max(axis=1)
    best = in_space.argmin()
    turn = Rotation.from_matrix(found[:3, :3].T @ poses[best, :3, :3]).magnitude()
    shift = np.linalg.norm(ours.mean(1) - theirs[best].mean(1)) / np.linalg.norm(theirs[best].mean(1))
    return in_image.min(), in_space[best] / diameter, np.degrees(turn), shift


def read_results(results: Path) -> tuple[dict[tuple[int, int], list[Found]], list[float]]:
    """The detections by (scene, image), and the seconds of each image that has any."""
    found, seconds = defaultdict(list), {}
    with open(results, newline="") as file:
        rows = csv.DictReader(file)
        if not rows.fieldnames:
            raise SystemExit(f"{results}: no header")
        for row in rows:
            key = int(row["scene_id"]), int(row["im_id"])
            seconds[key] = float(row["time"])
            if not (np.isfinite(float(row["score"])) and seconds[key] >= 0):
                raise SystemExit(f"{results}: bad score or time for {key}")
            pose = motion(np.array(row["R"].split(), float), np.array(row["t"].split(), float))
            found[key].append((float(row["score"]), int(row["obj_id"]), pose))
    return found, list(seconds.values())


def claim(
    dataset: Path, obj_id: int, pose: np.ndarray, left: dict[int, Any], K: np.ndarray, pixel: float, coarse: bool
) -> tuple[int | None, Fit]:
    """Which of the objects `left` a detection has found, if any, and its errors against the nearest."""
    near = [
        (errors(dataset, obj_id, pose, motion(o["cam_R_m2c"], o["cam_t_m2c"]), K), i)
        for i, o in left.items()
        if o["obj_id"] == obj_id and rigid(pose)
    ]
    if not near:
        return None, (np.inf,) * 4
    fit, index = min(near)
    size = K[0, 0] * model(dataset, obj_id)[2] / left[index]["cam_t_m2c"][2]
    right = fit[0] < min(15 * pixel, 0.15 * size) if coarse else fit[0] < 5 * pixel and fit[1] < 0.2
    return index if right else None, fit


def score(dataset: Path, results: Path, coarse: bool = False) -> tuple[dict[str, float], list[str]]:
    """The figures of a results file, and a line for each miss and false alarm."""
    found, seconds = read_results(results)
    verdicts, fits, misses, targets, images = [], [], [], 0, 0
    for scene in scenes(dataset):
        cameras, truth = read(scene / "scene_camera.json"), read(scene / "scene_gt.json")
        info = read(scene / "scene_gt_info.json") if (scene / "scene_gt_info.json").exists() else None
        for image, objects in truth.items():
            with Image.open(picture_path(scene, image)) as picture:
                pixel = picture.width / 640
            wanted = [not info or info[image][i]["visib_fract"] >= 0.5 for i in range(len(objects))]
            K, left = np.reshape(cameras[image]["cam_K"], (3, 3)), dict(enumerate(objects))
            for confidence, obj_id, pose in sorted(found.pop((int(scene.name), image), []), key=lambda d: -d[0]):
                index, fit = claim(dataset, obj_id, pose, left, K, pixel, coarse)
                if index is None:
                    verdicts.append((confidence, False))
                    where = f"{scene.name}/{image}"
                    misses.append(
                        f"{where}: false obj {obj_id}, score {confidence:.3f}, {fit[0]:.1f} px from its nearest"
                    )
                    continue
                del left[index]
                if wanted[index]:
                    verdicts.append((confidence, True))
                    fits.append(fit)
            misses += [f"{scene.name}/{image}: missed obj {o['obj_id']}" for i, o in left.items() if wanted[i]]
            targets, images = targets + sum(wanted), images + 1
    if found:
        raise SystemExit(f"{results}: the data set has no (scene, image) {min(found)}")
    return {"images": images, **summarise(verdicts, fits, targets, seconds)}, misses


def summarise(
    verdicts: list[tuple[float, bool]], fits: list[Fit], targets: int, seconds: list[float]
) -> dict[str, float]:
    # Ties put false alarms first, so that a constant score earns no ranking.
    right = np.array([ok for _, ok in sorted(verdicts, key=lambda v: (-v[0], v[1]))], bool)
    hits = np.cumsum(right)
    precision = hits / np.arange(1, len(right) + 1)
    median = np.median(fits, axis=0) if fits else [np.nan] * 4
    figures = {
        "targets": targets,
        "false_alarms": int((~right).sum()),
        "recall": right.sum() / max(targets, 1),
        "precision": precision[-1] if len(right) else 1.0,
        "recall_at_precision_95": hits[precision >= 0.95].max(initial=0) / max(targets, 1),
        "average_precision": np.maximum.accumulate(precision[::-1])[::-1][right].sum() / max(targets, 1),
        "median_px": median[0],
        "median_degrees": median[2],
        "median_range_percent": 100 * median[3],
        "median_seconds": np.median(seconds) if seconds else np.nan,
    }
    return {name: value if isinstance(value, int) else round(float(value), 4) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--coarse", action="store_true")
    parser.add_argument("--misses", action="store_true", help="list every miss and false alarm")
    args = parser.parse_args()
    summary, faults = score(args.dataset, args.results, args.coarse)
    print(*(faults if args.misses else []), json.dumps(summary), sep="\n")


if __name__ == "__main__":
    main()
