"""The `vdn` command.

Each command is a module here with `add_parser(subparsers)`, which adds its parser, and `run(args)`, which returns
the exit status. Anything slow to import is imported inside `run`, so that `vdn --help` answers at once.
"""

import argparse
import contextlib
import importlib
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence

from vdn.errors import VdnError

COMMANDS: tuple[str, ...] = (
    # One module's name a line, in the order of `vdn --help`.
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vdn",
        description="Find known flat-faced parts and their poses in a photograph. Start with `vdn demo`.",
    )
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name in COMMANDS:
        importlib.import_module(f"{__name__}.{name}").add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    args = build_parser().parse_args(argv)
    try:
        status = importlib.import_module(f"{__name__}.{args.command}").run(args)
        sys.stdout.flush()
    except VdnError as error:
        print(f"vdn: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status
