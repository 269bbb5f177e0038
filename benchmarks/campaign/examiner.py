"""One outing, on which fault follows fault as soon as the robot has recovered from the last."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from campaign.catalogue import Fault, draw_fault
from campaign.fault_injector import FaultInjector
from campaign.judge import Episode, Judge, speed_mps
from campaign.outings import ROBOTS, Truth
from campaign.ros_link import RosLink
from heeler.companion import Companion
from heeler.core.config import Config
from heeler.core.config.robot import BASE_TIMEOUT_S
from heeler.core.decision import Decision, Mode, Reason
from heeler.core.observation import Observation
from heeler.perception.detector import Detector

FIRST_S, BETWEEN_S = 1.5, (0.2, 0.6)
UNDER_WAY_MPS, AT_ANY_SPEED_SHARE = 0.3, 0.1
LONGEST_WAIT_S = 8.0  # For a robot to get under way, before the outing is given up.
Script = Callable[[Sequence[str], np.random.Generator], Fault]
Watcher = Callable[[Truth, Fault | None, Decision], None]


def run_outing(
    robot: str,
    seed: int,
    faults: int = 40,
    script: Script = draw_fault,
    watcher: Watcher | None = None,
    *,
    over_ros: bool = False,
) -> list[Episode]:
    """Up to `faults` episodes. Any that does not end in recovery is the last.

    With `over_ros`, every reading becomes a message and is read back as `heeler run` would.
    """
    examiner = _Examiner(robot, seed, faults, script, watcher, over_ros)
    contact = ROBOTS[robot].outing(ROBOTS[robot], seed, examiner)
    for last in examiner.episodes[-1:]:
        last.outcome = contact or last.outcome or ("" if last.recovery_s is None else "recovered")
    return [episode for episode in examiner.episodes if episode.outcome]  # The job may end during a fault.


class _Examiner:
    def __init__(
        self, robot: str, seed: int, faults: int, script: Script, watcher: Watcher | None, over_ros: bool
    ) -> None:
        self._robot, self._faults, self._script, self._watcher = ROBOTS[robot], faults, script, watcher
        self._rng, self._noise = (
            np.random.default_rng([seed, stream, *robot.encode()]) for stream in (42, 43)
        )
        self._judge, self._due_s, self._needs_speed = Judge(self._robot), FIRST_S, True
        self._decision = Decision(0.0, 0.0, Mode.IDLE, Reason.NOT_STARTED)
        self._ticked_s = 0.0
        self._link = RosLink(self._robot.config) if over_ros else None
        self._parts = self._robot.parts + (("tf",) if over_ros and "scan" in self._robot.parts else ())
        self.episodes: list[Episode] = []
        self.is_done = False

    def companion(self, config: Config, detector: Detector | None = None) -> Companion:
        self._injector = FaultInjector(self._noise, detector)
        self._companion = Companion(config, detector=self._injector)
        return self._companion

    def step(self, truth: Truth) -> Decision:
        now_s, injector = truth.observation.time_s, self._injector
        self._schedule(truth, now_s)
        observation, measured_s = injector.deliver(truth.observation)
        if has_ticked := not injector.is_stalled:
            self._judge.note_delivery(truth, measured_s)
            self._decision, self._ticked_s = self._companion.step(self._carried(observation)), now_s
        elif now_s - self._ticked_s > BASE_TIMEOUT_S - 1e-6:
            self._decision = replace(self._decision, linear_mps=0.0, angular_radps=0.0)
        if self.episodes and not self.is_done:
            self._judge.watch(self.episodes[-1], truth, self._decision, has_ticked)
            self.is_done = bool(self.episodes[-1].outcome)
        if self._watcher:
            self._watcher(truth, injector.fault, self._decision)
        return self._decision

    def _carried(self, observation: Observation) -> Observation:
        part, kind, *_ = self._injector.fault or ("", "")
        # A node does not tick while its clock stands, so such a clock can only be another loop's.
        if self._link is None or (part == "clock" and kind != "jump"):
            return observation
        return self._link.carry(observation, has_lidar_transform=part != "tf")

    def _schedule(self, truth: Truth, now_s: float) -> None:
        last = self.episodes[-1] if self.episodes else None
        if last and now_s - last.began_s - last.fault.duration_s >= 0:
            self._injector.fault = None
        if last and last.recovery_s is not None and self._due_s == math.inf:
            self._due_s = now_s + self._rng.uniform(*BETWEEN_S)
            self._needs_speed = self._rng.random() > AT_ANY_SPEED_SHARE
        if self.is_done or now_s < self._due_s or self._judge.is_on_a_stranger:
            return
        if len(self.episodes) == self._faults or now_s > self._due_s + LONGEST_WAIT_S:
            self.is_done = True
        elif speed_mps(truth) > UNDER_WAY_MPS or not self._needs_speed:
            if last:
                last.outcome = "recovered"
            fault, self._due_s = self._script(self._parts, self._rng), math.inf
            self._injector.begin(fault, truth.observation)
            self.episodes.append(Episode(fault, now_s, speed_mps(truth)))
