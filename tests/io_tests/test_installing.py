"""The database is a default only where it has a wheel, and everything else works without it."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests import sample

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
(LADYBUG,) = (Requirement(line) for line in PROJECT["dependencies"] if line.startswith("ladybug"))


@pytest.mark.parametrize(
    ("system", "machine", "release", "wanted"),
    [
        ("linux", "x86_64", "6.8.0-45-generic", True),
        ("linux", "aarch64", "4.19.23.1+rpt-rpi-v8", True),
        ("win32", "AMD64", "2022Server", True),
        ("win32", "ARM64", "11", False),
        ("darwin", "arm64", "24.6.0", True),
        ("darwin", "x86_64", "25.0.0", True),
        ("darwin", "arm64", "23.6.0", False),
        ("darwin", "x86_64", "21.6.0", False),
        ("linux", "ppc64le", "5.14.0-427.el9.ppc64le", False),
        ("freebsd14", "amd64", "14.1-RELEASE", False),
    ],
)
def test_where_the_database_is_installed(system, machine, release, wanted):
    place = {"sys_platform": system, "platform_machine": machine, "platform_release": release}
    assert LADYBUG.marker.evaluate(place | {"platform_python_implementation": "CPython"}) == wanted


def test_the_extra_has_the_same_pin():
    assert PROJECT["optional-dependencies"]["query"] == [f"ladybug{LADYBUG.specifier}"]


def test_without_the_database_only_queries_fail(sample_file, tmp_path):
    script = f"""
import importlib.metadata as metadata, sys
version = metadata.version
metadata.version = lambda name: version(name.replace("ladybug", "no-such-package"))
sys.modules["ladybug"] = None
from vdn.cli import main
library = {str(sample_file)!r}
assert main(["match", library, {str(sample.PICTURE)!r}, "--camera", {str(sample.CAMERA)!r}]) == 0
assert main(["info", library]) == main(["explore", library, "-o", {str(tmp_path / "a.html")!r}]) == 0
sys.exit(main(["query", library, "RETURN 1"]))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 1 and "wedge" in done.stdout
    (error,) = (line for line in done.stderr.splitlines() if not line.startswith("vdn: measuring"))
    assert error.startswith("vdn: Cypher queries need the ladybug database")


def test_matching_loads_no_library_that_it_does_not_use(sample_file):
    """A kernel that calls `sum` or `sort` on an array makes numba import scipy, a quarter of a second."""
    script = f"""
import sys, vdn
vdn.load({str(sample_file)!r}).match({str(sample.PICTURE)!r}, vdn.Camera.load({str(sample.CAMERA)!r}))
print(*{{"scipy.linalg", "networkx", "trimesh", "ladybug"}} & set(sys.modules))"""
    runs = [subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True) for _ in "12"]
    assert runs[1].stdout.split() == []  # the first may have had to compile
