import csv
import struct
from itertools import islice

import cv2
import numpy as np
import pytest

from heeler.core import boxes
from heeler.io.video import open_footage, video_writer

BOBOT = "tracking/bobot_person_crossing"


def read_boxes(path):
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert list(rows[0]) == ["frame", "time_s", "x", "y", "w", "h", "state", "confidence"]
    assert all((row["state"] == "tracking") == bool(row["x"]) for row in rows)
    return np.array([[float(row[key] or "nan") for key in "xywh"] for row in rows])


@pytest.fixture(scope="module")
def truth(data):
    corners = np.loadtxt((data / BOBOT / "gt.txt").read_text().replace(",", " ").splitlines())[:, -4:]
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def save_frames(data, folder, start, stop, change=lambda frame: frame):
    folder.mkdir()
    for index, (_, frame) in enumerate(
        islice(open_footage(str(data / BOBOT / "video.mp4")).frames, start, stop)
    ):
        cv2.imwrite(str(folder / f"Frame {index}.PNG"), change(frame))
    return folder


@pytest.mark.slow
def test_holds_a_real_walker_through_crossings(heeler, data, truth, tmp_path):
    result = heeler(
        "track", data / BOBOT / "video.mp4", "--out", "a.csv", "--video", "a.mp4", "--mot", "a.txt"
    )
    assert "most prominent" in result.stderr
    found = read_boxes(tmp_path / "a.csv")
    overlaps = boxes.iou(found, truth)
    assert (overlaps[truth[:, 2] > 0] >= 0.5).mean() > 0.85
    assert (overlaps < 0.1).mean() <= 0.01
    assert open_footage(str(tmp_path / "a.mp4")).count == len(truth)
    mot = np.loadtxt(tmp_path / "a.txt", delimiter=",")
    np.testing.assert_allclose(mot[:, 2:6] - (1, 1, 0, 0), found[mot[:, 0].astype(int) - 1], atol=0.06)


@pytest.mark.slow
@pytest.mark.parametrize(
    "rows", [slice(0, 240), slice(0, 125), slice(125, 240)], ids=["whole", "upper body", "legs"]
)
def test_follows_grey_pictures_of_whole_and_half_bodies(heeler, data, truth, tmp_path, rows):
    folder = save_frames(
        data, tmp_path / "é", 0, 60, lambda frame: cv2.cvtColor(frame[rows], cv2.COLOR_BGR2GRAY)
    )
    shown = boxes.clip(truth[:60] - (0, rows.start, 0, 0), 320, rows.stop - rows.start)
    heeler("track", folder, "--box=" + ",".join(map(str, shown[0])))
    assert (boxes.iou(read_boxes(tmp_path / "boxes.csv"), shown) > 0.5).mean() > 0.9


@pytest.mark.slow
def test_a_saved_profile_finds_the_walker_in_later_footage(heeler, data, truth, tmp_path):
    (tmp_path / "robot.toml").write_text('[tracker]\nprofiles_folder = "people"')
    heeler(
        "track",
        save_frames(data, tmp_path / "a", 0, 100),
        "--save-profile",
        "walker",
        "--config",
        "robot.toml",
    )
    heeler(
        "track", save_frames(data, tmp_path / "b", 470, 520), "--profile", "walker", "--config", "robot.toml"
    )
    found = read_boxes(tmp_path / "boxes.csv")
    assert np.isnan(found[0]).all()
    assert boxes.iou(found[-1], truth[519]) > 0.5


def write_clip(path, frames=20):
    with video_writer(path, 10.0) as write:
        for seed in range(frames):
            write(np.random.default_rng(seed).integers(0, 255, (48, 64, 3), np.uint8))
    return bytearray(path.read_bytes())


def test_a_phone_video_is_turned_upright(tmp_path):
    clip = write_clip(tmp_path / "a.mp4")
    matrix = clip.index(b"tkhd") + 44
    clip[matrix : matrix + 20] = struct.pack(">5i", 0, 65536, 0, -65536, 0)
    (tmp_path / "a.mp4").write_bytes(clip)
    assert next(open_footage(str(tmp_path / "a.mp4")).frames)[1].shape == (64, 48, 3)


def test_times_follow_a_variable_frame_rate(tmp_path):
    clip = write_clip(tmp_path / "a.mp4")
    table = clip.index(b"stts") + 8
    _, _, ticks = struct.unpack_from(">3I", clip, table)
    clip[table : table + 12] = struct.pack(">5I", 2, 10, ticks // 2, 10, 3 * ticks // 2)
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):  # Each box round the table has grown.
        size = clip.rindex(name) - 4
        struct.pack_into(">I", clip, size, struct.unpack_from(">I", clip, size)[0] + 8)
    (tmp_path / "a.mp4").write_bytes(clip)
    steps_s = np.diff([time_s for time_s, _ in open_footage(str(tmp_path / "a.mp4")).frames])
    assert steps_s == pytest.approx([0.05] * 10 + [0.15] * 9)


def test_a_cut_video_gives_what_is_there_and_says_so(heeler, tmp_path):
    clip = write_clip(tmp_path / "a.avi", 60)
    (tmp_path / "a.avi").write_bytes(clip[: len(clip) // 2])
    assert "ends early" in heeler("track", "a.avi").stderr
    assert 20 < len(read_boxes(tmp_path / "boxes.csv")) < 40


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["gone.mp4"], "no such file"),
        (["boxes.csv"], "same file"),
        (["text.mp4"], "not a video"),
        (["."], "no pictures"),
        (["a.mp4", "--box=1,2,3"], "x,y,w,h"),
        (["a.mp4", "--box=900,900,50,50"], "64 x 48"),
        (["a.mp4", "--video", "b.txt"], ".mp4"),
        (["a.mp4", "--out", "gone/b.csv"], "no folder"),
        (["a.mp4", "--detector", "text.mp4"], "not ONNX"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(refusal, tmp_path, arguments, words):
    write_clip(tmp_path / "a.mp4", 3)
    (tmp_path / "text.mp4").write_text("hello")
    (tmp_path / "boxes.csv").write_text("kept")
    assert words in refusal("track", *arguments)
    assert (tmp_path / "boxes.csv").read_text() == "kept"
