"""Some seconds of a robot's messages, from a bag or live, and the observations that they make."""

import math
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from heeler.core.observation import Observation
from heeler.io.ros.bags import PAIRING_S
from heeler.io.ros.messages import stamped_s
from heeler.io.ros.observer import Observer
from heeler.io.ros.roles import PEOPLE_KINDS, REPEATABLE_KINDS, SENSOR_KINDS, kind_of, of_kinds, sensor_of
from heeler.io.ros.topics import NOT_DEPTH, Endpoint, candidates
from heeler.io.ros.transforms import frame_name

KEPT_SCANS, KEPT_OTHERS = 200, 10_000
FEWEST_PICTURES, MOST_PICTURES, KEPT_PIXELS = 4, 20, 20_000_000


@dataclass
class Stream:
    """When every message of a topic came, and the newest few of them."""

    topic: str
    type_name: str
    publishers: list[Endpoint] = field(default_factory=list)
    arrivals_s: list[float] = field(default_factory=list)
    stamps_s: list[float] = field(default_factory=list)
    kept: deque[tuple[float, Any]] = field(default_factory=deque)
    damaged: int = 0

    def add(self, message: Any, arrival_s: float) -> None:
        self.arrivals_s.append(arrival_s)
        if hasattr(message, "header"):
            self.stamps_s.append(stamped_s(message))
        self.kept.append((arrival_s, message))
        if len(self.kept) > self._most_kept(message):
            self.kept.popleft()

    def _most_kept(self, message: Any) -> int:
        if not self.is_bulky:
            return KEPT_SCANS if "Scan" in self.type_name else KEPT_OTHERS
        # JPEG takes about a byte for every five pixels.
        pixels = 5 * len(message.data) if hasattr(message, "format") else message.width * message.height
        pixels = len(message.data) // 3 if "Cloud" in self.type_name else pixels
        return min(max(KEPT_PIXELS // max(pixels, 1), FEWEST_PICTURES), MOST_PICTURES)

    @property
    def is_bulky(self) -> bool:
        return "Image" in self.type_name or "Cloud" in self.type_name

    @property
    def newest(self) -> Any:
        return self.kept[-1][1]

    @property
    def frame(self) -> str:
        return frame_name(self.newest.header.frame_id)


class Tick(NamedTuple):
    observation: Observation
    decoding_s: float


class Velocity(NamedTuple):
    topic: str
    publishers: list[Endpoint]
    subscribers: list[Endpoint]
    others: list[str]  # Every velocity topic that a node subscribes to.


def rivals_of(offered: Mapping[str, str], spoken_for: Collection[str]) -> dict[str, list[str]]:
    return {kind: candidates(kind, offered, spoken_for) for kind in (*SENSOR_KINDS, NOT_DEPTH)}


@dataclass
class Sample:
    streams: dict[str, Stream]
    uses: dict[str, list[str]]  # The roles of each topic that Heeler would read.
    rivals: dict[str, list[str]]  # The topics that would also do for a kind of sensor.
    types: dict[str, str]  # Of every topic there is.
    start_s: float
    end_s: float
    velocity: Velocity | None = None  # Only of a live robot.
    is_on_sim_time: bool = False
    is_whole: bool = True  # False for a bag that is cut off.
    undecodable: dict[str, str] = field(default_factory=dict)  # Why, by role, as is the next.
    unplaced: dict[str, str] = field(default_factory=dict)

    @property
    def is_live(self) -> bool:
        return self.velocity is not None

    def roles(self, *kinds: str) -> list[str]:
        """Of every sensor of these kinds that would be read."""
        roles = sorted(role for roles in self.uses.values() for role in roles)
        return [role for kind in kinds for role in of_kinds(roles, [kind])]

    def chosen(self, role: str) -> Stream | None:
        return next((self.streams[topic] for topic, roles in self.uses.items() if role in roles), None)

    def heard(self, role: str) -> Stream | None:
        return stream if (stream := self.chosen(role)) and stream.kept else None

    def readings(self, role: str) -> list[Any]:
        """Each distinct scan, cloud, picture, odometry or force of one sensor among the ticks."""
        observations = [tick.observation for tick in self.ticks]
        if (kind := kind_of(role)) in REPEATABLE_KINDS:
            of_kind = [one for seen in observations for one in getattr(seen, f"{kind}s")]
            each = [one for one in of_kind if one.sensor == sensor_of(role)]
        else:
            each = [getattr(seen, role) for seen in observations]
        return list({id(reading): reading for reading in each if reading}.values())

    @cached_property
    def ticks(self) -> list[Tick]:
        observer, ticks, due_s = Observer(), [], math.inf
        messages = sorted(self._messages(), key=lambda each: each[0])
        # What rarely changes comes first, as it would have on a robot that had been running for a while.
        for _, role, message in messages:
            if role == "tf" or role.endswith("_info"):
                observer.receive(role, message, self.start_s)
        topics = {role: topic for topic, roles in self.uses.items() for role in roles}
        next_arrivals_s = [*(arrival_s for arrival_s, _, _ in messages[1:]), math.inf]
        for (arrival_s, role, message), next_s in zip(messages, next_arrivals_s, strict=False):
            observer.receive(role, message, arrival_s, topics.get(role, ""))
            if kind_of(role) in (*PEOPLE_KINDS, "depth"):
                due_s = min(due_s, arrival_s + PAIRING_S)
            if next_s >= due_s:
                began_s, due_s = time.thread_time(), math.inf
                ticks.append(Tick(observer.observe(arrival_s), time.thread_time() - began_s))
                self.undecodable |= observer.undecodable
        self.unplaced = observer.unplaced
        return ticks

    def _messages(self) -> Iterator[tuple[float, str, Any]]:
        for topic, roles in self.uses.items():
            for arrival_s, message in self.streams[topic].kept:
                yield from ((arrival_s, role, message) for role in roles if role != "map")
