"""The ticks' own time: whether it can be trusted, and how often ticks come."""

import math
import statistics
from collections import deque
from typing import NamedTuple

from heeler.core.kinematics import Pose
from heeler.sensors.health import LONGEST_PERIOD_S

FIRST_TICK_S = 0.1  # Assumed until two ticks have been seen.
ONE_INSTANT = 0.05  # Metres or radians, that a robot may move within one step of a coarse clock.


class Ticks(NamedTuple):
    step_s: float = FIRST_TICK_S  # Since the last one.
    usual_s: float = FIRST_TICK_S
    longest_s: float = FIRST_TICK_S  # Of the last few.


class Clock:
    def __init__(self) -> None:
        self.ticks = Ticks()
        self.ran_backwards = False
        self.has_stopped = False  # Then nothing would ever grow stale. Only motion shows it.
        self._time_s = math.nan
        self._steps_s: deque[float] = deque(maxlen=5)
        self._ticked_at: Pose | None = None

    def update(self, now_s: float, pose: Pose | None) -> None:
        if now_s != self._time_s:
            self._ticked_at = pose
        self.has_stopped = bool(pose and self._ticked_at and not pose.is_within(self._ticked_at, ONE_INSTANT))
        self.ran_backwards = now_s < self._time_s
        step_s = now_s - self._time_s if now_s >= self._time_s else FIRST_TICK_S
        self._steps_s.append(min(step_s, LONGEST_PERIOD_S))
        self.ticks = Ticks(step_s, statistics.median(self._steps_s), max(self._steps_s))
        self._time_s = now_s
