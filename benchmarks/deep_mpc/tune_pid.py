"""Searches for the PID gains with the least error after 20 s, on seeds that no figure reports.

It starts from the best gains so far.

python benchmarks/deep_mpc/tune_pid.py
"""

import numpy as np
from open_floor import draw_trial
from runs import TUNED_PID, pid, run
from scipy.optimize import minimize

from heeler.core.config.follow import PidConfig

TRIALS = [draw_trial(seed) for seed in range(100, 108)]
START = PidConfig(**TUNED_PID).model_dump()


def mean_error_m(gains):
    return run(pid(**dict(zip(START, gains.tolist(), strict=True))), TRIALS).error_m[:, 200:].mean()


if __name__ == "__main__":
    start = np.array(list(START.values()))
    simplex = np.vstack([start, start + np.diag([0.8, 0.4, 0.4, 1.0, -0.2])])
    best = minimize(
        mean_error_m,
        start,
        method="Nelder-Mead",
        bounds=[(0, 20)] * 4 + [(0, 1)],
        options={"initial_simplex": simplex, "maxfev": 40},
    )
    print(dict(zip(START, best.x.round(2).tolist(), strict=True)), f"{best.fun:.4f} m")
