"""`vdn info`: what a library holds."""

import argparse
import json
from typing import Any

from vdn.cli import arguments
from vdn.cli.query import print_table


def add_parser(subparsers: Any) -> None:
    summary = "describe a library: its parts, its network and its look-alikes"
    parser = subparsers.add_parser("info", help=summary, description=summary)
    add = parser.add_argument
    add("library", metavar="LIB.vdn")
    add("--json", action="store_true", help="print it all as one JSON object")
    alike = "list parts that look alike from this share of views (default: 0.1)"
    add("--alike", type=arguments.positive(float), default=0.1, metavar="SHARE", help=alike)


def run(args: argparse.Namespace) -> int:
    from vdn import VdnError, load
    from vdn.query import summary

    if args.alike > 1:
        raise VdnError(f"--alike is a share, from 0 to 1, not {args.alike:g}")
    found = summary(load(args.library), args.alike)
    if args.json:
        print(json.dumps(found))
        return 0

    if parts := found["parts"]:
        heading = ["part", f"size ({found['unit'] or 'no unit'})", "edges", "symmetries", "nodes"]
        print_table([heading, *map(_row, parts), [""] * len(heading)])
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
        rows = [[p["first"], p["second"], f"{p['share']:.0%}", f"{p['scale']:.3g}"] for p in pairs]
        print_table([["part", "looks like", "share of views", "relative size"], *rows])
    else:
        print(f"No part looks like another from {100 * args.alike:g}% of its views or more.")
    return 0


def _row(part: dict[str, Any]) -> list[str]:
    size = " x ".join(f"{side:.4g}" for side in part["size"])
    symmetries = f"{part['symmetries']}" + ("+spin" if part["spin"] else "")
    return [part["name"], size, str(part["edges"]), symmetries, str(part["nodes"])]
