"""Searches for the PID gains with the least error after 20 s, on seeds that no figure reports.

python benchmarks/deep_mpc/tune_pid.py
"""

import numpy as np
from runs import run
from scipy.optimize import minimize

from heeler import Config
from heeler.core.config.follow import PidConfig
from heeler.sim.open_floor import draw_trial

TRIALS = [draw_trial(seed) for seed in range(100, 108)]
DEFAULTS = PidConfig().model_dump()


def mean_error_m(gains):
    return run(Config(pid=dict(zip(DEFAULTS, gains.tolist(), strict=True))), TRIALS).error_m[:, 200:].mean()


if __name__ == "__main__":
    start = np.array(list(DEFAULTS.values()))
    simplex = np.vstack([start, start + np.diag([0.8, 0.4, 0.4, 1.0, -0.2])])
    best = minimize(
        mean_error_m,
        start,
        method="Nelder-Mead",
        bounds=[(0, 20)] * 4 + [(0, 1)],
        options={"initial_simplex": simplex, "maxfev": 120},
    )
    print(dict(zip(DEFAULTS, best.x.round(2).tolist(), strict=True)), f"{best.fun:.4f} m")
