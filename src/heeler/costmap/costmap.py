"""The layers together: all that the robot must keep off."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from heeler.core.arrays import Flags, Floats
from heeler.core.config import Config
from heeler.core.decision import Person, Reason
from heeler.core.observation import DepthImage, Observation, Scan
from heeler.costmap.cliff_layer import CliffLayer
from heeler.costmap.contact_layer import ContactLayer
from heeler.costmap.hazards import Hazards
from heeler.costmap.keepout_layer import KeepoutLayer
from heeler.costmap.observed_layer import ObservedLayer
from heeler.costmap.obstacle_layer import ObstacleLayer
from heeler.costmap.payload import Load, laden_reach_m
from heeler.costmap.vanished_layer import VanishedLayer
from heeler.sensors.frame import Frame
from heeler.sensors.health import LEAST_TIMEOUT_S
from heeler.sensors.range_sensors import SensorKey
from heeler.sensors.scan_motion import Placed
from heeler.sensors.sweep import sees_through

PLANNING_REACH_M = 5.0  # A planner looks further ahead than the guard needs to.
BEYOND_STOPPING_M = 1.5


class Costmap:
    def __init__(self, config: Config) -> None:
        self._config = config
        robot, body = config.robot, config.robot.footprint
        reaction_s = robot.latency_s + max(LEAST_TIMEOUT_S, robot.command_timeout_s)
        stopping_m = robot.motion_model.stopping_m(robot.top, reaction_s)
        self._reach_m = body.turning_radius_m + stopping_m + BEYOND_STOPPING_M
        remembered_m = max(self._reach_m, laden_reach_m(config), PLANNING_REACH_M)
        self._obstacles: dict[SensorKey, ObstacleLayer] = defaultdict(lambda: ObstacleLayer(remembered_m))
        self._observed: ObservedLayer | None = None
        self._cliffs = CliffLayer()
        self._bumper = ContactLayer(Reason.BUMPER, Reason.OBSTACLE, body)
        self._cliff_sensor = ContactLayer(Reason.CLIFF, Reason.DROP_OFF, body)
        self._frame = Frame(Observation(0.0))
        self.vanished = VanishedLayer(body)
        self.keepout = KeepoutLayer(body)
        self.load: Load | None = None

    def begin_job(self, load: Load | None) -> None:
        """Forget what only the user can tell has gone. A load and its partner count as parts of the robot."""
        self._bumper.forget()
        self._cliff_sensor.forget()
        self.vanished.forget()
        self.load = load
        if load:
            for layer in self._obstacles.values():
                layer.forget(load.covers(self._frame.pose.to_local(layer.points_m)))

    def update(self, frame: Frame, people: Sequence[Person] = (), target: Person | None = None) -> None:
        self._frame = frame
        for sensor, placed in frame.new_sweeps.items():
            self._take(sensor, placed)
        self._bumper.update(frame.observation.bumper, frame.pose, frame.velocity)
        self._cliff_sensor.update(frame.observation.cliff, frame.pose, frame.velocity)
        self.vanished.update(frame, () if self.load else people, target)

    @property
    def contacts(self) -> list[ContactLayer]:
        """The bumper and cliff sensors that are on."""
        return [contact for contact in (self._bumper, self._cliff_sensor) if contact.is_active]

    def hazards(self) -> list[Hazards]:
        guard = self._config.guard
        frontier_m = self._observed.frontier_m() if self._observed else np.empty((0, 2))
        found = [
            Hazards(Reason.UNSEEN_SPACE, frontier_m, needs_look=True),
            Hazards(Reason.DROP_OFF, self._cliffs.drops_m, margin_m=guard.drop_margin_m),
            # A hole may as well be a dark door frame, which the robot has to pass.
            Hazards(Reason.NO_FLOOR, self._cliffs.holes_m, margin_m=guard.drop_margin_m / 2),
            Hazards(Reason.MAY_HAVE_FALLEN, self.vanished.points_m, margin_m=guard.margin_m),
            Hazards(Reason.NO_GO_ZONE, self.keepout.points_m, margin_m=guard.margin_m),
            self._bumper.hazards,
            self._cliff_sensor.hazards._replace(margin_m=guard.drop_margin_m),
        ]
        for layer in self._obstacles.values():
            points_m, is_aside = layer.points_m, layer.is_aside
            found += [
                Hazards(Reason.OBSTACLE, points_m[~is_aside]),
                Hazards(Reason.OBSTACLE, points_m[is_aside], needs_look=True),
            ]
        return found

    def sees_clear(self, points_m: Floats) -> Flags:
        """Which places of the odometry frame the latest readings look straight through."""
        is_clear = np.zeros(len(points_m), dtype=bool)
        for sweep, pose, _ in self._frame.sweeps:
            is_clear |= sees_through(sweep, pose.to_local(points_m), 0.0)
        return is_clear

    def _take(self, sensor: SensorKey, placed: Placed) -> None:
        sweep, pose, _ = placed
        if self._observed is None:
            self._observed = ObservedLayer(pose, self._config.robot.footprint, self._reach_m)
        if sensor[0] is DepthImage and sensor not in self._obstacles:
            self._observed.trust_lane(pose)
        self._observed.update(sweep, pose)
        if self.load:
            sweep = self.load.masked(sweep, sensor)
            if floor := self.load.hidden_floor():
                self._observed.update(floor, pose)
        if sensor[0] is Scan:
            self._obstacles[sensor].update(sweep, pose)
            return
        lidars = [layer.points_m for (kind, _), layer in self._obstacles.items() if kind is Scan]
        legs_m = np.vstack([np.empty((0, 2)), *lidars])
        self._obstacles[sensor].update(sweep, pose, legs_m)
        self._cliffs.update(sweep, pose, legs_m)
