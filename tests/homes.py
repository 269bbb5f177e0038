"""Searches in the simulator's small flat, unfurnished, set up by hand."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from heeler import Companion, Config, Pose
from heeler.sim.find.detector import Figure
from heeler.sim.find.flat import Flat, Seat, small_flat
from heeler.sim.find.trial import STEP_S, Case, HomeWorld, simulated
from heeler.sim.flaws import Flaws

GRID = small_flat()
LOUNGE, STUDY, BEDROOM, BATHROOM, KITCHEN = (2.0, 2.0), (2.0, 6.8), (6.8, 6.8), (10.2, 6.5), (6.5, 1.2)
HALL, NOWHERE = (8.0, 4.0), (-20.0, -20.0)
# The leg detector takes the mixed pixels beside a door's frame for legs.
UNMIXED = replace(Flaws.draw(0), mixed_share=0.0)


def rectangle(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


BATHROOM_ZONE, BEDROOM_DOOR = rectangle(9.1, 4.7, 11.1, 8.1), rectangle(6.9, 4.66, 8.1, 4.72)


def shut(*doors, grid=GRID):
    return grid.occupying(grid.within(doors))


class Run:
    """The person always shows to the detector and to every check, unless a test changes that."""

    def __init__(
        self,
        person,
        start=HALL,
        yaw=0.0,
        solid=GRID,
        grid=GRID,
        decoys=(),
        memory=None,
        move=None,
        flaws=None,
        **find,
    ):
        config, rng = simulated(Config(find=find)), np.random.default_rng(0)
        flat, seat = Flat(grid, solid, solid, (), 0.25), Seat(Pose(*person), "standing")
        figures = [sure(Figure.draw(np.array(place), "decoy", rng), checks=0.0) for place in decoys]
        move = move and (move[0], Seat(Pose(*move[1]), "standing"))
        case = Case(
            0, flat, Pose(*start, yaw), datetime(2027, 3, 1), seat, move, False, False, figures, {}, flaws
        )
        self.world, self.companion = HomeWorld(case, config), Companion(config)
        self.figure = sure(self.world.resident.figure)
        self.companion.use_maps(grid, memory=None if "memory_folder" in find else memory or {})
        self.decisions, self.path = [], []

    @property
    def search(self):
        return self.decisions[-1].search

    @property
    def events(self):
        return [event.kind for d in self.decisions if d.search for event in d.search.events]

    def tick(self, change=None):
        observation = self.world.observe()
        self.decisions.append(self.companion.step(change(observation) if change else observation))
        self.world.obey(self.decisions[-1])
        self.path.append(self.world.base.pose[:2])
        assert not self.world.contact()
        return self.decisions[-1]

    def during(self, seconds, change=None):
        return [self.tick(change) for _ in range(round(seconds / STEP_S))]

    def until(self, stage, change=None, within_s=300):
        for _ in range(round(within_s / STEP_S)):
            if (search := self.tick(change).search) and search.stage in (stage, "done"):
                break
        assert self.search.stage == stage, self.search
        return self.search

    def find_and_answer(self, label=None, change=None, **options):
        self.companion.find(label, **options)
        self.until("waiting", change)
        self.during(1, change)
        assert self.world.resident.is_faced_by(self.world.base.pose)
        self.companion.answer()
        return self.tick(change).search


def sure(figure, checks=1.0):
    figure.rate, figure.is_blind_side[:] = 0.9, False
    figure.kind = figure.kind._replace(thorough=checks, motion=checks)
    return figure
