"""Runs each file of tests/live/ on a real rclpy, in a network of its own that has only loopback."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from conftest import absent

ROOT = Path(__file__).parents[1]
ROS = Path(os.environ.get("HEELER_ROS", ROOT / ".venv/ros"))
LOOPBACK_ONLY = Path(os.environ.get("HEELER_TOOLS", ROOT.parent / "shared" / "tools")) / "loopback_only.sh"


def sourced():
    """The environment as ROS's setup.bash would leave it."""
    [packages] = ROS.glob("lib/python3*/site-packages")
    python_path = [os.environ.get("PYTHONPATH"), sysconfig.get_path("purelib"), packages]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, filter(None, python_path))),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, [ROS / "lib", *packages.glob("ros_*.libs")])),
        "AMENT_PREFIX_PATH": str(ROS),
    }


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted((ROOT / "tests/live").glob("check_*.py")), ids=lambda file: file.stem)
def test_on_rclpy(file, tmp_path):
    if not (any(ROS.glob("lib/python3*/site-packages/rclpy")) and LOOPBACK_ONLY.exists()):
        absent(f"needs rclpy in {ROS}, and {LOOPBACK_ONLY}; `make ros` installs it")
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'runs'}"]
    result = subprocess.run(
        [LOOPBACK_ONLY, sys.executable, "-m", "pytest", *options, file],
        env=sourced() | {"ROS_LOG_DIR": str(tmp_path / "log"), "XDG_DATA_HOME": str(tmp_path / "data")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
