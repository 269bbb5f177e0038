"""A ROS 1 or ROS 2 bag as a stream of observations."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from heeler.core.errors import HeelerError, InputError
from heeler.core.observation import Observation
from heeler.io.ros.observer import Observer
from heeler.io.ros.topics import ROLE_OF_TYPE, SENSOR_ROLES, assign_roles, role_of

PAIRING_S = 0.02  # A tick waits this long for the depth and camera info that go with its picture.


class Bag:
    def __init__(self, path: Path, reader: AnyReader, wanted_topics: Mapping[str, str]) -> None:
        self._path, self._reader = path, reader
        offered = {}
        for connection in reader.connections:
            if connection.msgtype in ROLE_OF_TYPE and connection.msgcount:
                _, _, raw = next(reader.messages([connection]))
                offered[connection.topic] = role_of(
                    connection.msgtype, reader.deserialize(raw, connection.msgtype)
                )
        self._uses = assign_roles(offered, wanted_topics)
        self.topics = {
            role: topic for topic, roles in self._uses.items() for role in roles if role in SENSOR_ROLES
        }
        if "colour" not in self.topics:
            found = (
                ", ".join(f"{role} on {topic}" for role, topic in self.topics.items()) or "no sensor at all"
            )
            raise InputError(f"{path} has no colour pictures to find people in. It has {found}.")
        self.start_s, self.duration_s = reader.start_time / 1e9, reader.duration / 1e9

    def observations(self, from_s: float = 0.0) -> Iterator[Observation]:
        """One for each colour picture from `from_s` into the bag, with the newest of every other reading."""
        observer, due_s, last_s = Observer(), None, self.start_s
        with _naming_the_bag(self._path):
            for role, message, arrival_s in self._messages():
                if due_s is not None and (arrival_s > due_s or role == "colour"):
                    yield observer.observe(last_s)
                    due_s = None
                observer.receive(role, message, last_s := arrival_s)
                if role == "colour" and arrival_s - self.start_s >= from_s - 1e-6:
                    due_s = arrival_s + PAIRING_S
            if due_s is not None:
                yield observer.observe(last_s)

    def _messages(self) -> Iterator[tuple[str, Any, float]]:
        connections = [c for c in self._reader.connections if c.topic in self._uses]
        for connection, arrival_ns, raw in self._reader.messages(connections):
            message = self._reader.deserialize(raw, connection.msgtype)
            for role in self._uses[connection.topic]:
                yield role, message, arrival_ns / 1e9


@contextmanager
def open_bag(path: Path, wanted_topics: Mapping[str, str] | None = None) -> Iterator[Bag]:
    """`wanted_topics` names the topic for any role (colour, depth, scan, odometry) that has several."""
    if not path.exists():
        raise InputError(f"Cannot read {path}: no such file or folder.")
    if path.is_dir() and not (path / "metadata.yaml").exists():
        files = sorted(file for file in path.iterdir() if file.suffix in (".bag", ".db3", ".mcap"))
        if len(files) != 1:
            raise InputError(f"{path} has no metadata.yaml and holds {len(files)} bag files. Name one bag.")
        path = files[0]
    with _naming_the_bag(path):
        reader = AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))
        reader.open()
    try:
        with _naming_the_bag(path):
            bag = Bag(path, reader, wanted_topics or {})
        yield bag
    finally:
        reader.close()


@contextmanager
def _naming_the_bag(path: Path) -> Iterator[None]:
    try:
        yield
    except HeelerError as error:
        if str(path) in str(error):
            raise
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # A damaged bag surfaces as whatever its decompressor or database raises.
        raise InputError(f"Cannot read the bag {path}: {error or type(error).__name__}") from error
