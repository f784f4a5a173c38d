"""`vdn bop`: a BOP data set -> a BOP results file."""

import argparse
import contextlib
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from vdn.cli import arguments, match
from vdn.cli.process import say
from vdn.errors import VdnError
from vdn.support.files import atomic_write, check_outputs, naming
lazy from vdn import load
lazy from vdn.api import bop
lazy from vdn.api.batch import Job
lazy from vdn.api.bop import Frame, arrangements
lazy from vdn.api.cell import MAX_VIEWS
lazy from vdn.support.progress import tracked


def add_parser(subparsers: Any) -> None:
    summary = "match a BOP data set, and write a BOP results file"
    parser = subparsers.add_parser("bop", help=summary, description=summary)
    parser.add_argument("library", metavar="LIB.vdn", help="compiled from the data set's obj_NNNNNN files")
    parser.add_argument("dataset", metavar="DATASET")
    parser.add_argument("-o", "--output", required=True, metavar="RESULTS.csv")
    parser.add_argument("--split", default="test", help="the folder of scenes (default: test)")
    parser.add_argument("--sensor", help="the suffix of rgb_SENSOR or gray_SENSOR, where scenes have several")
    targets = parser.add_mutually_exclusive_group().add_argument
    targets("--targets", metavar="FILE", help="the pictures and objects to report (default: the data set's own list)")
    targets("--no-targets", action="store_true", help="report all that is found, in every picture")
    parser.add_argument("--json", action="store_true", help="also print one JSON line for each picture")
    add = parser.add_argument_group("what else is known").add_argument
    add("--table", action="store_true", help="parts may rest on z = 0 of the world of cam_R_w2c and cam_t_w2c")
    add("--depth", action="store_true", help="use each picture's depth image and depth_scale")
    add("--together", action="store_true", help="the pictures of a scene are views of one arrangement")
    match.add_drawings(parser)
    arguments.add_search(parser)


def run(args: argparse.Namespace) -> int:
    library = load(args.library)
    with naming(args.library):
        ids = bop.object_ids(library.solids)
    listed = args.targets
    if listed is None and not args.no_targets and args.split.startswith("test"):
        listed = next(filter(os.path.exists, (Path(args.dataset, name) for name in bop.TARGETS)), None)
        if listed:
            say(f"reporting only the targets in {listed}; --targets names another list, --no-targets none")
    targets = None if listed is None else bop.read_targets(listed)
    frames = bop.find_frames(args.dataset, args.split, args.sensor, targets)

    inputs = [listed, *{frame.cameras for frame in frames}]
    check_outputs([args.output], filter(None, [args.library, args.mask, *inputs, *(frame.path for frame in frames)]))
    if os.path.isfile(args.output) and os.path.getsize(args.output) and Path(args.output).suffix.lower() != ".csv":
        raise VdnError(f"{args.output}: exists and is not a .csv file, so it will not be overwritten")

    jobs = _jobs(args, frames, library.unit)
    views = Counter(job.arrangement for job in jobs)
    names = [f"{frame.scene:06d}_{frame.image:06d}" for frame in frames]
    rows: list[str] = []
    done = 0
    with contextlib.closing(match.match_all(args, library, jobs, names, inputs, in_turn=True)) as results:
        for frame, job, result in zip(tracked(frames, "matching", "picture"), jobs, results, strict=True):
            if result is not None:
                done += 1
                own = replace(result, seconds=result.seconds / views[job.arrangement]) if args.together else result
                rows += bop.rows(frame, own, ids, targets[frame.scene, frame.image] if targets else None)
                if args.json:
                    print(match.json_line(frame.path, result), flush=True)
    if frames and not done:
        raise VdnError(f"{args.output}: not written, as no picture could be matched")
    with atomic_write(args.output) as file:
        file.write("".join([bop.HEADER, *rows]).encode())
    say(f"{args.output}: {len(rows)} poses from {done} of {len(frames)} pictures")
    return int(done < len(frames))


def _jobs(args: argparse.Namespace, frames: list[Frame], unit: str | None) -> list[Job]:
    jobs = []
    for frame, number in zip(frames, arrangements(frames, MAX_VIEWS), strict=True):
        job = Job(frame.path, frame.camera, exif="ignore", place=frame.place(unit))
        if job.place is None and (args.table or args.together):
            option = "--table" if args.table else "--together"
            raise VdnError(f"{frame.cameras}: image {frame.image} has no cam_R_w2c and cam_t_w2c, which {option} needs")
        depth, scale = frame.depth() if args.depth else (None, None)
        jobs.append(replace(job, depth=depth, depth_scale=scale, arrangement=number if args.together else None))
    return jobs
