"""The search in closed loop."""

import math
from dataclasses import replace

import numpy as np
import pytest
from homes import (
    BATHROOM,
    BATHROOM_ZONE,
    BEDROOM,
    BEDROOM_DOOR,
    GRID,
    HALL,
    KITCHEN,
    LOUNGE,
    NOWHERE,
    STUDY,
    UNMIXED,
    Run,
    rectangle,
    shut,
)

from heeler import Companion, ConfigError, Pose, Sighting
from heeler.behaviours.find.occurrence_map import Habits, When, local_time_of
from heeler.core.grid import FREE, Grid


def remembered(*visits):
    habits = Habits()
    for place, hour, label in visits:
        for day in range(1, 6):
            habits.note(np.array(place), When.of(local_time_of(f"2027-03-0{day}T{hour}:10")), 300, label)
    return habits.arrays() | {"marks": "{}"}


def tagged(run, label):
    """Gives the resident's sightings a label."""

    def change(observation):
        place = run.world.base.pose.to_local(run.world.resident.place_m)
        named = [
            replace(s, label=label) if math.dist((s.x_m, s.y_m), place) < 0.4 else s
            for s in observation.sightings
        ]
        return replace(observation, sightings=named)

    return change


@pytest.mark.parametrize("method", ["belief", "nover", "mover", "hover", "ocver"])
def test_every_method_finds_someone_in_another_room(method):
    run = Run(BEDROOM, method=method)
    run.companion.mark(places={"bed": (6.0, 7.0), "hob": KITCHEN})
    run.companion.set_clock("2027-03-01T18:30")
    search = run.find_and_answer()
    assert (search.outcome, search.finding.who, search.finding.place_name) == ("found", "someone", "bed")
    assert math.dist(search.finding.place_m, BEDROOM) < 0.4
    assert search.finding.local_time.startswith("2027-03-01T18:3")
    assert [kind for kind in run.events if kind != "way_blocked"] == ["arrived", "found"]
    assert (run.tick().mode, run.tick().reason, run.tick().linear_mps) == ("idle", "found", 0)
    asked = {check for decision in run.decisions for check in decision.search.checks}
    assert asked == {"nover": set(), "mover": {"motion"}}.get(method, {"motion", "thorough"})


@pytest.mark.parametrize("method", ["belief", "hover", "ocver"])
def test_only_belief_checks_pictures_in_passing(method):
    run = Run(NOWHERE, method=method)
    run.companion.find()
    # Long enough for several rooms: when the first is due depends on the way that it happens to take.
    decisions = (run.tick() for _ in range(500))
    in_passing = any(d.search.checks and d.search.stage == "touring" and d.linear_mps for d in decisions)
    assert in_passing == (method == "belief")


@pytest.mark.parametrize("method", ["nover", "hover", "belief"])
def test_verifying_saves_a_call_at_a_coat(method):
    run = Run(BEDROOM, yaw=0.0, decoys=[(10.7, 4.0)], method=method, answer_s=3.0)
    run.figure.rate = run.world.case.decoys[0].rate = 0.4
    run.companion.find()
    while not (run.tick().search.stage == "waiting" and run.world.resident.is_faced_by(run.world.base.pose)):
        assert not run.search.outcome
    *others, _ = [e.finding.place_m for d in run.decisions for e in d.search.events if e.kind == "arrived"]
    if method == "nover":  # It calls at any stray detection too.
        assert sum(math.dist(place_m, (10.7, 4.0)) < 0.5 for place_m in others) == 1
    else:
        assert not others


@pytest.mark.parametrize("method", ["belief", "hover"])
def test_someone_who_does_not_answer_is_reported_and_may_answer_late(method):
    run = Run(
        KITCHEN, start=(6.5, 4.0), yaw=-1.5, method=method, answer_s=2.0, give_up_after_s=25.0, flaws=UNMIXED
    )
    run.companion.find("alice")
    search = run.until("done")
    assert (search.outcome, search.finding.who) == ("found_no_answer", "someone, unconfirmed")
    assert math.dist(search.finding.place_m, KITCHEN) < 0.4 and 0 < search.finding.time_s < 20
    assert run.events.count("no_answer") == 1 and "did not answer" in search.summary
    run.companion.answer()
    assert (run.tick().search.outcome, run.search.finding.who) == ("found", "alice")


def test_a_late_answer_does_not_set_an_idle_robot_off():
    run = Run((10.0, 4.0), answer_s=1.0, give_up_after_s=8.0)
    run.companion.find(return_to_start=True)
    assert run.until("done").outcome == "found_no_answer"
    run.companion.answer()
    assert {(d.mode, d.search.outcome) for d in run.during(1)} == {("idle", "found")}


def test_only_the_thorough_pass_finds_someone_who_never_shows():
    run = Run(KITCHEN, memory=remembered((KITCHEN, 12, None)))
    run.figure.rate, run.world.resident._legs_m = 0.0, np.empty((0, 2))
    assert run.find_and_answer().outcome == "found"


