"""The tick: sensors in, one decision out. The simulator, a bag and a robot all call it."""

import math
from collections import deque

import numpy as np

from heeler.behaviours.follow import Follow, Wish
from heeler.control.catalogue import CONTROLLERS
from heeler.control.controller import Controller
from heeler.control.guard.guard import Guard, Verdict
from heeler.core.boxes import Box
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode, Reason
from heeler.core.kinematics import STOP, Twist
from heeler.core.observation import DepthImage, Mount, Observation, Odometry, Scan
from heeler.core.odometry import PoseHistory
from heeler.people.choice import Choice
from heeler.people.identity import Crowd, Identity
from heeler.perception.detector import Detector


class Companion:
    """Stands still until told to follow. Commands may come from any thread, and apply at the next tick."""

    def __init__(
        self,
        config: Config | None = None,
        *,
        controller: Controller | None = None,
        detector: Detector | None = None,
    ) -> None:
        self.config = config = config or Config()
        self.controller = controller or CONTROLLERS[config.follow.controller](config)
        self._poses = PoseHistory(config.robot)
        self._identity = Identity(config, self._poses, detector)
        self._guard = Guard(config, self._poses)
        self._orders: deque[Choice | None] = deque(maxlen=1)
        self._job: Follow | None = None
        self._verdict = Verdict(STOP, halted=True)
        _compile(config)

    def follow(
        self,
        label: str | None = None,
        *,
        track_id: int | None = None,
        box: Box | None = None,
        position_m: tuple[float, float] | None = None,
    ) -> None:
        """Follow the person with a label, track id, image box or position; with none, the nearest ahead."""
        self._orders.append(Choice(label, track_id, box, position_m))

    def stop(self) -> None:
        self._orders.append(None)

    def step(self, observation: Observation) -> Decision:
        self._take_orders()
        time_s, crowd, wish = observation.time_s, Crowd(), Wish(STOP, Reason.NOT_STARTED)
        if math.isfinite(time_s):
            self._poses.update(observation.odometry, time_s)
            crowd = self._identity.update(observation)
            if self._job:
                wish = self._job.wish(
                    time_s, crowd, self._poses.at(time_s), self._poses.velocity, self._verdict
                )
        self._guard.observe(observation)
        self._verdict = verdict = self._guard.review(wish.command)
        # When it wants to stand anyway, its own reason tells the user more than the guard's braking.
        reason = (
            verdict.reason if verdict.reason and (verdict.halted or wish.command != STOP) else wish.reason
        )
        mode = Mode.FOLLOW if self._job else Mode.IDLE
        return Decision(*verdict.command, mode, reason, crowd.state, crowd.target, crowd.people)

    def _take_orders(self) -> None:
        if not self._orders:
            return
        choice = self._orders.pop()
        self._identity.choose(choice)
        self._job = Follow(self.config, self.controller) if choice else None
        self._guard.arm() if choice else self._guard.disarm()


def _compile(config: Config) -> None:
    """Run a spare guard once, so that Numba compiles now and not while the robot moves."""
    poses = PoseHistory(config.robot)
    guard, depth = Guard(config, poses), DepthImage(np.ones((8, 8)), mount=Mount(z_m=0.5))
    poses.update(Odometry(), 0.0)
    guard.arm()
    guard.observe(Observation(0.0, Odometry(), Scan(np.full(8, 9.0), 0.0, math.tau / 8, 10.0), depth=depth))
    guard.review(Twist(0.1, 0.0))
