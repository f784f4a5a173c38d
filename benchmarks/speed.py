"""Time against LINE-2D, against the size of the library and of the picture.

    python -m benchmarks.speed FOLDER [--peer PYTHON --cache DIR] [--plot FILE.png] [--only PART...]

FOLDER holds the data sets `parts`, `clutter`, `empty`, `wide`, `designs` and `hardware` of benchmarks.scenes. PYTHON is
an interpreter with the `line2d` dependency group, and DIR keeps the peer's templates.
Compare times only within one run.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
lazy import matplotlib.pyplot as plt

import vdn
from benchmarks import solids
from benchmarks.tables import table
from benchmarks.truth import Shot, library_of, shots, tally

SIZES, PEER_SIZES = (20, 100, 1000, 5000), (5, 10, 20)
REAL = "designs", "hardware"
LARGE = 4000, 3000


def timed(work: Callable[[], Any], repeats: int = 1) -> float:
    """The least of several runs' seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: Any) -> Callable[[], Any]:
    return lambda: subprocess.run([sys.executable, "-m", "vdn", *map(str, arguments)], check=True, capture_output=True)


def milliseconds(library: vdn.Library, pictures: Sequence[Shot], threads: int = 1, **options: Any) -> np.ndarray:
    """For each picture, the quicker of two searches."""
    runs = [
        [library.match(s.picture, s.camera, threads=threads, **options).seconds for s in pictures] for _ in range(2)
    ]
    return 1000 * np.min(runs, axis=0)


def peer(args: argparse.Namespace, models: int) -> tuple[float, float, float]:
    """LINE-2D's median milliseconds, seconds of training and megabytes, with the first models of `parts`."""
    parts, view = (args.folder / "parts").resolve(), args.scratch / f"peer_{models}"
    (view / "models").mkdir(parents=True, exist_ok=True)
    for path in [parts / "test", *(parts / "models").glob("*.ply")]:
        (view / path.relative_to(parts)).unlink(missing_ok=True)
        (view / path.relative_to(parts)).symlink_to(path)
    info = json.loads((parts / "models" / "models_info.json").read_text())
    (view / "models" / "models_info.json").write_text(json.dumps(dict(list(info.items())[:models])))
    run = [args.peer, "-m", "benchmarks.line2d", view, view / "results.csv", "--cache", args.cache]
    said = subprocess.run(run, check=True, capture_output=True, text=True).stdout
    seconds, megabytes, median = re.search(r"(?s)trained in (\d+) s, cache (\d+) MB.*median ([\d.]+) s", said).groups()
    return 1000 * float(median), float(seconds), float(megabytes)


def against_the_peer(args: argparse.Namespace) -> None:
    parts, file = args.folder / "parts", args.scratch / "parts.vdn"
    library, pictures = library_of(parts), list(shots(parts))
    one, two = milliseconds(library, pictures), milliseconds(library, pictures, 2)
    compiling = timed(command("compile", parts / "models", "-o", file))
    theirs = peer(args, 20) if args.peer else (np.nan,) * 3
    ours = {
        "Median ms, one thread": (np.median(one), theirs[0]),
        "Median ms, two threads": (np.median(two), theirs[0]),
        "Seconds to compile or train": (compiling, theirs[1]),
        "Megabytes": (file.stat().st_size / 1e6, theirs[2]),
    }
    table("On parts", ("", "vdn", "LINE-2D", "Ratio"), [(name, a, b, round(b / a, 1)) for name, (a, b) in ours.items()])
    others = {name: milliseconds(library, list(shots(args.folder / name))) for name in ("clutter", "empty")}
    others |= {name: milliseconds(library_of(args.folder / name), list(shots(args.folder / name))) for name in REAL}
    rows = [
        (name, np.median(ms), ms.max(), ms.max() / np.median(one)) for name, ms in ({"parts": one} | others).items()
    ]
    table("Milliseconds on one thread", ("Set", "Median", "Slowest", "Slowest over the median of parts"), rows)


def against_library_size(args: argparse.Namespace) -> None:
    wide, rng, rows = args.folder / "wide", np.random.default_rng(0), []
    pictures, files = list(shots(wide)), sorted((wide / "models").glob("*.ply"))
    more = [solids.random_part(rng) for _ in range(max(args.sizes) - len(files))]
    for size in args.sizes:
        # A library is ordered by name, so new names shuffle it.
        named = {f"{number:04d}": file for number, file in zip(rng.permutation(size), files + more, strict=False)}
        stems = {name: model.stem if isinstance(model, Path) else "obj_999999" for name, model in named.items()}
        start = time.perf_counter()
        vdn.compile_library(named).save(file := args.scratch / "wide.vdn")
        compiling, library = time.perf_counter() - start, vdn.load(file)
        results = [library.match(shot.picture, shot.camera) for shot in pictures]
        found = [[vdn.Detection(**vars(d) | {"model": stems[d.model]}) for d in r.detections] for r in results]
        hits, false, targets = tally(wide, pictures, found)
        work = np.median([(r.stats.matches, r.stats.poses) for r in results], axis=0).round()
        costs = compiling, file.stat().st_size / 1e6, timed(lambda file=file: vdn.load(file))
        rows.append((size, round(np.median(milliseconds(library, pictures))), hits / targets, false, *work, *costs))
    header = "Models", "Median ms", "Recall", "False", "Matches", "Poses", "Compile, s", "MB", "Load, s"
    table("On wide, one thread", header, rows)
    if args.plot and args.peer:
        plot(args.sizes, [row[1] for row in rows], [peer(args, size)[0] for size in PEER_SIZES], args.plot)


