"""What a user may ask of a companion. Each command is checked and loaded by its caller, and then queued."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from heeler.behaviours.carry import Carry, carry_order
from heeler.behaviours.find.ground import Maps
from heeler.behaviours.find.map_server import MapServer
from heeler.behaviours.find.occurrence_map import local_time_of
from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.commands import CommandQueue
from heeler.core.config import Config
from heeler.core.decision import Order
from heeler.core.errors import ConfigError
from heeler.core.grid import Grid
from heeler.core.search import LONGEST_NAME
from heeler.perception.faces import face_cascade
from heeler.tracking.choice import Choice
from heeler.tracking.visual.profiles import Profiles


class Commands:
    """The half of `Companion` that other threads call."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.commands = CommandQueue()
        self._maps = MapServer(config, self.commands)
        self._profiles = Profiles(config.tracker.profiles_folder)
        self._portraits: list[Pixels] = []  # Of the last tick's target.

    def follow(
        self,
        label: str | None = None,
        *,
        track_id: int | None = None,
        box: Box | None = None,
        position_m: tuple[float, float] | None = None,
    ) -> None:
        """Follow the person with a label, track id, image box or position; with none, the nearest ahead.

        If a profile was saved under the label, the cameras look for that person.
        """
        choice = Choice(label, track_id, box, position_m)
        with self.commands.asking():
            portraits = self._profiles.load(label) if label and self._profiles.has(label) else None
            self._start(Order("follow", asdict(choice)), portraits)

    def carry(self, goal_m: tuple[float, float] | None = None) -> None:
        """Move with whoever holds the load's other end. It first stands, to zero the force sensor.

        `goal_m`, in the robot's present frame, helps to predict them. The robot never pulls that way.
        """
        with self.commands.asking():
            order = carry_order(self.config, goal_m)
            self._start(order, Carry(self.config, **order.arguments))

    def find(self, label: str | None = None, *, return_to_start: bool = False) -> None:
        """Search the map for anyone, or for one person, come up to them and wait for `answer`."""
        if not self.config.perception.is_for_people:
            raise ConfigError(f"Only people can be found, not a {self.config.perception.target_class}.")
        self._maps.ground.require_home()
        arguments = {"label": _checked_label(label), "return_to_start": bool(return_to_start)}
        with self.commands.asking():
            self._start(Order("find", arguments))

    def answer(self, label: str | None = None) -> None:
        """Someone has answered the search. Without a label, they are whom it looks for."""
        self.commands.put(Order("answer", {"label": _checked_label(label)}))

    def stop(self) -> None:
        """End the job, and cancel any start that was called earlier and has not yet returned."""
        self.commands.stop()

    def keep(self, *, gap_m: float | None = None, side: str | None = None) -> None:
        """Follow at another gap, or on another side: "behind", "left" or "right"."""
        changes = {name: value for name, value in (("gap_m", gap_m), ("side", side)) if value is not None}
        Config(follow=changes)  # A bad value is refused now.
        self.commands.put(Order("keep", changes))

    def save_profile(self, name: str) -> None:
        """Save the present target's looks, so that `follow(name)` finds them another day."""
        if not (portraits := self._portraits):
            raise ConfigError(f"No camera has seen a target, so there is nobody to save as {name!r}.")
        self._profiles.save(name, portraits)
        self.commands.put(Order("save_profile", {"name": name}))

    def use_maps(
        self,
        occupancy: Grid | None = None,
        ignore: Grid | None = None,
        no_go: Grid | None = None,
        *,
        memory: Mapping[str, Any] | None = None,
    ) -> None:
        """Search on `occupancy`. Keep out of where the others are occupied, and track nobody in `ignore`.

        What was learned and marked on this map comes from disk. Given what `memory()` returned, or {} for
        nothing, it starts from that and saves nothing.
        """
        self._maps.use(Maps(occupancy, ignore, no_go), memory)

    def mark(self, *, places: object = None, no_go: object = None, private: object = None) -> None:
        """Replace and save the places, {name: (x, y) or (x, y, yaw)}, or the zones, as lists of polygons."""
        given = {"places": places, "no_go": no_go, "private": private}
        self._maps.mark({name: value for name, value in given.items() if value is not None})

    def set_clock(self, local_time: datetime | str) -> None:
        """Say what the date and time are at the next tick, so that habits can go by hour and weekday."""
        self.commands.put(Order("set_clock", {"local_time": local_time_of(local_time).isoformat()}))

    @property
    def private_zones(self) -> Grid | None:
        """Occupied wherever nobody may be tracked, shown or recorded, whether painted or marked."""
        return self._maps.ground.private

    def memory(self) -> dict[str, Any]:
        """What has been learned and marked on the present map, as named arrays."""
        return self._maps.ground.arrays()

    def use_cues(self, *, faces: bool = False, motion: bool = False) -> None:
        """Also look for faces, or for motion while the robot stands still, until this is called again."""
        if faces:
            face_cascade()  # It is read, or found missing, now and not in a tick.
        self.commands.put(Order("use_cues", {"faces": bool(faces), "motion": bool(motion)}))

    def _start(self, order: Order, loaded: object = None) -> None:
        self._maps.refresh()  # A job obeys the zones that other programs have marked by now.
        self.commands.put(order, loaded)


def _checked_label(label: str | None) -> str | None:
    if label is not None and not (isinstance(label, str) and 0 < len(label) <= LONGEST_NAME):
        raise ConfigError(f"A label is a text of 1 to {LONGEST_NAME} characters, got {label!r:.120}.")
    return label
