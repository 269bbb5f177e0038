"""The loop of `heeler perceive`: the newest picture in, sightings out."""

import math
import time
from collections.abc import Callable

from heeler.core.config import Config
from heeler.io.ros.clouds import CLOUD
from heeler.io.ros.messages import Message, header
from heeler.io.ros.roles import NONE, listed
from heeler.io.ros.sightings import to_cloud
from heeler.ros.discovery import NAMED_ROLES, USUAL_NAMES, Chooser
from heeler.ros.node import SURVEY_EVERY_S, WAIT_S
from heeler.ros.sensors import Sensors
from heeler.ros.session import Session
from heeler.tracking.spotter import Spotter


def perceive_on(
    session: Session,
    config: Config,
    spotter: Spotter,
    ask: Chooser,
    until: Callable[[], bool],
) -> None:
    unused = dict.fromkeys([*USUAL_NAMES, *NAMED_ROLES], NONE)
    cameras = {"colour": listed(config.ros.colour)[:1], "depth": config.ros.depth}
    sensors = Sensors(session, config, {**unused, **cameras})
    sensors.connect(ask)
    publisher, last_image, surveyed_s = session.publisher(CLOUD, "sightings"), None, -math.inf
    session.say(f"Ready. Sightings go to {publisher.topic_name}.")
    while not until():
        session.pump(WAIT_S)
        if sensors.has_news and (now_s := session.now_s):
            observation = sensors.observe(now_s)
            if (images := observation.colours) and images[0] is not last_image:
                last_image = images[0]
                # The picture's own stamp, by which the robot places them however late they come.
                origin = header(sensors.observer.base_frame, last_image.measured_s(now_s))
                cloud = to_cloud(spotter.spot(last_image, observation), origin)
                publisher.publish(Message("sightings", CLOUD, cloud).serialised())
            session.catch_up()
        if time.monotonic() - surveyed_s >= SURVEY_EVERY_S:
            surveyed_s = time.monotonic()
            sensors.survey()
            session.warn_while([blindness] if (blindness := sensors.blindness()) else sensors.problems())
