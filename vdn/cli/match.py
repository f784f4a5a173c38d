"""`vdn match`: pictures -> detections."""

import argparse
import contextlib
import itertools
import json
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any
lazy from concurrent.futures import Executor

lazy import numpy as np

from vdn.cli import arguments
from vdn.cli.process import may_fork, say
from vdn.errors import VdnError
from vdn.support.files import atomic_write, check_outputs
from vdn.support.terminal import printable
lazy from vdn import load
lazy from vdn.api import cell
lazy from vdn.api.batch import Job, run_in_turn, run_jobs
lazy from vdn.api.library import Library
lazy from vdn.api.warm import warm_up
lazy from vdn.report import draw
lazy from vdn.report.results import Detection, Result
lazy from vdn.search.options import Options
lazy from vdn.support import workers
lazy from vdn.support.threads import cores

FORKED_FOR, STARTED_FOR = 4, 30  # pictures that are worth a process: a forked one, and a new one
COPIED_BYTES = 1 << 30  # of the library, in all the new ones


def add_parser(subparsers: Any) -> None:
    summary = "find a library's models in pictures"
    parser = subparsers.add_parser("match", help=summary, description=summary)
    parser.add_argument("library", metavar="LIB.vdn")
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="a picture, or a folder of them")
    parser.add_argument("--json", action="store_true", help="print one JSON line for each picture")
    add_drawings(parser)
    arguments.add_camera(parser, several=True)
    arguments.add_place(parser, several=True)
    add = arguments.add_cell(parser)
    add("--together", action="store_true", help="the pictures are views of one arrangement, each with its own --place")
    arguments.add_search(parser)


def add_drawings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overlay", metavar="DIR", help="draw each picture's detections into this folder")
    parser.add_argument(
        "--explain",
        nargs="?",
        const="",
        dest="explanations",
        metavar="DIR",
        help="draw segments, groups and rejected matches too (by default beside the overlays, or here)",
    )


def run(args: argparse.Namespace) -> int:
    library, (pictures, failed) = load(args.library), arguments.pictures_of(args, counting=bool(args.depth))
    each = arguments.for_each_picture(args, len(pictures))
    rig = itertools.cycle([(arguments.camera_of(own), arguments.place_of(own, library.unit)) for own in each])
    depths = arguments.depths_of(args, len(pictures)) or itertools.repeat(None)
    known = {"exif": args.exif, "depth_scale": args.depth_scale, "arrangement": 0 if args.together else None}
    jobs = [
        Job(picture, camera, place=place, depth=depth, **known)
        for picture, (camera, place), depth in zip(pictures, rig, depths, strict=False)
    ]
    inputs = [*(args.camera or ()), *(args.place or ())]
    with contextlib.closing(match_all(args, library, jobs, pictures, inputs, in_turn=args.together)) as results:
        for picture, result in zip(pictures, results, strict=True):
            if result is None:
                failed = True
            else:
                print(json_line(picture, result) if args.json else table(picture, result), flush=True)
    return int(failed)


def match_all(
    args: argparse.Namespace,
    library: Library,
    jobs: Sequence[Job],
    names: Sequence[Any],
    inputs: Sequence[Any],
    in_turn: bool = False,
) -> Generator[Result | None]:
    """Each job's result under the search and drawing options, or None where it failed and that has been said.

    Drawings take their stems from `names`, and overwrite no picture and none of the other `inputs`. `in_turn` gives
    all the threads to one picture at a time, which makes each picture quicker and the whole batch slower.
    """
    options, outputs = arguments.search_of(args), {}
    check_models(args, library)
    _check_cell(args, library, jobs, options)
    if args.overlay is not None:
        outputs[draw.overlay] = draw.output_paths(names, args.overlay)
    if args.explanations is not None:
        outputs[draw.explanation] = draw.output_paths(names, args.explanations or args.overlay or ".", "explain")
        options["explain"] = True
    read: list[Any] = [args.library, args.mask, *inputs, *(job.source for job in jobs), *(job.depth for job in jobs)]
    check_outputs((path for paths in outputs.values() for path in paths), filter(None, read))
    jobs = [replace(job, options=options | {"table": args.table}, painters=tuple(outputs)) for job in jobs]

    with (None if in_turn else _workers(args, library, len(jobs))) or arguments.executor_of(args) as executor:
        alone = (in_turn or len(jobs) == 1) and executor is None
        outcomes = run_in_turn(library, jobs) if alone else run_jobs(library, jobs, executor, args.threads)
        with contextlib.closing(outcomes):
            said: list[Any] = []  # of the arrangement in hand, whose views share an error or their doubts
            for i, (job, outcome) in enumerate(zip(jobs, outcomes, strict=True)):
                if job.arrangement is None or job.arrangement != jobs[i - 1].arrangement:
                    said = []
                for trouble in [outcome] if isinstance(outcome, VdnError) else outcome.result.doubts:
                    if trouble not in said:
                        said.append(trouble)
                        say(trouble if isinstance(trouble, VdnError) else f"warning: {job.source!s}: {trouble}")
                if isinstance(outcome, VdnError):
                    yield None
                    continue
                for paths, png in zip(outputs.values(), outcome.drawings, strict=True):
                    with atomic_write(paths[i]) as file:
                        file.write(png)
                yield outcome.result


