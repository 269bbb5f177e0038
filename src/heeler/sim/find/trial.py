"""One search in a furnished flat, in closed loop, until the answer, a contact or three minutes."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

import numpy as np

from heeler.behaviours.find.memory import Memory
from heeler.companion import Companion
from heeler.core.arrays import Floats
from heeler.core.config import Config
from heeler.core.decision import Decision
from heeler.core.grid import FREE, Grid
from heeler.core.kinematics import Pose
from heeler.core.observation import Observation, Sighting
from heeler.core.search import Check, Point
from heeler.sim.find.detector import FLOOR_PER_DECOY_M2, MOST_DECOYS, Figure, HomeDetector
from heeler.sim.find.flat import Flat, Seat, furnish
from heeler.sim.find.resident import Resident
from heeler.sim.find.routine import UNUSUAL_SHARE, Routine, draw_moment
from heeler.sim.flaws import Flaws
from heeler.sim.scene import Scene
from heeler.sim.sensors import SightingCamera
from heeler.sim.timeline import Snapshot
from heeler.sim.world import World

STEP_S, LONGEST_S = 0.125, 180.0
MOVING_SHARE, MOVES_WITHIN_S = 0.1, 40.0
SILENT_SHARE = 0.5  # Of those who lie.
LEAST_START_GAP_M = 3.0
LOCALISER_ERRORS = np.array([0.025, 0.025, 0.01])  # Metres and radians, which wander.
LOCALISER_MEMORY = 0.98
REPORTED_WITHIN_M = 1.0
Ending = Literal["answered", "reported_silent", "out_of_time", "gave_up", "collision"]


@dataclass(frozen=True, eq=False)
class Case:
    """All that a seed decides, which is the same for every method."""

    seed: int
    flat: Flat
    start: Pose
    moment: datetime
    seat: Seat
    move: tuple[float, Seat] | None
    is_unusual: bool
    is_silent: bool
    decoys: list[Figure]
    memory: dict[str, Any]  # For `use_maps`.
    flaws: Flaws | None = None  # Drawn from the seed unless given.


def draw_case(
    grid: Grid, config: Config, seed: int, is_lying: bool = False, flaws: Flaws | None = None
) -> Case:
    layout, days, rng = (np.random.default_rng([seed, 20 + stream]) for stream in range(3))
    flat = furnish(grid, config.robot.footprint.turning_radius_m, layout)
    routine, moment, is_unusual = Routine(flat, layout), draw_moment(rng), rng.random() < UNUSUAL_SHARE
    seat = (
        routine.lying(rng) if is_lying else routine.unusual(rng) if is_unusual else routine.usual(moment, rng)
    )
    moves = rng.random() < MOVING_SHARE and not is_lying
    move = (rng.uniform(0, MOVES_WITHIN_S), routine.usual(moment, rng)) if moves else None
    floor_m2 = np.count_nonzero(flat.solid.cells == FREE) * flat.solid.cell_m**2
    count = min(MOST_DECOYS, rng.poisson(floor_m2 / FLOOR_PER_DECOY_M2))
    decoys = [Figure.draw(flat.by_a_wall_m(rng), "decoy", rng) for _ in range(count)]
    memory = Memory(flat.mapped, None, {})
    memory.habits = routine.history(days)
    is_silent = is_lying and rng.random() < SILENT_SHARE
    return Case(
        seed,
        flat,
        _start(flat, seat, rng),
        moment,
        seat,
        move,
        is_unusual,
        is_silent,
        decoys,
        memory.arrays(),
        flaws,
    )


def _start(flat: Flat, seat: Seat, rng: np.random.Generator) -> Pose:
    """Out of their sight, as far as the map allows."""
    points_m = flat.roadmap.points_m[rng.integers(len(flat.roadmap.points_m), size=50)]
    apart_m = np.minimum(np.hypot(*(points_m - seat.pose.position_m).T), LEAST_START_GAP_M)
    is_hidden = ~flat.opaque.sees(seat.pose.position_m, points_m)
    x_m, y_m = points_m[np.argmax(apart_m + is_hidden)].tolist()
    return Pose(x_m, y_m, rng.uniform(-math.pi, math.pi))


class HomeWorld(World):
    """With one resident, a detector that often misses them, and a localiser."""

    def __init__(self, case: Case, config: Config) -> None:
        scene = Scene(case.flat.solid, case.start, duration_s=LONGEST_S, step_s=STEP_S, flaws=case.flaws)
        super().__init__(scene, config.robot, case.seed)
        self.case = case
        self.resident = Resident(case.flat, case.seat, case.move, np.random.default_rng([case.seed, 23]))
        self.detector = HomeDetector(case.flat.opaque, config.camera.field_of_view_rad, self._rng)
        self._config = config
        self._errors = np.zeros(3)
        self._asked: tuple[Check, ...] = ()
        self._checks: tuple[Check, ...] = ()
        self._checked_s = 0.0
        self._picture: list[Sighting] | None = None

    @property
    def people_m(self) -> Floats:
        return self.resident.place_m[None]

    @property
    def legs_m(self) -> Floats:
        return self.resident.legs_m

    def observe(self) -> Observation:
        observation = super().observe()
        checked = self._checked(self._asked, [self.resident.figure, *self.case.decoys])
        sightings = [*(observation.sightings or ()), *checked]
        return replace(observation, sightings=sightings, map_from_odom=self._localised())

    def obey(self, decision: Decision) -> None:
        self._asked = decision.search.checks if decision.search else ()
        super().obey(decision)

    def _move_people(self) -> None:
        self.resident.step(self.time_s, self.base.pose, STEP_S)

    def _detect(self, then: Snapshot) -> list[Sighting]:
        resident = replace(self.resident.figure, place_m=then.people_m[0])
        return self.detector.look(then.pose, [resident, *self.case.decoys])

    def _localised(self) -> Pose:
        spreads = math.sqrt(1 - LOCALISER_MEMORY**2) * LOCALISER_ERRORS
        self._errors = self._rng.normal(LOCALISER_MEMORY * self._errors, spreads)
        believed = Pose(*(self._errors + self.base.pose).tolist())
        return believed.compose(self.base.odometry_pose.inverse())

    def _checked(self, checks: tuple[Check, ...], figures: list[Figure]) -> list[Sighting]:
        """Each is answered when a verification's time is up. One in passing is of its first picture."""
        pose = self.base.pose
        if checks != self._checks:
            self._checks, self._checked_s, self._picture = checks, 0.0, None
            if checks == ("thorough",):
                self._picture = [
                    replace(s, stamp_s=self.time_s) for s in self.detector.look(pose, figures, "thorough")
                ]
        self._checked_s += STEP_S
        if not self._checked_s - STEP_S < self._config.find.verify_s - 1.5 * STEP_S <= self._checked_s:
            return []
        if self._picture is not None:
            return self._picture
        return [sighting for check in checks for sighting in self.detector.look(pose, figures, check)]


