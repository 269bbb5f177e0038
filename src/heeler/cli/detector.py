"""`heeler detector train` and `heeler detector eval`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from heeler.cli.console import busy, print_scores, progress_bar, say, with_progress
from heeler.cli.options import DetectorOption, JsonOption, load_config, load_detector
from heeler.core.errors import ConfigError, HeelerError, InputError

app = typer.Typer(
    help="Teach and test a detector on your own pictures.", no_args_is_help=True, rich_markup_mode=None
)

DataArgument = Annotated[
    Path, typer.Argument(help="COCO JSON or its folder, or a folder with YOLO's images/ and labels/.")
]
ClassOption = Annotated[str, typer.Option("--class", metavar="NAME", help="The class to detect.")]


@app.command()
def train(
    data: DataArgument,
    minutes: Annotated[
        float, typer.Option(help="How long to train, a resumed run's earlier time included.")
    ] = 30.0,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The ONNX file to write.")] = Path(
        "detector.onnx"
    ),
    class_name: ClassOption = "person",
    start_from: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Go on from a trained detector, not from ImageNet weights."),
    ] = None,
    teacher: Annotated[
        bool, typer.Option("--teacher", help="Also learn from DETR's features. Slow without a GPU.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train a detector, on a GPU if there is one. If it is cut short, the same command resumes it."""
    from heeler.core.store import require_writable
    from heeler.io.datasets import load_dataset

    if not 0 < minutes < 1e6:
        raise ConfigError(f"--minutes must be above 0, got {minutes:g}.")
    require_writable(out)
    pictures = load_dataset(data, class_name)
    taught, held_out = [p for p in pictures if not p.held_out], [p for p in pictures if p.held_out]
    if not (objects := sum(len(picture.boxes) for picture in taught)):
        raise InputError(f"{data} has no box of the class {class_name!r} to learn from.")
    try:
        from heeler.training.detector import train as training
        from heeler.training.detector.checkpoint import Progress
        from heeler.training.detector.export import export
    except ModuleNotFoundError as error:
        raise HeelerError(
            f"Training needs {error.name}. In Heeler's folder, run: pip install '.[train]'"
        ) from error

    checkpoint = out.with_name(f"{out.stem}.checkpoint.safetensors")
    say(f"{len(taught)} pictures with {objects} boxes to learn from, and {len(held_out)} held out.")
    say(f"Resuming from {checkpoint}." if checkpoint.exists() else f"Checkpoints go to {checkpoint}.")
    with progress_bar() as bar:
        task = bar.add_task("Starting", total=60 * minutes)

        def report(progress: Progress) -> None:
            bar.update(
                task,
                completed=progress.elapsed_s,
                description=f"{progress.views} views, loss {progress.loss:.2f}",
            )

        network = training.train(
            taught, training.Recipe(minutes, teacher, start_from, seed), checkpoint, report
        )
    with busy("Exporting"):
        export(network, out)
    checkpoint.unlink()
    say(f"Wrote {out}.")
    if any(len(picture.boxes) for picture in held_out):
        evaluate(data, str(out), class_name, held_out=True)


@app.command("eval")
def evaluate(
    data: DataArgument,
    detector: DetectorOption = None,
    class_name: ClassOption = "person",
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Only the pictures that `train` leaves out.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Score a detector, the shipped one by default, on labelled pictures."""
    from heeler.evaluation.detection import CURVE_MIN_SCORE, score_detector
    from heeler.io.datasets import load_dataset

    model = load_detector(detector, load_config(None), min_score=CURVE_MIN_SCORE)
    pictures = [picture for picture in load_dataset(data, class_name) if picture.held_out or not held_out]
    print_scores(asdict(score_detector(model, with_progress(pictures, "Scoring"))), as_json)
