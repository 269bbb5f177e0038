"""What `heeler sim` does with a rendered camera: drive by it, or film carts to teach a detector with."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from heeler.cli.console import say, with_progress
from heeler.cli.options import with_target
from heeler.companion import Companion
from heeler.core.config import Config
from heeler.core.errors import ConfigError
from heeler.io.datasets import write_dataset
from heeler.perception.detector import Detector, equip
from heeler.sim.episode import Episode, run_episode
from heeler.sim.rendered.carts import CART, HEIGHT_M, LENGTH_M, WIDTH_M
from heeler.sim.rendered.mannequin import load_mannequin
from heeler.sim.rendered.rigs import CHEAP, RGBD
from heeler.sim.scene import Scene


class Filming(NamedTuple):
    """The command's options."""

    people: Path | None
    cheap: bool
    cart: bool
    detector: str | None
    lessons: Path | None

    def require_sense(self) -> None:
        for name, value in self._asdict().items():
            if value and not self.people:
                raise ConfigError(f"--{name} is for rendered pictures, so it needs --people FOLDER.")
        if self.lessons and not self.cart:
            raise ConfigError("--lessons films the carts, so it needs --cart.")

    def aimed(self, config: Config, detector: Detector) -> Config:
        """The settings for this target. A user would measure their cart, so its size is known by default."""
        perception = equip(config, detector)[0].perception
        if self.cart and perception.is_for_people:
            raise ConfigError("--cart needs a --detector that knows carts. --lessons films some to teach it.")
        if not (self.cart or perception.is_for_people):
            raise ConfigError(f"The detector finds {perception.target_class!r}. Add --cart, or leave it out.")
        is_unsized = self.cart and not perception.target_height_m
        return with_target(config, None, f"{HEIGHT_M},{(LENGTH_M + WIDTH_M) / 2}") if is_unsized else config

    def player(self) -> Callable[[Scene, Companion, int], Episode]:
        if self.people is None:
            return run_episode
        from heeler.sim.rendered.episode import run_rendered

        mannequin, rig = load_mannequin(self.people), CHEAP if self.cheap else RGBD
        return partial(run_rendered, mannequin=mannequin, rig=rig, has_carts=self.cart)

    def write_lessons(self, scene: Callable[[int], Scene], seeds: range) -> None:
        from heeler.sim.rendered.lessons import film_lessons

        assert self.people and self.lessons
        mannequin, rig = load_mannequin(self.people), CHEAP if self.cheap else RGBD
        films = (film_lessons(scene(seed), seed, mannequin, rig) for seed in with_progress(seeds, "Filming"))
        count = write_dataset(self.lessons, CART, (example for film in films for example in film))
        say(f"Wrote {count} pictures to {self.lessons}. Score a detector that learns them on other seeds.")
