"""What behaviours and controllers are told at a tick."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import Observation
from heeler.costmap.costmap import Costmap
from heeler.safety.guard import Guard, Verdict
from heeler.sensors.frame import Frame
from heeler.sensors.range_sensors import SensorKey
from heeler.sensors.scan_motion import Placed
from heeler.tracking.identity import Crowd
from heeler.world.system_id import Response


@dataclass(frozen=True)
class WorldState:
    """The frame and the costmap show private zones too, so they serve only to keep the robot safe."""

    frame: Frame
    observation: Observation  # The frame's, without what it shows of private zones.
    crowd: Crowd
    costmap: Costmap
    guard: Guard  # It has seen this frame.
    last: Verdict  # On the last tick's request.
    response: Response = field(default_factory=Response)
    lidars: Mapping[SensorKey, Placed] = field(default_factory=dict)  # The latest sweeps of `observation`.
    on_map: Pose | None = None  # The robot's place, while that is known and can be trusted.
    has_lost_zones: bool = False  # There are zones to keep out of, and it cannot tell where they are.
    tracks_nobody: bool = False  # Until it has been localised, every place is taken for a private one.

    @property
    def time_s(self) -> float:
        return self.frame.time_s

    @property
    def pose(self) -> Pose:
        return self.frame.pose

    @property
    def velocity(self) -> Twist:
        return self.frame.velocity
