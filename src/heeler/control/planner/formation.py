"""Where the robot belongs: behind the target, or beside them while there is room."""

import cmath
import math

import numpy as np

from heeler.control.controller import Situation
from heeler.control.planner.critics.goal import CENTRED
from heeler.control.planner.distance_field import DistanceField, nearest_at
from heeler.control.planner.geometry import kernel, length
from heeler.control.planner.problem import PERSON_RADIUS_M, STEP_S, STEPS, Goal, Places, Room, Walkers

WALKING_MPS, RESTING_MPS = 0.3, 0.05
SLACK_M, RESTING_SLACK_M = 0.04, 0.14  # By someone who stands. Once at rest, it takes more to stir it.
SPARE_M = 0.035  # Beyond the gap that the guard needs.
SLOW_VIEW_WEIGHT = 4.0  # A robot that will not dodge may as well keep its cameras on the target.
BLIND_VIEW_WEIGHT = 12.0  # Without a lidar, whoever leaves the picture is lost.
# A crowd closes behind the target, so the way to them leads round it, to where they will come out.
LEAD_M, FULL_CROWD, CROWD_FADES_S = 1.2, 3.0, 3.0
CLEAR_FOR_S, LOOK_AHEAD_M = 1.5, 3.0  # Before it draws level.
GIVING_WAY_M, NOTICE_S = 0.35, 5.0
GIVING_WAY_WEIGHT = 20.0  # Or it backs away, which only puts off the meeting.
SIDE_RAD = math.radians(80)  # From straight behind. Not quite level, so that they can turn across it.


