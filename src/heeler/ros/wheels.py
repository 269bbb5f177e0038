"""The velocity topic: the type that the base expects, silence while idle, and zero when ticks cease."""

import math
import time
from typing import Any

from heeler.core.config.ros import RosConfig
from heeler.core.kinematics import STOP, Twist
from heeler.io.ros.messages import Message, header, twist
from heeler.ros.drivers import STAMPED, UNSTAMPED, Drivers, velocity_topics
from heeler.ros.graph import subscribers
from heeler.ros.session import Session
from heeler.ros.watchdog import Heartbeat, Watchdog

from rclpy.duration import Duration  # isort: skip

LAST_ZEROS = 3  # After a job, in case a best-effort base misses one.
WATCHDOG_PATIENCE_S = 20.0
WAIT_S = 0.05
FLUSH_S = 0.5


class Wheels:
    """Use it in a `with` block. However that ends, a robot that was being driven is told to stop."""

    def __init__(self, session: Session, config: RosConfig) -> None:
        self._session, self._config, self.topic = session, config, session.resolve(config.velocity)
        self.drivers = Drivers(session, self.topic)
        self.frame = "base_link"
        self._publisher: Any = None
        self._type_name: str | None = None
        self._unfit: str | None = f"Nothing subscribes to {self.topic} yet."
        self._zeros_owed = 0
        self._ticked_s = -math.inf
        self._watchdog: Watchdog | None = None

    def __enter__(self) -> "Wheels":
        self.survey()
        given_up_s = time.monotonic() + WATCHDOG_PATIENCE_S
        while self._publisher and not self._is_watched() and time.monotonic() < given_up_s:
            self._feed_watchdog(is_driving=False)
            self._session.wait(WAIT_S)
        return self

    def __exit__(self, *_: object) -> None:
        self.halt()
        if self._zeros_owed:
            self._publisher.wait_for_all_acked(Duration(nanoseconds=round(FLUSH_S * 1e9)))
        if self._watchdog:
            self._watchdog.close()

    @property
    def objection(self) -> str | None:
        """Why it must not drive just now."""
        if not self._config.drive:
            return None
        unwatched = (
            None if self._is_watched() else "Waiting for the watchdog, which stops the base after a crash."
        )
        return self._unfit or self.drivers.objection or unwatched

    @property
    def is_obeyed(self) -> bool:
        return self._config.drive and self.drivers.is_obeyed

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self._ticked_s > self._config.stall_s

    def survey(self) -> None:
        if not self._config.drive:
            return
        self._keep_watchdog()
        type_name, self._unfit = self._expected_type()
        if type_name and type_name != self._type_name:
            self.drivers.close()  # One node cannot hold two types on a topic.
            if self._publisher:
                self._session.node.destroy_publisher(self._publisher)
            self._publisher, self._type_name = self._session.publisher(type_name, self.topic), type_name
            self._message(STOP)  # Its serialiser is generated on first use.
            self._session.say(f"Driving {self.topic} with {type_name.rpartition('/')[2]}, once told to.")
        if self._type_name:
            self.drivers.survey(self._type_name)
        if not self._zeros_owed:  # It must find the base even before the first tick.
            self._feed_watchdog(is_driving=False)

    def send(self, command: Twist | None, sensed_s: float) -> None:
        """Call it at every tick, with None while idle. `sensed_s` is its start, by `time.monotonic`."""
        self._ticked_s = time.monotonic()
        # First, so that no command is ever unwatched.
        self._feed_watchdog(is_driving=command is not None or self._zeros_owed > 0)
        if command is not None and self._publisher:
            self._zeros_owed = LAST_ZEROS
            is_late = self._ticked_s - sensed_s > self._config.stall_s
            self._publish(STOP if is_late else command)
        elif self._zeros_owed:
            self._zeros_owed -= 1
            self._publish(STOP)

    def halt(self) -> None:
        """Zero at once, unless it is idle: that would fight whoever drives."""
        if self._zeros_owed:
            self._publish(STOP)

    def _is_watched(self) -> bool:
        return self._watchdog is not None and self._watchdog.is_ready

    def _feed_watchdog(self, is_driving: bool) -> None:
        if self._watchdog and self._type_name:
            reached = self._publisher.get_subscription_count()
            self._watchdog.feed(
                Heartbeat(self._type_name, self.frame, self._session.now_s, is_driving, reached)
            )

    def _keep_watchdog(self) -> None:
        if self._watchdog and self._watchdog.has_failed:
            self.halt()
            self._watchdog.close()
            self._watchdog = None
        self._watchdog = self._watchdog or Watchdog(self._session, self.topic, self._config.stall_s)

    def _publish(self, command: Twist) -> None:
        self.drivers.note_sent(command)
        self._publisher.publish(self._message(command))

    def _message(self, command: Twist) -> bytes:
        if self._type_name == UNSTAMPED:
            return Message(self.topic, UNSTAMPED, twist(*command)).serialised()
        fields = {"header": header(self.frame, self._session.now_s), "twist": twist(*command)}
        return Message(self.topic, STAMPED, fields).serialised()

    def _expected_type(self) -> tuple[str | None, str | None]:
        """The type that the base subscribes to, or else why there is none."""
        types = {end.type_name for end in subscribers(self._session, self.topic)} & {STAMPED, UNSTAMPED}
        if self._config.stamped is not None:
            wanted = STAMPED if self._config.stamped else UNSTAMPED
            if types and wanted not in types:
                return None, f"The base expects {types.pop()} on {self.topic}. Unset ros.stamped."
            return wanted, None
        if len(types) == 1:
            return types.pop(), None
        if types:
            return None, f"Both Twist and TwistStamped are expected on {self.topic}. Set ros.stamped."
        others = ", ".join(velocity_topics(self._session))
        advice = f"Choose with --velocity from: {others}." if others else "Is the base's driver running?"
        return None, f"Nothing subscribes to {self.topic}. {advice}"
