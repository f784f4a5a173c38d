"""The grouping paper's Figures 16, 18 and 24, measured on our pictures and printed as Markdown tables.

    python -m benchmarks.groper [--cutouts FOLDER... | --seeds N...] [--parts DATASET]

FOLDER is made by benchmarks.cutouts, and DATASET by benchmarks.scenes. Several folders or seeds are pooled.
"""

import argparse
import functools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import polyhedra
from benchmarks import cutouts, dataset
from benchmarks.tables import table
from vdn.group import Groups, Parameters, group_picture, ranked_pairs
from vdn.outlines import Outlines, Settings
from vdn.picture.decode import read_picture

FIRST = 30  # pairs examined for Figure 18
ON_EDGE = 2.5  # pixels

# False positives, false negatives and nodes, at 50% of the perimeter and 3 pixels
FIGURE_16 = {
    "groper": {"test1": (0, 0.8, 14.6), "test2": (0, 1.4, 29.2), "test3": (0.3, 6.7, 499)},
    "searcher": {"test1": (0, 0.2, 19260.6), "test2": (0.4, 0.4, 45911.2), "test3": (0.7, 1, 252420.7)},
}
# Correct pairs among the first 30, correct pairs, pairs
FIGURE_18 = {"test1": (7.2, 19.6, 564.8), "test2": (8.4, 23.6, 1018), "test3": (6.3, 56.3, 4547)}
FIGURE_18_3D = ("5 to 7.5", "45.5 to 59.5", "1,331 to 9,867")
# Nodes in the paper, and what is changed
_ALL = {"occlusions": "circles", "intersection_power": 2, "max_hypotheses": 15, "max_diameter": 150, "max_part": 75}
FIGURE_24: dict[str, tuple[float, dict[str, Any]]] = {
    "Defaults": (30.6, {}),
    "Distances of circles' occlusions": (30.2, {"occlusions": "circles"}),
    "Distance to the intersection squared": (36.2, {"intersection_power": 2}),
    "k = 0": (31.6, {"k": 0}),
    "k = 0.5": (45.8, {"k": 0.5}),
    "15 hypotheses verified": (28.8, {"max_hypotheses": 15}),
    "MaxD = 150": (28.8, {"max_diameter": 150}),
    "MaxP = 75": (29.2, {"max_part": 75}),
    "P(same) = 0.5": (42.2, {"sections": (0.5, 0.25, 0.25)}),
    "P(adjacent) = 0.5": (26.6, {"sections": (0.25, 0.5, 0.25)}),
    "P(not adjacent) = 0.5": (32.0, {"sections": (0.25, 0.25, 0.5)}),
    "Circles, squared, 15, 150, 75 and k = 0.5": (29.0, {**_ALL, "k": 0.5}),
    "No distance": (78.8, {"use_distance": False}),
    "No intersection": (63.6, {"use_intersection": False}),
    "No orientation or intersection": (64.8, {"use_orientation": False}),
    "No grouping constraints": (459.8, {"use_distance": False, "use_orientation": False}),
}


def recognise(tests: Sequence[Path], method: Any = "groper", **changes: Any) -> np.ndarray:
    """Mean false positives, false negatives and nodes a picture, with the search left to run to its end."""
    settings = Settings(max_hypotheses=changes.pop("max_hypotheses", Settings.max_hypotheses), patience=10**9)
    parameters = Parameters.for_picture((cutouts.SIZE, cutouts.SIZE), **changes)
    scores = []
    for test in tests:
        find = functools.partial(Outlines.load(test / "models.json").find, settings=settings, parameters=parameters)
        results = [{"image": path, **find(path, method=method).to_json()} for path in sorted(test.glob("*.jpg"))]
        scores.append(list(cutouts.score(test, results).values()))
    return np.mean(scores, axis=0)


def figure_16(folders: Sequence[Path]) -> None:
    rows, ratios = [], []
    for test in cutouts.TESTS:
        ours = {method: recognise([folder / test for folder in folders], method) for method in FIGURE_16}
        for method, figures in FIGURE_16.items():
            rows.append([test, method.upper(), *np.column_stack([ours[method], figures[test]]).ravel()])
        paper = FIGURE_16["searcher"][test][2] / FIGURE_16["groper"][test][2]
        ratios.append([test, round(ours["searcher"][2] / ours["groper"][2]), round(paper)])
    header = ["Test", "System", "False", "Paper", "Missed", "Paper", "Nodes", "Paper"]
    table("Figure 16: mistakes and nodes a picture", header, rows)
    table("SEARCHER's nodes over GROPER's", ["Test", "Ours", "Paper"], ratios)


def figure_24(folders: Sequence[Path]) -> None:
    rows = []
    for name, (paper, changes) in FIGURE_24.items():
        second, third = (recognise([folder / test for folder in folders], **changes) for test in ("test2", "test3"))
        rows.append([name, second[2], paper, third[2], second[:2].sum() + third[:2].sum()])
    table("Figure 24: nodes a picture", ["Parameters", "test2", "Paper", "test3", "Mistakes in both"], rows)


