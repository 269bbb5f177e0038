import math
from dataclasses import replace

import numpy as np
import pytest
import worlds
from worlds import Scripted

from heeler import Companion, Config, InputError, Pose, Twist
from heeler.cli.sim import SCENARIO_HELP
from heeler.evaluation.following import score_episode
from heeler.io.trajectories import read_walks
from heeler.sim.depth import DepthCamera
from heeler.sim.episode import run_episode
from heeler.sim.flaws import CLEAN
from heeler.sim.floor_plan import FloorPlan, route
from heeler.sim.scenarios import SCENARIOS, build_scene
from heeler.sim.storey import Storey
from heeler.sim.walkers import Pause, Walkers
from heeler.sim.world import World

AWAY_M = np.array([-50.0, -50.0])
TIMES_S = np.arange(0, 12, 0.4)
# One walks at 1.6 m/s, and one strolls across later.
WALKS = [
    np.column_stack([TIMES_S, 1.6 * TIMES_S, 0 * TIMES_S]),
    np.column_stack([TIMES_S[:10] + 5, 0 * TIMES_S[:10] + 4, TIMES_S[:10] + 3]),
]


def simulation(name, seed=0, **more):
    return World(build_scene(name, seed, **more), Config().robot, seed)


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_scenario_starts_clear_with_the_target_in_sight(name):
    assert name in SCENARIO_HELP
    for seed in range(3):
        world = simulation(name, seed, walks=WALKS * (name == "recorded"))
        ahead, unhidden = world.scene.camera.in_sight(
            world.base.pose, world.storey.screens, world.walkers.positions_m
        )
        assert world.contact() is None
        assert 0 in ahead[unhidden]


@pytest.mark.parametrize("name", ["doors", "stairwell", "turn-back"])
def test_the_target_has_time_to_finish_an_errand(name):
    for seed in range(5):
        scene = build_scene(name, seed)
        walkers = Walkers(scene.routes_m, scene.speeds_mps, scene.grid, scene.pauses)
        for _ in range(round(scene.duration_s / 0.1)):
            walkers.step(AWAY_M, 0.25, 0.1)
        assert math.dist(walkers.positions_m[0], scene.routes_m[0][-1]) < 0.3


def test_a_walker_pauses_faces_the_robot_and_goes_on():
    pause = Pause(0, 22, 3.0, faces_robot=True)
    walkers, states = Walkers([route(2 + 2j, 8 + 2j)], [1.0], FloorPlan(10, 4).grid(), [pause]), []
    for _ in range(140):
        walkers.step(np.array([0.5, 2.0]), 0.25, 0.1)
        states.append((walkers.positions_m[0, 0], walkers.yaws_rad[0]))
    assert np.abs([states[40], states[48]]) == pytest.approx(np.tile((4.2, math.pi), (2, 1)), abs=0.15)
    assert states[-1] == pytest.approx((8.0, 0.0), abs=0.1)


def test_the_lift_waits_for_the_robot_and_opens_on_another_floor():
    world = simulation("lift")
    first, lift, storeys = world.storey, world.scene.lift, []
    for tick in range(400):
        if tick == 250:
            world.base.pose = Pose(10.6, 7.0, 0.0)
        world.drive(Twist())
        storeys.append(world.storey)
    assert (storeys[249], storeys[251], storeys[-1]) == (first, lift.shut, lift.arrived)
    assert len({storey.light for storey in storeys}) == 3


def test_a_robot_that_blocks_the_lifts_door_fails():
    scene = build_scene("lift", 0, flaws=CLEAN)  # This tests the score, with a run that is known to block.
    episode = run_episode(scene, Companion(Config(follow={"controller": "pid"})), 0)
    assert score_episode(episode).outcome == "in_the_way"


@pytest.mark.parametrize(("has_depth", "contact"), [(True, None), (False, "fell")])
def test_only_depth_sees_the_stairs(has_depth, contact):
    scene = replace(build_scene("stairwell", 0), start=Pose(2.0, 5.0, 0.0), duration_s=8)
    scene = replace(scene, routes_m=[np.array([[8.8, 5.0]])], depth=scene.depth if has_depth else None)
    assert run_episode(scene, Companion(controller=Scripted(1.0, 0.0)), 0).contact == contact


def test_the_depth_picture_agrees_with_exact_ray_casting():
    plan, camera = FloorPlan(10, 10), DepthCamera(noise_per_m2=0.0)
    plan.block(4.0, 4.5, 4.5, 5.5, 0.4)
    plan.block(5.5, 6.0, 0.0, 10.0)
    pose, rng = Pose(1.5, 5.0, 0.2), np.random.default_rng(0)
    seen = camera.look(pose, Storey(plan.grid(), plan.heights_m), AWAY_M[None], rng).pixels.ravel() / 1000
    rows, columns = np.mgrid[:96, :128].reshape(2, -1)
    rays = worlds.turned(camera.camera.rays(np.column_stack([columns, rows]).astype(float)), 0.2)
    blocks = [(4, 4.5, 4.5, 5.5, 0, 0.4), (5.5, 6, 0, 10, 0, 2.6), (0, 10, 0, 10, -1, 0)]
    exact = worlds.cast(np.array([1.5, 5.0, 1.0]), rays, [worlds.block(*edges) for edges in blocks])
    assert np.mean(np.abs(seen - np.where(exact < 6, exact, 0)) < 0.02) > 0.99


def test_a_camera_only_robot_has_no_scan():
    observation = simulation("camera-only").observe()
    assert (observation.scans, len(observation.depths)) == ((), 1)


def test_recorded_people_keep_to_their_walks_at_a_pace_that_the_robot_can_match():
    world, places_m = simulation("recorded", walks=WALKS), []
    for _ in range(200):
        world.drive(Twist())
        places_m.append(world.walkers.positions_m)
    places_m = np.array(places_m)
    assert places_m[99, 0] == pytest.approx((1.92 + 0.8 * 10, 0.0), abs=0.15)
    assert places_m[119, 1] == pytest.approx((4.0, 3 + 2.2), abs=0.15)
    assert (np.abs(places_m[[50, 199], 1]) > 1000).all()


@pytest.mark.parametrize("name", ["eth", "thor/exp-1-run-2.csv", "citr/bidirection_no_vehicle_3v7_03"])
def test_real_recordings_make_scenes(data, name):
    scene = build_scene("recorded", 0, walks=read_walks(data / "trajectories" / name))
    assert len(scene.routes_m) > 1
    assert 5 < scene.duration_s < 150


def test_walks_are_read_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "walks.csv"
    path.write_text("Hall;;;\r\nID;Time (s);y_m;x_m\r\n7;0,5;2;1,5\r\n7;0;2;1\r\n;;;\r\n", "utf-8-sig")
    assert np.array_equal(read_walks(path), [[[0, 1, 2], [0.5, 1.5, 2]]])


@pytest.mark.parametrize(("scale", "words"), [(0.1, "Nobody"), (1000, "metres")])
def test_useless_walks_are_refused(scale, words):
    with pytest.raises(InputError, match=words):
        build_scene("recorded", 0, walks=[WALKS[0] * (1, scale, scale)])
