"""A label does not pass to a stranger while its source cannot see its bearer."""

import pytest
from test_fusion import following, run
from test_legs import legs, scan

from heeler import Sighting


def walker(t):
    return scan(legs(2, 0.5 * t, t))


@pytest.mark.parametrize("lidar", [lambda t: None, walker], ids=["camera", "lidar too"])
def test_whoever_comes_out_of_hiding_without_the_label_is_a_stranger(lidar):
    def camera(t):
        return [] if 2 < t < 3 else [Sighting(2, 0.5 * t, None if 2 < t < 5 else "alice")]

    decisions = run(following(label="alice"), camera, 0, 5.5, lidar)
    assert "tracking" not in {decision.target_state for decision in decisions[35:50]}
    assert decisions[-1].target_state == "tracking"


@pytest.mark.parametrize("labelled_s", [0.1, 2.0])
def test_a_label_that_drops_while_its_bearer_stays_in_sight_is_kept(labelled_s):
    def camera(t):
        return [] if 3 < t < 3.4 else [Sighting(2, 0.5 * t, "alice" if t < labelled_s else None)]

    assert run(following(label="alice"), camera, 0, 6)[-1].target_state == "tracking"


def test_another_sensors_unlabelled_sightings_still_hold_a_silent_tag():
    def sightings(t):
        return [Sighting(2, 0.5 * t, sensor="camera")] + [Sighting(2, 0.5 * t, "alice", sensor="tag")] * int(
            t < 2
        )

    assert {d.target_state for d in run(following(label="alice"), sightings, 0, 6)} == {"tracking"}


@pytest.mark.parametrize(("apart_m", "reason"), [(0.55, "stale_sightings"), (1.5, "legs_only")])
def test_legs_alone_do_not_carry_a_label_past_someone_else(apart_m, reason):
    def lidar(t):
        return scan(legs(2, 0.5 * t, t) + legs(2 - apart_m, 4.5 - 0.8 * t, t))

    def camera(t):
        return [Sighting(2, 0.5 * t, "alice")] if t < 1 else None

    # Until the other has walked out of the robot's way.
    assert run(following(label="alice"), camera, 0, 6.5, lidar)[-1].reason == reason


def test_a_source_that_has_never_failed_is_believed_when_it_drops_the_label():
    decisions = run(
        following(label="alice"), lambda t: [Sighting(2, 0.3 * t, "alice" if t < 6 else None)], 0, 8
    )
    assert {decision.target_state for decision in decisions[68:]} == {"hidden"}
