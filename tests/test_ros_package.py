"""What makes Heeler a ROS package, and what it says where there is no ROS."""

import importlib.util
import os
import runpy
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock
from xml.etree import ElementTree

import pytest
from typer.main import get_command

from heeler.cli.main import app

AMENT = Path(__file__).parents[1] / "ament"


def test_the_manifest_names_this_release():
    manifest = ElementTree.parse(AMENT / "share/heeler/package.xml")
    assert (manifest.findtext("name"), manifest.findtext("version")) == ("heeler", version("heeler"))


def test_the_launch_file_gives_options_that_the_node_takes(monkeypatch):
    """`launch` cannot be had without ROS itself, so it is stood in for."""
    for name in ("launch", "launch.actions", "launch_ros", "launch_ros.actions"):
        monkeypatch.setitem(sys.modules, name, stand_in := MagicMock())
    stand_in.Node = dict
    file = runpy.run_path(AMENT / "share/heeler/launch/heeler.launch.py")
    file["generate_launch_description"]()
    given = {name: default for name, (default, _) in file["ARGUMENTS"].items()}
    given |= {"config": "my robot.toml", "options": "--listen --scan /front/scan", "use_sim_time": "True"}
    [node] = file["_node"](SimpleNamespace(launch_configurations=given))
    assert os.access(AMENT / "lib" / node["package"] / node["executable"], os.X_OK)
    assert node["parameters"] == [{"use_sim_time": True}]
    ros_args = ["--ros-args", "-r", "__node:=heeler", "--"]
    context = (
        get_command(app).commands["run"].make_context("run", [*node["arguments"], *ros_args, "--port=1"])
    )
    assert (str(context.params["config_file"]), context.params["scan"]) == ("my robot.toml", ["/front/scan"])
    assert (context.meta["ros_args"], context.params["port"]) == (ros_args, 1)


@pytest.mark.skipif(importlib.util.find_spec("rclpy") is not None, reason="ROS is sourced")
def test_without_ros_it_says_what_to_source(refusal):
    assert "setup.bash" in refusal("run")
