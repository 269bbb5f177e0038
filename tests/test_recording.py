"""Recordings: exact, private, and readable after a crash."""

import errno
import math
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from heeler import (
    Box3d,
    ColourImage,
    Companion,
    Config,
    ConfigError,
    DepthImage,
    Force,
    InputError,
    Mount,
    Observation,
    Odometry,
    Pose,
    Scan,
    Sighting,
    Twist,
)
from heeler.cli.replay_sources import Wishes, replaying
from heeler.core.grid import OCCUPIED, Grid
from heeler.io.recording import recorder as recorder_module
from heeler.io.recording.playback import open_recording
from heeler.io.recording.recorder import Recorder
from heeler.io.recording.writer import TickWriter
from heeler.io.ros.bags import open_bag
from heeler.sim.demo.world import DemoWorld
from heeler.sim.find.flat import small_flat
from heeler.sim.find.trial import HomeWorld, draw_case, simulated
from heeler.sim.scenarios import build_scene
from heeler.sim.world import World
from heeler.tracking.visual.profiles import Profiles

AS_RECORDED = Wishes(None, None, None, None, None, None, 0.0, {}, {})


def record_walk(path, config, ticks=60):
    """A walk with a change of gap, a spell under the joystick and a stop."""
    simulation, companion = World(build_scene("hall", 5), config.robot, 5), Companion(config)
    orders = {
        3: lambda: companion.follow("target"),
        30: lambda: companion.keep(gap_m=1.0),
        55: companion.stop,
    }
    decisions = []
    with Recorder(path, config) as recorder:
        for tick in range(ticks):
            orders.get(tick, lambda: None)()
            companion.controller.may_learn = may_learn = not 10 < tick < 20
            observation = simulation.observe()
            decisions.append(decision := companion.step(observation))
            recorder.add(observation, decision, None, may_learn)
            simulation.drive(Twist(decision.linear_mps, decision.angular_radps))
    return companion, decisions


def record(path, *observations, ignore=None):
    with Recorder(path, Config()) as recorder:
        recorder.use_maps({"ignore": ignore}, {})
        for observation in observations:
            recorder.add(observation, None, ignore)
    assert recorder.fault is None
    with open_recording(path) as recording:
        return list(recording.ticks())


def replayed(path, **wishes):
    with replaying(path, AS_RECORDED._replace(**wishes)) as source:
        return [decision for _, decision, _ in source.ticks()], " ".join(source.remarks())


def everything(time_s=5.0):
    rng = np.random.default_rng(0)
    return Observation(
        time_s,
        Odometry(0.0, 0.0, 0.0, stamp_s=time_s - 0.01),
        Scan(rng.uniform(4, 7, 360).astype(np.float32), -math.pi, math.tau / 360, 8.0, mount=Mount(z_m=0.2)),
        [
            Sighting(4.0, 0.1, "Zoë", np.eye(2), (1.0, 2.0, 3.0, 4.0), 1.6, Box3d(*range(7)), np.ones(3)),
            Sighting(-2.0, 1.0),
        ],
        ColourImage(rng.integers(1, 255, (120, 160, 3), np.uint8), mount=Mount(z_m=1.0)),
        DepthImage(rng.integers(1, 9000, (120, 160), np.uint16), mount=Mount(z_m=1.0)),
        bumper=False,
        map_from_odom=Pose(0.0, 0.0, 0.0),
        force=Force(1.0, math.nan),
    )


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "walk.mcap"
    return path, record_walk(path, Config())[1]


def test_a_replay_gives_the_same_decisions(walk):
    path, decisions = walk
    assert max(decision.linear_mps for decision in decisions) > 0.3
    assert replayed(path) == (decisions, "Every decision is the same as the recorded one.")


def test_other_settings_give_other_decisions_and_it_says_so(walk):
    assert (
        "decisions differ from the recorded ones"
        in replayed(walk[0], config=Config(follow={"gap_m": 3.0}))[1]
    )


