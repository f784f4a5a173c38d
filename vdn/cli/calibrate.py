"""`vdn calibrate`: a board to print; pictures of it -> a camera file; one picture of it on the table -> a place."""

import argparse
from pathlib import Path
from typing import Any

from vdn.cli import arguments
from vdn.errors import VdnError
from vdn.support.files import check_new, check_outputs
from vdn.support.terminal import printable
lazy from vdn.board.lens import calibrate
lazy from vdn.board.locate import locate
lazy from vdn.board.pattern import Board
lazy from vdn.camera import Camera
lazy from vdn.picture.folders import find_pictures
lazy from vdn.support.progress import tracked

USUAL_SQUARE = 24.0  # millimetres: ten by seven of them fit on A4 and on Letter


def add_parser(subparsers: Any) -> None:
    summary = "calibrate a camera, or find its place, from pictures of a printed board"
    parser = subparsers.add_parser("calibrate", help=summary, description=summary)
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("images", nargs="*", default=[], metavar="IMAGE", help="a picture of the board, or a folder of them")
    source("--print", action="store_true", help="write the board at true scale, as .pdf or .png")
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FILE", help="the board; or the camera or place, as .yaml or .json")
    add("--overwrite", action="store_true", help="replace that file if it exists")
    add("--fisheye", action=argparse.BooleanOptionalAction, help="the lens is a fisheye")
    add(
        "--exif",
        choices=("apply", "ignore"),
        help="what to do with an EXIF rotation (for a lens, the default is ignore)",
    )

    length: dict[str, Any] = {"type": arguments.positive(float), "metavar": "MM"}
    add = parser.add_argument_group("the board").add_argument
    add("--square", **length, help=f"the side of a square (default: {USUAL_SQUARE:g}; for a place, measure it)")
    add("--squares", type=int, nargs=2, metavar=("ACROSS", "DOWN"), help="how many, not inner corners (default: 10 7)")
    add("--chessboard", action="store_true", help="it is a plain chessboard, not ChArUco")
    add("--dictionary", metavar="NAME", help="OpenCV's name for ChArUco's markers (default: 4X4_250)")
    add("--marker", **length, help="the side of a marker (default: three quarters of a square)")

    add = parser.add_argument_group("the camera's place, from one picture of the board on the table").add_argument
    add("--camera", metavar="FILE", help="the camera's calibration")
    add("--rectified", action="store_true", help="the picture is already undistorted")
    add(
        "--size",
        type=arguments.positive(int),
        nargs=2,
        metavar=("W", "H"),
        help="the size calibrated, if not in the file",
    )
    add("--thickness", type=float, metavar="MM", help="of the board and its backing, so that the table is at z = 0")
    touched = "x y z, in a robot's frame, of the board's origin, its last inner corner along x, and its last along y"
    add("--touched", type=float, nargs=9, metavar="MM", help=touched)


def run(args: argparse.Namespace) -> int:
    if args.camera is None and any((args.rectified, args.size, args.thickness, args.touched)):
        raise VdnError("--rectified, --size, --thickness and --touched are for finding a place, and need --camera")
    if args.square is None and (args.camera or args.marker):
        raise VdnError("give --square: the side of one square in millimetres, as measured on the print")
    given = {name: value for name in ("squares", "dictionary", "marker") if (value := getattr(args, name))}
    board = Board(args.square or USUAL_SQUARE, chessboard=args.chessboard, **given)
    pictures = find_pictures(args.images)
    check_outputs([args.output], filter(None, [args.camera, *pictures]))
    if not args.print and Path(args.output).suffix.lower() not in (".yaml", ".yml", ".json"):
        raise VdnError(f"{args.output}: a camera or a place is written as .yaml or .json")
    check_new(args.output, args.overwrite)
    if args.print:
        board.save(args.output, args.overwrite)
        report = f"a {board}, each of {board.square:g} mm. Print it at 100%, and fix it to something flat"
    else:
        report = (_lens if args.camera is None else _place)(args, board, pictures)
    print(f"{printable(args.output)}: {report}")
    return 0


def _lens(args: argparse.Namespace, board: Board, pictures: list[Path]) -> str:
    shown = tracked(pictures, "finding the board in", "picture")
    done = calibrate(shown, board, fisheye=bool(args.fisheye), exif=args.exif or "ignore")
    done.camera.save(args.output, args.overwrite)
    values = zip(done.camera.K[[0, 1, 0, 1], [0, 1, 2, 2]], done.deviations, strict=True)
    fx, fy, cx, cy = (f"{value:.1f} ± {deviation:.1f}" for value, deviation in values)
    return (
        f"from {len(done.used)} of {len(pictures)} pictures, with an error of {done.error:.2f} pixels\n"
        f"  focal lengths {fx} and {fy}, principal point {cx} and {cy}\n"
        f"  the board reached {done.covered:.0%} of the picture"
    )


def _place(args: argparse.Namespace, board: Board, pictures: list[Path]) -> str:
    if len(pictures) != 1:
        raise VdnError(f"a place is found from one picture, not {len(pictures)}; to calibrate, leave out --camera")
    camera = Camera.load(args.camera, args.rectified, fisheye=args.fisheye, size=args.size)
    options = {"thickness": args.thickness or 0.0, "touched": args.touched, "exif": args.exif or "auto"}
    done = locate(pictures[0], camera, board, **options)
    done.place.save(args.output, args.overwrite)
    x, y, z = done.place.camera_to_world.t
    touch = "" if done.touch_error is None else f"\n  the touched points fit the board within {done.touch_error:.2f} mm"
    return (
        f"from {done.corners} corners, with an error of {done.error:.2f} pixels\n"
        f"  the camera is at x {x:.1f}, y {y:.1f}, z {z:.1f} mm, and its rotation is ± {done.deviation:.2f}°{touch}"
    )
