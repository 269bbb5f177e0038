"""The one simulated world: a base, a storey, people, sensors and contacts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.config.robot import RobotConfig
from heeler.core.decision import Decision
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import ColourImage, DepthImage, Observation, Odometry, ReadingT, Scan, Sighting
from heeler.sim.base import Base
from heeler.sim.flaws import Flaws, Timing
from heeler.sim.lift import Ride
from heeler.sim.scene import Scene
from heeler.sim.sensors import in_light
from heeler.sim.storey import Storey
from heeler.sim.timeline import Driver, Snapshot, Timeline
from heeler.sim.walkers import BODY_RADIUS_M, RecordedWalkers, Walkers

MOVING_INTO_MPS = 0.05
OUTLINE_RAD = np.linspace(-np.pi, np.pi, 120, endpoint=False)

Step = Callable[[Observation], Decision]
Images = tuple[ColourImage, DepthImage | None]
# It is given the robot's pose, how far the camera points below its stated mount, and where the people are.
Renderer = Callable[[Pose, float, Floats], Images]


class World:
    def __init__(self, scene: Scene, robot: RobotConfig, seed: int) -> None:
        self.scene = scene
        self.body = robot.footprint
        self.flaws = scene.flaws or Flaws.draw(seed)
        self.storey = Storey(scene.grid, scene.heights_m)
        self.renderer: Renderer | None = None
        self._rng = np.random.default_rng([seed, 1])
        self.base = Base(scene.start, robot, scene.drive.with_flaws(self.flaws), self._rng)
        self._outline_m = self.body.edge_m(OUTLINE_RAD)
        self._ride = Ride(scene.lift, self.storey, self.walkers) if scene.lift else None
        self._steps = 0
        self._skipped_s = 0.0
        self._start_sensors()

    @property
    def time_s(self) -> float:
        return self._steps * self.scene.step_s

    @cached_property
    def walkers(self) -> Walkers:
        scene = self.scene
        if scene.times_s:
            return RecordedWalkers(scene.routes_m, scene.times_s, scene.grid)
        return Walkers(scene.routes_m, scene.speeds_mps, scene.grid, scene.pauses)

    @property
    def people_m(self) -> Floats:
        """The target first."""
        return self.walkers.positions_m

    @property
    def legs_m(self) -> Floats:
        return self.walkers.legs_m

    @property
    def is_over(self) -> bool:
        return self.time_s >= self.scene.duration_s or self.contact() is not None

    def run(self, step: Step) -> Iterator[tuple[Observation, Decision]]:
        """Each tick, before its decision is obeyed, until the scene's end or the first contact."""
        while not self.is_over:
            observation = self.observe()
            decision = step(observation)
            yield observation, decision
            self.obey(decision)

    def observe(self) -> Observation:
        scene, now_s = self.scene, self.time_s
        self._timeline.add(self._snapshot())
        colour, depth = self._images.read(now_s) if self.renderer else (None, None)
        return Observation(
            now_s + self._skipped_s,
            self._odometry.read(now_s),
            scan=self._lidar.read(now_s) if scene.has_lidar else None,
            sightings=self._sightings.read(now_s) if scene.has_sightings and not colour else None,
            colour=colour,
            depth=self._depth.read(now_s) if scene.depth and not depth else depth,
        )

    def obey(self, decision: Decision) -> None:
        self.drive(Twist(decision.linear_mps, decision.angular_radps))

    def drive(self, command: Twist) -> None:
        self.base.drive(command, self.scene.step_s)
        self._move_people()
        if self._ride:
            self.storey = self._ride.step(self.base.pose.to_parent(self._outline_m), self.scene.step_s)
            self.walkers.grid = self.storey.grid
        self._steps += 1

    def cut(self, duration_s: float) -> None:
        """As in a film: the robot's clock jumps, and no reading from before is still on its way."""
        self._skipped_s += duration_s
        self._start_sensors()

    def contact(self) -> str | None:
        """`hit_obstacle`, `fell`, `hit_person` (it was moving towards them), `walked_into` or None."""
        pose = self.base.pose
        outline_m = pose.to_parent(self._outline_m)
        if (self.storey.grid.clearance_at_m(outline_m) == 0).any():
            return "hit_obstacle"
        if (self.storey.floor_at_m(outline_m) < 0).any():
            return "fell"
        people_m = pose.to_local(self.people_m)
        now_m = self.body.clearances_m(people_m)
        if now_m[nearest := now_m.argmin()] > BODY_RADIUS_M:
            return None
        soon_m = self.body.clearances_m(Pose().moved(self.base.velocity, 0.01).to_local(people_m))
        return "hit_person" if (now_m - soon_m)[nearest] / 0.01 > MOVING_INTO_MPS else "walked_into"

    def _move_people(self) -> None:
        self.walkers.step(self.base.pose.position_m, self.body.turning_radius_m, self.scene.step_s)

    def _detect(self, then: Snapshot) -> list[Sighting]:
        scene, storey = self.scene, self.storey
        looks = None if scene.looks is None else in_light(scene.looks, storey.light)
        return scene.camera.look(then.pose, storey.screens, then.people_m, self._rng, looks)

    def _snapshot(self) -> Snapshot:
        base = self.base
        return Snapshot(
            self.time_s,
            base.pose,
            base.pitch_rad,
            base.odometry_pose,
            base.odometry_velocity,
            self.people_m.copy(),
            self.legs_m,
        )

    def _start_sensors(self) -> None:
        flaws, now_s, rng = self.flaws, self.time_s, self._rng
        self._timeline = Timeline()
        self._odometry = Driver(self._measure_odometry, flaws.odometry, now_s, rng)
        self._lidar = Driver(self._measure_scan, flaws.lidar, now_s, rng)
        self._sightings = Driver(self._measure_sightings, flaws.camera, now_s, rng)
        self._images = Driver(self._measure_images, flaws.camera, now_s, rng)
        self._depth = Driver(self._measure_depth, flaws.depth, now_s, rng)

    def _measure_odometry(self, time_s: float) -> Odometry:
        then = self._timeline.at(time_s)
        odometry = Odometry(*then.odometry_pose, *then.odometry_velocity)
        return self._stamped(odometry, time_s, self.flaws.odometry)

    def _measure_scan(self, time_s: float) -> Scan:
        lidar, timing = self.scene.lidar, self.flaws.lidar
        first = self._timeline.at(time_s)
        last = self._timeline.at(time_s + lidar.sweep_s(timing.period_s)) if timing else first
        return self._stamped(
            lidar.sweep(first, last, self.storey.grid, self._rng, self.flaws), time_s, timing
        )

    def _measure_sightings(self, time_s: float) -> list[Sighting]:
        sightings = self._detect(self._timeline.at(time_s))
        return [self._stamped(sighting, time_s, self.flaws.camera) for sighting in sightings]

    def _measure_images(self, time_s: float) -> Images:
        assert self.renderer
        then, timing = self._timeline.at(time_s), self.flaws.camera
        colour, depth = self.renderer(then.pose, self._tilt_rad(then), then.people_m)
        return self._stamped(colour, time_s, timing), depth and self._stamped(depth, time_s, timing)

    def _measure_depth(self, time_s: float) -> DepthImage:
        assert self.scene.depth
        then, flaws = self._timeline.at(time_s), self.flaws
        depth = self.scene.depth.look(
            then.pose, self.storey, then.people_m, self._rng, flaws, self._tilt_rad(then)
        )
        return self._stamped(depth, time_s, flaws.depth)

    def _tilt_rad(self, then: Snapshot) -> float:
        return self.flaws.camera_pitch_error_rad + then.pitch_rad

    def _stamped(self, reading: ReadingT, time_s: float, timing: Timing | None) -> ReadingT:
        return replace(reading, stamp_s=time_s + self._skipped_s) if timing else reading
