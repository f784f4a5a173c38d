import itertools
import json
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import Executor, Future
from unittest import mock

import numpy as np
import pytest
from distributed import Client, LocalCluster

import vdn
from tests import sample
from vdn.api import batch
from vdn.cli import main
from vdn.cluster import connect
from vdn.support import workers

CAMERA = vdn.Camera.load(sample.CAMERA)
PICTURE = vdn.read_picture(sample.PICTURE)
IMAGES = [sample.PICTURE, "absent.png", np.zeros((480, 640)), PICTURE[::-1, ::-1], np.zeros((9, 9))]


def summary(outcomes):
    """Rounded, as freshly compiled kernels and another process's cached ones differ in their last bits."""

    def rounded(result):
        return [
            (found.model, round(found.score, 5), found.pose.matrix.round(5).tolist()) for found in result.detections
        ]

    return [str(outcome) if isinstance(outcome, vdn.VdnError) else rounded(outcome) for outcome in outcomes]


@pytest.fixture(scope="module")
def expected(sample_library):
    outcomes = list(batch.run_in_turn(sample_library, [batch.Job(image, CAMERA) for image in IMAGES]))
    assert [isinstance(outcome, vdn.VdnError) for outcome in outcomes] == [False, True, False, False, True]
    return summary(getattr(outcome, "result", outcome) for outcome in outcomes)


class Far(Executor):
    """One worker that gets nothing but pickles."""

    def __init__(self):
        self.sent, self.libraries = 0, {}

    def submit(self, function):
        message, future = pickle.dumps(function), Future()
        self.sent += b"vdn.api.library" in message
        with mock.patch.object(batch, "_libraries", self.libraries):
            future.set_result(pickle.loads(pickle.dumps(pickle.loads(message)())))
        return future


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_change_nothing(sample_library, expected, threads):
    assert summary(vdn.match_many(sample_library, IMAGES, CAMERA, threads=threads)) == expected


def test_any_executor_is_sent_the_library_once(sample_library, expected):
    executor = Far()
    assert summary(vdn.match_many(sample_library, IMAGES, CAMERA, executor)) == expected
    assert executor.sent == 1


def test_an_endless_stream_in_one_reused_array(sample_library):
    frame, taken = np.empty_like(PICTURE), itertools.count()

    def video():
        for i in taken:
            frame[:] = 0 if i % 2 else PICTURE
            yield frame

    results = itertools.islice(vdn.match_many(sample_library, video(), CAMERA, threads=2), 4)
    assert [bool(result.detections) for result in results] == [True, False, True, False]
    assert next(taken) <= 12


@pytest.fixture(scope="module")
def cluster(sample_library):
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as cluster:
        yield cluster


def test_compiling_on_a_cluster_gives_the_same_file(cluster, sample_file, tmp_path):
    line = ["compile", str(sample.MODELS), "--unit", "mm", "-o", str(tmp_path / "far.vdn")]
    assert main([*line, "--scheduler", cluster.scheduler_address]) == 0
    assert (tmp_path / "far.vdn").read_bytes() == sample_file.read_bytes()


@pytest.mark.parametrize("ending", ["terminate", "kill", "communicate"])
def test_no_library_stays_on_the_cluster(cluster, sample_file, wait_until, ending):
    scheduler = cluster.scheduler
    with Client(cluster.scheduler_address, set_as_default=False) as client:

        def held():
            libraries = client.run(lambda: len(batch._libraries))
            return set(scheduler.plugins), set(scheduler.worker_plugins), sum(libraries.values())

        before = held()
        pictures = [sample.PICTURE] * (2 if ending == "communicate" else 2000)
        line = ["match", sample_file, *pictures, "--camera", sample.CAMERA, "--scheduler", cluster.scheduler_address]
        with subprocess.Popen([sys.executable, "-m", "vdn", *line], stdout=subprocess.PIPE) as process:
            assert b"found" in process.stdout.readline()
            assert ending == "communicate" or held()[2] == 2
            getattr(process, ending)()
        wait_until(lambda: held() == before)


def test_a_worker_killed_midway_loses_nothing(cluster, sample_library, expected, monkeypatch):
    with connect(cluster.scheduler_address) as executor:
        submit, libraries = executor.submit, []
        monkeypatch.setattr(executor, "submit", lambda job: libraries.append(job.args[1]) or submit(job))
        outcomes = vdn.match_many(sample_library, IMAGES * 4, CAMERA, executor)
        first = [next(outcomes)]
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert summary([*first, *outcomes]) == expected * 4
    assert libraries == [None] * 20  # no job had to carry the library


def test_a_long_batch_goes_to_processes_and_gives_the_same_lines(sample_file, tmp_path, monkeypatch, capfd):
    (bad := tmp_path / "bad.png").write_bytes(b"no picture")
    command = (
        "match",
        sample_file,
        sample.PICTURE,
        bad,
        sample.PICTURE,
        "--camera",
        sample.CAMERA,
        "--threads=2",
        "--json",
    )
    real, started, runs = workers.local_pool, [], []
    monkeypatch.setattr(workers, "local_pool", lambda count: started.append(count) or real(count))
    for each in (100, 1):
        monkeypatch.setattr("vdn.cli.match.STARTED_FOR", each)
        status, (output, errors) = main(list(map(str, command))), capfd.readouterr()
        found = [
            [(d["model"], *map(round, d["t"])) for d in json.loads(line)["detections"]] for line in output.splitlines()
        ]
        runs.append((status, found, errors))
    assert started == [2] and runs[0] == runs[1] and len(runs[0][1]) == 2 and "bad.png" in runs[0][2]
