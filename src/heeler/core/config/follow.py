"""Settings of following and its controllers."""

from typing import Literal

from pydantic import Field

from heeler.core.config.section import Section


class FollowConfig(Section):
    """How to follow."""

    gap_m: float = Field(default=1.5, ge=0.3, le=10)
    """Distance to keep from the target, centre to centre."""
    controller: Literal["pid"] = "pid"
    """What turns the target's position into a command."""
    lost_after_s: float = Field(default=3.0, gt=0, le=60)
    """A target hidden for this long is lost, and the robot stands still."""


class PidConfig(Section):
    """Gains of the `pid` controller."""

    gap_p_per_s: float = Field(default=1.2, ge=0)
    """Speed for each metre of error in the gap."""
    gap_i_per_s2: float = Field(default=0.2, ge=0)
    """Speed for each metre-second of lasting error, as on a base that is slower than commanded."""
    gap_d: float = Field(default=0.2, ge=0)
    """Speed for each metre a second by which the gap grows."""
    bearing_p_per_s: float = Field(default=2.0, ge=0)
    """Rate of turn for each radian that the target is off the robot's heading."""
    feed_forward: float = Field(default=1.0, ge=0, le=1)
    """Share of the target's own velocity that is added to the command."""


class DeepMpcConfig(Section):
    """The `deep-mpc` controller."""
