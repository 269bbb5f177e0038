"""Maps, habits, their store, and verification on pictures."""

import math
import threading
import time

import cv2
import numpy as np
import pytest
from homes import BATHROOM, BATHROOM_ZONE, GRID, KITCHEN, LOUNGE, Run, rectangle, shut
from hypothesis import given
from hypothesis import strategies as st

from heeler import (
    ColourImage,
    Companion,
    Config,
    Detections,
    HeelerError,
    InputError,
    Mount,
    Observation,
    OnnxDetector,
    Pose,
    load_map,
)
from heeler.behaviours.find.archive import KIND
from heeler.behaviours.find.ground import Ground, Maps
from heeler.behaviours.find.home import Eye
from heeler.behaviours.find.leads import Leads
from heeler.behaviours.find.memory import CHANGED, REPLACED, Memory, Visit
from heeler.behaviours.find.occurrence_map import Habits, When, local_time_of
from heeler.behaviours.find.prior import usual_chances
from heeler.behaviours.find.verification import Detectors, Verification
from heeler.core import boxes
from heeler.core.grid import UNKNOWN, Grid
from heeler.core.search import Marks
from heeler.core.store import write_arrays
from heeler.io.datasets import load_dataset
from heeler.io.images import read_image
from heeler.perception.tiled_detection import LEAST_SCORE, TILES, _detect_in, look_thoroughly
from heeler.planning.routes import Flood


@pytest.fixture(scope="module")
def ground():
    return Ground.of(Config(), Maps(GRID), {})


def at(text):
    return When.of(local_time_of(text))


def share_near(home, chances, place):
    return chances[np.hypot(*(home.spots_m - place).T) < 1].sum()


def test_few_views_cover_the_floor(ground):
    assert len(ground.views) < 35
    assert (ground.views.cover.max(axis=0).toarray() > 0.5).mean() > 0.9


def test_a_named_place_is_a_view_point():
    memory = {**Habits().arrays(), "marks": Marks(places={"sofa": (*LOUNGE, 1.0)}).model_dump_json()}
    assert Ground.of(Config(), Maps(GRID), memory).views.poses[0] == pytest.approx([*LOUNGE, 1.0], abs=0.1)


def test_walls_block_the_view(ground):
    spots, _ = ground.home.seen_by(Eye(Pose(*KITCHEN), math.tau))
    assert len(spots) > 100 and ground.home.spots_m[spots, 0].min() > 5


def test_a_flood_in_parts_equals_one_at_once(ground):
    whole, parts = (Flood(ground.home.roadmap, 0) for _ in range(2))
    assert whole.spread() and not parts.spread(100)
    while not parts.spread(100):
        pass
    assert np.array_equal(whole.lengths_m, parts.lengths_m)


@given(st.floats(-50, 50), st.floats(-50, 50), st.floats(-3, 3))
def test_cropping_and_masks_keep_their_place_on_a_turned_map(x_m, y_m, yaw_rad):
    origin = Pose(x_m, y_m, yaw_rad)
    grid = Grid(np.pad(GRID.cells, 40, constant_values=UNKNOWN), 0.05, origin)
    part = grid.known_part()
    assert part.cells.size < 1.3 * GRID.cells.size
    assert np.array_equal(grid.on_cells_of(part), part.cells > 0)


def test_clearance_does_not_depend_on_the_thread_count():
    before, clearances_m = cv2.getNumThreads(), []
    for threads in (1, 2):
        cv2.setNumThreads(threads)
        clearances_m.append(Grid(GRID.cells, GRID.cell_m).clearance_m)
    cv2.setNumThreads(before)
    assert np.array_equal(*clearances_m)


def test_a_huge_canvas_gives_the_same_views(ground):
    cells = np.pad(GRID.cells, 1500, constant_values=UNKNOWN)
    huge = Ground.of(Config(), Maps(Grid(cells, 0.05, Pose(-75, -75))), {})
    assert huge.home.grid.cells.size < 1.3 * GRID.cells.size
    assert len(huge.views) == pytest.approx(len(ground.views), abs=5)


def test_real_maps_are_ready_or_say_why_not(data):
    paths = [
        path
        for path in (data / "maps").glob("*/*.yaml")
        if "carpark" not in str(path) and "mit_" not in str(path)
    ]
    grounds = {path.stem: Ground.of(Config(), Maps(load_map(path)), {}) for path in paths}
    assert all(ground.home or "free space" in ground.fault for ground in grounds.values())
    assert {name for name, ground in grounds.items() if not ground.home} <= {
        "testmap",
        "testmap2",
        "depot_speed",
    }


