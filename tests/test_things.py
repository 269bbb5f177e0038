"""Following what is not a person."""

import importlib.util
import itertools
import json
import math

import numpy as np
import pytest
from conftest import absent
from test_boxes3d import COLOUR, FLOOR, LENS, MOUNT, box_around
from worlds import Scripted, block, cast

from heeler import (
    ColourImage,
    Companion,
    Config,
    ConfigError,
    DepthImage,
    Detections,
    Observation,
    Odometry,
    OnnxDetector,
    Pose,
    Scan,
    Sighting,
    Twist,
)
from heeler.core.camera import Camera
from heeler.core.grid import cast_at_circles
from heeler.perception.thing_ranging import ThingRanger
from heeler.sim.rendered.carts import LENGTH_M, CartWorld
from heeler.sim.scenarios import build_scene

SIZED = {"target_class": "cart", "target_height_m": 0.5, "target_width_m": 0.6}
UNSIZED = {"target_class": "cart"}
BY_COLOUR = '''
import cv2
import numpy as np
from heeler import Detections

class ByColour:
    """Finds the simulated carts' blue frames, with no training."""

    def __init__(self, config):
        self.has_cheap_crops = False

    def detect(self, image, region=None):
        is_blue = cv2.inRange(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), (110, 225, 90), (118, 255, 255))
        parts = cv2.connectedComponentsWithStats(cv2.dilate(is_blue, np.ones((3, 3))))[2][1:]
        found = parts[parts[:, 4] > 40, :4]
        return Detections(found, np.full(len(found), 0.9))
'''


class Blind:
    def detect(self, image, region=None):
        return Detections(np.empty((0, 4)), np.empty(0))


def cart(x_m, y_m, height_m=0.5):
    return [block(x_m - 0.3, x_m + 0.3, y_m - 0.3, y_m + 0.3, 0, height_m)]


def depth_of(blocks):
    rays = COLOUR.rays(np.mgrid[:160, :160].reshape(2, -1)[::-1].T.astype(float))
    return DepthImage(cast(MOUNT.position_m, rays, [*blocks, FLOOR]).reshape(160, 160), LENS, mount=MOUNT)


@pytest.mark.parametrize("place_m", [(1.4, 0.0), (2.5, 0.6), (4.0, -1.0)])
@pytest.mark.parametrize(
    ("perception", "has_depth"), list(itertools.product([SIZED, UNSIZED], [True, False]))
)
def test_a_low_wide_thing_is_placed_at_its_middle(place_m, perception, has_depth):
    ranger = ThingRanger(COLOUR, [depth_of(cart(*place_m))] * has_depth, Config(perception=perception))
    sighting = ranger.locate(box := box_around(cart(*place_m)))
    assert math.dist((sighting.x_m, sighting.y_m), place_m) < 0.05 + 0.08 * math.hypot(*place_m)
    assert ranger.could_be_target(box)


def test_with_no_floor_only_its_size_can_range_it():
    camera, box = (
        Camera.of(ColourImage(np.zeros((160, 160), np.uint8), LENS), Config().camera),
        (68, 70, 24, 20),
    )
    assert ThingRanger(camera, [], Config(perception=SIZED)).locate(box).x_m == pytest.approx(3.3, abs=0.1)
    assert math.isnan(ThingRanger(camera, [], Config(perception=UNSIZED)).locate(box).x_m)


def test_something_of_a_persons_height_is_not_taken_for_it():
    assert not ThingRanger(COLOUR, [], Config(perception=SIZED)).could_be_target(box_around(cart(3, 0, 1.8)))


def test_legs_are_given_room_but_never_carry_the_target_off():
    companion, bearings_rad = Companion(Config(perception=SIZED), detector=Blind()), np.linspace(-1, 1, 240)
    companion.follow("cart")
    for tick in range(60):  # Someone walks off from where the cart was last seen.
        legs_m = np.array([[2 + 0.06 * tick, side_m] for side_m in (0.1, -0.1)])
        scan = Scan(cast_at_circles(legs_m, 0.06, bearings_rad), -1.0, 2 / 239, 8.0)
        sightings = [Sighting(2.0, 0.0, "cart")] * (tick < 5)
        decision = companion.step(Observation(tick / 10, Odometry(), scan, sightings=sightings))
        if tick == 20:
            assert decision.target_state == "hidden"
            assert [round(person.x_m, 1) for person in decision.people if person.track_id < 0] == [3.2]
    assert decision.target_state == "lost"


