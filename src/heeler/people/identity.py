"""Who the target is, and whether they are tracked, hidden or lost."""

import math
from collections import defaultdict
from dataclasses import dataclass

from heeler.core.config import Config
from heeler.core.decision import Person, TargetState
from heeler.core.kinematics import Pose
from heeler.core.observation import Observation
from heeler.core.odometry import PoseHistory
from heeler.people.choice import CHOOSING_S, Choice
from heeler.people.cues import to_cue
from heeler.people.tracks import CONFIRMING_HITS, Cue, Track, Tracks
from heeler.people.watcher import Watcher
from heeler.perception.detector import Detector, OnnxDetector

HIDDEN_AFTER_S = 0.35  # A missed picture or two is not yet an occlusion.
OLDEST_SIGHTING_S = 1.0
DEPTH_WITHIN_S = 0.2  # Of the colour picture.
CHOSEN = "\0chosen"  # The label of a target who came without one.


@dataclass(frozen=True)
class Crowd:
    people: tuple[Person, ...] = ()
    target: Person | None = None
    state: TargetState = TargetState.NONE
    is_choosing: bool = False


class Identity:
    def __init__(self, config: Config, poses: PoseHistory, detector: Detector | None) -> None:
        self._config, self._poses = config, poses
        self._detector = detector or OnnxDetector(threads=config.perception.threads)
        self._tracks = Tracks(life_s=config.follow.lost_after_s)
        self._watchers: dict[tuple[str, int], Watcher] = {}
        self._stamps_s: dict[str, float] = {}
        self._choice: Choice | None = None
        self._choosing_since_s = math.nan
        self._label: str | None = None  # The target is whichever track bears it.

    def choose(self, choice: Choice | None) -> None:
        """Let go of the target, and look for the one that `choice` means."""
        self._release()
        self._choice, self._choosing_since_s = choice, math.nan

    def update(self, observation: Observation) -> Crowd:
        now_s = observation.time_s
        self._tracks.forget_old(now_s)
        for stamp_s, cues in sorted(
            self._sighted(observation) + self._watched(observation), key=lambda b: b[0]
        ):
            self._tracks.update(cues, stamp_s)
        pose = self._poses.at(now_s)
        if self._choice:
            self._apply_choice(self._choice, observation, pose)
        people = {track.id: _person(track, now_s, pose) for track in self._tracks.all if track.is_confirmed}
        target = next(
            (people[t.id] for t in self._tracks.all if self._label and t.label == self._label), None
        )
        if target:
            state = TargetState.TRACKING if target.unseen_s <= HIDDEN_AFTER_S else TargetState.HIDDEN
        else:
            state = TargetState.LOST if self._label else TargetState.NONE
        return Crowd(tuple(people.values()), target, state, is_choosing=self._choice is not None)

    def _sighted(self, observation: Observation) -> list[tuple[float, list[Cue]]]:
        batches = defaultdict(list)
        for sighting in observation.sightings or ():
            batches[sighting.sensor, sighting.measured_s(observation.time_s)].append(sighting)
        found = []
        for (sensor, stamp_s), sightings in batches.items():
            if _is_news(stamp_s, self._stamps_s.get(sensor), observation.time_s):
                self._stamps_s[sensor], robot = stamp_s, self._poses.at(stamp_s)
                found.append((stamp_s, [cue for sighting in sightings if (cue := to_cue(sighting, robot))]))
        return found

    def _watched(self, observation: Observation) -> list[tuple[float, list[Cue]]]:
        found, now_s = [], observation.time_s
        for index, image in enumerate(observation.colours):
            key = image.sensor, 0 if image.sensor else index
            if key not in self._watchers:
                self._watchers[key] = Watcher(self._config, self._detector)
            watcher, stamp_s = self._watchers[key], image.measured_s(now_s)
            if image.pixels.size and _is_news(stamp_s, watcher.stamp_s, now_s):
                depths = [
                    d for d in observation.depths if abs(d.measured_s(now_s) - stamp_s) <= DEPTH_WITHIN_S
                ]
                found.append((stamp_s, watcher.watch(image, stamp_s, depths, self._poses.at(stamp_s))))
        return found

    def _apply_choice(self, choice: Choice, observation: Observation, pose: Pose) -> None:
        now_s = observation.time_s
        if math.isnan(self._choosing_since_s) and (observation.sightings is not None or observation.colours):
            self._choosing_since_s = now_s
        if choice.label is None and abs(now_s - self._choosing_since_s) > CHOOSING_S:
            self._choice = (
                None  # A label may turn up at any time; whoever comes to a place later is a stranger.
            )
            return
        newest_s = max((track.seen_s for track in self._tracks.all), default=now_s)
        in_view = {
            track.id: track
            for track in self._tracks.all
            if now_s - track.seen_s <= CHOOSING_S
            and (track.seen_s == newest_s or track.hits >= CONFIRMING_HITS)
        }
        person = choice.among([_person(track, now_s, pose) for track in in_view.values()])
        if person:
            self._adopt(in_view[person.track_id])
            if not choice.is_nearest:  # Someone nearer may have been missed in the first picture.
                self._choice = None

    def _adopt(self, track: Track) -> None:
        if track.label is not None and track.label == self._label:
            return
        self._release()
        if track.label is None and track.box:
            any(watcher.lock(track.box, CHOSEN) for watcher in self._watchers.values())
        self._label = track.label = track.label or CHOSEN

    def _release(self) -> None:
        self._label = None
        for watcher in self._watchers.values():
            watcher.release()
        for track in self._tracks.all:
            if track.label == CHOSEN:
                track.label = None


def _is_news(stamp_s: float, last_s: float | None, now_s: float) -> bool:
    """False for a repeat, and for a stamp that is too old or from another clock."""
    return stamp_s != last_s and -HIDDEN_AFTER_S <= now_s - stamp_s <= OLDEST_SIGHTING_S


def _person(track: Track, time_s: float, robot: Pose) -> Person:
    state = track.expected(time_s)
    state[:2] -= robot[:2]
    x_m, y_m, x_mps, y_mps = (state.reshape(2, 2) @ robot.rotation).ravel().tolist()
    label = None if track.label == CHOSEN else track.label
    return Person(track.id, x_m, y_m, x_mps, y_mps, max(0.0, time_s - track.seen_s), label, track.box)
