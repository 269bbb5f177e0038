"""Times real ticks, and each stage within them. The core reads no clock, so the stages are wrapped."""

from collections.abc import Callable
from contextlib import ExitStack
from time import perf_counter, process_time
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from heeler.behaviours.carry import Carry
from heeler.behaviours.find.job import Find
from heeler.behaviours.find.knowledge import Knowledge
from heeler.behaviours.follow.job import Follow
from heeler.companion import Companion
from heeler.control.pilot import Pilot
from heeler.core.decision import Decision
from heeler.core.observation import Observation
from heeler.costmap.costmap import Costmap
from heeler.perception.detector import Detector
from heeler.perception.legs.finder import LegFinder
from heeler.safety.guard import Guard
from heeler.sensors.frame import Sensors
from heeler.tracking.identity import Identity
from heeler.tracking.visual.tracker import Tracker

METHODS: dict[str, list[tuple[type, str]]] = {
    "visual_tracker": [(Tracker, "update"), (Tracker, "lock")],
    "legs": [(LegFinder, "find")],
    "tracks": [(Identity, "update")],
    "job_and_controller": [
        (Knowledge, "observe"),
        (Follow, "next"),
        (Find, "next"),
        (Carry, "next"),
        (Pilot, "plan"),
    ],
    "guard": [(Sensors, "validate"), (Costmap, "update"), (Guard, "review"), (Guard, "outlook")],
}
STAGES = ("detector", *METHODS, "other")


class Timing(NamedTuple):
    usual_s: float  # The median tick.
    slow_s: float  # One tick in twenty takes longer.
    longest_s: float
    stages_s: dict[str, float]  # Means, each without the stages within it.
    cpu_share: float  # Of the ticks' time, that in which this process ran. The rest went to other programs.

    @property
    def rate_hz(self) -> float:
        return 1 / self.slow_s


class Stopwatch:
    """Within its `with` block, call `step` in place of the companion's. The first tick does not count."""

    def __init__(
        self, companion: Companion, detector: Detector, clock: Callable[[], float] | None = None
    ) -> None:
        self._companion, self._clock, self._wrappings = companion, clock or perf_counter, ExitStack()
        self._methods = METHODS | {"detector": [(type(detector), "detect")]}
        self._spent_s = dict.fromkeys(STAGES, 0.0)
        self._stage, self._since_s = "other", 0.0
        self._rows_s: list[list[float]] = []
        self._cpu_s: list[float] = []

    def __enter__(self) -> "Stopwatch":
        for stage, methods in self._methods.items():
            for kind, name in methods:
                self._wrappings.enter_context(
                    patch.object(kind, name, self._timed(stage, getattr(kind, name)))
                )
        return self

    def __exit__(self, *_: object) -> None:
        self._wrappings.close()

    def step(self, observation: Observation, decoding_s: float = 0.0) -> Decision:
        self._spent_s = dict.fromkeys(STAGES, 0.0) | {"other": decoding_s}
        self._since_s, began_s = self._clock(), process_time()
        decision = self._companion.step(observation)
        self._turn_to("other")
        self._rows_s.append(list(self._spent_s.values()))
        self._cpu_s.append(process_time() - began_s + decoding_s)
        return decision

    def timing(self) -> Timing:
        rows_s = np.array(self._rows_s[1:])
        ticks_s = rows_s.sum(axis=1)
        usual_s, slow_s, longest_s = np.quantile(ticks_s, [0.5, 0.95, 1]).tolist()
        stages_s = dict(zip(STAGES, rows_s.mean(axis=0).tolist(), strict=True))
        return Timing(usual_s, slow_s, longest_s, stages_s, min(1.0, sum(self._cpu_s[1:]) / ticks_s.sum()))

    def _timed(self, stage: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any, **options: Any) -> Any:
            outer = self._turn_to(stage)
            try:
                return method(*arguments, **options)
            finally:
                self._turn_to(outer)

        return timed

    def _turn_to(self, stage: str) -> str:
        """Returns the stage that was running."""
        now_s, before = self._clock(), self._stage
        self._spent_s[before] += now_s - self._since_s
        self._stage, self._since_s = stage, now_s
        return before
