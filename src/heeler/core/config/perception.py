"""Settings of the sensors and of finding people."""

from pydantic import Field

from heeler.core.config.section import Section


class CameraConfig(Section):
    """The camera, for pictures that bring no mount or intrinsics of their own."""

    height_m: float | None = Field(default=None, gt=0, le=5)
    """Above the floor. Without it, or a mount, the guard cannot use depth."""
    ahead_m: float = Field(default=0.0, ge=-2, le=2)
    """How far the camera is ahead of the axle."""
    pitch_rad: float = Field(default=0.0, ge=-1.5, le=1.5)
    """Tilt; positive looks down."""
    field_of_view_rad: float = Field(default=1.2, gt=0.1, lt=3)
    """From the picture's left edge to its right."""


class PerceptionConfig(Section):
    """Finding people in pictures."""

    person_height_m: float = Field(default=1.7, gt=0.1, le=3)
    """Assumed when ranging without depth."""
    threads: int = Field(default=1, ge=1, le=64)
    """For the detector."""


class PeopleConfig(Section):
    """Tracking everyone nearby."""

    legs: bool = True
    """Look for legs in scans. Turn it off for a lidar that is mounted above the hips."""
    leg_classifier: str | None = None
    """A file from `heeler legs train`, in place of the shipped one."""
    faces: bool = False
    """Also look for faces in every colour picture, which is slow."""
    motion: bool = False
    """Also take what moves in the picture for a person, while the robot stands still."""
    least_metric: float = Field(default=0.2, ge=0, le=1)
    """The following metric M below which a sighting without a label does not continue the target."""
    same_appearance: float = Field(default=0.75, gt=-1, lt=1)
    """The cosine between sightings' appearances above which they speak for one person, and not for two."""
    lowest_head_m: float = Field(default=0.1, ge=0, le=3)
    """A track whose top is lower is dropped. The default keeps people who lie on the floor."""
    highest_head_m: float = Field(default=2.5, gt=0, le=10)
    """A track whose top is higher is dropped."""
