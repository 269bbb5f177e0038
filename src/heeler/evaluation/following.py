"""Scores closed-loop runs against the simulator's truth."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heeler.core.decision import Reason, TargetState
from heeler.sim.episode import Episode, Moment

CONTACTS = ("hit_obstacle", "hit_person", "walked_into")
OUTCOMES = ("success", *CONTACTS, "followed_stranger", "left_behind")
LEFT_BEHIND_M = 1.5  # Beyond the gap that was set.
STRANGER_FOR_S = 1.0
HELD_BACK = (Reason.OBSTACLE, Reason.DROP_OFF, Reason.UNSEEN_SPACE)


@dataclass(frozen=True)
class RunScore:
    outcome: str
    gap_error_m: float  # Mean over the run, as are the rest.
    tracking_share: float
    guarded_share: float
    jerk_mps3: float


def score_episode(episode: Episode) -> RunScore:
    moments, step_s = episode.moments, episode.scene.step_s
    path_m = np.array([moment.pose[:2] for moment in moments])
    errors_m = (
        np.linalg.norm(np.array([moment.people_m[0] for moment in moments]) - path_m, axis=1) - episode.gap_m
    )
    if episode.contact:
        outcome = episode.contact
    elif sum(map(_is_on_a_stranger, moments)) * step_s >= STRANGER_FOR_S:
        outcome = "followed_stranger"
    elif max(errors_m.mean(), errors_m[-1]) > LEFT_BEHIND_M or moments[-1].decision.target is None:
        outcome = "left_behind"
    else:
        outcome = "success"
    return RunScore(
        outcome,
        gap_error_m=float(np.abs(errors_m).mean()),
        tracking_share=float(np.mean([m.decision.target_state is TargetState.TRACKING for m in moments])),
        guarded_share=float(np.mean([m.decision.reason in HELD_BACK for m in moments])),
        jerk_mps3=float(
            np.linalg.norm(np.diff(path_m, 3, axis=0, prepend=path_m[[0] * 3]), axis=1).mean() / step_s**3
        ),
    )


def summarise(scores: Sequence[RunScore]) -> dict[str, float]:
    """`success` is a share, `collisions` and the other outcomes are counts, and the rest are means."""
    outcomes = Counter(score.outcome for score in scores)
    means = ("gap_error_m", "tracking_share", "guarded_share", "jerk_mps3")
    return {
        "runs": len(scores),
        "success": outcomes["success"] / len(scores),
        "collisions": sum(outcomes[contact] for contact in CONTACTS),
        **{outcome: outcomes[outcome] for outcome in OUTCOMES[1:]},
        **{name: float(np.mean([getattr(score, name) for score in scores])) for name in means},
    }


def _is_on_a_stranger(moment: Moment) -> bool:
    target = moment.decision.target
    if target is None or moment.decision.target_state is not TargetState.TRACKING:
        return False
    distances_m = np.linalg.norm(moment.pose.to_local(moment.people_m) - (target.x_m, target.y_m), axis=1)
    return bool(distances_m.argmin() != 0 and distances_m[0] > 0.5)
