"""Places where nobody is tracked: inside a map's walls, and wherever the ignore map is painted."""

from dataclasses import replace

import numpy as np

from heeler.core.arrays import Flags, Floats
from heeler.core.grid import Grid
from heeler.core.kinematics import Pose
from heeler.core.observation import Mount, Observation, Scan, Sighting
from heeler.sensors.odometry import PoseHistory, is_sound
from heeler.tracking.cues import Batch

LOCALISING_ERROR_M = 0.1  # Only what is this deep in a wall is dropped, so that people may lean on one.
AROUND = LOCALISING_ERROR_M * np.array([[0.0, 0.0], [1, 0], [-1, 0], [0, 1], [0, -1]])
FARTHEST_BEAM_M = 100.0


class Zones:
    def __init__(self, occupancy: Grid | None = None, ignore: Grid | None = None) -> None:
        self.occupancy, self.ignore = occupancy, ignore
        self._map_from_odom: Pose | None = None
        self._map_from_tracks: Pose | None = None

    @property
    def is_blind(self) -> bool:
        """Until it knows where the private places are, every place is taken for one."""
        return self.ignore is not None and self._map_from_tracks is None

    def localise(self, observation: Observation, poses: PoseHistory) -> None:
        if observation.map_from_odom is not None and np.isfinite(observation.map_from_odom).all():
            self._map_from_odom = Pose(*observation.map_from_odom)
        odometry = observation.odometry
        if self._map_from_odom is not None and odometry is not None and is_sound(odometry):
            # By way of the robot, as the tracks' frame does not jump when the odometry is reset.
            robot = self._map_from_odom.compose(odometry.pose)
            stamp_s = odometry.measured_s(observation.time_s)
            if abs(stamp_s - observation.time_s) < 1:
                self._map_from_tracks = robot.compose(poses.at(stamp_s).inverse())

    def mask(self, observation: Observation, poses: PoseHistory) -> Observation:
        """Without the sightings in a private zone, or any beam that enters one.

        A beam that passes through goes too, as its getting through would show that nobody stood there.
        """
        self.localise(observation, poses)
        if not (zones := self.ignore) or not (map_from_tracks := self._map_from_tracks):
            return observation

        def robot(reading: Scan | Sighting) -> Pose:
            return map_from_tracks.compose(poses.at(reading.measured_s(observation.time_s)))

        scans = [_masked(scan, robot(scan), zones) for scan in observation.scans]
        sightings = observation.sightings
        if sightings:
            sightings = [each for each in sightings if not _is_within(each, robot(each), zones)]
        return replace(observation, scan=scans or None, sightings=sightings)

    def allow(self, points_m: Floats, is_named: Flags | bool = False) -> Flags:
        """A name outweighs a map's wall, which may have been a door; nothing outweighs privacy."""
        allowed = np.full(len(points_m), not self.is_blind)
        if self._map_from_tracks is None or not len(points_m):
            return allowed
        on_map_m = self._map_from_tracks.to_parent(points_m)
        if self.occupancy:
            around_m = (on_map_m[:, None] + AROUND).reshape(-1, 2)
            allowed &= ~self.occupancy.is_occupied(around_m).reshape(-1, len(AROUND)).all(axis=1) | is_named
        if self.ignore:
            allowed &= ~self.ignore.is_occupied(on_map_m)
        return allowed

    def screen(self, batch: Batch) -> Batch:
        if batch.legs is not None:
            return replace(batch, legs=batch.legs[self.allow(batch.legs[:, :2])])
        places_m = np.reshape([cue.position_m[:2] for cue in batch.cues], (-1, 2))
        allowed = self.allow(places_m, np.array([cue.label is not None for cue in batch.cues], dtype=bool))
        return replace(batch, cues=[cue for cue, is_ok in zip(batch.cues, allowed, strict=True) if is_ok])


def _masked(scan: Scan, robot: Pose, zones: Grid) -> Scan:
    eye_m, bearings_rad = (scan.mount or Mount()).position_m[:2], beam_bearings_rad(scan)
    if not (np.isfinite(bearings_rad).all() and np.isfinite([*eye_m, *robot]).all()):
        return scan
    ranges_m = np.asarray(scan.ranges_m, float)
    # A beam with no return may have run any distance.
    lengths_m = np.fmin(np.where(ranges_m > 0, ranges_m, np.inf), FARTHEST_BEAM_M)
    entries_m = zones.entries_m(robot.to_parent(eye_m), bearings_rad + robot.yaw_rad, lengths_m)
    is_private = entries_m < scan.range_max_m
    return replace(scan, ranges_m=np.where(is_private, np.nan, ranges_m)) if is_private.any() else scan


def beam_bearings_rad(scan: Scan) -> Floats:
    """In the robot's frame."""
    rays = np.column_stack([np.cos(scan.angles_rad), np.sin(scan.angles_rad)])
    rays = rays @ (scan.mount or Mount()).rotation[:2, :2].T
    return np.arctan2(rays[:, 1], rays[:, 0])


def _is_within(sighting: Sighting, robot: Pose, zones: Grid) -> bool:
    sensor = robot.compose((sighting.mount or Mount()).pose)
    place_m = np.array([[sighting.x_m, sighting.y_m]], float)
    return bool(
        (np.abs([*place_m[0], *sensor]) < 1e9).all() and zones.is_occupied(sensor.to_parent(place_m))[0]
    )