def test_habits_go_by_weekday_and_fade(ground):
    habits, home = Habits(), ground.home
    for day in range(1, 29):
        moment = at(f"2027-03-{day:02}T10:00")
        habits.note(np.array(LOUNGE if day % 7 in (6, 0) else KITCHEN), moment, 300)
    monday, sunday = (
        usual_chances(home, habits, at(f"2027-{day}T10:00"), None) for day in ("03-29", "04-04")
    )
    assert share_near(home, monday, KITCHEN) > 0.6 and share_near(home, sunday, LOUNGE) > 0.45
    for day in range(1, 8):
        habits.note(np.array(BATHROOM), at(f"2027-07-{day:02}T10:00"), 300)
    later = usual_chances(home, habits, at("2027-07-12T10:00"), None)
    assert later.sum() == pytest.approx(1)
    assert share_near(home, later, BATHROOM) > 5 * share_near(home, later, KITCHEN)


def saved(folder):
    memory = Memory(GRID, str(folder))
    for place, label in ((KITCHEN, "alice"), (BATHROOM, "bob")):
        memory.add(Visit(np.array(place), at("2027-03-01T10:00"), 300, label))
    memory.mark(Marks(places={"hob": KITCHEN}))
    return memory


def test_what_a_search_learned_and_what_was_marked_survive_a_restart(tmp_path):
    run = Run((10.0, 4.0), memory_folder=str(tmp_path))
    run.companion.mark(private=[BATHROOM_ZONE])
    run.find_and_answer("alice")
    run.companion.mark()  # It saves what waits to be saved.
    again = Run((10.0, 4.0), memory_folder=str(tmp_path)).companion
    assert again.memory()["labels"].tolist() == ["", "alice"]
    assert again.survey().private.is_occupied(np.array([BATHROOM])).all()
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600]


def test_a_changed_map_is_noticed_and_nothing_is_lost(tmp_path):
    saved(tmp_path)
    moved_sofa = Memory(shut(rectangle(1, 1, 3, 2)), str(tmp_path))
    assert (moved_sofa.note, len(moved_sofa.habits), list(moved_sofa.marks.places)) == (CHANGED, 2, ["hob"])
    shifted = Memory(Grid(GRID.cells, GRID.cell_m, Pose(1.0, 0.7)), str(tmp_path))
    assert (shifted.note, len(shifted.habits)) == (REPLACED, 0)
    shifted.save()
    same = Memory(GRID, str(tmp_path))
    assert (same.note, len(same.habits)) == (None, 2)
    run = Run(LOUNGE, grid=shut(rectangle(1, 5.5, 3, 6)), memory_folder=str(tmp_path))
    run.companion.find()
    run.during(0.5)
    assert run.events == ["map_changed"]


def test_zones_outlast_a_map_that_grows_while_the_robot_runs(tmp_path):
    companion = Companion(Config(find={"memory_folder": str(tmp_path)}))
    for columns in (70, 110, 160, None):
        companion.use_maps(Grid(GRID.cells[:, :columns], GRID.cell_m))
        if columns == 70:
            companion.mark(private=[rectangle(1, 1, 3, 3)])
        assert companion.private_zones.is_occupied(np.array([LOUNGE]))[0]
    companion.mark(places={})  # It waits for every save before it.
    assert Memory(GRID, str(tmp_path)).marks.private
    companion.use_maps(Grid(GRID.cells, GRID.cell_m, Pose(1.0, 0.7)))
    assert companion.private_zones is None


def test_a_new_privacy_zone_erases_what_was_seen_there(tmp_path):
    saved(tmp_path)
    Run(LOUNGE, memory_folder=str(tmp_path)).companion.mark(private=[BATHROOM_ZONE])
    assert Memory(GRID, str(tmp_path)).habits.places_m.tolist() == [[6.5, 1.25]]


def test_a_power_cut_while_saving_leaves_the_old_file(tmp_path, monkeypatch):
    memory = saved(tmp_path)
    monkeypatch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError(5, "Input/output error")))
    with pytest.raises(InputError):
        memory.forget()
    assert len(Memory(GRID, str(tmp_path)).habits) == 2


@pytest.mark.parametrize("damage", ["cut", "newer", "nonsense"])
def test_a_bad_file_is_named_and_left_alone(tmp_path, damage):
    memory = saved(tmp_path)
    if damage == "cut":
        memory.path.write_bytes(memory.path.read_bytes()[:500])
    else:
        write_arrays(memory.path, KIND, 1 + (damage == "newer"), memory.arrays() | {"visits": np.ones(5)})
    before = memory.path.read_bytes()
    with pytest.raises(HeelerError, match=memory.path.name):
        Memory(GRID, str(tmp_path))
    assert memory.path.read_bytes() == before