def test_the_lidar_carries_on_a_cart_that_has_left_the_picture_but_finds_none():
    scene = build_scene("doors", 0)
    simulation = CartWorld(scene, Config().robot, 0)
    companion = Companion(Config(perception=SIZED | {"target_width_m": 0.5}), detector=Blind())
    companion.follow("cart")
    for tick in range(20):
        now, place_m = simulation.observe(), scene.start.to_local(simulation.walkers.positions_m[0])
        sightings = [Sighting(*place_m, "cart")] * (5 <= tick < 8)
        decision = companion.step(Observation(now.time_s, now.odometry, now.scan, sightings=sightings))
        assert sum(person.track_id > 0 for person in decision.people) == (tick >= 5)
        simulation.drive(Twist(0, 0))
    assert decision.target_state == "tracking"
    assert math.dist((decision.target.x_m, decision.target.y_m), place_m) < 0.15


def test_the_guard_stops_short_of_the_cart_whatever_the_controller_asks():
    scene = build_scene("turn-back", 0)
    scene.routes_m[0], scene.pauses[:] = scene.start.to_parent(np.array([[2.5, 0.0]])), []
    simulation = CartWorld(scene, Config().robot, 0)
    companion = Companion(Config(perception=SIZED), controller=Scripted(1.0, 0.0), detector=Blind())
    companion.follow("cart")
    for _ in range(80):
        now = simulation.observe()
        far = [Sighting(9.0, 0.0, "cart")]  # As if it were badly ranged.
        decision = companion.step(Observation(now.time_s, now.odometry, now.scan, sightings=far))
        simulation.drive(Twist(decision.linear_mps, decision.angular_radps))
        assert simulation.contact() is None
    room_m = math.dist(simulation.base.pose[:2], simulation.walkers.positions_m[0]) - LENGTH_M / 2 - 0.25
    assert 0 < room_m < 0.2
    simulation.base.pose = simulation.base.pose.compose(Pose(room_m + 0.02, 0, 0))
    assert simulation.contact()


def test_the_class_comes_from_the_settings_or_the_detector(tmp_path, train_extra):
    import exports

    model = str(exports.yolo8(tmp_path / "a.onnx", names=exports.NAMES))
    by_settings = Companion(Config(perception={"detector": model, "target_class": "1"}))
    by_detector = Companion(detector=OnnxDetector(model, class_name="cart"))
    for companion in (by_settings, by_detector):
        assert companion.config.perception.target_class == "cart"
        with pytest.raises(ConfigError, match="Only people"):
            companion.find()
    with pytest.raises(ConfigError, match="finds 'person'"):
        Companion(Config(perception=SIZED), detector=OnnxDetector(model))


def test_track_takes_a_class_of_a_yolo_export(heeler, tmp_path, train_extra):
    import cv2
    import exports

    (tmp_path / "frames").mkdir()
    for frame in range(12):
        image = cv2.rectangle(
            np.full((240, 320, 3), 90, np.uint8), (20 + 8 * frame, 150, 90, 40), (0, 0, 255), -1
        )
        cv2.imwrite(str(tmp_path / f"frames/{frame}.png"), image)
    model = exports.yolo8(tmp_path / "a.onnx", names=exports.NAMES)
    said = heeler("track", "frames", "--detector", model, "--class", "cart", "--size", "0.4,0.9").stderr
    assert "most prominent cart" in said
    last = (tmp_path / "boxes.csv").read_text().splitlines()[-1].split(",")
    assert [*map(float, last[2:6])] == pytest.approx([108, 150, 90, 40], abs=6)


@pytest.mark.slow
def test_pixels_drive_the_wheels_after_a_cart_among_people(heeler, data, tmp_path):
    if not importlib.util.find_spec("mujoco"):
        absent("needs the sim3d extra")
    (tmp_path / "blue.py").write_text(BY_COLOUR)
    options = "--people", data / "human_mesh", "--cart", "--detector", "blue:ByColour", "--class", "cart"
    scores = json.loads(heeler("sim", "doors", *options, "--cheap", "--json").stdout)
    assert (scores["collisions"], scores["followed_stranger"]) == (0, 0)
    assert scores["tracking_share"] > 0.5
