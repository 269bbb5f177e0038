"""Keeping out of people's way, as far as their forecasts can say where that is."""

import numpy as np

from heeler.control.planner.geometry import (
    between,
    bounds,
    fading,
    heading_of,
    is_near,
    kernel,
    length,
    off_body_m,
    seen_from,
    velocity_of,
)
from heeler.control.planner.problem import ANGULAR, LINEAR, PERSON_RADIUS_M, STEP_S, STEPS, Room, Walkers
from heeler.core.arrays import Floats

MEETING = (
    12.0,
    45.0,
)  # Pairs are for a throng and for the open: in a throng there is no wide berth to be had.
MEETING_URGENT_S, MEETING_VAGUE_M = 1.3, 0.4
LEAST_DOUBT_M, DOUBT_PER_SPREAD = 0.14, 1.6
# A meeting at speed is brief, so its cost grows with the speed, and most with the robot's own.
AT_REST, PER_PASSING_MPS, PER_CLOSING_MPS = 0.4, 0.7, 3.5

AT_FAULT, AT_FAULT_S, CLOSING_MPS, MOMENT_S = 10.0, 0.6, 0.25, 0.02  # Being walked into is the lesser harm.

STANDING, WALKING_URGENT_S, SPACE_VAGUE_M = 0.15, 2.1, 1.25
WALKING, PER_OWN_MPS = (0.9, 8.0), (0.35, 0.7)
WALKING_SPACE_M = 1.5  # Someone at a full walk can cross this much before the robot has turned away.
AHEAD_S = 0.25  # Passing behind them is safer than passing in front.


@kernel
def people(paths: Floats, room: Room, walkers: Walkers) -> Floats:
    costs = np.zeros(paths.shape[2])
    for step in range(STEPS):
        box, urgency = bounds(paths, step, room), fading(step * STEP_S, MEETING_URGENT_S)
        for person, place in enumerate(walkers.places[step]):
            spread_m, velocity = walkers.spreads_m[step, person], velocity_of(walkers.places[:, person], step)
            doubt_m = room.margin_m + LEAST_DOUBT_M + DOUBT_PER_SPREAD * spread_m
            if not is_near(box, place, PERSON_RADIUS_M + doubt_m):
                continue
            at_fault = AT_FAULT * fading(step * STEP_S, AT_FAULT_S)
            # The vaguer a forecast is, the less likely is any one place in it.
            weight = between(MEETING, walkers.openness) * urgency * fading(spread_m, MEETING_VAGUE_M)
            for k in range(len(costs)):
                seen, linear_mps = seen_from(paths, step, k, place), paths[LINEAR, step, k]
                off_m = off_body_m(room, seen)
                risk = max(0.0, 1 - (off_m - PERSON_RADIUS_M) / doubt_m)
                soon = seen - (linear_mps + 1j * paths[ANGULAR, step, k] * seen) * MOMENT_S
                closing_mps = max(0.0, off_m - off_body_m(room, soon)) / MOMENT_S  # A corner swings too.
                harm = (
                    AT_REST + PER_CLOSING_MPS * closing_mps + at_fault * min(closing_mps / CLOSING_MPS, 1.0)
                )
                harm += PER_PASSING_MPS * length(velocity - heading_of(paths, step, k) * linear_mps)
                costs[k] += weight * min(risk**2, 1 + risk / 2) * harm
    return costs


@kernel
def personal_space(paths: Floats, room: Room, walkers: Walkers) -> Floats:
    costs = np.zeros(paths.shape[2])
    walking, per_own_mps = between(WALKING, walkers.openness), between(PER_OWN_MPS, walkers.openness)
    for step in range(1, STEPS, 2):
        box, urgency = bounds(paths, step, room), fading(step * STEP_S, WALKING_URGENT_S)
        for person in range(len(walkers.briskness)):
            brisk, spread_m = walkers.briskness[person], walkers.spreads_m[step, person]
            place = walkers.places[step, person] + velocity_of(walkers.places[:, person], step) * AHEAD_S
            space_m = room.personal_space_m + brisk * (WALKING_SPACE_M + min(spread_m, 1.0))
            if not is_near(box, place, PERSON_RADIUS_M + space_m):
                continue
            standing = STANDING * (1 - brisk) * (person < walkers.bystanders)
            weight = (standing + walking * brisk * urgency) * fading(spread_m, SPACE_VAGUE_M)
            for k in range(len(costs)):
                room_m = max(off_body_m(room, seen_from(paths, step, k, place)) - PERSON_RADIUS_M, 0.0)
                haste = 1 + per_own_mps * abs(paths[LINEAR, step, k])
                costs[k] += weight * max(0.0, 1 - room_m / space_m) ** 2 * haste
    return costs