def _workers(
    args: argparse.Namespace, library: Library, count: int
) -> contextlib.AbstractContextManager[Executor] | None:
    """Processes for a batch, since threads take turns at a third of the work."""
    size, most = sum(array.nbytes for array in library.frozen.arrays().values()), args.threads or cores()
    worth = count // FORKED_FOR if may_fork() else min(count // STARTED_FOR, COPIED_BYTES // size)
    if args.scheduler or min(most, worth) < max(2, most // 2):
        return None
    warm_up(library.frozen)  # so that a first run compiles the kernels once, and says so
    return (workers.forked_pool if may_fork() else workers.local_pool)(min(most, worth))


def check_models(args: argparse.Namespace, library: Library) -> None:
    if unknown := set(args.models or ()) - set(library.solids):
        raise VdnError(f"{args.library}: holds no model named {min(unknown)!r}; `vdn info` lists its models")


def _check_cell(args: argparse.Namespace, library: Library, jobs: Sequence[Job], options: dict[str, Any]) -> None:
    """What would be wrong with every picture is said once."""
    if args.table or args.depth or args.together:
        cell.check_views([], Options(**options))
    if len({job.place for job in jobs}) == 1:
        cell.table_of(library.frozen, args.table, [jobs[0].place])


def json_line(picture: Any, result: Result) -> str:
    return json.dumps({"image": str(picture), **result.to_json()})


def table(picture: Any, result: Result) -> str:
    """A result for people to read."""
    note = "; the search was cut short, so there may be more" if result.cut_short else ""
    if result.focal:
        deviation = f" ± {result.focal_deviation:.0f}" if result.focal_deviation else ""
        note += f"; focal length {result.focal:.0f}{deviation} pixels, from {result.focal_from}"
    lines = [f"{printable(picture)}: {len(result.detections) or 'nothing'} found in {result.seconds:.2f} s{note}"]
    if result.detections:
        rows = _rows(result.detections, result, "position")
        lines += [row + more for row, more in zip(rows, _measured(result.detections), strict=True)]
    if in_world := [world for found in result.detections if (world := found.world)]:
        lines += _rows(in_world, result, "in the world")
    return "\n".join(lines)


def _measured(detections: Sequence[Detection]) -> list[str]:
    """The heading and the rows of the columns that only a table, depth, several views or a video fill."""
    columns: dict[str, list[Any]] = {
        "  id": [found.id for found in detections],
        "resting": [None if found.resting is None else "yes" if found.resting else "no" for found in detections],
        "size over CAD x y z": [
            None if found.size is None else " ".join(f"{share - 1:+6.1%}" for share in found.size)
            for found in detections
        ],
    }
    filled = [[name, *map(str, cells)] for name, cells in columns.items() if None not in cells]
    return ["".join(f"  {cells[i]:>{max(map(len, cells))}}" for cells in filled) for i in range(len(detections) + 1)]


def _rows(detections: Sequence[Detection], result: Result, heading: str) -> list[str]:
    width = max(len("model"), *(len(printable(found.model)) for found in detections))
    position = f"{heading} x y z ({printable(result.unit)})" if result.unit else f"{heading} x y z"
    lines = [f"  {'model':{width}}  score  {position:>29}  {'rotation vector (degrees)':>26}"]
    for found, seen in zip(detections, result.detections, strict=True):
        decimals = max(0, 3 - int(np.floor(np.log10(np.linalg.norm(seen.pose.t) or 1))))  # by range, whatever the unit
        t = " ".join(f"{value:9.{decimals}f}" for value in found.pose.t)
        turn = " ".join(f"{value:8.1f}" for value in np.degrees(found.pose.rvec))
        lines.append(f"  {printable(found.model):{width}}  {found.score:5.2f}  {t}  {turn}")
    return lines
