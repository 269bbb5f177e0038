"""Whatever bytes come, each of our parsers of ROS data gives a sound result or an `InputError`."""

import json
import sqlite3
from contextlib import closing, suppress
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from heeler import ConfigError, InputError, Mount, Observation, Scan, Sighting
from heeler.cli.seeds import parse_seeds
from heeler.io.recording import codec
from heeler.io.ros.bags import open_bag
from heeler.io.ros.clouds import CLOUD
from heeler.io.ros.images import COLOUR_ENCODINGS, DEPTH_ENCODINGS, decode
from heeler.io.ros.messages import Message, header, typestore
from heeler.io.ros.observer import to_grid
from heeler.io.ros.readings import IMAGE, SCAN
from heeler.io.ros.sightings import to_cloud, to_sightings
from heeler.io.ros.sqlite_pages import rows

SCANS = 40
small, floats = st.integers(0, 6), st.floats(width=32)
finite = st.floats(-100, 100, width=32)
sightings = st.builds(
    Sighting,
    finite,
    finite,
    label=st.none() | st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=8),
    z_m=st.none() | finite,
    appearance=st.none() | st.lists(finite, min_size=1, max_size=3),
)


def sent(type_name, **fields):
    return typestore().deserialize_cdr(Message("", type_name, fields).serialised(), type_name)


def as_array(data):
    return np.frombuffer(data, np.uint8)


@pytest.mark.parametrize("encoding", [*COLOUR_ENCODINGS, *DEPTH_ENCODINGS, "nv21"])
@given(small, small, st.integers(0, 24), st.integers(0, 150))
def test_any_raw_image(encoding, width, height, step, size):
    message = sent(IMAGE, encoding=encoding, width=width, height=height, step=step, data=np.ones(size))
    with suppress(InputError):
        assert decode(message).shape == (height, width, 3)[: 2 if encoding in DEPTH_ENCODINGS else 3]


@given(
    st.sampled_from(["jpeg", "bgr8; png", "16UC1; compressedDepth png", "32FC1; compressedDepth"]),
    st.sampled_from([b"", b"\xff\xd8\xff", bytes(12) + b"\x89PNG\r\n\x1a\n", b"P5 99999 99999 255 "]),
    st.binary(max_size=40),
)
def test_any_compressed_image(kind, start, rest):
    with pytest.raises(InputError):
        decode(SimpleNamespace(format=kind, data=start + rest))


def test_a_huge_compressed_image_is_refused_by_its_header():
    with pytest.raises(InputError, match="over 50,000,000 pixels"):
        decode(SimpleNamespace(format="pgm", data=b"P5 8000 8000 255 "))


@given(st.lists(sightings, max_size=4))
def test_sightings_come_back_from_their_cloud(given_ones):
    back = to_sightings(sent(CLOUD, **to_cloud(given_ones, header("", 0))), Mount(), 0.0)
    assert [(s.x_m, s.y_m, s.z_m, s.label) for s in back] == [
        (s.x_m, s.y_m, s.z_m, s.label) for s in given_ones
    ]
    for new, old in zip(back, given_ones, strict=True):
        assert (None if new.appearance is None else new.appearance.tolist()) == old.appearance


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "name": st.sampled_from(["z", "top", "label", "box", "body", "covariance", "appearance", ""]),
                "offset": st.integers(0, 12),
                "datatype": st.integers(0, 9),
                "count": st.integers(0, 7),
            }
        ),
        max_size=3,
    ),
    st.integers(0, 2) | st.just(2**31),
    st.sampled_from([0, 8, 64]),
    st.binary(min_size=128, max_size=128),
)
def test_any_cloud(fields, width, step, data):
    fields += [{"name": name, "offset": at, "datatype": 7, "count": 1} for name, at in (("x", 0), ("y", 4))]
    cloud = sent(CLOUD, fields=fields, width=width, height=1, point_step=step, data=as_array(data))
    with suppress(InputError):
        assert len(to_sightings(cloud, Mount(), 0.0)) == width


