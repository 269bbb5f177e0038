"""Tracks seen from above: a picture of a whole replay, or a video that moves with the robot."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from heeler.core.arrays import Floats, Pixels
from heeler.core.decision import Decision
from heeler.core.errors import InputError
from heeler.core.footprint import Footprint
from heeler.core.kinematics import Pose
from heeler.core.observation import Mount, Observation
from heeler.core.odometry import is_sound
from heeler.core.store import replacing
from heeler.io.video import CODECS, video_writer
from heeler.people.forecast import forecast

SIDE_PX, VIEW_M, FPS = 720, 13.0, 10.0
LONGEST_PAUSE_S = 2.0
TRAIL_FRAMES = 40
MOST_MOMENTS = 400  # A picture keeps every other one whenever it has this many, so memory stays bounded.
FLOOR, GRID, INK, LIDAR = (250, 250, 250), (230, 230, 230), (50, 45, 40), (120, 110, 100)
ROBOT, TARGET, OTHERS = (200, 110, 20), (30, 130, 240), (120, 180, 90)
Colour = tuple[int, int, int]
Draw = Callable[[Observation, Decision, float], None]


class _Moment:
    """One tick's geometry, in the odometry frame."""

    def __init__(self, observation: Observation, decision: Decision, time_s: float) -> None:
        odometry = observation.odometry
        self.pose = (
            Pose(odometry.x_m, odometry.y_m, odometry.yaw_rad) if odometry and is_sound(odometry) else Pose()
        )
        self.decision, self.time_s = decision, time_s
        self.hits_m = self.pose.to_parent(lidar_hits_m(observation))
        self.people_m = self.pose.to_parent(np.reshape([(p.x_m, p.y_m) for p in decision.people], (-1, 2)))
        self.colours = [TARGET if person is decision.target else OTHERS for person in decision.people]


@contextmanager
def overhead_writer(path: Path | None, body: Footprint) -> Iterator[Draw]:
    """Yield a function that takes each tick and its time. With no path it draws nothing."""
    if path is None:
        yield lambda observation, decision, time_s: None
    elif path.suffix.lower() in CODECS:
        with video_writer(path, FPS) as write:
            yield _Film(write, body).add
    elif path.suffix.lower() == ".png":
        with replacing(path) as draft:
            yield (summary := _Summary()).add
            draft.write_bytes(cv2.imencode(".png", summary.draw(body))[1].tobytes())
    else:
        raise InputError(f"Cannot write {path}: its name must end in .png, {', '.join(CODECS)}.")


class _Film:
    def __init__(self, write: Callable[[Pixels], None], body: Footprint) -> None:
        self._write, self._body, self._due_s = write, body, -math.inf
        self._trail: deque[_Moment] = deque(maxlen=TRAIL_FRAMES)

    def add(self, observation: Observation, decision: Decision, time_s: float) -> None:
        if time_s < self._due_s:
            return
        self._trail.append(now := _Moment(observation, decision, time_s))
        canvas = _Canvas(now.pose.position_m, VIEW_M)
        canvas.dots(now.hits_m, LIDAR)
        for moment in self._trail:
            canvas.trails(moment)
        for ahead_m, colour in zip(forecast(decision.people).positions_m, now.colours, strict=True):
            canvas.line(now.pose.to_parent(ahead_m), colour)
        canvas.people(now)
        canvas.robot(now.pose, self._body)
        image = canvas.finish(f"{time_s:.1f} s   target {decision.target_state}   {decision.reason}")
        self._due_s = time_s if time_s - self._due_s > LONGEST_PAUSE_S else self._due_s
        while self._due_s <= time_s:  # Repeated, so that a slow sensor plays in real time.
            self._write(image)
            self._due_s += 1 / FPS


class _Summary:
    def __init__(self) -> None:
        self._moments: list[_Moment] = []
        self._ticks, self._every = 0, 1

    def add(self, observation: Observation, decision: Decision, time_s: float) -> None:
        if self._ticks % self._every == 0:
            self._moments.append(_Moment(observation, decision, time_s))
        if len(self._moments) >= MOST_MOMENTS:
            self._moments, self._every = self._moments[::2], 2 * self._every
        self._ticks += 1

    def draw(self, body: Footprint) -> Pixels:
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
        canvas.robot(moments[-1].pose, body)
        return canvas.finish(f"{moments[0].time_s:.1f} to {moments[-1].time_s:.1f} s")


