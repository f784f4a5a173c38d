import io
import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from vdn.errors import LibraryError
from vdn.network import archive
from vdn.network.archive import read_archive, write_archive

ARRAYS = {
    "solids/edges": np.arange(24.0).reshape(4, 6).T,
    "none": np.zeros((0, 3), np.int32),
    "flag": np.array(True),
    "records": np.ones(3, [("a", "i2"), ("b", "f4", 2)]),
}


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "a.vdn", {"names": ["楔"]}, ARRAYS)
    return tmp_path / "a.vdn"


def rezip(path, changes):
    with zipfile.ZipFile(path) as old:
        entries = {name: old.read(name) for name in old.namelist()} | changes
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in entries.items():
            new.writestr(name, data)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_round_trip_and_equal_bytes(path, tmp_path):
    manifest, arrays = read_archive(path)
    assert manifest["names"] == ["楔"]
    for name, array in ARRAYS.items():
        assert np.array_equal(arrays[name], array)
        assert np.array_equal(np.load(path)[name], array)
        assert arrays[name].dtype == array.dtype
        assert arrays[name].flags.carray
    write_archive(tmp_path / "b.vdn", manifest, dict(reversed(arrays.items())))
    assert (tmp_path / "b.vdn").read_bytes() == path.read_bytes()
    assert archive.seal(manifest, arrays | {"flag": np.array(False)})["digest"] != manifest["digest"]


def test_loading_holds_one_copy(path):
    write_archive(path, {}, {"large": np.ones(20_000_000, np.uint8)})
    tracemalloc.start()
    read_archive(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 23_000_000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": archive.FORMAT_VERSION + 1}, "newer"),
        ({"names": []}, "altered"),
        ({"format": "x"}, "not a vdn"),
    ],
)
def test_an_edited_manifest_is_refused(path, change, cause):
    rezip(path, {"manifest.json": json.dumps(read_archive(path)[0] | change)})
    with pytest.raises(LibraryError, match=f"a.vdn: .*{cause}"):
        read_archive(path)


@pytest.mark.parametrize(
    "data",
    [
        npy(np.array(False)),
        npy(np.array([{}])),
        npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }"),
    ],
    ids=["value", "pickle", "shape"],
)
def test_an_edited_array_is_refused(path, data):
    rezip(path, {"flag.npy": data})
    with pytest.raises(LibraryError, match="altered.*flag"):
        read_archive(path)


def test_the_limit_is_on_the_unpacked_size(path, monkeypatch):
    rezip(path, {"flag.npy": npy(np.zeros(200_000))})
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(LibraryError, match="limit"):
        read_archive(path)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"solid", "not a vdn library")]
)
def test_what_is_no_library(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "x").write_bytes(content)
    with pytest.raises(LibraryError, match=cause):
        read_archive(tmp_path / "x")


def test_no_damage_goes_unnoticed(path):
    """Every third byte changed in turn, and cuts all along: the file is refused, or what was hit carries nothing."""
    whole, expected, rng = path.read_bytes(), read_archive(path)[0], np.random.default_rng(0)
    for at in range(0, len(whole), 3):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ int(rng.integers(1, 256))]) + whole[at + 1 :])
        try:
            manifest, arrays = read_archive(path)
        except LibraryError:
            continue
        assert manifest == expected
        assert all(np.array_equal(arrays[name], array) for name, array in ARRAYS.items())
    for at in range(2, len(whole), 17):
        path.write_bytes(whole[:at])
        with pytest.raises(LibraryError, match="truncated"):
            read_archive(path)


def test_the_container_of_format_1_stays_readable():
    manifest, arrays = read_archive(Path(__file__).parent / "data" / "archive_v1.zip")
    assert manifest["names"] == ["楔"]
    assert all(np.array_equal(arrays[name], array) for name, array in ARRAYS.items())
