"""`heeler replay` on real bags."""

import csv
import math
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from itertools import islice

import cv2
import numpy as np
import pytest

from heeler import Companion, InputError
from heeler.io.overhead import TARGET
from heeler.io.ros.bags import open_bag

NEATO = "bags/ros2_db3_neato_follow_a"
OUTDOOR = "laser/following_outdoor"
WHOLE_BAGS = (
    "bags/ros1_tilt_laser/tilt_laser.bag",
    f"{NEATO}/person_follower_demo_0.db3",
    "bags/ros2_mcap_rgbd_walk/ros2_mcap_rgbd_walk.mcap",
)


@pytest.fixture
def replay(heeler, data, tmp_path):
    def run(bag, *options):
        result = heeler("replay", data / bag, *options)
        assert result.returncode == 0, result.stderr
        with (tmp_path / "decisions.csv").open() as file:
            rows = list(csv.DictReader(file))
        places_m = [[float(row[f"target_{axis}_m"] or "nan") for axis in "xy"] for row in rows]
        return rows, np.array(places_m), result.stderr

    return run


@pytest.mark.slow
def test_the_walker_is_followed_out_and_back_and_nobody_else(replay, tmp_path):
    rows, places_m, _ = replay("bags/ros2_mcap_rgbd_walk", "--picture", "tracks.mp4")
    assert {(row["reason"], row["linear_mps"], row["angular_radps"]) for row in rows} == {
        ("no_odometry", "0.0", "0.0")
    }
    seen = np.flatnonzero(np.isfinite(places_m[:, 0]))
    ranges_m = np.hypot(*places_m[seen].T)
    assert len(seen) >= 27 and ranges_m[0] < 1.5 and 4.6 < ranges_m.max() < 5.8 and ranges_m[-1] < 2.2
    assert (np.linalg.norm(np.diff(places_m[seen], axis=0), axis=1) < 0.6 * np.diff(seen)).all()
    # The aisle runs to the left. The seated people, and the one who comes at the end, are right of it.
    assert (places_m[seen, 1] > 0.3 * places_m[seen, 0] - 0.5).all() and seen[-1] <= 33
    assert cv2.VideoCapture(str(tmp_path / "tracks.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == pytest.approx(
        93, abs=2
    )


@pytest.mark.slow
@pytest.mark.parametrize(("first", "gone", "end"), [(0, 1850, 2702), (2702, 3840, 3871), (3871, 7170, 7170)])
def test_follows_the_outdoor_walker_by_lidar_and_nobody_after(replay, data, first, gone, end):
    walk = np.load(data / OUTDOOR / "person_following_outdoor_1.npz")
    scans, labels_m, times_s = walk["label_scan"], walk["label_xy"], walk["t"]
    x_m, y_m = labels_m[scans == first][0]
    with open_bag(data / OUTDOOR) as bag:
        start_s = max(times_s[first] - bag.start_s - 0.01, 0)
    _, places_m, _ = replay(OUTDOOR, f"--target={x_m},{y_m}", "--start-s", start_s)
    assert len(places_m) == len(times_s) - first
    within = (scans >= first) & (scans < end)
    errors_m = np.linalg.norm(places_m[scans[within] - first] - labels_m[within], axis=1)
    assert (errors_m < 0.4).mean() >= 0.99 and np.nanmean(errors_m) < 0.09
    assert np.isnan(places_m[gone - first :]).all()


@pytest.mark.slow
def test_a_real_robots_bag_gives_commands_and_a_picture(replay, tmp_path):
    rows, places_m, said = replay(NEATO, "--picture", "tracks.png")
    assert "scan from /scan, odometry from /odom" in said and "/stable_scan" in said
    assert len(rows) == 189 and np.isfinite(places_m[:, 0]).sum() > 60
    assert any(float(row["angular_radps"]) for row in rows)
    assert (cv2.imread(str(tmp_path / "tracks.png")) == TARGET).all(axis=2).sum() > 100


@pytest.mark.parametrize(
    ("bag", "roles"),
    [
        ("bags/ros1_camera_info", "colour"),
        ("bags/ros1_realsense_rgbd", "colour depth"),
        ("bags/ros1_spot_images/raw.bag", "colour depth"),
        ("bags/ros1_spot_images/compressed.bag", "colour depth"),
        ("bags/ros1_tilt_laser", "scan"),
        (f"{NEATO}/person_follower_demo_0.db3", "scan odometry"),
        (f"{NEATO}/metadata.yaml", "scan odometry"),
        ("bags/ros2_mcap_rgbd_walk/ros2_mcap_rgbd_walk.mcap", "colour depth"),
        ("laser/leg_tracker/negative_2.bag", "scan"),
        ("laser/leg_tracker/positive_5.bag", "scan"),
        ("laser/leg_tracker/positive_2_extracted.bag", "scan"),
        ("laser/leg_tracker/demo_stationary_simple_environment.bag", "scan"),
    ],
)
def test_bags_open_and_run(data, bag, roles):
    companion = Companion()
    companion.follow()
    with open_bag(data / bag) as opened:
        assert list(opened.topics) == roles.split()
        observations = list(islice(opened.observations(), 10))
    assert all(math.isfinite(companion.step(observation).linear_mps) for observation in observations)
    assert getattr(observations[-1], roles.split()[0]) is not None


@pytest.mark.parametrize(
    ("bag", "words"),
    [
        ("ros1_bz2_turtlesim", "needs a LaserScan"),
        ("ros2_mcap_turtlesim", "only Pose, Twist"),
        ("ros1_wrench", "only WrenchStamped"),
        ("ros1_spot_images/compressedDepth.bag", "only depth"),
        ("ros1_spot_images", "Name one: compressed.bag"),
        ("nothing", "no such file"),
    ],
)
def test_says_what_is_missing(data, bag, words):
    with pytest.raises(InputError, match=words), open_bag(data / "bags" / bag):
        pass


def arrivals(path):
    with open_bag(path, needs_people=False) as bag:
        found = [(role, time_s) for role, _, time_s in bag.messages()]
        return found, " ".join(bag.remarks())


@pytest.mark.parametrize("name", WHOLE_BAGS)
def test_a_cut_off_bag_yields_what_is_there_and_says_so(data, tmp_path, name):
    content, path = (data / name).read_bytes(), tmp_path / f"cut{(data / name).suffix.upper()}"
    path.write_bytes(content)
    whole, remarks = arrivals(path)
    assert not remarks
    for share in (0.3, 0.9):
        path.write_bytes(content[: int(share * len(content))])
        found, remarks = arrivals(path)
        assert set(found) < set(whole) and len(found) / len(whole) == pytest.approx(share, abs=0.06)
        assert "cut off" in remarks and "Skipped" not in remarks


def test_the_parts_of_a_killed_recorders_bag_are_read_in_turn(data, tmp_path):
    content = (data / WHOLE_BAGS[2]).read_bytes()
    (tmp_path / "walk_0.mcap").write_bytes(content)
    (tmp_path / "walk_1.mcap").write_bytes(content[: len(content) // 2])
    first, both = arrivals(tmp_path / "walk_0.mcap")[0], arrivals(tmp_path)[0]
    assert set(both[: len(first)]) == set(first) and len(both) > 1.4 * len(first)


def test_a_renamed_file_is_not_called_damaged(data, tmp_path):
    shutil.copyfile(data / NEATO / "metadata.yaml", tmp_path / "metadata.yaml")
    shutil.copyfile(data / NEATO / "person_follower_demo_0.db3", tmp_path / "renamed.db3")
    assert arrivals(tmp_path) == arrivals(data / NEATO)


def test_a_bag_with_no_message_left_is_named_and_the_old_output_kept(refusal, data, tmp_path):
    (tmp_path / "cut.bag").write_bytes((data / WHOLE_BAGS[0]).read_bytes()[:4200])
    (tmp_path / "decisions.csv").write_text("kept")
    assert "cut.bag" in refusal("replay", "cut.bag")
    assert (tmp_path / "decisions.csv").read_text() == "kept"


def test_messages_and_topics_that_cannot_be_decoded_are_skipped(data, tmp_path):
    path = shutil.copyfile(data / NEATO / "person_follower_demo_0.db3", tmp_path / "spoilt.db3")
    spoil = "UPDATE messages SET data = x'000100' WHERE topic_id = (SELECT id FROM topics WHERE name = ?)"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(spoil, ["/odom"])
        spoilt = database.execute(spoil + " AND id % 3 = 0", ["/scan"]).rowcount
    with open_bag(path) as bag:
        assert sum(1 for _ in bag.observations()) == 189 - spoilt < 189
        assert bag.skipped == {"/odom": 189, "/scan": spoilt}


@pytest.mark.slow
def test_memory_does_not_grow_with_the_bag(data):
    companion, used = Companion(), []
    with open_bag(data / OUTDOOR) as bag:
        tracemalloc.start()
        for tick, observation in enumerate(islice(bag.observations(), 3000)):
            companion.step(observation)
            if tick % 500 == 499:
                used.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert max(used) - used[0] < 1_000_000  # The scans alone are 2.5 MB.
