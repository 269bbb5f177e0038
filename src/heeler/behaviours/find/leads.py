"""Hypotheses: the places on the map where something has been taken for a person."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from heeler.behaviours.find.home import Home
from heeler.core.arrays import Floats
from heeler.core.decision import Person
from heeler.core.kinematics import Pose
from heeler.core.observation import Sighting
from heeler.tracking.cues import Cue, to_cue
from heeler.world.state import WorldState

CHECKS = ("motion", "thorough")  # The sensor names of sightings that answer a verification.
SAME_WITHIN_M = 0.6
SEEN_WITHIN_S = 0.35
ON_FURNITURE_M = 1.0  # Further from any floor, it is beyond a wall or a window.
LEGS_OFF_WALLS_M = 0.11  # Nearer, they are a door frame or furniture that the map shows.
WALKING_MPS, WALKED_M, WALKED_PACES = 0.3, 0.8, 8
PICTURE_SHARE, STEADY_SHARE = 0.12, 0.62
RECURRING_SHARE = 0.25  # It takes three glimpses within about eight pictures, which stray ones seldom make.
FLUKE_AFTER_S = 4.0  # Two glimpses so far apart say no more than one.
MOST_LEADS = 200


@dataclass(eq=False)
class Lead:
    place_m: Floats
    seen_from_m: Floats
    seen_s: float
    first_m: Floats
    velocity_mps: Floats = field(default_factory=lambda: np.zeros(2))
    track_id: int | None = None
    tracked_s: float = -math.inf  # When the tracker last held it.
    glimpses: int = 0  # Pictures that showed it.
    glimpsed_s: float = -math.inf
    lately: float = 0.0  # The share of the last pictures that showed it.
    best_share: float = 0.0  # The most that has been.
    label: str | None = None
    paces: int = 0  # Sightings in a row at walking speed. A track that hops to a table's leg has few.
    has_walked: bool = False
    is_verified: bool = False
    is_doubted: bool = False  # Its last verification failed.
    is_dismissed: bool = False

    @property
    def is_steady(self) -> bool:
        return self.best_share > STEADY_SHARE

    @property
    def is_recurring(self) -> bool:
        return self.best_share > RECURRING_SHARE

    def may_be(self, label: str | None) -> bool:
        return label is None or self.label in (None, label)


class Leads:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.all: list[Lead] = []

    def update(self, world: WorldState, pose: Pose, now_s: float) -> None:
        for sighting in world.observation.sightings or ():
            if sighting.sensor not in CHECKS and (cue := self.on_map(sighting, pose)):
                self._glimpse(self.at(cue.position_m[:2], pose, now_s), cue.position_m[:2], now_s)
        for person in world.crowd.people:
            if person.unseen_s <= SEEN_WITHIN_S:
                self._track(person, pose, now_s, has_picture=bool(world.observation.colours))
        if world.observation.sightings is not None or world.observation.colours:
            for lead in self.all:
                lead.lately += PICTURE_SHARE * ((lead.glimpsed_s == now_s) - lead.lately)
                lead.best_share = max(lead.best_share, lead.lately)

    def on_map(self, sighting: Sighting, pose: Pose) -> Cue | None:
        """None where nobody can be, or may be recorded."""
        cue = to_cue(sighting, pose, self._home.config.perception.person_height_m)
        return cue if cue and self._is_allowed(cue.position_m[:2]) else None

    def at(self, place_m: Floats, pose: Pose, now_s: float) -> Lead:
        """The lead at a place, which is new if there was none."""
        if lead := self._nearest(place_m):
            lead.seen_from_m, lead.seen_s = pose.position_m, now_s
            return lead
        self.all = [*self.all[1 - MOST_LEADS :], Lead(place_m, pose.position_m, now_s, place_m)]
        return self.all[-1]

    def tracked(self, now_s: float) -> Iterator[Lead]:
        return (lead for lead in self.all if now_s - lead.tracked_s <= SEEN_WITHIN_S)

    def _track(self, person: Person, pose: Pose, now_s: float, has_picture: bool) -> None:
        place_m = pose.to_parent(np.array([person.x_m, person.y_m]))
        lead, is_pictured = self._nearest(place_m, person.track_id), bool(person.box and has_picture)
        is_glimpsed = lead is not None and now_s - lead.glimpsed_s <= SEEN_WITHIN_S
        is_clear = self.is_off_walls(place_m)
        if not ((is_pictured or is_glimpsed or person.label or is_clear) and self._is_allowed(place_m)):
            return
        lead = lead or self.at(place_m, pose, now_s)
        lead.track_id, lead.label, lead.seen_from_m = (
            person.track_id,
            person.label or lead.label,
            pose.position_m,
        )
        lead.seen_s = lead.tracked_s = now_s - person.unseen_s
        is_walking = math.hypot(person.x_mps, person.y_mps) > WALKING_MPS and is_clear
        lead.velocity_mps = pose.rotation @ (person.x_mps, person.y_mps) * is_walking
        if is_pictured:
            self._glimpse(lead, place_m, now_s)
        # A track may slip to their legs or to a table's, so while a camera shows them it has the say.
        is_placed = now_s - lead.glimpsed_s < 1.0 or (not is_walking and (lead.glimpses or lead.is_verified))
        if lead.has_walked or lead.paces >= WALKED_PACES or person.label or not is_placed:
            lead.place_m = place_m
        lead.paces = lead.paces + 1 if is_walking else 0
        lead.has_walked |= lead.paces >= WALKED_PACES and math.dist(place_m, lead.first_m) > WALKED_M

    def _glimpse(self, lead: Lead, place_m: Floats, now_s: float) -> None:
        is_fluke = lead.glimpses == 1 and now_s - lead.glimpsed_s > FLUKE_AFTER_S
        lead.glimpses, lead.glimpsed_s = lead.glimpses + (lead.glimpsed_s < now_s and not is_fluke), now_s
        lead.place_m = lead.place_m + (place_m - lead.place_m) / min(max(lead.glimpses, 1), 4)

    def _nearest(self, place_m: Floats, track_id: int | None = None) -> Lead | None:
        """One that the same track held comes first."""
        place = place_m.tolist()
        near = [
            (lead.track_id != track_id or track_id is None, apart_m, index)
            for index, lead in enumerate(self.all)
            if (apart_m := math.dist(lead.place_m.tolist(), place)) < SAME_WITHIN_M
        ]
        return self.all[min(near)[-1]] if near else None

    def _is_allowed(self, place_m: Floats) -> bool:
        home = self._home
        return home.tree.query(place_m)[0] <= ON_FURNITURE_M and not home.is_in_private(place_m[None])[0]

    def is_off_walls(self, place_m: Floats) -> bool:
        return bool(self._home.grid.clearance_at_m(place_m[None])[0] >= LEGS_OFF_WALLS_M)
