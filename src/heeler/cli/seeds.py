"""The options of every simulation that runs many seeds."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from heeler.cli.console import with_progress
from heeler.core.errors import ConfigError

MOST_SEEDS = 100_000
Seed = TypeVar("Seed")
Result = TypeVar("Result")

SeedsOption = Annotated[str, typer.Option(metavar="A-B", help="One seed, or a range.")]
CleanOption = Annotated[bool, typer.Option("--clean", help="Leave out the flaws of real sensors and bases.")]
JobsOption = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Runs at a time. One for each core unless given.")
]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the cluster of this Dask scheduler.")
]


def parse_seeds(text: str) -> range:
    match = re.fullmatch(r"\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?", text)
    seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not 0 < len(seeds) <= MOST_SEEDS:
        raise ConfigError(
            f"--seeds takes a number or a rising range of up to {MOST_SEEDS}, such as 0-19; got {text!r}."
        )
    return seeds


def run_seeds(
    run: Callable[[Seed], Result],
    seeds: Sequence[Seed],
    jobs: int | None,
    cluster: str | None,
    modules: Sequence[Path] = (),
) -> list[Result]:
    """`spread`, with a progress bar."""
    from heeler.evaluation.spread import spread

    return list(with_progress(spread(run, seeds, jobs, cluster, modules), "Simulating", total=len(seeds)))
