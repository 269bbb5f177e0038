"""When a message was measured, by the clock that says when it arrived."""

from heeler.sensors.health import LEAST_TIMEOUT_S

OTHER_CLOCK_S = 2.0  # In a bag, stamps that are always this far from the time of recording are another's.
MOST_AHEAD_S = LEAST_TIMEOUT_S  # As the core allows.
LONG_AGO_S = 0.0


class Stamps:
    """One topic's.

    Nothing tells a late message from one whose clock is behind, so a live stamp is always believed. A bag
    drives nothing, and may have been recorded by another clock: there the arrival stands in until a stamp
    has agreed with it. It also stands in for a driver that has never given a stamp.
    """

    def __init__(self, is_live: bool) -> None:
        self._is_live = is_live
        self._stamp_s = 0.0
        self._measured_s = 0.0
        self.is_believed = False
        self.delay_s = 0.0  # Of the newest message, by its stamp.
        self.age_s = 0.0  # The same, by when it is taken to have been measured.

    @property
    def is_from_another_clock(self) -> bool:
        return self._stamp_s != 0 and not self.is_believed

    def measured_s(self, stamp_s: float, arrival_s: float) -> float:
        self.delay_s = arrival_s - stamp_s
        self.is_believed |= stamp_s != 0 and (self._is_live or abs(self.delay_s) <= OTHER_CLOCK_S)
        is_repeat = 0 != stamp_s == self._stamp_s
        self._stamp_s = stamp_s
        if not is_repeat:  # A frozen sensor must go stale, whatever its clock.
            self._measured_s = self._on_our_clock(stamp_s, arrival_s)
        self.age_s = arrival_s - self._measured_s
        return self._measured_s

    def _on_our_clock(self, stamp_s: float, arrival_s: float) -> float:
        if not self.is_believed:
            return arrival_s
        if not self._is_live:
            return min(stamp_s, arrival_s)
        # Left as it is, a stamp from the future would turn fresh when the clock got there.
        return LONG_AGO_S if stamp_s > arrival_s + MOST_AHEAD_S else stamp_s
