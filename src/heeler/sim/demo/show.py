"""A companion in the demo's world."""

from collections.abc import Callable
from threading import Lock

from heeler.companion import Companion
from heeler.core.config import Config
from heeler.core.decision import Decision
from heeler.core.observation import Observation
from heeler.sim.demo.flat import PLACES_M
from heeler.sim.demo.world import DemoWorld


class Show(Companion):
    def __init__(self, config: Config, seed: int = 0) -> None:
        self.world, self._between_ticks = DemoWorld(config, seed), Lock()
        super().__init__(config, detector=self.world.camera)
        self.use_maps(self.world.grid, memory={})
        self.mark(places=PLACES_M)
        self.set_clock("2027-01-04T17:00")
        self.tick(lambda observation, decision: None)  # So that the drawing is compiled too.

    def tick(self, feed: Callable[[Observation, Decision], None]) -> None:
        with self._between_ticks:
            observation = self.world.observe()
            decision = self.step(observation)
            self.world.obey(decision)
        feed(observation, decision)

    def find(self, label: str | None = None, *, return_to_start: bool = False) -> None:
        """The scene changes before the search's first tick, or it would find whoever stood there."""
        with self._between_ticks:
            super().find(label, return_to_start=return_to_start)
            self.world.hide_resident()
