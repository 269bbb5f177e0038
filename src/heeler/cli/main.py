"""The `heeler` command. Each subcommand imports what it needs only when it runs, so that help is instant."""

import os
import sys
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from heeler.cli import (
    bench,
    carry,
    demo,
    detector,
    doctor,
    find,
    legs,
    replay,
    run,
    sim,
    sim_carry,
    sim_find,
    sim_ros,
    tokens,
    track,
)
from heeler.cli.ros_args import RosCommand
from heeler.core.errors import HeelerError


class _Simulations(TyperGroup):
    """Most scenarios are of following and share one command; the others have options of their own."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--ros" in args:
            args = ["ros", *(arg for arg in args if arg != "--ros")]
        return super().parse_args(ctx, args if args and args[0] in self.commands else ["follow", *args])


class _Following(TyperCommand):
    """Its usage line leaves out the name that nobody types."""

    def format_usage(self, ctx: Any, formatter: Any) -> None:
        formatter.write_usage(ctx.parent.command_path, "SCENARIO [OPTIONS]")


simulations = typer.Typer(cls=_Simulations, help="Closed-loop runs in the simulator, and their scores.")
simulations.command("follow", cls=_Following)(sim.sim)
simulations.command("find")(sim_find.sim_find)
simulations.command("carry")(sim_carry.carry)
simulations.command("ros", cls=RosCommand)(sim_ros.sim_ros)

app = typer.Typer(
    help="Makes a wheeled robot find a person, follow them and nobody else, and carry things with them.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command(cls=RosCommand)(run.run)
app.command(cls=RosCommand)(run.perceive)
app.command(cls=RosCommand)(doctor.doctor)
app.command()(bench.bench)
app.command()(track.track)
app.command()(replay.replay)
app.add_typer(simulations, name="sim")
app.add_typer(detector.app, name="detector")
app.add_typer(carry.app, name="carry")
app.add_typer(find.app, name="find")
app.add_typer(legs.app, name="legs")
app.add_typer(tokens.app, name="token")


def main() -> None:
    # OpenCV and FFmpeg would print their own lines over ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # Each copy of OpenBLAS would start a thread for every core as it loads, and they spin for a while.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        try:
            app()
        finally:
            _flush()
    except (HeelerError, OSError, MemoryError) as error:
        words = " ".join(str(error).splitlines()) or "There is not enough memory."
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"heeler: {words}")


def _flush() -> None:
    """Now, so that a closed pipe or a full disk is met here and not as Python ends."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