class Formation:
    def __init__(self, agility: float) -> None:
        self._view_weight = 1 + (1 - agility) * SLOW_VIEW_WEIGHT
        self._heading: complex | None = (
            None  # Kept while they stand. Their `way_rad` would lag round corners.
        )
        self._clear_s = self._crowding = self._lay_by_side = 0.0

    def goal(self, situation: Situation, walkers: Walkers, terrain: DistanceField, room: Room) -> Goal:
        target = walkers.places[:, -1] = _short_of_walls(walkers.places[:, -1].copy(), terrain)
        velocity, view = complex(target[2] - target[0]) / (2 * STEP_S), situation.view
        if situation.step_s == 0:
            self._heading, self._clear_s, self._crowding = None, 0.0, 0.0
        if abs(velocity) > WALKING_MPS:
            self._heading = velocity / abs(velocity)
        is_resting = abs(situation.sent.linear_mps) < RESTING_MPS
        goal = Goal(
            anchors=target,
            beacon=complex(target[STEPS // 3])
            + cmath.rect(self._lead_m(situation, walkers), situation.way_rad),
            stand_off_m=max(float(situation.gap_m), _least_gap_m(abs(velocity), room)),
            slack_m=(RESTING_SLACK_M if is_resting else SLACK_M) * max(0.0, 1 - abs(velocity) / WALKING_MPS),
            watched=target,
            half_view_rad=view.half_angle_rad,
            view_weight=self._view_weight if view.has_lidar else BLIND_VIEW_WEIGHT,
        )
        if (spot := self._lay_by(situation, complex(target[0]), velocity, terrain, room)) is not None:
            return goal._replace(
                anchors=np.full(STEPS, spot),
                beacon=spot,
                stand_off_m=0.0,
                slack_m=SLACK_M,
                weight=GIVING_WAY_WEIGHT,
            )
        if (offset := self._beside(situation, walkers, terrain, room)) is None:
            return goal
        return goal._replace(
            anchors=target + offset,
            beacon=goal.beacon + offset,
            stand_off_m=0.0,
            slack_m=3 * goal.slack_m,
            half_view_rad=(math.pi if view.has_lidar else view.half_angle_rad) / CENTRED,
        )

    def _lead_m(self, situation: Situation, walkers: Walkers) -> float:
        soon = walkers.places[3].tolist()
        nearness = (min(max(1.5 - abs(other - soon[-1]) / 2, 0.0), 1.0) for other in soon[:-1])
        crowding = sum(
            near * math.sqrt(brisk) for near, brisk in zip(nearness, walkers.briskness.tolist(), strict=False)
        )
        self._crowding = max(crowding, self._crowding * math.exp(-situation.step_s / CROWD_FADES_S))
        return LEAD_M * min(max(self._crowding - 1, 0.0) / FULL_CROWD, 1.0)

    def _lay_by(
        self, situation: Situation, target: complex, velocity: complex, terrain: DistanceField, room: Room
    ) -> complex | None:
        """A place out of the way of a target who walks at the robot. It cannot reverse fast or far enough."""
        robot, aside_m = complex(*situation.pose[:2]), room.lane_m + PERSON_RADIUS_M + GIVING_WAY_M
        way = velocity / max(abs(velocity), 1e-9)
        offset = (robot - target) * way.conjugate()
        along_m, left_m = offset.real, offset.imag
        if abs(velocity) < WALKING_MPS or not 0 < along_m < abs(velocity) * NOTICE_S or abs(left_m) > aside_m:
            self._lay_by_side = 0.0
            return None
        turned = (cmath.rect(1, situation.pose.yaw_rad) / way).imag
        nearer = self._lay_by_side or math.copysign(1, left_m + turned / 3)
        for side in (nearer, -nearer):
            spot = target + way * complex(along_m, side * aside_m)
            if _fits(spot, room.lane_m, terrain):
                self._lay_by_side = side
                return spot
        return None

    def _beside(
        self, situation: Situation, walkers: Walkers, terrain: DistanceField, room: Room
    ) -> complex | None:
        """From the target to the robot's place, unless that is to be behind."""
        if situation.side == "behind" or self._heading is None:
            return None
        view, target, others = situation.view, walkers.places[:, -1:], walkers.places[:, :-1]
        side_rad = SIDE_RAD if view.has_lidar else min(SIDE_RAD, CENTRED * view.half_angle_rad)
        offset = -self._heading * cmath.rect(
            situation.gap_m, -side_rad if situation.side == "left" else side_rad
        )
        need_m = room.lane_m - room.margin_m + room.comfort_m
        is_clear = _is_lane_clear(
            complex(target[0, 0]), offset, self._heading * LOOK_AHEAD_M, need_m, terrain
        )
        is_clear &= not (np.abs(others - target - offset) < need_m + PERSON_RADIUS_M).any()
        self._clear_s = self._clear_s + situation.step_s if is_clear else 0.0
        return offset if self._clear_s >= CLEAR_FOR_S else None


def _least_gap_m(speed_mps: float, room: Room) -> float:
    """The guard takes the target for standing, so the gap must grow with speed."""
    body = room.body
    stopping_m = speed_mps * (room.reaction_s + speed_mps / (2 * room.braking_mps2))
    nose_m = body.ahead_m + body.half_length_m + body.rounding_m + room.margin_m
    return nose_m + stopping_m + PERSON_RADIUS_M + SPARE_M


@kernel
def _short_of_walls(path: Places, terrain: DistanceField) -> Places:
    """A forecast that runs into an obstacle slides along it, as the walker must."""
    kept = path.copy()
    for step in range(1, STEPS):
        kept[step] = kept[step - 1]
        for _ in range(3):
            place = kept[step] + (path[step] - path[step - 1]) / 3
            away = place - nearest_at(terrain, place)
            room_m = min(PERSON_RADIUS_M, length(kept[step] - nearest_at(terrain, kept[step])))
            kept[step] = place + away * max(0.0, room_m / (length(away) + 1e-9) - 1)
    return kept


@kernel
def _fits(place: complex, radius_m: float, terrain: DistanceField) -> bool:
    return length(nearest_at(terrain, place) - place) >= radius_m


@kernel
def _is_lane_clear(
    target: complex, offset: complex, ahead: complex, need_m: float, terrain: DistanceField
) -> bool:
    """Both the robot's lane and the strip between it and the target's."""
    for step in range(-2, 13):
        for share, room_m in ((1.0, need_m), (0.65, need_m), (0.35, 0.2)):
            if not _fits(target + offset * share + ahead * (step / 12), room_m, terrain):
                return False
    return True
