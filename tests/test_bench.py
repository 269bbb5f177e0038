"""`heeler bench`, and how every command starts and ends. No test here depends on how long anything takes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from heeler import Companion, Config, Detections
from heeler.doctor import bench
from heeler.doctor.speed import judge
from heeler.doctor.stopwatch import STAGES
from heeler.sim.workloads import Workload

HEELER = Path(sys.executable).parent / "heeler"


class Slow:
    """Only its work moves the clock."""

    now_s = 0.0

    def detect(self, image, region=None):
        self.now_s += 0.2
        return Detections(np.empty((0, 4)), np.empty(0))


def build(config, detector):
    return Companion(config, detector=detector)


def python(code, **environment):
    env = {name: value for name, value in os.environ.items() if "THREADS" not in name} | environment
    return subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_it_times_every_stage_and_names_the_rate(heeler):
    report = json.loads(heeler("bench", "--picture", "320x240", "--people", 5, "--json").stdout)
    loads = report["workloads"]
    assert report["rate_hz"] == min(load["rate_hz"] for load in loads.values()) > 0
    assert all(loads["depth"]["stages_ms"][stage] > 0 for stage in STAGES)
    assert loads["lidar"]["stages_ms"]["detector"] == 0 < loads["find"]["stages_ms"]["detector"]


@pytest.mark.parametrize("name", bench.workloads((640, 480), 360, 20))
def test_the_robot_is_at_work_in_each_workload(name):
    work, _ = bench.workloads((320, 180), 180, 8)[name]
    stage, decisions = work.staged(Config(), Slow()), []
    stage.begin(companion := build(Config(), stage.detector))
    for _ in range(bench.TICKS // 2):
        decisions.append(companion.step(stage.observe()))
        stage.drive(decisions[-1])
    assert {decision.mode for decision in decisions} == {work.job}
    assert sum(decision.linear_mps > 0.1 for decision in decisions) > 15


def test_a_slow_detector_is_charged_its_time_and_cuts_the_run_short():
    detector = Slow()
    timing = bench.time_workload(
        Workload(picture_px=(320, 240)), Config(), detector, build, lambda: detector.now_s
    )
    assert {stage for stage, mean_s in timing.stages_s.items() if mean_s} == {"detector"}
    assert detector.now_s < 2 * bench.LONGEST_S and timing.rate_hz < 5.01
    assert judge(timing, Config(), "following").level != "ok"


def test_a_bad_size_is_refused(refusal):
    assert "1280x720" in refusal("bench", "--picture", "big")


def test_help_loads_nothing_heavy():
    loaded = python("import sys, heeler.cli.main; print(*sys.modules)").stdout.split()
    assert "typer" in loaded and not {"numpy", "cv2", "numba", "pydantic", "rich", "PIL"} & set(loaded)


def test_a_companion_holds_the_libraries_to_its_threads():
    code = (
        "import cv2, heeler, threadpoolctl; heeler.Companion(heeler.Config(perception={'threads': 3}));"
        "print(cv2.getNumThreads(), {pool['num_threads'] for pool in threadpoolctl.threadpool_info()})"
    )
    assert python(code).stdout == "3 {1}\n"


def test_a_closed_pipe_and_a_full_disk_give_no_traceback(tmp_path):
    (settings := tmp_path / "robot.toml").write_text(f"[page]\ntokens_folder = '{tmp_path}'")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed, Path("/dev/full").open("w") as full:
        for name, output, words in (
            ("a", closed, ""),
            ("b", full, "heeler: [Errno 28] No space left on device"),
        ):
            command = [HEELER, "token", "add", name, "--config", settings]
            result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
            assert (result.returncode, result.stderr.strip()) == (1, words)


@pytest.mark.slow
def test_ctrl_c_gives_no_traceback():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([HEELER, "demo", "--headless"], text=True, **pipes) as tour:
        tour.stdout.readline()
        tour.send_signal(signal.SIGINT)
        assert "Traceback" not in tour.communicate(timeout=120)[1] and tour.returncode == 130
