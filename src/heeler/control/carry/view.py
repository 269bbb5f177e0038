"""What the lidars show during a carry: the room, and whether the partner is still at the load's end."""

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.kinematics import Pose
from heeler.core.observation import Observation
from heeler.costmap.payload import STRIDE_M, Load
from heeler.sensors.lidar import LidarReader
from heeler.sensors.sweep import Sweep

GONE_S = 0.6  # A few scans in a row, as dark trousers can fail to show in one.
THROUGH_SHARE = 0.8  # Of the beams aimed at the partner. With fewer, something may be hiding them.


class LidarView:
    def __init__(self, config: Config) -> None:
        self._config, self._load = config, Load(config)
        self._lidars: dict[str | int, LidarReader] = {}
        self._hits_m: dict[str | int, Floats] = {}
        self._missed_since_s: dict[str | int, float | None] = {}  # For each lidar that shows the partner.

    @property
    def obstacles_m(self) -> Floats:
        """In the odometry frame: each lidar's last hits, less the load and the partner."""
        return np.vstack([np.empty((0, 2)), *self._hits_m.values()])

    def has_partner_left(self, now_s: float) -> bool:
        """Never, if the load has hidden them from every lidar since the start."""
        missed = self._missed_since_s.values()
        return bool(missed) and all(since_s is not None and now_s - since_s > GONE_S for since_s in missed)

    def see(self, observation: Observation, pose: Pose) -> None:
        for index, scan in enumerate(observation.scans):
            if (name := scan.sensor or index) not in self._lidars:
                self._lidars[name] = LidarReader(self._config)
            if sweep := self._lidars[name].read(scan):
                hits_m = sweep.hits_m[:, :2]
                self._hits_m[name] = pose.to_parent(hits_m[~self._load.covers(hits_m)])
                self._look_for_partner(name, sweep, observation.time_s)

    def _look_for_partner(self, lidar: str | int, sweep: Sweep, now_s: float) -> None:
        nearest_m = self._load.partner.clearances_m(sweep.hits_m[:, :2]).min(initial=np.inf)
        if lidar not in self._missed_since_s:
            if nearest_m < 0:  # In their very place, where no door frame can pass for them.
                self._missed_since_s[lidar] = None
        elif nearest_m < STRIDE_M or not self._sees_through_partner(sweep):
            self._missed_since_s[lidar] = None
        elif self._missed_since_s[lidar] is None:
            self._missed_since_s[lidar] = now_s

    def _sees_through_partner(self, sweep: Sweep) -> bool:
        partner = self._load.partner
        centre_m = partner.ahead_m - complex(*sweep.origin_m[:2])
        passing_m = centre_m * np.exp(-1j * sweep.bearings_rad)  # Along each beam, and beside it.
        aimed = (passing_m.real > 0) & (np.abs(passing_m.imag) < partner.rounding_m)
        return bool(np.sum(sweep.clear_m[aimed] > abs(centre_m)) > THROUGH_SHARE * aimed.sum())
