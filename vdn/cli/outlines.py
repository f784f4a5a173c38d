"""`vdn outlines`: outlines and pictures -> where the flat parts lie."""

import argparse
import itertools
import math
from pathlib import Path
from typing import Any

lazy import numpy as np

from vdn.cli import arguments
from vdn.cli.group import Report, add_pictures, report_all
from vdn.errors import VdnError
from vdn.support.terminal import printable
lazy from polyhedra import MESH_SUFFIXES
lazy from vdn.outlines import Outlines, Result, Settings
lazy from vdn.report import draw


def add_parser(subparsers: Any) -> None:
    summary = "find flat parts, which may overlap, from their outlines"
    parser = subparsers.add_parser("outlines", help=summary, description=summary)
    models = 'a CAD file or a folder of them; or JSON, {"name": [[x, y], ...]}, in pixels of the pictures'
    parser.add_argument("outlines", metavar="MODELS", help=models)
    add_pictures(parser)
    add, number = parser.add_argument, arguments.positive(float)
    add("--scale", type=number, metavar="PIXELS", help="for CAD: pixels to a millimetre, or to a file's unnamed unit")
    add("--perimeter", type=number, metavar="SHARE", help="how much of an outline must be seen (default: 0.5)")
    add("--distance-error", type=number, metavar="PIXELS", help="how far an edge may be from its place (default: 3)")
    add("--patience", type=arguments.positive(int), metavar="N", help="give up after N vain look-ups (default: 5000)")
    add("--reduction", type=arguments.positive(int), metavar="N", help="search at 1/N size (default: suits the parts)")
    add("--method", choices=("groper", "searcher"), default="groper", help="searcher is the baseline without grouping")


def run(args: argparse.Namespace) -> int:
    given = {name: getattr(args, name) for name in ("perimeter", "distance_error", "patience")}
    try:
        settings = Settings(**{name: value for name, value in given.items() if value is not None})
    except ValueError as cause:
        raise VdnError(str(cause)) from None
    outlines = _outlines_of(args)

    def report(picture: np.ndarray) -> Report:
        result = outlines.find(picture, settings, method=args.method)
        return result.to_json(), _table(result), lambda: _draw(picture, outlines, result)

    return report_all(args, report, [args.outlines])


def _outlines_of(args: argparse.Namespace) -> Outlines:
    path = Path(args.outlines)
    if not path.is_dir() and path.suffix.lower() not in MESH_SUFFIXES:
        if args.scale is not None:
            raise VdnError(f"{path}: --scale is for CAD files ({' '.join(MESH_SUFFIXES)}); JSON outlines are in pixels")
        return Outlines.load(args.outlines, args.reduction)
    if args.scale is None:
        raise VdnError(f"{path}: CAD files need --scale, the pixels in the pictures to a millimetre on the part")
    return Outlines.from_models(path, args.scale, args.reduction)


def _table(result: Result) -> str:
    note = "; the search was cut short, so there may be more" if result.cut_short else ""
    lines = [f"{len(result.detections) or 'nothing'} found in {result.seconds:.2f} s{note}"]
    if result.detections:
        width = max(len("model"), *(len(printable(found.model)) for found in result.detections))
        lines.append(f"  {'model':{width}}  score  {'x':>8} {'y':>8}  degrees")
        for found in result.detections:
            (x, y), degrees = found.t, math.degrees(found.angle)
            lines.append(f"  {printable(found.model):{width}}  {found.score:5.2f}  {x:8.1f} {y:8.1f}  {degrees:7.1f}")
    return "\n".join(lines)


def _draw(picture: np.ndarray, outlines: Outlines, result: Result) -> np.ndarray:
    canvas = draw.canvas_of(picture)
    placed = list(zip(result.detections, itertools.cycle(draw.COLOURS)))
    for found, colour in placed:
        corners = found.place(outlines.corners[found.model])
        draw.draw_lines(canvas, np.stack([corners, np.roll(corners, -1, axis=0)], axis=1), colour)
    for found, colour in placed:
        middle = found.place(outlines.corners[found.model]).mean(axis=0)
        draw.draw_label(canvas, found.model, middle.astype(int).tolist(), colour)
    return canvas
