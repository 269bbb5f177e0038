"""Named scenes, each different for every seed, in a building of their own or on a user's map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.errors import ConfigError
from heeler.core.grid import Grid
from heeler.sim import buildings, errands
from heeler.sim.depth import DepthCamera
from heeler.sim.flaws import Flaws
from heeler.sim.floor_plan import furnished_hall as furnished_hall
from heeler.sim.replayed import replayed
from heeler.sim.scene import Scene
from heeler.sim.sensors import SightingCamera
from heeler.sim.tours import touring


@dataclass(frozen=True)
class Setting:
    """What a scenario is told."""

    rng: np.random.Generator
    grid: Grid | None
    robot_radius_m: float
    top_mps: float
    walks: Sequence[Floats]


@dataclass(frozen=True)
class Scenario:
    build: Callable[[Setting], Scene]
    takes_map: bool = False


def _hall(setting: Setting, size_m: tuple[float, float], furniture: int, bystanders: int) -> Scene:
    grid = setting.grid or furnished_hall(size_m, furniture, setting.rng)
    return touring(grid, bystanders, 60.0, setting.robot_radius_m, setting.rng)


def _unlabelled(setting: Setting) -> Scene:
    return replace(_hall(setting, (24, 18), 0, 19), camera=SightingCamera(knows_target=False))


def _camera_only(setting: Setting) -> Scene:
    depth = DepthCamera()
    camera = SightingCamera(depth.field_of_view_rad)
    return replace(_hall(setting, (20, 14), 7, 3), has_lidar=False, camera=camera, depth=depth)


SCENARIOS = {
    "empty": Scenario(lambda s: _hall(s, (20, 14), furniture=0, bystanders=0), takes_map=True),
    "hall": Scenario(lambda s: _hall(s, (20, 14), furniture=7, bystanders=3), takes_map=True),
    "crowd": Scenario(lambda s: _hall(s, (24, 18), furniture=0, bystanders=19), takes_map=True),
    "unlabelled": Scenario(_unlabelled, takes_map=True),
    "camera-only": Scenario(_camera_only, takes_map=True),
    "recorded": Scenario(lambda s: replayed(s.walks, s.grid, s.top_mps, s.rng), takes_map=True),
    "corridor": Scenario(lambda s: buildings.corridor(s.rng)),
    "office": Scenario(lambda s: buildings.office(s.robot_radius_m, s.rng)),
    "entrance": Scenario(lambda s: buildings.entrance(s.robot_radius_m, s.rng)),
    "doors": Scenario(lambda s: errands.doors(s.rng)),
    "lift": Scenario(lambda s: errands.lift_ride(s.rng)),
    "stairwell": Scenario(lambda s: errands.stairwell(s.rng)),
    "turn-back": Scenario(lambda s: errands.turn_back(s.rng)),
}


def build_scene(
    name: str,
    seed: int,
    grid: Grid | None = None,
    robot_radius_m: float = 0.25,
    *,
    top_mps: float = 1.0,
    walks: Sequence[Floats] = (),
    flaws: Flaws | None = None,
) -> Scene:
    if name not in SCENARIOS:
        raise ConfigError(f"No scenario called {name!r}. Choose from: {', '.join(SCENARIOS)}, find, carry.")
    if grid and not SCENARIOS[name].takes_map:
        others = ", ".join(other for other, scenario in SCENARIOS.items() if scenario.takes_map)
        raise ConfigError(f"The {name} scenario has a building of its own. These take a map: {others}.")
    if (name == "recorded") != bool(walks):
        raise ConfigError("The recorded scenario needs --walks FILE, and no other takes it.")
    rng = np.random.default_rng([seed, 0])
    return replace(SCENARIOS[name].build(Setting(rng, grid, robot_radius_m, top_mps, walks)), flaws=flaws)
