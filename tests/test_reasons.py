"""The reason is true: a follower that is kept from its target says by what."""

import math

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from worlds import LONG, ROUND, Flaws, Rig, block

from heeler import Mount, Pose
from heeler.core.grid import OCCUPIED, Grid

CAMERA = Mount(x_m=0.1, z_m=0.8, pitch_rad=0.3)
HALF_WIDTH_M = 1.2
CORRIDOR = [block(-3, 9, y_m, y_m + 0.1) for y_m in (-HALF_WIDTH_M - 0.1, HALF_WIDTH_M)]
# The two kinds of missing floor are told apart by what little the camera shows of the far side.
REASONS = {
    "obstacle": {"obstacle"},
    "drop": {"drop_off", "no_floor"},
    "hole": {"no_floor"},
    "zone": {"no_go_zone"},
}


def barred(kind, at_m, robot, flaws):
    """A corridor that something shuts from wall to wall."""
    options = {
        "obstacle": {"blocks": [*CORRIDOR, block(at_m, at_m + 0.1, -2, 2, z1=0.5)]},
        "drop": {"camera": CAMERA, "floor_ends_m": at_m},
        "hole": {"camera": CAMERA, "dark": [block(at_m, at_m + 1.5, -2, 2, -0.01, 0.01)]},
        "zone": {},
    }[kind]
    rig = Rig(**({"blocks": CORRIDOR} | options), robot=robot, flaws=flaws, controller=None)
    if kind == "zone":
        cells = np.full((80, 10), OCCUPIED, np.int8)
        rig.companion.use_maps(no_go=Grid(cells, 0.05, Pose(at_m, -2.0)))
    return rig


@pytest.mark.slow
@pytest.mark.parametrize("kind", REASONS)
@settings(max_examples=5, phases=[Phase.generate])
@given(st.floats(2, 3), st.floats(-0.8, 0.8), st.sampled_from([ROUND, LONG]), st.integers(0, 9999))
def test_it_never_says_following_while_something_holds_it(kind, at_m, aside_m, robot, seed):
    rig = barred(kind, at_m, robot, Flaws.drawn(seed))
    target_m = (at_m + 3.5, aside_m)
    rig.run(3, target_m=target_m, map_from_odom=Pose())
    decisions = [rig.run(0.1, target_m=target_m, map_from_odom=Pose()) for _ in range(70)]
    assert rig.base.pose.x_m < at_m and math.dist(rig.base.pose[:2], target_m) > 3
    said = [str(d.reason) for d in decisions if abs(d.linear_mps) <= 0.1]
    assert said
    assert "following" not in said
    assert sum(reason in REASONS[kind] for reason in said) > 0.7 * len(said), said


def test_it_blames_nothing_beside_a_free_way():
    rig = Rig(CORRIDOR, controller=None)
    rig.base.pose = Pose(0.0, 0.6, -0.3)
    assert {rig.run(0.1, target_m=(5.0, 0.0)).reason for _ in range(100)} == {"following"}
    assert rig.base.pose.x_m > 3