@pytest.mark.slow
def test_not_found_lists_where_it_could_not_look_and_keeps_out_of_zones():
    run = Run(BATHROOM, solid=shut(BEDROOM_DOOR), verify_s=0.5, view_range_m=5.0)
    rug = rectangle(1.0, 1.0, 3.0, 3.0)
    run.companion.mark(private=[BATHROOM_ZONE], no_go=[rug], places={"bed": BEDROOM, "bath": BATHROOM})
    run.companion.find(return_to_start=True)
    search = run.until("done")
    assert search.outcome == "not_found"
    assert {(gap.cause, gap.place_name) for gap in search.unsearched} == {
        ("private", "bath"),
        ("blocked", "bed"),
    }
    assert "near bed (blocked)" in search.summary
    zones = Grid(np.zeros_like(GRID.cells), GRID.cell_m).occupying(GRID.within([BATHROOM_ZONE, rug]))
    assert zones.clearance_at_m(np.array(run.path)).min() > 0.25
    assert not len(run.companion.memory()["visits"])
    assert "arrived" not in run.events
    assert run.events[-1] == "returned" and math.dist(run.path[-1], HALL) < 0.4


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["no_go", "private"])
def test_it_leaves_a_zone_that_was_painted_over_it_and_says_so(kind):
    run = Run(KITCHEN, start=LOUNGE, memory=remembered((KITCHEN, 12, None)))
    run.companion.mark(**{kind: [rectangle(1.0, 1.0, 3.0, 3.0)]})
    assert run.find_and_answer().outcome == "found"
    assert run.decisions[1].reason == "no_go_zone"


def test_it_goes_round_a_shut_door():
    cells = GRID.cells.copy()
    cells[GRID.within([rectangle(4.9, 6.0, 5.3, 7.0)])] = FREE  # A second way, through the study.
    grid = Grid(cells, GRID.cell_m)
    run = Run(
        (8.2, 7.0),
        grid=grid,
        solid=shut(BEDROOM_DOOR, grid=grid),
        start=(10.3, 4.0),
        memory=remembered(((8.2, 7.0), 12, None)),
    )
    assert run.find_and_answer().outcome == "found"
    assert min(x for x, _ in run.path) < 4.7


def test_it_catches_up_with_someone_who_moves_to_where_it_has_looked():
    run = Run(STUDY, move=(12.0, KITCHEN), start=(6.5, 2.5), memory=remembered((KITCHEN, 12, None)))
    run.companion.find()
    for _ in range(1500):
        if run.world.resident.answers(run.world.base.pose, run.tick().search.stage == "waiting", 0.125):
            break
    run.companion.answer()
    assert math.dist(run.tick().search.finding.place_m, run.world.resident.place_m) < 0.6
    assert math.dist(run.world.resident.place_m, STUDY) > 1


@pytest.mark.parametrize(
    ("label", "hour", "room"), [("alice", "08", KITCHEN), ("alice", "20", LOUNGE), ("bob", "08", BEDROOM)]
)
def test_it_sets_out_by_the_habits_of_that_person_at_that_hour(label, hour, room):
    run = Run(
        room, memory=remembered((KITCHEN, "08", "alice"), (LOUNGE, "20", "alice"), (BEDROOM, "08", "bob"))
    )
    run.companion.set_clock(f"2027-03-08T{hour}:00")
    search = run.find_and_answer(label)
    assert search.finding.who == label and search.elapsed_s < 25


def test_it_looks_into_a_near_room_on_its_way_but_ocver_passes_by():
    memory, times_s = (
        remembered(*[(STUDY, "08", None)] * 3, (STUDY, "09", None), ((8.0, 1.0), "08", None)),
        {},
    )
    for method in ("belief", "ocver"):
        run = Run((8.0, 1.0), start=(6.5, 4.0), yaw=math.pi, memory=memory, method=method, flaws=UNMIXED)
        times_s[method] = run.find_and_answer().elapsed_s
    assert times_s["belief"] < 0.75 * times_s["ocver"]


def test_another_name_is_passed_over_by_tag_or_by_answer():
    run = Run((10.0, 4.0), give_up_after_s=8.0)
    run.companion.find("alice")
    assert run.until("done", tagged(run, "bob")).outcome == "not_found"
    assert "arrived" not in run.events

    run = Run((10.0, 4.0), give_up_after_s=15.0)
    run.companion.find("alice")
    run.until("waiting")
    run.companion.answer("bob")
    assert run.until("done").outcome == "not_found"


def test_a_tag_names_who_did_not_answer():
    run = Run((10.0, 4.0), answer_s=1.0, give_up_after_s=8.0)
    run.companion.find("alice")
    assert run.until("done", tagged(run, "alice")).finding.who == "alice"


