"""Whether the model predicts well enough to drive by, and whether the base has changed under it."""

import math

LEAST_CHECKS = 5
RECENT_SHARE, USUAL_SHARE = 0.3, 0.01
REGAINED_SHARE = 0.5  # Of the limit. Well below it, so that the robot does not dither between controllers.
SURPRISE = 4.0  # Times the usual error.
LEAST_SURPRISE_SHARE = 0.15  # Of the limit.


class Trust:
    def __init__(self, poor_m: float) -> None:
        self._poor_m, self._checks, self._checks_since_change = poor_m, 0, 0
        self.miss_m = math.nan  # A running mean.
        self._usual_m = 0.0
        self.is_given = False

    def judge(self, miss_m: float) -> bool:
        """Take one prediction's error. True if errors have leapt, as they do when the base changes."""
        miss_m = miss_m if miss_m < 10 * self._poor_m else 10 * self._poor_m  # NaN too.
        self.miss_m = self.miss_m + RECENT_SHARE * (miss_m - self.miss_m) if self._checks else miss_m
        self._checks += 1
        limit_m = self._poor_m * (1.0 if self.is_given else REGAINED_SHARE)
        self.is_given = self._checks >= LEAST_CHECKS and self.miss_m <= limit_m
        return self._is_surprised()

    def _is_surprised(self) -> bool:
        self._checks_since_change += 1
        if self._checks_since_change > 1 and self.miss_m > max(
            SURPRISE * self._usual_m, LEAST_SURPRISE_SHARE * self._poor_m
        ):
            self._checks_since_change = 0
            return True
        share = max(USUAL_SHARE, 1 / self._checks_since_change)
        self._usual_m += share * (self.miss_m - self._usual_m)
        return False
