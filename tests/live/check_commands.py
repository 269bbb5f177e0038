"""`heeler run`, `heeler sim --ros` and `heeler perceive` as users start them, each in its own process."""

import csv
import json
import math
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from ament_index_python import get_package_prefix
from rig import PATIENCE_S, SIM_TIME, Rig

from heeler import Companion, Mount
from heeler.io.ros.bags import open_bag
from heeler.io.ros.clouds import CLOUD
from heeler.io.ros.sightings import to_sightings
from heeler.ros.session import open_session

HEELER = Path(sys.executable).parent / "heeler"
PATIENT = ["--ros-args", "-p", "use_sim_time:=true", "-p", "ros.stall_s:=60.0"]


@pytest.fixture
def launch(tmp_path):
    with ExitStack() as stack:

        def start(*command):
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def session():
    with open_session("test", SIM_TIME) as session:
        yield session


def said(process, pattern):
    """Read on until the process has said it."""
    lines = []
    for line in process.stderr:
        if match := re.search(pattern, line):
            return match
        lines.append(line)
    raise AssertionError("".join(lines))


def end(process, number=signal.SIGINT):
    process.send_signal(number)
    _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0 and "Traceback" not in errors, errors


def test_it_follows_the_simulated_walker_and_the_recording_replays(launch, session, heeler, tmp_path):
    scene = ["empty", "--ros", "--seed", "3", "--duration-s", "15", "--lockstep", "--stamped", "--json"]
    simulator = launch(HEELER, "sim", *scene, "--ros-args", "-r", "__ns:=/bot")
    node = launch(HEELER, "run", "--port", "0", "--record", "run.mcap", *PATIENT, "-r", "__ns:=/bot")
    said(node, "Ready")
    with open_session("test", ["--ros-args", "-r", "__ns:=/bot"]) as own:
        rig = Rig(own, velocity=None)
        rig.wait(lambda: rig.status.get("notice", "unknown") is None)
        assert rig.start("follow", label="target") == (True, "")
    scores = json.loads(simulator.communicate(timeout=5 * PATIENCE_S)[0])
    assert scores["collisions"] == 0 and scores["duration_s"] >= 15
    assert scores["mean_gap_m"] < 2.2 and scores["widest_gap_m"] < 3.5  # Left behind, it would be 8 m.
    end(node)
    assert "Every decision is the same" in heeler("replay", "run.mcap").stderr
    with (tmp_path / "decisions.csv").open() as file:
        assert sum(float(row["linear_mps"]) > 0.3 for row in csv.DictReader(file)) > 60


def test_sigterm_stops_the_robot_and_saves_what_was_learned(launch, session, tmp_path, monkeypatch):
    prefix = shutil.copytree(Path(__file__).parents[2] / "ament", tmp_path / "venv")  # As pip lays it out.
    (prefix / "bin").symlink_to(HEELER.parent)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(prefix))
    executable = Path(get_package_prefix("heeler")) / "lib/heeler/run"  # As `ros2 run heeler run` finds it.
    rig = Rig(session)
    node = launch(executable, "--port", "0", "--controller", "deep-mpc", "--model", "gait.npz", *PATIENT)
    said(node, "Ready")
    rig.get_moving()
    assert rig.call("save_model").success
    (tmp_path / "gait.npz").unlink()
    end(node, signal.SIGTERM)
    rig.wait(lambda: rig.speeds[-1] == 0)
    assert (tmp_path / "gait.npz").exists()


def test_the_page_drives_it_and_after_a_crash_it_stands(launch, session, heeler, tmp_path):
    rig, node = Rig(session), launch(HEELER, "run", "--port", "0", "--record", "crash.mcap", *PATIENT)
    address, token = said(node, r"(http://127\S+)/\?token=(\S+)").groups()
    rig.get_moving()
    stop = Request(f"{address}/api/stop", method="POST", headers={"Authorization": f"Bearer {token}"})
    urlopen(stop, timeout=PATIENCE_S).close()
    rig.run(lambda: rig.status["mode"] == "idle" and rig.speeds[-1] == 0)
    rig.get_moving()
    size = (tmp_path / "crash.mcap").stat().st_size
    rig.run(lambda: (tmp_path / "crash.mcap").stat().st_size > size)
    node.kill()

    node = launch(HEELER, "run", "--port", "0", *PATIENT)
    remarks = heeler("replay", "crash.mcap").stderr
    assert "cut off" in remarks and "Every decision is the same" in remarks
    said(node, "Ready")
    rig.run(lambda: rig.status["mode"] == "idle" and rig.status["notice"] is None)
    rig.commands.clear()
    rig.run_for(10)
    assert rig.commands == []
    rig.get_moving()
    end(node)
    rig.wait(lambda: rig.speeds[-1] == 0)


def test_a_second_computers_sightings_keep_hold_of_a_real_walker(launch, session, data):
    with open_bag(data / "bags/ros2_mcap_rgbd_walk") as bag:
        pictures = list(bag.observations())
    rig, node = Rig(session), launch(HEELER, "perceive", *SIM_TIME)
    clouds, companion, ranges_m = rig.listen(CLOUD, "sightings"), Companion(), []

    def show(picture):
        rig.time_s += 0.25
        colour, depth = (replace(image, stamp_s=None) for image in (picture.colour, picture.depth))
        rig.robot.show(replace(picture, time_s=rig.time_s, colour=None, depth=depth))
        # Topics arrive in any order, and a stamp ahead of the node's clock is cut back, which would part
        # depth from colour. So the clock leads, as it does with a real camera.
        rig.robot.show_time(rig.time_s + 1.0)
        session.wait(0.1)
        rig.robot.show(replace(picture, time_s=rig.time_s, colour=colour, depth=depth))

    def is_answered():
        return clouds and math.isclose(
            clouds[-1].header.stamp.sec + clouds[-1].header.stamp.nanosec / 1e9, rig.time_s
        )

    while not session.wait(0.5, is_answered):
        assert node.poll() is None, node.stderr.read()
        show(pictures[0])
    companion.follow()
    for picture in pictures[:16]:
        show(picture)
        rig.wait(is_answered)  # By its stamp: after one late answer, a count would stay a picture behind.
        sightings = to_sightings(clouds[-1], Mount(), rig.time_s)
        assert all(each.box and each.appearance is not None for each in sightings)
        target = companion.step(type(picture)(rig.time_s, sightings=sightings)).target
        ranges_m += [math.hypot(target.x_m, target.y_m)] if target else []
    assert len(ranges_m) >= 12 and ranges_m[0] < 1.8 and ranges_m[-1] > 3.5  # They walk away, past others.
    end(node)
