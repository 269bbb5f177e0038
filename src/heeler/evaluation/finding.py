"""Scores of searches. As in the paper's Fig. 5, a failure counts as the whole three minutes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from heeler.companion import Companion
from heeler.core.config import Config
from heeler.core.grid import Grid
from heeler.sim.find.trial import LONGEST_S, Ending, Trial, draw_case, run_trial, simulated
from heeler.sim.flaws import Flaws


class Score(NamedTuple):
    ending: Ending
    time_s: float
    false_calls: int
    is_unusual: bool

    @classmethod
    def of(cls, trial: Trial) -> "Score":
        return cls(trial.ending, trial.time_s, trial.false_calls, bool(trial.case.is_unusual))

    @property
    def is_success(self) -> bool:
        return self.ending in ("answered", "reported_silent")

    @property
    def counted_s(self) -> float:
        return self.time_s if self.is_success else LONGEST_S


def score_seed(
    config: Config,
    grids: Sequence[Grid],
    has_habits: bool,
    is_lying: bool,
    seed: int,
    flaws: Flaws | None = None,
) -> Score:
    """The seeds take the maps in turn."""
    case = draw_case(grids[seed % len(grids)], config, seed, is_lying, flaws)
    return Score.of(run_trial(case, Companion(simulated(config)), has_habits))


def summarise(scores: Sequence[Score]) -> dict[str, float]:
    times_s, endings = np.array([score.counted_s for score in scores]), [score.ending for score in scores]
    return {
        "trials": len(scores),
        "success": float(np.mean([score.is_success for score in scores])),
        "collisions": endings.count("collision"),
        "mean_time_s": float(times_s.mean()),
        "mean_time_error_s": float(times_s.std() / np.sqrt(len(scores))),
        "median_time_s": float(np.median(times_s)),
        "out_of_time": endings.count("out_of_time"),
        "gave_up": endings.count("gave_up"),
        "false_calls": float(np.mean([score.false_calls for score in scores])),
    }
