"""From a file to its triangles and its declared unit."""

import logging
import stat
from pathlib import Path

import numpy as np

from polyhedra.formats.gltf import read_glb
from polyhedra.formats.model import Model
from polyhedra.formats.polygons import read_obj, read_off, read_ply
from polyhedra.formats.step import read_step
from polyhedra.formats.stl import read_stl
from polyhedra.formats.threemf import read_3mf
from polyhedra.limits import Refusal, check_bytes

_READERS = {
    ".obj": read_obj,
    ".off": read_off,
    ".ply": read_ply,
    ".stl": read_stl,
    ".3mf": read_3mf,
    ".glb": read_glb,
    ".step": read_step,
    ".stp": read_step,
}

log = logging.getLogger(__name__)


def read(path: Path) -> Model:
    """The triangles of a file. No other file is opened, whatever materials or textures it names."""
    suffix = path.suffix.lower()
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Refusal("it is not a file")
        if suffix not in _READERS:
            raise Refusal(f"unknown format; use one of {' '.join(_READERS)}")
        if status.st_size == 0:
            raise Refusal("the file is empty")
        check_bytes(status.st_size)
        data = path.read_bytes()
    except OSError as error:
        raise Refusal(error.strerror) from None
    try:
        with np.errstate(all="ignore"):  # what is not finite is refused later
            model = _READERS[suffix](data)
    except Refusal:
        raise
    except Exception as error:  # parsers raise all kinds on damaged input
        raise Refusal(f"the file is truncated or damaged, or is not {suffix[1:].upper()} ({error})") from error
    if model.doubt:
        log.warning("%s: %s", path, model.doubt)
    return model
