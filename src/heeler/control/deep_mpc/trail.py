"""What happened lately, cut into steps of a tenth of a second or more whatever the rate of ticks."""

from collections import deque
from typing import NamedTuple

import numpy as np

from heeler.control.controller import Situation
from heeler.core.arrays import Floats
from heeler.core.kinematics import Pose, Twist

USUAL_STEP_S = 0.1
SHORTEST_STEP_S = 0.085
PAST_COMMANDS = 5  # A base may be this many steps late.
CHECKED_STEPS = 5  # Predictions are judged this far ahead: over one step, even a bad model misses little.
DOUBTFUL_STEPS = 15  # After a sign of another driver, who may by chance do as Heeler asks for a moment.
MOST_GAIN = 2.5
UNBIDDEN = np.array([0.15, 0.3])  # m/s and rad/s beyond anything that was asked for.


class Mark(NamedTuple):
    """The end of one step and the start of the next."""

    time_s: float
    pose: Pose
    velocity: Twist
    target_m: Floats  # In the robot's frame.
    seen_s: float  # When the target was last seen.
    past: Floats  # (PAST_COMMANDS, 2): what was sent in each of the steps before, newest first.
    sent_total: Floats  # The integral of all that was sent since the last pause.


def mean_sent(before: Mark, after: Mark) -> Floats:
    return (after.sent_total - before.sent_total) / (after.time_s - before.time_s)


class Trail:
    now: Mark

    def __init__(self) -> None:
        self.step_s = USUAL_STEP_S
        self.marks: deque[Mark] = deque(maxlen=max(PAST_COMMANDS, CHECKED_STEPS) + 1)
        self._sent: deque[tuple[float, ...]] = deque()  # Time, and `sent_total`.
        self._steps_s: deque[float] = deque(maxlen=9)
        self._doubtful_steps = 0

    def restart(self) -> None:
        self.marks.clear()

    def extend(self, situation: Situation) -> bool:
        """Take a tick. True if it ends a step."""
        time_s, target = float(situation.time_s), situation.target
        if situation.step_s == 0 or not self.marks:
            self.restart()
            # What came before is unknown. The best guess is more of the last command.
            self._sent = deque([(time_s - 10, -10 * situation.sent[0], -10 * situation.sent[1])])
            total = np.zeros(2)
        else:
            total = self.now.sent_total + np.array(situation.sent) * situation.step_s
        self._sent.append((time_s, *total))
        place_m, seen_s = np.array([target.x_m, target.y_m], float), time_s - target.unseen_s
        self.now = Mark(
            time_s, situation.pose, situation.velocity, place_m, seen_s, self._past(time_s), total
        )
        if self.marks:
            if time_s - self.marks[-1].time_s < SHORTEST_STEP_S:
                return False
            self._steps_s.append(time_s - self.marks[-1].time_s)
            self.step_s = sorted(self._steps_s)[len(self._steps_s) // 2]
            is_foreign = _is_foreign(self.marks[-1], self.now)
            self._doubtful_steps = DOUBTFUL_STEPS if is_foreign else max(0, self._doubtful_steps - 1)
        self.marks.append(self.now)
        return len(self.marks) > 1

    @property
    def is_whole(self) -> bool:
        """Whether it reaches back far enough to know every command that may still be acting."""
        return len(self.marks) == self.marks.maxlen

    @property
    def is_overridden(self) -> bool:
        """Whether something else has lately moved or held the base: a joystick, a push or a stop button."""
        return self._doubtful_steps > 0

    def _past(self, time_s: float) -> Floats:
        edges_s = time_s - self.step_s * np.arange(PAST_COMMANDS + 1)
        while self._sent[1][0] < edges_s[-1] - 1:
            self._sent.popleft()
        times_s, *totals = np.array(self._sent).T
        at_edges = np.column_stack([np.interp(edges_s, times_s, total) for total in totals])
        return (at_edges[:-1] - at_edges[1:]) / self.step_s


def _is_foreign(before: Mark, after: Mark) -> bool:
    """Whether no base could have made this step of the commands that were sent."""
    asked = np.vstack([before.past, mean_sent(before, after)])
    lowest, highest = asked.min(axis=0), asked.max(axis=0)
    was, now = np.array(before.velocity), np.array(after.velocity)
    beyond = np.maximum(now - MOST_GAIN * np.maximum(highest, 0), MOST_GAIN * np.minimum(lowest, 0) - now)
    is_unbidden = (beyond > UNBIDDEN) & (np.abs(now) > 0.99 * np.abs(was))  # And is not just coasting.
    is_held = before.pose == after.pose and (np.maximum(lowest, -highest) > 2 * UNBIDDEN).any()
    return bool(is_unbidden.any() or is_held)
