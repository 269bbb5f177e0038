"""How closely each controller follows from scratch, and how that holds up in harder cases.

python benchmarks/deep_mpc/following.py [FIRST_SEED]
"""

import sys
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
from open_floor import draw_trial
from runs import TUNED_PID, as_printed, deep_mpc, p_controller, pid, print_row, run, save_plot

from heeler.sim.base import DriveModel

LEARNING_S, CLOSE_M = 20.0, 0.1
LOADED = DriveModel(delay_s=0.15, lag_s=0.9, linear_gain=0.85, angular_gain=0.6)
RIVALS = {"P": p_controller(), "PID, tuned": pid(**TUNED_PID), "Deep-MPC": deep_mpc()}
HARDER = {
    "Walker who may double back": lambda seed: draw_trial(seed, may_double_back=True),
    "Abrupt walker": lambda seed: draw_trial(seed, settling_s=0.01),
    "Ticks at 6 Hz": lambda seed: draw_trial(seed, step_s=1 / 6),
    "Odometry noise of 0.03 m/s and rad/s": lambda seed: replace(draw_trial(seed), odometry_noise=0.03),
    "Sighting noise of 8 cm": lambda seed: replace(draw_trial(seed), noise_m=0.08),
    "Hidden for 1 s in every 5": lambda seed: replace(
        draw_trial(seed), hidden_s=tuple((start_s, start_s + 1) for start_s in range(10, 60, 5))
    ),
    "Heavy load from 20 s": lambda seed: replace(draw_trial(seed), change=(LEARNING_S, LOADED)),
}


def by_second(values):
    return values.reshape(len(values), -1, 10).mean(axis=2)


def headline(trials):
    contenders = RIVALS | {"PID, default": pid(), "Paper's method": as_printed()}
    results = {name: run(config, trials) for name, config in contenders.items()}
    late = trials[0].times_s >= LEARNING_S
    print_row("Controller", "Error after 20 s", "Worst seed", "Before 20 s", "Ticks within 0.1 m", "m/s²")
    for name, result in results.items():
        after_m, before_m = result.error_m[:, late], result.error_m[:, ~late]
        effort = np.abs(np.diff(result.commands[:, late, 0])).mean() / trials[0].step_s
        print_row(
            name, after_m.mean(), after_m.mean(1).max(), before_m.mean(), (after_m < CLOSE_M).mean(), effort
        )
    for name in ("Deep-MPC", "Paper's method"):
        report_learning(name, results[name], results["P"], late)
    return results


def report_learning(name, result, p_result, late):
    seconds_m, p_seconds_m = by_second(result.error_m), by_second(p_result.error_m)
    close_s = [np.append(np.flatnonzero(row[1:] < CLOSE_M) + 2, np.inf)[0] for row in seconds_m]
    at_20_m, excess_m = seconds_m[:, 19], (seconds_m - p_seconds_m)[:, :20]
    print(
        f"{name}: first whole second within 0.1 m ends at {np.median(close_s)} s (median), {max(close_s)} s "
        f"(latest); the 20th second: {at_20_m.mean():.3f} m, worst seed {at_20_m.max():.3f} m; "
        f"most above P in any seed's second before 20 s: {excess_m.max():.4f} m; "
        f"one-step prediction error: {result.truth_miss_m[:, late].mean():.3f} m from the truth, "
        f"{result.sighting_miss_m[:, late].mean():.3f} m from the next sighting"
    )


def harder(seeds):
    print_row("Case", *RIVALS)
    for case, draw in HARDER.items():
        trials = [draw(seed) for seed in seeds]
        results = {name: run(config, trials) for name, config in RIVALS.items()}
        late = trials[0].times_s >= LEARNING_S
        print_row(case, *(result.error_m[:, late].mean() for result in results.values()))
    return results


def main(first_seed=0):
    seeds = range(int(first_seed), int(first_seed) + 20)
    trials = [draw_trial(seed) for seed in seeds]
    figure, panels = plt.subplots(1, 2, figsize=(11, 3.8), sharey=True)
    titles = "From scratch (simulated, mean of 20 seeds)", "A heavy load from 20 s"
    for axes, title, results in zip(panels, titles, (headline(trials), harder(seeds)), strict=True):
        for name, result in results.items():
            axes.plot(trials[0].times_s, result.error_m.mean(axis=0), label=name)
        axes.set(title=title, xlabel="Time (s)", yscale="log")
    panels[0].set_ylabel("Distance from the set position (m)")
    panels[0].legend(ncols=2, fontsize="small", loc="center")
    save_plot(figure, "following")


if __name__ == "__main__":
    main(*sys.argv[1:])
