"""Settings of the visual tracker."""

from pydantic import Field

from heeler.core.config.section import Section


class TrackerConfig(Section):
    """Keeping hold of the target in pictures. The switches exist to measure what each part adds."""

    scan_every_s: float = Field(default=0.39, ge=0, le=2)
    """How often the whole picture is searched for bystanders. In between, only a crop round the target is."""
    reid_model: str | None = None
    """An ONNX re-identification model whose embedding is joined to the colour stripes."""
    profiles_folder: str | None = None
    """Where profiles are kept. Unset, it is `heeler/profiles` in the user's data folder."""
    parts: bool = True
    """Follow corners on the body from frame to frame."""
    classifier: bool = True
    """Check the box with a forest learned online, and search with it for a lost target."""
    lock: bool = True
    """Confirm and correct the box with the detector. Off, it does not run once a target is chosen."""
    update: bool = True
    """Go on learning the target's looks after the first frame."""
    memory: bool = True
    """Know the target by their colours, and find them again after they are lost."""
