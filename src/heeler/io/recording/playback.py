"""Reads a recording from its start, and so needs none of the index that a crash leaves out."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import numpy as np
from mcap.records import Attachment, Channel, Footer, Message, Metadata
from mcap.stream_reader import StreamReader

from heeler.companion import Companion
from heeler.core.commands import STARTS
from heeler.core.config import Config
from heeler.core.decision import Decision, Order
from heeler.core.errors import HeelerError, InputError
from heeler.core.observation import Observation
from heeler.io.recording.codec import FORMAT, KIND, TICKS, decode
from heeler.io.recording.writer import decided
from heeler.io.ros.clouds import CLOUD
from heeler.io.ros.messages import typestore
from heeler.io.ros.readings import IMAGE, SCAN
from heeler.io.ros.salvage import LARGEST_RECORD_BYTES
from heeler.tracking.visual.profiles import Profiles

STANDING_ORDERS = ("mark", "set_clock", "use_cues")  # They hold whoever is followed.
ORDERS = (*STARTS, "stop", "keep", "answer", "save_profile", *STANDING_ORDERS)
SAME_WITHIN = 1e-9


class Tick(NamedTuple):
    observation: Observation
    orders: tuple[Order, ...] = ()
    decided: tuple[Any, ...] | None = None  # None if the tick raised.
    maps: dict[str, Any] | None = None  # Given since the tick before.
    profiles: dict[str, Any] | None = None  # The portraits of whoever the orders name.
    may_learn: bool | None = None
    is_withheld: bool = False  # Its sensors saw into a privacy zone, and that was left out.

    def is_repeated_by(self, decision: Decision) -> bool:
        old, new = self.decided or (), decided(decision)
        is_alike = len(old) == len(new) and old[:3] == new[:3]
        return is_alike and all(
            math.isclose(a, b, abs_tol=SAME_WITHIN) for a, b in zip(old[3:], new[3:], strict=True)
        )


class Recording:
    def __init__(self, path: Path, file: IO[bytes], scratch: Path) -> None:
        self._path, self._scratch, self._records = path, scratch, self._read(file)
        self.is_whole = False  # Known once every tick has been read.
        about = next(record.metadata for record in self._records if isinstance(record, Metadata))
        if not (about.get("format", "").isdecimal() and int(about["format"]) <= FORMAT):
            raise InputError(f"Cannot read {path}: its format, {about.get('format')}, needs a newer Heeler.")
        self.version, self.controller = about.get("version"), about.get("controller") or None
        self._attachments: dict[str, bytes] = {}
        self._newest: dict[str, bytes] = {}  # By topic.
        for record in self._records:
            if not isinstance(record, Attachment):
                self._records = chain([record], self._records)
                break
            self._attachments[record.name] = record.data
        self.detector, self.detector_file = about.get("detector") or None, self._unpacked("detector")
        with self._naming_damage():
            self.config = self._own_config(json.loads(about["settings"]))

    def apart(self, config: Config) -> Config:
        """A replay reads and changes nothing that this computer keeps for its own robot."""
        tracker = config.tracker.model_copy(update={"profiles_folder": str(self._scratch / "profiles")})
        find = config.find.model_copy(update={"memory_folder": str(self._scratch / "homes")})
        return config.model_copy(update={"tracker": tracker, "find": find})

    def ticks(self) -> Iterator[Tick]:
        topics: dict[int, str] = {}
        for record in self._records:
            if isinstance(record, Channel):
                topics[record.id] = record.topic
            elif isinstance(record, Attachment):
                self._attachments[record.name] = record.data
            elif isinstance(record, Message):
                with self._naming_damage():
                    self._newest[topic := topics[record.channel_id]] = record.data
                    tick = self._tick(record.data) if topic == TICKS else None
                if tick:
                    yield tick

    def prepare(self, companion: Companion, tick: Tick, with_jobs: bool = True) -> None:
        """Do to the companion what was done to it before this tick."""
        companion.wait_for_models()
        with self._naming_damage():
            if tick.maps is not None:
                maps: dict[str, Any] = tick.maps | {
                    "memory": tick.maps.get("memory") or {}
                }  # Never the disk's.
                companion.use_maps(**maps)
            if tick.may_learn is not None and hasattr(companion.controller, "may_learn"):
                companion.controller.may_learn = tick.may_learn and companion.config.deep_mpc.learn
            profiles = Profiles(str(self._scratch / "profiles"))
            for name, portraits in (tick.profiles or {}).items():
                if portraits is not None:
                    profiles.save(name, portraits)
                elif profiles.has(name):
                    profiles.delete(name)
            for order in tick.orders:
                if order.name not in ORDERS:
                    raise InputError(f"there is no order called {order.name!r}")
                if order.name == "save_profile":  # It changes no decision, and a replay writes no profile.
                    companion.commands.put(order)
                elif with_jobs or order.name in STANDING_ORDERS:
                    getattr(companion, order.name)(**order.arguments)

    def _read(self, file: IO[bytes]) -> Iterator[Any]:
        with suppress(Exception):  # A cut surfaces as whatever the parser or decompressor then raises.
            for record in _records(file):
                self.is_whole = isinstance(record, Footer)
                yield record

    def _own_config(self, settings: dict[str, Any]) -> Config:
        for section, kind in Config.sections().items():
            for key in kind.model_fields:
                if path := self._unpacked(f"{section}.{key}"):
                    settings[section][key] = path
        return self.apart(Config(**settings))

    def _unpacked(self, name: str) -> str | None:
        if name not in self._attachments:
            return None
        (path := self._scratch / name).write_bytes(self._attachments.pop(name))
        return str(path)

    def _tick(self, data: bytes) -> Tick:
        text: Any = typestore().deserialize_cdr(data, "std_msgs/msg/String")
        return Tick(**{name: decode(value, self._fetch) for name, value in json.loads(text.data).items()})

    def _fetch(self, reference: dict[str, Any]) -> Any:
        if reference["$"] == "attachment":
            return np.load(BytesIO(self._attachments.pop(reference["name"])))["arr_0"]
        topic = reference["topic"]
        type_name = SCAN if topic.startswith("/scan") else CLOUD if topic.startswith("/points") else IMAGE
        message: Any = typestore().deserialize_cdr(self._newest[topic], type_name)
        values = message.ranges if type_name == SCAN else message.data
        return values.copy().view(reference["dtype"]).reshape(reference["shape"])

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except HeelerError as error:
            raise InputError(f"Cannot replay {self._path}: {error}") from error
        except Exception as error:  # It passed its checksums, so another program has rewritten it.
            raise InputError(f"Cannot replay {self._path}: it has been altered ({error!r}).") from error


def is_recording(path: Path) -> bool:
    """Whether `heeler run --record` wrote it. Any other file is left to the reader of bags."""
    with suppress(Exception), path.open("rb") as file:
        return any(isinstance(each, Metadata) and each.name == KIND for each in islice(_records(file), 2))
    return False


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    if not is_recording(path):
        raise InputError(f"{path} was not written by `heeler run --record`.")
    with path.open("rb") as file, TemporaryDirectory() as scratch:
        yield Recording(path, file, Path(scratch))


def _records(file: IO[bytes]) -> Iterator[Any]:
    return StreamReader(file, validate_crcs=True, record_size_limit=LARGEST_RECORD_BYTES).records
