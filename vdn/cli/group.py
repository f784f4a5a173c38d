"""`vdn group`: pictures -> convex groups, and their pairs by likelihood."""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from typing import Any

lazy import numpy as np

from vdn.cli import arguments
from vdn.cli.process import say
from vdn.errors import VdnError
from vdn.support.files import check_outputs
from vdn.support.terminal import printable
lazy from vdn.group import Groups, group_picture, ranked_pairs
lazy from vdn.picture.decode import read_picture
lazy from vdn.report import draw

# For one picture: its JSON, its text for people, and a function that draws it
type Report = tuple[dict[str, Any], str, Callable[[], np.ndarray]]

_PAIRS_DRAWN = 7


def add_parser(subparsers: Any) -> None:
    summary = "rank the convex groups of edges in pictures, with no library"
    parser = subparsers.add_parser("group", help=summary, description=summary)
    add_pictures(parser)
    add = parser.add_argument
    add("--pairs", type=arguments.positive(int), default=30, metavar="N", help="how many pairs to list (default: 30)")


def add_pictures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="a picture, or a folder of them")
    parser.add_argument("--json", action="store_true", help="print one JSON line for each picture")
    parser.add_argument("--overlay", metavar="DIR", help="draw each picture's result into this folder")


def report_all(args: argparse.Namespace, report: Callable[[np.ndarray], Report], inputs: Sequence[str] = ()) -> int:
    """Print and draw a report on each picture, and go on past any that cannot be read. Returns the exit status."""
    paths, failed = arguments.pictures_of(args)
    overlays = [] if args.overlay is None else draw.output_paths(paths, args.overlay, args.command)
    check_outputs(overlays, [*paths, *inputs])
    for at, path in enumerate(paths):
        try:
            fields, text, paint = report(read_picture(path))
        except VdnError as error:
            say(error)
            failed = True
            continue
        print(json.dumps({"image": str(path), **fields}) if args.json else f"{printable(path)}: {text}", flush=True)
        if overlays:
            draw.save_png(paint(), overlays[at])
    return int(failed)


def run(args: argparse.Namespace) -> int:
    def report(picture: np.ndarray) -> Report:
        began = time.perf_counter()
        groups = group_picture(picture)
        pairs, values = (ranked[: args.pairs] for ranked in ranked_pairs(groups))
        ranking = list(zip(pairs.tolist(), values.tolist(), strict=True))
        fields = {
            "seconds": time.perf_counter() - began,
            "segments": groups.segments.round(2).tolist(),
            "groups": [
                {"segments": groups.members(g).tolist(), "curve": groups.curve(g).round(2).tolist()}
                for g in range(len(groups))
            ],
            "pairs": [{"groups": pair, "likelihood": value} for pair, value in ranking],
        }
        lines = [f"{len(groups)} convex groups of {len(groups.segments)} segments"]
        lines += [f"  {value:.4f}  {_describe(groups, a)} and {_describe(groups, b)}" for (a, b), value in ranking]
        return fields, "\n".join(lines), lambda: _draw(picture, groups, pairs[:_PAIRS_DRAWN])

    return report_all(args, report)


def _describe(groups: Groups, group: int) -> str:
    x, y = groups.curve(group).reshape(-1, 2).mean(axis=0)
    return f"group {group} ({len(groups.members(group))} at {x:.0f}, {y:.0f})"


def _draw(picture: np.ndarray, groups: Groups, pairs: np.ndarray) -> np.ndarray:
    """Two panels: every group, and the likeliest pairs. A group is drawn a little towards its figure."""

    def inset(group: int, errors: float) -> np.ndarray:
        ends = groups.curve(group).view(np.complex128)
        along = ends[:, 1:] - ends[:, :1]
        return (ends + 1j * along / np.abs(along) * errors * groups.parameters.error).view(np.float64).reshape(-1, 2, 2)

    every, best = (draw.canvas_of(picture) // 2 for _ in range(2))
    for group in range(len(groups)):
        draw.draw_lines(every, inset(group, 1.2), draw.COLOURS[group % len(draw.COLOURS)])
    for rank, pair in enumerate(pairs):  # deeper with each rank, since a group may be in several pairs
        lines, colour = np.vstack([inset(g, 1 + 0.7 * rank) for g in pair]), draw.COLOURS[rank % len(draw.COLOURS)]
        draw.draw_lines(best, lines, colour)
        draw.draw_label(best, str(rank + 1), lines.mean(axis=(0, 1)).astype(int).tolist(), colour)
    draw.draw_label(every, f"{len(groups)} convex groups", (0, 0), (255, 255, 255))
    draw.draw_label(best, f"the {len(pairs)} likeliest pairs", (0, 0), (255, 255, 255))
    return np.hstack([every, best])
