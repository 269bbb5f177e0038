"""Someone who vanishes with nothing to hide behind is still there, most likely on the floor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.decision import Person
from heeler.core.footprint import Footprint
from heeler.core.kinematics import Pose
from heeler.core.points import nearest_m
from heeler.sensors.scan_motion import Placed
from heeler.sensors.sweep import sees_through

BODY_M = 0.3  # Someone who stands has a part this near their middle.
HIP_M = 0.7
WATCHED_S = 1.0  # After they were last seen. Later they may have walked anywhere.
CARRIED_ON_S = 0.3  # So long their speed takes them further.
EMPTY_READINGS = 2
KNOWN_FOR_S = 1.0  # A shorter track may have been nobody.
COMPANY_M = 1.0  # Someone seen this near may be them, under a new track.
# A body lies within this circle, which is shifted the way that they were going.
LYING_WITHIN_M, THROWN_M, THROWN_AT_MPS = 1.2, 0.6, 0.5
WALKING_MPS = 0.4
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
    empty_readings: int = 0

    def place_at_m(self, time_s: float) -> Floats:
        return self.place_m + self.velocity_mps * min(time_s - self.seen_s, CARRIED_ON_S)

    @property
    def lying_about_m(self) -> Floats:
        return self.place_m + self.velocity_mps * THROWN_M / max(
            math.hypot(*self.velocity_mps), THROWN_AT_MPS
        )


class VanishedLayer:
    """It only ever adds to what the robot keeps off, so the tracker's mistakes cannot make it unsafe."""

    def __init__(self, body: Footprint) -> None:
        self._body = body
        self._watched: dict[int, _Watched] = {}
        self._lying: list[tuple[_Watched, Floats]] = []

    @property
    def points_m(self) -> Floats:
        return np.vstack([np.empty((0, 2)), *(points_m for _, points_m in self._lying)])

    @property
    def has_target(self) -> bool:
        return any(person.is_target for person, _ in self._lying)

    def forget(self) -> None:
        self._watched.clear()
        self._lying.clear()

    def update(
        self,
        people: Sequence[Person],
        target: Person | None,
        sweeps: Sequence[Placed],
        pose: Pose,
        now_s: float,
    ) -> None:
        seen = [person for person in people if person.unseen_s < CARRIED_ON_S]
        states = np.reshape([(p.x_m, p.y_m, p.x_mps, p.y_mps) for p in seen], (-1, 4))
        places_m = pose.to_parent(states[:, :2])
        velocities_mps = states[:, 2:] @ pose.rotation.T
        is_shown = nearest_m(places_m, _hits_m(sweeps)) < BODY_M
        for i, person in enumerate(seen):
            if is_shown[i]:
                first_s = (
                    self._watched[person.track_id].first_s if person.track_id in self._watched else now_s
                )
                then_m = places_m[i] - velocities_mps[i] * person.unseen_s
                self._watched[person.track_id] = _Watched(
                    first_s, now_s - person.unseen_s, then_m, velocities_mps[i], person is target
                )
        in_sight = {person.track_id for person in seen}
        for track_id, watched in list(self._watched.items()):
            if not 0 <= now_s - watched.seen_s <= WATCHED_S:
                del self._watched[track_id]
            elif track_id not in in_sight and self._has_vanished(watched, sweeps, places_m):
                points_m = watched.lying_about_m + DISC_M
                self._lying.append((watched, points_m[self._body.clearances_m(pose.to_local(points_m)) > 0]))
                del self._watched[track_id]
        self._lying = [
            (watched, points_m)
            for watched, points_m in self._lying
            if not self._is_up(watched, seen, places_m, target, now_s)
        ]

    def _has_vanished(self, watched: _Watched, sweeps: Sequence[Placed], others_m: Floats) -> bool:
        for sweep, pose, stamp_s in sweeps:
            if stamp_s > max(watched.seen_s, watched.checked_s):
                place_m = np.append(pose.to_local(watched.place_at_m(stamp_s)), HIP_M)
                if sees_through(sweep._replace(clear_m=sweep.upright_clear_m), place_m[None], BODY_M)[0]:
                    watched.empty_readings += 1
                    watched.checked_s = stamp_s
        if watched.empty_readings < EMPTY_READINGS:
            return False
        has_company = nearest_m(watched.place_m[None], others_m)[0] < COMPANY_M
        return watched.is_target or (watched.seen_s - watched.first_s >= KNOWN_FOR_S and not has_company)

    def _is_up(
        self, lying: _Watched, seen: Sequence[Person], places_m: Floats, target: Person | None, now_s: float
    ) -> bool:
        """The target is up once they are tracked, and anyone else once someone walks from where they lay."""
        for person, place_m in zip(seen, places_m, strict=True):
            is_there = math.dist(place_m, lying.lying_about_m) < LYING_WITHIN_M
            is_walking = math.hypot(person.x_mps, person.y_mps) > WALKING_MPS
            if lying.is_target:
                # A lidar can take the trunk of someone who lies for their legs.
                is_sighted = person.box is not None or person.label is not None
                if person is target and (is_sighted or not is_there):
                    return True
            elif is_there and is_walking:
                return True
        return False


def _hits_m(sweeps: Sequence[Placed]) -> Floats:
    return np.vstack([np.empty((0, 2)), *(pose.to_parent(sweep.hits_m[:, :2]) for sweep, pose, _ in sweeps)])
