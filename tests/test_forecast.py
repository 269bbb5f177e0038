"""Forecasts of the people in a decision."""

import numpy as np
import pytest

from heeler import Companion, ConfigError, InputError, Observation, Odometry, Sighting, forecast
from heeler.io.trajectories import read_walks


def people_after(places_m, odometry=Odometry()):  # noqa: B008
    companion, rng = Companion(), np.random.default_rng(0)
    for tick, place_m in enumerate(places_m):
        decision = companion.step(
            Observation(tick / 10, odometry, sightings=[Sighting(*rng.normal(place_m, 0.05))])
        )
    return decision.people


def test_a_walker_walks_on_in_the_robots_frame():
    ahead = forecast(people_after([(2, t) for t in np.arange(41) / 10], Odometry(5, 5, 1.0)))
    assert ahead.times_s[-1] == 3
    assert ahead.positions_m[0, [9, 29]] == pytest.approx(np.array([[2, 5], [2, 7]]), abs=0.3)
    assert (np.diff(ahead.spreads_m) > 0).all()


def test_someone_who_stopped_stays():
    ahead = forecast(people_after([(2, min(t, 2)) for t in np.arange(41) / 10]), [3.0])
    assert ahead.positions_m[0, 0] == pytest.approx((2, 2), abs=0.15)


def test_nobody_and_bad_times():
    assert forecast([]).positions_m.shape == (0, 30, 2)
    with pytest.raises(ConfigError, match="times"):
        forecast([], [-1.0])


@pytest.mark.slow
def test_real_walks_are_forecast_within_the_stated_spread(data):
    misses_m, spreads_m, rng = [], [], np.random.default_rng(0)
    for walk in [walk for walk in read_walks(data / "trajectories" / "zara1") if len(walk) > 20][:60]:
        companion = Companion()
        for time_s, *place_m in walk[:12]:
            people = companion.step(
                Observation(time_s, Odometry(), sightings=[Sighting(*rng.normal(place_m, 0.05), "a")])
            ).people
        ahead = forecast(people, [2.0])
        misses_m.append(np.linalg.norm(ahead.positions_m[0, 0] - walk[16, 1:]))
        spreads_m.append(ahead.spreads_m[0, 0])
    assert np.mean(misses_m) < 0.45
    assert 0.8 < np.mean(np.array(misses_m) < 2.146 * np.array(spreads_m)) < 1  # The 90% circle.


@pytest.mark.parametrize("scene", ["citr", "eth", "hotel", "thor"])
def test_walks_are_read_in_metres_and_seconds(data, scene):
    steps = np.vstack([np.diff(walk, axis=0) for walk in read_walks(data / "trajectories" / scene)])
    assert 0.7 < np.median(np.hypot(steps[:, 1], steps[:, 2]) / steps[:, 0]) < 1.7


def test_a_folder_without_walks_is_named(tmp_path):
    with pytest.raises(InputError, match="obsmat"):
        read_walks(tmp_path)
