"""A sample of a bag."""

from pathlib import Path

from heeler.core.config.ros import RosConfig
from heeler.doctor.sample import Sample, Stream, rivals_of
from heeler.io.ros.bag_files import Topic, open_reader
from heeler.io.ros.roles import SENSOR_KINDS
from heeler.io.ros.topics import ROLE_OF_TYPE, Endpoint, assign_roles, cloud_role, image_role


def sample_bag(path: Path, config: RosConfig, duration_s: float) -> Sample:
    with open_reader(path) as reader:
        types = {name: topic.type_name for name, topic in reader.topics.items()}
        streams = {
            name: Stream(name, topic.type_name, _publishers(topic))
            for name, topic in reader.topics.items()
            if topic.type_name in ROLE_OF_TYPE
        }
        start_s = end_s = reader.start_s
        for name, arrival_s, message in reader.messages(streams):
            if arrival_s > start_s + duration_s:
                break
            end_s = arrival_s
            if message is None:
                streams[name].damaged += 1
            else:
                streams[name].add(message, arrival_s)
    wanted = config.model_dump(include=set(SENSOR_KINDS), exclude_none=True)
    offered = {topic: _role(stream) for topic, stream in streams.items() if stream.kept or stream.damaged}
    uses = assign_roles(offered, wanted)
    rivals = rivals_of(offered, wanted)
    return Sample(streams, uses, rivals, types, start_s, end_s, is_whole=reader.is_whole)


def _role(stream: Stream) -> str:
    role = ROLE_OF_TYPE[stream.type_name]
    if role == "cloud":
        return cloud_role(stream.topic, stream.frame if stream.kept else "")
    return image_role(stream.topic, stream.newest) if role == "colour" and stream.kept else role


def _publishers(topic: Topic) -> list[Endpoint]:
    return [
        Endpoint(
            "", topic.type_name, qos.reliability.name != "BEST_EFFORT", qos.durability.name != "VOLATILE"
        )
        for qos in topic.offers
    ]
