"""`vdn compile`: models -> a library file."""

import argparse
from typing import Any

from vdn.cli import arguments, libraries
lazy from vdn import compile_library


def add_parser(subparsers: Any) -> None:
    summary = "compile models into a library"
    parser = subparsers.add_parser("compile", help=summary, description=summary)
    parser.add_argument("-o", "--output", required=True, metavar="LIB.vdn", help="the library to write")
    arguments.add_models(parser)


def run(args: argparse.Namespace) -> int:
    libraries.check_output(args.output, args.models)
    with arguments.executor_of(args) as executor:
        library = compile_library(args.models, unit=args.unit, skip_bad=args.skip_bad, executor=executor, progress=True)
    libraries.save(library, args.output, new=library.solids)
    return 0
