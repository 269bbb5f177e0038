"""The loop of `heeler run`: the newest readings, one tick, the command, and only then everything else."""

import gc
import math
import sys
import time
from collections.abc import Callable
from copy import deepcopy
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from heeler.companion import Companion
from heeler.core.decision import Decision, Mode
from heeler.core.errors import ConfigError, HeelerError, InputError
from heeler.core.grid import Grid
from heeler.core.kinematics import Twist
from heeler.core.observation import Observation
from heeler.io.privacy import LastLocalisation
from heeler.io.recording.recorder import Recorder
from heeler.io.ros.decisions import Placing
from heeler.ros.parameters import declare_parameters
from heeler.ros.reports import Reports
from heeler.ros.sensors import Sensors
from heeler.ros.services import Services
from heeler.ros.session import Session
from heeler.ros.wheels import Wheels

JOBS = ("follow", "find", "carry")
QUIET_TICK_S = 0.15  # Without news it still ticks, so that the guard notices stale sensors.
CARRYING_TICK_S = 0.05
WAIT_S = 0.02
SWITCH_S = 0.0005  # The page and the recorder may hold the interpreter for this long, and not the usual 5 ms.
SURVEY_EVERY_S = 1.0
MAP_EVERY_S = 30.0
CLOCK_SLIP_S = 60.0

Feed = Callable[[Observation, Decision], None]


