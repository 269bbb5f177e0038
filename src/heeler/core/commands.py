"""The queue from callers on any thread to the tick. It drops no stop, and lets no older start pass one."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import RLock
from typing import Any, NamedTuple

from heeler.core.decision import Order

STARTS = ("follow", "find", "carry")

_stops_seen: ContextVar[int | None] = ContextVar("stops_seen", default=None)


class Command(NamedTuple):
    order: Order
    loaded: Any  # What its caller has read or built for it, so that the tick need not.
    stops: int  # How many stops there had been when it was asked for.


class CommandQueue:
    def __init__(self) -> None:
        self.stops = 0
        self._obeyed_stops = 0
        self._waiting: deque[Command] = deque()
        self._counting = RLock()  # Re-entrant, as a signal handler may stop. No tick takes it.

    @contextmanager
    def asking(self, stops_seen: int | None = None) -> Iterator[None]:
        """Date what is put within the block from now, or from when `stops` was `stops_seen`.

        However long a start then takes to arrive or to load, any stop since that moment cancels it.
        """
        counts = (self.stops, stops_seen, _stops_seen.get())
        token = _stops_seen.set(min(count for count in counts if count is not None))
        try:
            yield
        finally:
            _stops_seen.reset(token)

    def put(self, order: Order, loaded: Any = None) -> None:
        seen = _stops_seen.get()
        self._waiting.append(Command(order, loaded, self.stops if seen is None else seen))

    def stop(self) -> None:
        with self._counting:
            self.stops += 1
            self._waiting.append(Command(Order("stop", {}), None, self.stops))

    def take(self) -> Iterator[Command]:
        """Those that wait now, one by one, so that a tick that raises leaves the rest for the next."""
        for _ in range(len(self._waiting)):
            command = self._waiting.popleft()
            if command.order.name == "stop":
                self._obeyed_stops = max(self._obeyed_stops, command.stops)
            if command.order.name not in STARTS or command.stops >= self._obeyed_stops:
                yield command