class Bright:
    """Finds the white part of a picture."""

    def __init__(self, score=0.9):
        self.score, self.calls, self.threads = score, 0, set()

    def detect(self, image, region=None):
        self.calls, self.threads = self.calls + 1, self.threads | {threading.current_thread()}
        box = cv2.boundingRect((image[..., 0] == 255).astype(np.uint8))
        return Detections(
            np.array([box] * bool(box[2]), float).reshape(-1, 4), np.full(int(bool(box[2])), self.score)
        )


@pytest.mark.parametrize("tile", TILES)
def test_each_tile_gives_boxes_in_the_whole_picture(tile):
    image = np.zeros((400, 600, 3), np.uint8)
    x, y = round(600 * (tile.x + tile.side / 4)), round(400 * (tile.y + tile.side / 5))
    image[y : y + 20, x : x + 50] = 255
    assert _detect_in(Bright(), image, tile).boxes.tolist() == [[x, y, 50, 20]]


def test_the_thorough_pass_finds_people_on_their_side(data):
    detector, plain, thorough = OnnxDetector(), 0, 0
    pictures = [p for p in load_dataset(data / "detection/people_test_yolo").pictures if len(p.boxes) == 1][
        :12
    ]
    for picture in pictures:
        image, (x, y, w, h) = np.ascontiguousarray(np.rot90(read_image(picture.path))), picture.boxes[0]
        truth = np.array([y, len(image) - x - w, h, w])
        once, (*_, again) = detector.detect(image), look_thoroughly(detector, image)
        plain += (boxes.iou(truth, once.boxes[once.scores >= LEAST_SCORE]) > 0.3).any()
        thorough += (boxes.iou(truth, again.boxes[again.scores >= LEAST_SCORE]) > 0.3).any()
    assert thorough > plain and thorough >= 6


def verify(ground, detectors, checks, picture_at):
    leads, pose = Leads(ground.home), Pose(1.0, 2.0, 0.0)
    lead = leads.at(np.array([4.0, 2.0]), pose, 0.0)
    verification = Verification(Config(), detectors, checks, leads, lead)
    for tick in range(len(TILES) + 2):
        before = detectors.usual.calls
        verification.watch(
            Observation(tick / 10, colour=ColourImage(picture_at(tick), mount=Mount(z_m=1.0))),
            pose,
            tick / 10,
        )
        assert detectors.usual.calls - before <= 1
    while verification.is_busy:
        time.sleep(0.01)
    verification.finish(2.0)
    return lead.is_verified


def seated(_):
    image = np.full((480, 640, 3), 90, np.uint8)
    image[200:395, 280:360] = 255
    return image


def test_a_verification_runs_one_tile_a_tick_or_a_heavy_model_aside(ground):
    assert verify(ground, Detectors(Bright()), ("thorough",), seated)
    assert not verify(ground, Detectors(Bright(score=0.2)), ("thorough",), seated)
    assert not verify(
        ground, Detectors(Bright()), ("thorough",), lambda tick: np.roll(seated(tick), 250, axis=1)
    )
    usual, heavy = Bright(score=0.2), Bright()
    assert verify(ground, Detectors(usual, heavy), ("thorough",), seated)
    assert (usual.calls, heavy.calls) == (0, 1) and threading.current_thread() not in heavy.threads


def test_no_tick_waits_for_a_heavy_model_that_hangs(ground):
    heavy, released = Bright(), threading.Event()
    heavy.detect = lambda image, region=None: released.wait(60) and Bright().detect(image)
    leads, pose = Leads(ground.home), Pose(1.0, 2.0, 0.0)
    lead = leads.at(np.array([4.0, 2.0]), pose, 0.0)
    verification, busy = Verification(Config(), Detectors(Bright(), heavy), ("thorough",), leads, lead), []
    for now_s in (0.0, 5.0, 31.0):
        verification.watch(
            Observation(now_s, colour=ColourImage(seated(0), mount=Mount(z_m=1.0))), pose, now_s
        )
        busy.append(verification.is_busy)
    verification.finish(31.0)
    released.set()
    assert busy == [True, True, False] and not lead.is_verified


@pytest.mark.parametrize(("column", "is_verified"), [(330, True), (560, False), (None, False)])
def test_a_waving_hand_verifies_only_its_own_lead(ground, column, is_verified):
    rng = np.random.default_rng(0)

    def picture_at(tick):
        image = rng.normal(90, 4, (480, 640, 1)).astype(np.uint8).repeat(3, axis=2)
        if column:  # A hand of 10 cm, at 3 m.
            cv2.circle(image, (column + 8 * (tick % 3), 230), 8, (170, 170, 170), -1)
        return image

    assert verify(ground, Detectors(Bright()), ("motion",), picture_at) == is_verified