@given(small, small, floats, floats, st.binary(max_size=12))
def test_any_map(width, height, cell_m, x_m, data):
    info = {"width": width, "height": height, "resolution": cell_m, "origin": {"position": {"x": x_m}}}
    with suppress(InputError):
        grid = to_grid(sent("nav_msgs/msg/OccupancyGrid", info=info, data=np.frombuffer(data, np.int8)))
        assert grid.cells.shape == (height, width) and set(grid.cells.flat) <= {-1, 0, 100}


@given(arrays(st.sampled_from(["f4", "f8"]), array_shapes(max_dims=1, min_side=0)), st.lists(sightings))
def test_a_recorded_observation_comes_back_exactly(ranges_m, seen):
    def encoded(observation):
        return json.dumps(codec.encode(observation, lambda array: None))

    text = encoded(Observation(1.5, scan=Scan(ranges_m, 0.0, 0.1, 8.0), sightings=seen))
    back = codec.decode(json.loads(text), None)
    assert encoded(back) == text and back.scan.ranges_m.dtype == ranges_m.dtype


@given(st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), st.integers(0, 3000), st.text()), max_size=12))
def test_sqlite_pages_hold_what_sqlite_put_there(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("sqlite") / "rows.db3"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA synchronous = 0; PRAGMA page_size = 512; CREATE TABLE t (a, b, c)")
        wanted = [(number, np.random.default_rng(size).bytes(size), text) for number, size, text in values]
        with database:
            database.executemany("INSERT INTO t VALUES (?, ?, ?)", wanted)
    found = []
    with suppress(EOFError):
        found.extend(rows(BytesIO(path.read_bytes())))
    assert found == wanted


@pytest.fixture(scope="module", params=["bag", "db3", "mcap"])
def bag(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "scans.bag"
    if request.param == "bag":
        types, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
    else:
        storage = rosbag2.StoragePlugin["MCAP" if request.param == "mcap" else "SQLITE3"]
        types, writer = typestore(), rosbag2.Writer(path, version=9, storage_plugin=storage)
    with writer:
        topic = writer.add_connection("/scan", SCAN, typestore=types)
        for index in range(SCANS):
            data = Message("", SCAN, {"range_max": 99.0, "ranges": np.full(500, index)}).serialised()
            if path.is_file():
                data = typestore().cdr_to_ros1(data, SCAN)
            writer.write(topic, index * 10**8, data)
    return path if path.is_file() else next(path.glob(f"*.{request.param}"))


def first_ranges(path):
    with open_bag(path) as opened:
        return [observation.scan.ranges_m[:1].tolist() for observation in opened.observations()]


@given(share=st.floats(0, 1))
def test_a_bag_cut_anywhere_gives_its_first_messages(bag, share):
    content = bag.read_bytes()
    (cut := bag.with_stem("cut")).write_bytes(content[: int(share * len(content))])
    try:
        found = first_ranges(cut)
    except InputError:
        found = []
    assert found == [[index] for index in range(len(found))] and len(found) >= SCANS * (1.3 * share - 0.5)


@given(share=st.floats(0, 1), noise=st.binary(min_size=1, max_size=8))
def test_a_bag_damaged_anywhere_is_read_or_refused(bag, share, noise):
    content = bag.read_bytes()
    at = int(share * len(content))
    (spoilt := bag.with_stem("spoilt")).write_bytes(content[:at] + noise + content[at + len(noise) :])
    with suppress(InputError):
        assert len(first_ranges(spoilt)) <= SCANS


@given(st.text("0123456789- ,.٣", max_size=8))
def test_any_seeds(text):
    with suppress(ConfigError):
        seeds = parse_seeds(text)
        assert [seeds[0], seeds[-1]] == [int(text.split("-")[0]), int(text.split("-")[-1])]
