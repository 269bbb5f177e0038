"""The simulator as a ROS robot, with the topics that a real one has."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from heeler.core.config import Config
from heeler.core.kinematics import STOP
from heeler.core.observation import Observation
from heeler.io.ros.messages import Message, stamp
from heeler.io.ros.readings import IMAGE, TRANSFORMS, map_message, reported, sensed
from heeler.ros.drivers import STAMPED, UNSTAMPED, to_twist
from heeler.ros.session import Session, message_class
from heeler.sim.world import World

COMMAND_TIMEOUT_S = 0.5  # As diff_drive_controller's.
PATIENCE_S = 3.0  # In lockstep, a driver who is silent for this long has stopped driving.
LATCHED = ("/tf_static", "map")


class Robot:
    """Publishes observations, as a robot's drivers would."""

    def __init__(self, session: Session, config: Config) -> None:
        self._session, self._camera = session, config.camera
        self._publishers: dict[str, Any] = {}
        self._mounts: list[dict[str, Any]] = []

    def show(self, observation: Observation) -> None:
        readings = list(sensed(observation, self._camera))
        if (mounts := [each.mount for each in readings if each.mount]) != self._mounts:
            self._mounts = mounts
            self.publish(Message("tf_static", TRANSFORMS, {"transforms": mounts}))
        messages = [*(message for each in readings for message in each.messages), *reported(observation)]
        # Pictures and clouds go first: in Fast DDS's small shared memory, they overwrite what is unread.
        for message in sorted(
            messages,
            key=lambda message: message.type_name != IMAGE and not message.topic.startswith("points"),
        ):
            self.publish(message)

    def show_time(self, time_s: float) -> None:
        self.publish(Message("/clock", "rosgraph_msgs/msg/Clock", {"clock": stamp(time_s)}))

    def publish(self, message: Message) -> None:
        topic = f"/{message.topic}" if message.type_name == TRANSFORMS else message.topic  # As tf2 has it.
        if topic not in self._publishers:
            self._publishers[topic] = self._session.publisher(
                message.type_name, topic, latched=topic in LATCHED
            )
        self._publishers[topic].publish(message.serialised())


class SimulatedRobot:
    """Its world stands still until the first command, so that the walker does not leave without it."""

    def __init__(
        self, session: Session, config: Config, world: World, *, stamped: bool, lockstep: bool
    ) -> None:
        self._session, self._world, self._lockstep = session, world, lockstep
        self._robot = Robot(session, config)
        self._time_s, self._commanded_s, self._command = 1.0, -math.inf, STOP
        self._is_driven = False
        self.gaps_m: list[float] = []
        kind = message_class(STAMPED if stamped else UNSTAMPED)
        session.node.create_subscription(kind, "cmd_vel", self._obey, 1)

    def run(self, duration_s: float, until: Callable[[], bool] = lambda: False) -> str | None:
        """Returns the contact that ended it, if one did."""
        world = self._world
        self._robot.publish(map_message("map", world.scene.grid, 0.0))
        due_s = time.monotonic()
        while world.time_s < duration_s and not until():
            self._time_s = self._time_s + world.scene.step_s if self._lockstep else self._session.now_s
            self._robot.show(self._observe())
            due_s = max(due_s + world.scene.step_s, time.monotonic())
            if self._lockstep:
                self._robot.show_time(self._time_s)  # Last, so that the step is complete when it comes.
                self._await_command()
            else:
                self._session.wait(due_s - time.monotonic())
            if math.isfinite(self._commanded_s) and (contact := self._drive()):
                return contact
        return None

    def _observe(self) -> Observation:
        base = self._world.base
        drifted = base.odometry.pose
        map_from_odom = base.pose.compose(drifted.inverse())
        return replace(self._world.observe(), time_s=self._time_s, map_from_odom=map_from_odom)

    def _await_command(self) -> None:
        """While nobody drives, time passes as the clock on the wall says."""
        wait_s = PATIENCE_S if self._is_driven else self._world.scene.step_s
        self._is_driven = self._session.wait(wait_s, lambda: self._commanded_s == self._time_s)

    def _drive(self) -> str | None:
        world = self._world
        world.drive(self._command if self._time_s - self._commanded_s <= COMMAND_TIMEOUT_S else STOP)
        self.gaps_m.append(math.dist(world.base.pose[:2], world.walkers.positions_m[0]))
        return world.contact()

    def _obey(self, message: Any) -> None:
        command = to_twist(message)
        self._command, self._commanded_s = command if command.is_finite() else STOP, self._time_s
