"""A base that keeps its last command is stopped, whatever becomes of `heeler run`."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from rig import SIM_TIME, Rig

from heeler.ros.session import open_session
from heeler.ros.watchdog import is_from_watchdog

HEELER = Path(sys.executable).parent / "heeler"


@pytest.fixture
def start(request, tmp_path):
    with ExitStack() as stack:

        def started(stall_s, stamped=False):
            ros_args = [*SIM_TIME, "-r", f"__ns:=/{request.node.name[:20]}"]
            rig = Rig(stack.enter_context(open_session("base", ros_args)), stamped=stamped, velocity="wheels")
            # As `ros2 launch` starts it.
            ros_args += ["-r", "__node:=heeler", "-r", "cmd_vel:=wheels", "-p", f"ros.stall_s:={stall_s}"]
            command = [HEELER, "run", "--port", "0", *ros_args]
            node = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, start_new_session=True))
            stack.callback(node.kill)
            return rig, node

        yield started


def watchdog_of(node):
    [child] = Path(f"/proc/{node.pid}/task/{node.pid}/children").read_text().split()
    return int(child)


def is_gone(pid):
    try:
        return not Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return True


def test_a_killed_node_leaves_the_base_standing_and_no_process_behind(start):
    rig, node = start(stall_s=60.0)
    rig.get_moving()
    watchdog = watchdog_of(node)
    os.kill(watchdog, signal.SIGTERM)  # As a service manager does first.
    os.killpg(node.pid, signal.SIGKILL)
    rig.wait(lambda: rig.speeds[-1] == 0 and is_gone(watchdog))


def test_a_frozen_node_is_braked_for_and_its_job_goes_on_afterwards(start):
    rig, node = start(stall_s=1.0, stamped=True)
    rig.get_moving()
    os.killpg(node.pid, signal.SIGSTOP)
    rig.wait(lambda: rig.speeds[-3:] == [0] * 3 and is_from_watchdog(rig.commands[-1]))
    assert rig.commands[-1].header.stamp.sec >= int(rig.time_s) - 1
    os.killpg(node.pid, signal.SIGCONT)
    rig.run(lambda: rig.speeds[-1] > 0)
    rig.run_for(5)
    assert rig.status["mode"] == "follow"


def test_without_its_watchdog_it_stops_and_an_idle_nodes_death_sends_nothing(start):
    rig, node = start(stall_s=60.0)
    rig.get_moving()
    os.kill(watchdog_of(node), signal.SIGKILL)
    rig.run(lambda: rig.speeds[-1] == 0 and rig.status["mode"] == "idle")
    rig.get_moving()  # It has started another.
    assert rig.call("stop").success
    rig.run(lambda: rig.status["mode"] == "idle")
    rig.run_for(40)
    watchdog = watchdog_of(node)
    node.kill()
    rig.wait(lambda: is_gone(watchdog))
    assert not any(map(is_from_watchdog, rig.commands))
