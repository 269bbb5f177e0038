"""Whether a sensor's data is recent enough to drive on."""

import math
from collections import deque
from statistics import median_low

LEAST_TIMEOUT_S = 0.3
TIMEOUT_PERIODS = 2.5
LONGEST_PERIOD_S = 1.0  # A sensor that is slower than this is failing, not slow.
MOST_LAG_S = 0.4  # The same for one that is later than this.


class SensorHealth:
    """A sensor is stale when its next reading is overdue, given its usual period and lag."""

    def __init__(
        self, least_timeout_s: float = LEAST_TIMEOUT_S, longest_period_s: float = LONGEST_PERIOD_S
    ) -> None:
        self._least_timeout_s = least_timeout_s
        self._longest_period_s = longest_period_s
        self.stamp_s = self._measured_s = -math.inf
        self.timeout_s = least_timeout_s
        self.lag_s = 0.0
        self._periods_s: deque[float] = deque(maxlen=5)
        self._lags_s: deque[float] = deque(maxlen=9)

    def accept(self, stamp_s: float, now_s: float) -> bool:
        """Note a reading, and say whether it is new. One from the future or the far past is not."""
        lag_s = now_s - stamp_s
        if not (stamp_s > self.stamp_s and -LEAST_TIMEOUT_S <= lag_s <= TIMEOUT_PERIODS * LONGEST_PERIOD_S):
            return False
        # Medians, so that one dropout does not pass for a slow sensor, nor one hold-up for a late one.
        if stamp_s - self.stamp_s <= self._longest_period_s + 1e-6:
            self._periods_s.append(stamp_s - self.stamp_s)
            self.timeout_s = max(self._least_timeout_s, TIMEOUT_PERIODS * median_low(self._periods_s))
        self._lags_s.append(lag_s if 0 < lag_s <= MOST_LAG_S else 0.0)
        self.lag_s = min(median_low(self._lags_s), self._lags_s[-1])  # A lag that has ended earns no wait.
        self.stamp_s = stamp_s
        self._measured_s = min(stamp_s, now_s)  # A fast clock earns no longer wait.
        return True

    def is_stale(self, now_s: float) -> bool:
        return now_s - self._measured_s > self.timeout_s + self.lag_s + 1e-9
