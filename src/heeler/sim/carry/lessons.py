"""Simulated carries as recordings, to train and test the predictor on."""

from dataclasses import replace

import numpy as np

from heeler.control.carry.carrier import Carrier
from heeler.core.config import Config
from heeler.io.carry.recording import Recording, record
from heeler.sim.carry.episode import Trip, unguarded

VARIED_SHARE, PLAIN_SHARE = 0.5, 0.4


def simulated_recording(config: Config, seed: int, is_lesson: bool = False) -> Recording:
    """Many lessons get another load and admittance, or no assistance, as users' robots will."""
    if is_lesson:
        config = _varied(config, np.random.default_rng([seed, 12]))
    trip = Trip(config, seed, is_lesson=is_lesson)
    episode = trip.run(unguarded(Carrier(config, trip.goal_m), config.robot))
    observations = (moment.observation for moment in episode.moments)
    return replace(record(f"seed {seed}", observations, config, trip.goal_m), is_simulated=True)


def _varied(config: Config, rng: np.random.Generator) -> Config:
    changes = {"assist": 0.0} if rng.random() < PLAIN_SHARE else {}
    if rng.random() < VARIED_SHARE:
        changes["load_length_m"] = rng.uniform(0.6, 1.4)
        for axis in ("", "sideways_"):
            changes |= {f"{axis}mass_kg": rng.uniform(6, 24), f"{axis}damping_nspm": rng.uniform(10, 25)}
    return config.changed("carry", **changes)