def plot(sizes: Sequence[int], ours: Sequence[float], theirs: Sequence[float], path: Path) -> None:
    _, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    beyond = np.geomspace(PEER_SIZES[-1], sizes[-1], 20)
    slope = np.polyfit(PEER_SIZES, theirs, 1)[0]
    axes.loglog(beyond, (theirs[-1] + slope * (beyond - beyond[0])) / 1000, "C1--", label="LINE-2D, extrapolated")
    axes.loglog(PEER_SIZES, np.divide(theirs, 1000), "C1o-", label="LINE-2D, measured on parts")
    axes.loglog(sizes, np.divide(ours, 1000), "C0o-", label="vdn, measured on wide")
    axes.set(xlabel="Models in the library", ylabel="Seconds a picture, one thread")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.grid(color="0.9")
    axes.legend()
    plt.savefig(path, dpi=110)


def against_picture_size(args: argparse.Namespace) -> None:
    parts = args.folder / "parts"
    library, pictures = library_of(parts), list(shots(parts))[:6]
    strangers, rng = [shot.picture for shot in shots(args.folder / "empty")], np.random.default_rng(0)

    def enlarged(shot: Shot) -> Shot:
        zoom = LARGE[0] / shot.picture.shape[1]
        picture = rng.normal(cv2.resize(shot.picture, LARGE, interpolation=cv2.INTER_CUBIC), 1).clip(0, 255)
        K = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]]) @ shot.camera.K
        return Shot(picture.astype(np.uint8), vdn.Camera(K, size=LARGE), shot.objects)

    def surrounded(shot: Shot, others: Sequence[np.ndarray]) -> Shot:
        height, width = shot.picture.shape[:2]
        tiles = [
            [shot.picture if i == j == 3 else others[(7 * i + j) % len(others)] for j in range(7)] for i in range(7)
        ]
        picture = np.vstack([np.hstack(row) for row in tiles])[: LARGE[1], : LARGE[0]].copy()
        return Shot(
            picture,
            vdn.Camera(shot.camera.K + [[0, 0, 3 * width], [0, 0, 3 * height], [0, 0, 0]], size=LARGE),
            shot.objects,
        )

    cases = {
        "As rendered": pictures,
        "12 MP, enlarged": list(map(enlarged, pictures)),
        "12 MP, small parts on a plain table": [surrounded(s, [np.full_like(s.picture, 120)]) for s in pictures],
        "12 MP, small parts among clutter": [surrounded(shot, strangers) for shot in pictures],
    }
    rows = []
    for name, some in cases.items():
        results = [library.match(shot.picture, shot.camera, threads=1) for shot in some]
        hits, false, targets = tally(parts, some, [result.detections for result in results])
        seconds = np.median([result.seconds for result in results])
        rows.append((name, seconds, 1e9 * seconds / np.prod(some[0].picture.shape[:2]) // 1, hits / targets, false))
    table("Six pictures of parts, one thread", ("", "Seconds", "ns a pixel", "Recall", "False"), rows)


def narrowing(args: argparse.Namespace) -> None:
    library, pictures = library_of(args.folder / "parts"), list(shots(args.folder / "parts"))
    height, width = pictures[0].picture.shape[:2]
    far = np.median([o.pose.t[2] for shot in pictures for o in shot.objects])
    limits = {
        "None": {},
        "The middle quarter": {"region": (width / 4, height / 4, width / 2, height / 2)},
        "One model": {"models": list(library.solids)[:1]},
        "A range of distances": {"distance": (0.95 * far, 1.05 * far)},
        "A tilt": {"up": (0, -0.7, -0.7)},
        "One detection": {"max_detections": 1},
    }
    rows = [(name, round(np.median(milliseconds(library, pictures, **limit)))) for name, limit in limits.items()]
    table("Narrowing on parts, one thread", ("Limit", "Median ms"), rows)


def main() -> None:
    parts = {f.__name__: f for f in (against_the_peer, against_library_size, against_picture_size, narrowing)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--cache", type=Path, default=Path("line2d-cache"))
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="of the libraries of wide")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.scratch = Path(scratch)
        for name in args.only:
            parts[name](args)


if __name__ == "__main__":
    main()
