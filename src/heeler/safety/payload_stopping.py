"""The stopping test for a robot with a load: the body, the load and the partner must all stop short."""

from collections.abc import Sequence

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Reason
from heeler.costmap.hazards import Hazards
from heeler.costmap.payload import Load
from heeler.safety.stopping import StoppingTest
from heeler.sensors.frame import Frame


class PayloadStoppingTest(StoppingTest):
    def __init__(self, load: Load, hazards: Sequence[Hazards], frame: Frame, config: Config) -> None:
        super().__init__(hazards, frame, config)
        # The partner hides the floor just ahead of them, and can see it for themselves.
        seen = [group for group in hazards if group.reason is not Reason.UNSEEN_SPACE]
        self._parts = [StoppingTest(seen, frame, part) for part in load.parts]
        self.room_m = min(self.room_m, *(part.room_m for part in self._parts))
        self.room_ahead_m = self.room_m  # A partner sets the pace, so there is nobody to get away from.

    def shortfalls_m(self, commands: Floats) -> tuple[Floats, list[Hazards | None]]:
        results = [super().shortfalls_m(commands), *(part.shortfalls_m(commands) for part in self._parts)]
        depths_m = np.array([depths_m for depths_m, _ in results])
        return depths_m.max(axis=0), [results[part][1][i] for i, part in enumerate(depths_m.argmax(axis=0))]
