"""The states of a search, and what leads from one to another. A script is the body of each."""

from enum import Enum, auto


class FindState(Enum):
    SEARCHING = auto()  # It tours, verifies, approaches and waits.
    LINGERING = auto()  # With whoever answered, before it goes back.
    RETURNING = auto()
    DONE = auto()


class Trigger(Enum):
    ANSWER = auto()
    SCRIPT_ENDED = auto()


def next_state(state: FindState, trigger: Trigger, returns: bool) -> FindState:
    """`returns` is whether it was told to go back to where it began."""
    if state is FindState.DONE or not returns:  # A late answer must not set an idle robot off.
        return FindState.DONE
    if trigger is Trigger.ANSWER:
        return FindState.LINGERING
    return FindState.DONE if state is FindState.RETURNING else FindState.RETURNING
