"""The test of a command: sent now, could the robot still stop short of every hazard?"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.config import Config
from heeler.core.decision import Reason
from heeler.core.footprint import Footprint, clearance_m
from heeler.core.kinematics import Twist, advance
from heeler.core.motion_model import MotionModel, braking_s, limit
from heeler.core.points import nearest_m
from heeler.costmap.hazards import Hazards
from heeler.sensors.frame import Frame

CHECK_EVERY_M = 0.025
CREEP_MPS = 0.15
BERTH_S = 0.2  # Above a creep, it passes things wider by the distance that it covers in this time.
BERTH_WEIGHT = 0.15  # Too narrow a berth calls for slowing down, not for an emergency stop.
NOISE_M, SLIDING = 0.01, 0.15
MOVING_WITHIN_M = 0.4  # Of a change.
TIGHTEST_M = 0.015  # Even to get out of a squeeze, it comes no closer than this to anything.


class Reaction(NamedTuple):
    latency_s: float  # before a command takes hold
    hold_s: float  # before the next one is sent


class StoppingTest:
    """Judges commands against one tick's hazards. A planner can ask it what the guard will allow."""

    def __init__(self, hazards: Sequence[Hazards], frame: Frame, config: Config) -> None:
        robot, margin_m = config.robot, config.guard.margin_m
        pose, velocity = frame.pose, frame.velocity
        self._body, self._model, self._velocity = robot.footprint, robot.motion_model, velocity
        self.reaction = Reaction(robot.latency_s + frame.late_s, float(frame.ticks.longest_s))
        self.stalled = self.reaction._replace(hold_s=max(self.reaction.hold_s, robot.command_timeout_s))
        self.hazards = hazards
        groups = np.repeat(np.arange(len(hazards)), [len(group.points_m) for group in hazards])
        points_m = pose.to_local(np.concatenate([group.points_m for group in hazards]))
        fastest = robot.top._replace(linear_mps=max(robot.max_linear_mps, abs(velocity.linear_mps)))
        reach_m = self._body.turning_radius_m + self._model.stopping_m(fastest, sum(self.stalled))
        near = np.hypot(*points_m.T) < reach_m + max(margin_m, config.guard.drop_margin_m) + 0.1
        self._points_m, self._groups = points_m[near], groups[near]

        solid = np.array([group.reason is not Reason.UNSEEN_SPACE for group in hazards])[self._groups]
        now_m = self._now_m = self._body.clearances_m(self._points_m)
        self.room_m = float(now_m[solid].min(initial=math.inf))
        is_ahead = self._points_m[:, 0] > self._body.ahead_m
        self.room_ahead_m = float(now_m[solid & is_ahead].min(initial=math.inf))
        # Inside the margin already, it may do whatever brings it no closer. That keeps it from being trapped.
        margins_m = solid * max(min(margin_m, self.room_m), TIGHTEST_M)
        self._is_moving = nearest_m(self._points_m, pose.to_local(frame.changes_m)) < MOVING_WITHIN_M
        for index, group in enumerate(hazards):
            if group.margin_m and (own := self._groups == index).any():
                margins_m[own] = np.maximum(margins_m[own], min(group.margin_m, now_m[own].min()))
                self._is_moving[own] = False
        self._allowed_m = np.minimum(now_m, margins_m)
        self._slack_m = NOISE_M * (self.room_m < margin_m + NOISE_M)

    def shortfalls_m(self, commands: Floats) -> tuple[Floats, list[Hazards | None]]:
        """For commands (n, 2): by how much each would come too close (0 if safe), and to what."""
        depths_m, points = _shortfalls_m(
            np.array(commands, dtype=np.float64, order="C"),
            self._velocity,
            self._model,
            (self.stalled, self.reaction),
            self._body,
            self._body.turning_radius_m,
            self._points_m,
            self._is_moving,
            self._allowed_m,
            self._now_m,
            self._slack_m,
        )
        return depths_m, [self.hazards[self._groups[i]] if i >= 0 else None for i in points]


