"""Forecasts against the best-tuned constant-velocity Kalman filter, each scene left out of tuning in turn.

python benchmarks/people_forecast.py DATA/trajectories
"""

import sys
from itertools import compress, count, product
from pathlib import Path

import numpy as np

from heeler import Config, Person, Pose, Sighting
from heeler.io.trajectories import read_walks
from heeler.tracking.cues import Batch, to_cue
from heeler.tracking.forecast import FITTED, Habits, forecast
from heeler.tracking.imm import SHAPE, course, start_course, steer
from heeler.tracking.report import report
from heeler.tracking.tracks import Tracks

NOISE_M, AHEAD_S, SETTLING_S = 0.05, np.array([1.0, 2.0, 3.0]), 1.5
NOISES_M2PS3 = np.geomspace(0.002, 2, 16)
SWAYS_M = (0.0, 0.03, 0.05, 0.07, 0.1)
HABITS = [Habits(*values) for values in product((0.15, 0.2, 0.3), (0.0, 0.01, 0.02, 0.04))]


def noisy_walks(folder, rng):
    """Each walk at 10 Hz at most, what a sensor saw of it, which rows are scored, and their futures."""
    for walk in read_walks(folder):
        walk = walk[:: max(1, round(0.1 / np.median(np.diff(walk[:, 0]))))] if len(walk) > 1 else walk
        for part in np.split(walk, np.flatnonzero(np.diff(walk[:, 0]) > 0.6) + 1):
            times_s = part[:, 0]
            scored = (times_s >= times_s[0] + SETTLING_S) & (times_s <= times_s[-1] - AHEAD_S[-1])
            later_s = times_s[scored, None] + AHEAD_S
            futures_m = np.stack([np.interp(later_s, times_s, part[:, axis]) for axis in (1, 2)], axis=-1)
            if scored.any():
                yield times_s, rng.normal(part[:, 1:], NOISE_M), scored, futures_m


def tracked(times_s, seen_m):
    tracks, covariance_m2 = Tracks(Config(), count(1)), np.eye(2) * NOISE_M**2
    for time_s, place_m in zip(times_s, seen_m, strict=True):
        cue = to_cue(Sighting(*place_m, "walker", covariance_m2), Pose(), 1.7)
        tracks.update(Batch(time_s, 0.4, [cue]))
        yield report(tracks, tracks.is_named, time_s, Pose())[0]


def steadied(times_s, seen_m, sway_m):
    """The tracker's course filter alone, so that its setting can be left out of tuning too."""
    modes = np.empty(SHAPE)
    start_course(modes, *seen_m[0], NOISE_M**2)
    for step_s, place_m in zip(np.diff(times_s, prepend=times_s[0]), seen_m, strict=True):
        if step_s:
            steer(modes, *place_m, NOISE_M**2 + sway_m**2, step_s)
        yield Person(0, *course(modes)[:4], 0.0)


def constant_velocity(times_s, seen_m):
    """Forecasts (rows, noises, times, 2) by one filter for each of NOISES_M2PS3."""
    mean = np.tile([seen_m[0], (0.0, 0.0)], (len(NOISES_M2PS3), 1, 1))
    covariance, forecasts_m = np.tile(np.diag([NOISE_M**2, 1.0]), (len(NOISES_M2PS3), 1, 1)), []
    for step_s, place_m in zip(np.diff(times_s, prepend=times_s[0]), seen_m, strict=True):
        motion = np.array([[1, step_s], [0, 1]])
        noise = np.array([[step_s**3 / 3, step_s**2 / 2], [step_s**2 / 2, step_s]])
        mean, covariance = motion @ mean, motion @ covariance @ motion.T + NOISES_M2PS3[:, None, None] * noise
        gain = covariance[:, :, :1] / (covariance[:, :1, :1] + NOISE_M**2)
        mean, covariance = mean + gain * (place_m - mean[:, :1]), covariance - gain * covariance[:, :1]
        forecasts_m.append(mean[:, :1] + mean[:, 1:] * AHEAD_S[:, None])
    return np.array(forecasts_m)


def score(folder):
    """Mean errors by filter, by candidate and as shipped; and the share within the stated 90% circle."""
    people, plain_m, truth_m, by_sway = [], [], [], {sway_m: [] for sway_m in SWAYS_M}
    for times_s, seen_m, scored, futures_m in noisy_walks(folder, np.random.default_rng(0)):
        people += compress(tracked(times_s, seen_m), scored)
        for sway_m in SWAYS_M:
            by_sway[sway_m] += compress(steadied(times_s, seen_m, sway_m), scored)
        plain_m.append(constant_velocity(times_s, seen_m)[scored])
        truth_m.append(futures_m)
    truth_m = np.concatenate(truth_m)
    plain = np.linalg.norm(np.concatenate(plain_m) - truth_m[:, None], axis=-1).mean(axis=0)
    *ours, shipped = (
        np.linalg.norm(forecast(crowd, AHEAD_S, habits).positions_m - truth_m, axis=-1)
        for crowd, habits in (*product(by_sway.values(), HABITS), (people, FITTED))
    )
    covered = (shipped < 2.146 * forecast(people, AHEAD_S).spreads_m).mean(axis=0)
    return plain, np.mean(ours, axis=1), shipped.mean(axis=0), covered


def main(root):
    scores = {folder.name: score(folder) for folder in sorted(root.iterdir()) if folder.is_dir()}
    print("scene | constant velocity | the same, tuned on the scene | ours | as shipped | within 90% circle")
    for name, (plain, ours, shipped, covered) in scores.items():
        rest = [other for key, other in scores.items() if key != name]
        best_plain, best_ours = (sum(other[k][:, :2].sum(axis=1) for other in rest).argmin() for k in (0, 1))
        rows = plain[best_plain], plain.min(axis=0), ours[best_ours], shipped, covered
        print(name, *(" / ".join(f"{value:.3f}" for value in row) for row in rows), sep=" | ")
    best = sum(ours[:, :2].sum(axis=1) for _, ours, *_ in scores.values()).argmin()
    print("Best on all, the sway first:", list(product(SWAYS_M, HABITS))[best])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
