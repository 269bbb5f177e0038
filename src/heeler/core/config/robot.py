"""Settings of the base and its guard."""

from pydantic import Field, field_validator, model_validator

from heeler.core.config.section import Section
from heeler.core.footprint import Footprint
from heeler.core.kinematics import Twist
from heeler.core.motion_model import MotionModel

BASE_TIMEOUT_S = 0.5  # ROS's diff_drive_controller stops when it has had no command for so long.
DEFAULT_RADIUS_M = 0.25


class RobotConfig(Section):
    """The base's size and limits."""

    radius_m: float | None = Field(default=None, ge=0.05, le=1.5)
    """Radius of a round base. With no size given, the base is round with a radius of 0.25 m."""
    length_m: float | None = Field(default=None, ge=0.1, le=3)
    """Length of a rectangular base, given with `width_m`."""
    width_m: float | None = Field(default=None, ge=0.1, le=3)
    """Width of a rectangular base, given with `length_m`."""
    body_ahead_m: float = Field(default=0.0, ge=-1.5, le=1.5)
    """How far the body's centre is ahead of the axle."""
    height_m: float = Field(default=1.3, gt=0, le=3)
    """Height with its load. It drives under whatever is higher."""
    max_linear_mps: float = Field(default=1.0, gt=0, le=3)
    """Top speed."""
    max_angular_radps: float = Field(default=1.5, gt=0, le=10)
    """Top rate of turn."""
    max_linear_accel_mps2: float = Field(default=1.0, ge=0.1, le=10)
    """Limit on speeding up and braking. The base must really be able to brake this hard."""
    max_angular_accel_radps2: float = Field(default=2.5, ge=0.1, le=30)
    """The same for turning."""
    latency_s: float = Field(default=0.3, ge=0, le=2)
    """From a command until the wheels follow it: transport delay plus the drive's lag."""
    command_timeout_s: float = Field(default=BASE_TIMEOUT_S, ge=0, le=2)
    """How long the base keeps its last command if ticks stall. The guard leaves room to roll on for so long
    before whatever stands still."""

    @field_validator("command_timeout_s", mode="before")
    @classmethod
    def _usual_if_unset(cls, timeout_s: object) -> object:
        """Recordings of version 1 store null for it."""
        return BASE_TIMEOUT_S if timeout_s is None else timeout_s

    @model_validator(mode="after")
    def _has_one_shape(self) -> "RobotConfig":
        if (self.length_m is None) != (self.width_m is None):
            raise ValueError("give length_m and width_m together")
        if self.length_m is not None and self.radius_m is not None:
            raise ValueError("give either radius_m, or length_m and width_m, not both")
        return self

    @property
    def top(self) -> Twist:
        return Twist(self.max_linear_mps, self.max_angular_radps)

    @property
    def motion_model(self) -> MotionModel:
        """A base that obeys at once, as far as its limits allow."""
        return MotionModel(float(self.max_linear_accel_mps2), float(self.max_angular_accel_radps2))

    @property
    def footprint(self) -> Footprint:
        if self.length_m and self.width_m:
            return Footprint(self.length_m / 2, self.width_m / 2, 0.0, self.body_ahead_m)
        return Footprint(0.0, 0.0, self.radius_m or DEFAULT_RADIUS_M, self.body_ahead_m)


class GuardConfig(Section):
    """What the guard allows."""

    margin_m: float = Field(default=0.05, ge=0.02, le=1)
    """Room to leave between the body and any obstacle once it has stopped."""
    drop_margin_m: float = Field(default=0.3, ge=0.02, le=1)
    """The same for drops. A camera loses sight of an edge close by, and odometry then misplaces it."""
    max_reverse_m: float = Field(default=0.5, ge=0, le=5)
    """Farthest that it backs up in one go."""
    max_reverse_mps: float = Field(default=0.3, ge=0, le=3)
    """Top speed backwards."""
    step_m: float = Field(default=0.04, gt=0, le=0.3)
    """In depth pictures, a rise above this is an obstacle and a fall below it a drop-off."""
    zero_range_is_clear: bool = False
    """Set it if the lidar's driver writes 0 for no return. Otherwise such beams cover nothing."""
    drive_without_range_sensor: bool = False
    """Drive with neither lidar nor depth. Nothing then keeps the robot from hitting things."""
