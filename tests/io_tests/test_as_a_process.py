import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version
from subprocess import PIPE

import psutil
import pytest

import vdn
from tests import sample

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals and limits are POSIX's")


def start(*arguments, **options):
    # A job that a script starts in the background inherits a deafness to Ctrl-C.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen([sys.executable, *map(str, arguments)], stdout=PIPE, stderr=PIPE, text=True, **options)


def imported(*arguments):
    log = start("-X", "importtime", "-m", "vdn", *arguments).communicate()[1]
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_imports_nothing_heavy():
    modules = imported("--help")
    assert "vdn.cli" in modules
    assert not modules & {"numpy", "numba", "cv2"}


def test_the_version_is_the_installed_one():
    assert start("-m", "vdn", "--version").communicate()[0] == f"vdn {version('vdn')}\n"


def test_matching_imports_nothing_that_only_compiling_needs(sample_file):
    modules = imported("match", sample_file, sample.PICTURE, "--camera", sample.CAMERA)
    assert "vdn.api.find" in modules
    assert not modules & {"trimesh", "networkx", "ladybug", "distributed"}


@pytest.mark.parametrize(
    ("stop", "status"),
    [(lambda p: p.send_signal(signal.SIGINT), 130), (lambda p: p.stdout.close(), 141)],
    ids=["ctrl-c", "closed-pipe"],
)
def test_a_batch_stops_quietly(sample_file, stop, status):
    with start("-m", "vdn", "match", sample_file, *[sample.PICTURE] * 2000, "--camera", sample.CAMERA) as process:
        assert "found" in process.stdout.readline()
        stop(process)
        assert (process.wait(20), process.stderr.read()) == (status, "")


def assert_all_end(process, stop, wait_until):
    """Stops a process, and checks that its children follow it and let go of its streams."""
    children = psutil.Process(process.pid).children(recursive=True)
    try:
        process.send_signal(stop)
        process.communicate(timeout=30)  # which returns once no process holds them
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                wait_until(lambda child=child: child.status() == psutil.STATUS_ZOMBIE)
    finally:
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
    assert children and process.returncode == -stop


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_a_compile_that_is_killed(sample_library, tmp_path, wait_until, stop):
    script = f"""
import time
from vdn import cli
from vdn.compile import compiler
def describe(solid):
    print("describing", flush=True)
    time.sleep(600)
compiler.POOLED, compiler._describe = 1, describe
cli.main(["compile", {str(sample.MODELS)!r}, "-o", {str(tmp_path / "parts.vdn")!r}])"""
    process = start("-c", script)
    assert process.stdout.readline().startswith("describing")
    assert_all_end(process, signal.Signals[stop], wait_until)


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
def test_forked_workers_find_the_same_and_end_with_a_batch_that_is_killed(sample_file, wait_until):
    command = "-m", "vdn", "match", sample_file, *[sample.PICTURE] * 2000, "--camera", sample.CAMERA, "--json"
    alone, shared = found = [], []
    for threads, detections in enumerate(found, start=1):
        with start(*command, "--threads", threads) as process:
            detections += json.loads(process.stdout.readline())["detections"]
            if threads == 1:
                process.kill()
            else:
                assert_all_end(process, signal.SIGKILL, wait_until)
    assert alone == shared != []


def test_the_database_ends_with_a_query_that_is_killed(needs_database, sample_file, wait_until):
    script = f"""
import vdn
library = vdn.load({str(sample_file)!r})
print(library.query("RETURN 1"), flush=True)
library.query("UNWIND range(1, 900000) AS a UNWIND range(1, 900000) AS b RETURN sum(a % b)", timeout=600)"""
    process = start("-c", script)
    process.stdout.readline()
    (engine,) = psutil.Process(process.pid).children()
    idle = engine.cpu_times().user
    wait_until(lambda: engine.cpu_times().user > idle + 0.3)
    assert_all_end(process, signal.SIGKILL, wait_until)


def test_the_first_run_says_that_it_is_compiling(sample_file, tmp_path):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with start("-m", "vdn", "match", sample_file, sample.PICTURE, "--fov", 44, env=cold) as process:
        assert "later runs reuse them" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130


def test_a_kernel_that_cannot_be_kept_is_not_promised_to_later_runs():
    script = "import numba, vdn.cli.process as process; process.take_over(); numba.njit(lambda: 1)()"
    assert "NUMBA_CACHE_DIR" in start("-c", script).communicate()[1]


def test_a_full_disk_leaves_the_old_library_whole(sample_file, tmp_path):
    import resource

    path = shutil.copyfile(sample_file, tmp_path / "parts.vdn")
    process = start(
        "-m", "vdn", "remove", path, "tee", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    )
    assert "parts.vdn: cannot be written" in process.communicate()[1]
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [sample_file.read_bytes()]


def test_two_edits_at_once_both_count(sample_file, tmp_path):
    path = shutil.copyfile(sample_file, tmp_path / "parts.vdn")
    for process in [start("-m", "vdn", "remove", path, name) for name in ("tee", "wedge")]:
        process.communicate()
    assert set(vdn.load(path).solids) == {"channel", "hex_nut"}
