"""How one robot's sensors and base fall short of the ideal, though nothing is broken."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from heeler.core.kinematics import STOP, Twist


class Timing(NamedTuple):
    period_s: float
    latency_s: float  # The least, from the stamp until the reading arrives.
    jitter: float  # A share of both.
    dropout_share: float  # Of the readings, which never arrive.


@dataclass(frozen=True)
class Flaws:
    """A sensor without a timing measures at each tick, in an instant."""

    odometry: Timing | None = None
    lidar: Timing | None = None
    camera: Timing | None = None  # For sightings and colour images.
    depth: Timing | None = None
    stray_share: float = 0.0  # Of the beams, which end in the air, on dust or in sunlight.
    lost_share: float = 0.0  # Of the beams.
    trouser_share: float = 0.0  # Of the beams on legs, which dark cloth swallows.
    mixed_share: float = 0.0  # Of the beams and depth pixels at edges, which land between the two surfaces.
    depth_noise_gain: float = 1.0
    lidar_yaw_error_rad: float = 0.0
    camera_pitch_error_rad: float = 0.0
    pitch_rad_per_mps2: float = 0.0  # The body rears as it speeds up, and dips as it brakes.
    slip: float = 0.0  # The share by which the wheels outrun the floor, on average.
    dead_band: Twist = STOP

    @classmethod
    def draw(cls, seed: int) -> "Flaws":
        rng = np.random.default_rng([seed, 50])

        def timing(rates_hz: tuple[int, ...], latencies_s: tuple[float, float]) -> Timing:
            period_s = 1 / float(rng.choice(rates_hz))
            return Timing(period_s, rng.uniform(*latencies_s), rng.uniform(0, 0.15), rng.uniform(0, 0.01))

        lidar = timing((7, 10, 15), (0.005, 0.07))
        stiction = max(0.0, rng.uniform(-0.3, 1))
        return cls(
            odometry=timing((20, 50), (0.002, 0.02)),
            lidar=lidar._replace(latency_s=lidar.period_s + lidar.latency_s),  # The sweep comes first.
            camera=timing((15, 30), (0.05, 0.15)),
            depth=timing((15, 30), (0.03, 0.12)),
            stray_share=max(0.0, rng.uniform(-0.002, 0.005)),
            lost_share=rng.uniform(0, 0.03),
            trouser_share=rng.uniform(0, 0.3),
            mixed_share=rng.uniform(0.1, 0.4),
            depth_noise_gain=rng.uniform(1, 2),
            lidar_yaw_error_rad=math.radians(rng.uniform(-1, 1)),
            camera_pitch_error_rad=math.radians(rng.uniform(-2, 2)),
            pitch_rad_per_mps2=math.radians(rng.uniform(0, 2.5)),
            slip=rng.uniform(0, 0.03),
            dead_band=Twist(0.08 * stiction, 0.3 * stiction),
        )

    def on_time(self) -> "Flaws":
        """With a new reading from every sensor at every tick."""
        return replace(self, odometry=None, lidar=None, camera=None, depth=None)


CLEAN = Flaws()