@pytest.mark.parametrize("wrong", [None, Pose(math.nan), Pose(1.3, 1.1, 0.7)])
def test_it_stops_when_localisation_is_lost_or_wrong_and_then_goes_on(wrong):
    run = Run(LOUNGE, yaw=math.pi, memory=remembered((LOUNGE, 12, None)))
    run.companion.find()
    run.during(2)
    last = run.during(
        3, lambda o: replace(o, map_from_odom=wrong and o.map_from_odom._make(np.add(o.map_from_odom, wrong)))
    )[-1]
    assert (last.reason, last.linear_mps, last.angular_radps) == ("localisation_lost", 0, 0)
    assert "localisation_lost" in run.events
    run.until("waiting")


def test_a_lidar_alone_finds_legs():
    run = Run(KITCHEN, flaws=UNMIXED)
    run.companion = Companion()
    run.companion.use_maps(GRID, memory={})
    assert run.find_and_answer(change=lambda o: replace(o, sightings=None)).outcome == "found"


def test_the_same_inputs_give_the_same_decisions():
    runs = [Run(BEDROOM), Run(BEDROOM)]
    for run in runs:
        run.companion.find()
        run.during(8)
    assert runs[0].decisions == runs[1].decisions


def screened(observation):
    """With a screen 1.2 m ahead of the robot, for someone to go behind."""
    [scan] = observation.scans
    is_screened = np.cos(scan.angles_rad) > math.cos(0.3)
    return replace(observation, scan=replace(scan, ranges_m=np.where(is_screened, 1.2, scan.ranges_m)))


def test_a_follower_whose_target_vanishes_in_the_open_stands_and_does_not_search():
    run = Run((10.0, 4.0), when_lost_s=1.0)
    run.companion.follow("alice")
    run.during(1, tagged(run, "alice"))
    run.world.resident._settle(run.world.case.seat._replace(pose=Pose(*STUDY)))
    decisions = run.during(25)[16:]
    assert {(d.mode, d.reason, d.linear_mps, d.angular_radps) for d in decisions} == {
        ("follow", "may_have_fallen", 0, 0)
    }


@pytest.mark.parametrize("when_lost_s", [None, 1.0])
def test_a_follower_falls_back_on_a_search_only_if_set_to(when_lost_s):
    run = Run((10.0, 4.0), when_lost_s=when_lost_s, memory=remembered((STUDY, 12, "alice")))
    run.companion.follow("alice")
    run.during(1, tagged(run, "alice"))
    run.world.resident._settle(run.world.case.seat._replace(pose=Pose(*STUDY)))
    run.during(1, screened)
    decisions = run.during(25 if when_lost_s is None else 50, tagged(run, "alice"))
    if when_lost_s is None:
        assert (decisions[-1].reason, {d.mode for d in decisions}) == ("target_lost", {"follow"})
    else:
        assert "find" in {d.mode for d in decisions}
        assert (decisions[-1].mode, decisions[-1].target.label, decisions[-1].search) == (
            "follow",
            "alice",
            None,
        )


def test_a_follower_keeps_out_of_a_no_go_zone():
    run = Run(NOWHERE, start=(5.5, 4.0))
    across_the_hall = rectangle(8.0, 3.0, 9.0, 5.0)
    run.companion.mark(no_go=[across_the_hall])
    run.companion.follow("alice")

    def beyond(observation):
        return replace(
            observation, sightings=[Sighting(*run.world.base.pose.to_local(np.array([10.6, 4.0])), "alice")]
        )

    decisions = run.during(8, beyond)
    zone = Grid(np.zeros_like(GRID.cells), GRID.cell_m).occupying(GRID.within([across_the_hall]))
    assert 0.25 < zone.clearance_at_m(np.array(run.path)).min() < 0.7
    assert "no_go_zone" in {decision.reason for decision in decisions}


def test_it_learns_from_walkers_and_answers_but_not_from_coats():
    run = Run(NOWHERE, decoys=[(10.5, 4.0)])
    run.during(3)
    assert not len(run.companion.memory()["visits"])
    run = Run((10.5, 4.0), start=(5.5, 4.0), move=(1.0, KITCHEN))
    run.during(7)
    assert len(run.companion.memory()["visits"]) >= 2
    run.companion.find()
    run.tick()
    survey = run.companion.survey()
    assert survey.chances[np.hypot(*(survey.spots_m - KITCHEN).T) < 3].sum() > 0.6  # Where they were heading.


def test_bad_orders_are_refused_at_once():
    companion = Companion()
    with pytest.raises(ConfigError, match="needs a map"):
        companion.find()
    companion.use_maps(Grid(np.zeros((5, 5), np.int8), 0.1), memory={})
    with pytest.raises(ConfigError, match="no free space"):
        companion.find()
    companion.use_maps(GRID, memory={})
    for call, words in [
        (lambda: companion.find(""), "label"),
        (lambda: companion.set_clock("noon"), "local time"),
        (lambda: companion.mark(places={"a": (1, math.nan)}), "finite"),
        (lambda: companion.mark(no_go=[[(0, 0), (1, 1)]]), "corners"),
    ]:
        with pytest.raises(ConfigError, match=words):
            call()
