"""Late readings: each is measured on the world as it was at its stamp."""

from collections import deque
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.kinematics import Pose, Twist
from heeler.sim.flaws import Timing

KEPT_S = 1.0
JUMP_M = 1.0  # Whoever moves this far in one step was put there, and did not pass through the places between.
Value = TypeVar("Value")


class Snapshot(NamedTuple):
    """The truth about all that moves."""

    time_s: float
    pose: Pose
    pitch_rad: float
    odometry_pose: Pose
    odometry_velocity: Twist
    people_m: Floats
    legs_m: Floats

    def towards(self, later: "Snapshot", time_s: float) -> "Snapshot":
        share = (time_s - self.time_s) / (later.time_s - self.time_s)
        speeds = zip(self.odometry_velocity, later.odometry_velocity, strict=True)
        is_smooth = self.pose.is_within(later.pose, JUMP_M)
        return Snapshot(
            time_s,
            self.pose.towards(later.pose, share) if is_smooth else later.pose,
            self.pitch_rad + share * (later.pitch_rad - self.pitch_rad),
            self.odometry_pose.towards(later.odometry_pose, share),
            Twist(*(first + share * (second - first) for first, second in speeds)),
            _between_m(self.people_m, later.people_m, share),
            _between_m(self.legs_m, later.legs_m, share),
        )


def _between_m(first_m: Floats, second_m: Floats, share: float) -> Floats:
    if first_m.shape != second_m.shape:
        return second_m
    moves_m = second_m - first_m
    if np.abs(moves_m).max(initial=0.0) > JUMP_M:
        moves_m[np.abs(moves_m).max(axis=1) > JUMP_M] = 0.0
    return second_m - (1 - share) * moves_m


class Timeline:
    def __init__(self) -> None:
        self._snapshots: deque[Snapshot] = deque()  # The newest first.

    def add(self, snapshot: Snapshot) -> None:
        snapshots = self._snapshots
        if snapshots and snapshots[0].time_s == snapshot.time_s:
            snapshots.popleft()
        snapshots.appendleft(snapshot)
        while snapshots[-1].time_s < snapshot.time_s - KEPT_S:
            snapshots.pop()

    def at(self, time_s: float) -> Snapshot:
        """Before the first snapshot, all stood still."""
        later = None
        for snapshot in self._snapshots:
            if snapshot.time_s <= time_s:
                return snapshot.towards(later, time_s) if later else snapshot
            later = snapshot
        return self._snapshots[-1]._replace(time_s=time_s)


class Driver(Generic[Value]):
    """A sensor's own clock. It hands over its newest reading, again and again until the next has arrived."""

    def __init__(
        self, measure: Callable[[float], Value], timing: Timing | None, now_s: float, rng: np.random.Generator
    ) -> None:
        self._measure = measure
        self._timing = timing
        self._rng = rng
        self._reading: Value | None = None
        self._arrival_s = now_s
        self._stamp_s = now_s - timing.latency_s - timing.period_s * rng.random() if timing else now_s

    def read(self, now_s: float) -> Value:
        if self._timing is None:
            return self._measure(now_s)
        period_s, latency_s, jitter, dropout_share = self._timing
        newest_s = None
        while self._arrival_s <= now_s:
            luck, haste, hold_up = self._rng.random(3).tolist()
            if luck >= dropout_share or self._reading is None:
                newest_s = self._stamp_s
            self._stamp_s += period_s * (1 + jitter * (2 * haste - 1))
            self._arrival_s = self._stamp_s + latency_s * (1 + jitter * hold_up)
        if newest_s is not None:
            self._reading = self._measure(newest_s)
        assert self._reading is not None
        return self._reading
