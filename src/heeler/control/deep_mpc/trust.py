"""Whether the model predicts well enough to drive by, and whether the base has changed under it."""

import math

LEAST_CHECKS = 5
RECENT_SHARE, USUAL_SHARE = 0.3, 0.01
REGAINED_SHARE = 0.5  # Of the limit. Well below it, so that the robot does not dither between controllers.
SURPRISE = 4.0  # Times the usual error.
LEAST_SURPRISE_SHARE = 0.15  # Of the limit.


class Trust:
    def __init__(self, poor_m: float) -> None:
        self._poor_m, self._checks, self._usual_checks = poor_m, 0, 0
        self.miss_m = math.nan  # A running mean.
        self.usual_m = 0.0  # A much slower one, since the last surprise.
        self.is_given = False

    def expect(self, usual_m: float) -> None:
        """Hold a saved model to its old accuracy, so that a different base comes as a surprise."""
        self.usual_m, self._usual_checks = usual_m, round(1 / USUAL_SHARE)

    def judge(self, miss_m: float) -> None:
        """Take one prediction's error."""
        miss_m = miss_m if miss_m < 10 * self._poor_m else 10 * self._poor_m  # NaN too.
        self.miss_m = self.miss_m + RECENT_SHARE * (miss_m - self.miss_m) if self._checks else miss_m
        self._checks += 1
        limit_m = self._poor_m * (1.0 if self.is_given else REGAINED_SHARE)
        self.is_given = self._checks >= LEAST_CHECKS and self.miss_m <= limit_m

    def is_surprised(self) -> bool:
        """Whether errors have leapt, as they do when the base changes. Ask once after each `judge`."""
        limit_m = max(SURPRISE * self.usual_m, LEAST_SURPRISE_SHARE * self._poor_m)
        has_leapt = self._usual_checks > 0 and self.miss_m > limit_m
        self._usual_checks = 1 if has_leapt else self._usual_checks + 1
        self.usual_m += max(USUAL_SHARE, 1 / self._usual_checks) * (self.miss_m - self.usual_m)
        return has_leapt
