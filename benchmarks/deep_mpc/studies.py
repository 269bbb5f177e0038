"""The paper's studies in simulation, at its 6 Hz and its gap of 2.2 m.

python benchmarks/deep_mpc/studies.py [models] [learning] [sweeps]
"""

import sys
import time
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
from open_floor import draw_trial, run_trial
from runs import as_printed, deep_mpc, p_controller, print_row, run, save_plot

from heeler import Companion
from heeler.control.deep_mpc.actions import Steering
from heeler.control.deep_mpc.network import Network, predict
from heeler.control.deep_mpc.paper import PaperMethod
from heeler.control.deep_mpc.training import Trainer

GAP_M, STEP_S, SEEDS = 2.2, 1 / 6, range(3)
METHODS = {"Paper's method": as_printed, "Deep-MPC": deep_mpc}
SWEEPS = {
    "step_size": (0.1, 0.45, 0.75, 1.5),
    "gap_m": (1.8, 2.2, 2.6, 3.0),
    "horizon_steps": (3, 5, 8, 10, 15),
}


def steady_trial(seed, duration_s, gap_m=GAP_M):
    """The paper's walker keeps a similar speed and path, so this one circles at 0.5 m/s."""
    trial = draw_trial(seed, duration_s, gap_m, STEP_S)
    angles_rad = 0.5 * trial.times_s / 5
    return replace(
        trial, walk_m=np.column_stack([gap_m + 5 * np.sin(angles_rad), 5 - 5 * np.cos(angles_rad)])
    )


def validation_curve(rows, is_residual, seed):
    """Trains on the first 2,000 transitions, and gives the error on the rest after every fourth step."""
    rng, inputs = np.random.default_rng(seed), rows[:, :5]
    outputs = rows[:, 5:] + (0 if is_residual else inputs[:, :2])
    network = Network.untrained((5, *PaperMethod.DEFAULTS.hidden_sizes, 2), rng)
    last = network.layers()[-1]  # Random, as in the paper. Zeros would favour the residual model.
    last[:] = rng.uniform(-1, 1, last.shape) / np.sqrt(len(last))

    def draw():
        chosen = rng.choice(2000, 128, replace=False)
        return inputs[chosen], outputs[chosen]

    trainer, errors_m = Trainer(network, draw, learning_rate=0.001), []
    for _ in range(41):
        predicted = np.array([predict(network, row) for row in inputs[2000:]])
        errors_m.append(np.linalg.norm(predicted - outputs[2000:], axis=1).mean())
        trainer.steps_owed = 4
        trainer.work(1e12)
    return errors_m


def models():
    """Fig. 6: a network that predicts the change of state against one that predicts the state."""
    curves_m = {"Residual": [], "Direct": []}
    for seed in SEEDS:
        rows = collect(draw_trial(seed, 2501 * STEP_S, GAP_M, STEP_S))
        for name, curves in curves_m.items():
            curves.append(validation_curve(rows, name == "Residual", seed))
    figure, axes = plt.subplots(figsize=(6, 3.5))
    print_row("Model", "Steps 4-16", "Steps 68-80", "Steps 148-160")
    for name, curves in curves_m.items():
        mean_m = np.mean(curves, axis=0)
        print_row(name, mean_m[1:5].mean(), mean_m[17:21].mean(), mean_m[-4:].mean())
        axes.semilogy(4 * np.arange(len(mean_m)), mean_m, label=name)
    axes.set(title="Transition models (simulated)", xlabel="Gradient steps", ylabel="Held-out error (m)")
    axes.legend()
    save_plot(figure, "models")


def collect(trial):
    """Transitions under the P controller, as rows of state, action, step and change of state."""
    rows = []

    def record(_, decision):
        rows.append(
            [decision.target.x_m, decision.target.y_m, decision.linear_mps, decision.angular_radps, STEP_S]
        )

    run_trial(trial, Companion(p_controller(GAP_M)), record)
    inputs = np.array(rows, np.float32)
    return np.hstack([inputs[:-1], np.diff(inputs[:, :2], axis=0)])


def learning():
    """Fig. 7: the prediction error and the distance from the set position while it learns."""
    trials = [steady_trial(seed, 180) for seed in SEEDS]
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.5))
    print_row("Controller", "0-30 s", "30-60 s", "60-120 s", "120-180 s")
    cases = {name: (make, trials) for name, make in (METHODS | {"P": p_controller}).items()}
    prompt = [replace(trial, drive=replace(trial.drive, delay_s=0.0, lag_s=0.0)) for trial in trials]
    for name, (make, its_trials) in (
        cases | {"Paper's method, base without lag": (as_printed, prompt)}
    ).items():
        result = run(make(GAP_M), its_trials)
        print_row(name, *(part.mean() for part in np.split(result.error_m, [180, 360, 720], axis=1)))
        for axes, values_m in ((left, result.truth_miss_m), (right, result.error_m)):
            axes.semilogy(
                np.arange(1, 180, 2), values_m.reshape(len(trials), -1, 12).mean((0, 2)), label=name
            )
    left.set(title="One-step prediction error (simulated)", xlabel="Time (s)", ylabel="m")
    right.set(title="Distance from the set position", xlabel="Time (s)")
    right.legend(fontsize="small")
    save_plot(figure, "learning")


def planning_ms(config, trial):
    companion = Companion(config)
    run_trial(replace(trial, walk_m=trial.walk_m[:120]), companion)
    steering, start_s = Steering.of(config), time.thread_time()
    for _ in range(50):
        companion.controller.method.plan(steering)
    return (time.thread_time() - start_s) * 20


def sweeps():
    """Tables I to III. Each run learns for 90 s from scratch, and is scored on the next 30 s."""
    figure, panels = plt.subplots(1, 3, figsize=(11, 3.3), sharey=True)
    for axes, (setting, values) in zip(panels, SWEEPS.items(), strict=True):
        print_row(setting, *map(str, values))
        for name, make in METHODS.items():
            configs = [make(**{"gap_m": GAP_M, setting: value}) for value in values]
            trials = [[steady_trial(seed, 120, config.follow.gap_m) for seed in SEEDS] for config in configs]
            errors_m = [run(*pair).error_m[:, -180:].mean() for pair in zip(configs, trials, strict=True)]
            print_row(name, *errors_m)
            if setting == "horizon_steps":
                print_row(f"{name}, ms", *(planning_ms(config, trials[0][0]) for config in configs))
            axes.semilogy(values, errors_m, "o-", label=name)
        axes.set_xlabel(setting)
    panels[0].set_ylabel("Mean error (m, simulated)")
    panels[0].legend()
    save_plot(figure, "sweeps")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (models, learning, sweeps)}
    for name in sys.argv[1:] or studies:
        studies[name]()
