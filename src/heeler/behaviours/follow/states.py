"""The states of following, and what leads from one to another."""

from enum import Enum, auto
from typing import NamedTuple

from heeler.core.decision import TargetState


class FollowState(Enum):
    WAITING = auto()  # For whoever was chosen to show.
    FOLLOWING = auto()
    RECOVERING = auto()  # It looks along their trail.
    LOST = auto()  # It stands until the same person shows.
    SEARCHING = auto()  # It searches the map, once for each loss.
    MAY_HAVE_FALLEN = auto()  # It stands, as they may be lying where no sensor shows them.


class Signs(NamedTuple):
    target: TargetState
    has_vanished: bool = False  # In plain view, with nothing to go behind.
    is_forecast_stale: bool = False
    may_recover: bool = False
    is_search_due: bool = False


def next_state(state: FollowState, signs: Signs) -> FollowState:
    if signs.has_vanished:
        return FollowState.MAY_HAVE_FALLEN
    if signs.target is TargetState.NONE:
        return FollowState.WAITING
    if signs.target is not TargetState.LOST:
        is_recovering = signs.is_forecast_stale and signs.may_recover
        return FollowState.RECOVERING if is_recovering else FollowState.FOLLOWING
    if state is FollowState.SEARCHING or signs.is_search_due:
        return FollowState.SEARCHING
    return FollowState.RECOVERING if signs.may_recover else FollowState.LOST
