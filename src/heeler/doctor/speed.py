"""Whether this computer keeps up, by running the whole stack on the sample. Nothing is sent to the robot."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from heeler.companion import Companion
from heeler.core.config import Config
from heeler.core.observation import Odometry, Sighting
from heeler.doctor.findings import Finding, ok, problem, warning
from heeler.doctor.sample import Sample, Tick
from heeler.doctor.stopwatch import Stopwatch, Timing
from heeler.perception.detector import Detector

NEEDED_HZ = 10.0
MOST_TICKS = 60
STAND_IN = Sighting(2.5, 0.0, "stand-in")
LIGHTEN = (
    "Lower the camera's resolution to 640 x 480, use a lighter detector, raise perception.threads, "
    "or run perception on a second computer: see docs/ros.md."
)

Builder = Callable[[Config, Detector], Companion]


def check_speed(sample: Sample, config: Config, detector: Detector, build: Builder) -> Iterator[Finding]:
    ticks = [tick for tick in sample.ticks if (seen := tick.observation).colours or seen.scans or seen.clouds]
    ticks = [tick for tick in ticks if tick.observation.colours] or ticks
    if len(ticks := ticks[-MOST_TICKS:]) < 3:
        return
    timing, has_target = _follow(build(config, detector), detector, ticks, None)
    if has_target:
        yield judge(timing, config, "following the nearest person")
    else:  # Standing still costs less than following does.
        timing, _ = _follow(build(config, detector), detector, ticks, STAND_IN)
        yield judge(timing, config, "following a made-up person, as nobody was ahead")


def judge(timing: Timing, config: Config, task: str) -> Finding:
    words = (
        f"A tick takes {1000 * timing.usual_s:.0f} ms here ({1000 * timing.slow_s:.0f} ms when slow), {task}."
    )
    advice = "Other programs take most of the CPU. Close some." if timing.cpu_share < 0.5 else LIGHTEN
    if timing.slow_s > config.ros.stall_s:
        return problem("cpu", f"{words} That passes for a stall, and the robot halts.", advice)
    rate = f"{timing.rate_hz:.0f} Hz" if timing.rate_hz >= NEEDED_HZ else f"{timing.rate_hz:.1f} Hz"
    if timing.rate_hz < NEEDED_HZ:
        return warning("cpu", f"{words} It can hold only {rate}, so the robot reacts late.", advice)
    return ok("cpu", f"{words} It can hold {rate}, and {NEEDED_HZ:g} Hz is enough.")


def _follow(
    companion: Companion, detector: Detector, ticks: list[Tick], stand_in: Sighting | None
) -> tuple[Timing, bool]:
    """Also whether it had a target at any tick."""
    companion.follow(stand_in.label if stand_in else None)
    has_target = False
    with Stopwatch(companion, detector) as stopwatch:
        for observation, decoding_s in ticks:
            observation = replace(observation, odometry=observation.odometry or Odometry())
            if stand_in:
                observation = replace(observation, sightings=[stand_in])
            has_target |= stopwatch.step(observation, decoding_s).target is not None
    return stopwatch.timing(), has_target
