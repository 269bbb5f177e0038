"""Sorts what is around the robot into walkers, who have forecasts, and obstacles, which stand."""

import math
from collections.abc import Sequence

import numpy as np

from heeler.control.controller import Driving
from heeler.control.planner.geometry import fading, kernel, length
from heeler.control.planner.problem import (
    NO_PLACES,
    PERSON_RADIUS_M,
    STEP_S,
    STEP_TIMES_S,
    STEPS,
    Places,
    Walkers,
    as_places,
)
from heeler.core.arrays import Flags, Floats
from heeler.core.config import Config
from heeler.core.decision import Person, Reason
from heeler.safety.guard import Outlook
from heeler.tracking.forecast import forecast

# A forecast's course is steadied for the long run. A swerve shows first in the tracker's own velocity.
SWERVE_GAIN, SWERVE_SPREAD, SWERVE_FADES_S = 1.15, 0.33, 3.0
WALKING_NOISE_MPS, STANDING_NOISE_MPS = 0.3, 0.35
BRISK_MPS, CALMING_S, NEWCOMER = 1.2, 1.0, 0.5
THRONG, AROUND_M = 6.0, 5.0
AGILE_MPS = (0.9, 1.9)
ONCOMING_MPS = 0.8
BRISK_SPREAD = 0.8  # Forecasts were fitted to average walks, but contact comes of the unusual ones.
MOVING_MPS, JUST_SEEN_S = 0.12, 0.5
OWN_HITS_M = PERSON_RADIUS_M + 0.1
RING = np.exp(2j * np.pi * np.arange(8) / 8)
NOBODY = Walkers(np.zeros((STEPS, 0), dtype=complex), np.zeros((STEPS, 0)), np.zeros(0), 1.0, 0)


class Scout:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._briskness: dict[int, float] = {}
        self._around, self._agility = 0.0, agility(config)
        self._walkers_hits: Places = NO_PLACES

    def walkers(self, driving: Driving, others: Sequence[Person], target: Person | None) -> Walkers:
        if not (people := [*others, target] if target else others):
            return NOBODY
        calm = math.exp(-driving.step_s / CALMING_S)
        self._briskness = {
            p.track_id: max(_briskness(p), self._briskness.get(p.track_id, NEWCOMER) * calm) for p in others
        }
        briskness = np.array(
            [*(self._briskness[p.track_id] for p in others), *([_oncoming(target)] if target else [])]
        )
        around = sum(math.hypot(p.x_m, p.y_m) < AROUND_M for p in others)
        self._around = max(around, self._around * calm)
        delay_s = driving.response.model.delay_s if driving.response.model else 0.0
        ahead = forecast(people, delay_s + STEP_TIMES_S)
        states = np.array(
            [(*(now := (p.x_m, p.y_m, p.x_mps, p.y_mps)), *(p.course or now)) for p in people], float
        )
        pose = np.array(driving.pose, dtype=float)
        places, spreads_m = _with_swerves(
            as_places(ahead.positions_m), ahead.spreads_m, states.view(complex), briskness, pose
        )
        return Walkers(
            places, spreads_m, briskness, self._agility / (1 + (self._around / THRONG) ** 4), len(others)
        )

    def obstacles(
        self, driving: Driving, outlook: Outlook, others: Sequence[Person], target: Person | None
    ) -> Places:
        movers = [p for p in others if math.hypot(p.x_mps, p.y_mps) > MOVING_MPS] + (
            [target] if target else []
        )
        seen = np.array([complex(p.x_m, p.y_m) for p in movers if p.unseen_s < JUST_SEEN_S], dtype=complex)
        x_m, y_m, yaw_rad = driving.pose
        owners = complex(x_m, y_m) + seen * complex(math.cos(yaw_rad), math.sin(yaw_rad))
        hits = as_places(outlook.points_m(Reason.OBSTACLE))
        # The guard keeps a hit until it sees through it, but one that was a walker's has walked on. From a
        # robot at rest a wall can give the very same hit again, so then only present owners count.
        earlier = self._walkers_hits if driving.velocity.linear_mps > 0.1 else NO_PLACES
        are_theirs = _are_walkers(hits, owners, earlier)
        self._walkers_hits = hits[are_theirs]
        return np.concatenate([hits[~are_theirs], self._fences(driving, outlook)])

    def _fences(self, driving: Driving, outlook: Outlook) -> Places:
        """Obstacles that keep a plan as far as the guard will from the hazards that need more room."""
        least_m, body = self._config.guard.margin_m, self._config.robot.footprint
        fences = [NO_PLACES]
        for group in outlook.test.hazards:
            if group.margin_m and len(places := as_places(group.points_m)):
                rings = np.unique(places.round(1))[:, None] + (group.margin_m - least_m + 0.07) * RING
                posts = np.unique(rings.round(1))
                room_m = body.clearances_m(driving.pose.to_local(np.column_stack([posts.real, posts.imag])))
                fences += [places, posts[room_m > least_m]]
        return np.concatenate(fences)


