"""A ROS 1 or ROS 2 bag as a stream of observations."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from heeler.core.errors import ConfigError, InputError
from heeler.core.observation import Observation
from heeler.io.ros.bag_files import BagReader, open_reader
from heeler.io.ros.observer import Observer
from heeler.io.ros.roles import PEOPLE_KINDS, SENSOR_KINDS, Wanted, kind_of, of_kinds
from heeler.io.ros.topics import ROLE_OF_TYPE, assign_roles, can_serve, role_of

PAIRING_S = 0.02  # A tick waits this long for the depth and camera info that go with its picture.
SAMPLES = 5  # A topic is skipped if none of its first messages can be decoded.


class Bag:
    def __init__(
        self, path: Path, reader: BagReader, wanted_topics: Mapping[str, Wanted], needs_people: bool
    ) -> None:
        self._path, self._reader = path, reader
        self.start_s, self.duration_s = reader.start_s, reader.duration_s
        self.skipped: Counter[str] = Counter()  # Messages that could not be decoded, by topic.
        self._read_s = 0.0
        self._causes: dict[str, str] = {}  # Why one was, by topic.
        self._guesses: dict[str, None] = {}  # What was assumed in order to go on, as remarks.
        offered = {topic: role for topic in reader.topics if (role := self._role(topic))}
        try:
            self._uses = assign_roles(offered, wanted_topics)
        except ConfigError as error:
            raise InputError(f"{path}: {error}") from error
        self.topics = {
            role: topic for topic, roles in self._uses.items() for role in of_kinds(roles, SENSOR_KINDS)
        }
        unread = {topic: role for topic, role in offered.items() if topic not in self._uses}
        self.passed_over = {
            kind: others
            for kind in SENSOR_KINDS
            if (others := [topic for topic, role in unread.items() if can_serve(role, kind)])
        }
        if needs_people and not of_kinds(self.topics, PEOPLE_KINDS):
            raise InputError(
                f"{path} has nothing to find people in: it needs a LaserScan, a PointCloud2, "
                f"or a colour Image or CompressedImage. It has {self._contents()}."
            )

    def observations(self, from_s: float = 0.0) -> Iterator[Observation]:
        """One for each scan, cloud or picture from `from_s` on, with the newest of every other reading."""
        observer, due_s, last_s, waiting = Observer(), 0.0, self.start_s, set[str]()
        for role, message, arrival_s in self.messages():
            if waiting and (arrival_s > due_s or role in waiting):
                yield self._observe(observer, last_s)
                waiting.clear()
            observer.receive(role, message, last_s := arrival_s, self.topics.get(role, ""))
            if kind_of(role) in PEOPLE_KINDS and arrival_s - self.start_s >= from_s - 1e-6:
                due_s = due_s if waiting else arrival_s + PAIRING_S
                waiting.add(role)
        if waiting:
            yield self._observe(observer, last_s)

    def _observe(self, observer: Observer, time_s: float) -> Observation:
        observation = observer.observe(time_s)
        self.skipped.update(self.topics[role] for role in observer.undecodable)
        self._causes |= {self.topics[role]: f": {why}" for role, why in observer.undecodable.items()}
        self._guesses |= dict.fromkeys(self._guessed(observer, observation))
        return observation

    def _guessed(self, observer: Observer, observation: Observation) -> Iterator[str]:
        for role, topic in self.topics.items():
            if (stamps := observer.stamps.get(role)) and stamps.is_from_another_clock:
                yield f"The stamps on {topic} are from another clock, so the time of recording was used."
        for role, why in observer.unplaced.items():
            if kind_of(role) == "cloud":
                yield f"At times {self.topics[role]} was of no use: {why}. A live robot would stand still."
            elif observation.odometry:
                yield (
                    f"At times tf did not say where {self.topics[role]} is, so it was taken to be at the "
                    "axle and facing ahead. A live robot would stand still."
                )

    def messages(self) -> Iterator[tuple[str, Any, float]]:
        """The role, the message and its time of arrival, as `Observer.receive` takes them."""
        for topic, arrival_s, message in self._reader.messages(self._uses):
            self._read_s = arrival_s - self.start_s
            if message is None:
                self.skipped[topic] += 1
                continue
            for role in self._uses[topic]:
                yield role, message, arrival_s

    def remarks(self) -> Iterator[str]:
        """What the user should know of how much could be read."""
        if not self._reader.is_whole:
            yield f"{self._path} is cut off or damaged after {self._read_s:.1f} s. All before that was read."
        for topic, messages in self.skipped.items():
            cause = self._causes.get(topic, "")
            yield f"Skipped {messages} messages on {topic} that could not be decoded{cause}."
        yield from self._guesses

    def _role(self, topic: str) -> str | None:
        type_name, messages, _ = self._reader.topics[topic]
        if type_name not in ROLE_OF_TYPE or not messages:
            return None
        for _, _, sample in islice(self._reader.messages([topic]), SAMPLES):
            if sample is not None and (role := role_of(topic, type_name, sample)):
                return role
        self.skipped[topic] += messages
        return None

    def _contents(self) -> str:
        kinds = sorted({topic.type_name.rpartition("/")[2] for topic in self._reader.topics.values()})
        cut = "" if self._reader.is_whole else ", before it is cut off or damaged"
        if clouds := self.passed_over.get("cloud"):
            return f"{', '.join(clouds)}, which is read only if --cloud names it{cut}"
        if "depth" in self.topics:
            return f"only depth pictures, on {self.topics['depth']}{cut}"
        unreadable = f"; {', '.join(self.skipped)} cannot be decoded" if self.skipped else ""
        return (f"only {', '.join(kinds)}" if kinds else "no messages") + cut + unreadable


@contextmanager
def open_bag(
    path: Path, wanted_topics: Mapping[str, Wanted] | None = None, *, needs_people: bool = True
) -> Iterator[Bag]:
    """`wanted_topics` has a topic, a list of them or "none" for any kind of sensor, such as "scan"."""
    with open_reader(path) as reader:
        yield Bag(path, reader, wanted_topics or {}, needs_people)


def read_messages(path: Path, kind: str) -> Iterator[Any]:
    """Every message of one type, such as "LaserScan". Callers count on that, so any loss is an error."""
    with open_reader(path) as reader:
        topics = [name for name, topic in reader.topics.items() if topic.type_name.endswith(f"/{kind}")]
        for topic, _, message in reader.messages(topics):
            if message is None:
                raise InputError(f"Cannot read {path}: a message on {topic} is damaged.")
            yield message
        if not reader.is_whole:
            raise InputError(f"Cannot read {path}: it is cut off or damaged.")
