"""What the commands that write or describe a library share."""

import argparse
import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from vdn.errors import LibraryError
from vdn.support.files import check_outputs
from vdn.support.terminal import print_table, printable, size_text
lazy from vdn import load
lazy from vdn.api.library import Library
lazy from vdn.network.archive import is_archive
lazy from vdn.query.summary import MEASURED


def check_output(output: str, models: Sequence[str] = ()) -> None:
    """A library may replace another, and nothing else: `vdn compile -o *.stl` must not cost the first model."""
    check_outputs([output], models)
    if os.path.isfile(output) and os.path.getsize(output) and Path(output).suffix != ".vdn" and not is_archive(output):
        raise LibraryError(f"{output}: exists and is not a library, so it will not be overwritten")


def add_edited(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("library", metavar="LIB.vdn", help="the library, which is changed in place unless -o is given")
    parser.add_argument("-o", "--output", metavar="NEW.vdn", help="write the changed library here")


@contextlib.contextmanager
def editing(path: str) -> Iterator[Library]:
    """The library at `path`, with other edits in its folder held back, so that two at once do not lose one."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError, OSError):  # Windows and some network disks have no such lock
            import fcntl

            folder = os.open(Path(path).resolve().parent, os.O_RDONLY)  # not the file, which saving replaces
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
            stack.callback(fcntl.flock, folder, fcntl.LOCK_UN)
        yield load(path)


def save(library: Library, path: str, new: Iterable[str] = ()) -> None:
    """Save the library, and say what it holds, with the sizes of its `new` parts."""
    library.save(path)  # first, so that a closed pipe does not cost the work
    if sizes := [[name, size_text(library.solids[name].size)] for name in new]:
        print_table([["part", f"size ({library.unit or 'no unit'})"], *sizes])
    count = len(library.solids)
    unit = f"in {library.unit}" if library.unit else "in the files' own unit (--unit names it)"
    print(f"{printable(path)}: {count} model{'s' * (count != 1)}, {unit}, {os.path.getsize(path) / 1e6:.1f} MB")


def add_measured(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--measure", type=int, metavar="N", help="measure how well the first N parts can be found (default: 10)")
    add("--part", action="append", metavar="NAME", help="measure this part instead; may be repeated")


def measured_of(args: argparse.Namespace) -> int | list[str]:
    return args.part or (MEASURED if args.measure is None else args.measure)
