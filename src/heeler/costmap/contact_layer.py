"""Bumper and cliff readings, which tell of hazards that no range sensor saw."""

import numpy as np

from heeler.core.decision import Reason
from heeler.core.footprint import Footprint
from heeler.core.kinematics import Pose, Twist
from heeler.costmap.hazards import Hazards

LEADING_EDGE_RAD = np.linspace(-1.0, 1.0, 21)
BACKED_OFF_M = 0.003
MOST_REMEMBERED_POINTS = 20 * len(LEADING_EDGE_RAD)


class ContactLayer:
    """One such sensor. It does not say where, so the hazard is put at the end that was leading."""

    def __init__(self, reason: Reason, remembered_as: Reason, body: Footprint) -> None:
        self.reason, self._remembered_as, self._body = reason, remembered_as, body
        self.is_active = False
        self._direction = 1.0
        self._deepest = Pose()
        self.forget()

    def forget(self) -> None:
        self._points_m = np.empty((0, 2))

    def update(self, reading: bool | None, pose: Pose, velocity: Twist) -> None:
        was_active = self.is_active
        self.is_active = was_active if reading is None else bool(reading)
        advance_m = self._direction * self._deepest.to_local(pose.position_m)[0]
        if not was_active:
            self._deepest = pose
            if abs(velocity.linear_mps) > 0.02:
                self._direction = np.sign(velocity.linear_mps)
        elif advance_m > 0:
            self._deepest = pose
        elif not self.is_active and advance_m < -BACKED_OFF_M:
            # It ended because the robot backed off, so the thing is still there.
            edge_m = self._body.edge_m(LEADING_EDGE_RAD + np.pi * (self._direction < 0))
            self._points_m = np.vstack([self._deepest.to_parent(edge_m), self._points_m])[
                :MOST_REMEMBERED_POINTS
            ]

    def backs_off(self, wanted: Twist) -> bool:
        return wanted.linear_mps * self._direction < 0

    @property
    def hazards(self) -> Hazards:
        return Hazards(self._remembered_as, self._points_m)
