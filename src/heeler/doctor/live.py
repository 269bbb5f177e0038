"""A sample of a running robot. It only listens."""

from functools import partial
from typing import Any

from heeler.core.config.ros import RosConfig
from heeler.doctor.sample import Sample, Stream, Velocity, rivals_of
from heeler.ros.discovery import TYPES, Discovery, likeliest
from heeler.ros.drivers import velocity_topics
from heeler.ros.graph import published_topics, publishers, subscribe, subscribers
from heeler.ros.session import Session

QUEUE = 100  # So that a frame which the doctor was slow to take does not pass for a dropped one.
FIRST_SIGN_S = 6.0
MOST_ROUNDS = 3


def sample_robot(session: Session, config: RosConfig, duration_s: float) -> Sample:
    discovery = Discovery(session, config.model_dump())
    session.wait(FIRST_SIGN_S, lambda: published_topics(session, TYPES))
    uses, streams = discovery.settle(likeliest), dict[str, Stream]()
    for _ in range(MOST_ROUNDS):  # Discovery may hear of a node only after some seconds.
        # A camera that sends nothing has no role, but it is what the user needs to hear of.
        # Every odometry is heard, to find the one that tf goes by.
        for name in {*uses, *discovery.unheard, *discovery.candidates("odometry")} - streams.keys():
            topic = discovery.topics[name]
            streams[name] = Stream(name, topic.type_name, list(topic.publishers))
            subscribe(session, topic, partial(_receive, session, streams[name]), depth=QUEUE)
        start_s = session.now_s
        session.wait(duration_s)
        uses |= discovery.survey(likeliest)
        if uses.keys() <= streams.keys():
            break
    uses = {name: roles for name, roles in uses.items() if name in streams}
    velocity = session.resolve(config.velocity)
    return Sample(
        streams,
        uses,
        rivals_of(discovery.offered, discovery.chosen),
        {name: topic.type_name for name, topic in published_topics(session).items()},
        start_s,
        session.now_s,
        Velocity(
            velocity, publishers(session, velocity), subscribers(session, velocity), velocity_topics(session)
        ),
        is_on_sim_time=session.node.get_parameter("use_sim_time").value,
    )


def _receive(session: Session, stream: Stream, message: Any) -> None:
    stream.add(message, session.now_s)
