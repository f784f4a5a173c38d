"""Options that several commands share: `add_x` declares a set of them, and `x_of` turns them into objects."""

import argparse
import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy from concurrent.futures import Executor

lazy import cv2

from vdn.cli.process import say
from vdn.errors import VdnError
lazy from vdn.api.batch import Cameras
lazy from vdn.camera import Camera, Place
lazy from vdn.cluster import connect
lazy from vdn.picture.decode import read_picture
lazy from vdn.picture.folders import find_pictures, in_counting_order
lazy from vdn.picture.ranges import check_scale, find_depths
lazy from vdn.search.options import Options

_REPEATED = "; once, or once for each picture"


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """An argparse type for a finite number above zero."""

    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"must be above zero, not {text}")
        return value

    return number


def focal(text: str) -> float | str:
    """An argparse type for pixels, or "auto"."""
    return text if text == "auto" else positive(float)(text)


def add_camera(parser: argparse.ArgumentParser, several: bool = False) -> None:
    """With `several`, `--camera` may be given for each picture: see `for_each_picture`."""
    group = parser.add_argument_group(
        "camera", "With none of the first three, each picture's EXIF focal length is used."
    )
    source = group.add_mutually_exclusive_group().add_argument
    calibration = "a calibration from OpenCV, ROS, Kalibr, MATLAB and others, or a matrix" + _REPEATED * several
    source("--camera", action="append" if several else "store", metavar="FILE", help=calibration)
    source("--focal", type=focal, metavar="PIXELS", help="with no calibration: the focal length, or `auto`")
    source("--fov", type=positive(float), metavar="DEGREES", help="with no calibration: the view across the width")
    add = group.add_argument
    add("--rectified", action="store_true", help="the pictures are already undistorted, as ROS's image_rect is")
    add("--fisheye", action=argparse.BooleanOptionalAction, help="the kind of lens, if the file does not say")
    add("--size", type=positive(int), nargs=2, metavar=("W", "H"), help="the size calibrated, if the file does not say")
    add("--exif", choices=("auto", "apply", "ignore"), default="auto", help="what to do with an EXIF rotation")


def camera_of(args: argparse.Namespace) -> Cameras:
    if args.camera is not None:
        return Camera.load(args.camera, args.rectified, fisheye=args.fisheye, size=args.size)
    if args.fisheye:
        raise VdnError("--fisheye needs a calibration: give --camera")
    if args.focal == "auto" or not (args.focal or args.fov):
        if args.size:
            raise VdnError("--size needs --camera, --fov or a number for --focal")
        return None
    make = functools.partial(Camera.from_focal if args.focal else Camera.from_fov, args.focal or args.fov)
    return make(args.size) if args.size else make


def add_place(parser: argparse.ArgumentParser, several: bool = False) -> None:
    action, repeated = "append" if several else "store", _REPEATED * several
    add = parser.add_argument_group("the camera's place, for poses in the world's frame too").add_argument
    forms = "a 4x4 matrix, rvec and tvec, a position and a quaternion, or a BOP file"
    add("--place", action=action, metavar="FILE", help=forms + repeated)
    ways = "camera-to-world", "world-to-camera"
    add("--place-direction", choices=ways, help="which way it takes a point, if the file does not say")
    add("--place-unit", metavar="UNIT", help="mm, cm, m, um, inch or foot, if the file does not say")
    add("--quaternion", choices=("xyzw", "wxyz"), help="the order of its numbers, if the file does not say")
    add("--place-picture", action=action, type=int, metavar="ID", help="which place to take from a BOP file" + repeated)


def place_of(args: argparse.Namespace, unit: str | None) -> Place | None:
    """The place that was given, if any, in a library's `unit`."""
    options = {"direction": args.place_direction, "unit": args.place_unit}
    options |= {"quaternion": args.quaternion, "picture": args.place_picture}
    if args.place is not None:
        return Place.load(args.place, **options).in_unit(unit)
    if any(value is not None for value in options.values()):
        raise VdnError("--place-direction, --place-unit, --quaternion and --place-picture need --place")
    return None


def for_each_picture(args: argparse.Namespace, count: int) -> list[argparse.Namespace]:
    """The arguments for each of `count` pictures, or just one set if no option of the camera was repeated."""
    given = {name: getattr(args, name) or [None] for name in ("camera", "place", "place_picture")}
    for name, values in given.items():
        if len(values) not in (1, count):
            option = "--" + name.replace("_", "-")
            raise VdnError(f"give {option} once, or once for each of the {count} pictures, not {len(values)} times")
    return [
        argparse.Namespace(**vars(args) | {name: values[i % len(values)] for name, values in given.items()})
        for i in range(max(map(len, given.values())))
    ]


