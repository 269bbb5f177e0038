"""The names that `from heeler import ...` gives."""

from heeler.companion import Companion
from heeler.control.controller import Controller, Situation
from heeler.core.boxes3d import Box3d
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode, Order, Person, Plan, Reason, TargetState
from heeler.core.errors import ConfigError, HeelerError, InputError
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import (
    ColourImage,
    DepthImage,
    Force,
    Intrinsics,
    Mount,
    Observation,
    Odometry,
    PointCloud,
    Scan,
    Sighting,
)
from heeler.core.search import Search, Survey
from heeler.io.maps import load_map
from heeler.perception.detector import Detections, Detector, OnnxDetector
from heeler.tracking.forecast import Forecast, forecast
from heeler.tracking.visual.tracker import Tracker

__all__ = [
    "Box3d", "ColourImage", "Companion", "Config", "ConfigError", "Controller", "Decision", "DepthImage",
    "Detections", "Detector", "Force", "Forecast", "HeelerError", "InputError", "Intrinsics", "Mode", "Mount",
    "Observation", "Odometry", "OnnxDetector", "Order", "Person", "Plan", "PointCloud", "Pose",
    "Reason", "Scan", "Search", "Sighting", "Situation", "Survey", "TargetState", "Tracker", "Twist",
    "forecast", "load_map",
]  # fmt: skip
