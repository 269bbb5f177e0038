"""Deep-MPC in closed loop, through the companion with the guard on."""

import math
from dataclasses import replace

import numpy as np
import pytest
from deep_mpc.open_floor import draw_trial, run_trial

from heeler import Companion, Config, Sighting
from heeler.control.controller import Situation
from heeler.control.deep_mpc import actions, descent, network, paper, rollout, training
from heeler.control.deep_mpc.controller import DeepMpc
from heeler.core.decision import Person
from heeler.core.kinematics import STOP, Pose, Twist
from heeler.sim.base import DriveModel

P_ONLY = Config(follow={"controller": "pid"}, pid={"gap_i_per_s2": 0.0, "gap_d": 0.0, "feed_forward": 0.0})
SMALL_PAPER = {"method": "paper", "hidden_sizes": [32, 32], "epochs": 100}
NIMBLE = DriveModel(0.1, 0.15, 1.1, 1.1)


def learner(kind=Companion, **settings):
    return kind(Config(follow={"controller": "deep-mpc"}, deep_mpc=settings))


def errors_m(trial, companion, after_tick=None):
    return np.hypot(*(run_trial(trial, companion, after_tick) - (1.5, 0)).T)


def circling(duration_s, radius_m=4.0, step_s=0.1):
    trial = draw_trial(7, duration_s, step_s=step_s)
    angles_rad = 0.5 * trial.times_s / radius_m
    walk_m = radius_m * np.column_stack([np.sin(angles_rad), 1 - np.cos(angles_rad)]) + (1.5, 0)
    return replace(trial, walk_m=walk_m, drive=NIMBLE)


def situation(tick, **changes):
    """Driving straight at 0.5 m/s, as told."""
    moving, target = Twist(0.5, 0.0), Person(1, 1.9, 0.1, 0.5, 0.0, 0.0)
    return replace(Situation(tick / 10, 0.1, Pose(tick / 20), moving, moving, target, (), 1.5), **changes)


@pytest.mark.slow
def test_it_learns_an_unknown_base_and_is_never_worse_than_p():
    trials = [draw_trial(seed, 40) for seed in range(50, 54)]
    ours_m = np.array([errors_m(trial, learner()) for trial in trials])
    p_m = np.array([errors_m(trial, Companion(P_ONLY)) for trial in trials])
    assert ours_m[:, 200:].mean() < 0.05
    assert ours_m[:, 150:200].mean(axis=1).max() < 0.1
    assert (ours_m - p_m)[:, :200].reshape(4, 20, 10).mean(axis=2).max() < 0.005


@pytest.mark.parametrize("rate_hz", [5, 30])
def test_other_rates_of_ticks(rate_hz):
    assert errors_m(circling(20, step_s=1 / rate_hz), learner())[10 * rate_hz :].mean() < 0.05


@pytest.mark.slow
def test_the_papers_method_learns_to_beat_p():
    trial = circling(90)
    assert (
        errors_m(trial, learner(**SMALL_PAPER))[-200:].mean() < 0.7 * errors_m(trial, Companion(P_ONLY))[-1]
    )


def test_it_adapts_to_a_heavy_load():
    trial = replace(circling(35), change=(15.0, DriveModel(0.2, 0.8, 0.7, 0.5)))
    adapting, frozen, ticks = learner(), learner(), iter(range(350))

    def freeze_at_the_change(*_):
        frozen.controller.may_learn = next(ticks) < 150

    adapted_m = errors_m(trial, adapting)[-100:].mean()
    assert adapted_m < 0.06
    assert errors_m(trial, frozen, freeze_at_the_change)[-100:].mean() > 2 * adapted_m
    assert adapting.controller.prediction_error_m < 0.1 * frozen.controller.prediction_error_m


@pytest.mark.parametrize("spoilt_weight", [0.5, math.nan])
@pytest.mark.parametrize("settings", [{}, SMALL_PAPER])
def test_with_poor_predictions_it_is_the_p_controller(settings, spoilt_weight):
    companion, trial = learner(learn=False, **settings), draw_trial(50, 6)
    companion.controller.method.network.weights[:] = spoilt_weight
    assert errors_m(trial, companion) == pytest.approx(errors_m(trial, Companion(P_ONLY)))


def test_it_falls_back_while_the_base_disobeys_and_returns_afterwards():
    controller, planning = DeepMpc(Config()), []
    for tick in range(90):
        stuck = {"pose": Pose(1.5), "velocity": STOP} if 30 <= tick < 50 else {}
        controller.command(situation(tick, **stuck))
        planning.append(controller.is_planning)
    assert [planning[tick] for tick in (3, 29, 36, 49, 89)] == [False, True, False, False, True]


def test_it_anticipates_a_hidden_walkers_bend():
    companion, guesses_m = learner(), []

    def record(_, decision):
        guesses_m.append([companion.controller.anticipate(), (decision.target.x_m, decision.target.y_m)])

    assert companion.controller.anticipate() is None
    starts_s = np.arange(30, 70, 5)
    trial = replace(circling(70, radius_m=2.0), hidden_s=tuple(zip(starts_s, starts_s + 1.25, strict=True)))
    places_m = run_trial(trial, companion, record)
    misses_m = np.linalg.norm(guesses_m - places_m[:, None], axis=2)
    anticipated_m, straight_on_m = misses_m[10 * starts_s + 12].mean(axis=0)
    assert anticipated_m < min(0.15, 0.8 * straight_on_m)


