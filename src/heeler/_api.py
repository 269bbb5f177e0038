"""The names that `from heeler import ...` gives."""

from heeler.companion import Companion
from heeler.control.controller import Controller, Situation
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode, Person, Reason, TargetState
from heeler.core.errors import ConfigError, HeelerError, InputError
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import (
    ColourImage,
    DepthImage,
    Intrinsics,
    Mount,
    Observation,
    Odometry,
    Scan,
    Sighting,
)
from heeler.people.visual.tracker import Tracker
from heeler.perception.detector import Detections, Detector, OnnxDetector

__all__ = [
    "ColourImage", "Companion", "Config", "ConfigError", "Controller", "Decision", "DepthImage",
    "Detections", "Detector", "HeelerError", "InputError", "Intrinsics", "Mode", "Mount", "Observation",
    "Odometry", "OnnxDetector", "Person", "Pose", "Reason", "Scan", "Sighting", "Situation",
    "TargetState", "Tracker", "Twist",
]  # fmt: skip
