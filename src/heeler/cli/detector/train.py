"""`heeler detector train`."""

from dataclasses import asdict
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heeler.cli.console import busy, print_scores, progress_bar, say
from heeler.cli.detector.options import ClassOption, DataArgument
from heeler.core.errors import ConfigError, InputError
from heeler.core.extras import needs_extra

if TYPE_CHECKING:
    from heeler.io.datasets import Dataset
    from heeler.training.detector.team import Team
    from heeler.training.detector.train import Recipe

BACKBONE = "backbone"


class Family(str, Enum):
    SMALL = "small"
    YOLO = "yolo"
    SSD = "ssd"
    FASTER_RCNN = "faster-rcnn"


def train(
    data: DataArgument,
    minutes: Annotated[
        float, typer.Option(help="How long to train, a resumed run's earlier time included.")
    ] = 10.0,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The ONNX file to write.")] = Path(
        "detector.onnx"
    ),
    class_name: ClassOption = None,
    family: Annotated[
        Family, typer.Option(help="The kind of network. `small` is Heeler's own.")
    ] = Family.SMALL,
    start_from: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help=f"A trained detector of the family, or `{BACKBONE}` for ImageNet weights alone. "
            "By default `small` starts from the shipped detector.",
        ),
    ] = None,
    rate: Annotated[
        float,
        typer.Option(help="The learning rate, as a share of the usual."),
    ] = 1.0,
    keep: Annotated[
        float,
        typer.Option(help="The share of the starting detector to blend into the result, against forgetting."),
    ] = 0.0,
    teacher: Annotated[
        bool, typer.Option("--teacher", help="Also learn from DETR's features. Slow without a GPU.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train a detector, on a GPU if there is one. If it is cut short, the same command resumes it."""
    from heeler.core.store import require_writable
    from heeler.io.datasets import load_dataset
    from heeler.perception.detector import SHIPPED_MODEL

    for option, value, most in (("--minutes", minutes, 1e6), ("--rate", rate, 10)):
        if not 0 < value <= most:
            raise ConfigError(f"{option} must be above 0 and at most {most:,.0f}, got {value:g}.")
    if teacher and family is not Family.SMALL:
        raise ConfigError("--teacher works only with --family small.")
    if start_from is None:
        start = SHIPPED_MODEL if family is Family.SMALL else None
    else:
        start = None if start_from == BACKBONE else Path(start_from)
    if keep and not (0 < keep < 1 and start):
        raise ConfigError(f"--keep needs a share below 1 and a detector to start from, got {keep:g}.")
    require_writable(out)
    dataset = load_dataset(data, class_name)
    if not any(len(picture.boxes) for picture in dataset.training):
        raise InputError(f"{data} has no box of the class {dataset.class_name!r} to learn from.")
    with needs_extra("train", "Training"):
        from heeler.training.detector.team import join_team
        from heeler.training.detector.train import Recipe

    with join_team() as team:
        recipe = Recipe(minutes, dataset.class_name, family.value, start, teacher, rate, keep, seed)
        _teach(dataset, recipe, out, team)


def _teach(dataset: "Dataset", recipe: "Recipe", out: Path, team: "Team") -> None:
    from heeler.evaluation.detection import CURVE_MIN_SCORE, score_detector
    from heeler.perception.detector import Card, OnnxDetector
    from heeler.training.checkpoint import Progress
    from heeler.training.detector import train as training
    from heeler.training.detector.calibrate import calibration_pictures
    from heeler.training.detector.export import export

    checkpoint = out.with_name(f"{out.stem}.checkpoint.safetensors")
    if not team.is_leader:
        training.train(dataset.training, recipe, checkpoint, team)
        return
    say(dataset.summary())
    say(f"Resuming from {checkpoint}." if checkpoint.exists() else f"Checkpoints go to {checkpoint}.")
    with progress_bar() as bar:
        task = bar.add_task("Starting", total=60 * recipe.minutes)

        def report(progress: Progress) -> None:
            description = f"{progress.views} views, loss {progress.loss:.2f}"
            bar.update(task, completed=progress.elapsed_s, description=description)

        network, progress = training.train(dataset.training, recipe, checkpoint, team, report)
    with busy("Exporting"):
        card = Card(recipe.class_name, recipe.family, round(progress.elapsed_s, 1))
        export(network, card, calibration_pictures(dataset), out)
    checkpoint.unlink()
    say(f"Wrote {out}, after {progress.steps} steps on {progress.views} views. It agrees with PyTorch.")
    if any(len(picture.boxes) for picture in dataset.validation):
        say("On the validation pictures:")
        scores = score_detector(OnnxDetector(out, min_score=CURVE_MIN_SCORE), dataset.validation)
        print_scores(asdict(scores), as_json=False)
