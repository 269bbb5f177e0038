"""Plays candidate commands forward on a model of the base."""

import math

import numpy as np

from heeler.control.planner.distance_field import DistanceField, detour_at, nearest_at
from heeler.control.planner.geometry import (
    dot,
    heading_of,
    inline,
    kernel,
    length,
    place_of,
    rotation,
    unit,
    velocity_of,
)
from heeler.control.planner.problem import (
    ANGULAR,
    COS,
    DETOUR,
    FIELDS,
    LINEAR,
    SENT_ANGULAR,
    SENT_LINEAR,
    SIN,
    STEP_S,
    STEPS,
    Goal,
    Room,
    Vehicle,
    X,
    Y,
)
from heeler.core.arrays import Floats, Ints
from heeler.core.kinematics import Twist
from heeler.core.motion_model import limit, respond
from heeler.safety.stopping import BERTH_S, CREEP_MPS

CLOSING_PER_S, TURNING_PER_S = 1.1, 2.2
EASING = 0.5  # The share of the way to its wish that pursuit goes in a step.
FEELER_M, SHYING_M = 0.25, 0.12
SQUEEZED_STEPS = 3


@kernel
def roll_out(
    wanted: Floats, handovers: Ints, robot: Vehicle, room: Room, goal: Goal, terrain: DistanceField
) -> Floats:
    """Each sample obeys `wanted` (2, STEPS, samples) until its step of handover, and then pursues the goal.

    So a sample need only be a good beginning, and few are enough to find the way through a door.
    """
    samples = len(handovers)
    paths, now = np.empty((FIELDS, STEPS, samples)), _start(robot, samples)
    reverse_left_m = np.full(samples, robot.reverse_left_m)
    for step in range(STEPS):
        anchor_mps = velocity_of(goal.anchors, step)
        anchor = goal.anchors[step] - anchor_mps * STEP_S
        top_mps = robot.first_top_mps if step < SQUEEZED_STEPS else robot.top_mps
        for k in range(samples):
            sent_mps, sent_radps = now[SENT_LINEAR, 0, k], now[SENT_ANGULAR, 0, k]
            wish_mps, wish_radps = wanted[0, step, k], wanted[1, step, k]
            if step >= handovers[k]:
                wish_mps, wish_radps = _pursue(now, k, anchor, anchor_mps, robot, room, goal, terrain)
                wish_mps = sent_mps + EASING * (wish_mps / robot.model.linear_gain - sent_mps)
                wish_radps = sent_radps + EASING * (wish_radps / robot.model.angular_gain - sent_radps)
            back_mps = min(robot.top_reverse_mps, max(reverse_left_m[k], 0.0) / (2 * STEP_S))
            wish_mps = min(max(wish_mps, -back_mps), top_mps)
            wish_radps = min(max(wish_radps, -robot.top_radps), robot.top_radps)
            now[SENT_LINEAR, 0, k], now[SENT_ANGULAR, 0, k] = limit(
                robot.model, sent_mps, sent_radps, Twist(wish_mps, wish_radps), STEP_S
            )
            reverse_left_m[k] += now[SENT_LINEAR, 0, k] * STEP_S
        _move(now, robot, terrain)
        for field in range(FIELDS):
            for k in range(samples):
                paths[field, step, k] = now[field, 0, k]
    return paths


@inline
def _start(robot: Vehicle, samples: int) -> Floats:
    """Rollouts of one step, all alike."""
    now = np.zeros((FIELDS, 1, samples))
    for k in range(samples):
        now[X, 0, k], now[Y, 0, k] = robot.place.real, robot.place.imag
        now[COS, 0, k], now[SIN, 0, k] = robot.heading.real, robot.heading.imag
        now[LINEAR, 0, k], now[ANGULAR, 0, k] = robot.linear_mps, robot.angular_radps
        now[SENT_LINEAR, 0, k], now[SENT_ANGULAR, 0, k] = robot.sent_mps, robot.sent_radps
    return now


@inline
def _move(now: Floats, robot: Vehicle, terrain: DistanceField) -> None:
    """`kinematics.advance` needs three sines an arc. Headings as unit numbers need none."""
    for k in range(now.shape[2]):
        sent = Twist(now[SENT_LINEAR, 0, k], now[SENT_ANGULAR, 0, k])
        linear, angular = respond(robot.model, now[LINEAR, 0, k], now[ANGULAR, 0, k], sent, STEP_S)
        now[LINEAR, 0, k] = linear
        half_turn = rotation(angular * STEP_S / 2)
        midway = heading_of(now, 0, k) * half_turn
        place, heading = place_of(now, 0, k) + midway * (linear * STEP_S), midway * half_turn
        now[X, 0, k], now[Y, 0, k], now[ANGULAR, 0, k] = place.real, place.imag, angular
        now[COS, 0, k], now[SIN, 0, k] = heading.real, heading.imag
        now[DETOUR, 0, k] = detour_at(terrain, place)[0]


@inline
def _pursue(
    now: Floats,
    k: int,
    anchor: complex,
    anchor_mps: complex,
    robot: Vehicle,
    room: Room,
    goal: Goal,
    terrain: DistanceField,
) -> tuple[float, float]:
    place, heading = place_of(now, 0, k), heading_of(now, 0, k)
    distance_m = length(anchor - place)
    detour_m, slope = detour_at(terrain, place + heading * min(FEELER_M, distance_m / 2))
    way = _shying(unit(unit(anchor - place) - slope), place + heading * (FEELER_M / 2), room, terrain)
    left_m = max(
        distance_m + detour_m - goal.slack_m / 2 - goal.stand_off_m, min(0.0, distance_m - goal.stand_off_m)
    )
    closing_mps = min(CLOSING_PER_S * left_m, math.sqrt(robot.model.linear_mps2 * abs(left_m)))
    if goal.stand_off_m > 0:
        speed_mps = max(0.0, closing_mps + dot(anchor_mps, way))
    else:  # On the anchor itself, the way to go is the anchor's own.
        velocity = way * closing_mps + anchor_mps
        speed_mps = length(velocity)
        way = velocity * (1 / (speed_mps + 0.05))
    ahead = place + way * (FEELER_M + max(now[LINEAR, 0, k], 0.0) * room.reaction_s)
    berth_m = max(length(nearest_at(terrain, ahead) - ahead) - room.lane_m, 0.0)
    speed_mps = min(speed_mps, robot.top_mps, 2 * CREEP_MPS + berth_m / BERTH_S)
    turn = way * heading.conjugate()
    off_rad = turn.imag if turn.real > 0 else math.copysign(length(turn) - turn.real, turn.imag)
    return speed_mps * max(turn.real, 0.0) ** 2, TURNING_PER_S * off_rad


@inline
def _shying(way: complex, place: complex, room: Room, terrain: DistanceField) -> complex:
    """The detours' grid is too coarse to centre the robot in a door."""
    away = place - nearest_at(terrain, place)
    fright = 0.8 * min(max(1 - (length(away) - room.lane_m) / SHYING_M, 0.0), 1.0)
    return unit(way + (unit(away) - way * (min(dot(unit(away), way), 0.0) / 2)) * fright)
