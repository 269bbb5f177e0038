"""Each lidar's latest flat sweep, without the beams that enter a private zone."""

from dataclasses import replace

from heeler.core.config import Config
from heeler.core.observation import Observation, PointCloud, Scan
from heeler.sensors.frame import Frame
from heeler.sensors.odometry import PoseHistory
from heeler.sensors.range_sensors import RangeSensors, SensorKey
from heeler.sensors.scan_motion import Placed


class PublicLidars:
    """They are the frame's own sweeps, unless a scan was masked or was cut from a cloud.

    A masked scan is read anew. Masking its sweep would not do, as each beam is smoothed with its neighbours.
    """

    def __init__(self, config: Config, poses: PoseHistory) -> None:
        self._poses = poses
        self._sensors = RangeSensors(config)
        self._has_cloud = False
        self._latest: dict[SensorKey, Placed] = {}

    def update(self, frame: Frame, public: Observation, is_masked: bool) -> dict[SensorKey, Placed]:
        new = frame.new_sweeps
        self._has_cloud |= any(kind is PointCloud for kind, _ in new)
        if is_masked or self._has_cloud:
            new = self._sensors.update(replace(public, depth=None), self._poses)
            # A scan that is masked whole gives no sweep, and the one before it must not stand in.
            self._latest = {
                key: placed
                for key, placed in self._latest.items()
                if key in self._sensors.each and not self._sensors.each[key].fault(frame.time_s)
            }
        self._latest = self._latest | {key: placed for key, placed in new.items() if key[0] is Scan}
        return self._latest