def test_the_papers_method_carries_a_hidden_target_through_its_network():
    controller = DeepMpc(Config(deep_mpc={**SMALL_PAPER, "learn": False}))
    controller.method.network.layers()[-1][-1] = 0.02, -0.01  # The change that it predicts for every step.
    for tick in range(6):
        controller.command(situation(tick, target=Person(1, 1.9, 0.1, 0.0, 0.0, unseen_s=tick / 10)))
    assert controller.anticipate() == pytest.approx((2.0, 0.05))


@pytest.mark.parametrize("settings", [{}, SMALL_PAPER])
def test_a_good_model_plans_with_learning_off(settings):
    controller = DeepMpc(Config(deep_mpc={**settings, "learn": False}))
    for tick in range(15):
        controller.command(situation(tick))
    assert controller.is_planning
    assert len(controller.method.buffer) == 0


def test_it_anticipates_ahead_of_time():
    controller = DeepMpc(Config())
    controller.command(situation(0))
    assert controller.anticipate(1.0) == pytest.approx((2.4, 0.1))


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_it_learns_from_what_was_sent_and_not_from_what_it_wanted(method):
    controller = DeepMpc(Config(deep_mpc={"method": method, "hidden_sizes": [8]}))
    wanted = [controller.command(situation(tick, target=Person(1, 4, 1, 0, 0, 0))) for tick in range(20)]
    assert min(command.linear_mps for command in wanted) > 0.55
    assert controller.method.buffer.rows[:, 2:4] == pytest.approx(np.tile([0.5, 0.0], (15, 1)))


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_it_learns_nothing_across_a_pause(method):
    controller = DeepMpc(Config(deep_mpc={"method": method, "hidden_sizes": [8]}))
    for tick in range(10):
        controller.command(situation(tick))
    for tick in range(10, 20):
        elsewhere = {"pose": Pose(5 + tick / 20), "target": Person(2, 3.0, -1.0, 0.5, 0.0, 0.0)}
        controller.command(situation(tick, step_s=0.1 * (tick > 10), **elsewhere))
    changes = controller.method.buffer.split(controller.method.buffer.rows)[1]
    assert len(changes) == 10
    assert changes == pytest.approx(0, abs=1e-6)


def test_a_change_of_target_is_a_pause():
    steps_s = []

    class Spy:
        def command(self, situation):
            steps_s.append((situation.target.label, situation.step_s))
            return STOP

    class Fickle(Companion):
        def step(self, observation):
            if observation.time_s == 1.0:
                self.follow("bob")
            sightings = [*observation.sightings, Sighting(2.0, 2.0, "bob")]
            return super().step(replace(observation, sightings=sightings))

    run_trial(draw_trial(0, 2), Fickle(controller=Spy()))
    assert [label for label, step_s in steps_s if step_s == 0] == ["target", "bob"]


@pytest.mark.parametrize(
    "intrusion",
    [
        lambda tick: {"sent": STOP},
        lambda tick: {"pose": Pose(-tick / 20), "velocity": Twist(-0.5, 0.0)},
        lambda tick: {"pose": Pose(0, 0, tick / 10), "velocity": Twist(0.0, 1.0)},
        lambda tick: {"pose": Pose(), "velocity": STOP},
    ],
    ids=["pushed", "reversed", "spun", "held"],
)
def test_it_learns_nothing_while_someone_else_drives(intrusion):
    controller = DeepMpc(Config())
    for tick in range(30):
        controller.command(situation(tick, **intrusion(tick)))
    assert len(controller.method.buffer) == 0


def test_a_situation_that_is_not_finite_spoils_nothing():
    controller = DeepMpc(Config())
    commands = [
        controller.command(situation(t, pose=Pose(math.nan if t == 20 else t / 20))) for t in range(40)
    ]
    assert commands[20] == STOP
    assert controller.is_planning
    assert all(np.isfinite(values).all() for values in controller.method.memory().values())


def test_it_stops_near_the_gap_behind_a_standing_person():
    trial = draw_trial(51, 15)
    places_m = run_trial(replace(trial, walk_m=np.tile([-3.0, 4.0], (150, 1))), learner())
    assert np.hypot(*places_m.T).min() > 1.35
    assert places_m[-1] == pytest.approx((1.5, 0), abs=0.05)


def test_the_same_seed_gives_the_same_run():
    first, again, other = (run_trial(draw_trial(50, 8), learner(seed=seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("settings", [{}, SMALL_PAPER])
def test_nothing_compiles_after_the_constructor(settings):
    def signatures():
        modules = actions, descent, network, paper, rollout, training
        return [
            len(getattr(value, "signatures", ())) for module in modules for value in vars(module).values()
        ]

    companion = learner(**settings)
    before = signatures()
    run_trial(replace(draw_trial(50, 8), hidden_s=((5, 6),)), companion)
    assert companion.controller.method.trainer.steps_taken > 0
    assert signatures() == before
