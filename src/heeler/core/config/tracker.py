"""Settings of the visual tracker."""

from heeler.core.config.section import Section


class TrackerConfig(Section):
    """Keeping hold of the target in pictures."""
