"""Times the planner beside a plain NumPy MPPI, on the same ticks of the same simulated runs.

    python benchmarks/planner.py

The MPPI has 1,000 samples of 56 steps, a round
robot and three costs. It is only timed: the planner drives.
"""

import time
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from heeler import Companion, Config, Reason, Situation, Twist
from heeler.control.planner.planner import Planner
from heeler.sim.episode import run_episode
from heeler.sim.lidar import Lidar
from heeler.sim.scenarios import build_scene

CASES = (("empty", 180), ("office", 360), ("office", 3000), ("crowd", 360))


class Mppi:
    def __init__(self, samples: int = 1000, steps: int = 56, step_s: float = 0.05) -> None:
        self._rng, self._step_s, self._samples = np.random.default_rng(0), step_s, samples
        self._plan, self._times_s = np.zeros((2, 1, steps)), step_s * np.arange(1, steps + 1)
        self._cells_m = np.dstack(np.meshgrid(*[np.arange(-3.2, 3.2, 0.1)] * 2, indexing="ij"))

    def command(self, situation: Situation) -> Twist:
        commands = self._plan + self._rng.normal(0, 0.3, (2, self._samples, len(self._times_s)))
        yaws_rad = np.cumsum(commands[1] * self._step_s, axis=1)
        x_m, y_m = (np.cumsum(commands[0] * f(yaws_rad) * self._step_s, axis=1) for f in (np.cos, np.sin))
        hits_m = situation.pose.to_local(situation.outlook.points_m(Reason.OBSTACLE))
        room_m = cKDTree(hits_m).query(self._cells_m, distance_upper_bound=0.6)[0]
        rows, columns = (np.clip((axis * 10 + 32).astype(int), 0, 63) for axis in (x_m, y_m))
        costs = 20 * np.maximum(0.6 - room_m[rows, columns], 0).sum(axis=1)
        for person in (situation.target, *situation.others):
            dx_m, dy_m = (
                x_m - person.x_m - person.x_mps * self._times_s,
                y_m - person.y_m - person.y_mps * self._times_s,
            )
            apart_m = np.sqrt(dx_m**2 + dy_m**2)
            is_target = person is situation.target
            costs += (
                np.abs(apart_m - situation.gap_m) if is_target else 20 * np.maximum(1 - apart_m, 0)
            ).sum(axis=1)
        weights = np.exp(costs.min() - costs)
        self._plan = np.einsum("k,akt->at", weights / weights.sum(), commands)[:, None]
        return Twist(*self._plan[:, 0, 0])


class Timed(Planner):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.peer, self.times_ms = Mppi(), []

    def command(self, situation: Situation) -> Twist:
        began_s = time.thread_time()
        command = super().command(situation)
        between_s = time.thread_time()
        self.peer.command(situation)
        self.times_ms.append((1e3 * (between_s - began_s), 1e3 * (time.thread_time() - between_s)))
        return command


def main() -> None:
    print("scenario  beams  planner ms (median, 99%)  MPPI ms (median)")
    for name, beams in CASES:
        planner = Timed(Config())
        scene = replace(build_scene(name, 0), lidar=Lidar(beams), duration_s=30.0)
        run_episode(scene, Companion(controller=planner), 0)
        (ours_ms, peer_ms), (slow_ms, _) = np.percentile(planner.times_ms, [50, 99], axis=0)
        print(f"{name:9} {beams:5} {ours_ms:10.2f} {slow_ms:6.2f} {peer_ms:16.2f}")


if __name__ == "__main__":
    main()
