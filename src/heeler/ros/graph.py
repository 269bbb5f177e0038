"""What the ROS graph offers, and subscriptions that suit its publishers."""

from collections.abc import Callable, Container
from typing import Any, NamedTuple

from heeler.io.ros.topics import Endpoint
from heeler.ros import watchdog
from heeler.ros.session import Session, message_class

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy  # isort: skip


class Topic(NamedTuple):
    name: str
    type_name: str
    publishers: tuple[Endpoint, ...]


def published_topics(session: Session, types: Container[str] | None = None) -> dict[str, Topic]:
    """What other nodes publish, as far as discovery has come."""
    topics = {}
    for name, type_names in session.node.get_topic_names_and_types():
        for type_name in type_names:
            if types is None or type_name in types:
                ends = tuple(end for end in publishers(session, name) if end.type_name == type_name)
                if ends:
                    topics[name] = Topic(name, type_name, ends)
    return topics


def publishers(session: Session, topic: str) -> list[Endpoint]:
    ends = _others(session, session.node.get_publishers_info_by_topic(topic))
    return [end for end in ends if not end.node.endswith(f"/{watchdog.NAME}")]


def subscribers(session: Session, topic: str) -> list[Endpoint]:
    return _others(session, session.node.get_subscriptions_info_by_topic(topic))


def subscribe(
    session: Session, topic: Topic, callback: Callable[[Any], object], *, depth: int = 1, past: bool = True
) -> Any:
    """Reliable if every publisher is. With `past`, it also gets what latched publishers sent before."""
    is_reliable, is_latched = _matching_qos(topic)
    qos = QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if is_latched and past else DurabilityPolicy.VOLATILE,
    )
    return session.node.create_subscription(
        message_class(topic.type_name), topic.name, lambda message: callback(message), qos
    )


def _matching_qos(topic: Topic) -> tuple[bool, bool]:
    """Whether to be reliable, and latched. Asking more than a publisher offers gets nothing from it."""
    ends = topic.publishers
    return all(end.is_reliable for end in ends), all(end.is_latched for end in ends)


def node_of(info: Any) -> str:
    return f"{info.node_namespace.rstrip('/')}/{info.node_name}"


def _others(session: Session, infos: list[Any]) -> list[Endpoint]:
    own = session.node.get_fully_qualified_name()
    ends = (
        Endpoint(
            node_of(info),
            info.topic_type,
            info.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
            info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        )
        for info in infos
    )
    return [end for end in ends if end.node != own]
