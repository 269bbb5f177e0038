"""What the ROS node adds to a tick, from a message's arrival to the command's publishing.

Run it on Jazzy or newer, whose middleware says when a message arrived. The robot is another process.
Time on the wall includes waiting for a core, and CPU time does not.
"""

import argparse
import multiprocessing
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from heeler import ColourImage, Companion, Config, DepthImage, Mount, Observation, Twist
from heeler.core.decision import Mode
from heeler.io.recording.recorder import Recorder
from heeler.ros.drivers import UNSTAMPED, to_twist
from heeler.ros.node import Node
from heeler.ros.sensors import Sensors
from heeler.ros.session import message_class, open_session
from heeler.ros.simulated import Robot
from heeler.ros.wheels import Wheels
from heeler.sim.flaws import Flaws
from heeler.sim.scenarios import build_scene
from heeler.sim.world import World

ODOMETRY_PER_STEP = 5  # With its transform, at 50 Hz.


def play_robot(sensor, size_px, ending):
    """Ten times a second, one message of `sensor`. The lidar reports in every case, half a step apart."""
    config, commands = Config(), [Twist()]
    world = World(build_scene("hall", 1, flaws=Flaws.draw(1).on_time()), config.robot, 1)
    texture = cv2.resize(np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8), size_px)
    pictures = {
        "colour": ColourImage(texture, mount=Mount(z_m=1.0)),
        "depth": DepthImage(np.full(size_px[::-1], 900, np.uint16), mount=Mount(z_m=2.5)),
    }
    with open_session("robot") as session:
        robot = Robot(session, config)
        session.node.create_subscription(
            message_class(UNSTAMPED), "cmd_vel", lambda m: commands.append(to_twist(m)), 1
        )
        session.node.create_subscription(
            message_class("visualization_msgs/msg/MarkerArray"), "heeler/markers", lambda _: None, 1, raw=True
        )
        while not ending.is_set():
            seen = world.observe()
            for part in range(ODOMETRY_PER_STEP):
                readings = {"odometry": seen.odometry}
                if part == 0:
                    readings["scan"] = seen.scan
                if part == 3 and sensor in pictures:
                    readings[sensor] = pictures[sensor]
                for name, reading in readings.items():
                    robot.show(Observation(session.now_s, **{name: reading}))
                session.wait(0.1 / ODOMETRY_PER_STEP)
            if len(commands) > 1:
                world.drive(commands[-1])


def clocks():
    return np.array([time.time(), time.thread_time()])


def measure(sensor, size_px, ticks, record):
    context = multiprocessing.get_context("spawn")
    robot = context.Process(target=play_robot, args=(sensor, size_px, ending := context.Event()))
    config, rows, last = Config(), [], {"stamp_s": None}
    companion = Companion(config)
    robot.start()
    with open_session("heeler", ["--ros-args", "--log-level", "error"]) as session, ExitStack() as stack:
        stack.callback(robot.join)
        stack.callback(ending.set)
        path = Path(stack.enter_context(TemporaryDirectory())) / "run.mcap"
        recorder = stack.enter_context(Recorder(path, config)) if record else None
        sensors, wheels = Sensors(session, config, {}), stack.enter_context(Wheels(session, config.ros))
        node, step, send = Node(session, companion, sensors, wheels, recorder), companion.step, wheels.send
        create, pump = session.node.create_subscription, session.pump
        node.offer_services()

        def timed_subscription(kind, topic, callback, qos):
            def receive(message, info):
                if topic == sensors.topics.get(sensor):
                    last["arrived"] = np.array([info["received_timestamp"] / 1e9, last["pumped_s"]])
                callback(message)

            return create(kind, topic, receive, qos)

        def timed_pump(wait_s=0.0):
            last["pumped_s"] = time.thread_time()
            return pump(wait_s)

        def timed_step(observation):
            started, decision = clocks(), step(observation)
            last["tick"] = clocks() - started
            return decision

        def timed_send(*arguments):
            send(*arguments)
            last["sent"] = clocks()

        def note(observation, decision):
            reading = getattr(observation, sensor)
            if decision.mode is Mode.IDLE and reading and not wheels.objection:
                companion.follow()
            elif reading and reading.stamp_s != last["stamp_s"] and decision.mode is not Mode.IDLE:
                rows.append((last["tick"][1], *(last["sent"] - last["arrived"] - last["tick"])))
            last["stamp_s"] = reading and reading.stamp_s

        companion.step, wheels.send = timed_step, timed_send
        session.node.create_subscription, session.pump = timed_subscription, timed_pump
        node.feeds.append(note)
        node.run(until=lambda: len(rows) >= ticks)
    return 1000 * np.array(rows).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=300)
    ticks = parser.parse_args().ticks
    cv2.setNumThreads(1)
    print(
        "| Message | Tick, CPU | Added CPU, median | 99% | Added on the wall, median | 99% |\n"
        + "|---" * 6
        + "|"
    )
    for title, *case in (
        ("Scan, 360 beams", "scan", (8, 8), ticks, False),
        ("Colour, 640 x 480", "colour", (640, 480), ticks, False),
        ("Depth, 640 x 480", "depth", (640, 480), ticks, False),
        ("Colour, 640 x 480, recording", "colour", (640, 480), ticks, True),
    ):
        ticks_ms, wall_ms, cpu_ms = measure(*case)
        figures = [np.median(ticks_ms), *np.percentile(cpu_ms, [50, 99]), *np.percentile(wall_ms, [50, 99])]
        print(f"| {title} | " + " | ".join(f"{ms:.1f} ms" for ms in figures) + " |", flush=True)
