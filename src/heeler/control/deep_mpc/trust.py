"""Whether the model predicts well enough to drive by."""

import math

LEAST_CHECKS = 5
RECENT_SHARE = 0.3
REGAINED_SHARE = 0.5  # Of the limit. Well below it, so that the robot does not dither between controllers.


class Trust:
    def __init__(self, poor_m: float) -> None:
        self._poor_m, self._checks = poor_m, 0
        self.miss_m = math.nan  # A running mean.
        self.is_given = False

    def judge(self, miss_m: float) -> bool:
        """Take one prediction's error. True if that ends the trust."""
        miss_m = miss_m if miss_m < 10 * self._poor_m else 10 * self._poor_m  # NaN too.
        self.miss_m = self.miss_m + RECENT_SHARE * (miss_m - self.miss_m) if self._checks else miss_m
        self._checks += 1
        was_given = self.is_given
        limit_m = self._poor_m * (1.0 if was_given else REGAINED_SHARE)
        self.is_given = self._checks >= LEAST_CHECKS and self.miss_m <= limit_m
        return was_given and not self.is_given
