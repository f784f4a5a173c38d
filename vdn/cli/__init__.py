"""The `vdn` command.

Each command is a module here with `add_parser(subparsers)`, which adds its parser, and `run(args)`, which returns
the exit status. Anything slow to import is a `lazy` import, so that `vdn --help` answers at once.
"""

import argparse
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from vdn import __version__
from vdn.cli import process
from vdn.errors import ModelError, VdnError
from vdn.support.terminal import printable

COMMANDS = (  # in the order of `vdn --help`
    "demo",
    "compile",
    "add",
    "remove",
    "calibrate",
    "match",
    "verify",
    "bop",
    "track",
    "info",
    "query",
    "schema",
    "explore",
    "group",
    "outlines",
)

_PIPE_CLOSED = 141  # what a shell reports for a process that SIGPIPE ended


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # it may quote the names that a wildcard matched


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="vdn",
        description="Find known rigid parts and their poses in a photograph. Start with `vdn demo`.",
    )
    parser.add_argument("--version", action="version", version=f"vdn {__version__}")
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name in COMMANDS:
        importlib.import_module(f"{__name__}.{name}").add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. Without `argv`, run the process's own command line."""
    try:
        args = build_parser().parse_args(argv)
        if argv is None:
            process.take_over()
        with process.warnings_said():
            status = importlib.import_module(f"{__name__}.{args.command}").run(args)
        sys.stdout.flush()
        return status
    except ModelError as error:
        for line in str(error).split("\n"):  # one for each bad model
            process.say(line)
        return 1
    except VdnError as error:
        process.say(error)
        return 1
    except MemoryError:
        process.say("not enough memory")
        return 1
    except BrokenPipeError:
        status = _PIPE_CLOSED
    except KeyboardInterrupt:
        status = process.INTERRUPTED
    except OSError as error:  # such as a full disk under standard output
        process.say(error)
        status = 1
    if argv is None:
        process.stop_now(status)
    return status
