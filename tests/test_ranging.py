"""People from one camera: range without depth, the ground-plane check, faces, motion and profiles."""

import math

import cv2
import numpy as np
import pytest
from test_boxes3d import COLOUR, CONFIG, FLOOR, LENS, MOUNT, box_around, person
from worlds import block, cast

from heeler import (
    ColourImage,
    Companion,
    Config,
    ConfigError,
    DepthImage,
    Detections,
    InputError,
    Intrinsics,
    Observation,
    Odometry,
)
from heeler.perception.ranging import Ranger

KINECT = Intrinsics(527.3, 527.3, 319.5, 239.5)


class Blind:
    def detect(self, image, region=None):
        return Detections(np.empty((0, 4)), np.empty(0))


def still(data, name):
    folder = data / "rgbd" / "jaimez_vosf" / name
    depths_m = cv2.imread(str(folder / "depth0.png"), cv2.IMREAD_UNCHANGED) / np.float32(5000)
    return {
        "colour": ColourImage(cv2.imread(str(folder / "color0.png")), KINECT),
        "depth": DepthImage(depths_m, KINECT),
    }


def show(companion, start_s=0.0, ticks=4, **readings):
    return [companion.step(Observation(start_s + k / 10, Odometry(), **readings)) for k in range(ticks)][-1]


@pytest.mark.parametrize("place_m", [(1.8, 0.0), (3.0, 1.0), (6.0, -2.0)])
def test_ranges_without_depth_within_its_stated_error(place_m):
    sighting = Ranger(COLOUR, [], CONFIG).locate(box_around(person(*place_m)))
    miss_m = np.subtract((sighting.x_m, sighting.y_m), place_m)
    assert math.hypot(*miss_m) < 0.1 * math.hypot(*place_m)
    assert miss_m @ np.linalg.solve(sighting.covariance_m2, miss_m) < 6


@pytest.mark.parametrize(
    ("low_m", "high_m", "fits"),
    [(0, 1.9, True), (0, 1.0, True), (0, 0.3, False), (0, 3.4, False), (1.4, 2.1, False)],
)
def test_the_ground_plane_check(low_m, high_m, fits):
    box = box_around([block(4, 4.05, -0.1, 0.1, low_m, high_m)])
    assert Ranger(COLOUR, [], CONFIG).fits_a_person(box) is fits


@pytest.mark.parametrize(("linear_mps", "asked", "people"), [(0.0, True, 1), (0.3, True, 0), (0.0, False, 0)])
def test_motion_counts_on_demand_while_the_robot_stands(linear_mps, asked, people):
    companion = Companion(detector=Blind())
    companion.use_cues(motion=asked)
    for tick in range(5):
        pixels = np.full((160, 160), 200, np.uint8)
        x, y, w, h = map(round, box_around(person(3, 0.1 * tick)))
        pixels[y : y + h, x : x + w] = np.random.default_rng(tick).integers(0, 200, (h, w))
        image = ColourImage(pixels, LENS, mount=MOUNT)
        decision = companion.step(Observation(tick / 10, Odometry(linear_mps=linear_mps), colour=image))
    assert [math.dist((p.x_m, p.y_m), (3, 0.4)) < 0.4 for p in decision.people] == [True] * people


def test_a_face_finds_whom_the_detector_misses_and_adds_nobody_twice(data):
    readings, with_faces = still(data, "person_standing"), Config(people={"faces": True})
    assert not show(Companion(detector=Blind()), **readings).people
    [by_face] = show(Companion(with_faces, detector=Blind()), **readings).people
    [by_both] = show(Companion(with_faces), **readings).people
    assert math.dist((by_face.x_m, by_face.y_m), (by_both.x_m, by_both.y_m)) < 0.25


def test_a_saved_profile_names_the_person_another_day(data, tmp_path):
    config, readings = Config(tracker={"profiles_folder": str(tmp_path)}), still(data, "person_standing")
    today, tomorrow = Companion(config), Companion(config)
    with pytest.raises(ConfigError, match="nobody to save"):
        today.save_profile("alice")
    today.follow()
    chosen = show(today, **readings).target
    today.save_profile("alice")
    tomorrow.follow("alice")
    assert show(tomorrow, ticks=20, **still(data, "robot")).target is None
    found = show(tomorrow, 2.0, 20, **readings).target
    assert (found.label, found.x_m) == ("alice", pytest.approx(chosen.x_m, abs=0.1))
    (tmp_path / "alice.npz").write_bytes(b"damaged")
    with pytest.raises(InputError, match="alice"):
        tomorrow.follow("alice")


@pytest.mark.parametrize("silent_share", [1.0, 0.75])
def test_someone_who_returns_no_depth_is_not_put_on_the_wall_behind(silent_share):
    body = person(1.8, 0.0)
    box = box_around(body)
    rows, columns = np.mgrid[:160, :160].reshape(2, -1)
    rays = COLOUR.rays(np.column_stack([columns, rows]).astype(float))
    to_them_m, to_room_m = (
        cast(MOUNT.position_m, rays, things) for things in (body, [FLOOR, block(4, 4.1, -5, 5, 0, 4)])
    )
    is_silent = np.isfinite(to_them_m) & (rows >= box[1] + (1 - silent_share) * box[3])
    depths_m = np.where(is_silent, 0, np.minimum(to_them_m, to_room_m))
    depth = DepthImage(depths_m.reshape(160, 160), LENS, mount=MOUNT)
    sighting = Ranger(COLOUR, [depth], CONFIG).locate(box)
    assert (sighting.x_m, sighting.y_m) == pytest.approx((1.8, 0.0), abs=0.25)
