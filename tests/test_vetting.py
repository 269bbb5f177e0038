"""A camera's guess at the target, against what the tracks know."""

from itertools import count

import numpy as np
import pytest
from stage import GREEN, Actor, Stage, is_on_target

from heeler import Config
from heeler.tracking.cues import Batch, Cue
from heeler.tracking.lifecycle import is_fleeting
from heeler.tracking.tracks import Tracks

LIKE, UNLIKE = 3.0, -10.0


class Room:
    def __init__(self):
        self.tracks, self.time_s = Tracks(Config(), count(1)), 0.0

    def see(self, seconds, *people):
        """Each is a place along y, a resemblance, and whether the camera takes them for the target."""
        for _ in range(round(seconds / 0.1)):
            self.time_s += 0.1
            cues = [
                Cue(
                    np.array([2, y_m, 1.7]),
                    np.eye(3) / 100,
                    "it" * named or None,
                    is_guess=named,
                    resemblance=odds,
                )
                for y_m, odds, named in people
            ]
            self.tracks.update(Batch(self.time_s, 0.1, cues))
        row = self.tracks.row_of("it")
        return None if row is None else pytest.approx(self.tracks.table["mean"][row, 1], abs=0.15)


@pytest.mark.parametrize("hidden_s", [0.0, 2.0])
def test_a_look_alike_who_was_seen_beside_the_target_never_takes_the_name(hidden_s):
    room = Room()
    room.see(1, (0.0, LIKE, True), (1.0, LIKE, False))
    room.see(hidden_s, (1.0, LIKE, False))
    assert room.see(2, (1.0, LIKE, True)) == (None if hidden_s else 0.0)


@pytest.mark.parametrize(
    ("hidden_s", "odds", "y_m"), [(0.0, LIKE, 0.0), (1.0, UNLIKE, 0.0), (1.5, LIKE, 1.8)]
)
def test_a_newcomer_needs_the_looks_and_the_time_to_have_got_there(hidden_s, odds, y_m):
    room = Room()
    room.see(1, (0.0, LIKE, True))
    room.see(hidden_s)
    assert room.see(0.3, (1.8, odds, True)) == y_m


def test_a_strangers_track_that_now_shows_the_target_may_take_the_name():
    room = Room()
    room.see(1, (0.0, LIKE, True), (1.0, UNLIKE, False))
    assert room.see(1, (1.0, LIKE, True)) == 1.0


def test_a_look_alike_who_turns_up_out_of_reach_stays_a_stranger_as_they_come_nearer():
    room = Room()
    room.see(1, (0.0, LIKE, True))
    for y_m in np.arange(2.5, 0.9, -0.1):
        held_m = room.see(0.1, (y_m, LIKE, bool(y_m < 1.5)))
    assert held_m == 0.0


def test_of_two_who_turn_up_looking_like_a_lost_target_neither_is_taken():
    room = Room()
    room.see(1, (0.0, LIKE, True))
    room.see(4)
    room.see(0.3, (1.0, LIKE, False), (-1.0, LIKE, False))
    assert room.see(0.5, (1.0, LIKE, True), (-1.0, LIKE, False)) is None


def test_the_visual_tracker_can_be_redirected():
    stage, cast = Stage(scan_every_s=0.0), [Actor(450), Actor(200), Actor(320, GREEN)]
    stage.lock(*cast[1:], cast[0])
    sight, _ = stage.play(1, lambda share: cast)[-1]
    assert sight.resemblances[0] > 0 > min(sight.resemblances)
    stage.tracker.redirect(max(sight.others))
    assert all(is_on_target(*pair) for pair in stage.play(1, lambda share: cast))


@pytest.mark.parametrize(
    ("pictures", "label", "fleeting"), [(3, None, True), (3, "it", False), (20, None, False)]
)
def test_a_bystander_who_showed_only_briefly_is_not_waited_for(pictures, label, fleeting):
    tracks, cue = Room().tracks, Cue(np.array([2, 0, 1.7]), np.eye(3) / 100, label, box=(0, 0, 50, 150))
    for picture in range(pictures):
        tracks.update(Batch(0.1 * picture, 0.1, [cue]))
    assert not is_fleeting(tracks.table, tracks.notes, 0.1 * pictures).any()
    assert is_fleeting(tracks.table, tracks.notes, 0.1 * pictures + 1).tolist() == [fleeting]
