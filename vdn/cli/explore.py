"""`vdn explore`: a library's network as a page to explore, or as GraphML."""

import argparse
import os
from pathlib import Path
from typing import Any

from vdn.cli import libraries
from vdn.errors import VdnError
from vdn.support.files import check_outputs
from vdn.support.terminal import printable
lazy from vdn import load
lazy from vdn.explore import write_graphml, write_page


def add_parser(subparsers: Any) -> None:
    summary = "show a library's parts and network in one page that works offline, or export GraphML"
    parser = subparsers.add_parser("explore", help=summary, description=summary)
    parser.add_argument("library", metavar="LIB.vdn")
    parser.add_argument("-o", "--output", default="network.html", metavar="FILE", help="ending in .html or .graphml")
    libraries.add_measured(parser)


def run(args: argparse.Namespace) -> int:
    check_outputs([args.output], [args.library])
    suffix = Path(args.output).suffix.lower()
    if suffix not in (".html", ".htm", ".graphml"):
        raise VdnError(f"{args.output}: the name must end in .html or .graphml")
    if suffix == ".graphml":
        write_graphml(load(args.library), args.output)
    else:
        write_page(load(args.library), args.output, Path(args.library).name, libraries.measured_of(args), progress=True)
    print(f"{printable(args.output)}: {os.path.getsize(args.output) / 1e6:.1f} MB")
    return 0
