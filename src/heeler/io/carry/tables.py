"""Carries from CSV files, or from any other columns of numbers over time."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from heeler.control.carry.inputs import FORCE, FRAME_S, GOAL, VELOCITY
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.errors import InputError
from heeler.core.observation import Force, Observation, Odometry
from heeler.io.carry.recording import LONGEST_S, Recording, record
from heeler.io.tables import read_columns
from heeler.sensors.health import LEAST_TIMEOUT_S

PAIRS = (("force_x_n", "force_y_n"), ("linear_mps", "angular_radps"), ("goal_range_m", "goal_bearing_rad"))
SIGNALS = [name for pair in PAIRS for name in pair]


def read_csv(path: Path, config: Config) -> Recording:
    columns = read_columns(path, {name: name for name in ("time_s", *SIGNALS)}, gappy=SIGNALS)
    if fault := _fault(columns):
        raise InputError(f"Cannot read {path}: {fault}.")
    recording = from_columns(str(path), columns, config)
    for (first, second), place in zip(PAIRS, (FORCE, VELOCITY), strict=False):
        if first in columns and np.isnan(recording.signals[:, place]).all():
            raise InputError(
                f"Cannot read {path}: {first} and {second} are blank or out of range in every row. "
                "Check their units, or delete them."
            )
    return recording


def from_columns(name: str, columns: Mapping[str, Floats], config: Config) -> Recording:
    """`columns` are `time_s` and any of `PAIRS`, at any rate. The force has been zeroed already."""
    times_s = columns["time_s"] - columns["time_s"].min()
    missing = np.full(len(times_s), np.nan)
    forces_n, velocities, goals = (
        np.column_stack(
            [
                _per_frame(times_s, columns.get(column, missing), column != "goal_bearing_rad")
                for column in pair
            ]
        )
        for pair in PAIRS
    )
    observations = (
        Observation(frame * FRAME_S, Odometry(0, 0, 0, *velocity), force=Force(*force_n))
        for frame, (force_n, velocity) in enumerate(zip(forces_n.tolist(), velocities.tolist(), strict=True))
    )
    recording = record(name, observations, config, is_zeroed=True)
    recording.signals[:, GOAL] = goals
    return recording


def _per_frame(times_s: Floats, values: Floats, is_averaged: bool) -> Floats:
    """The mean since the last frame, as on a live robot. No frame holds anything from after its time."""
    frames, known = np.ceil(times_s / FRAME_S - 1e-3).astype(int), np.isfinite(values)
    count = frames.max() + 1
    counts, means = np.bincount(frames[known], minlength=count), np.full(count, np.nan)
    means[frames[known]] = values[known]
    if is_averaged:
        np.divide(np.bincount(frames[known], values[known], count), counts, out=means, where=counts > 0)
    newest = np.maximum.accumulate(np.arange(count) * (counts > 0))
    return np.where((np.arange(count) - newest) * FRAME_S < LEAST_TIMEOUT_S, means[newest], np.nan)


def _fault(columns: Mapping[str, Floats]) -> str | None:
    for first, second in PAIRS:
        if (first in columns) != (second in columns):
            return f"it needs both {first} and {second}, or neither"
    if "time_s" not in columns or not any(first in columns for first, _ in PAIRS[:2]):
        return f"it needs a header with time_s, and {' and '.join(PAIRS[0])} or {' and '.join(PAIRS[1])}"
    times_s = columns["time_s"]
    if len(moments_s := np.unique(times_s)) < 2:
        return "it needs rows at two or more times"
    if len(backwards := np.flatnonzero(times_s[1:] < times_s[:-1])):
        return f"time_s runs backwards after {times_s[backwards[0]]}. Sort it, one carry to a file"
    if moments_s[-1] > moments_s[0] + LONGEST_S or np.median(np.diff(moments_s)) > LEAST_TIMEOUT_S:
        return f"time_s must be in seconds, {LEAST_TIMEOUT_S} apart or less, for up to {LONGEST_S:.0f}"
    return None
