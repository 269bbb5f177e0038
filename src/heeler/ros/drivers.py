"""Who else commands the base: on Heeler's own topic, or above it in a multiplexer."""

import math
import time
from collections import deque
from typing import Any

from heeler.core.kinematics import Twist
from heeler.io.ros.topics import is_mux
from heeler.ros.graph import node_of, publishers, subscribers
from heeler.ros.session import Session, message_class
from heeler.ros.watchdog import is_from_watchdog

from rclpy.qos import qos_profile_sensor_data  # isort: skip

UNSTAMPED, STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
DRIVEN_S = 1.0  # Another node's command counts for this long.
MOST_UNANSWERED = 3  # A multiplexer that has passed on none of so many commands is locked.
REMEMBERED = 100


def velocity_topics(session: Session) -> list[str]:
    """Those that another node subscribes to."""
    topics = session.node.get_topic_names_and_types()
    return [name for name, types in topics if {STAMPED, UNSTAMPED} & {*types} and subscribers(session, name)]


def to_twist(message: Any) -> Twist:
    velocity = getattr(message, "twist", message)
    return Twist(velocity.linear.x, velocity.angular.z)


class _Echo:
    """Listens to a topic for commands that are not ours. Humble does not say who sent a message."""

    def __init__(self, node: Any, topic: str, type_name: str) -> None:
        self.awaited: deque[Twist] = deque(maxlen=REMEMBERED)
        self._node, self._foreign_s = node, -math.inf
        # Best effort suits every publisher.
        self._subscription = node.create_subscription(
            message_class(type_name), topic, self._hear, qos_profile_sensor_data
        )

    @property
    def is_foreign(self) -> bool:
        return time.monotonic() - self._foreign_s < DRIVEN_S

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _hear(self, message: Any) -> None:
        if is_from_watchdog(message):
            return
        heard = to_twist(message)
        if heard not in self.awaited:
            self._foreign_s = time.monotonic()
            return
        for _ in range(self.awaited.index(heard) + 1):
            self.awaited.popleft()


class Drivers:
    def __init__(self, session: Session, topic: str) -> None:
        self._session, self._topic = session, topic
        self._own: _Echo | None = None
        self._muxed: _Echo | None = None
        self._others: list[str] = []

    @property
    def objection(self) -> str | None:
        if muxes := [name for name in self._others if is_mux(name)]:
            return (
                f"{self._topic} is the output of {muxes[0]}, so driving it would bypass the joystick. "
                "Give one of its inputs with --velocity."
            )
        if self._own and self._own.is_foreign:
            return f"{' or '.join(self._others) or 'Another node'} is driving {self._topic}."
        return None

    @property
    def is_overridden(self) -> bool:
        """Whether a multiplexer is passing on another's commands, or is holding ours back."""
        echo = self._muxed
        return echo is not None and (echo.is_foreign or len(set(echo.awaited)) > MOST_UNANSWERED)

    @property
    def is_obeyed(self) -> bool:
        return not (self.is_overridden or (self._own and self._own.is_foreign))

    def survey(self, type_name: str) -> None:
        self._others = sorted({end.node for end in publishers(self._session, self._topic)})
        self._own = self._own or _Echo(self._session.node, self._topic, type_name)
        if not self._muxed and (output := self._mux_output()):
            # Its output is usually cmd_vel, which this node may have been told to remap.
            self._muxed = _Echo(self._session.unmapped_node, *output)

    def note_sent(self, command: Twist) -> None:
        for echo in (self._own, self._muxed):
            if echo:
                echo.awaited.append(command)

    def close(self) -> None:
        if self._own:
            self._own.close()
        self._own = None

    def _mux_output(self) -> tuple[str, str] | None:
        if not (muxes := {end.node for end in subscribers(self._session, self._topic) if is_mux(end.node)}):
            return None
        node = self._session.unmapped_node
        for topic, types in node.get_topic_names_and_types():
            for info in node.get_publishers_info_by_topic(topic) if {STAMPED, UNSTAMPED} & {*types} else ():
                if node_of(info) in muxes:
                    return topic, info.topic_type
        return None
