import json
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from worlds import Scripted

from heeler import Companion, Config, Pose, Twist
from heeler.evaluation.following import score_episode
from heeler.sim.base import Base, DriveModel
from heeler.sim.episode import run_episode
from heeler.sim.lidar import Lidar
from heeler.sim.scenarios import build_scene, furnished_hall
from heeler.sim.sensors import SightingCamera
from heeler.sim.world import World

RNG = np.random.default_rng
HALL = furnished_hall((10, 10), 0, RNG(0))


def test_the_base_answers_after_its_delay_and_lag():
    base = Base(
        Pose(), Config(robot={"max_linear_accel_mps2": 10.0}).robot, DriveModel(0.2, 0.3, 0.8), RNG(0)
    )
    speeds = [(base.drive(Twist(1.0, 0.0), 0.1), base.velocity.linear_mps)[1] for _ in range(100)]
    assert speeds[:2] == [0, 0]
    assert (speeds[4], speeds[-1]) == pytest.approx((0.8 * (1 - 1 / math.e), 0.8))
    assert 0.001 < math.hypot(base.odometry.x_m - base.pose.x_m, base.odometry.y_m) < 1


def test_lidar_sees_walls_and_two_legs():
    ranges = Lidar(noise_m=0).scan(Pose(5, 5, 0), HALL, np.array([[7.0, 5.1], [7.0, 4.9]]), RNG(0)).ranges_m
    assert ranges[[0, 180, 177, 183]] == pytest.approx([4.9, 4.9, 1.94, 1.94], abs=0.01)


def test_the_camera_misses_who_is_hidden_behind_or_beyond_a_wall():
    people = np.array([[7, 5], [9, 5.1], [3, 5], [8, 7], [11, 3]], dtype=float)
    camera = SightingCamera(noise_m=0, noise_per_m=0, miss_share=0, false_alarms_per_frame=0)
    seen = camera.look(Pose(5, 5, 0), HALL, people, RNG(0))
    assert [(s.x_m, s.y_m, s.label) for s in seen] == [(2, 0, "target"), (3, 2, None)]


def test_misses_and_false_alarms_come_at_their_rates():
    camera, rng = SightingCamera(miss_share=0.2, false_alarms_per_frame=0.1), RNG(0)
    labels = [
        s.label for _ in range(1000) for s in camera.look(Pose(5, 5, 0), HALL, np.array([[7.0, 5]]), rng)
    ]
    assert (labels.count("target"), labels.count(None)) == pytest.approx((800, 100), abs=35)


def test_a_seed_fixes_every_decision():
    def decisions(seed):
        episode = run_episode(replace(build_scene("crowd", seed), duration_s=5), Companion(), seed)
        return [moment.decision for moment in episode.moments]

    assert decisions(3) == decisions(3) != decisions(4)


def test_driving_blind_is_scored_as_a_collision():
    simulation = World(build_scene("empty", 0), Config().robot, 0)
    while not simulation.contact() and simulation.time_s < 60:
        simulation.drive(Twist(1.0, 0.0))
    assert simulation.contact() in ("hit_obstacle", "hit_person")


def test_standing_still_is_not_success():
    episode = run_episode(
        replace(build_scene("empty", 0), duration_s=15), Companion(controller=Scripted()), 0
    )
    assert score_episode(episode).outcome == "left_behind"


@pytest.mark.slow
def test_sim_command_scores_and_draws(heeler, tmp_path):
    scores = json.loads(heeler("sim", "empty", "--json", "--picture", "run.png").stdout)
    assert (scores["runs"], scores["success"], scores["collisions"]) == (1, 1.0, 0)
    assert np.array(Image.open(tmp_path / "run.png")).std() > 10


@pytest.mark.slow
def test_sim_on_a_real_map_hits_no_wall(heeler, data):
    result = heeler("sim", "empty", "--map", data / "maps/nav2/depot.yaml", "--json")
    assert json.loads(result.stdout)["hit_obstacle"] == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["moon"], "Choose from: empty"),
        (["hall", "--seeds", "5-2"], "--seeds"),
        (["hall", "--map", "gone.yaml"], "gone.yaml"),
        (["hall", "--config", "gone.toml"], "gone.toml"),
        (["hall", "--controller", "nobody:Here"], "nobody"),
        (["hall", "--picture", "run.txt"], ".png"),
        (["recorded"], "--walks"),
        (["doors", "--cheap"], "--people"),
    ],
)
def test_sim_names_the_mistake(refusal, arguments, words):
    assert words in refusal("sim", *arguments)
