"""Who the target is, and whether they are tracked, hidden or lost."""

import math
from dataclasses import dataclass

import numpy as np

from heeler.core.arrays import Pixels
from heeler.core.config import Config
from heeler.core.decision import Person, Reason, TargetState
from heeler.core.kinematics import Pose
from heeler.core.observation import Observation
from heeler.perception.detector import Detector
from heeler.sensors.odometry import PoseHistory
from heeler.tracking.choice import CHOOSING_S, Choice
from heeler.tracking.kalman import predict
from heeler.tracking.lifecycle import (
    CONFIRMING_HITS,
    CONFIRMING_LEG_HITS,
    REFUTING_LOOKS,
    is_fleeting,
    is_person,
)
from heeler.tracking.out_of_sequence import Timeline
from heeler.tracking.pipeline import Hint, Senses
from heeler.tracking.report import CHOSEN, report
from heeler.tracking.static_filter import IS_SIGHTED
from heeler.tracking.zones import Zones

HIDDEN_AFTER_S = 0.35  # A missed picture or two is not yet an occlusion.
OWNS_LEGS_S = 1.0  # After being seen.
ONE_LEG_LEGGINESS = 0.3  # Seen from the side, someone who stands shows only one.


@dataclass(frozen=True)
class Crowd:
    people: tuple[Person, ...] = ()
    target: Person | None = None
    state: TargetState = TargetState.NONE
    is_choosing: bool = False
    blinded_by: Reason | None = None  # Why neither cameras nor sightings show people, where they used to.


class Identity:
    def __init__(self, config: Config, poses: PoseHistory, detector: Detector | None) -> None:
        self._poses, self._timeline = poses, Timeline(config)
        self.senses, self.zones = Senses(config, poses, detector), Zones()
        self._lost_after_s = config.follow.lost_after_s
        self._choice: Choice | None = None
        self._choosing_since_s = math.nan
        self._label: str | None = None  # The target is whichever track bears it.

    def choose(self, choice: Choice | None, portraits: list[Pixels] | None = None) -> None:
        """Let go of the target, and look for the one that `choice` means, by a profile's portraits too."""
        self._release()
        self._choice, self._choosing_since_s = choice, math.nan
        if choice and choice.label and portraits:
            self.senses.recall(choice.label, portraits)

    def portraits(self) -> list[Pixels]:
        """Of the target; none unless a camera has seen them."""
        tracks = self._timeline.now
        row = tracks.row_of(self._label)
        return self.senses.portraits(None if row is None else tracks.notes[row].box)

    def update(self, observation: Observation) -> Crowd:
        now_s, pose = float(observation.time_s), self._poses.at(observation.time_s)
        if correction := self._poses.correction:
            self._timeline.correct(correction)
        self._track(observation, self._hint(now_s, pose))
        if self._choice:
            self._apply_choice(self._choice, observation, pose)
        tracks = self._timeline.now
        is_present = now_s - tracks.table["seen_s"] <= self._lost_after_s
        if self._label:
            is_present &= ~is_fleeting(tracks.table, tracks.notes, now_s)
        people = report(tracks, is_person(tracks.table) & is_present, now_s, pose)
        target = people.get(row) if (row := tracks.row_of(self._label)) is not None else None
        if self._label:
            strangers = [note.box for note in tracks.notes if note.box and note.apart_from == self._label]
            self.senses.correct(target.box if target else None, strangers)
        if target:
            state = TargetState.TRACKING if target.unseen_s <= HIDDEN_AFTER_S else TargetState.HIDDEN
            if target.box and self._label == CHOSEN:  # One chosen by lidar may enter a picture only now.
                self.senses.lock(target.box, CHOSEN)
        else:
            state = TargetState.LOST if self._label else TargetState.NONE
        is_choosing, blinded_by = self._choice is not None, self.senses.eyesight.fault(now_s)
        return Crowd(tuple(people.values()), target, state, is_choosing, blinded_by)

    def _hint(self, now_s: float, pose: Pose) -> Hint | None:
        if self._choice and self._choice.position_m:
            return Hint(pose.to_parent(np.array(self._choice.position_m)), is_certain=True)
        tracks = self._timeline.now
        row = tracks.row_of(self._label)
        if row is None or now_s - tracks.table["seen_s"][row] <= HIDDEN_AFTER_S:
            return None
        return Hint(predict(tracks.table[row], now_s, tracks.motion)[0][:2], is_certain=False)

    def _track(self, observation: Observation, hint: Hint | None) -> None:
        table, zones = self._timeline.now.table, self.zones
        is_present = table["is_proven"] & (observation.time_s - table["seen_s"] < OWNS_LEGS_S)
        people_m = table["mean"][is_present, :3].copy()
        people_m[:, IS_SIGHTED] = observation.time_s - table["sighted_s"][is_present] < OWNS_LEGS_S
        batches = self.senses.batches(observation, people_m, hint)
        zones.localise(observation, self._poses)
        now_s = float(observation.time_s)  # Whole numbers would make Numba compile anew.
        if not (zones.occupancy or zones.ignore):
            self._timeline.advance(batches, now_s)
            return
        tracks = self._timeline.advance([zones.screen(batch) for batch in batches], now_s)
        means, unseen_s = tracks.table["mean"], now_s - tracks.table["seen_s"]
        tracks.keep(zones.allow(means[:, :2] + means[:, 3:5] * unseen_s[:, None], tracks.is_named))

    def _apply_choice(self, choice: Choice, observation: Observation, pose: Pose) -> None:
        now_s, tracks = float(observation.time_s), self._timeline.now
        has_looked = observation.sightings is not None or observation.colours or observation.scans
        if math.isnan(self._choosing_since_s) and has_looked:
            self._choosing_since_s = now_s
        if choice.label is None and abs(now_s - self._choosing_since_s) > CHOOSING_S:
            # A label may turn up at any time; whoever comes to a place later is a stranger.
            self._choice = None
            return
        table = tracks.table
        is_newest = table["seen_s"] == table["seen_s"].max(initial=-math.inf)
        in_view = (now_s - table["seen_s"] <= CHOOSING_S) & (is_newest | (table["hits"] >= CONFIRMING_HITS))
        is_sighted = now_s - table["sighted_s"] <= CHOOSING_S
        # Legs alone may be a table's, so whoever a camera saw comes first.
        has_a_leg = (table["hits"] >= CONFIRMING_LEG_HITS) & (table["legginess"] > ONE_LEG_LEGGINESS)
        has_a_leg &= table["overlooked"] < REFUTING_LOOKS
        for candidates in (is_sighted, table["is_proven"] | has_a_leg if choice.is_nearest else True):
            people = report(tracks, in_view & candidates, now_s, pose)
            if person := choice.among(list(people.values())):
                self._adopt(person)
                if not choice.is_nearest:  # Someone nearer may have been missed in the first picture.
                    self._choice = None
                return

    def _adopt(self, person: Person) -> None:
        tracks = self._timeline.now
        row = tracks.row_of(self._label)
        if row is None or tracks.table["id"][row] != person.track_id:
            if self._choice and self._choice.label is None:  # A label's profile must stay in the cameras.
                self._release()
            self._label = person.label or CHOSEN
            self._timeline.rename(person.track_id, self._label)

    def _release(self) -> None:
        self._label = None
        self.senses.release()
        self._timeline.forget(CHOSEN)
