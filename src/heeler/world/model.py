"""Brings tracks, the costmap, the place on the map and the model of the base up to each frame."""

from collections.abc import Sequence
from typing import NamedTuple

from heeler.core.config import Config
from heeler.core.decision import Mode
from heeler.core.grid import Grid
from heeler.costmap.costmap import Costmap
from heeler.perception.detector import Detector
from heeler.safety.guard import Guard, Verdict
from heeler.sensors.frame import Frame
from heeler.sensors.odometry import PoseHistory
from heeler.tracking.identity import Crowd
from heeler.tracking.things import identity_for
from heeler.world.localisation import Localisation
from heeler.world.public_lidars import PublicLidars
from heeler.world.state import WorldState
from heeler.world.system_id import SystemIdentifier


class StaticMaps(NamedTuple):
    """In the map's frame."""

    occupancy: Grid | None = None  # As the user gave it. Nobody is tracked inside its walls.
    searched: Grid | None = None  # As a search works on it. The scans must then fit it.
    private: Grid | None = None
    keep_out: Sequence[Grid] = ()


class WorldModel:
    def __init__(
        self, config: Config, poses: PoseHistory, detector: Detector, costmap: Costmap, guard: Guard
    ) -> None:
        self.identity = identity_for(config, poses, detector)
        self._poses = poses
        self._costmap = costmap
        self._guard = guard
        self._maps = StaticMaps()
        self._lidars = PublicLidars(config, poses)
        self._localisation = Localisation(config)
        self._base = SystemIdentifier(config.robot)

    def use_maps(self, maps: StaticMaps) -> None:
        self._maps = maps
        self.identity.zones.ignore = maps.private

    def update(self, frame: Frame, last: Verdict, mode: Mode) -> WorldState:
        """`last` is the guard's verdict at the tick before."""
        maps, zones = self._maps, self.identity.zones
        self._guard.observe(frame)
        if not frame.has_time:
            return WorldState(frame, frame.observation, Crowd(), self._costmap, self._guard, last)
        # A search tracks people in walls too, as a map may draw a bed as one.
        zones.occupancy = None if mode is Mode.FIND else maps.occupancy
        public = zones.mask(frame.observation, self._poses)
        crowd = self.identity.update(public)
        lidars = self._lidars.update(frame, public, is_masked=maps.private is not None)
        on_map = self._localisation.update(frame, lidars, maps.searched if mode is Mode.FIND else None)
        self._costmap.update(frame, () if mode is Mode.IDLE else crowd.people, crowd.target)
        self._costmap.keepout.update(maps.keep_out, on_map, frame.pose)
        self._base.update(frame.time_s, frame.velocity, None if last.halted else last.command)
        return WorldState(
            frame,
            public,
            crowd,
            self._costmap,
            self._guard,
            last,
            self._base.response,
            lidars,
            on_map,
            has_lost_zones=bool(maps.keep_out) and on_map is None,
            tracks_nobody=zones.is_blind,
        )
