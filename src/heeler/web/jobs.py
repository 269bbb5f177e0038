"""Each job from its request to its outcome, and the heartbeat that keeps a page's job going."""

import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from heeler.companion import Companion
from heeler.core.commands import STARTS
from heeler.core.decision import Decision, Order, Reason
from heeler.core.search import Event, Finding, Search

HEARTBEAT_S = 2.0
REMEMBERED = 200
OUTCOMES = {
    "stopped": "It was told to stop.",
    "replaced": "It was given another job.",
    "no_heartbeat": "It stopped because the phone that started it went silent.",
    "revoked": "It stopped because the token that started it was revoked.",
    "no_target": "That person was no longer in sight. Choose again.",
}


@dataclass(eq=False)
class Job:
    kind: str
    arguments: dict[str, Any]
    heard_s: float | None = None  # The last heartbeat, if it needs one.
    is_queued: bool = False
    is_running: bool = False
    ending: str | None = None  # One of OUTCOMES, if it was cut short.
    search: Search | None = None
    events: list[Event] = field(default_factory=list)
    id: str = field(default_factory=lambda: secrets.token_hex(6))  # No other run has the same.

    def is_ordered_by(self, order: Order) -> bool:
        return order.name == self.kind and _given(order.arguments) == _given(self.arguments)

    def is_silent(self, now_s: float) -> bool:
        return self.heard_s is not None and now_s - self.heard_s >= HEARTBEAT_S

    @property
    def outcome(self) -> str | None:
        """None until it has ended. What a search found stands, even if the way back is cut short."""
        found = self.search.outcome if self.search and self.kind == "find" else None
        return (
            found if found and (self.ending or (self.search and self.search.stage == "done")) else self.ending
        )

    def describe(self) -> dict[str, Any]:
        outcome, search = self.outcome, self.search
        return {
            "id": self.id,
            "kind": self.kind,
            "label": self.arguments.get("label"),
            "status": "ended" if outcome else "running" if self.is_running else "starting",
            "outcome": outcome,
            "explanation": outcome and OUTCOMES.get(outcome, search and search.summary),
            "heartbeat": self.heard_s is not None,
            "search": search and _search(search),
            "events": [
                {"kind": e.kind, "time_s": e.time_s, "finding": _finding(e.finding)} for e in self.events
            ],
        }


class Jobs:
    """Requests come from the server's thread and ticks from the host's. Neither holds the lock for long."""

    def __init__(self, companion: Companion, clock: Callable[[], float]) -> None:
        self._companion, self._clock, self._lock = companion, clock, Lock()
        self._all: deque[Job] = deque(maxlen=REMEMBERED)
        self._asked: list[Job] = []  # Until a tick obeys them.
        self._running: Job | None = None

    @property
    def newest(self) -> Job | None:
        with self._lock:
            return self._present or (self._all[-1] if self._all else None)

    def get(self, job_id: str) -> Job | None:
        with self._lock:
            return next((job for job in self._all if job.id == job_id), None)

    def start(
        self, kind: str, arguments: dict[str, Any], needs_heartbeat: bool, stops_seen: int
    ) -> Job | None:
        """None if there has been a stop since the companion had had `stops_seen`. It may read files."""
        commands = self._companion.commands
        job = Job(kind, arguments, self._clock() if needs_heartbeat else None)
        with self._lock:  # First, as a tick may obey the order before the call returns.
            self._asked.append(job)
        try:
            with commands.asking(stops_seen):
                getattr(self._companion, kind)(**arguments)
            job.is_queued = commands.stops == stops_seen
        finally:
            with self._lock:
                if job.is_queued:
                    self._all.append(job)
                elif job in self._asked:
                    self._asked.remove(job)
        return job if job.is_queued else None

    def stop(self) -> None:
        with self._lock:
            self._stop("stopped")

    def cancel(self, job: Job, outcome: str = "stopped") -> None:
        """Stop the robot, unless it has gone on to another job."""
        with self._lock:
            if job is self._present and not job.outcome:
                self._stop(outcome)

    def can_answer(self, job: Job) -> bool:
        """Also once its search has ended, as someone who slept may wake."""
        return job is self._running and job.search is not None and not job.ending

    def hear(self, job: Job) -> None:
        self.watch()  # One that comes too late revives nothing.
        if job.heard_s is not None:
            job.heard_s = self._clock()

    def watch(self) -> None:
        with self._lock:
            job = self._present
            if job and not job.outcome and job.is_silent(self._clock()):
                self._stop("no_heartbeat")

    def update(self, decision: Decision) -> None:
        with self._lock:
            for order, job in self._own(decision.orders):
                self._obeyed(order, job)
            if job := self._running:
                job.events += decision.search.events if decision.search else ()
                job.search = decision.search
                if decision.reason is Reason.NO_TARGET:
                    _end(job, "no_target")
        self.watch()

    @property
    def _present(self) -> Job | None:
        return next((job for job in reversed(self._asked) if job.is_queued), self._running)

    def _own(self, orders: tuple[Order, ...]) -> list[tuple[Order, Job | None]]:
        """Each order with our job that gave it. Of two that are alike, the later is taken for ours."""
        pairs: list[tuple[Order, Job | None]] = []
        for order in reversed(orders):
            taken = [job for _, job in pairs]
            fitting = [job for job in self._asked if job.is_ordered_by(order) and job not in taken]
            wanted = sum(order == other for other in orders) - sum(order == other for other, _ in pairs)
            pairs.append((order, fitting[:wanted][-1] if fitting else None))
        return pairs[::-1]

    def _obeyed(self, order: Order, job: Job | None) -> None:
        if order.name not in (*STARTS, "stop"):
            return
        if self._running:
            _end(self._running, "stopped" if order.name == "stop" else "replaced")
        if job:
            self._asked.remove(job)
        elif order.name != "stop":  # Given in Python or over ROS.
            self._all.append(job := Job(order.name, order.arguments))
        self._running = job
        if job:
            job.is_running = True

    def _stop(self, outcome: str) -> None:
        self._companion.stop()
        for job in (*self._asked, self._running):
            if job:
                _end(job, outcome)


def _end(job: Job, outcome: str) -> None:
    job.ending = job.ending or outcome


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _search(search: Search) -> dict[str, Any]:
    return {
        "stage": search.stage,
        "outcome": search.outcome,
        "summary": search.summary,
        "finding": _finding(search.finding),
        "unsearched": [part._asdict() for part in search.unsearched],
        "route_m": [(round(x_m, 2), round(y_m, 2)) for x_m, y_m in search.route_m],
        "elapsed_s": round(search.elapsed_s, 1),
    }


def _finding(finding: Finding | None) -> dict[str, Any] | None:
    return finding._asdict() if finding else None
