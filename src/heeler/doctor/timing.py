"""Rates, dropped frames, stamps and clocks."""

from collections.abc import Iterator

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.doctor.findings import SENSORS, Finding, ok, problem, warning
from heeler.doctor.sample import Sample, Stream
from heeler.doctor.topics import is_best_effort
from heeler.io.ros.roles import RANGE_KINDS, kind_of
from heeler.io.ros.stamps import MOST_AHEAD_S, OTHER_CLOCK_S
from heeler.sensors.health import LEAST_TIMEOUT_S, LONGEST_PERIOD_S, MOST_LAG_S, TIMEOUT_PERIODS

GUARDED = ("odometry", *RANGE_KINDS)  # The robot halts when one of these is late.
SLOWEST_CAMERA_HZ = 5.0
MOST_DROPPED = 0.05
AHEAD_S = 0.05
SYNCHRONISE = "Synchronise the computers' clocks with chrony."
YEAR_2001_S = 1e9  # A clock that reads less counts from a start of its own.


def check_rates(sample: Sample, config: Config) -> Iterator[Finding]:
    for role in sample.roles(*SENSORS):
        if not (stream := sample.heard(role)):
            continue
        if not (steps_s := _steps_s(stream)).size:
            words = f"Only one message came on {stream.topic}, too few to tell its rate."
            yield warning("rates", words, "Check its driver, or examine a longer stretch.")
            continue
        period_s = _period_s(steps_s)
        yield _rate(stream, role, period_s)
        yield from _losses(stream, role, period_s, steps_s, sample.end_s)


def _steps_s(stream: Stream) -> Floats:
    """Between messages. Stamps show it best, as messages may come in bursts."""
    steps_s = np.diff(stream.stamps_s)
    steps_s = steps_s if (steps_s > 0).sum() > 0.9 * len(steps_s) else np.diff(stream.arrivals_s)
    return steps_s[steps_s > 0]


def _period_s(steps_s: Floats) -> float:
    """The sensor's own. When over half of its frames are lost, the median is a multiple of that."""
    median_s, short_s = np.quantile(steps_s, [0.5, 0.15], method="lower")
    multiples = steps_s / short_s
    is_regular = np.quantile(np.abs(multiples - multiples.round()), 0.8) < 0.1
    return float(np.median(steps_s[multiples < 1.5]) if is_regular else median_s)


def _rate(stream: Stream, role: str, period_s: float) -> Finding:
    words, advice = f"{stream.topic} runs at {1 / period_s:.1f} Hz", "Raise its driver's rate to 10 Hz."
    if kind_of(role) in GUARDED and period_s > LONGEST_PERIOD_S:
        return problem("rates", f"{words}, which counts as a failed sensor.", advice)
    if kind_of(role) in GUARDED and (share := LEAST_TIMEOUT_S / (TIMEOUT_PERIODS * period_s)) < 0.95:
        return warning("rates", f"{words}, so the robot keeps to {share:.0%} of its top speed.", advice)
    if kind_of(role) not in GUARDED and period_s > 1.02 / SLOWEST_CAMERA_HZ:
        return warning("rates", f"{words}, which is too slow to keep up with a person.", advice)
    return ok("rates", f"{words}.")


def _losses(stream: Stream, role: str, period_s: float, steps_s: Floats, end_s: float) -> Iterator[Finding]:
    if not stream.is_bulky:
        advice = "Check its cable, and the load on its computer. Run Heeler on the robot, not over Wi-Fi."
    elif is_best_effort(stream):
        advice = (
            "Best effort loses large messages. Have the driver publish reliably, or lower the resolution."
        )
    else:
        advice = "Lower the resolution, use a USB 3 port, and run Heeler on the sensor's own computer."
    # By the total, so that uneven stamps which add up are not taken for losses.
    long_steps = np.maximum(np.round(steps_s / period_s) - 1, 0).sum()
    dropped = round(min(long_steps, steps_s.sum() / period_s - len(steps_s)))
    if dropped > 1 and (share := dropped / (dropped + len(stream.arrivals_s))) > MOST_DROPPED:
        yield warning("dropped", f"{stream.topic} lost about {dropped} messages ({share:.0%}).", advice)
    gaps_s = np.diff([*stream.arrivals_s, end_s])
    if (
        kind_of(role) in GUARDED
        and (halts := gaps_s > max(LEAST_TIMEOUT_S, TIMEOUT_PERIODS * period_s)).any()
    ):
        times = "once" if halts.sum() == 1 else f"{halts.sum()} times"
        words = (
            f"{stream.topic} paused {times}, for up to {gaps_s.max():.1f} s. The robot halts at each pause."
        )
        yield warning("dropped", words, advice)


