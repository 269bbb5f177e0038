"""`heeler sim`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heeler.cli.console import busy, print_scores
from heeler.cli.options import (
    ConfigOption,
    DetectorOption,
    JsonOption,
    SizeOption,
    TargetClassOption,
    build_companion,
    load_config,
    load_detector,
    names_a_class,
    require_distinct,
    with_target,
)
from heeler.cli.seeds import CleanOption, ClusterOption, JobsOption, SeedsOption, parse_seeds, run_seeds
from heeler.core.errors import ConfigError

if TYPE_CHECKING:
    from heeler import Companion, Config
    from heeler.evaluation.following import RunScore
    from heeler.sim.episode import Episode
    from heeler.sim.scene import Scene

SCENARIO_HELP = (
    "empty, hall, crowd, unlabelled, camera-only, recorded, corridor, office, entrance, doors, lift, "
    "stairwell or turn-back."
)


def sim(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help=SCENARIO_HELP)],
    map_file: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="Walk in a ROS map's YAML.")
    ] = None,
    walks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For `recorded`: a CSV of time, id, x and y.")
    ] = None,
    people: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Render the camera's pictures, with people made of this mesh."),
    ] = None,
    cheap: Annotated[
        bool, typer.Option("--cheap", help="Render a low, small camera without depth, at 5 ticks a second.")
    ] = False,
    cart: Annotated[
        bool, typer.Option("--cart", help="Render the target, and one passer-by, as driverless carts.")
    ] = False,
    lessons: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Only write labelled pictures of the carts, to train on."),
    ] = None,
    detector: DetectorOption = None,
    class_name: TargetClassOption = None,
    size: SizeOption = None,
    clean: CleanOption = False,
    seeds: SeedsOption = "0",
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the first run: .png, .gif or .mp4.")
    ] = None,
    save_model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save what the controller learned in the last run.")
    ] = None,
    config_file: ConfigOption = None,
    controllers: Annotated[
        list[str] | None,
        typer.Option(
            "--controller", metavar="NAME", help="A name, or your own module:Class. Repeat it to compare."
        ),
    ] = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow a simulated walker, and print the scores.

    `heeler sim find` and `heeler sim carry` have options of their own. With --ros, the simulated robot is on
    ROS 2 topics, for `heeler run` to drive.
    """
    from heeler.cli.sim_camera import Filming
    from heeler.core.store import require_writable
    from heeler.sim.drawing import require_drawable

    config, seed_range = with_target(load_config(config_file), class_name, size), parse_seeds(seeds)
    names = list(dict.fromkeys(controllers or [config.follow.controller]))
    if picture:
        require_drawable(picture)
    if save_model:
        require_writable(save_model)
    require_distinct(
        settings=config_file, detector=detector, map=map_file, walks=walks, picture=picture, model=save_model
    )
    filming, scene = (
        Filming(people, cheap, cart, detector, lessons),
        _scenes(scenario, config, map_file, walks, clean),
    )
    filming.require_sense()
    scene(seed_range[0])  # A bad name or map fails before the wait.
    if lessons:
        filming.write_lessons(scene, seed_range)
        return
    config = filming.aimed(config, load_detector(detector, config)) if people else config
    trials = _Trials(config, detector, scene, filming.player())
    with busy():
        can_save = [hasattr(trials.companion(name).controller, "save") for name in names]
    if save_model and can_save != [True]:
        raise ConfigError("--save-model needs one controller, which learns. Give --controller deep-mpc.")

    runs = [(name, seed) for name in names for seed in seed_range]
    drawn, saved = runs[0] if picture else None, runs[-1] if save_model else None
    # Files are written by this process, and the model last: it may be the file that every run starts from.
    away = [run for run in runs if run not in (drawn, saved)]
    modules = [name.split(":")[0] for name in (*names, detector or "") if names_a_class(name)]
    own = [path for module in modules if (path := Path(f"{module}.py")).is_file()]
    scores = dict(zip(away, run_seeds(trials.score, away, jobs, cluster, own), strict=True)) if away else {}
    for run in dict.fromkeys(filter(None, (drawn, saved))):
        with busy("Simulating"):
            scores[run] = trials.score(
                run, picture if run == drawn else None, save_model if run == saved else None
            )
    _report({name: [scores[name, seed] for seed in seed_range] for name in names}, as_json)


@dataclass(frozen=True)
class _Trials:
    """All that a run needs but its controller's name and its seed. It is sent to other processes."""

    config: "Config"
    detector: str | None
    scene: "Callable[[int], Scene]"
    play: "Callable[[Scene, Companion, int], Episode]"

    def companion(self, controller: str) -> "Companion":
        return build_companion(self.config, controller, load_detector(self.detector, self.config))

    def score(
        self, run: tuple[str, int], picture: Path | None = None, model: Path | None = None
    ) -> "RunScore":
        from heeler.evaluation.following import score_episode
        from heeler.sim.drawing import draw_episode

        companion, seed = self.companion(run[0]), run[1]
        episode = self.play(self.scene(seed), companion, seed)
        if picture:
            draw_episode(episode, picture)
        if model:
            companion.controller.save(model)  # type: ignore[attr-defined]
        return score_episode(episode)


def _scenes(
    scenario: str, config: "Config", map_file: Path | None, walks: Path | None, clean: bool
) -> "Callable[[int], Scene]":
    from heeler.io.maps import load_map
    from heeler.io.trajectories import read_walks
    from heeler.sim.flaws import CLEAN
    from heeler.sim.scenarios import build_scene

    return partial(
        build_scene,
        scenario,
        grid=load_map(map_file) if map_file else None,
        robot_radius_m=config.robot.footprint.turning_radius_m,
        top_mps=config.robot.max_linear_mps,
        walks=read_walks(walks) if walks else (),
        flaws=CLEAN if clean else None,
    )


def _report(scores: "dict[str, list[RunScore]]", as_json: bool) -> None:
    from heeler.evaluation.following import summarise

    if len(scores) == 1:
        print_scores(summarise(*scores.values()), as_json)
        return
    from heeler.evaluation.comparison import compare

    result = compare(scores)
    if as_json:
        print_scores(result, as_json)
        return
    first = next(iter(scores))
    print(f"Means over {result['runs']} paired runs, with 95% confidence intervals.")
    for name, summary in result["controllers"].items():
        print(
            "\n{}: {collisions} collisions, {interventions} interventions by the guard".format(
                name, **summary
            )
        )
        for key, level in result["per_run"][name].items():
            against = (
                f"against {first} {_interval(result['differences'][name][key], '+')}" if name != first else ""
            )
            print(f"  {key:16}{_interval(level):28}{against}".rstrip())


def _interval(estimate: dict[str, Any], sign: str = "") -> str:
    value, low, high = estimate.values()
    return f"{value:{sign}7.3f}" + ("" if low is None else f" ({low:{sign}.3f} to {high:{sign}.3f})")
