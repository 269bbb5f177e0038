"""The contenders, and what is recorded of a run. Every run goes through `Companion` with the guard on."""

from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import LogLocator
from open_floor import Trial, run_trial

from heeler import Companion, Config
from heeler.control.deep_mpc.controller import DeepMpc

IMAGES = Path(__file__).parents[2] / "docs" / "images"
TUNED_PID = {"gap_p_per_s": 2.82, "gap_i_per_s2": 0.61, "gap_d": 0.21, "bearing_p_per_s": 3.21}  # tune_pid.py


def deep_mpc(gap_m=1.5, **settings):
    return Config(follow={"controller": "deep-mpc", "gap_m": gap_m}, deep_mpc=settings)


def as_printed(gap_m=1.5, **settings):
    """The paper's method has no fallback."""
    return deep_mpc(gap_m, method="paper", poor_prediction_m=1000.0, **settings)


def pid(gap_m=1.5, **gains):
    return Config(follow={"controller": "pid", "gap_m": gap_m}, pid=gains)


def p_controller(gap_m=1.5):
    return pid(gap_m, gap_i_per_s2=0.0, gap_d=0.0, feed_forward=0.0)


class Run(NamedTuple):
    """One value for each tick. The last three are NaN for a controller that predicts nothing."""

    error_m: np.ndarray  # Of the true walker from the set position.
    commands: np.ndarray
    is_planning: np.ndarray
    truth_miss_m: np.ndarray  # Of the prediction made one tick earlier.
    sighting_miss_m: np.ndarray


class Recorder(Companion):
    def __init__(self, config):
        super().__init__(config)
        self.rows = []

    def step(self, observation):
        decision = super().step(observation)
        sent, learned = np.array([decision.linear_mps, decision.angular_radps]), [np.nan] * 3
        if isinstance(self.controller, DeepMpc) and decision.target:
            learned = [self.controller.is_planning, *self.controller.method.predict(sent)]
        seen = [(sighting.x_m, sighting.y_m) for sighting in observation.sightings] or [(np.nan, np.nan)]
        self.rows.append([*sent, *learned, *seen[0]])
        return decision


def run(config: Config, trials: list[Trial]) -> Run:
    """Each field gains a first axis, of trials."""
    runs = []
    for trial in trials:
        recorder = Recorder(config)
        places_m, rows = run_trial(trial, recorder), np.array(recorder.rows)
        predicted_m = np.vstack([[np.nan, np.nan], rows[:-1, 3:5]])
        misses_m = [np.hypot(*(predicted_m - actual_m).T) for actual_m in (places_m, rows[:, 5:])]
        runs.append((np.hypot(*(places_m - (config.follow.gap_m, 0)).T), rows[:, :2], rows[:, 2], *misses_m))
    return Run(*map(np.array, zip(*runs, strict=True)))


def print_row(*cells):
    print(
        "|",
        " | ".join(f"{c:.3f}" if isinstance(c, float | np.floating) else str(c) for c in cells),
        "|",
        flush=True,
    )


def save_plot(figure, name):
    IMAGES.mkdir(exist_ok=True)
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        if axes.get_yscale() == "log":
            axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
            axes.minorticks_off()
    figure.tight_layout()
    figure.savefig(IMAGES / f"deep-mpc-{name}.png", dpi=80)
    plt.close(figure)
