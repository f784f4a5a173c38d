"""The library file: a zip of a versioned JSON manifest and `.npy` arrays, with checksums and no pickle.

The manifest lists each array's SHA-256 under "arrays", and holds under "digest" the SHA-256 of all the rest of
itself. Entries are stored uncompressed: loading is then as fast as the disk, and the bytes do not depend on zlib.
"""

import hashlib
import io
import json
import math
import os
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from vdn.errors import LibraryError
from vdn.support.files import PathLike, atomic_write, naming

FORMAT_VERSION = 5
MAX_UNPACKED_BYTES = 8 << 30
MAX_MANIFEST_BYTES = 64 << 20

_FORMAT = "vdn library"
_MANIFEST = "manifest.json"
_CHUNK = 1 << 18  # small enough to stay in the cache from reading to hashing


def write_archive(path: PathLike, manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write a library file atomically. Equal contents give equal bytes.

    The manifest's keys "format", "format_version", "arrays" and "digest" are set here.
    """
    sealed = seal(manifest, arrays)
    text = _canonical(sealed)
    with naming(path):
        _check_size(len(text), sum(array.nbytes for array in arrays.values()))
    with atomic_write(path, LibraryError) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(_MANIFEST), text)
        for name in sorted(arrays):
            with archive.open(_entry(f"{name}.npy"), "w", force_zip64=True) as entry:
                for part in _npy(arrays[name]):
                    entry.write(part)


def seal(manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The manifest as `read_archive` would return it: with the format, the checksums and the "digest" of the whole."""
    checksums = {}
    for name, array in arrays.items():
        header, data = _npy(array)
        checksum = hashlib.sha256(header)
        checksum.update(data)
        checksums[name] = checksum.hexdigest()
    sealed = json.loads(json.dumps({**manifest, "format": _FORMAT, "format_version": FORMAT_VERSION}))
    sealed["arrays"] = checksums
    return sealed | {"digest": _digest(sealed)}


def read_archive(path: PathLike) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The manifest and the arrays (writable, aligned, C-contiguous) of a library file, checked in full."""
    with naming(path, LibraryError), open(path, "rb") as file:
        if not (magic := file.read(2)):
            raise LibraryError("the file is empty")
        if magic != b"PK":
            raise LibraryError("not a vdn library; `vdn compile` makes one")
        try:
            return _read(file)
        except LibraryError:
            raise
        except MemoryError:
            raise LibraryError("not enough memory to load this library") from None
        except Exception as cause:  # zipfile, zlib, json and numpy raise a dozen kinds between them
            raise LibraryError("the library is truncated or damaged; compile or copy it again") from cause


def is_archive(path: PathLike) -> bool:
    """Whether a file starts as a library does, whole or not."""
    with naming(path, LibraryError), open(path, "rb") as file:
        return file.read(30 + len(_MANIFEST))[30:] == os.fsencode(_MANIFEST)  # after the zip's 30-byte local header


def _read(file: BinaryIO) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        if _MANIFEST not in archive.namelist():
            raise LibraryError("not a vdn library: the zip has no manifest")
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            raise LibraryError("the library was altered or damaged: its compression is not that of the format")
        _check_size(archive.getinfo(_MANIFEST).file_size, sum(entry.file_size for entry in entries))
        with archive.open(_MANIFEST) as entry:
            manifest = json.loads(entry.read(archive.getinfo(_MANIFEST).file_size))
        if manifest.get("format") != _FORMAT:
            raise LibraryError("not a vdn library: the manifest is another program's")
        if manifest["format_version"] > FORMAT_VERSION:
            raise LibraryError(
                f"written by a newer vdn, in format {manifest['format_version']}, and this one reads up to format "
                f"{FORMAT_VERSION}; upgrade vdn or compile the library again"
            )
        if manifest["digest"] != _digest(manifest):
            raise LibraryError("the library was altered or damaged: its manifest fails the checksum")
        return manifest, {name: _read_array(archive, name, checksum) for name, checksum in manifest["arrays"].items()}


def _read_array(archive: zipfile.ZipFile, name: str, expected: str) -> np.ndarray:
    """Read straight into the array. np.load would allocate whatever size a damaged header claimed."""
    altered = LibraryError(f"the library was altered or damaged: its array {name!r} fails the checksum")
    info = archive.getinfo(f"{name}.npy")
    with archive.open(info) as entry:
        np.lib.format.read_magic(entry)
        shape, _, dtype = np.lib.format.read_array_header_1_0(entry)
        if dtype.hasobject or entry.tell() + math.prod(shape) * dtype.itemsize != info.file_size:
            raise altered
        array = np.empty(shape, dtype)
        header, data = _npy(array)
        checksum = hashlib.sha256(header)
        for start in range(0, len(data), _CHUNK):
            data[start : start + _CHUNK] = chunk = entry.read(_CHUNK)
            checksum.update(chunk)
    if checksum.hexdigest() != expected:
        raise altered
    return array


def _npy(array: np.ndarray) -> tuple[bytes, memoryview]:
    """An array as a `.npy` file: the header, and a view of the data."""
    if array.dtype.hasobject:
        raise TypeError("a library holds no arrays of Python objects")
    array = np.asarray(array, order="C")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    return header.getvalue(), array.reshape(-1).view(np.uint8).data


def _check_size(manifest: int, total: int) -> None:
    if manifest > MAX_MANIFEST_BYTES or total > MAX_UNPACKED_BYTES:
        raise LibraryError(
            f"the library unpacks to {total >> 20:,} MB with a manifest of {manifest >> 20:,} MB, "
            f"past the limits of {MAX_UNPACKED_BYTES >> 20:,} MB and {MAX_MANIFEST_BYTES >> 20:,} MB"
        )


def _entry(name: str) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name)  # dated 1980
    info.create_system, info.external_attr = 3, 0o644 << 16  # the same on every system
    return info


def _canonical(manifest: Mapping[str, Any]) -> bytes:
    return json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode()


def _digest(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(_canonical({key: value for key, value in manifest.items() if key != "digest"})).hexdigest()
