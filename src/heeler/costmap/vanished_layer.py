"""Someone who vanishes with nothing to hide behind is still there, most likely on the floor."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.decision import Person
from heeler.core.footprint import Footprint
from heeler.core.points import nearest_m
from heeler.sensors.frame import Frame
from heeler.sensors.scan_motion import Placed
from heeler.sensors.sweep import Sweep, sees_through

BODY_M = 0.3  # Someone who stands has a part this near their middle.
HIP_M, STRIDE_M, FOOT_M = 0.7, 0.7, 0.1
BEARING_ERROR_RAD = 0.11  # While the robot turns, between a track and a scan.
WATCHED_S = 1.0  # After they were last seen. Later they may have walked anywhere.
SEEN_ANEW_S = 0.15
CARRIED_ON_S = 0.3  # So long their speed takes them further.
SCREEN_M = 0.5  # What stands this far in front of them is not them, and hides them.
# Dark trousers lose some rays. So many that would have met their legs must pass, in more than one reading.
LEGS_M, MISSED_RAYS, EMPTY_READINGS = 0.24, 10, 2
KNOWN_FOR_S = 1.0  # A shorter track may have been nobody.
GHOST_TRACK_M = 3.0  # A track of legs can slide some way along a wall, with nobody there.
COMPANY_M = 1.0  # Someone seen this near may be them, under a new track.
# A body lies within this circle, which is shifted the way that they were going.
LYING_WITHIN_M, THROWN_M, THROWN_AT_MPS = 1.2, 0.6, 0.5
SPACING_M = 0.15
_SQUARE_M = np.mgrid[-LYING_WITHIN_M:LYING_WITHIN_M:SPACING_M, -LYING_WITHIN_M:LYING_WITHIN_M:SPACING_M]
DISC_M = _SQUARE_M[:, np.hypot(*_SQUARE_M) <= LYING_WITHIN_M].T


@dataclass
class _Watched:
    """Someone whom a range sensor has shown, as they last were. In the odometry frame."""

    first_s: float
    seen_s: float
    place_m: Floats
    velocity_mps: Floats
    is_target: bool
    checked_s: float = -math.inf
    filled_s: float = -math.inf  # While something is in their place, they may be walking on.
    empty_readings: int = 0
    missed_rays: float = 0.0
    is_empty: bool = False  # In the last sweep.
    has_hidden: bool = False

    def check(self, sweeps: Sequence[Placed]) -> None:
        """Look at where they should be, in each sweep that is new."""
        for sweep, pose, stamp_s in sweeps:
            if stamp_s <= max(self.seen_s, self.checked_s):
                continue
            self.checked_s = stamp_s
            walked_s = min(stamp_s, max(self.seen_s, self.filled_s) + CARRIED_ON_S) - self.seen_s
            place_m = pose.to_local(self.place_m + self.velocity_mps * walked_s)
            upright = sweep._replace(clear_m=sweep.upright_clear_m)
            x_m, y_m = place_m - sweep.origin_m[:2]
            room_m = max(BODY_M, BEARING_ERROR_RAD * math.hypot(x_m, y_m))
            self.is_empty = sees_through(upright, np.append(place_m, HIP_M)[None], room_m)[0]
            if self.is_empty:
                self.missed_rays += LEGS_M / (math.hypot(x_m, y_m) * sweep.spacing_rad)
                self.empty_readings += 1
            elif not self.empty_readings:
                self.filled_s = stamp_s
                self.has_hidden |= stamp_s - self.seen_s > SEEN_ANEW_S and _is_screened(upright, x_m, y_m)

    def has_vanished(self, others_m: Floats) -> bool:
        if self.empty_readings < EMPTY_READINGS or self.missed_rays < MISSED_RAYS:
            return False
        has_company = nearest_m(self.place_m[None], others_m)[0] < COMPANY_M
        return self.is_target or (self.seen_s - self.first_s >= KNOWN_FOR_S and not has_company)

    @property
    def lying_about_m(self) -> Floats:
        return self.place_m + self.velocity_mps * THROWN_M / max(
            math.hypot(*self.velocity_mps), THROWN_AT_MPS
        )


@dataclass
class _Lying:
    was: _Watched
    points_m: Floats
    others: set[int]  # Tracks that have been seen elsewhere, and so are helpers or passers-by.
    risen: set[int] = field(default_factory=set)  # Tracks that first showed where they lay.

    def is_up(self, placed: Sequence[tuple[Person, Floats]], target: Person | None) -> bool:
        """Once they walk off. A lidar can take a trunk for legs, and a camera can know who lies there."""
        for person, place_m in placed:
            away_m = math.dist(place_m, self.was.lying_about_m)
            is_there = away_m < LYING_WITHIN_M + BODY_M
            is_them = person is target if self.was.is_target else person.track_id in self.risen
            if is_them and not is_there and (person.is_sighted or away_m > GHOST_TRACK_M):
                return True
            if person.track_id not in self.others | self.risen:
                (self.risen if is_there else self.others).add(person.track_id)
        return False


class VanishedLayer:
    """It only ever adds to what the robot keeps off, so the tracker's mistakes cannot make it unsafe."""

    def __init__(self, body: Footprint) -> None:
        self._body = body
        self._watched: dict[int, _Watched] = {}
        self._lying: list[_Lying] = []
        self._changes: deque[tuple[float, Floats]] = (
            deque()
        )  # When and where things have lately come or gone.

    @property
    def points_m(self) -> Floats:
        return np.vstack([np.empty((0, 2)), *(lying.points_m for lying in self._lying)])

    @property
    def has_target(self) -> bool:
        return any(lying.was.is_target for lying in self._lying)

    def forget(self) -> None:
        self._watched.clear()
        self._lying.clear()

    def update(self, frame: Frame, people: Sequence[Person], target: Person | None) -> None:
        if frame.fault:  # Anyone may walk off while the sensors fail.
            self._watched.clear()
            return
        self._changes.append((frame.time_s, frame.changes_m))
        while not 0 <= frame.time_s - self._changes[0][0] <= WATCHED_S:
            self._changes.popleft()
        seen = [person for person in people if person.unseen_s < CARRIED_ON_S]
        places_m = frame.pose.to_parent(np.reshape([(person.x_m, person.y_m) for person in seen], (-1, 2)))
        placed = list(zip(seen, places_m, strict=True))
        for watched in self._watched.values():
            watched.check(frame.sweeps)
        self._watch(frame, placed, target)
        for track_id, watched in list(self._watched.items()):
            is_other = np.array([person.track_id != track_id for person in seen], dtype=bool)
            if watched.has_hidden or not 0 <= frame.time_s - watched.seen_s <= WATCHED_S:
                del self._watched[track_id]
            elif watched.has_vanished(places_m[is_other]) and not self._has_stepped(watched, frame):
                points_m = watched.lying_about_m + DISC_M
                is_clear_of_robot = self._body.clearances_m(frame.pose.to_local(points_m)) > 0
                others = {person.track_id for person in seen} - {track_id}
                self._lying.append(_Lying(watched, points_m[is_clear_of_robot], others))
                del self._watched[track_id]
        self._lying = [lying for lying in self._lying if not lying.is_up(placed, target)]

    def _has_stepped(self, watched: _Watched, frame: Frame) -> bool:
        """Whether something upright has just come within a stride. A trunk lies further from its feet."""
        changes_m = np.vstack([places_m for _, places_m in self._changes])
        for sweep, pose, _ in frame.sweeps:
            is_upright = (sweep.upright_clear_m == sweep.clear_m)[sweep.has_hit] & ~sweep.is_thin
            hits_m = pose.to_parent(sweep.hits_m[is_upright, :2])
            near_m = hits_m[np.hypot(*(hits_m - watched.place_m).T) < STRIDE_M]
            if (nearest_m(near_m, changes_m) < FOOT_M).any():
                return True
        return False

    def _watch(self, frame: Frame, placed: Sequence[tuple[Person, Floats]], target: Person | None) -> None:
        """A track whose place has just emptied is not believed: it may have slid onto a lying trunk."""
        hits_m = [pose.to_parent(sweep.hits_m[:, :2]) for sweep, pose, _ in frame.sweeps if placed]
        places_m = np.reshape([place_m for _, place_m in placed], (-1, 2))
        to_hits_m = nearest_m(places_m, np.vstack([np.empty((0, 2)), *hits_m]))
        rotation = frame.pose.rotation
        for (person, place_m), to_hit_m in zip(placed, to_hits_m, strict=True):
            before = self._watched.get(person.track_id)
            seen_s = frame.time_s - person.unseen_s
            if (
                before
                and person.is_sighted
                and to_hit_m > 2 * BODY_M
                and seen_s > before.seen_s + SEEN_ANEW_S
            ):
                del self._watched[person.track_id]  # A camera holds them, and their clothes return nothing.
            elif to_hit_m < BODY_M and not (before and before.is_empty):
                velocity_mps = rotation @ (person.x_mps, person.y_mps)
                self._watched[person.track_id] = _Watched(
                    first_s=before.first_s if before else frame.time_s,
                    seen_s=seen_s,
                    place_m=place_m - velocity_mps * person.unseen_s,
                    velocity_mps=velocity_mps,
                    is_target=person is target,
                )


def _is_screened(sweep: Sweep, x_m: float, y_m: float) -> bool:
    turns_rad = np.abs((sweep.bearings_rad - math.atan2(y_m, x_m) + math.pi) % math.tau - math.pi)
    is_screen = sweep.has_hit & (sweep.clear_m < math.hypot(x_m, y_m) - SCREEN_M)
    is_screen[sweep.has_hit] &= ~sweep.is_thin
    return bool(is_screen[turns_rad <= BODY_M / max(math.hypot(x_m, y_m), BODY_M)].any())
