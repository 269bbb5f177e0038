"""`heeler sim carry`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heeler.cli.console import busy, print_scores
from heeler.cli.options import ConfigOption, JsonOption, load_config, require_distinct
from heeler.cli.seeds import CleanOption, ClusterOption, JobsOption, SeedsOption, parse_seeds, run_seeds

if TYPE_CHECKING:
    from heeler.core.config import Config
    from heeler.core.grid import Grid
    from heeler.evaluation.carry.runs import CarryScore
    from heeler.sim.carry.episode import Episode


def carry(
    map_file: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="Carry in a ROS map's YAML.")
    ] = None,
    clean: CleanOption = False,
    seeds: SeedsOption = "0",
    plain: Annotated[bool, typer.Option("--plain", help="Plain admittance, without the predictor.")] = False,
    predictor: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file from `heeler carry train`.")
    ] = None,
    picture: Annotated[Path | None, typer.Option(metavar="FILE", help="Plot the first run, as .png.")] = None,
    config_file: ConfigOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Carry a load with a simulated partner, and print the scores."""
    from heeler.companion import Companion
    from heeler.core.store import require_writable
    from heeler.evaluation.carry.runs import summarise_carries
    from heeler.io.maps import load_map
    from heeler.sim.carry.episode import Trip

    config, seed_range = load_config(config_file), parse_seeds(seeds)
    config = config.changed("carry", assist=0.0 if plain else None, predictor=predictor and str(predictor))
    grid = load_map(map_file) if map_file else None
    if picture:
        from heeler.evaluation.carry.plots import plot_carry

        require_writable(picture, ".png")
        require_distinct(settings=config_file, map=map_file, picture=picture)
    Trip(config, seed_range[0], grid)  # A cramped map fails before the wait, and so does a bad predictor.
    with busy():
        Companion(config).carry()
    scores = run_seeds(partial(_score, config, grid, clean), seed_range, jobs, cluster)
    if picture:  # Here, as a cluster's worker would leave it on another computer.
        plot_carry(_run(config, grid, clean, seed_range[0]), picture)
    print_scores(summarise_carries(scores), as_json)


def _run(config: "Config", grid: "Grid | None", clean: bool, seed: int) -> "Episode":
    from heeler.companion import Companion
    from heeler.sim.carry.episode import Trip
    from heeler.sim.flaws import CLEAN

    trip = Trip(config, seed, grid, flaws=CLEAN if clean else None)
    companion = Companion(config)
    companion.carry(trip.goal_m)
    return trip.run(companion.step)


def _score(config: "Config", grid: "Grid | None", clean: bool, seed: int) -> "CarryScore":
    from heeler.evaluation.carry.runs import score_carry

    return score_carry(_run(config, grid, clean, seed))