@dataclass
class Trial:
    case: Case
    ending: Ending = "out_of_time"
    time_s: float = LONGEST_S
    false_calls: int = 0  # Arrivals at nobody.
    robot_m: list[Point] = field(default_factory=list)
    person_m: list[Point] = field(default_factory=list)


def simulated(config: Config) -> Config:
    """With the simulator's usual camera unless another is set. It answers the checks itself."""
    lens = {"field_of_view_rad": SightingCamera.field_of_view_rad} | config.camera.model_dump(
        exclude_unset=True
    )
    find = config.find.model_copy(update={"outside_checks": True})
    return config.model_copy(update={"find": find, "camera": config.camera.model_copy(update=lens)})


def run_trial(case: Case, companion: Companion, has_habits: bool = True) -> Trial:
    """`companion` has the settings that `simulated` gives."""
    world = HomeWorld(case, companion.config)
    trial = Trial(case)
    companion.use_maps(case.flat.mapped, memory=case.memory if has_habits else {})
    companion.set_clock(case.moment)
    companion.find()
    for _, decision in world.run(companion.step):
        trial.robot_m.append(world.base.pose[:2])
        trial.person_m.append(tuple(world.resident.place_m.tolist()))
        if ending := _judge(world, decision, trial):
            return replace(trial, ending=ending, time_s=world.time_s)
        assert decision.search
        if not case.is_silent and world.resident.answers(
            world.base.pose, decision.search.stage == "waiting", STEP_S
        ):
            companion.answer()
    return replace(trial, ending="collision", time_s=world.time_s) if world.contact() else trial


def _judge(world: HomeWorld, decision: Decision, trial: Trial) -> Ending | None:
    assert decision.search
    for event in decision.search.events:
        is_them = (
            event.finding and math.dist(event.finding.place_m, world.resident.place_m) <= REPORTED_WITHIN_M
        )
        trial.false_calls += event.kind == "arrived" and not is_them
        if event.kind == "no_answer" and is_them and world.case.is_silent:
            return "reported_silent"
    if decision.search.outcome:
        return "answered" if decision.search.outcome == "found" else "gave_up"
    return None
