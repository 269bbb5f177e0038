"""Records from a thread of its own, so that a slow or full disk can never delay a tick."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from heeler.core.config import Config
from heeler.core.decision import Decision
from heeler.core.errors import HeelerError, InputError
from heeler.core.grid import Grid
from heeler.core.observation import Observation
from heeler.core.store import MB, require_writable
from heeler.io.privacy import LastLocalisation
from heeler.io.recording.withholding import Withholder
from heeler.io.recording.writer import TickWriter
from heeler.tracking.visual.profiles import Profiles

UNRECORDED = {"page", "ros"}  # They shape no decision, and one names a private key.
MOST_WAITING_BYTES, BYTES_A_TICK = (
    200 * MB,
    50_000,
)  # Beside its pictures and clouds. It is 13 s of VGA colour and depth.
FLUSH_EVERY_S = 0.5

Tick = tuple[Observation, Decision | None, Grid | None, dict[str, Any]]


def require_new(path: Path) -> None:
    require_writable(path, ".mcap")
    if path.exists():
        raise InputError(f"Cannot record to {path}: it exists. Give a new name, or a folder.")


class Recorder:
    """Give it a companion's every tick, from the first. `fault` says why it has given up, if it has."""

    def __init__(
        self, path: Path, config: Config, controller: str | None = None, detector: str | None = None
    ) -> None:
        """`controller` and `detector` are as on the command line."""
        require_new(path)
        self._path, self._config, self._profiles = path, config, Profiles(config.tracker.profiles_folder)
        files = _files(config, detector)
        # It shows people and their home, so only its owner may read it.
        self._file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        about = {"controller": controller or "", "detector": detector or ""}
        about["settings"] = config.model_dump_json(exclude=UNRECORDED)
        self._writer = TickWriter(self._file, config.camera, about, files)
        self._queue: SimpleQueue[Tick | None] = SimpleQueue()
        self._notes: dict[str, Any] = {}
        self._thread = Thread(target=self._work, name="recorder")
        self._is_empty = True
        self._added_bytes = self._written_bytes = 0  # Each has one thread that changes it.
        self.fault: str | None = None

    def __enter__(self) -> "Recorder":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.put(None)
        self._thread.join()
        if self._is_empty:  # A start that failed must not use up the name.
            self._path.unlink(missing_ok=True)

    def use_maps(self, maps: Mapping[str, Grid | None], memory: Mapping[str, Any]) -> None:
        """The maps that `Companion.use_maps` was just given, and what it then remembered of them."""
        self._notes["maps"] = {**maps, "memory": deepcopy(dict(memory))}

    def add(
        self,
        observation: Observation,
        decision: Decision | None,
        zones: Grid | None,
        may_learn: bool | None = None,
    ) -> None:
        """`decision` is None for a tick that raised. `zones` is the companion's `private_zones`."""
        if not self.fault and self._added_bytes - self._written_bytes > MOST_WAITING_BYTES:
            self._give_up("the disk or this computer is too slow")
        if self.fault:
            return
        self._is_empty = False
        notes, self._notes = self._notes | {"may_learn": may_learn}, {}
        self._added_bytes += _bytes_of(observation)
        self._queue.put((observation, decision, zones, notes))

    def _profiles_of(self, decision: Decision | None) -> dict[str, Any]:
        orders = decision.orders if decision else ()
        labels = [label for order in orders if (label := order.arguments.get("label"))]
        return {"profiles": {label: self._portraits(label) for label in labels}} if labels else {}

    def _portraits(self, name: str) -> Any:
        with suppress(HeelerError):
            return self._profiles.load(name)
        return None

    def _work(self) -> None:
        try:
            with self._file:
                self._write_all()
                self._writer.finish()
        except Exception as error:  # Whatever it is, the robot goes on and the user is told.
            self._give_up(getattr(error, "strerror", None) or repr(error))

    def _write_all(self) -> None:
        withholder, flushed_s = Withholder(None, self._config.camera), time.monotonic()
        localisation = LastLocalisation(self._config.find.localised_within_s)
        while True:
            with suppress(Empty):
                if (tick := self._queue.get(timeout=FLUSH_EVERY_S)) is None:
                    return
                observation, decision, zones, notes = tick
                if zones is not withholder.zones:
                    withholder = Withholder(zones, self._config.camera)
                notes |= self._profiles_of(decision)
                public = withholder.withhold(observation, localisation.filled_in(observation))
                # Whether a sighting was left out would itself show that someone is in a zone.
                may_be_sighted = zones is not None and observation.sightings is not None
                notes["is_withheld"] = public is not observation or may_be_sighted
                self._writer.write(public, decision, notes)
                self._written_bytes += _bytes_of(observation)
            if time.monotonic() - flushed_s >= FLUSH_EVERY_S:
                self._writer.flush()
                os.fsync(self._file.fileno())
                flushed_s = time.monotonic()

    def _give_up(self, cause: str) -> None:
        self.fault = f"The recording {self._path} has ended early: {cause}."


def _bytes_of(observation: Observation) -> int:
    pictures = [image.pixels for image in observation.colours] + [
        image.pixels for image in observation.depths
    ]
    clouds = [cloud.points_m for cloud in observation.clouds]
    return BYTES_A_TICK + sum(array.nbytes for array in [*pictures, *clouds])


def _files(config: Config, detector: str | None) -> dict[str, bytes]:
    """All that the run has learned or been taught beforehand, but for what ships with Heeler."""
    paths = {"detector": detector} | {
        f"{section}.{key}": value
        for section, kind in Config.sections().items()
        for key, value in getattr(config, section)
        if section not in UNRECORDED and kind.model_fields[key].annotation == str | None
    }
    return {name: Path(path).read_bytes() for name, path in paths.items() if path and Path(path).is_file()}