@njit(cache=True)
def _shortfalls_m(
    commands: Floats,
    velocity: Twist,
    model: MotionModel,
    reactions: tuple[Reaction, Reaction],
    body: Footprint,
    radius_m: float,
    points_m: Floats,
    is_moving: Flags,
    allowed_m: Floats,
    now_m: Floats,
    slack_m: float,
) -> tuple[Floats, Ints]:
    """What stands must be missed even if ticks stall. What moves will be elsewhere by then."""
    depths_m, culprits = np.zeros(len(commands)), np.full(len(commands), -1)
    for c in range(len(commands)):
        worst_blame_m, command = 0.0, Twist(commands[c, 0], commands[c, 1])
        for prompt, moves in ((True, 0), (False, 0), (True, 1), (False, 1)):
            path = _path(command, velocity, model, reactions[moves], radius_m, prompt)
            nearby = _near_path(path, points_m, allowed_m, radius_m)
            nearby = nearby[is_moving[nearby] == moves]
            for x_m, y_m, yaw_rad, linear_mps in path[: len(path) * (len(nearby) > 0)]:
                cos, sin, berth_m = math.cos(yaw_rad), math.sin(yaw_rad), _berth_m(linear_mps)
                # Noise makes a wall rough. To slide along it, the robot must be let a hair closer as it goes.
                gained_m = min(slack_m, SLIDING * math.hypot(x_m, y_m))
                for i in nearby:
                    least_m = min(allowed_m[i], max(allowed_m[i] - gained_m, TIGHTEST_M))
                    dx_m, dy_m = points_m[i, 0] - x_m, points_m[i, 1] - y_m
                    depth_m = least_m - clearance_m(body, dx_m * cos + dy_m * sin, dy_m * cos - dx_m * sin)
                    is_seen = allowed_m[i] > 0
                    if is_seen:
                        # It need not brake for someone who comes alongside, if it draws away from them.
                        wider_m = min(berth_m, now_m[i] - allowed_m[i])
                        depth_m = max(depth_m, BERTH_WEIGHT * (depth_m + wider_m))
                    if depth_m > 1e-7:
                        depths_m[c] = max(depths_m[c], depth_m)
                        # Blame what is seen before the unseen space behind it.
                        blame_m = depth_m + 1e3 * is_seen
                        if blame_m > worst_blame_m:
                            worst_blame_m, culprits[c] = blame_m, i
    return depths_m, culprits


@njit(cache=True)
def _berth_m(linear_mps: float) -> float:
    return BERTH_S * max(0.0, abs(linear_mps) - CREEP_MPS)


@njit(cache=True)
def _near_path(
    path: list[tuple[float, float, float, float]], points_m: Floats, allowed_m: Floats, radius_m: float
) -> Ints:
    """The points that could matter: those in a box about the path."""
    low_x, high_x, low_y, high_y, berth_m = 0.0, 0.0, 0.0, 0.0, 0.0
    for x_m, y_m, _, linear_mps in path:
        low_x, high_x, low_y, high_y = min(low_x, x_m), max(high_x, x_m), min(low_y, y_m), max(high_y, y_m)
        berth_m = max(berth_m, _berth_m(linear_mps))
    nearby, count = np.empty(len(points_m), dtype=np.int64), 0
    for i in range(len(points_m)):
        x_m, y_m = points_m[i, 0], points_m[i, 1]
        outside_m2 = max(low_x - x_m, x_m - high_x, 0.0) ** 2 + max(low_y - y_m, y_m - high_y, 0.0) ** 2
        if outside_m2 <= (radius_m + max(allowed_m[i], 0.0) + berth_m) ** 2:
            nearby[count], count = i, count + 1
    return nearby[:count]


@njit(cache=True)
def _path(
    command: Twist, velocity: Twist, model: MotionModel, reaction: Reaction, radius_m: float, prompt: bool
) -> list[tuple[float, float, float, float]]:
    """Poses and speeds until standstill. A real base lies between the two cases, so both must be clear.

    A prompt base takes the command at once and later brakes along its arc. A sluggish one keeps
    its present velocity through the latency, and brakes each axis as hard as it may.
    """
    linear, angular = command if prompt else velocity
    fastest_mps = max(abs(command[0]), abs(linear)) + radius_m * max(abs(command[1]), abs(angular))
    longest_step_s = min(0.1, CHECK_EVERY_M / max(fastest_mps, 1e-6))
    pose, poses = (0.0, 0.0, 0.0), []
    for phase in range(3):
        duration_s = reaction.latency_s if phase == 0 else reaction.hold_s
        wanted = (Twist(linear, angular), command, Twist(0.0, 0.0))[phase]
        if phase == 2:
            duration_s = max(braking_s(model, linear, angular), 1e-9)
        steps = math.ceil(duration_s / longest_step_s)
        for step in range(steps):
            step_s = duration_s / steps
            if phase == 2 and prompt:
                left = 1 - (step + 1) / steps
                wanted = Twist(left * command.linear_mps, left * command.angular_radps)
            next_linear, next_angular = limit(model, linear, angular, wanted, step_s)
            pose = advance(*pose, (linear + next_linear) / 2, (angular + next_angular) / 2, step_s)
            linear, angular = next_linear, next_angular
            poses.append((*pose, linear))
    return poses
