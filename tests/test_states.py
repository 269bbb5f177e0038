"""The behaviours' transitions, as tables."""

from itertools import product

import pytest

from heeler.behaviours.find import states as find
from heeler.behaviours.find.states import FindState, Trigger
from heeler.behaviours.follow import states as follow
from heeler.behaviours.follow.states import FollowState
from heeler.control.carry import grip
from heeler.control.carry.grip import GripState
from heeler.core.decision import TargetState


@pytest.mark.parametrize(
    ("before", "target", "signs", "after"),
    [
        ("WAITING", "none", "", "WAITING"),
        ("WAITING", "tracking", "", "FOLLOWING"),
        ("FOLLOWING", "hidden", "may_recover", "FOLLOWING"),
        ("FOLLOWING", "hidden", "is_forecast_stale", "FOLLOWING"),
        ("FOLLOWING", "hidden", "is_forecast_stale may_recover", "RECOVERING"),
        ("FOLLOWING", "lost", "", "LOST"),
        ("RECOVERING", "tracking", "may_recover", "FOLLOWING"),
        ("RECOVERING", "lost", "may_recover", "RECOVERING"),
        ("RECOVERING", "lost", "may_recover is_search_due", "SEARCHING"),
        ("RECOVERING", "lost", "", "LOST"),
        ("LOST", "lost", "", "LOST"),
        ("LOST", "lost", "is_search_due", "SEARCHING"),
        ("LOST", "tracking", "is_search_due", "FOLLOWING"),
        ("SEARCHING", "lost", "may_recover", "SEARCHING"),
        ("SEARCHING", "tracking", "", "FOLLOWING"),
        ("SEARCHING", "none", "", "WAITING"),
        ("MAY_HAVE_FALLEN", "tracking", "", "FOLLOWING"),
    ],
)
def test_follow(before, target, signs, after):
    given = follow.Signs(TargetState(target), **dict.fromkeys(signs.split(), True))
    assert follow.next_state(FollowState[before], given) is FollowState[after]


def test_nothing_outweighs_a_target_who_may_have_fallen():
    for state, target, *others in product(FollowState, TargetState, *[(False, True)] * 3):
        assert follow.next_state(state, follow.Signs(target, True, *others)) is FollowState.MAY_HAVE_FALLEN


@pytest.mark.parametrize(
    ("before", "trigger", "after"),
    [
        ("SEARCHING", "ANSWER", "LINGERING"),
        ("SEARCHING", "SCRIPT_ENDED", "RETURNING"),
        ("LINGERING", "SCRIPT_ENDED", "RETURNING"),
        ("RETURNING", "ANSWER", "LINGERING"),
        ("RETURNING", "SCRIPT_ENDED", "DONE"),
        ("DONE", "ANSWER", "DONE"),
        ("DONE", "SCRIPT_ENDED", "DONE"),
    ],
)
def test_find(before, trigger, after):
    assert find.next_state(FindState[before], Trigger[trigger], returns=True) is FindState[after]
    assert find.next_state(FindState[before], Trigger[trigger], returns=False) is FindState.DONE


@pytest.mark.parametrize(
    ("before", "signs", "after"),
    [
        ("RELEASED", "has_eased", "RELEASED"),
        ("RELEASED", "is_held", "HELD"),
        ("HELD", "is_held", "HELD"),
        ("HELD", "", "RELEASED"),
        ("HELD", "is_held pulls_back", "PULLED_BACK"),
        ("HELD", "is_saturated", "JOLTED"),
        ("PULLED_BACK", "is_held", "PULLED_BACK"),
        ("PULLED_BACK", "", "PULLED_BACK"),
        ("PULLED_BACK", "has_eased", "RELEASED"),
        ("JOLTED", "is_held", "JOLTED"),
        ("JOLTED", "pulls_back", "PULLED_BACK"),
        ("JOLTED", "is_held has_eased", "HELD"),
    ],
)
def test_carry(before, signs, after):
    given = grip.Signs(**dict.fromkeys(signs.split(), True))
    assert grip.next_state(GripState[before], given) is GripState[after]
