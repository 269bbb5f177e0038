"""Tracks seen from above: a picture of a whole replay, or a video that moves with the robot."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from heeler.core.arrays import Floats, Pixels
from heeler.core.config import Config
from heeler.core.decision import Decision
from heeler.core.kinematics import Pose
from heeler.core.observation import Mount, Observation
from heeler.core.store import require_writable
from heeler.io.canvas import FLOOR, INK, LIDAR, OTHERS, ROBOT, TARGET, Canvas
from heeler.io.images import write_png
from heeler.io.video import CODECS, video_writer
from heeler.sensors.cloud import read_cloud
from heeler.sensors.odometry import is_sound
from heeler.tracking.forecast import forecast

SIDE_PX, VIEW_M, FPS = 720, 13.0, 10.0
LONGEST_PAUSE_S = 2.0
TRAIL_FRAMES = 40
MOST_MOMENTS = 400  # A picture keeps every other one whenever it has this many, so memory stays bounded.
GRID = (230, 230, 230)
Draw = Callable[[Observation, Decision, float], None]


class _Moment:
    """One tick's geometry, in the odometry frame."""

    def __init__(self, observation: Observation, decision: Decision, time_s: float, config: Config) -> None:
        odometry = observation.odometry
        self.pose = odometry.pose if odometry and is_sound(odometry) else Pose()
        self.decision, self.time_s = decision, time_s
        self.hits_m = self.pose.to_parent(obstacles_m(observation, config))
        self.people_m = self.pose.to_parent(np.reshape([(p.x_m, p.y_m) for p in decision.people], (-1, 2)))
        self.colours = [TARGET if person is decision.target else OTHERS for person in decision.people]
        self.people = list(zip(decision.people, self.people_m, self.colours, strict=True))


@contextmanager
def overhead_writer(path: Path | None, config: Config) -> Iterator[Draw]:
    """Yield a function that takes each tick and its time. With no path it draws nothing."""
    if path is None:
        yield lambda observation, decision, time_s: None
        return
    require_writable(path, ".png", *CODECS)
    if path.suffix.lower() in CODECS:
        with video_writer(path, FPS) as write:
            yield _Film(write, config).add
    else:
        yield (summary := _Summary(config)).add
        write_png(path, summary.draw())


class _Film:
    def __init__(self, write: Callable[[Pixels], None], config: Config) -> None:
        self._write = write
        self._config = config
        self._due_s = -math.inf
        self._trail: deque[_Moment] = deque(maxlen=TRAIL_FRAMES)

    def add(self, observation: Observation, decision: Decision, time_s: float) -> None:
        if time_s < self._due_s:
            return
        self._trail.append(now := _Moment(observation, decision, time_s, self._config))
        canvas = _Canvas(now.pose.position_m, VIEW_M)
        canvas.dots(now.hits_m, LIDAR)
        for moment in self._trail:
            canvas.trails(moment)
        for ahead_m, colour in zip(forecast(decision.people).positions_m, now.colours, strict=True):
            canvas.line(now.pose.to_parent(ahead_m), colour)
        canvas.people(now)
        canvas.robot(now.pose, self._config.robot.footprint)
        image = canvas.finish(f"{time_s:.1f} s   target {decision.target_state}   {decision.reason}")
        self._due_s = time_s if time_s - self._due_s > LONGEST_PAUSE_S else self._due_s
        while self._due_s <= time_s:  # Repeated, so that a slow sensor plays in real time.
            self._write(image)
            self._due_s += 1 / FPS


class _Summary:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._moments: list[_Moment] = []
        self._ticks, self._every = 0, 1

    def add(self, observation: Observation, decision: Decision, time_s: float) -> None:
        if self._ticks % self._every == 0:
            self._moments.append(_Moment(observation, decision, time_s, self._config))
        if len(self._moments) >= MOST_MOMENTS:
            self._moments, self._every = self._moments[::2], 2 * self._every
        self._ticks += 1

    def draw(self) -> Pixels:
        if not (moments := self._moments):
            return _Canvas(np.zeros(2), VIEW_M).finish("No ticks")
        path_m = np.array([moment.pose[:2] for moment in moments])
        visited_m = np.vstack([path_m, *(moment.people_m for moment in moments)])
        low_m, high_m = visited_m.min(axis=0), visited_m.max(axis=0)
        canvas = _Canvas((low_m + high_m) / 2, float((high_m - low_m).max()) + 3)
        for moment in moments:
            canvas.dots(moment.hits_m, LIDAR)
        for moment in moments:
            canvas.trails(moment)
        canvas.line(path_m, ROBOT)
        canvas.robot(moments[-1].pose, self._config.robot.footprint)
        return canvas.finish(f"{moments[0].time_s:.1f} to {moments[-1].time_s:.1f} s")


class _Canvas(Canvas):
    """Squared paper."""

    def __init__(self, centre_m: Floats, side_m: float) -> None:
        paper, (x_m, y_m) = np.full((SIDE_PX, SIDE_PX, 3), FLOOR, np.uint8), centre_m - side_m / 2
        super().__init__(paper, Pose(x_m, y_m), SIDE_PX / side_m)
        self._square_m = 10.0 ** max(0, math.floor(math.log10(side_m / 4)))
        for x, y in (np.arange(-21, 22)[:, None] + np.round(centre_m / self._square_m)) * self._square_m:
            self.line([(x, y_m), (x, y_m + side_m)], GRID)
            self.line([(x_m, y), (x_m + side_m, y)], GRID)

    def trails(self, moment: _Moment) -> None:
        for person, place_m, colour in moment.people:
            if person.unseen_s < 0.1:
                self.disc(place_m, 0.0, colour)

    def people(self, moment: _Moment) -> None:
        for person, place_m, colour in moment.people:
            self.disc(place_m, 0.25, colour, 2 if person.unseen_s < 0.35 else 1)
            self.label(person.label or str(person.track_id), place_m + 0.25, colour)

    def finish(self, caption: str) -> Pixels:
        legend = ("robot", ROBOT), ("target", TARGET), ("others", OTHERS), ("lidar", LIDAR)
        return self.captioned([caption], [*legend, (f"{self._square_m:g} m squares", INK)])


def obstacles_m(observation: Observation, config: Config) -> Floats:
    """What scans and clouds hit, in the robot's frame, without the ground and what the robot fits under."""
    hits_m = [lidar_hits_m(observation)]
    for cloud in observation.clouds:
        if cloud.mount and (read := read_cloud(cloud, config)):
            sweep, shins = read
            hits_m += [sweep.hits_m[:, :2], lidar_hits_m(Observation(observation.time_s, scan=shins))]
    return np.vstack(hits_m)


def lidar_hits_m(observation: Observation) -> Floats:
    """In the robot's frame."""
    hits_m = [np.empty((0, 2))]
    for scan in observation.scans:
        ranges_m, mount = np.asarray(scan.ranges_m, dtype=float), scan.mount or Mount()
        beams = np.flatnonzero((ranges_m > scan.range_min_m) & (ranges_m < scan.range_max_m))
        angles_rad = np.nan_to_num(scan.angles_rad[beams])
        flat_m = ranges_m[beams, None] * np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
        hits_m.append(flat_m @ mount.rotation[:2, :2].T + mount.position_m[:2])
    return np.vstack(hits_m)