def test_it_starts_from_what_had_been_learned(tmp_path):
    settings, model = {"follow": {"controller": "deep-mpc"}}, tmp_path / "gait.npz"
    record_walk(tmp_path / "first.mcap", Config(**settings))[0].controller.save(model)
    config = Config(**settings, deep_mpc={"model_file": str(model), "seed": 7})
    companion, decisions = record_walk(tmp_path / "second.mcap", config)
    model.unlink()
    with open_recording(tmp_path / "second.mcap") as recording:
        twin, twins = Companion(recording.config), []
        for tick in recording.ticks():
            recording.prepare(twin, tick)
            twins.append(twin.step(tick.observation))
    assert twins == decisions
    own, its = (each.controller.method.memory() for each in (companion, twin))
    assert all(np.array_equal(own[name], its[name]) for name in own)


def test_it_brings_the_profile_of_whoever_was_followed(tmp_path):
    config = Config(tracker={"profiles_folder": str(tmp_path / "profiles")})
    world = DemoWorld(config)
    companion = Companion(config, detector=world.camera)
    companion.follow()
    for _ in range(8):
        world.obey(companion.step(world.observe()))
    companion.save_profile("Ann")
    companion = Companion(config, detector=world.camera)
    companion.follow("Ann")
    with Recorder(tmp_path / "ann.mcap", config) as recorder:
        recorder.add(observation := world.observe(), companion.step(observation), None)
    portraits = Profiles(config.tracker.profiles_folder).load("Ann")
    Profiles(config.tracker.profiles_folder).delete("Ann")
    with open_recording(tmp_path / "ann.mcap") as recording:
        recording.prepare(companion, next(recording.ticks()), with_jobs=False)
        assert np.array_equal(Profiles(recording.config.tracker.profiles_folder).load("Ann"), portraits)


def test_a_search_replays_from_the_habits_and_marks_that_it_began_with(tmp_path):
    config = simulated(Config(find={"memory_folder": str(tmp_path / "homes")}))
    case = draw_case(small_flat(), config, 0)
    world, companion, maps = HomeWorld(case, config), Companion(config), {"occupancy": case.flat.mapped}
    companion.use_maps(**maps, memory=case.memory)
    decisions = []
    with Recorder(tmp_path / "search.mcap", config) as recorder:
        recorder.use_maps(maps, companion.memory())
        companion.set_clock(case.moment)
        companion.mark(places={"door": (1.0, 1.0)})
        companion.find()
        for _ in range(50):
            observation = world.observe()
            decisions.append(companion.step(observation))
            recorder.add(observation, decisions[-1], None)
            world.obey(decisions[-1])
    assert any(each.linear_mps for each in decisions) and replayed(tmp_path / "search.mcap")[0] == decisions
    assert not (tmp_path / "homes").exists()


def test_every_reading_comes_back_exactly(tmp_path):
    first = everything()
    second = replace(first, time_s=5.1, scan=[first.scan, Scan([1.0, math.inf], 0.0, 0.1, 5.0)], sightings=[])
    ticks = record(tmp_path / "all.mcap", first, second)
    with np.printoptions(threshold=10**6, floatmode="unique"):
        assert repr(ticks[0].observation) == repr(replace(first, sightings=tuple(first.sightings)))
    again = ticks[1].observation
    assert again.scans[1].ranges_m == (1.0, math.inf) and again.sightings == ()
    assert np.array_equal(again.colour.pixels, first.colour.pixels)


def test_it_is_a_ros_2_bag_that_describes_itself(tmp_path):
    """As Foxglove reads it: through the index, with nothing but the schemas in the file."""
    record(path := tmp_path / "all.mcap", first := everything(), replace(first, time_s=5.1))
    types, topics = get_typestore(Stores.EMPTY), []
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        for schema, channel, message in reader.iter_messages():
            assert (schema.encoding, channel.message_encoding) == ("ros2msg", "cdr")
            types.register(get_types_from_msg(schema.data.decode(), schema.name))
            types.deserialize_cdr(message.data, schema.name)
            topics.append(channel.topic)
    assert topics.count("/camera/color/image_raw") == 1 and topics.count("/heeler/tick") == 2
    with open_bag(path) as bag:
        assert next(bag.observations()).colour.mount.z_m == 1.0
    assert path.stat().st_mode & 0o077 == 0


