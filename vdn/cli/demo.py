"""`vdn demo`: the whole path, on bundled files."""

import argparse
from pathlib import Path
from typing import Any

from vdn.cli import match
from vdn.support.files import check_outputs
from vdn.support.terminal import printable
lazy from vdn import Camera, compile_library, demo
lazy from vdn.picture.decode import read_picture
lazy from vdn.report import draw


def add_parser(subparsers: Any) -> None:
    summary = "find bundled models in a bundled picture"
    parser = subparsers.add_parser("demo", help=summary, description=summary)
    parser.add_argument("-o", "--output", default="vdn-demo", metavar="DIR", help="for its files (default: vdn-demo)")


def run(args: argparse.Namespace) -> int:
    saved, drawn = Path(args.output, "demo.vdn"), Path(args.output, "demo.overlay.png")
    check_outputs([saved, drawn], [])
    library = compile_library([demo.MODELS], unit="mm", progress=True)
    library.save(saved)
    camera, picture = Camera.load(demo.CAMERA), read_picture(demo.PICTURE)
    result = library.match(picture, camera)
    draw.save_png(draw.overlay(picture, camera, library.solids, result), drawn)
    print(match.table(demo.PICTURE.name, result))
    print(f"\nThe overlay is {printable(drawn)}, and the library {printable(saved)}. With parts of your own:")
    print("  vdn compile MODELS -o parts.vdn\n  vdn match parts.vdn PICTURE --camera CALIBRATION --overlay out")
    return 0
