"""`heeler sim find`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heeler.cli.console import busy, print_scores
from heeler.cli.options import ConfigOption, JsonOption, load_config, require_distinct
from heeler.cli.seeds import CleanOption, ClusterOption, JobsOption, SeedsOption, parse_seeds, run_seeds
from heeler.core.errors import InputError

if TYPE_CHECKING:
    from heeler.core.config import Config
    from heeler.core.grid import Grid


def sim_find(
    map_file: Annotated[
        Path | None,
        typer.Option("--map", metavar="FILE", help="A ROS map's YAML, or a folder of maps to take in turn."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="belief, or the paper's nover, mover, hover or ocver.")
    ] = None,
    habits: Annotated[bool, typer.Option(help="Start with four weeks of learned habits.")] = True,
    lying: Annotated[bool, typer.Option("--lying", help="The person lies down, and may not answer.")] = False,
    clean: CleanOption = False,
    seeds: SeedsOption = "0",
    picture: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the first run, as .png.")] = None,
    config_file: ConfigOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find a simulated person in a furnished flat, and print the scores."""
    from functools import partial

    from heeler.companion import Companion
    from heeler.evaluation.finding import Score, score_seed, summarise
    from heeler.io.heat_map import require_png
    from heeler.sim.find.drawing import draw_trial
    from heeler.sim.find.trial import draw_case, run_trial, simulated
    from heeler.sim.flaws import CLEAN

    config, seed_range, grids = (
        _with_method(load_config(config_file), method),
        parse_seeds(seeds),
        _maps(map_file),
    )
    if picture:
        require_png(picture)
        require_distinct(map=map_file if map_file and map_file.is_file() else None, picture=picture)
    flaws = CLEAN if clean else None
    case = draw_case(grids[seed_range[0] % len(grids)], config, seed_range[0], lying, flaws)
    with busy():
        companion = Companion(simulated(config))
        trial = run_trial(case, companion, habits)
    if picture:
        draw_trial(trial, companion, picture)
    others = (
        run_seeds(
            partial(score_seed, config, grids, habits, lying, flaws=flaws), seed_range[1:], jobs, cluster
        )
        if seed_range[1:]
        else []
    )
    print_scores(summarise([Score.of(trial), *others]), as_json)


def _with_method(config: "Config", method: str | None) -> "Config":
    if method is None:
        return config
    return type(config)(**dict(config) | {"find": config.find.model_dump() | {"method": method.lower()}})


def _maps(path: Path | None) -> "list[Grid]":
    from heeler.io.maps import load_map
    from heeler.sim.find.flat import small_flat

    if path is None:
        return [small_flat()]
    if not (paths := sorted(path.rglob("*.yaml")) if path.is_dir() else [path]):
        raise InputError(f"{path} holds no map: no file in it ends in .yaml.")
    return [load_map(each).known_part() for each in paths]
