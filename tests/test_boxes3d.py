"""3D boxes from a 2D box and depth, against blocks whose place is known."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worlds import block, cast

from heeler import Box3d, ColourImage, Config, DepthImage, Intrinsics, Mount, Pose
from heeler.core.boxes3d import iou
from heeler.core.camera import Camera
from heeler.perception.ranging import Ranger

LENS, MOUNT, CONFIG = Intrinsics(120.0, 120.0, 79.5, 79.5), Mount(z_m=1.0), Config()
COLOUR = Camera.of(ColourImage(np.zeros((160, 160), np.uint8), LENS, mount=MOUNT), CONFIG.camera)
FLOOR = block(-20, 20, -20, 20, -1, 0)


def person(x_m, y_m):
    return [
        block(x_m - 0.11, x_m + 0.11, y_m - 0.23, y_m + 0.23, 0.85, 1.5),
        block(x_m - 0.09, x_m + 0.09, y_m - 0.08, y_m + 0.08, 1.5, 1.75),
        *(
            block(x_m - 0.08, x_m + 0.08, y_m + side - 0.07, y_m + side + 0.07, 0, 0.85)
            for side in (-0.12, 0.12)
        ),
    ]


def box_around(blocks, frame=Pose()):  # noqa: B008
    corners_m = np.array([corner for b in blocks for corner in itertools.product(*b.T)])
    corners_m[:, :2] = frame.to_parent(corners_m[:, :2])
    pixels_px = COLOUR.project(corners_m).clip(0, 159)
    return (*pixels_px.min(axis=0).tolist(), *np.ptp(pixels_px, axis=0).tolist())


def body(subject, others=(), mount=MOUNT, holes=0.0, frame=Pose()):  # noqa: B008
    """`frame` places the blocks before the robot."""
    rng, (rows, columns) = np.random.default_rng(0), np.mgrid[:160, :160].reshape(2, -1)
    rays = (
        np.column_stack([np.ones(len(rows)), (79.5 - columns) / 120, (79.5 - rows) / 120]) @ mount.rotation.T
    )
    rays[:, :2] = rays[:, :2] @ frame.rotation
    eye_m = np.append(frame.to_local(mount.position_m[:2]), mount.z_m)
    depths_m = (cast(eye_m, rays, [*subject, *others, FLOOR]) + rng.normal(0, 0.01, len(rays))).reshape(
        160, 160
    )
    depths_m[np.kron(rng.random((40, 40)) < holes, np.ones((4, 4), bool))] = 0
    return Ranger(COLOUR, [DepthImage(depths_m, LENS, mount=mount)], CONFIG).body(box_around(subject, frame))


@pytest.mark.parametrize(
    "trouble",
    [
        {},
        {"others": [block(3.2, 3.4, -5, 5, 0, 3)]},
        {"others": [block(2.0, 2.5, -1, 2, 0, 0.95)]},
        {"others": [block(1.8, 1.9, 0.25, 0.37, 0, 3)]},
        {"others": person(2.2, 0.6)},
        {"others": [*person(2.2, 0.1), block(3.3, 3.4, -5, 5, 0, 3)]},
        {"others": person(3.8, 0.75)},
        {"holes": 0.3},
        {"mount": Mount(y_m=-0.15, z_m=1.1, yaw_rad=0.1), "others": [block(4, 4.2, -5, 5, 0, 3)]},
    ],
    ids=["clear", "wall", "desk", "pillar", "passer-by", "both", "one behind", "holes", "unregistered"],
)
def test_finds_the_body(trouble):
    found = body(person(3.0, 0.5), **trouble)
    assert math.dist(found[:2], (3.0, 0.5)) < 0.12
    assert found.top_m == pytest.approx(1.75, abs=0.1)
    assert found.depth_m < 0.4 and found.width_m < 0.6


@pytest.mark.parametrize("yaw_rad", [-0.6, 0.0, 0.4])
def test_turns_with_the_body_before_a_slanted_wall(yaw_rad):
    found = body(person(0, 0), [block(0.3, 0.4, -2, 2, 0, 3)], frame=Pose(2.5, 0, yaw_rad))
    assert found.yaw_rad == pytest.approx(yaw_rad, abs=0.25)
    assert math.dist(found[:2], (2.5, 0)) < 0.1


def test_no_depth_gives_no_box():
    assert body(person(3, 0), holes=1.0) is None


BOXES = st.builds(Box3d, *[st.floats(-1, 1)] * 3, *[st.floats(0.2, 2)] * 3, st.floats(-3, 3))


@given(BOXES, BOXES)
def test_iou_agrees_with_counting_points(a, b):
    def holds(box, points_m):
        local_m = np.column_stack(
            [Pose(*box[:2], box.yaw_rad).to_local(points_m[:, :2]), points_m[:, 2] - box.z_m]
        )
        return (np.abs(local_m) <= np.array(box[3:6]) / 2).all(axis=1)

    in_a_m = np.random.default_rng(0).uniform(-0.5, 0.5, (20_000, 3)) * a[3:6] + (0, 0, a.z_m)
    in_a_m[:, :2] = Pose(*a[:2], a.yaw_rad).to_parent(in_a_m[:, :2])
    common_m3 = holds(b, in_a_m).mean() * math.prod(a[3:6])
    assert iou(a, b) == pytest.approx(
        common_m3 / (math.prod(a[3:6]) + math.prod(b[3:6]) - common_m3), abs=0.02
    )
