"""Finds the lightest plain admittance within the shared bounds: python benchmarks/carry/tune_admittance.py

Each axis in turn is searched over a grid of mass and damping, twice. No run may oscillate or fail.
"""

from functools import cache
from itertools import product

from heeler import Config
from heeler.control.carry.carrier import Carrier
from heeler.evaluation.carry.runs import score_carry, summarise_carries
from heeler.sim.carry.episode import Trip, unguarded

SEEDS = range(5000, 5040)
MASSES_KG, DAMPINGS_NSPM = (2, 4, 8, 12, 16, 22, 30), (10, 13, 17, 24)
NAMES = ("mass_kg", "damping_nspm", "sideways_mass_kg", "sideways_damping_nspm")
TRIPS = [Trip(Config(), seed, is_lesson=True) for seed in SEEDS]


@cache
def cost(values):
    config = Config(carry=dict(zip(NAMES, values, strict=True), assist=0))
    runs = summarise_carries(
        [score_carry(trip.run(unguarded(Carrier(config)), has_lidar=False)) for trip in TRIPS]
    )
    faults = runs["oscillations"] + runs["collisions"] + runs["stuck"]
    print(values, f"{runs['mean_force_n']:.2f} N, {faults} faults", flush=True)
    return faults, runs["mean_force_n"]


best = (22, 10, 22, 10)
for _ in range(2):
    best = min(((*pair, *best[2:]) for pair in product(MASSES_KG, DAMPINGS_NSPM)), key=cost)
    best = min(((*best[:2], *pair) for pair in product(MASSES_KG, DAMPINGS_NSPM)), key=cost)
print("Best:", dict(zip(NAMES, best, strict=True)), cost(best))
