"""Compares a sensor's sweeps over time: what moves in the world, and whether the robot does."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.sensors.sweep import Sweep, sees_through

COMPARED_OVER_S = 0.4
CHANGE_ROOM_M = 0.08  # More than noise and a skewed scan can shift a wall by.
SLIP_SHOWS_AFTER = 0.25  # Metres or radians of odometry.
WIDEST_COMPANY_M = 1.5  # A person or a cart can keep its place beside the robot. More than that is the room.
LEAST_SLIP_ODDS = 5.0
WIDEST_RAY_RAD = math.radians(3)


class Placed(NamedTuple):
    sweep: Sweep
    pose: Pose
    stamp_s: float


class ScanMotion:
    def __init__(self) -> None:
        self._recent: deque[Placed] = deque()
        self._key: Placed | None = None
        self._driven = 0.0  # Metres or radians of commands since the key.
        self.changes_m: Floats = np.empty((0, 2))  # Where something has just come or gone.
        self.is_slipping = False  # The wheels turned and the robot stayed. It lasts until it is moved.

    def forget_slip(self) -> None:
        self._key = None
        self.is_slipping = False

    def update(self, now: Placed, sent: Twist) -> None:
        """`sent` is the last command. Odometry that outruns the commands is late, and shows no slip."""
        if self._recent:
            self._driven += max(map(abs, sent)) * max(now.stamp_s - self._recent[-1].stamp_s, 0.0)
        while self._recent and not 0 < now.stamp_s - self._recent[0].stamp_s <= COMPARED_OVER_S + 1e-6:
            self._recent.popleft()
        self._recent.append(now)
        # The older sweep shows slow walkers. Fast ones have left its places too far behind.
        oldest = self._recent[0]
        middle = self._recent[(len(self._recent) - 1) * 3 // 4]
        self.changes_m = np.vstack([_gone_m(oldest, now), _gone_m(now, oldest), _gone_m(middle, now)])

        key = self._key = self._key or now
        if self.is_slipping:
            self.is_slipping = _misfit_m(key._replace(pose=now.pose), now) < WIDEST_COMPANY_M
        elif sent == STOP or not now.pose.is_within(key.pose, SLIP_SHOWS_AFTER):
            was_driven = sent != STOP and self._driven > SLIP_SHOWS_AFTER / 2
            self._key = now
            self._driven = 0.0
            if not was_driven:
                return
            if_moved_m = _misfit_m(key, now)
            if_stayed_m = _misfit_m(key._replace(pose=now.pose), now)
            self.is_slipping = if_moved_m > max(WIDEST_COMPANY_M, LEAST_SLIP_ODDS * if_stayed_m)


def _gone_m(one: Placed, other: Placed) -> Floats:
    """The hits of one sweep that the other looks through."""
    hits_m = one.sweep.hits_m[~one.sweep.is_thin]
    places_m = one.pose.to_parent(hits_m[:, :2])
    seen_m = np.column_stack([other.pose.to_local(places_m), hits_m[:, 2]])
    return places_m[sees_through(other.sweep, seen_m, CHANGE_ROOM_M)]


def _misfit_m(then: Placed, now: Placed) -> float:
    """The width of the surfaces that one sweep shows and the other denies."""
    widths_m = []
    for one, other in ((then, now), (now, then)):
        ranges_m = np.hypot(*(_gone_m(one, other) - one.pose.position_m).T)
        widths_m.append(float(ranges_m.sum()) * min(one.sweep.spacing_rad, WIDEST_RAY_RAD))
    return max(widths_m)
