"""The newest tick, handed from the host's loop to the server's without either waiting."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from heeler.core.decision import Decision, Mode, Reason
from heeler.core.observation import Observation
from heeler.io.privacy import LastLocalisation

REMEMBERED = 1000


class Tick(NamedTuple):
    number: int
    observation: Observation
    decision: Decision
    fed_s: float  # On the page's clock.


class Moment(NamedTuple):
    time_s: float  # On the page's clock.
    stops: int  # How many the companion had been given.


class Ticks:
    def __init__(self, now_s: float, localised_within_s: float) -> None:
        self._localisation = LastLocalisation(localised_within_s)
        nothing_yet = Decision(0.0, 0.0, Mode.IDLE, Reason.NOT_STARTED)
        self.newest = self.pictured = Tick(0, Observation(0.0), nothing_yet, now_s)
        self._fed: deque[tuple[int, Moment]] = deque(maxlen=REMEMBERED)
        self._waiting: set[asyncio.Future[None]] = set()
        self._loop: asyncio.AbstractEventLoop | None = None

    def add(self, observation: Observation, decision: Decision, now: Moment) -> None:
        observation = self._localisation.filled_in(observation)
        self._fed.append((self.newest.number + 1, now))
        self.newest = Tick(self.newest.number + 1, observation, decision, now.time_s)
        if observation.colours:
            self.pictured = self.newest
        if self._waiting and self._loop:
            with suppress(RuntimeError):  # The server has closed.
                self._loop.call_soon_threadsafe(self._wake)

    def moment_of(self, number: int) -> Moment | None:
        """When a tick came; None if that was long ago, or never."""
        return dict(self._fed.copy()).get(number)

    async def next(self, most_s: float) -> Tick:
        """Work that starts now is least likely to meet a tick, with which it would share the interpreter."""
        number = self.newest.number
        await self.until(lambda: self.newest.number != number, most_s)
        return self.newest

    async def until(self, is_ready: Callable[[], bool], most_s: float) -> None:
        self._loop = loop = asyncio.get_running_loop()
        end_s = loop.time() + most_s
        while loop.time() < end_s:
            self._waiting.add(woken := loop.create_future())
            try:
                if is_ready():
                    return
                await asyncio.wait([woken], timeout=min(end_s - loop.time(), 0.5))
            finally:
                self._waiting.discard(woken)

    def _wake(self) -> None:
        for woken in self._waiting:
            if not woken.done():
                woken.set_result(None)
