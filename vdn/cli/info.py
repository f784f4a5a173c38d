"""`vdn info`: what a library holds."""

import argparse
import json
from typing import Any

from vdn.cli import arguments, libraries
from vdn.support.terminal import print_table, size_text
lazy from vdn import VdnError, load
lazy from vdn.query import summary

_LEGEND = (
    "In clean pictures, a part is found from that share of all views, and of views from above when it is at rest.\n"
    "It must be that many pixels across."
)


def add_parser(subparsers: Any) -> None:
    summary = "describe a library: its parts, how well each can be found, its network and its look-alikes"
    parser = subparsers.add_parser("info", help=summary, description=summary)
    add = parser.add_argument
    add("library", metavar="LIB.vdn")
    add("--json", action="store_true", help="print it all as one JSON object")
    alike = "list parts that look alike from this share of views (default: 0.1)"
    add("--alike", type=arguments.positive(float), default=0.1, metavar="SHARE", help=alike)
    libraries.add_measured(parser)


def run(args: argparse.Namespace) -> int:
    if args.alike > 1:
        raise VdnError(f"--alike is a share, from 0 to 1, not {args.alike:g}")
    found = summary(load(args.library), args.alike, libraries.measured_of(args), progress=True)
    if args.json:
        print(json.dumps(found))
        return 0

    if parts := found["parts"]:
        heading = ["part", f"size ({found['unit'] or 'no unit'})", "edges", "symmetries", "nodes"]
        print_table([[*heading, "views", "at rest", "pixels"], *map(_row, parts)])
        print(_LEGEND)
        if left := sum(part["findability"] is None for part in parts):
            print(f"Not measured: {left:,} of {len(parts):,} parts. Give --part NAME, or --measure {len(parts)}.")
        print()
    print(
        "{nodes:,} nodes: {structures:,} structures and {specializations:,} specializations\n"
        "{combinations:,} combination links; {extensions:,} entries in the extension table, "
        "{indirect_extensions:,} of them indirect\n"
        "{shared_structures:,} structures are shared; a structure serves {objects_per_structure:.1f} parts on average"
        "".format(**found["network"])
    )
    if found["network"]["relations"]:
        print(
            "{relations:,} structures are relations, with {classes:,} classes and {related_occurrences:,} occurrences"
            "".format(**found["network"])
        )
    print()
    if pairs := found["look_alikes"]:
        print_table([["part", "looks like", "share of views", "relative size", "but for"], *map(_pair_row, pairs)])
    else:
        print(f"No part looks like another from {100 * args.alike:g}% of its views or more.")
    return 0


def _row(part: dict[str, Any]) -> list[str]:
    symmetries = f"{part['symmetries']}" + ("+spin" if part["spin"] else "")
    measures = ["-"] * 3
    if found := part["findability"]:
        measures = [f"{found['views']:.0%}", f"{found['resting']:.0%}", str(found["pixels"] or "-")]
    return [part["name"], size_text(part["size"]), str(part["edges"]), symmetries, str(part["nodes"]), *measures]


def _pair_row(pair: dict[str, Any]) -> list[str]:
    feature = ""
    if box := pair["difference"]:
        centre = ", ".join(f"{x:g}" for x in box["centre"])
        feature = f"a feature of {size_text(box['size'])} at ({centre})"
    return [pair["first"], pair["second"], f"{pair['share']:.0%}", f"{pair['scale']:.3g}", feature]
