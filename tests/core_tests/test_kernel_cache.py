"""Kernels are kept from one process to the next, and never stale."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CALLEE = """
import numpy as np
from polyhedra.jit import kernel

@kernel
def ramp(count):
    if count < 0:
        raise ValueError("no such ramp")
    return np.full(count, {value})
"""
CALLER = """
from polyhedra.jit import kernel
from own.callee import ramp

@kernel
def doubled(count):
    return 2 * ramp(count)[0]
"""
HEAD = """
from own.callee import ramp
from own.caller import doubled
loaded = lambda kernel: bool(kernel.stats.cache_hits)
"""


@pytest.fixture
def own(tmp_path):
    (package := tmp_path / "own").mkdir()
    (package / "callee.py").write_text(CALLEE.format(value=3))
    (package / "caller.py").write_text(CALLER)
    return package


def printed(own, script):
    paths = {"PYTHONPATH": str(Path(__file__).parents[2]), "NUMBA_CACHE_DIR": str(own.parent / "cache")}
    command = [sys.executable, "-B", "-c", HEAD + script]
    return subprocess.check_output(command, cwd=own.parent, env=os.environ | paths, text=True).split()


def test_a_kept_kernel_runs_raises_and_is_compiled_into_a_new_caller(own):
    assert printed(own, "print(ramp(1)[0], loaded(ramp))") == ["3", "False"]
    assert printed(own, "print(doubled(1), loaded(ramp), loaded(doubled))") == ["6", "True", "False"]
    raising = "try: doubled(-1)\nexcept ValueError as error: print(doubled(1), loaded(doubled), error)"
    assert printed(own, raising) == ["6", "True", "no", "such", "ramp"]


def test_a_change_to_a_callee_in_another_file_reaches_its_caller(own):
    assert printed(own, "print(doubled(1))") == ["6"]
    (own / "callee.py").write_text(CALLEE.format(value=5))
    assert printed(own, "print(doubled(1))") == ["10"]
