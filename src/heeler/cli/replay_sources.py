"""What `heeler replay` can run on: anyone's bag, or a recording that brings its own settings and orders."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from heeler.cli.console import busy, progress_bar, say, with_progress
from heeler.cli.options import build_companion, load_config, load_detector, names_a_class, with_target
from heeler.companion import Companion
from heeler.core.config import Config
from heeler.core.decision import Decision
from heeler.core.errors import ConfigError, InputError
from heeler.core.grid import Grid
from heeler.core.observation import Observation
from heeler.io.recording.playback import Recording, is_recording, open_recording
from heeler.io.ros.bags import Bag, open_bag
from heeler.io.ros.roles import SENSOR_KINDS, Wanted
from heeler.perception.hub import hub_name

Ticks = Iterator[tuple[Observation, Decision, float]]  # With the time from the start.


class Wishes(NamedTuple):
    """The command's options."""

    config: Config | None
    controller: str | None
    detector: str | None
    class_name: str | None
    size: str | None
    position_m: tuple[float, float] | None
    start_s: float
    topics: dict[str, Wanted]
    maps: dict[str, Grid]


@dataclass
class _Spell:
    ticks: int = 0
    first_s: float = 0.0

    def note(self, time_s: float) -> None:
        self.first_s = self.first_s if self.ticks else time_s
        self.ticks += 1


class BagSource:
    chooses = True  # Whether the replay itself picks a target.

    def __init__(self, bag: Bag, wishes: Wishes) -> None:
        self._bag, self._wishes = bag, wishes
        self.config = with_target(wishes.config or load_config(None), wishes.class_name, wishes.size)
        if not wishes.start_s < bag.duration_s:
            raise ConfigError(
                f"--start-s is {wishes.start_s:g}, but the bag lasts only {bag.duration_s:.1f} s."
            )

    def ticks(self) -> Ticks:
        bag, wishes = self._bag, self._wishes
        say("Reading " + ", ".join(f"{role} from {topic}" for role, topic in bag.topics.items()) + ".")
        for role, topics in bag.passed_over.items():
            say(f"Not reading {', '.join(topics)}; --{role} names the {role} topics to read.")
        companion = _companion(self.config, wishes.controller, wishes.detector)
        companion.use_maps(**wishes.maps, memory={})
        companion.follow(position_m=wishes.position_m)
        with progress_bar() as bar:
            task = bar.add_task("Replaying", total=bag.duration_s)
            for observation in bag.observations(from_s=wishes.start_s):
                yield observation, companion.step(observation), observation.time_s - bag.start_s
                bar.update(task, completed=observation.time_s - bag.start_s)

    def remarks(self) -> Iterator[str]:
        return self._bag.remarks()


class RecordingSource:
    def __init__(self, recording: Recording, wishes: Wishes) -> None:
        self._recording, self._wishes = recording, wishes
        config = recording.apart(wishes.config) if wishes.config else recording.config
        self.config = with_target(config, wishes.class_name, wishes.size)
        self.chooses = bool(wishes.position_m or wishes.start_s)
        self._differing, self._withheld = _Spell(), _Spell()
        self._last_s, self._has_compared = 0.0, False
        if not wishes.config and hub_name(thorough := config.find.thorough_detector or ""):
            raise ConfigError(f"It was recorded with {thorough} from the hub. To load that, give --config.")
        if wishes.topics:
            raise ConfigError("A recording holds only the topics that were read, so none can be chosen.")

    def ticks(self) -> Ticks:
        recording, wishes, first_s = self._recording, self._wishes, None
        controller = wishes.controller or (
            None if wishes.config else _trusted(recording.controller, "controller")
        )
        companion = _companion(self.config, controller, wishes.detector or self._recorded_detector())
        companion.use_maps(**wishes.maps, memory={})
        if self.chooses:
            companion.follow(position_m=wishes.position_m)
        for tick in with_progress(recording.ticks(), "Replaying"):
            first_s = tick.observation.time_s if first_s is None else first_s
            self._last_s = time_s = tick.observation.time_s - first_s
            changed = tick._replace(maps=tick.maps if tick.maps is None else tick.maps | wishes.maps)
            recording.prepare(companion, changed, with_jobs=not self.chooses)
            if wishes.start_s and time_s < wishes.start_s:
                continue
            decision = companion.step(tick.observation)
            if tick.is_withheld:
                self._withheld.note(time_s)
            if tick.decided is not None:
                self._has_compared = True
                if not tick.is_repeated_by(decision):
                    self._differing.note(time_s)
            yield tick.observation, decision, time_s

    def _recorded_detector(self) -> str | None:
        recording, set_here = self._recording, self._wishes.config and self.config.perception.detector
        if set_here or recording.detector_file:
            return set_here or recording.detector_file
        return _trusted(recording.detector or recording.config.perception.detector, "detector")

    def remarks(self) -> Iterator[str]:
        recording, differing, withheld = self._recording, self._differing, self._withheld
        if not recording.is_whole:
            yield f"The recording is cut off or damaged after {self._last_s:.1f} s. All before that was read."
        if withheld.ticks:
            yield f"Privacy zones were left out of {withheld.ticks} ticks, from {withheld.first_s:.1f} s on."
        if not differing.ticks:
            if self._has_compared:
                yield "Every decision is the same as the recorded one."
            return
        yield f"{differing.ticks} decisions differ from the recorded ones, from {differing.first_s:.1f} s on."
        if recording.version != version("heeler"):
            yield f"It was recorded by Heeler {recording.version}, and this is {version('heeler')}."


@contextmanager
def replaying(path: Path, wishes: Wishes) -> Iterator[BagSource | RecordingSource]:
    if is_recording(path):
        with open_recording(path) as recording:
            yield RecordingSource(recording, wishes)
    else:
        with ExitStack() as stack:
            yield BagSource(_open(stack, path, wishes), wishes)


def _open(stack: ExitStack, path: Path, wishes: Wishes) -> Bag:
    """By the topics in the settings, unless the bag is evidently another robot's."""
    if wishes.config and (
        topics := wishes.config.ros.model_dump(include=set(SENSOR_KINDS), exclude_none=True)
    ):
        try:
            return stack.enter_context(open_bag(path, topics | wishes.topics))
        except InputError as error:
            bag = stack.enter_context(open_bag(path, wishes.topics))
            say(f"The topics in the settings do not fit, and are ignored. {error}")
            return bag
    return stack.enter_context(open_bag(path, wishes.topics))


def _companion(config: Config, controller: str | None, detector: str | None) -> Companion:
    with busy():
        return build_companion(config, controller, load_detector(detector, config))


def _trusted(name: str | None, part: str) -> str | None:
    """A file from someone else must not make this computer import or download what it names."""
    if name and (names_a_class(name) or hub_name(name)):
        raise ConfigError(f"It was recorded with your own {part}. To load that, add --{part} {name}.")
    return name
