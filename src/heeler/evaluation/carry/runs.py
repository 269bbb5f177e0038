"""Scores closed-loop carries against the simulator's truth."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from heeler.core.arrays import Floats
from heeler.core.decision import Reason
from heeler.costmap.payload import handle_m
from heeler.evaluation.following import HELD_BACK
from heeler.sim.carry.episode import Episode
from heeler.sim.carry.partner import TICK_S

SWING_MPS, SWING_S, SWINGS = 0.15, 1.5, 5


@dataclass(frozen=True)
class CarryScore:
    outcome: str
    oscillates: bool
    mean_force_n: float  # From the partner's first step. So are the rest.
    peak_force_n: float
    speed_mps: float
    guarded_share: float
    unaided_share: float


def score_carry(episode: Episode) -> CarryScore:
    moments = episode.moments[round(2 / TICK_S) :] or episode.moments
    forces_n = np.abs([moment.force_n for moment in moments])
    end_mps = np.array([moment.velocity for moment in moments]) * (1, handle_m(episode.config))
    reasons = [moment.decision.reason for moment in moments]
    return CarryScore(
        episode.outcome,
        any(map(oscillates, end_mps.T)),
        float(forces_n.mean()),
        float(forces_n.max()),
        float(np.hypot(*end_mps.T).mean()),
        sum(reason in HELD_BACK for reason in reasons) / len(reasons),
        reasons.count(Reason.CARRYING_UNAIDED) / len(reasons),
    )


def oscillates(speeds_mps: Floats) -> bool:
    """Whether a speed swings `SWINGS` times in a row, each by `SWING_MPS` and within `SWING_S`."""
    turns = np.sort(
        np.concatenate([find_peaks(sign * speeds_mps, prominence=SWING_MPS)[0] for sign in (1, -1)])
    )
    is_quick = np.diff(turns) * TICK_S <= SWING_S
    return bool(len(is_quick) >= SWINGS and np.convolve(is_quick, np.ones(SWINGS), "valid").max() == SWINGS)


def summarise_carries(scores: Sequence[CarryScore]) -> dict[str, float]:
    """`success` is a share, the next three are counts of runs, and the rest are means over runs."""
    outcomes = Counter(score.outcome for score in scores)
    means = ("mean_force_n", "peak_force_n", "speed_mps", "guarded_share", "unaided_share")
    return {
        "runs": len(scores),
        "success": outcomes["success"] / len(scores),
        "collisions": outcomes["hit_obstacle"] + outcomes["hit_partner"],
        "stuck": outcomes["stuck"],
        "oscillations": sum(score.oscillates for score in scores),
        **{name: float(np.mean([getattr(score, name) for score in scores])) for name in means},
    }
