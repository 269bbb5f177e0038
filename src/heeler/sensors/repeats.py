"""Tells a sensor that replays old data under new stamps from one that looks at an unchanging world."""

import math
from collections import OrderedDict, deque
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.kinematics import Pose

REMEMBERED = 64  # Readings. A driver may go round and round its buffer.
# Each reading that was never seen before earns a point. A coarse sensor comes back to old values by
# chance, and each spell of that costs some.
LIVELY_POINTS, MOST_POINTS, RECURRING_POINTS = 5, 40, 10
MANY_VALUES = 20  # So many noisy numbers never recur by chance.
NOISY_SHARE, NOISY_READINGS, OF_READINGS = 0.25, 5, 8
CHANGED_SHARE = 0.15  # Less may be the last sliver of something that leaves the view.
STANDING = 0.01  # Metres or radians.


class First(NamedTuple):
    """When some values first came, and where the robot was."""

    stamp_s: float
    pose: Pose

    def is_far_from(self, pose: Pose, by: float = STANDING) -> bool:
        return not pose.is_within(self.pose, by)


class Repeats:
    """One sensor's recent readings, each as a row of numbers."""

    def __init__(self, largest_step: float = math.inf) -> None:
        """Where most of the values that change do so by over `largest_step`, the scene is another."""
        self._largest_step = largest_step
        self._firsts: OrderedDict[int, First] = OrderedDict()
        self._digest: int | None = None
        self._points, self._has_recurred = 0, False
        self._change: Floats = np.empty(0)
        self._jitters: deque[bool] = deque(maxlen=OF_READINGS)
        self.values: Floats = np.empty(0)  # Of the last reading that was new.
        self.is_noisy = False  # Then it never gives the same numbers twice, though nothing moves.

    @property
    def is_lively(self) -> bool:
        """Whether it can be expected never to repeat itself."""
        return self._points >= LIVELY_POINTS or (self.is_noisy and len(self.values) >= MANY_VALUES)

    def first_of(self, values: Floats, stamp_s: float, pose: Pose) -> First | None:
        """Note a reading. If it is an earlier one again, from a sensor that does not do that, say which."""
        digest, last = hash(values.tobytes()), self._digest
        self._digest = digest
        if first := self._firsts.get(digest):
            self._has_recurred |= digest != last and stamp_s != first.stamp_s
            return first if self.is_lively else None
        kept = self._points - RECURRING_POINTS * self._has_recurred
        goes_on = self.is_noisy or self._shows_motion(values)
        self._points, self._has_recurred = min(max(kept * goes_on, 0) + 1, MOST_POINTS), False
        self._firsts[digest] = First(stamp_s, pose)
        if len(self._firsts) > REMEMBERED:
            self._firsts.popitem(last=False)
        if not self.is_noisy:
            self._listen_for_noise(values)
        self.values = values
        return None

    def _shows_motion(self, values: Floats) -> bool:
        if values.shape != self.values.shape:
            return True
        tells = np.isfinite(values) & (values != 0)
        steps = np.abs(values[tells] - self.values[tells])
        changed, leapt = np.count_nonzero(steps), np.count_nonzero(steps > self._largest_step)
        return bool(changed >= CHANGED_SHARE * len(steps) and leapt <= changed / 2)

    def _listen_for_noise(self, values: Floats) -> None:
        """Noise goes up and down from one reading to the next, and motion keeps its way."""
        if not values.shape == self.values.shape != (0,):
            return
        with np.errstate(invalid="ignore", over="ignore"):
            earlier, self._change = self._change, np.sign(values - self.values)
        if earlier.shape == values.shape:
            self._jitters.append(bool(np.mean(earlier * self._change < 0) >= NOISY_SHARE))
            self.is_noisy = sum(self._jitters) >= NOISY_READINGS
