"""The thorough pass on a picture that is taken in passing, while the robot drives on."""

from heeler.behaviours.find.navigator import Outing
from heeler.behaviours.find.strategy import Strategy
from heeler.behaviours.find.verification import Detectors, Verification
from heeler.core.search import Check

SHARP_RADPS = 0.7  # A faster turn blurs the picture.


class Passing:
    """One picture at a time, and each takes as long as a verification."""

    def __init__(self, outing: Outing, strategy: Strategy, detectors: Detectors) -> None:
        self._outing, self._strategy, self._detectors = outing, strategy, detectors
        self._verification: Verification | None = None
        self._began_s = 0.0

    @property
    def checks(self) -> tuple[Check, ...]:
        return self._verification.checks if self._verification else ()

    def update(self, may_begin: bool) -> None:
        outing, verification = self._outing, self._verification
        if verification:
            verification.watch(outing.world.observation, outing.pose, outing.now_s)
            if outing.now_s - self._began_s >= outing.config.find.verify_s and not verification.is_busy:
                self._verification = None
                self._strategy.picture_done(is_searched=True)
        elif may_begin and self._can_begin() and self._strategy.takes_picture():
            self._verification = Verification(
                outing.config, self._detectors, ("thorough",), outing.leads, None
            )
            self._began_s = outing.now_s

    def drop(self) -> None:
        if self._verification:
            self._verification = None
            self._strategy.picture_done(is_searched=False)

    def _can_begin(self) -> bool:
        """Not with a heavy model, which may take longer than a verification."""
        world = self._outing.world
        has_tiles = bool(world.observation.colours) and self._detectors.heavy is None
        is_sharp = abs(world.velocity.angular_radps) < SHARP_RADPS
        return is_sharp and (has_tiles or self._outing.config.find.outside_checks)
