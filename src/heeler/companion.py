"""The tick: sensors in, one decision out. The simulator, a bag and a robot all call it."""

import math
from collections import deque
from threading import Lock

import numpy as np

from heeler.behaviours.follow import Follow, Wish
from heeler.control.catalogue import CONTROLLERS
from heeler.control.controller import Controller
from heeler.control.guard.guard import Guard, Verdict
from heeler.core.boxes import Box
from heeler.core.config import Config
from heeler.core.decision import Decision, Mode, Reason
from heeler.core.grid import Grid
from heeler.core.kinematics import STOP, Twist
from heeler.core.observation import DepthImage, Mount, Observation, Odometry, Scan
from heeler.core.odometry import PoseHistory
from heeler.people.choice import Choice
from heeler.people.identity import Crowd, Identity
from heeler.people.rehearsal import rehearse
from heeler.people.visual.profiles import Profiles
from heeler.people.watcher import Extras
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
        self._lock = Lock()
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
        """Follow the person with a label, track id, image box or position; with none, the nearest ahead.

        If a profile was saved under the label, the cameras look for that person.
        """
        choice = Choice(label, track_id, box, position_m)
        profiles = Profiles(self.config.tracker.profiles_folder)
        if label and profiles.has(label):
            profiles.load(label)  # A damaged one is refused now, and not in the middle of a tick.
        self._orders.append(choice)

    def stop(self) -> None:
        self._orders.append(None)

    def save_profile(self, name: str) -> None:
        """Save the present target's looks, so that `follow(name)` finds them another day."""
        with self._lock:
            self._identity.save_profile(name)

    def use_maps(self, occupancy: Grid | None = None, ignore: Grid | None = None) -> None:
        """Track nobody inside the walls of `occupancy`, nor where `ignore` is occupied."""
        with self._lock:
            self._identity.zones.occupancy, self._identity.zones.ignore = occupancy, ignore

    def use_cues(self, *, faces: bool = False, motion: bool = False) -> None:
        """Also look for faces, or for motion while the robot stands still, until this is called again."""
        self._identity.senses.use_extras(Extras(faces, motion))

    def step(self, observation: Observation) -> Decision:
        with self._lock:
            return self._step(observation)

    def _step(self, observation: Observation) -> Decision:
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
        if self._identity.zones.is_blind and self._job and not verdict.halted:
            reason = Reason.NOT_LOCALISED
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
    """Run spare trackers and a spare guard, so that Numba compiles now and not while the robot moves."""
    rehearse()
    poses = PoseHistory(config.robot)
    guard, depth = Guard(config, poses), DepthImage(np.ones((8, 8)), mount=Mount(z_m=0.5))
    poses.update(Odometry(), 0.0)
    guard.arm()
    guard.observe(Observation(0.0, Odometry(), Scan(np.full(8, 9.0), 0.0, math.tau / 8, 10.0), depth=depth))
    guard.review(Twist(0.1, 0.0))
