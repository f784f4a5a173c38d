"""STEP, which cascadio meshes into GLB."""

import contextlib
import os
import re
import tempfile
import threading
from collections.abc import Iterator
from typing import IO

from polyhedra.formats.gltf import read_glb
from polyhedra.formats.model import Model
from polyhedra.limits import Refusal

STREAMS = (1, 2)  # the descriptors of standard output and standard error

_redirecting = threading.Lock()  # the descriptors are the whole process's


def read_step(data: bytes) -> Model:
    try:
        import cascadio
    except ImportError:
        raise Refusal("reading STEP needs the extra 'step': pip install cascadio") from None
    if b"END-ISO-10303-21" not in data:
        raise Refusal("the file is truncated, or is not STEP")
    with tempfile.TemporaryFile() as printed:
        with _printing_into(printed):
            # Tolerances relative to the part, so that its size and unit change nothing.
            glb = cascadio.load(data, tol_linear=0.01, tol_angular=0.3, tol_relative=True, use_parallel=False)
        printed.seek(0)
        remarks = " ".join(re.sub(r"\x1b\[[\d;]*m|\*", "", printed.read().decode(errors="replace")).split())
    if not glb:
        raise Refusal(f"the file is damaged, or is not STEP, or holds no solid ({remarks})")
    return read_glb(glb)._replace(doubt=remarks and f"faces may be missing, as the STEP reader reports: {remarks}")


@contextlib.contextmanager
def _printing_into(file: IO[bytes]) -> Iterator[None]:
    """Open CASCADE prints its warnings from C++, past `sys.stdout`, where they would mix with a program's results."""
    with _redirecting, contextlib.ExitStack() as stack:
        for stream in STREAMS:
            with contextlib.suppress(OSError):  # a stream that is closed
                original = os.dup(stream)
                stack.callback(os.close, original)
                stack.callback(os.dup2, original, stream)
                os.dup2(file.fileno(), stream)
        yield
