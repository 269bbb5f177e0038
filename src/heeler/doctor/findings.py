"""What a check has to say."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from heeler.io.ros.roles import kind_of

SENSORS = {
    "odometry": "odometry",
    "scan": "lidar",
    "cloud": "point cloud",
    "colour": "colour camera",
    "depth": "depth camera",
    "force": "force sensor",
}


def name_of(role: str) -> str:
    """Such as "lidar", or "lidar no. 2"."""
    number = role.removeprefix(kind := kind_of(role))
    return f"{SENSORS[kind]} no. {number}" if number else SENSORS[kind]


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "problem"]  # With a problem, the robot stands still or is unsafe.
    check: str
    words: str
    advice: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)  # For robot.toml, as "section.name".

    def about(self, topic: str) -> "Finding":
        """For one of several sensors, whose words would not tell them apart."""
        return replace(self, words=f"{topic}: {self.words}")


def ok(check: str, words: str, settings: Mapping[str, Any] | None = None) -> Finding:
    return Finding("ok", check, words, settings=settings or {})


def warning(check: str, words: str, advice: str, settings: Mapping[str, Any] | None = None) -> Finding:
    return Finding("warning", check, words, advice, settings or {})


def problem(check: str, words: str, advice: str, settings: Mapping[str, Any] | None = None) -> Finding:
    return Finding("problem", check, words, advice, settings or {})
