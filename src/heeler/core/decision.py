"""What a tick decides, and why."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from heeler.core.boxes import Box
from heeler.core.boxes3d import Box3d
from heeler.core.search import Search


class _Word(str, Enum):
    def __str__(self) -> str:
        return self.value


class Mode(_Word):
    IDLE = "idle"
    FOLLOW = "follow"
    FIND = "find"
    CARRY = "carry"


class TargetState(_Word):
    NONE = "none"  # Nobody has been chosen.
    TRACKING = "tracking"
    HIDDEN = "hidden"
    LOST = "lost"


class Reason(_Word):
    """Each compares equal to its code, and has an `explanation` for people."""

    explanation: str

    def __new__(cls, code: str, explanation: str = "") -> "Reason":
        reason = str.__new__(cls, code)
        reason._value_, reason.explanation = code, explanation
        return reason

    NOT_STARTED = "not_started", "Standing still until told to start."
    FOLLOWING = "following", "Following the target."
    LEGS_ONLY = "legs_only", "Following by lidar alone, because the camera or the sightings have failed."
    WAITING_FOR_TARGET = "waiting_for_target", "The person to follow has not been seen yet."
    NO_TARGET = "no_target", "Nobody was at the chosen place. Choose again."
    NOT_LOCALISED = "not_localised", "There is an ignore map but no map_from_odom, so nobody is tracked."
    TARGET_HIDDEN = "target_hidden", "The target is hidden; heading for where they should be."
    TOO_FAST = "too_fast", "Please slow down: the robot cannot keep up."
    LOOKING_FOR_TARGET = "looking_for_target", "Turning to look for the target where their trail ends."
    TARGET_LOST = "target_lost", "The target is lost; waiting for the same person."
    GIVING_WAY = "giving_way", "Slowing or stopped for someone who is in the way, or about to be."
    LOOKING_AROUND = "looking_around", "Turning to see the floor that it has to cross."
    CARRYING = "carrying", "Carrying, and moving with the partner."
    CARRYING_UNAIDED = (
        "carrying_unaided",
        "Carrying by the measured force alone, because predictions have been poor.",
    )
    ZEROING_FORCE = "zeroing_force", "Zeroing the force sensor. Hold the load still."
    LET_GO = "let_go", "Nobody is pulling the load, or the partner has let go of it."
    PULLED_BACK = "pulled_back", "The partner pulled back hard. It goes on once they ease off."
    NO_FORCE = "no_force", "There is no force reading to carry by."
    BAD_FORCE = "bad_force", "The force reading is not finite, or has saturated and not yet eased."
    STALE_FORCE = "stale_force", "The force reading is too old, frozen, or stamped by another clock."
    SEARCHING = "searching", "Looking for the person."
    VERIFYING = "verifying", "Checking whether that is a person."
    APPROACHING = "approaching", "Coming up to someone."
    WAITING_FOR_ANSWER = "waiting_for_answer", "Waiting for their answer."
    RETURNING = "returning", "Going back to where the search began."
    FOUND = "found", "The person has answered."
    FOUND_NO_ANSWER = "found_no_answer", "Someone was found, and did not answer."
    NOT_FOUND = "not_found", "The search has ended, and found nobody."
    LOCALISATION_LOST = "localisation_lost", "It does not know where it is on the map."
    NO_GO_ZONE = "no_go_zone", "Slowing or stopped for a no-go or privacy zone."
    BAD_TIME = "bad_time", "The observation's time is not finite, ran backwards or stands still."
    NO_ODOMETRY = "no_odometry", "There is no odometry, so it tracks but does not drive."
    BAD_ODOMETRY = "bad_odometry", "Odometry is not finite, or is far beyond what a base can do."
    STALE_ODOMETRY = "stale_odometry", "Odometry is too old, frozen, or stamped by another clock."
    NO_RANGE_SENSOR = "no_range_sensor", "There is no lidar or depth camera to see obstacles with."
    NO_DEPTH_MOUNT = "no_depth_mount", "The height of a depth camera or 3D lidar is unknown. Give its mount."
    BAD_SCAN = "bad_scan", "A scan holds no usable range, or all its returns vanished at once."
    STALE_SCAN = "stale_scan", "A lidar's data is too old, frozen, or stamped by another clock."
    BAD_DEPTH = "bad_depth", "A depth picture shows nothing usable."
    STALE_DEPTH = "stale_depth", "A depth camera's data is too old, frozen, or stamped by another clock."
    BAD_CAMERA = "bad_camera", "The camera's picture is black, dazzled or empty."
    STALE_CAMERA = "stale_camera", "The camera's pictures have stopped, are too old, or repeat."
    BAD_DETECTOR = "bad_detector", "The detector raises an error, which is in the log."
    BAD_SIGHTINGS = "bad_sightings", "The sightings are not finite, or are absurd."
    STALE_SIGHTINGS = "stale_sightings", "The sightings have stopped, are too old, or repeat."
    BAD_COMMAND = "bad_command", "The controller's command is not finite."
    BUMPER = "bumper", "The bumper is pressed."
    CLIFF = "cliff", "A cliff sensor sees no floor."
    OBSTACLE = "obstacle", "Slowing or stopped for an obstacle."
    DROP_OFF = "drop_off", "Slowing or stopped for a drop in the floor."
    NO_FLOOR = "no_floor", "Depth shows no floor ahead. There may be a step, or something dark."
    MAY_HAVE_FALLEN = "may_have_fallen", "Someone vanished in plain view, and may have fallen. Check on them."
    WHEELS_SLIPPING = (
        "wheels_slipping",
        "The wheels turn, but the robot does not move. Free it, and start again.",
    )
    UNSEEN_SPACE = "unseen_space", "No sensor has covered the space that it would drive into."
    SLOW_SENSOR = "slow_sensor", "Driving slowly, because a sensor reports seldom."
    REVERSE_LIMIT = "reverse_limit", "It has backed up as far as it may."


@dataclass(frozen=True)
class Person:
    """Someone being tracked. Position and velocity over the floor are along the robot's axes."""

    track_id: int
    x_m: float
    y_m: float
    x_mps: float
    y_mps: float
    unseen_s: float
    label: str | None = None
    box: Box | None = None
    z_m: float = 1.7  # The top of the head; the usual height until a sensor has measured it.
    spread_m: float = 0.0  # Standard deviation of the position along each axis.
    course: tuple[float, float, float, float] | None = None  # x, y and their rates, steadied for forecasts.
    body: Box3d | None = None  # Once depth has shown it.
    is_sighted: bool = False  # Whether a camera or a sighting showed them last, and not only a lidar.


class Plan(NamedTuple):
    path_m: tuple[tuple[float, float], ...]  # Where the robot means to drive, in its present frame.
    cost_shares: dict[str, float]  # What shaped that, by the name of each cost. They sum to 1.


class Order(NamedTuple):
    """A call of one of `Companion`'s commands, in plain values, so that it can be recorded."""

    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Decision:
    linear_mps: float
    angular_radps: float
    mode: Mode
    reason: Reason
    target_state: TargetState = TargetState.NONE
    target: Person | None = None  # While tracked or hidden.
    people: tuple[Person, ...] = ()  # The target too.
    plan: Plan | None = None  # While the planner drives.
    orders: tuple[Order, ...] = ()  # The commands that took effect at this tick.
    search: Search | None = None  # From a search's start until the next job.
