"""Pictures of overlapping paper cut-outs, after the three tests of the grouping paper, and their scores.

    python -m benchmarks.cutouts make OUT --seed 7
    vdn outlines OUT/test2/models.json OUT/test2 --json > results.jsonl
    python -m benchmarks.cutouts score OUT/test2 results.jsonl

Each test's folder holds models.json, five pictures and truth.json. Needs the `benchmarks` extra.
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

# Outlines in the library, outlines in a picture, and how far from its centre they may lie
TESTS = {"test1": (6, 6, 130), "test2": (16, 8, 150), "test3": (16, 16, 235)}
CORNERS = [(6, 9)] * 5 + [(10, 14)] * 6 + [(15, 19)] * 3 + [(20, 31)] * 2  # the paper's have 6 to 31
PICTURES = 5
SIZE = 720
TOLERANCE = 5.0  # pixels: a detection is correct when no corner is further from its true place

Pose = tuple[float, np.ndarray]


def posed(points: ArrayLike, angle: float, t: ArrayLike) -> np.ndarray:
    return np.asarray(points) @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] + np.asarray(t)


def cut_out(rng: np.random.Generator, fewest: int, most: int) -> np.ndarray:
    """The corners (n, 2) of a union of random convex parts, with n in the given range."""
    while True:
        parts = []
        for _ in range(rng.integers(2, 3 + most // 4)):
            turn = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(3, 8)))
            points = np.c_[np.cos(turn), np.sin(turn)] * rng.uniform(30, 75, 2)
            parts.append(shapely.Polygon(posed(points, rng.uniform(0, 7), rng.uniform(-42, 42, 2))))
        shape = shapely.union_all(parts).simplify(4)
        if shape.geom_type == "Polygon" and not shape.interiors and shape.area > 6000:
            ring = np.array(shape.exterior.coords)
            shortest = np.linalg.norm(np.diff(ring, axis=0), axis=1).min()
            if fewest <= len(ring) - 1 <= most and shortest > 7 and shape.minimum_clearance > 4:
                return (ring[:-1] - ring[:-1].mean(0)).round(2)


def scatter(models: list[np.ndarray], spread: float, rng: np.random.Generator) -> tuple[list[Pose], list[float]]:
    """Poses that leave each piece at least half of its perimeter, and the share that each is left."""
    poses: list[Pose] = []
    tries = 0
    while len(poses) < len(models):
        tries += 1
        trial = [*poses, (rng.uniform(-np.pi, np.pi), SIZE / 2 + rng.uniform(-spread, spread, 2))]
        shapes = [shapely.Polygon(posed(model, *pose)) for model, pose in zip(models, trial, strict=False)]
        border = shapely.union_all(shapes).boundary.buffer(0.01)
        seen = [shape.exterior.intersection(border).length / shape.length for shape in shapes]
        if min(seen) >= 0.5:
            poses = trial
        elif tries > 600:  # the pieces so far leave no room
            poses, tries = [], 0
    return poses, seen


def photograph(pieces: Iterable[np.ndarray], rng: np.random.Generator, fine: int = 4) -> np.ndarray:
    """Black polygons under uneven light, with blur and noise, as uint8 (SIZE, SIZE). Takes fine² samples a pixel."""
    rows, columns = (np.mgrid[: SIZE * fine, : SIZE * fine].astype(np.float32) + 0.5) / fine - 0.5
    paper = shapely.union_all([shapely.Polygon(piece) for piece in pieces])
    ink = shapely.contains_xy(paper, columns, rows).reshape(SIZE, fine, SIZE, fine).mean((1, 3))
    light = cv2.resize(rng.uniform(170, 230, (3, 3)), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    image = cv2.GaussianBlur(light * (1 - 0.85 * ink), (0, 0), 0.9) + rng.normal(0, 2.5, ink.shape)
    return np.clip(image.round(), 0, 255).astype(np.uint8)


def make(out: Path, seed: int) -> None:
    """Write the three tests into folders of `out`."""
    rng = np.random.default_rng(seed)
    library = {f"piece_{i + 1}": cut_out(rng, *size) for i, size in enumerate(rng.permutation(CORNERS))}
    for test, (known, shown, spread) in TESTS.items():
        names, truth = list(library)[:known], {}
        (out / test).mkdir(parents=True, exist_ok=True)
        for image in (f"{number}.jpg" for number in range(PICTURES)):
            chosen = rng.choice(names, shown, replace=False).tolist()
            poses, seen = scatter([library[name] for name in chosen], spread, rng)
            picture = photograph([posed(library[name], *pose) for name, pose in zip(chosen, poses, strict=True)], rng)
            cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tofile(out / test / image)
            truth[image] = [
                {"model": name, "angle": angle, "t": t.tolist(), "visible": round(share, 2)}
                for name, (angle, t), share in zip(chosen, poses, seen, strict=True)
            ]
        (out / test / "models.json").write_text(json.dumps({name: library[name].tolist() for name in names}))
        (out / test / "truth.json").write_text(json.dumps(truth))


def true_pieces(test: Path) -> dict[str, dict[str, np.ndarray]]:
    """For each picture's name, the corners (n, 2) of each piece in it."""
    models, truth = (json.loads((test / name).read_bytes()) for name in ("models.json", "truth.json"))
    return {
        image: {piece["model"]: posed(models[piece["model"]], piece["angle"], piece["t"]) for piece in pieces}
        for image, pieces in truth.items()
    }


def score(test: Path, results: Iterable[dict[str, Any]]) -> dict[str, float]:
    """Means a picture, as in the paper's Figure 16, of the lines that `vdn outlines --json` prints."""
    models = json.loads((test / "models.json").read_bytes())
    by_image = {Path(result["image"]).name: result for result in results}
    rows = []
    for image, left in true_pieces(test).items():
        false = 0
        for found in by_image[image]["detections"]:
            name = found["model"]
            corners = posed(models[name], found["angle"], found["t"])
            if name in left and np.linalg.norm(corners - left[name], axis=1).max() < TOLERANCE:
                del left[name]
            else:
                false += 1
        rows.append((false, len(left), by_image[image]["stats"]["nodes_explored"]))
    means = np.mean(rows, axis=0).round(2).tolist()
    return dict(zip(("false_positives", "false_negatives", "nodes_explored"), means, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    maker, scorer = verbs.add_parser("make"), verbs.add_parser("score")
    maker.add_argument("out", type=Path)
    maker.add_argument("--seed", type=int, default=7)
    scorer.add_argument("test", type=Path)
    scorer.add_argument("results", type=Path)
    args = parser.parse_args()
    if args.verb == "make":
        make(args.out, args.seed)
    else:
        print(json.dumps(score(args.test, map(json.loads, args.results.read_bytes().splitlines()))))


if __name__ == "__main__":
    main()
