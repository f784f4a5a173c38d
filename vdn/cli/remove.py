"""`vdn remove`: fewer models for a library."""

import argparse
from typing import Any

from vdn.cli import libraries
from vdn.support.files import naming


def add_parser(subparsers: Any) -> None:
    summary = "remove models from a library"
    parser = subparsers.add_parser("remove", help=summary, description=summary)
    libraries.add_edited(parser)
    parser.add_argument("names", nargs="+", metavar="NAME", help="a model's name: the stem of its file")


def run(args: argparse.Namespace) -> int:
    output = args.output or args.library
    with libraries.editing(args.library) as library:
        libraries.check_output(output)
        with naming(args.library):
            smaller = library.remove(args.names)
        libraries.save(smaller, output)
    return 0
