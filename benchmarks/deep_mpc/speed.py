"""Times one planning step at the paper's size beside eager PyTorch, and whole ticks while it trains.

OMP_NUM_THREADS=1 python benchmarks/deep_mpc/speed.py
"""

import gc
import time

import numpy as np
import torch
import torch_reference
from open_floor import draw_trial, run_trial

from heeler import Companion, Config
from heeler.control.deep_mpc import paper
from heeler.control.deep_mpc.actions import Steering
from heeler.control.deep_mpc.network import Network

STATES = 200


class TimedCompanion(Companion):
    def __init__(self, method):
        super().__init__(Config(follow={"controller": "deep-mpc"}, deep_mpc={"method": method}))
        self.ticks_ms = []

    def step(self, observation):
        decision, spent_ms = timed(super().step, observation)
        self.ticks_ms.append(spent_ms)
        return decision


def timed(function, *arguments):
    start_s = time.thread_time()
    return function(*arguments), 1e3 * (time.thread_time() - start_s)


def compare(name, network):
    reference, rng = torch_reference.to_torch(network), np.random.default_rng(0)
    settings, rows = (0.1, Steering.of(Config()), 5, 0.75, 5), []
    for start_m in rng.normal((1.6, 0.0), 0.2, (STATES, 2)):
        ours, ours_ms = timed(paper.plan, network, start_m, *settings)
        theirs, theirs_ms = timed(torch_reference.plan, reference, start_m, *settings)
        rows.append((ours_ms, theirs_ms, np.abs(ours - theirs).max()))
    ours_ms, theirs_ms, usual = np.median(rows, axis=0)
    print(
        f"{name}: Heeler {ours_ms:.2f} ms, PyTorch {theirs_ms:.2f} ms, {theirs_ms / ours_ms:.1f}x; "
        f"actions differ by {usual:.0e} (median), {np.max(rows, axis=0)[2]:.0e} (most)"
    )


def main():
    torch.set_num_threads(1)
    gc.freeze()  # Or a collection over PyTorch's objects, which a robot does not load, lands in a tick.
    for method in ("fast", "paper"):
        companion = TimedCompanion(method)
        run_trial(draw_trial(0, duration_s=120), companion)
        median, most = np.percentile(companion.ticks_ms, [50, 100])
        steps = companion.controller.method.trainer.steps_taken
        print(f"whole tick, {method}: median {median:.2f} ms, longest {most:.2f} ms ({steps} training steps)")
    trained = companion.controller.method.network
    compare("planning step, after 120 s of learning", trained)
    rng = np.random.default_rng(0)
    random = Network.untrained(tuple(trained.sizes), rng)
    last = random.layers()[-1]
    last[:] = rng.uniform(-1, 1, last.shape) / np.sqrt(len(last))
    compare("planning step, random weights", random)


if __name__ == "__main__":
    main()