class _Canvas:
    def __init__(self, centre_m: Floats, side_m: float) -> None:
        self._centre_m, self._px_per_m = centre_m, SIDE_PX / side_m
        self._image: Pixels = np.full((SIDE_PX, SIDE_PX, 3), FLOOR, np.uint8)
        self._square_m = 10.0 ** max(0, math.floor(math.log10(side_m / 4)))
        steps = np.arange(-21, 22)[:, None] + np.round(centre_m / self._square_m)
        for x, y in self._pixels(steps * self._square_m).tolist():
            cv2.line(self._image, (x, 0), (x, SIDE_PX), GRID)
            cv2.line(self._image, (0, y), (SIDE_PX, y), GRID)

    def dots(self, points_m: Floats, colour: Colour) -> None:
        pixels = self._pixels(points_m)
        columns, rows = pixels[((pixels >= 0) & (pixels < SIDE_PX - 1)).all(axis=1)].T
        self._image[rows, columns] = self._image[rows + 1, columns] = self._image[rows, columns + 1] = colour

    def line(self, points_m: Floats, colour: Colour) -> None:
        cv2.polylines(self._image, [self._pixels(points_m)], False, colour, 1, cv2.LINE_AA)

    def trails(self, moment: _Moment) -> None:
        places = self._pixels(moment.people_m).tolist()
        for person, place, colour in zip(moment.decision.people, places, moment.colours, strict=True):
            if person.unseen_s < 0.1:
                cv2.circle(self._image, place, 2, colour, -1, cv2.LINE_AA)

    def people(self, moment: _Moment) -> None:
        radius = round(0.25 * self._px_per_m)
        places = self._pixels(moment.people_m).tolist()
        for person, (x, y), colour in zip(moment.decision.people, places, moment.colours, strict=True):
            cv2.circle(self._image, (x, y), radius, colour, 2 if person.unseen_s < 0.35 else 1, cv2.LINE_AA)
            self._text(person.label or str(person.track_id), (x + radius, y - radius), colour)

    def robot(self, pose: Pose, body: Footprint) -> None:
        outline_m = body.edge_m(np.linspace(0, math.tau, 48))
        self.line(pose.to_parent(np.vstack([np.zeros(2), outline_m])), ROBOT)

    def finish(self, caption: str) -> Pixels:
        self._image[:30] = self._image[-30:] = FLOOR
        self._text(caption, (10, 20), INK)
        legend = ("robot", ROBOT), ("target", TARGET), ("others", OTHERS), ("lidar", LIDAR)
        for index, (name, colour) in enumerate((*legend, (f"{self._square_m:g} m squares", INK))):
            self._text(name, (10 + 80 * index, SIDE_PX - 10), colour)
        return self._image

    def _text(self, text: str, place: tuple[int, int], colour: Colour) -> None:
        cv2.putText(self._image, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)

    def _pixels(self, points_m: Floats) -> Pixels:
        pixels = (points_m - self._centre_m) * (self._px_per_m, -self._px_per_m) + SIDE_PX / 2
        return pixels.clip(-1e4, 1e4).round().astype(np.int32)


def lidar_hits_m(observation: Observation) -> Floats:
    """In the robot's frame."""
    hits_m = [np.empty((0, 2))]
    for scan in observation.scans:
        ranges_m, mount = np.asarray(scan.ranges_m, dtype=float), scan.mount or Mount()
        beams = np.flatnonzero((ranges_m > scan.range_min_m) & (ranges_m < scan.range_max_m))
        angles_rad = np.nan_to_num(scan.angle_min_rad + scan.angle_step_rad * beams)
        flat_m = ranges_m[beams, None] * np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
        hits_m.append(flat_m @ mount.rotation[:2, :2].T + mount.position_m[:2])
    return np.vstack(hits_m)
