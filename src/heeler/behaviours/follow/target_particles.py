"""Where an unseen target may be: guesses that walk on from the last sighting, and fade where nobody is."""

import math

import numpy as np

from heeler.behaviours.follow.trail import Trail
from heeler.core.arrays import Floats
from heeler.core.decision import Reason
from heeler.core.points import nearest_m
from heeler.world.state import WorldState

GUESSES = 200
WALKS_ON_S = 8.0  # Beyond this, the last sighting says little about where someone is.
WANDER_RAD = 0.2  # In a second, growing with the root of time.
TURNING_SHARE = 0.3
SURE_WITHIN_M, EMPTY_FOR_S = 4.8, 0.15
BODY_M, PERSON_M, TOGETHER_M = 0.2, 0.45, 1.2
LOYALTY = 0.3  # To the place that it is heading for already.


class TargetParticles:
    def __init__(self, trail: Trail, turning_side: float) -> None:
        """`turning_side` is 1 if they are likelier to have turned left, and -1 if right."""
        self._rng = rng = np.random.default_rng(0)
        self._began_s = self._time_s = trail.seen_s
        last_mps, last_rad = math.hypot(*trail.velocity_mps), math.atan2(*trail.velocity_mps[::-1])
        self._places_m = trail.last_m + np.zeros((GUESSES, 2))
        # They go on as last seen, or sooner or later take up their earlier way and pace, or turn a corner.
        self._speeds_mps, self._headings_rad = np.full(GUESSES, last_mps), np.full(GUESSES, last_rad)
        self._changes_s = rng.exponential(
            1.0 + 2.5 * max(0.0, 1 - last_mps / (trail.pace_mps + 0.1)), GUESSES
        )
        self._later_mps = trail.pace_mps * rng.choice(
            [0.0, 0.5, 0.9, 1.0, 1.05], GUESSES, p=[0.1, 0.1, 0.2, 0.4, 0.2]
        )
        turns = rng.choice(
            [0, turning_side, -turning_side],
            GUESSES,
            p=[1 - TURNING_SHARE, 0.75 * TURNING_SHARE, 0.25 * TURNING_SHARE],
        )
        self._later_rad = np.where(rng.random(GUESSES) < 0.6, trail.way_rad, last_rad) + turns * math.pi / 2
        self._weights = np.ones(GUESSES)
        self.place_m: Floats = trail.last_m  # The likeliest, as is the next.
        self.velocity_mps: Floats = trail.velocity_mps

    @property
    def chance(self) -> float:
        """The share of the guesses that has not been seen to be wrong."""
        return float(self._weights.mean())

    @property
    def walking_on_s(self) -> float:
        return max(0.0, self._began_s + WALKS_ON_S - self._time_s)

    def update(self, world: WorldState) -> None:
        people = [p for p in world.crowd.people if p.unseen_s < 0.5]
        people_m = world.pose.to_parent(np.reshape([(p.x_m, p.y_m) for p in people], (-1, 2)))
        obstacles_m = world.guard.outlook().points_m(Reason.OBSTACLE)
        walls_m = obstacles_m[nearest_m(obstacles_m, people_m) > PERSON_M]
        step_s = min(world.time_s - self._time_s, 0.2)
        while (left_s := world.time_s - self._time_s) > 1e-6:
            self._walk(min(left_s, 0.15), walls_m)
        is_empty = world.costmap.sees_clear(self._places_m)
        is_empty &= np.hypot(*(self._places_m - world.pose.position_m).T) < SURE_WITHIN_M
        # Rays pass between legs, and someone without a label may be them.
        is_empty &= nearest_m(self._places_m, people_m[[p.label is None for p in people]]) > PERSON_M
        self._weights[is_empty] *= math.exp(-step_s / EMPTY_FOR_S)
        self._choose()

    def _walk(self, step_s: float, walls_m: Floats) -> None:
        self._time_s += step_s
        changes = self._changes_s < self._time_s - self._began_s
        self._speeds_mps[changes], self._headings_rad[changes] = (
            self._later_mps[changes],
            self._later_rad[changes],
        )
        self._changes_s[changes] = math.inf
        self._speeds_mps *= self.walking_on_s > 0
        self._headings_rad += self._rng.normal(0, WANDER_RAD * math.sqrt(step_s), GUESSES)
        next_m = self._places_m + self._velocities_mps() * step_s
        is_stopped = nearest_m(next_m, walls_m) < np.minimum(BODY_M, nearest_m(self._places_m, walls_m))
        self._places_m[~is_stopped] = next_m[~is_stopped]
        self._headings_rad[is_stopped] += self._rng.normal(0, 0.7, is_stopped.sum())

    def _velocities_mps(self) -> Floats:
        return (self._speeds_mps * [np.cos(self._headings_rad), np.sin(self._headings_rad)]).T

    def _choose(self) -> None:
        """The middle of the weightiest cluster."""
        places = self._places_m @ (1, 1j)
        are_together = np.abs(places[::2, None] - places) < TOGETHER_M
        is_near_last = np.abs(places[::2] - complex(*self.place_m)) < TOGETHER_M
        weights = (
            self._weights
            * are_together[((are_together @ self._weights) * (1 + LOYALTY * is_near_last)).argmax()]
        )
        weights = weights / (weights.sum() + 1e-300)
        self.place_m, self.velocity_mps = weights @ self._places_m, weights @ self._velocities_mps()
