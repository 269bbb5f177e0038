"""What a search reports, and what users mark on its map. Positions are in the map's frame."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from heeler.core.arrays import Floats
from heeler.core.errors import ConfigError
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose

Point = tuple[float, float]
Stage = Literal["touring", "verifying", "approaching", "waiting", "returning", "done"]
Outcome = Literal["found", "found_no_answer", "not_found"]
EventKind = Literal[
    "arrived", "no_answer", "way_blocked", "localisation_lost", "map_changed", "returned", "not_returned",
    "found", "found_no_answer", "not_found",
]  # fmt: skip
Cause = Literal["private", "no_go", "blocked", "unreachable", "out_of_time"]
Check = Literal["motion", "thorough"]

UNCONFIRMED = "someone, unconfirmed"
FARTHEST_M = 1e7
ZONES = ("no_go", "private")
MOST_MARKS, MOST_CORNERS, LONGEST_NAME = 200, 1000, 100


class Finding(NamedTuple):
    """Someone whom the robot came up to."""

    who: str  # Their label, "someone" if they answered without one, or else UNCONFIRMED.
    place_m: Point
    place_name: str | None  # Of the named place that is nearest.
    time_s: float
    local_time: str | None  # ISO 8601, once the clock is set.

    def __str__(self) -> str:
        return f"{self.who}, {_where(self.place_m, self.place_name)}" + (
            f", at {self.local_time[11:16]}" if self.local_time else ""
        )


class Event(NamedTuple):
    kind: EventKind
    time_s: float
    finding: Finding | None = None


class Unsearched(NamedTuple):
    """A part of the home that it could not look at."""

    cause: Cause
    place_m: Point
    place_name: str | None
    area_m2: float

    def __str__(self) -> str:
        return f"{_where(self.place_m, self.place_name)} ({self.cause.replace('_', ' ')})"


@dataclass(frozen=True)
class Search:
    stage: Stage
    label: str | None = None  # Whom it looks for.
    outcome: Outcome | None = None
    finding: Finding | None = None  # Who answered; until someone does, who was verified and did not.
    route_m: tuple[Point, ...] = ()
    events: tuple[Event, ...] = ()  # Of this tick only.
    unsearched: tuple[Unsearched, ...] = ()  # Once it has ended without an answer.
    checks: tuple[Check, ...] = ()  # What a verification wants now.
    elapsed_s: float = 0.0

    @property
    def summary(self) -> str:
        """One or two sentences, for people."""
        gaps = f" Could not look {'; '.join(map(str, self.unsearched))}." if self.unsearched else ""
        match self.outcome:
            case "found":
                return f"Found {self.finding}."
            case "found_no_answer":
                return f"Found {self.finding}, who did not answer.{gaps}"
            case "not_found":
                return f"Not found.{gaps}"
        silent = f" No answer from {self.finding}." if self.finding else ""
        return f"Looking for {self.label or 'someone'}.{silent}"


class Marks(BaseModel):
    """Named places as x, y and perhaps a heading, and zones as polygons."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    places: dict[str, tuple[float, ...]] = Field(default={}, max_length=MOST_MARKS)
    no_go: tuple[tuple[Point, ...], ...] = Field(default=(), max_length=MOST_MARKS)
    private: tuple[tuple[Point, ...], ...] = Field(default=(), max_length=MOST_MARKS)

    @classmethod
    def checked(cls, fields: Mapping[str, object]) -> "Marks":
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise ConfigError(f"{'.'.join(map(str, first['loc']))}: {cause[0].lower()}{cause[1:]}.") from None

    def merged(self, theirs: "Marks", base: "Marks") -> "Marks":
        """A three-way merge of two edits of `base`. A zone that either side has added is kept."""
        removed = base.places.keys() - self.places.keys()
        places = {name: place for name, place in theirs.places.items() if name not in removed}
        places |= {name: place for name, place in self.places.items() if base.places.get(name) != place}
        fields: dict[str, object] = {"places": places}
        for kind in ZONES:
            own, their, old = (getattr(marks, kind) for marks in (self, theirs, base))
            added = tuple(zone for zone in their if zone not in old and zone not in own)
            fields[kind] = their if own == old else own + added
        return Marks.checked(fields)

    def joined(self, other: "Marks") -> "Marks":
        """With the other's places and zones too."""
        return self.merged(other, base=Marks())

    def has_zones_of(self, other: "Marks") -> bool:
        return all(set(getattr(other, kind)) <= set(getattr(self, kind)) for kind in ZONES)

    def is_private(self, place_m: Floats) -> bool:
        outlines_m = ((np.array(zone) - place_m).astype(np.float32) for zone in self.private)
        return any(cv2.pointPolygonTest(outline_m, (0, 0), False) >= 0 for outline_m in outlines_m)

    @field_validator("places")
    @classmethod
    def _are_places(cls, places: dict[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
        for name, place in places.items():
            if not 0 < len(name.strip()) <= LONGEST_NAME:
                raise ValueError(f"a place needs a name of 1 to {LONGEST_NAME} characters")
            if len(place) not in (2, 3) or math.hypot(*place) > FARTHEST_M:
                raise ValueError(f"{name!r} must be x, y or x, y, yaw on the map")
        return places

    @field_validator(*ZONES)
    @classmethod
    def _are_polygons(cls, zones: Sequence[Sequence[Point]]) -> Sequence[Sequence[Point]]:
        for corners in zones:
            if not 3 <= len(corners) <= MOST_CORNERS or max(math.hypot(*c) for c in corners) > FARTHEST_M:
                raise ValueError(f"a zone needs 3 to {MOST_CORNERS} corners on the map")
        return zones


@dataclass(frozen=True, eq=False)
class Survey:
    """The home as the robot knows it now, for drawing."""

    grid: Grid  # The known part of the map.
    marks: Marks
    no_go: Grid | None  # Occupied within the zones, whether painted or marked; as is the next.
    private: Grid | None
    views: Floats  # (n, 3): x, y and heading of each view point.
    spots_m: Floats  # (m, 2)
    spot_m: float  # The side of the square about each spot.
    chances: Floats  # (m,): of the person being at each spot.
    robot: Pose | None = None  # While it is localised.
    note: str | None = None  # If the map has changed since the last run.


def _where(place_m: Point, name: str | None) -> str:
    return f"near {name}" if name else f"at x {place_m[0]:.1f} m, y {place_m[1]:.1f} m"
