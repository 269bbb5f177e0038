"""Zones, places and habits outlast similar maps, growing maps and other writers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from homes import BATHROOM, BATHROOM_ZONE, GRID, KITCHEN, LOUNGE, rectangle, shut
from phones import Served
from worlds import tick

from heeler import Companion, Config, ConfigError, InputError
from heeler.behaviours.find import archive
from heeler.behaviours.find.memory import Memory, Visit
from heeler.behaviours.find.occurrence_map import When
from heeler.core.grid import UNKNOWN, Grid
from heeler.core.search import Marks

STAIRS, RUG, POND = (tuple(rectangle(x, 1.0, x + 0.5, 1.5)) for x in (1.0, 2.0, 3.0))
UPSTAIRS = shut(rectangle(2.5, 0, 2.6, 2))


@pytest.fixture
def on(tmp_path):
    return lambda grid=GRID, before=None: Memory(grid, str(tmp_path), before=before)


def see(memory, label, place=KITCHEN):
    memory.add(Visit(np.array(place), When(0.0), 10.0, label))
    return memory


def explored(radius_m):
    """As SLAM has it once the lidar has reached so far from the lounge."""
    places_m = GRID.centres_m(*np.indices(GRID.cells.shape).reshape(2, -1))
    is_known = np.hypot(*(places_m - LOUNGE).T).reshape(GRID.cells.shape) < radius_m
    return Grid(np.where(is_known, GRID.cells, np.int8(UNKNOWN)), GRID.cell_m)


@pytest.mark.parametrize("is_one_program", [False, True])
@pytest.mark.parametrize("upstairs", [UPSTAIRS, shut(rectangle(2.5, 2, 2.6, 2.1))])
def test_nothing_done_on_one_floor_changes_a_similar_one(on, upstairs, is_one_program):
    down = see(on(), "alice")
    down.mark(Marks(no_go=[STAIRS], places={"hob": KITCHEN}))
    up = see(on(upstairs, down if is_one_program else None), "bob")
    up.mark(Marks(no_go=[RUG]))
    assert (on().marks, on().habits.labels) == (down.marks, ["alice"])
    assert on(upstairs).marks == Marks(no_go=[RUG])


def test_a_floor_that_has_changed_a_little_takes_after_its_own_past(on):
    on().mark(Marks(no_go=[STAIRS]))
    on(UPSTAIRS).mark(Marks(no_go=[RUG]))
    box = rectangle(6, 1, 6.4, 1.4)
    assert on(shut(box)).marks.no_go == (STAIRS,)
    assert on(shut(box, grid=UPSTAIRS)).marks.no_go == (RUG,)


def test_a_zone_painted_while_the_sofa_stood_elsewhere_is_kept(on):
    on().mark(Marks(no_go=[STAIRS]))
    on(shut(rectangle(1, 2, 3, 3))).mark(Marks(no_go=[STAIRS, RUG]))
    assert on(shut(rectangle(6, 1, 6.2, 1.2))).marks.no_go == (STAIRS, RUG)


@pytest.mark.parametrize("is_one_program", [False, True])
def test_zones_and_habits_outlast_slam_and_the_folder_stays_small(on, tmp_path, monkeypatch, is_one_program):
    monkeypatch.setattr(archive, "MOST_SUPERSEDED", 2)
    memory = see(on(explored(2.2)), "alice", LOUNGE)
    memory.mark(Marks(no_go=[STAIRS]))
    for radius_m in (4, 5, 6, 7, 8, 9, 10, 20):
        memory = on(explored(radius_m), memory if is_one_program else None)
        assert (memory.marks.no_go, memory.habits.labels) == ((STAIRS,), ["alice"])
    assert len(list(tmp_path.iterdir())) <= 5


def test_a_zone_outlasts_a_map_that_flickers_back(on):
    (first := on()).mark(Marks(no_go=[STAIRS]))
    (second := on(shut(rectangle(2.5, 2, 2.55, 2.05)), first)).mark(Marks(no_go=[STAIRS, RUG]))
    assert on(GRID, second).marks.no_go == (STAIRS, RUG)


def test_writers_at_once_keep_each_others_marks_and_visits(on):
    def write(memory, zone):
        see(memory, str(zone[0])).save()
        memory.mark(Marks(no_go=[zone], places={str(zone[0]): zone[0]}))

    zones = STAIRS, RUG, POND
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, [on() for _ in zones], zones))
    kept = on()
    assert (set(kept.marks.no_go), len(kept.marks.places), len(kept.habits)) == (set(zones), 3, 3)


def test_what_one_writer_removed_stays_removed(on):
    on().mark(Marks(no_go=[STAIRS], places={"hob": KITCHEN}))
    robot = see(on(), "alice", BATHROOM)
    on().mark(Marks(private=[BATHROOM_ZONE]))
    robot.mark(robot.marks.model_copy(update={"places": {"hob": KITCHEN, "sofa": LOUNGE}}))
    assert (on().marks, len(on().habits)) == (Marks(private=[BATHROOM_ZONE], places={"sofa": LOUNGE}), 0)


@pytest.mark.parametrize(("label", "left"), [("alice", ["bob"]), (None, [])])
def test_an_erased_person_never_comes_back(on, tmp_path, label, left):
    see(on(UPSTAIRS), "alice").save()
    robot = see(see(on(), "alice"), "bob")  # Not saved yet.
    on().forget(label)
    robot.save()
    robot.catch_up()
    assert robot.habits.labels == on().habits.labels == left
    assert not any("alice".encode("utf-32-le") in path.read_bytes() for path in tmp_path.iterdir())
    see(robot, "carol").save()
    assert on().habits.labels == [*left, "carol"]


def test_a_file_that_two_maps_shared_serves_both(on, tmp_path):
    (down := on()).mark(Marks(no_go=[STAIRS]))
    stored = archive.Archive(str(tmp_path))
    elsewhere = Grid(GRID.cells[:, ::-1], GRID.cell_m)
    walls = Memory(elsewhere, None, {})._walls
    stored.write(down.path.stem, replace(stored.read(down.path.stem), walls=walls))
    on().mark(Marks())
    assert on(elsewhere).marks.no_go == (STAIRS,)


def test_another_maps_damaged_file_blocks_only_a_map_that_it_might_be_of(on, tmp_path):
    on().mark(Marks(no_go=[STAIRS]))
    (tmp_path / "damaged.npz").write_bytes(b"")
    assert on(UPSTAIRS).marks.no_go == (STAIRS,)
    with pytest.raises(InputError, match="damaged"):
        on(Grid(np.pad(np.zeros((9, 9), np.int8), 1, constant_values=100), 0.3))


def test_a_job_obeys_the_zones_that_another_program_has_marked(on, tmp_path):
    companion = Companion(Config(find={"memory_folder": str(tmp_path)}))
    companion.use_maps(GRID)
    on().mark(Marks(no_go=[STAIRS]))
    companion.follow()
    assert [order.name for order in tick(companion, 0.0).orders] == ["mark", "follow"]
    assert companion.survey().marks.no_go == (STAIRS,)


def test_a_zone_over_everything_is_refused_and_changes_nothing(on, tmp_path):
    companion = Companion(Config(find={"memory_folder": str(tmp_path)}))
    companion.use_maps(GRID)
    companion.mark(no_go=[STAIRS])
    with pytest.raises(ConfigError, match="no room"):
        companion.mark(no_go=[rectangle(-1, -1, 20, 20)])
    assert companion.survey().marks == on().marks == Marks(no_go=[STAIRS])


def test_a_phone_cannot_replace_zones_that_it_has_not_seen(tmp_path):
    robot = Served(tmp_path)
    with robot.page:
        seen = robot.call("GET", "map")["revision"]
        robot.call("PATCH", "map", {"no_go": [STAIRS], "revision": seen})
        assert robot.send("PATCH", "/api/map", {"no_go": [RUG], "revision": seen})[0] == 409
        assert robot.companion.survey().marks.no_go == (STAIRS,)
