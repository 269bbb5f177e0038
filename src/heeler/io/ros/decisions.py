"""A decision as standard messages, for RViz, Foxglove and other nodes."""

import math
from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.decision import Decision, Person, TargetState
from heeler.core.kinematics import Pose, Twist
from heeler.core.observation import Observation
from heeler.io.ros.messages import Fields, Message, header, pose, vector
from heeler.sensors.odometry import MOST_EXTRAPOLATION_S, is_sound

POSE, MARKERS = "geometry_msgs/msg/PoseStamped", "visualization_msgs/msg/MarkerArray"
CYLINDER, LINE_STRIP, TEXT = 3, 4, 9
DELETE_ALL = 3
TARGET, OTHER, PLAN, INK = (0.94, 0.51, 0.12), (0.35, 0.71, 0.47), (0.08, 0.43, 0.78), (1.0, 1.0, 1.0)
PERSON_WIDTH_M, LINE_M, TEXT_M = 0.4, 0.04, 0.2
LIFETIME = {"sec": 1}


class Placing(NamedTuple):
    """The frame to publish in, and the poses of the robot and the map in it."""

    header: Fields
    robot: Pose
    map: Pose | None = None

    @classmethod
    def of(
        cls,
        observation: Observation,
        odometry_frame: str,
        base_frame: str,
        frame_from_odom: Pose | None = None,
    ) -> "Placing":
        """The odometry frame if there is one, as a place in it stays true while the robot moves.

        `frame_from_odom` is for a frame of tf's from which the observation's odometry has drifted.
        """
        odometry, now_s = observation.odometry, observation.time_s
        if odometry is None or not is_sound(odometry):
            return cls(header(base_frame, now_s), Pose())
        since_s = min(now_s - odometry.measured_s(now_s), MOST_EXTRAPOLATION_S)
        velocity = Twist(odometry.linear_mps, odometry.angular_radps)
        drift = frame_from_odom or Pose()
        robot = drift.compose(odometry.pose.moved(velocity, since_s))
        placed = observation.map_from_odom
        return cls(header(odometry_frame, now_s), robot, placed and drift.compose(Pose(*placed).inverse()))

    def of_person(self, person: Person) -> Pose:
        """It points away from the robot, so that backing off along it stops short of them."""
        return self.robot.compose(Pose(person.x_m, person.y_m, math.atan2(person.y_m, person.x_m)))


def target_message(topic: str, decision: Decision, placing: Placing) -> Message | None:
    """Only while the target is seen: a follower that hears nothing stops."""
    if decision.target is None or decision.target_state is not TargetState.TRACKING:
        return None
    return Message(topic, POSE, {"header": placing.header, "pose": pose(placing.of_person(decision.target))})


def markers_message(topic: str, decision: Decision, placing: Placing) -> Message:
    markers = [{"header": placing.header, "action": DELETE_ALL}]
    common = {"header": placing.header, "lifetime": LIFETIME}
    for person in decision.people:
        place, colour = placing.of_person(person), TARGET if person == decision.target else OTHER
        body = _marker("people", CYLINDER, pose(place, person.z_m / 2), colour, PERSON_WIDTH_M)
        body["scale"]["z"], body["color"]["a"] = person.z_m, 0.7
        name = _marker("names", TEXT, pose(place, person.z_m + TEXT_M), INK, TEXT_M)
        name["text"] = person.label or str(person.track_id)
        markers += [common | each | {"id": person.track_id} for each in (body, name)]
    if decision.plan and len(decision.plan.path_m) > 1:
        markers.append(common | _line("plan", placing.robot.to_parent(np.array(decision.plan.path_m)), PLAN))
    if decision.search and len(decision.search.route_m) > 1 and placing.map:
        route_m = placing.map.to_parent(np.array(decision.search.route_m))
        markers.append(common | _line("route", route_m, OTHER))
    return Message(topic, MARKERS, {"markers": markers})


def _line(group: str, points_m: Floats, colour: tuple[float, ...]) -> Fields:
    points = [vector(*point_m) for point_m in points_m.tolist()]
    return _marker(group, LINE_STRIP, pose(Pose()), colour, LINE_M) | {"points": points}


def _marker(group: str, kind: int, place: Fields, colour: tuple[float, ...], size_m: float) -> Fields:
    shade = dict(zip("rgba", (*colour, 1.0), strict=True))
    return {"ns": group, "type": kind, "pose": place, "color": shade, "scale": vector(size_m, size_m, size_m)}
