import json

import numpy as np
import pytest

from heeler.evaluation.comparison import compare, mean, paired_shares, share
from heeler.evaluation.following import RunScore

STILL = "class Still:\n    def __init__(self, config): pass\n    def command(self, situation): return 0, 0\n"


def test_intervals_by_hand():
    assert share(np.arange(20) > 0) == pytest.approx((0.95, 0.764, 0.991), abs=1e-3)
    assert mean(np.array([1.0, 2.0, 3.0])) == pytest.approx((2, 2 - 2.484, 2 + 2.484), abs=1e-3)
    assert mean(np.array([1.0])) == (1.0, None, None)


def test_the_paired_interval_covers_the_truth():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        hardness = rng.random(20)
        _, low, high = paired_shares(hardness + rng.normal(0, 0.05, 20) < 0.85, hardness < 0.7)
        covered += low <= 0.15 <= high
    assert 0.92 * 400 < covered < 400


def test_pairing_shows_a_difference_that_is_small_beside_the_seeds_spread():
    errors_m = np.linspace(0.1, 1.0, 10)
    runs = {
        name: [RunScore("success", error_m + more_m, 1.0, 0.0, 1.0, 2) for error_m in errors_m]
        for name, more_m in (("first", 0.0), ("second", 0.01))
    }
    result = compare(runs)
    assert result["differences"]["second"]["gap_error_m"]["low"] == pytest.approx(0.01)
    assert result["differences"]["second"]["success"]["low"] < -0.1
    assert result["controllers"]["second"]["interventions"] == 20


@pytest.mark.slow
def test_one_core_two_cores_and_a_cluster_compare_a_users_controller_alike(heeler, tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "mine.py").write_text(STILL)
    command = "sim", "doors", "--seeds", "0-1", "--controller", "planner", "--controller", "mine:Still"
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        ways = ("--jobs", 1), ("--jobs", 2), ("--cluster", cluster.scheduler_address)
        results = [heeler(*command, "--json", *way) for way in ways]
    assert [result.stderr for result in results if result.returncode] == []
    alone, spread, clustered = (json.loads(result.stdout) for result in results)
    assert alone == spread == clustered
    assert (alone["runs"], alone["controllers"]["mine:Still"]["success"]) == (2, 0)
    assert alone["differences"]["mine:Still"]["gap_error_m"]["value"] > 2


def test_a_comparison_is_printed(heeler):
    text = heeler("sim", "doors", "--jobs", 1, "--controller", "pid", "--controller", "planner").stdout
    assert "interventions by the guard" in text
    assert "against pid" in text
