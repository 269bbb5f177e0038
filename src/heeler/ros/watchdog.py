"""A process that stops the base when the node hangs or dies. Some bases keep their last command for ever.

The node sends it a heartbeat at every tick. The kernel closes the node's end of the pipe however it dies.
"""

import math
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from heeler.ros.session import ENDING_SIGNALS, Session, message_class, open_session

from rclpy.duration import Duration  # isort: skip

NAME = "heeler_watchdog"
ZERO_EVERY_S = 0.05
LAST_ZEROS = 20  # After the node's death. More would fight whoever drives next.
FLUSH_S = 5


class Heartbeat(NamedTuple):
    type_name: str  # Of the velocity topic.
    frame: str
    time_s: float  # ROS time.
    is_driving: bool
    subscribers: int  # That the node's own commands reach.


def is_from_watchdog(message: Any) -> bool:
    """Humble does not say who sent a message, so its zeros have a negative zero for the rate of climb."""
    climb_mps = getattr(message, "twist", message).linear.z
    return climb_mps == 0 and math.copysign(1, climb_mps) < 0


class Watchdog:
    """The node's end."""

    def __init__(self, session: Session, topic: str, stall_s: float) -> None:
        self._pipe, theirs = Pipe()
        self._is_deaf = False
        self._has_started = False
        self._reaches_base = False
        os.set_blocking(self._pipe.fileno(), False)  # No tick may wait for it.
        arguments = [str(theirs.fileno()), topic, str(stall_s), session.node.get_namespace()]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, *arguments, *session.ros_args],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Out of reach of Ctrl-Z, and of what kills the node's group.
            )

    @property
    def has_failed(self) -> bool:
        return self._is_deaf or self._process.poll() is not None

    @property
    def is_ready(self) -> bool:
        """Whether its zeros would reach the base. It says so at each change."""
        try:
            while self._pipe.poll():
                self._reaches_base = self._pipe.recv()
                self._has_started = True
        except (EOFError, OSError):
            self._is_deaf = True
        return self._reaches_base and not self.has_failed

    def feed(self, heartbeat: Heartbeat) -> None:
        if self.is_ready or self._has_started:  # Until then, heartbeats would only fill the pipe.
            try:
                self._pipe.send(tuple(heartbeat))
            except OSError:
                self._is_deaf = True

    def close(self) -> None:
        """Call it once the base has been told to stop."""
        self._process.kill()
        self._process.wait()
        self._pipe.close()


class _Brake:
    def __init__(self, node: Any, topic: str) -> None:
        self._node = node
        self._topic = topic
        self._publisher: Any = None
        self._heartbeat = Heartbeat("", "", 0.0, is_driving=False, subscribers=0)
        self._heard_s = 0.0

    def note(self, heartbeat: Heartbeat) -> None:
        if heartbeat.type_name != self._heartbeat.type_name:  # Now, as a base takes time to discover it.
            if self._publisher:
                self._node.destroy_publisher(self._publisher)
            self._publisher = self._node.create_publisher(message_class(heartbeat.type_name), self._topic, 1)
        self._heartbeat = heartbeat
        self._heard_s = time.monotonic()

    @property
    def is_connected(self) -> bool:
        """Discovery can take seconds. A listener that joins during a job must not end it."""
        beat = self._heartbeat
        return bool(self._publisher) and (
            beat.is_driving or self._publisher.get_subscription_count() >= beat.subscribers
        )

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._heard_s

    def flush(self) -> None:
        if self._heartbeat.is_driving:
            self._publisher.wait_for_all_acked(Duration(seconds=FLUSH_S))

    def apply(self) -> None:
        """Unless the node was idle: a zero would then fight whoever drives."""
        if not self._heartbeat.is_driving:
            return
        message = self._publisher.msg_type()
        getattr(message, "twist", message).linear.z = -0.0
        if hasattr(message, "header"):  # diff_drive_controller ignores old stamps.
            now_s = self._heartbeat.time_s + self.silent_s
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(now_s * 1e9), 10**9)
            message.header.frame_id = self._heartbeat.frame
        self._publisher.publish(message)


def _watch(pipe: Connection, brake: _Brake, stall_s: float) -> None:
    reported = None
    with suppress(EOFError, OSError):
        while True:
            if brake.is_connected != reported:
                reported = brake.is_connected
                pipe.send(reported)
            if pipe.poll(ZERO_EVERY_S):
                brake.note(Heartbeat(*pipe.recv()))
            elif brake.silent_s > stall_s:
                brake.apply()


def _last_zeros(pipe: Connection, brake: _Brake) -> None:
    with suppress(EOFError, OSError):
        while True:  # The node may have set off just before it died.
            brake.note(Heartbeat(*pipe.recv()))
    for _ in range(LAST_ZEROS):
        brake.apply()
        time.sleep(ZERO_EVERY_S)
    brake.flush()


def _main(descriptor: str, topic: str, stall_s: str, namespace: str, *ros_args: str) -> None:
    for number in ENDING_SIGNALS:  # A service manager signals every process, and this must be the last.
        signal.signal(number, signal.SIG_IGN)
    with open_session(NAME, ros_args, namespace=namespace) as session:
        pipe = Connection(int(descriptor))
        brake = _Brake(session.node, topic)
        _watch(pipe, brake, float(stall_s))
        _last_zeros(pipe, brake)


if __name__ == "__main__":
    _main(*sys.argv[1:])