def add_cell(parser: argparse.ArgumentParser) -> Callable[..., Any]:
    """Returns the means to add to the group."""
    add = parser.add_argument_group("what else is known").add_argument
    add("--table", action="store_true", help="parts may rest on the plane z = 0 of the world; needs --place")
    plane = "or on the plane A x + B y + C z + D = 0, with (A, B, C) upwards; in the camera's frame if it has no place"
    add("--table-plane", dest="table", type=float, nargs=4, metavar=("A", "B", "C", "D"), help=plane)
    images = "a registered depth image for each picture, in their order, or a folder of them"
    add("--depth", action="extend", nargs="+", metavar="FILE", help=images)
    add("--depth-scale", type=positive(float), metavar="MM", help="millimetres to a count: 1, or 1000 for metres")
    return add


def depths_of(args: argparse.Namespace, count: int | None) -> list[Path] | None:
    """The depth images that were given, if any, for `count` pictures."""
    if args.depth is None:
        if args.depth_scale is not None:
            raise VdnError("--depth-scale needs --depth")
        return None
    check_scale(args.depth_scale)
    depths = find_depths(args.depth)
    if count not in (None, len(depths)):
        raise VdnError(f"there must be a depth image for each picture, and --depth gives {len(depths)} for {count}")
    return depths


def add_search(parser: argparse.ArgumentParser, cluster: bool = True) -> None:
    add = parser.add_argument_group("search").add_argument
    add("--min-score", type=float, metavar="S", help="report detections that score at least this, from 0 to 1")
    add("--grouping", choices=("groper", "proximity", "none"), help="how partners are ranked (default: groper)")
    add("--budget", type=positive(int), metavar="MATCHES", help="stop a picture's search after so many 2D matches")
    add("--timeout", type=positive(float), metavar="SECONDS", help="stop it after so long; results then vary with load")
    add("--max-detections", type=positive(int), metavar="N", help="stop once so many are sure, and report the best")
    add("--model", action="append", dest="models", metavar="NAME", help="report only this model; may be repeated")
    add("--mask", metavar="PICTURE", help="look only where this picture is not black")
    add("--region", type=int, nargs=4, metavar=("X", "Y", "W", "H"), help="look only in this rectangle of pixels")
    add("--distance", type=float, nargs=2, metavar=("NEAR", "FAR"), help="from the camera, in the library's unit")
    xyz: dict[str, Any] = {"type": float, "nargs": 3, "metavar": ("X", "Y", "Z")}
    add("--up", **xyz, help="look only for parts that stand upright: which way is up, in the camera's frame")
    add("--axis", **xyz, help="with --up: the up axis of the models (default: 0 0 1)")
    add("--max-tilt", type=float, metavar="DEGREES", help="with --up: how far a part may lean (default: 15)")
    add("--tolerance", type=float, metavar="SHARE", help="by which parts may differ from their CAD (default: 0.005)")
    add("--linear", action="store_true", help="the pictures' values go as the light: the camera's gamma is off")
    add("--threads", type=positive(int), metavar="N", help="how many cores to use (default: all)")
    if cluster:
        add_scheduler(parser)


def search_of(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `Library.match` that were given, checked."""
    given = {field.name: getattr(args, field.name, None) for field in dataclasses.fields(Options)}
    given["focal"] = "auto" if given["focal"] == "auto" else None  # a number is the camera's
    options = {name: value for name, value in given.items() if value is not None}
    if args.up is None and {"axis", "max_tilt"} & options.keys():
        raise VdnError("--axis and --max-tilt need --up")
    if args.mask is not None:
        options["mask"] = read_picture(args.mask).any(axis=2)
    if args.threads:
        cv2.setNumThreads(args.threads)
    Options(**options)
    return options


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="do the work on this dask.distributed cluster")


def pictures_of(args: argparse.Namespace, counting: bool = False) -> tuple[list[Path], bool]:
    """The pictures among the files and folders, and whether any was at fault, which has then been said.

    With `counting`, a folder's are in counting order, as depth images are.
    """
    pictures, failed = [], False
    for path in args.images:
        try:
            found = find_pictures([path])
            pictures += in_counting_order(found) if counting else found
        except VdnError as error:
            say(error)
            failed = True
    return pictures, failed


def executor_of(args: argparse.Namespace) -> contextlib.AbstractContextManager[Executor | None]:
    if args.scheduler is None:
        return contextlib.nullcontext()
    return connect(args.scheduler)


def add_models(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL_OR_FOLDER", help="STL, OBJ, PLY, OFF, GLB, 3MF or STEP")
    parser.add_argument("--unit", help="mm, cm, m, um, inch or foot: that of files that declare none, and of results")
    parser.add_argument("--skip-bad", action="store_true", help="leave out models that cannot be used, and go on")
    add_scheduler(parser)
