"""A ROS 2 node, from start to a clean end."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from typing import Any

from heeler.core.errors import ConfigError, HeelerError

try:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor, TimeoutException
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from rclpy.signals import SignalHandlerOptions
except ImportError as error:
    raise HeelerError(
        f"Cannot load ROS 2 ({error}). Run `source /opt/ros/RELEASE/setup.bash` first, and install Heeler "
        "with the Python that ROS uses: see docs/ros.md."
    ) from error

MOST_PASSES = 30
PLAIN = {"use_global_arguments": False, "enable_rosout": False, "start_parameter_services": False}
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def message_class(type_name: str) -> Any:
    """For a name such as "sensor_msgs/msg/Image"."""
    module, _, name = type_name.rpartition("/")
    try:
        return getattr(import_module(module.replace("/", ".")), name)
    except ImportError as error:
        raise HeelerError(f"Cannot load the ROS type {type_name}: {error}.") from error


class Session:
    """Callbacks run only within `pump` and `wait`, in the caller's thread."""

    def __init__(self, node: Any, ros_args: Sequence[str] = ()) -> None:
        self.node = node
        self.ros_args = ros_args
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._problems: Sequence[str] = ()
        self.opened_s = (
            time.monotonic()
        )  # The middleware discovers other nodes from then, on its own threads.

    @cached_property
    def unmapped_node(self) -> Any:
        """A hidden node, for which topic names mean what they say."""
        name, namespace = f"_{self.node.get_name()}_listener", self.node.get_namespace()
        node = rclpy.create_node(name, namespace=namespace, context=self.node.context, **PLAIN)
        self._executor.add_node(node)
        return node

    @property
    def now_s(self) -> float:
        """ROS time. With `use_sim_time` it is 0 until /clock arrives."""
        return self.node.get_clock().now().nanoseconds / 1e9

    def pump(self, wait_s: float = 0.0) -> bool:
        """Wait for something to arrive, then take one message from every topic that has one."""
        if wait_s:
            self._executor.spin_once(timeout_sec=wait_s)
        has_worked = False
        with suppress(TimeoutException):
            while True:
                task, *_ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                task()
                task.result()  # Raises what the callback raised.
                has_worked = True
        return has_worked

    def catch_up(self) -> None:
        """Work off the queues of fast topics, but not for ever."""
        for _ in range(MOST_PASSES):
            if not self.pump():
                return

    def wait(self, duration_s: float, until: Callable[[], object] = lambda: False) -> bool:
        """Handle messages until the condition holds, or the computer's own clock says that time is up."""
        end_s = time.monotonic() + duration_s
        while not until():
            if (left_s := end_s - time.monotonic()) <= 0:
                return False
            self.pump(min(left_s, 0.05))
        return True

    def publisher(self, type_name: str, topic: str, *, depth: int = 1, latched: bool = False) -> Any:
        """Reliable, which suits every subscriber."""
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=depth, durability=durability)
        return self.node.create_publisher(message_class(type_name), topic, qos)

    def resolve(self, name: str) -> str:
        """A topic's full name, after the namespace and remapping."""
        try:
            return self.node.resolve_topic_name(name)
        except (RuntimeError, ValueError) as error:
            raise ConfigError(f"{name!r} is not a valid name for a ROS topic.") from error

    def close(self) -> None:
        for node in self._executor.get_nodes():
            node.destroy_node()

    def say(self, text: str) -> None:
        self.node.get_logger().info(text)

    def warn(self, text: str) -> None:
        self.node.get_logger().warning(text)

    def warn_while(self, problems: Sequence[str]) -> None:
        """Warn of each problem once for as long as it lasts."""
        for problem in problems:
            if problem not in self._problems:
                self.warn(problem)
        self._problems = problems


@contextmanager
def open_session(
    name: str, ros_args: Sequence[str] = (), *, namespace: str | None = None
) -> Iterator[Session]:
    """`ros_args` begin with --ros-args, as on the command line.

    Given a `namespace`, the node takes no remapping or parameter from them, and only shares their enclave.
    """
    options = {"automatically_declare_parameters_from_overrides": True} if namespace is None else PLAIN
    context = rclpy.Context()
    try:
        # rclpy's own handlers would shut ROS down before a last zero velocity could be sent.
        rclpy.init(args=[name, *ros_args], context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(name, context=context, namespace=namespace, **options)
    except RuntimeError as error:
        raise ConfigError(f"Cannot start ROS: {str(error).split(', at /')[0]}") from error
    session = Session(node, ros_args)
    try:
        yield session
    finally:
        session.close()
        context.try_shutdown()


@contextmanager
def ended_by_signals() -> Iterator[Callable[[], bool]]:
    """The first signal leaves the block. Later ones, which `ros2 launch` sends, cannot cut that short.

    It yields a test of whether one has come, as Python drops an exception that is raised in a finaliser.
    """
    received: list[int] = []

    def end(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    for number in ENDING_SIGNALS:
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # As under nohup.
            signal.signal(number, end)
    with suppress(KeyboardInterrupt):
        yield lambda: bool(received)