class Node:
    def __init__(
        self,
        session: Session,
        companion: Companion,
        sensors: Sensors,
        wheels: Wheels,
        recorder: Recorder | None = None,
    ) -> None:
        self._session, self._companion, self._sensors, self._wheels = session, companion, sensors, wheels
        self._recorder, self._reports = recorder, Reports(session)
        self._may_learn = getattr(companion.controller, "may_learn", None)  # None if it never learns.
        self._services = Services(session)
        self._localisation = LastLocalisation(companion.config.find.localised_within_s)
        self._map_refusal: str | None = None
        self._maps: dict[str, Grid | None] = {}
        self._mode, self._ticked_s, self._surveyed_s = Mode.IDLE, -math.inf, -math.inf
        self._mapped_s = self._clock_offset_s = -math.inf
        self.feeds: list[Feed] = []  # Each is called after every tick, and must not block.
        self.show_notice: Callable[[str | None], None] = lambda notice: None
        declare_parameters(session, companion)

    def offer_services(self, model: Path | None = None) -> None:
        services, companion = self._services, self._companion
        for name in JOBS:
            start = getattr(companion, name)
            services.offer(name, partial(self._begin_start, start))
            services.offer_with_arguments(name, start, partial(self._begin_start, start))
        services.offer("answer", companion.answer)
        services.offer_with_arguments("answer", companion.answer, companion.answer)
        services.offer("stop", self._stop)
        services.offer("save_model", partial(self.begin_saving, model))

    def use_maps(self, **maps: Grid | None) -> None:
        self._companion.use_maps(**self._maps | maps, memory=None)
        self._maps |= maps
        if self._recorder:
            self._recorder.use_maps(self._maps, self._companion.memory())

    def require_ready(self) -> None:
        """A job that was left waiting would set off by surprise, and choose whoever stood there then."""
        if obstacle := self._obstacle():
            raise HeelerError(obstacle)

    def begin_saving(self, path: Path | None) -> Callable[[], str]:
        """Returns what saves the model as it is now, though it goes on learning."""
        if path is None:
            raise ConfigError("There is nowhere to save it. Start with --model FILE.")
        controller: Any = deepcopy(self._companion.controller)

        def save() -> str:
            controller.save(path)
            return f"Saved the model as {path}."

        return save

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        self._wheels.survey()
        self._set_clock()
        self._take_map()
        sys.setswitchinterval(SWITCH_S)
        gc.collect()
        gc.freeze()  # A full collection of all that start-up made would cost a tick.
        while not until():
            self._session.pump(WAIT_S)
            if self._is_due(now_s := self._session.now_s):
                self._tick(now_s)
                self._session.catch_up()
            self._look_round()
            self._services.answer()

    def close(self) -> None:
        """Wait for a service that is still writing."""
        self._services.close()

    def _begin_start(self, start: Callable[..., None], /, **arguments: Any) -> Callable[[], None]:
        """Returns the part that reads files. A stop from now on cancels it, however long that takes."""
        self.require_ready()
        commands = self._companion.commands
        stops = commands.stops

        def load() -> None:
            with commands.asking(stops):
                start(**arguments)
            if commands.stops != stops:
                raise HeelerError("A stop has cancelled it.")

        return load

    def _is_due(self, now_s: float) -> bool:
        quiet_s = CARRYING_TICK_S if self._mode is Mode.CARRY else QUIET_TICK_S
        has_time_moved = now_s not in (0, self._ticked_s)
        return has_time_moved and (self._sensors.has_news or abs(now_s - self._ticked_s) >= quiet_s)

    def _tick(self, now_s: float) -> None:
        started_s, observation, decision = time.monotonic(), self._sensors.observe(now_s), None
        may_learn = self._may_learn and self._wheels.is_obeyed
        if may_learn is not None:
            self._companion.controller.may_learn = may_learn  # type: ignore[attr-defined]
        try:
            decision = self._companion.step(observation)
            self._drive(decision, started_s)
        finally:  # The observation that broke a tick is the one most worth having.
            if self._recorder:
                self._recorder.add(observation, decision, self._companion.private_zones, may_learn)
        self._mode, self._ticked_s, observer = decision.mode, now_s, self._sensors.observer
        frames = observer.odometry_frames
        localised = self._localisation.filled_in(observation)
        placing = Placing.of(localised, frames.name, observer.base_frame, frames.tf_from_topic)
        self._wheels.frame = observer.base_frame
        self._reports.tick(decision, placing, time.monotonic() - started_s)
        for feed in self.feeds:
            feed(observation, decision)

    def _drive(self, decision: Decision, started_s: float) -> None:
        command = None if decision.mode is Mode.IDLE else Twist(decision.linear_mps, decision.angular_radps)
        unguarded = self._sensors.unguarded() if self._companion.config.ros.drive else None
        if command is not None and (objection := self._wheels.objection or unguarded):
            self._companion.stop()
            self._session.warn(f"Stopped. {objection}")
            command = None
        self._wheels.send(command, started_s)

    def _stop(self) -> None:
        self._companion.stop()
        self._wheels.halt()

    def _look_round(self) -> None:
        notice = self._notice()
        self.show_notice(notice)
        self._reports.state(notice)
        self._take_map()
        if time.monotonic() - self._surveyed_s >= SURVEY_EVERY_S:
            self._surveyed_s = time.monotonic()
            self._sensors.survey()
            self._wheels.survey()
            self._set_clock()
            if self._mode is not Mode.IDLE and self._wheels.objection:  # Even if the clock stands still.
                self._stop()
            faults = [self._recorder.fault] if self._recorder and self._recorder.fault else []
            self._reports.diagnose(notice, self._sensors.problems() + faults, self._sensors.topics)

    def _take_map(self) -> None:
        """That can take seconds, so it waits until the robot is idle, and a growing map is taken seldom."""
        is_due = self._mode is Mode.IDLE and time.monotonic() - self._mapped_s >= MAP_EVERY_S
        if is_due:
            self._sensors.take_map(self._use_published_map)

    def _use_published_map(self, grid: Grid) -> None:
        if _is_same(grid, self._maps.get("occupancy")):
            return
        try:
            self.use_maps(occupancy=grid)
        except InputError as error:
            remedy = 'Its zones would not hold. Fix that, or set ros.map = "none".'
            self._map_refusal = f"Cannot use the map. {error} {remedy}"
            raise
        finally:
            self._mapped_s = self._surveyed_s = time.monotonic()  # No sensor could be heard meanwhile.

    def _set_clock(self) -> None:
        """Again whenever local time and ROS time part, as at a change to summer time."""
        local_time = datetime.now()
        offset_s = (local_time - datetime.min).total_seconds() - self._session.now_s
        if abs(offset_s - self._clock_offset_s) > CLOCK_SLIP_S:
            self._companion.set_clock(local_time)
            self._clock_offset_s = offset_s

    def _obstacle(self) -> str | None:
        if self._session.now_s == 0:
            return "Waiting for /clock, as use_sim_time is set."
        if self._map_refusal and not self._maps.get("occupancy"):
            return self._map_refusal
        unfit = self._sensors.shared_topic() or self._sensors.unusable_range_sensor()
        unfit = unfit if self._companion.config.ros.drive else None
        return self._wheels.objection or unfit or self._sensors.blindness()

    def _notice(self) -> str | None:
        """The node's own reason for not driving, which the decision knows nothing of."""
        if obstacle := self._obstacle():
            return obstacle
        if self._wheels.is_stalled and self._ticked_s > 0:
            return "Ticks have stalled: /clock stands still, or this computer is too slow."
        if self._mode is not Mode.IDLE and self._wheels.drivers.is_overridden:
            return "The joystick, or another input or lock of the multiplexer, has the base."
        return None


def _is_same(grid: Grid, old: Grid | None) -> bool:
    return bool(
        old
        and (old.cell_m, old.origin) == (grid.cell_m, grid.origin)
        and np.array_equal(old.cells, grid.cells)
    )
