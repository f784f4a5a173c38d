"""Reading and writing users' files so that nothing is lost."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from vdn.errors import VdnError

type PathLike = str | os.PathLike[str]

_unfinished: set[Path] = set()


@contextlib.contextmanager
def naming(path: PathLike, error: type[VdnError] = VdnError) -> Iterator[None]:
    """Put a file's name before the message of any VdnError, and turn a failure of the system into `error`."""
    try:
        yield
    except OSError as cause:
        raise error(f"{os.fspath(path)}: {cause.strerror or cause}") from cause
    except VdnError as cause:
        raise type(cause)(f"{os.fspath(path)}: {cause}") from cause.__cause__


def read_bytes(path: PathLike, limit: int, error: type[VdnError]) -> bytes:
    """The contents of a file or pipe, which must hold from 1 to `limit` bytes."""
    with naming(path, error), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        data = file.read(size or limit + 1) if size <= limit else b""
        if max(size, len(data)) > limit:
            raise error(f"the file is larger than the limit of {limit >> 20:,} MB for its kind")
        if not data:
            raise error("the file is empty")
    return data


@contextlib.contextmanager
def atomic_write(path: PathLike, error: type[VdnError] = VdnError) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once it is whole and on disk. Missing folders are made."""
    temporary = None
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # /dev/stdout or a pipe must not be replaced by a file
            with open(path, "wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))  # write through a link, and keep it
        temporary = begin_beside(target)
        with open(temporary, "xb") as file:
            with contextlib.suppress(OSError):  # no old file, or a file system without modes
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BrokenPipeError:
        raise
    except OSError as cause:
        raise error(f"{os.fspath(path)}: cannot be written: {cause.strerror or cause}") from cause
    finally:
        if temporary:
            discard(temporary)


def begin_beside(target: Path, suffix: str = "") -> Path:
    """A hidden name for a file that is to replace `target`. `discard` it afterwards, whatever happened."""
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".vdn-{os.urandom(6).hex()}.part{suffix}")
    _unfinished.add(temporary)
    return temporary


def write_new(path: PathLike, data: bytes, overwrite: bool) -> None:
    """Write a file that takes no other's place, unless asked to."""
    check_new(path, overwrite)
    with atomic_write(path) as file:
        file.write(data)


def check_new(path: PathLike, overwrite: bool) -> None:
    if not overwrite and os.path.isfile(path) and os.path.getsize(path):
        raise VdnError(
            f"{os.fspath(path)}: exists; choose another name, or give --overwrite (overwrite=True in Python)"
        )


def discard_unfinished() -> None:
    """Delete what `atomic_write` has begun, for a process that is about to exit without unwinding."""
    for temporary in list(_unfinished):
        discard(temporary)


def discard(temporary: Path) -> None:
    with contextlib.suppress(OSError):
        temporary.unlink()
    _unfinished.discard(temporary)


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse, before any long work, an output that is one of the inputs under any name, or that cannot be written."""
    read = {_identity(path) for path in inputs if os.path.exists(path)}
    for output in outputs:
        target = Path(os.path.realpath(output))  # what `atomic_write` would replace
        nearest = next(path for path in (target, *target.parents) if os.path.exists(path))
        exists = nearest == target
        if exists and _identity(target) in read:
            raise VdnError(f"{output}: is also an input, and will not be overwritten; choose another output")
        if exists and nearest.is_dir():
            raise VdnError(f"{output}: is a folder; give the name of a file to write")
        if not exists and not nearest.is_dir():
            raise VdnError(f"{output}: cannot be written: {nearest} is not a folder")
        if not os.access(output if os.path.exists(output) else nearest, os.W_OK):
            raise VdnError(f"{output}: cannot be written: {nearest} is read-only")


def _identity(path: PathLike) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