def large_library(folder: Path) -> None:
    """The third test among 1,000 outlines, and then the first test's pieces as strangers to the others."""
    rng = np.random.default_rng(1000)
    own = Outlines.load(folder / "test3" / "models.json").corners
    sizes = cutouts.CORNERS
    others = {f"other_{i}": cutouts.cut_out(rng, *sizes[i % len(sizes)]) for i in range(1000 - len(own))}
    rows = []
    for name, models, test, perimeter in (
        ("test3, its 16 pieces among others", own | others, "test3", 0.5),
        ("test1, its 6 pieces unknown", dict(list(others.items())[:16]), "test1", 0.5),
        ("test1, its 6 pieces unknown", others, "test1", 0.5),
        ("test1, its 6 pieces unknown", others, "test1", 0.7),
    ):
        outlines = Outlines(models)
        results = [outlines.find(path, Settings(perimeter)) for path in sorted((folder / test).glob("*.jpg"))]
        known = [found.model in own for result in results for found in result.detections]
        counts = sum(known), known.count(False), sum(result.stats["nodes_explored"] for result in results)
        megabytes = sum(array.nbytes for array in outlines.index) / 1e6
        rows.append([name, len(models), megabytes, perimeter, *np.divide(counts, len(results))])
    header = ["Pictures", "Outlines", "Index, MB", "Perimeter", "Pieces named", "Others named", "Nodes"]
    table("Large libraries: means a picture", header, rows)


def owners(groups: Groups, objects: Sequence[np.ndarray], sided: bool) -> np.ndarray:
    """Whether each group (row) lies wholly on each object (column), given as edges (k, 2) of points x + iy.

    If `sided`, an object is on the left of its edges, and a group must have its figure there too.
    """
    starts, along = groups.points[groups.sides], groups.points[groups.sides ^ 1] - groups.points[groups.sides]
    probes = (starts[:, None] + along[:, None] * [0.2, 0.5, 0.8])[..., None]
    columns = []
    for edges in objects:
        direction = edges[:, 1] - edges[:, 0]
        local = (probes - edges[:, 0]) / direction
        near = np.abs(local - local.real.clip(0, 1)) * np.abs(direction) < ON_EDGE
        cosine = np.cos(np.angle(along[:, None, None] / direction))
        on = (near & ((cosine if sided else np.abs(cosine)) > 0.9)).any(axis=2).all(axis=1)
        columns.append(np.logical_and.reduceat(on, groups.starts[:-1]))
    return np.column_stack(columns)


def flat_scenes(test: Path) -> Iterator[tuple[Path, list[np.ndarray]]]:
    for image, pieces in cutouts.true_pieces(test).items():
        rings = [corners @ [1, 1j] for corners in pieces.values()]
        rings = [z if (z.conj() * np.roll(z, -1)).imag.sum() > 0 else z[::-1] for z in rings]
        yield test / image, [np.column_stack([z, np.roll(z, -1)]) for z in rings]


def solid_scenes(root: Path) -> Iterator[tuple[Path, list[np.ndarray]]]:
    """Each picture of a BOP data set, with the edges of its objects that they do not hide from themselves."""
    solid = functools.cache(lambda obj_id: polyhedra.load(dataset.model_path(root, obj_id)))
    for scene in dataset.scenes(root):
        cameras = dataset.read(scene / "scene_camera.json")
        for image, poses in dataset.read(scene / "scene_gt.json").items():
            objects = []
            for pose in poses:
                R, t = np.reshape(pose["cam_R_m2c"], (3, 3)), np.array(pose["cam_t_m2c"])
                edges = polyhedra.visible_edges(solid(pose["obj_id"]), -R.T @ t)
                pixels = (edges @ R.T + t) @ np.reshape(cameras[image]["cam_K"], (3, 3)).T
                objects.append(pixels[..., :2] @ [1, 1j] / pixels[..., 2])
            yield dataset.picture_path(scene, image), objects


def correct_pairs(scenes: Iterable[tuple[Path, list[np.ndarray]]], sided: bool) -> np.ndarray:
    """Means a picture: correct pairs among the first, those expected of a random order, correct pairs, pairs."""
    rows = []
    for path, objects in scenes:
        groups = group_picture(read_picture(path))
        owned = owners(groups, objects, sided)
        first = owned[ranked_pairs(groups)[0][:FIRST]].all(axis=1).any(axis=1).sum()
        correct, pairs = np.triu(owned @ owned.T, 1).sum(), len(groups) * (len(groups) - 1) / 2
        rows.append((first, FIRST * correct / pairs, correct, pairs))
    return np.mean(rows, axis=0)


def figure_18(folders: Sequence[Path], parts: Path | None) -> None:
    results: dict[str, tuple[np.ndarray, Sequence[Any]]] = {
        test: (correct_pairs((scene for folder in folders for scene in flat_scenes(folder / test)), True), paper)
        for test, paper in FIGURE_18.items()
    }
    if parts:
        results[parts.name] = correct_pairs(solid_scenes(parts), False), FIGURE_18_3D
    rows = [
        [name, first, paper[0], chance, round(correct), paper[1], round(pairs), paper[2]]
        for name, ((first, chance, correct, pairs), paper) in results.items()
    ]
    header = ["Pictures", f"Correct in the first {FIRST}", "Paper", "By chance", "Correct", "Paper", "Pairs", "Paper"]
    table("Figure 18: pairs of groups a picture", header, rows)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    source = parser.add_mutually_exclusive_group().add_argument
    source("--cutouts", type=Path, nargs="+", metavar="FOLDER")
    source("--seeds", type=int, nargs="+", default=[7], metavar="N")
    parser.add_argument("--parts", type=Path, metavar="DATASET")
    args = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        folders = args.cutouts or [Path(scratch, str(seed)) for seed in args.seeds]
        for folder, seed in zip(folders, [] if args.cutouts else args.seeds, strict=False):
            cutouts.make(folder, seed)
        figure_16(folders)
        figure_18(folders, args.parts)
        figure_24(folders)
        large_library(folders[0])


if __name__ == "__main__":
    main()
