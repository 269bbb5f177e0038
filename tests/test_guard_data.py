"""The guard and its inputs: limits, staleness and nonsense."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from worlds import LENS, Scripted, open_scan, started, tick

from heeler import Companion, DepthImage, Mount, Observation, Odometry, Reason, Scan, Sighting, Twist


def moving(**sections):
    companion = started(1.0, 0.0, **sections)
    assert [tick(companion, step / 10) for step in range(11)][-1].linear_mps == pytest.approx(1.0)
    return companion


def is_halted(decision, reason):
    return (decision.linear_mps, decision.angular_radps, decision.reason) == (0, 0, reason)


def test_stands_until_told_and_stops_at_the_next_tick():
    assert is_halted(tick(Companion(controller=Scripted(1, 1)), 0.0), Reason.NOT_STARTED)
    companion = moving()
    companion.stop()
    assert is_halted(tick(companion, 1.1), Reason.NOT_STARTED)


@pytest.mark.parametrize(
    ("readings", "reason"),
    [
        ({"odometry": None}, Reason.NO_ODOMETRY),
        ({"odometry": Odometry(x_m=math.nan)}, Reason.BAD_ODOMETRY),
        ({"odometry": Odometry(linear_mps=math.inf)}, Reason.BAD_ODOMETRY),
        ({"scan": open_scan(math.nan)}, Reason.BAD_SCAN),
        ({"scan": open_scan(0.0)}, Reason.BAD_SCAN),
        ({"scan": Scan([], 0.0, 0.1, 8.0)}, Reason.BAD_SCAN),
        ({"scan": Scan([3.0], math.nan, 0.1, 8.0)}, Reason.BAD_SCAN),
        ({"depth": DepthImage(np.zeros((48, 64)), mount=Mount(z_m=0.5))}, Reason.BAD_DEPTH),
        ({"bumper": True}, Reason.BUMPER),
        ({"cliff": True}, Reason.CLIFF),
    ],
)
def test_halts_at_once_and_says_why(readings, reason):
    assert is_halted(tick(moving(), 1.1, **readings), reason)


@pytest.mark.parametrize(
    ("readings", "reason"),
    [
        ({"scan": None}, Reason.STALE_SCAN),
        ({"scan": open_scan(stamp_s=1.0)}, Reason.STALE_SCAN),
        ({"scan": open_scan(stamp_s=131.0)}, Reason.STALE_SCAN),
        ({"scan": open_scan(stamp_s=math.nan)}, Reason.STALE_SCAN),
        ({"odometry": Odometry(stamp_s=1.0)}, Reason.STALE_ODOMETRY),
    ],
)
def test_halts_after_three_tenths_of_a_second_and_recovers(readings, reason):
    companion = moving()
    assert tick(companion, 1.3, **readings).linear_mps > 0
    assert is_halted(tick(companion, 1.31, **readings), reason)
    assert tick(companion, 1.4).linear_mps > 0


def test_a_slow_sensor_gets_more_time_and_less_speed():
    companion = started(1.0, 0.0)
    decisions = [tick(companion, step / 10, scan=open_scan(stamp_s=step // 5 / 2)) for step in range(41)]
    assert {decision.reason for decision in decisions[10:]} == {Reason.SLOW_SENSOR}
    assert decisions[-1].linear_mps == pytest.approx(0.3 / 1.25)
    assert tick(companion, 5.2, scan=None).linear_mps > 0
    assert is_halted(tick(companion, 5.3, scan=None), Reason.STALE_SCAN)


def test_each_of_several_lidars_is_needed():
    companion, front, rear = started(1.0, 0.0), open_scan(sensor="front"), open_scan(sensor="rear")
    assert tick(companion, 0.0, scan=[front, rear]).linear_mps > 0
    assert is_halted(tick(companion, 0.4, scan=[front]), Reason.STALE_SCAN)


def test_without_a_range_sensor_it_tracks_but_drives_only_if_allowed():
    decision = tick(started(1.0, 0.0), 0.0, scan=None)
    assert is_halted(decision, Reason.NO_RANGE_SENSOR)
    assert decision.target.x_m == pytest.approx(4.0)
    assert tick(started(1.0, 0.0, guard={"drive_without_range_sensor": True}), 0.0, scan=None).linear_mps > 0


def test_depth_without_a_height_is_not_trusted():
    depth = DepthImage(np.full((120, 160), 5.0), LENS)
    assert is_halted(tick(started(1.0, 0.0), 0.0, scan=None, depth=depth), Reason.NO_DEPTH_MOUNT)


def test_bad_commands_and_bad_clocks_halt_it():
    assert is_halted(tick(started(math.nan, 0.0), 0.0), Reason.BAD_COMMAND)
    companion = moving()
    assert is_halted(tick(companion, math.nan), Reason.BAD_TIME)
    assert is_halted(tick(companion, 0.2), Reason.BAD_TIME)
    assert tick(companion, 0.3).linear_mps > 0


def test_ranges_mean_what_ros_says():
    def forward_mps(value, **sections):
        ranges = np.full(360, 6.0)
        ranges[140:220] = value
        companion = started(1.0, 0.0, **sections)
        return [tick(companion, i / 10, scan=Scan(ranges, -math.pi, math.tau / 360, 8.0)) for i in range(9)][
            -1
        ].linear_mps

    assert forward_mps(math.inf) > 0.8
    assert forward_mps(-math.inf) == 0
    assert forward_mps(math.nan) < 0.1
    assert forward_mps(0.0) < 0.1
    assert forward_mps(0.0, guard={"zero_range_is_clear": True}) > 0.8


@pytest.mark.parametrize(
    ("angle_min_rad", "sign", "mount"),
    [(0.0, 1, None), (math.pi, -1, None), (0.0, 1, Mount(roll_rad=math.pi, yaw_rad=math.pi))],
    ids=["upright", "negative step", "upside down and backwards"],
)
def test_an_obstacle_is_placed_by_the_whole_mount(angle_min_rad, sign, mount):
    ranges = np.full(360, 6.0)
    ranges[(40 if sign > 0 and not mount else 140) + np.arange(-15, 15)] = 0.42  # Ahead and to the left.
    scan = Scan(ranges, angle_min_rad, sign * math.tau / 360, 8.0, mount=mount)
    left, right = started(0.5, 1.5), started(0.5, -1.5)
    left_mps, right_mps = (
        [tick(c, i / 10, scan=scan) for i in range(12)][-1].linear_mps for c in (left, right)
    )
    assert right_mps > 1.2 * left_mps


def test_its_own_posts_are_ignored_but_a_new_touch_is_not():
    ranges, companion = np.full(360, 6.0), started(0.3, 0.0)
    for post in (45, 135, 225, 315):
        ranges[post - 3 : post + 3] = 0.15
    assert [tick(companion, i / 10, scan=Scan(ranges, -math.pi, math.tau / 360, 8.0)) for i in range(5)][
        -1
    ].linear_mps == 0.3
    ranges[175:185] = 0.2
    assert is_halted(tick(companion, 0.5, scan=Scan(ranges, -math.pi, math.tau / 360, 8.0)), Reason.OBSTACLE)


@pytest.mark.slow
@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(-9, 9), st.floats(0.0, 0.25)), min_size=2, max_size=30))
def test_keeps_acceleration_limits(script):
    companion, time_s = started(), 0.0
    last = tick(companion, time_s)
    for linear, angular, step_s in script:
        companion.controller.wanted, time_s = Twist(linear, angular), time_s + step_s
        decision = tick(companion, time_s)
        assert abs(decision.linear_mps - last.linear_mps) <= 1.0 * step_s + 1e-9
        assert abs(decision.angular_radps - last.angular_radps) <= 2.5 * step_s + 1e-9
        last = decision


anything = st.floats(-2, 8) | st.floats()
stamps = st.none() | anything
mounts = st.none() | st.builds(Mount, *[st.floats(-3, 3)] * 6)
scans = st.builds(
    Scan, arrays(float, st.integers(0, 40), elements=anything), *[anything] * 4, stamp_s=stamps, mount=mounts
)
depths = st.builds(
    DepthImage,
    arrays(float, st.tuples(st.integers(0, 6), st.integers(0, 6)), elements=anything),
    mount=mounts,
)
sightings = st.builds(
    Sighting,
    anything,
    anything,
    st.sampled_from([None, "alice", "bob"]),
    st.none() | arrays(float, (2, 2), elements=anything),
    stamp_s=stamps,
)
changes = st.fixed_dictionaries(
    {},
    optional={
        "time_s": anything,
        "odometry": st.none() | st.builds(Odometry, *[anything] * 5, stamp_s=stamps),
        "scan": st.none() | scans,
        "depth": depths,
        "sightings": st.none() | st.lists(sightings, max_size=3),
        "bumper": st.booleans(),
        "wanted": st.tuples(anything, anything),
    },
)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.lists(changes | st.just({}), min_size=5, max_size=20), st.booleans())
def test_any_input_gives_a_finite_command_within_limits(script, uses_pid):
    companion = Companion(controller=None if uses_pid else Scripted())
    companion.follow("alice")
    for step, change in enumerate(script):
        usual = vars(Observation(step / 10, Odometry(), open_scan(), [Sighting(4.0, 0.0, "alice")]))
        readings = usual | {"wanted": (5.0, 5.0)} | change
        companion.controller.wanted = Twist(*readings.pop("wanted"))
        decision = companion.step(Observation(**readings))
        assert -0.3 <= decision.linear_mps <= 1.0
        assert abs(decision.angular_radps) <= 1.5


def test_uneven_ticks_do_not_weaken_braking():
    companion = moving()
    companion.controller.wanted = Twist()
    times_s = 1.0 + np.cumsum([0.001, 0.001, 0.098] * 5)
    assert [tick(companion, time_s) for time_s in times_s][-1].linear_mps == pytest.approx(0.5)
