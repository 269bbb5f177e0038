"""Keeping off what the guard keeps the robot off, so that it never has to step in."""

import numpy as np

from heeler.control.planner.distance_field import DistanceField, nearest_at
from heeler.control.planner.geometry import (
    between,
    bounds,
    fading,
    from_segment,
    heading_of,
    inline,
    is_near,
    kernel,
    off_body_m,
    place_of,
    rotation,
    seen_from,
)
from heeler.control.planner.problem import ANGULAR, LINEAR, PERSON_RADIUS_M, STEP_S, STEPS, Room, Walkers
from heeler.core.arrays import Floats
from heeler.safety.stopping import BERTH_S, CREEP_MPS

URGENT_S = 1.6  # What is further off can still be put right.
CRAMPED = 1.2
NEAR_MARGIN_M, NEAR_MARGIN_PER_M = 0.04, 40.0
IN_MARGIN_PER_M = 1800.0  # No progress may be worth it, or the robot wedges itself against a door frame.
SHORT_OF_OBSTACLE_PER_M, SHORT_OF_PERSON_PER_M = 14.0, 12.0
STRAYING = (0.15, 0.6)  # In a throng, and in the open.
VAGUE_M = 0.8


@kernel
def obstacles(paths: Floats, room: Room, terrain: DistanceField) -> Floats:
    costs = np.zeros(paths.shape[2])
    for step in range(STEPS):
        urgency = fading(step * STEP_S, URGENT_S)
        for k in range(len(costs)):
            room_m = _room_m(paths, step, k, room, terrain)
            costs[k] += (
                CRAMPED * max(0.0, 1 - room_m / room.comfort_m) ** 2 * (0.3 + abs(paths[LINEAR, step, k]))
            )
            costs[k] += urgency * NEAR_MARGIN_PER_M * max(0.0, room.margin_m + NEAR_MARGIN_M - room_m)
            costs[k] += urgency * IN_MARGIN_PER_M * max(0.0, room.margin_m - room_m)
    return costs


@kernel
def braking(paths: Floats, room: Room, walkers: Walkers, terrain: DistanceField) -> Floats:
    """The guard's stopping test, roughly: from each step, a straight run as long as it takes to stop."""
    costs, widths_m = np.zeros(paths.shape[2]), np.empty(paths.shape[2])
    starts, runs = np.empty(len(costs), dtype=np.complex128), np.empty(len(costs), dtype=np.complex128)
    for step in range(0, STEPS - 4, 2):
        urgency, box = fading(step * STEP_S, URGENT_S), bounds(paths, step, room)
        for k in range(len(costs)):
            starts[k], runs[k], widths_m[k] = _stopping_run(paths, step, k, room, room.stalled_reaction_s)
        for k in range(len(costs)):
            short_m = 0.0
            for share in (0.3, 0.65, 1.0):
                obstacle = nearest_at(terrain, starts[k] + runs[k] * share)
                short_m = max(short_m, widths_m[k] - from_segment(obstacle - starts[k], runs[k]))
            costs[k] += urgency * SHORT_OF_OBSTACLE_PER_M * short_m
        for k in range(len(costs)):
            starts[k], runs[k], widths_m[k] = _stopping_run(paths, step, k, room, room.reaction_s)
        for person, place in enumerate(walkers.places[step]):
            if is_near(box, place, 2.3):
                spread_m = walkers.spreads_m[step, person]
                weight = urgency * SHORT_OF_PERSON_PER_M * fading(spread_m, VAGUE_M)
                stray_m = between(STRAYING, walkers.openness) * min(
                    spread_m + 0.3 * walkers.briskness[person], 0.8
                )
                radius_m = PERSON_RADIUS_M + stray_m * (person < walkers.bystanders)
                for k in range(len(costs)):
                    short_m = widths_m[k] + radius_m - from_segment(place - starts[k], runs[k])
                    costs[k] += weight * max(0.0, short_m) * (widths_m[k] > 0)
    return costs


@inline
def _room_m(paths: Floats, step: int, k: int, room: Room, terrain: DistanceField) -> float:
    """Each quarter of a square body has its own nearest obstacle."""
    body, room_m = room.body, 1e9
    for quarter in range(4 if body.half_length_m else 1):
        along_m = body.ahead_m + body.half_length_m * (0.6 if quarter & 1 else -0.6)
        across_m = body.half_width_m * (0.5 if quarter & 2 else -0.5)
        probe = place_of(paths, step, k) + heading_of(paths, step, k) * complex(along_m, across_m)
        room_m = min(room_m, off_body_m(room, seen_from(paths, step, k, nearest_at(terrain, probe))))
    return room_m


@inline
def _stopping_run(
    paths: Floats, step: int, k: int, room: Room, reaction_s: float
) -> tuple[complex, complex, float]:
    """Where the front of the body starts, the chord that it runs, and the half width that it sweeps."""
    body, speed_mps, heading = room.body, max(paths[LINEAR, step, k], 0.0), heading_of(paths, step, k)
    front_m = body.ahead_m + body.half_length_m - 0.7 * body.half_width_m
    rolling_s = reaction_s + speed_mps / (2 * room.braking_mps2)
    half_turn = rotation(paths[ANGULAR, step, k] * rolling_s / 2)
    run = heading * (half_turn * (speed_mps * rolling_s) + (half_turn * half_turn - 1) * front_m)
    width_m = (room.lane_m + 0.7 * BERTH_S * max(0.0, speed_mps - CREEP_MPS)) * (speed_mps > 0.03)
    return place_of(paths, step, k) + heading * front_m, run, width_m
