"""Whether the topics that Heeler needs are there, and can be received and driven."""

from collections.abc import Iterator

from heeler.core.config import Config
from heeler.doctor.findings import SENSORS, Finding, name_of, ok, problem, warning
from heeler.doctor.sample import Sample, Stream
from heeler.io.ros.clouds import CLOUD
from heeler.io.ros.images import COLOUR_ENCODINGS, DEPTH_ENCODINGS
from heeler.io.ros.roles import (
    IMAGE_KINDS,
    PEOPLE_KINDS,
    RANGE_KINDS,
    REPEATABLE_KINDS,
    is_left_out,
    kind_of,
    listed,
    numbered,
    of_kinds,
)
from heeler.io.ros.topics import (
    CAMERA_CLOUD,
    NOT_DEPTH,
    ROLE_OF_TYPE,
    cloud_role,
    image_role,
    is_mux,
)

OWN_TOPICS = ("/rosout", "/parameter_events")
SENT_KINDS = {None: {"Twist", "TwistStamped"}, True: {"TwistStamped"}, False: {"Twist"}}  # By ros.stamped.
SLOWEST_WALK_MPS = 0.8


def check_topics(sample: Sample, config: Config) -> Iterator[Finding]:
    if sample.is_live and not set(sample.types) - set(OWN_TOPICS):
        advice = "Start the robot's drivers. Use their ROS_DOMAIN_ID and RMW_IMPLEMENTATION in this shell."
        yield problem("topics", "No other ROS node publishes anything.", advice)
        return
    if not sample.is_whole:
        advice = "What comes before was examined. End a recording with Ctrl-C, and copy it whole."
        yield warning("topics", "The bag is cut off or damaged.", advice)
    for kind in SENSORS:
        wanted = getattr(config.ros, kind)
        named = {} if is_left_out(wanted) else numbered(kind, listed(wanted))
        for role in named or sample.roles(kind):
            yield from _choice(sample, role, named.get(role))
    yield from _clouds(sample, config)
    yield from _not_depth(sample, config)
    for stream in sample.streams.values():
        if stream.damaged and stream.topic in sample.uses:
            words = f"{stream.damaged} messages on {stream.topic} are damaged, or not of the standard type."
            yield warning("topics", words, "Record again, with the standard message packages.")
        elif sample.is_live and not stream.kept:
            advice = "Check its driver's log, and whether it sleeps while the robot is docked."
            is_vital = of_kinds(sample.uses.get(stream.topic, ()), ("odometry", "scan", "cloud"))
            words = f"{stream.topic} has a publisher, but no message came."
            yield (problem if is_vital else warning)("topics", words, advice)
    yield from _missing(sample, config)


def _choice(sample: Sample, role: str, named: str | None) -> Iterator[Finding]:
    kind = kind_of(role)
    if not (stream := sample.heard(role)):
        if named and not sample.chosen(role):
            words = f"ros.{kind} names {named}, but nothing is published there."
            yield problem("topics", words, "Start its driver, or correct the name.")
        return
    others = [topic for topic in sample.rivals.get(kind, ()) if topic != stream.topic]
    if others and not named:
        words = f"The {name_of(role)} is taken to be {stream.topic}, but {', '.join(others)} would also do."
        advice = f"Name the right one in ros.{kind}" + ", or list one for each sensor" * (
            kind in REPEATABLE_KINDS
        )
        yield warning("topics", words, f"{advice}.", {f"ros.{kind}": stream.topic})
    else:
        yield ok("topics", f"The {name_of(role)} is {stream.topic}.")
    if sample.ticks and role != "force" and (why := sample.undecodable.get(role)):
        encodings = ", ".join(DEPTH_ENCODINGS if kind == "depth" else COLOUR_ENCODINGS)
        advice = f"Have the driver send JPEG, PNG, or one of: {encodings}."
        advice = "Name its rectified topic instead." if "distort" in why else advice
        advice = advice if kind in IMAGE_KINDS else "Check its driver, or name another topic."
        yield problem("topics", f"{stream.topic} cannot be used: {why}.", advice)


def _clouds(sample: Sample, config: Config) -> Iterator[Finding]:
    clouds = [topic for topic, kind in sample.types.items() if kind == CLOUD and cloud_role(topic) == "cloud"]
    if clouds and config.ros.cloud is None and not sample.chosen("cloud"):
        words = f"{', '.join(clouds)} is not read, as it may show what another topic does."
        yield ok("topics", f"{words} If it is a 3D lidar's, name it in ros.cloud.")
    for stream in filter(None, map(sample.heard, sample.roles("cloud"))):
        if sample.chosen("depth") and cloud_role(stream.topic, stream.frame) == CAMERA_CLOUD:
            words = f"{stream.topic} is a camera's cloud, and a depth image is read too."
            yield warning(
                "topics", words, "If both are one camera's, leave the cloud out: it adds only work."
            )


def _not_depth(sample: Sample, config: Config) -> Iterator[Finding]:
    what = "is encoded as depth is, but its name or encoding says that it holds infrared or the like"
    depths = list(filter(None, map(sample.heard, sample.roles("depth"))))
    for depth in depths:
        if image_role(depth.topic, depth.newest) == NOT_DEPTH:
            words = f"ros.depth names {depth.topic}, which {what}. Brightness would be taken for distance."
            yield problem(
                "topics", words, "Name the camera's depth topic. If this is it, put depth in its name."
            )
    for topic in sample.rivals.get(NOT_DEPTH, ()):
        words = f"{topic} {what}, so it is not read."
        if not depths and config.ros.depth is None:
            yield warning(
                "topics", words, "Turn on the camera's depth stream. If this is it, name it in ros.depth."
            )
        elif topic not in sample.uses:
            yield ok("topics", words)


