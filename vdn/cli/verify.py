"""`vdn verify`: pictures of a fixture -> verdicts, and an exit status that says whether all were right."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vdn.cli import arguments
from vdn.cli.process import say
from vdn.errors import VdnError
from vdn.support.files import check_outputs, naming
from vdn.support.terminal import printable
lazy from vdn import Inspection, Place, Tolerances, load
lazy from vdn.api.batch import Cameras, Job, shot_of
lazy from vdn.api.verify import places_from_first
lazy from vdn.inspection.overlay import overlay
lazy from vdn.inspection.pose_file import read_pose
lazy from vdn.report import draw

NOT_RIGHT = 3  # the exit status
TOLERANCES = {
    "shift": "how far the part may be from its place (default: 1.5%% of its diameter)",
    "angle": "degrees by which it may be turned about each of its axes; or X,Y,Z (default: 2)",
    "size": "by how much each of its lengths may be off; or X,Y,Z (default: 2%% of its diameter)",
    "feature": "how far a feature's place and width may be off (default: 2%% of its diameter)",
    "hole": "the width from which a hole that the model lacks is a fault (default: 3%% of its diameter)",
}


def add_parser(subparsers: Any) -> None:
    summary = "check that a good part of one model is in its place"
    epilog = f"The exit status is 0 if all are right, and {NOT_RIGHT} if any is not; 1 and 2 are errors."
    parser = subparsers.add_parser("verify", help=summary, description=summary, epilog=epilog)
    add = parser.add_argument
    add("library", metavar="LIB.vdn")
    add("images", nargs="+", metavar="IMAGE", help="a picture, or a folder of them")
    add("--model", required=True, metavar="NAME", help="the part that should be there")
    add("--pose", required=True, metavar="FILE", help="where: a JSON 4x4, from the model to the (first) camera")
    add("--together", action="store_true", help="the pictures show one part: give a --place for each, in their order")
    add("--json", action="store_true", help="print one JSON line for each verdict")
    add("--overlay", metavar="DIR", help="draw each picture with its faults marked into this folder")
    add = parser.add_argument_group("tolerances", "Lengths are in the library's unit; inf waives a check.").add_argument
    for name, text in TOLERANCES.items():
        add(f"--{name}-tolerance", type=limits, metavar="LIMIT", help=text)
    arguments.add_camera(parser, several=True)
    arguments.add_place(parser, several=True)


def limits(text: str) -> list[float]:
    values = [float(part) for part in text.split(",")]
    if len(values) not in (1, 3) or not all(value > 0 for value in values):
        raise argparse.ArgumentTypeError(f"must be one number above zero, with a decimal point, or X,Y,Z; not {text}")
    return values


def run(args: argparse.Namespace) -> int:
    library = load(args.library)
    solid = library.frozen.solid(library.frozen.solid_number(args.model))
    pose = read_pose(args.pose, args.model, library.unit)
    tolerances = Tolerances(**{name: getattr(args, f"{name}_tolerance") for name in TOLERANCES})
    paths, failed = arguments.pictures_of(args)
    if failed and args.together:
        return 1
    views = _views(args, len(paths) if args.together else 1, library.unit)
    outputs = draw.output_paths(paths, args.overlay, "verify") if args.overlay is not None else []
    check_outputs(outputs, [args.library, args.pose, *paths, *(args.camera or ()), *(args.place or ())])

    all_right = True
    for first in range(0, len(paths), len(views)):
        own = slice(first, first + len(views))
        try:
            given = zip(paths[own], views, strict=True)
            shots = (shot_of(Job(path, camera, exif=args.exif, place=place)) for path, (camera, place) in given)
            read = [(shot.picture, shot.camera) for shot in shots]
            pictures, cameras = zip(*read, strict=True)
            with naming(paths[first]):
                inspection = library.verify_together(pictures, cameras, args.model, pose, tolerances)
        except VdnError as error:
            say(error)
            failed = True
            continue
        for output, view, place in zip(outputs[own], read, places_from_first(cameras, library.unit), strict=False):
            draw.save_png(overlay(*view, solid, inspection, place), output)
        print(json_line(paths[own], inspection) if args.json else report(paths[own], inspection), flush=True)
        all_right &= inspection.verdict == "right"
    return 1 if failed else 0 if all_right else NOT_RIGHT


def _views(args: argparse.Namespace, count: int, unit: str | None) -> list[tuple[Cameras, Place | None]]:
    """The camera and the place of each of the pictures that make one verdict."""
    if args.focal == "auto":
        raise VdnError("an inspection measures lengths, so it needs a known focal length: give --camera")
    if not args.together and max(len(args.camera or ()), len(args.place or ())) > 1:
        raise VdnError("several cameras or places need --together")
    each = arguments.for_each_picture(args, count)
    if max(len(args.place or ()), len(args.place_picture or ()), 1) != count:
        raise VdnError(f"{count} pictures together need as many --place, and one --camera or as many")
    return [(arguments.camera_of(own), arguments.place_of(own, unit)) for own in each]


def json_line(paths: Sequence[Path], inspection: Inspection) -> str:
    return json.dumps({"image": str(paths[0]), "images": list(map(str, paths)), **inspection.to_json()})


def report(paths: Sequence[Path], inspection: Inspection) -> str:
    """An inspection for people to read."""
    title = f"{', '.join(map(str, paths))}: {inspection.verdict}"
    if inspection.verdict in ("other", "nothing") or not inspection.features:
        return printable(f"{title}: {inspection.reason}")
    checked = [m.described(inspection.unit) for m in inspection.measurements if m.state == "within"]
    if there := [feature.name for feature in inspection.features if feature.state == "there"]:
        checked.append(", ".join(there))
    kinds = {
        "FAULT": inspection.faults,
        "unsure": inspection.doubts,
        "good": checked,
        "unchecked": inspection.unchecked,
    }
    lines = [f"  {kind:9}  {line}" for kind, some in kinds.items() for line in some]
    return "\n".join(map(printable, [title, *lines]))