def check_stamps(sample: Sample, config: Config) -> Iterator[Finding]:
    has_clock = "/clock" in sample.types
    if sample.is_live and has_clock != sample.is_on_sim_time:
        if has_clock:
            advice = "If the robot is simulated, add --ros-args -p use_sim_time:=true."
            yield warning("stamps", "Something publishes /clock, but use_sim_time is off.", advice)
        else:
            advice = "Start the simulator, or leave use_sim_time off on a real robot."
            yield problem("stamps", "use_sim_time is on, but nothing publishes /clock.", advice)
            return
    streams = {role: stream for role in sample.roles(*SENSORS) if (stream := sample.heard(role))}
    faults = [
        fault
        for role, stream in streams.items()
        if (fault := _stamps(stream, kind_of(role) in GUARDED, sample.is_live))
    ]
    yield from faults
    if streams and not faults:
        delay_ms = 1000 * max(0, *map(_delay_s, streams.values()))
        yield ok(
            "stamps", f"Stamps advance and agree with the clock. The longest delay is {delay_ms:.0f} ms."
        )


def _delay_s(stream: Stream) -> float:
    return float(np.median(np.subtract(stream.arrivals_s, stream.stamps_s)))


def _other_clock(stream: Stream, delay_s: float, is_live: bool) -> Finding:
    side = "behind" if delay_s > 0 else "ahead of"
    words = f"The stamps on {stream.topic} are {abs(delay_s):.{int(abs(delay_s) < 10)}f} s {side} the clock."
    advice = f"{SYNCHRONISE} If they agree, its driver or the network is that slow."
    if stream.stamps_s[-1] < YEAR_2001_S < stream.arrivals_s[-1]:
        remedy = "add --ros-args -p use_sim_time:=true" if is_live else "record with --use-sim-time"
        advice = f"They look like simulated time: {remedy}. On a real robot, have the driver use ROS time."
    if is_live:
        return problem("stamps", f"{words} It counts as stale, and is not used.", advice)
    return warning("stamps", f"{words} A replay goes by arrival; a live robot would not use it.", advice)


def _stamps(stream: Stream, is_guarded: bool, is_live: bool) -> Finding | None:
    topic, steps_s, delay_s = stream.topic, np.diff(stream.stamps_s), _delay_s(stream)
    unknown, mend = (
        "Heeler goes by arrival, and cannot allow for the delay",
        "Have the driver stamp each message.",
    )
    if not any(stream.stamps_s):
        return warning("stamps", f"The stamps on {topic} are zero. {unknown}.", mend)
    if (steps_s == 0).sum() > max(1, 0.1 * len(steps_s)):
        words = f"{topic} repeats {(steps_s == 0).mean():.0%} of its stamps. A repeat counts as old data."
        return (problem if not steps_s.any() else warning)(
            "stamps", words, f"{mend} Check that it has not hung."
        )
    if (steps_s < 0).any():
        words = f"The stamps on {topic} ran backwards, by up to {-steps_s.min():.2f} s."
        return warning("stamps", words, f"Check that only one node publishes there. {SYNCHRONISE}")
    if not -MOST_AHEAD_S <= delay_s <= OTHER_CLOCK_S:
        return _other_clock(stream, delay_s, is_live)
    if delay_s < -AHEAD_S:
        return warning(
            "stamps", f"The stamps on {topic} are {-delay_s:.2f} s ahead of the clock.", SYNCHRONISE
        )
    period_s = float(np.median(steps_s)) if steps_s.size else 0.0
    # Just before the next message, the last one is older by a period.
    if delay_s + period_s > max(LEAST_TIMEOUT_S, TIMEOUT_PERIODS * period_s):
        words = f"{topic} arrives {delay_s:.2f} s after its stamp"
        advice = f"{SYNCHRONISE} If they agree, its driver or the network is that slow."
        if is_guarded and delay_s > MOST_LAG_S:
            return problem("stamps", f"{words}, so it counts as stale and the robot halts.", advice)
        cost = "drives more slowly near obstacles" if is_guarded else "reacts late"
        return warning("stamps", f"{words}, so the robot {cost}.", advice)
    return None
