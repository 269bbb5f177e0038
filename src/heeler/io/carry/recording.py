"""A carry as the predictor's frames, and the windows that are cut from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from heeler.control.carry.environment import SIDE_CELLS
from heeler.control.carry.force import ForceGauge
from heeler.control.carry.inputs import FUTURE_FRAMES, PAST_FRAMES, VELOCITY, Inputs
from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.config import Config
from heeler.core.errors import InputError
from heeler.core.observation import Observation
from heeler.core.store import read_arrays, write_arrays
from heeler.sensors.health import LEAST_TIMEOUT_S
from heeler.sensors.odometry import PoseHistory, is_sound

WINDOW_FRAMES = PAST_FRAMES + FUTURE_FRAMES
STRIDE_FRAMES = WINDOW_FRAMES // 2
KIND, FORMAT_VERSION = "recording of a carry", 1
LONGEST_S = 6 * 3600.0
HELD_OUT_SHARE = 0.05  # For validation, and as much again for the test.


@dataclass(frozen=True, eq=False)
class Recording:
    name: str  # Pieces of one carry share it, and are never split up.
    signals: Floats  # (frames, 8), as in `Frame`
    bits: Ints | None = None  # (frames, 1250): the maps, packed. None without a lidar.
    is_simulated: bool = False

    def save(self, path: Path) -> None:
        maps = {} if self.bits is None else {"bits": self.bits}
        write_arrays(
            path, KIND, FORMAT_VERSION, {"signals": self.signals, "simulated": self.is_simulated, **maps}
        )

    @classmethod
    def load(cls, path: Path) -> "Recording":
        arrays = read_arrays(path, KIND, FORMAT_VERSION)
        signals, bits = arrays.get("signals", np.empty(0)), arrays.get("bits")
        has_maps = bits is None or (
            bits.dtype == np.uint8 and bits.shape == (len(signals), SIDE_CELLS**2 // 8)
        )
        if signals.shape[1:] != (8,) or signals.dtype.kind != "f" or np.isinf(signals).any() or not has_maps:
            raise InputError(f"Cannot read {path}: it is damaged, or is not a {KIND}.")
        return cls(str(path), signals, bits, str(arrays.get("simulated")) == "True")

    def cells(self, start: int, count: int = PAST_FRAMES) -> Flags:
        if self.bits is None:
            return np.zeros((count, SIDE_CELLS, SIDE_CELLS), dtype=bool)
        return (
            np.unpackbits(self.bits[start : start + count].view(np.uint8))
            .view(bool)
            .reshape(-1, SIDE_CELLS, SIDE_CELLS)
        )

    def starts(self, offset: int = 0, stride: int = STRIDE_FRAMES) -> range:
        """The first frames of its windows. They overlap by half unless told otherwise."""
        last = len(self.signals) - WINDOW_FRAMES
        return range(min(offset, max(last, 0)), last + 1, stride)


def packed(cells: Flags) -> Ints:
    return np.packbits(cells.reshape(-1, SIDE_CELLS**2), axis=1)


def record(
    name: str,
    observations: Iterable[Observation],
    config: Config,
    goal_m: tuple[float, float] | None = None,
    is_zeroed: bool = False,
) -> Recording:
    """The frames that a live robot would have made of these observations."""
    poses, gauge = PoseHistory(config.robot), ForceGauge(config.carry, is_zeroed)
    inputs = Inputs(config, goal_m)
    rows: list[Floats] = [np.empty((0, 8))]
    bits = [packed(np.empty(0, dtype=bool))]
    for observation in observations:
        now_s, odometry = observation.time_s, observation.odometry
        poses.update(odometry, now_s)
        force_n = np.full(3, np.nan) if gauge.update(observation.force, now_s) else gauge.force_n
        for cells, signals in inputs.frames(observation, poses.at(now_s), poses.velocity, force_n):
            if not (
                odometry and is_sound(odometry) and now_s - odometry.measured_s(now_s) <= LEAST_TIMEOUT_S
            ):
                signals[VELOCITY] = np.nan
            rows.append(signals[None])
            bits.append(packed(cells))
    maps = np.vstack(bits)
    return Recording(name, np.vstack(rows), maps if maps.any() else None)


def split(recordings: Sequence[Recording]) -> tuple[list[Recording], list[Recording], list[Recording]]:
    """For training, validation and the test: 90%, 5% and 5% of the carries, chosen by their content."""
    digests: dict[str, bytes] = {}
    for recording in recordings:
        if recording.starts():
            digests.setdefault(recording.name, sha256(recording.signals.tobytes()).digest())
    order = sorted(set(digests.values()))  # Two copies of a file stay on one side too.
    if len(order) < 3:
        raise InputError(
            f"Training needs 3 or more different carries of 3 s or longer, but there are {len(order)}."
        )
    count = max(1, round(HELD_OUT_SHARE * len(order)))
    training, validation, test = (
        [recording for recording in recordings if digests.get(recording.name) in part and recording.starts()]
        for part in (set(order[2 * count :]), set(order[count : 2 * count]), set(order[:count]))
    )
    return training, validation, test