def _missing(sample: Sample, config: Config) -> Iterator[Finding]:
    unread = [t for t, kind in sample.types.items() if ROLE_OF_TYPE.get(kind) in ("odometry", "scan")]
    elsewhere = [topic for topic in unread if sample.is_live and not any(map(sample.chosen, SENSORS))]
    start = "Start" if sample.is_live else "Record"
    if elsewhere:
        words = f"The robot's topics, such as {elsewhere[0]}, are outside this node's namespace."
        yield problem("topics", words, "Add --ros-args -r __ns:=/NAME, with the robot's namespace.")
        return
    if not sample.chosen("odometry"):
        words = "There is no odometry, so Heeler can track people but not drive."
        yield problem("topics", words, f"{start} the base's driver, which publishes nav_msgs/Odometry.")
    if not sample.roles(*PEOPLE_KINDS, "sightings"):
        advice = f"{start} a colour camera (Image or CompressedImage) or a lidar (LaserScan or PointCloud2)."
        yield problem("topics", "There is nothing to find people in.", advice)
    elif not any(map(sample.chosen, ("colour", "sightings"))):
        words = "With no colour camera, people are told apart only by where they walk."
        yield warning("topics", words, "Add one if the target will be hidden at times, or is to be named.")
    if not sample.roles(*RANGE_KINDS):
        advice = f"{start} a lidar or a depth camera, or name a sensor's cloud in ros.cloud."
        level = warning if config.guard.drive_without_range_sensor else problem
        yield level("topics", "There is no lidar or depth camera to see obstacles with.", advice)


def check_qos(sample: Sample, config: Config) -> Iterator[Finding]:
    streams = [stream for topic in sample.uses if (stream := sample.streams[topic]).publishers]
    faults = [finding for stream in streams for finding in _qos(stream, sample.uses[stream.topic])]
    yield from faults
    if streams and not faults:
        lossy = [stream.topic for stream in streams if is_best_effort(stream)]
        words = f"Best effort on {', '.join(lossy)}, which Heeler matches." if lossy else "All are reliable."
        yield ok("qos", words)


def is_best_effort(stream: Stream) -> bool:
    return not all(end.is_reliable for end in stream.publishers)


def _qos(stream: Stream, roles: list[str]) -> Iterator[Finding]:
    ends = stream.publishers
    if ("map" in roles or stream.topic.endswith("tf_static")) and not all(end.is_latched for end in ends):
        words = f"{stream.topic} has a volatile publisher, so what was sent before Heeler starts is lost."
        yield warning("qos", words, "Give every publisher on it the durability transient_local.")
    nodes = sorted(end.node for end in ends if end.node)
    if len(nodes) > 1 and of_kinds(roles, SENSORS):
        words = f"{' and '.join(nodes)} all publish on {stream.topic}, and would pass for one sensor."
        yield problem("qos", words, "Stop all but one, or give each a topic of its own.")


def check_velocity(sample: Sample, config: Config) -> Iterator[Finding]:
    if config.robot.max_linear_mps < SLOWEST_WALK_MPS:
        top = f"{config.robot.max_linear_mps:g} m/s"
        yield ok("velocity", f"At {top} it is slower than most walkers, whom the page asks to slow down.")
    if not (sample.velocity and config.ros.drive and sample.uses):
        return
    topic, publishers, subscribers, heard = sample.velocity
    kinds = {end.type_name.rpartition("/")[2] for end in subscribers}
    if not kinds:
        advice = "Set ros.velocity to the topic that the base, or twist_mux, subscribes to"
        advice += f": one of {', '.join(heard)}." if heard else ", and start the base's driver."
        yield problem("velocity", f"No node listens on {topic}.", advice)
    elif config.ros.stamped is None and len(kinds) > 1:
        words = f"{topic} has subscribers for both {' and '.join(sorted(kinds))}."
        yield problem(
            "velocity", words, "Set ros.stamped to true if the base takes TwistStamped, else false."
        )
    elif not kinds & SENT_KINDS[config.ros.stamped]:
        words = f"{topic} takes {' or '.join(sorted(kinds))}, which is not what Heeler would send."
        yield problem("velocity", words, "Remove ros.stamped, and name a Twist or TwistStamped topic.")
    else:
        yield ok("velocity", f"{subscribers[0].node} takes {' or '.join(sorted(kinds))} on {topic}.")
    others = sorted({end.node for end in publishers if not end.node.endswith("/heeler")})
    if muxes := [node for node in others if is_mux(node)]:
        words = f"{topic} is the output of {muxes[0]}, so driving it would bypass the joystick."
        yield problem("velocity", words, "Set ros.velocity to one of its inputs: see docs/ros.md.")
    elif others:
        words = f"{', '.join(others)} can also drive {topic}."
        advice = "Heeler will not start while another node drives. Put both under twist_mux: see docs/ros.md."
        yield warning("velocity", words, advice)
