"""The simulator of flats, and the commands."""

import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from homes import GRID, KITCHEN

from heeler import Config, load_map
from heeler.behaviours.find.memory import Memory, Visit
from heeler.behaviours.find.occurrence_map import When
from heeler.core.grid import FREE, OCCUPIED
from heeler.evaluation.finding import Score, score_seed, summarise
from heeler.sim.find.trial import draw_case


@pytest.fixture
def home(tmp_path):
    shades = np.select([GRID.cells == FREE, GRID.cells == OCCUPIED], [254, 0], 205).astype(np.uint8)
    cv2.imwrite(str(tmp_path / "home.png"), shades[::-1])
    (tmp_path / "home.yaml").write_text("image: home.png\nresolution: 0.05\norigin: [0, 0, 0]\n")
    (tmp_path / "robot.toml").write_text("[find]\nmemory_folder = 'homes'\n")
    memory = Memory(load_map(tmp_path / "home.yaml"), str(tmp_path / "homes"))
    for label in ("alice", "bob"):
        memory.add(Visit(np.array(KITCHEN), When(0.0), 300, label))
    memory.save()
    return "--map", "home.yaml", "--config", "robot.toml"


def test_cases_are_seeded_and_can_be_solved():
    cases = [draw_case(GRID, Config(), seed) for seed in (0, 1, 2, 3, 0)]
    assert cases[0].seat == cases[-1].seat != cases[1].seat
    assert all(case.flat.can_reach(case.seat.pose.position_m) and len(case.flat.seats) > 4 for case in cases)


def test_a_failure_counts_as_three_minutes():
    scores = summarise([Score("answered", 20.0, 0, False), Score("collision", 5.0, 1, False)])
    assert (scores["success"], scores["collisions"], scores["mean_time_s"]) == (0.5, 1, 100.0)


@pytest.mark.slow
def test_the_belief_is_quicker_than_the_tour():
    ours, tour = (
        summarise(
            [score_seed(Config(find={"method": method}), [GRID], True, False, seed) for seed in range(3)]
        )
        for method in ("belief", "hover")
    )
    assert (ours["success"], ours["collisions"]) == (1, 0)
    assert ours["mean_time_s"] < 0.75 * tour["mean_time_s"]


@pytest.mark.slow
def test_sim_find_scores_and_draws(heeler, home, tmp_path):
    result = heeler("sim", "find", *home, "--seeds", "0-1", "--jobs", 1, "--json", "--picture", "run.png")
    scores = json.loads(result.stdout)
    assert (scores["trials"], scores["success"], scores["collisions"]) == (2, 1, 0)
    assert cv2.imread(str(tmp_path / "run.png")).shape[1] >= 800


@pytest.mark.slow
def test_plot_shows_a_habit_until_it_is_forgotten(heeler, home, tmp_path):
    def redness():
        heeler(
            "find",
            "plot",
            *home,
            "--person",
            "bob",
            "--at",
            "2027-03-01T00:10",
            "--start",
            "2,2",
            "--out",
            "p.png",
        )
        blue, _, red = cv2.imread(str(tmp_path / "p.png"))[470:520, 440:490].astype(int).T
        return (red - blue).max()

    assert redness() > 120
    assert "Erased 1 of 2" in heeler("find", "forget", *home, "--person", "bob").stderr
    assert redness() < 80


@pytest.mark.slow
def test_bad_options_are_refused(refusal, home):
    assert "find.method" in refusal("sim", "find", "--method", "quick")
    assert "same file" in refusal("find", "plot", *home, "--out", "home.png")


def test_the_example_in_the_manual_runs(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    names, page = {}, (Path(__file__).parents[1] / "docs/find.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert (names["decision"].mode, names["decision"].search.label) == ("find", "alice")