def test_a_cut_anywhere_leaves_all_before_it_readable(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "FLUSH_EVERY_S", 0.0)
    whole, cut = tmp_path / "whole.mcap", tmp_path / "cut.mcap"
    record(whole, *(replace(everything(1.0 + tick), colour=None, depth=None) for tick in range(10)))
    data, counts = whole.read_bytes(), []
    for length in np.linspace(len(data) // 4, len(data) - 40, 40).astype(int):
        cut.write_bytes(data[:length] + bytes(length % 2 * 500))  # A power cut can leave zeros behind.
        with open_recording(cut) as recording:
            times_s = [tick.observation.time_s for tick in recording.ticks()]
            assert times_s == [1.0 + tick for tick in range(len(times_s))] and not recording.is_whole
        counts.append(len(times_s))
    assert counts == sorted(counts) and {*range(4, 11)} <= {*counts}


def test_nothing_in_a_privacy_zone_changes_the_file(tmp_path):
    zone = Grid(np.full((20, 20), OCCUPIED, np.int8), 0.1, Pose(3.0, -1.0))

    def with_someone(is_there):
        seen = everything()
        seen.scan.ranges_m[175:185] = 3.5 if is_there else math.inf
        seen.colour.pixels[30:85, 70:90], seen.depth.pixels[30:85, 70:90] = 99 + is_there, 3500 + is_there
        return replace(seen, sightings=seen.sightings[not is_there :])

    [tick] = record(tmp_path / "there.mcap", with_someone(True), ignore=zone)
    record(tmp_path / "away.mcap", with_someone(False), ignore=zone)
    assert (tmp_path / "there.mcap").read_bytes() == (tmp_path / "away.mcap").read_bytes()
    kept, seen = tick.observation, everything()
    assert tick.is_withheld and [each.x_m for each in kept.sightings] == [-2.0]
    assert np.array_equal(kept.scans[0].ranges_m[:140], seen.scan.ranges_m[:140])
    assert np.array_equal(kept.colours[0].pixels[-5:, :5], seen.colour.pixels[-5:, :5])

    [lost] = record(tmp_path / "lost.mcap", replace(seen, map_from_odom=None), ignore=zone)
    assert not lost.observation.colours[0].pixels.any() and not lost.observation.depths[0].pixels.any()
    assert np.isnan(lost.observation.scans[0].ranges_m).all() and lost.observation.sightings == ()


def test_a_recording_of_sightings_alone_does_not_tell_that_one_was_left_out(tmp_path):
    zone = Grid(np.full((20, 20), OCCUPIED, np.int8), 0.1, Pose(3.0, -1.0))
    for name, sightings in (("there", [Sighting(4.0, 0.0)]), ("away", [])):
        seen = Observation(1.0, Odometry(), sightings=sightings, map_from_odom=Pose())
        record(tmp_path / f"{name}.mcap", seen, ignore=zone)
    assert (tmp_path / "there.mcap").read_bytes() == (tmp_path / "away.mcap").read_bytes()


def test_a_full_disk_ends_the_recording_and_not_the_run(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(TickWriter, "write", refuse)
    with Recorder(tmp_path / "full.mcap", Config()) as recorder:
        recorder.add(everything(), None, None)
    assert "No space left" in recorder.fault


def test_it_writes_over_nothing_and_leaves_no_empty_file(walk, tmp_path):
    with Recorder(tmp_path / "empty.mcap", Config()):
        pass
    assert not any(tmp_path.iterdir())
    with pytest.raises(InputError, match="it exists"):
        Recorder(walk[0], Config())


def test_a_recording_loads_no_code_and_no_newer_format(tmp_path, monkeypatch):
    with Recorder(tmp_path / "own.mcap", Config(), controller="mine:Controller") as recorder:
        recorder.add(everything(), None, None)
    with pytest.raises(ConfigError, match="add --controller mine:Controller"):
        replayed(tmp_path / "own.mcap")
    monkeypatch.setattr("heeler.io.recording.writer.FORMAT", 2)
    with pytest.raises(InputError, match="needs a newer Heeler"):
        record(tmp_path / "newer.mcap", everything())
