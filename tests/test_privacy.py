"""Non-interference: a run gives the same outputs whether or not someone is in a private zone."""

import math

import numpy as np
import pytest

from heeler import Companion, Observation, Odometry, Pose, Sighting, Twist
from heeler.core.grid import cast_at_circles
from heeler.core.observation import Scan
from heeler.io.privacy import Privacy
from heeler.sim.demo import flat
from heeler.web import views
from heeler.web.home import HomeView
from heeler.web.ticks import Tick

STUDY = [(8.1, 6.1), (13.9, 6.1), (13.9, 9.9), (8.1, 9.9)]
ISLAND = [(10.5, 2.0), (12.0, 2.0), (12.0, 4.0), (10.5, 4.0)]  # The lidar sees across it.
BEARINGS_RAD = np.linspace(-math.pi, math.pi, 360, endpoint=False)
GRID = flat.floor_plan()


def outputs(zone, person_m, ticks):
    """All that a search shows at each tick. The sensors' noise is the same in every run."""
    companion, home, rng = Companion(), HomeView(), np.random.default_rng(0)
    companion.use_maps(GRID, memory={})
    companion.mark(private=[zone])
    companion.find()
    pose, command, shown, hits = Pose(9.6, 4.6, 0.6), Twist(), [], 0
    for tick in range(ticks):
        ranges_m, sightings = GRID.cast(pose.position_m, BEARINGS_RAD + pose.yaw_rad, 12.0), []
        if person_m:
            legs_m = pose.to_local(np.add(person_m, [(-0.1, 0.0), (0.1, 0.0)]))
            to_legs_m = cast_at_circles(legs_m, 0.07, BEARINGS_RAD)
            if (to_legs_m < ranges_m).any():
                hits += 1
                sightings = [Sighting(*legs_m.mean(axis=0), "alice", sensor="tag")]
            ranges_m = np.minimum(ranges_m, to_legs_m)
        scan = Scan(ranges_m + rng.normal(0, 0.005, 360), -math.pi, math.tau / 360, 12.0)
        seen = Observation(0.1 * tick, Odometry(*pose, *command), scan, sightings, map_from_odom=Pose())
        decision = companion.step(seen)
        page = Tick(tick, seen, decision, 0.0)
        scene = views.scene(page, companion.config, Privacy(companion.private_zones), None)
        heat = home.describe(companion.survey(), None)["heat"] if tick % 10 == 9 else None
        shown.append({"decision": decision, "scene": scene, "heat": heat})
        command = Twist(decision.linear_mps, decision.angular_radps)
        pose = pose.moved(command, 0.1)
    assert hits or not person_m
    return shown, companion


@pytest.mark.slow
@pytest.mark.parametrize(
    ("zone", "person_m"),
    [(STUDY, (10.6, 7.6)), (STUDY, (10.2, 6.6)), (ISLAND, (11.2, 3.0)), (ISLAND, (10.8, 3.7))],
)
def test_a_search_shows_nothing_of_who_is_in_a_private_zone(zone, person_m):
    (there, companion), (away, _) = outputs(zone, person_m, 150), outputs(zone, None, 150)
    assert any(each["decision"].linear_mps for each in there)
    for tick, (one, other) in enumerate(zip(there, away, strict=True)):
        assert [name for name in one if one[name] != other[name]] == [], tick
    survey = companion.survey()
    assert not survey.chances[survey.private.is_occupied(survey.spots_m)].any()
    assert not len(companion.memory()["visits"])
