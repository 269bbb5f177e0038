"""The `heeler` command. Each subcommand imports what it needs only when it runs, so that help is instant."""

import os
import sys

import typer

from heeler.cli import detector, legs, replay, sim, track
from heeler.core.errors import HeelerError

app = typer.Typer(
    help="Makes a wheeled robot follow one person, and nobody else, on an ordinary CPU.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(sim.demo)
app.command()(track.track)
app.command()(replay.replay)
app.command()(sim.sim)
app.add_typer(detector.app, name="detector")
app.add_typer(legs.app, name="legs")


def main() -> None:
    # OpenCV and FFmpeg would print their own lines over ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    try:
        app()
    except (HeelerError, OSError) as error:
        sys.exit(f"heeler: {' '.join(str(error).splitlines())}")