def agility(config: Config) -> float:
    """From 0 to 1. A slow robot can neither dodge a walker nor make up the ground that dodging loses."""
    return float(np.interp(config.robot.max_linear_mps, AGILE_MPS, (0, 1)))


def _briskness(person: Person) -> float:
    speed_mps = max(math.hypot(person.x_mps, person.y_mps), math.hypot(*(person.course or (0, 0))[2:]))
    return min(speed_mps / BRISK_MPS, 1.0) ** 2


def _oncoming(target: Person) -> float:
    """The target needs a walker's berth only while they come at the robot."""
    nearing_m2ps = -(target.x_m * target.x_mps + target.y_m * target.y_mps)
    return min(max(nearing_m2ps / (math.hypot(target.x_m, target.y_m) * ONCOMING_MPS + 1e-9), 0.0), 1.0) ** 2


@kernel
def _with_swerves(
    ahead: Places, spreads_m: Floats, states: Places, briskness: Floats, pose: Floats
) -> tuple[Places, Floats]:
    """Forecasts (people, STEPS) in the robot's frame, as (STEPS, people) in the odometry frame."""
    places, wider_m = np.empty((STEPS, len(ahead)), dtype=np.complex128), np.empty((STEPS, len(ahead)))
    origin, turn = complex(pose[0], pose[1]), complex(math.cos(pose[2]), math.sin(pose[2]))
    for person in range(len(ahead)):
        place, velocity, steady_place, steady_velocity = states[person]
        # A small change is the sensor's noise, and the more so in someone who stands.
        noise_mps = WALKING_NOISE_MPS + STANDING_NOISE_MPS * fading(length(steady_velocity), 0.4)
        belief = 1 - 1 / (1 + (length(velocity - steady_velocity) / noise_mps) ** 4)
        change, shift = (velocity - steady_velocity) * belief, (place - steady_place) * belief
        for step in range(STEPS):
            time_s = (step + 1) * STEP_S
            swerve = change * (time_s / (1 + time_s / SWERVE_FADES_S))
            places[step, person] = origin + turn * (ahead[person, step] + shift + swerve * SWERVE_GAIN)
            wider_m[step, person] = spreads_m[person, step] * (1 + BRISK_SPREAD * briskness[person])
            wider_m[step, person] += SWERVE_SPREAD * length(swerve)
    return places, wider_m


@kernel
def _are_walkers(hits: Places, owners: Places, earlier: Places) -> Flags:
    are_theirs = np.zeros(len(hits), dtype=np.bool_)
    for i, hit in enumerate(hits):
        is_theirs = False
        for owner in owners:
            is_theirs |= length(hit - owner) < OWN_HITS_M
        for same in earlier:
            is_theirs |= (hit.real == same.real) & (hit.imag == same.imag)
        are_theirs[i] = is_theirs
    return are_theirs
