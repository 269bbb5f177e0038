"""The long campaign of faults. It exits with 1 if any episode fails.

    python benchmarks/faults.py episodes.jsonl [--episodes 10000] [--first-seed 100000] [--jobs N]
    python benchmarks/faults.py episodes.jsonl --without screening|freshness|braking|labelling

Every other outing sends its readings as ROS messages, unless `--path` says direct or ros. Episodes are added
to the file as they end, and a second run goes on from there. `--without` takes a part out of Heeler, to show
that the judge notices.
"""

import argparse
import json
import logging
from collections import Counter, defaultdict
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from campaign.examiner import run_outing
from campaign.judge import FAILURES

from heeler.evaluation.spread import spread

# By seed. Robots that are cheap to simulate, or whose outings end early, go out more often.
OUTINGS = {"lidar+sightings": 8, "lidar+sightings,pid": 20, "lidar": 16, "depth+sightings": 2}
OUTINGS |= {"lidar+depth+sightings": 1, "lidar+camera": 1, "find": 2, "carry": 3}
ROTA = list(Counter(OUTINGS).elements())
PATHS = ("direct", "ros")
REMOVALS = {
    "screening": ("heeler.sensors.validation.Validator.screen", lambda _, observation, *rest: observation),
    "freshness": ("heeler.sensors.health.SensorHealth.is_stale", lambda *_: False),
    "braking": ("heeler.costmap.costmap.Costmap.hazards", lambda _: []),
    "labelling": ("heeler.tracking.notes.STEADY_LABELS", np.inf),
}


def outing(without, path, seed):
    logging.getLogger("heeler").disabled = True  # It would print each simulated failure of the detector.
    robot = ROTA[seed * 23 % len(ROTA)]  # Shuffled, so that a short run is mixed too.
    path = path or PATHS[seed % 2]
    with patch(*REMOVALS[without]) if without else nullcontext():
        episodes = run_outing(robot, seed, over_ros=path == "ros")
    return [{"robot": robot, "seed": seed, "path": path, **asdict(episode)} for episode in episodes]


def report(episodes):
    print("robot, part or path | episodes | had to brake | recovered | lost | touched a walker | failed")
    for key in (lambda e: e["robot"], lambda e: e["fault"][0], lambda e: e["path"], lambda _: "all"):
        groups = defaultdict(list)
        for episode in episodes:
            groups[key(episode)].append(episode)
        for name, group in sorted(groups.items()):
            n, braked = Counter(e["outcome"] for e in group), sum(e["had_to_brake"] for e in group)
            touched, failed = n["hit_person"] + n["walked_into"], sum(n[outcome] for outcome in FAILURES)
            print(name, len(group), braked, n["recovered"], n["lost"], touched, failed, sep=" | ")
    recoveries_s = [e["recovery_s"] for e in episodes if e["outcome"] == "recovered"]
    print("outcomes:", dict(Counter(e["outcome"] for e in episodes)))
    print("kinds of fault:", len({tuple(e["fault"][:2]) for e in episodes}))
    print("seconds to recover, median and 99%:", np.quantile(recoveries_s, [0.5, 0.99]).round(1))
    print(f"began at over 0.3 m/s: {np.mean([e['speed_mps'] > 0.3 for e in episodes]):.0%}")
    print(f"obstacle within 1 m: {np.mean([e['nearest_obstacle_m'] < 1 for e in episodes]):.0%}")
    print(f"stranger within 2 m: {np.mean([e['nearest_stranger_m'] < 2 for e in episodes]):.0%}")
    failures = [e for e in episodes if e["outcome"] in FAILURES]
    for e in failures[:30]:
        print("failed:", e["robot"], e["seed"], e["path"], e["outcome"], *e["fault"])
    return bool(failures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--episodes", type=int, default=10_000)
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--without", choices=REMOVALS)
    parser.add_argument("--path", choices=PATHS)
    options = parser.parse_args()
    with options.file.open("a+") as file:
        file.seek(0)
        episodes = [json.loads(line) for line in file]
        seed = episodes[-1]["seed"] + 1 if episodes else options.first_seed
        while len(episodes) < options.episodes:
            seeds, seed = range(seed, seed + len(ROTA)), seed + len(ROTA)
            for more in spread(partial(outing, options.without, options.path), seeds, options.jobs):
                episodes += more
                file.writelines(json.dumps(episode) + "\n" for episode in more)
                file.flush()
    return report(episodes)


if __name__ == "__main__":
    raise SystemExit(main())
