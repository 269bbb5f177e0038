"""A carried load and the partner at its far end: they are no obstacles, and must not be driven into any."""

import math

import numpy as np
from scipy.spatial import KDTree

from heeler.core.arrays import Flags, Floats
from heeler.core.config import Config
from heeler.core.kinematics import Twist
from heeler.sensors.sweep import NO_RETURN, Sweep

STRIDE_M = 0.3  # Swinging legs and stretched arms take the partner this far out of their outline.
SWAY_M = 0.08  # A load may show this far from where it first did.
FAN_RAD = np.linspace(-math.pi, math.pi, 360, endpoint=False)


def handle_m(config: Config) -> float:
    """How far ahead of the axle the partner holds the load."""
    body = config.robot.footprint
    return body.ahead_m + body.half_length_m + body.rounding_m + config.carry.load_length_m


def laden_reach_m(config: Config) -> float:
    """Obstacles must be remembered this far from the axle, for the partner's sake."""
    robot, top_mps = config.robot, config.carry.max_linear_mps
    braking_m = robot.motion_model.stopping_m(Twist(top_mps), robot.latency_s + robot.command_timeout_s)
    return handle_m(config) + 2 * config.carry.partner_radius_m + STRIDE_M + braking_m


class Load:
    """For one carry. Points and sweeps are in the robot's frame."""

    def __init__(self, config: Config) -> None:
        carry, end_m = config.carry, handle_m(config)
        load = _shaped(
            config, end_m - carry.load_length_m / 2, length_m=carry.load_length_m, width_m=carry.load_width_m
        )
        partner = _shaped(config, end_m + carry.partner_radius_m, radius_m=carry.partner_radius_m)
        self.parts = load, partner  # Each as the settings of a robot with that outline.
        self.load, self.partner = load.robot.footprint, partner.robot.footprint
        self._half_width_m = max(self.load.half_width_m, self.partner.rounding_m + STRIDE_M)
        self._shown: dict[object, KDTree | None] = {}

    def covers(self, points_m: Floats) -> Flags:
        """Which points may be the load or the partner."""
        return (self.load.clearances_m(points_m) < SWAY_M) | (self.partner.clearances_m(points_m) < STRIDE_M)

    def masked(self, sweep: Sweep, sensor: object) -> Sweep:
        """Without its hits on the two. Those rays still end there, so what is remembered behind them stays.

        The load is what the sensor first showed within its outline. A foot that comes under it later counts.
        """
        points_m = sweep.hits_m[:, :2]
        is_ours = self.partner.clearances_m(points_m) < STRIDE_M
        within = np.flatnonzero(~is_ours & (self.load.clearances_m(points_m) < SWAY_M))
        if sensor not in self._shown:
            self._shown[sensor] = KDTree(points_m[within]) if len(within) else None
        if (shown := self._shown[sensor]) is not None:
            is_ours[within] = shown.query(points_m[within])[0] < SWAY_M
        # A dark load or partner leaves a hole in the floor behind them, wherever the robot goes.
        across_m = self.partner.ahead_m * np.abs(np.sin(sweep.bearings_rad[: len(sweep.floor)]))
        is_behind = (across_m < self._half_width_m)[:, None] & (sweep.floor == NO_RETURN)
        return sweep.with_hits(~is_ours)._replace(floor=sweep.floor * ~is_behind)

    def hidden_floor(self) -> Sweep | None:
        """If the load blocks a sensor's view, the floor that the partner has walked counts as covered."""
        if not any(self._shown.values()):
            return None
        ahead, aside = np.cos(FAN_RAD), np.abs(np.sin(FAN_RAD))
        clear_m = np.minimum(
            self.partner.ahead_m / np.maximum(ahead, 1e-9), self._half_width_m / np.maximum(aside, 1e-9)
        )
        return Sweep.of_plane(np.zeros(3), FAN_RAD, math.tau / len(FAN_RAD), clear_m * (ahead > 0))


def _shaped(config: Config, ahead_m: float, **sizes_m: float) -> Config:
    shape = {"body_ahead_m": ahead_m, "length_m": None, "width_m": None, "radius_m": None, **sizes_m}
    return config.model_copy(update={"robot": config.robot.model_copy(update=shape)})
