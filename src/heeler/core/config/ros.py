"""Settings of the ROS 2 node."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from heeler.core.config.section import Section
from heeler.core.observation import MOST_SENSORS


def _topics(value: object) -> object:
    if value is None or isinstance(value, str):
        return value
    if not (isinstance(value, list) and value and all(isinstance(each, str) and each for each in value)):
        raise ValueError(f"give a topic in quotes, or a list of them, and not {value!r:.60}")
    if len(value) > MOST_SENSORS:
        raise ValueError(f"at most {MOST_SENSORS} topics of a kind are read, got {len(value)}")
    if len(value) > 1 and "none" in map(str.lower, value):
        raise ValueError('"none" leaves them all out, so it cannot be one of several topics')
    return value if len(value) > 1 else value[0]


Topics = Annotated[str | list[str] | None, BeforeValidator(_topics)]


class RosConfig(Section):
    """The node of `heeler run`. An unset topic is found by its type, and "none" leaves the sensor out."""

    colour: Topics = None
    """The colour camera's topic, or a list of several cameras' topics."""
    depth: Topics = None
    """The depth camera's topic, or a list."""
    scan: Topics = None
    """The 2D lidar's topic, or a list."""
    cloud: Topics = None
    """The topic of a 3D lidar's or other sensor's point cloud, or a list."""
    odometry: str | None = None
    """The odometry's topic."""
    force: str | None = None
    """The force sensor's topic, for carrying."""
    map: str | None = None
    """The occupancy map's topic, for finding."""
    velocity: str = Field(default="cmd_vel", min_length=1)
    """The topic to drive: the base's own, or an input of twist_mux."""
    stamped: bool | None = None
    """Whether to send TwistStamped and not Twist. Unset, it is whichever the base subscribes to."""
    drive: bool = True
    """Off, it sends no velocity and only publishes the target, as Nav2's following server needs."""
    stall_s: float = Field(default=0.3, ge=0.2, le=60)
    """It sends zero velocity when no tick has ended for this long, by the computer's own clock."""
