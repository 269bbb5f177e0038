"""`heeler detector calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from heeler.cli.console import say, with_progress
from heeler.cli.detector.options import ClassOption, DataArgument
from heeler.cli.detector.pairing import dataset_for
from heeler.cli.options import load_config
from heeler.core.extras import needs_extra


def calibrate(
    data: DataArgument,
    detector: Annotated[Path, typer.Option(metavar="FILE", help="The ONNX file to calibrate.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The calibrated copy to write.")],
    class_name: ClassOption = None,
) -> None:
    """Make a detector's scores the probability that a detection is right, on images like these."""
    from heeler.core.store import require_writable

    with needs_extra("train", "Calibrating"):
        from heeler.training.detector import calibrate as fitting

    require_writable(out)
    dataset = dataset_for(data, class_name, str(detector), load_config(None))
    say(dataset.summary())
    pictures = with_progress(fitting.calibration_pictures(dataset), "Calibrating")
    fitted = fitting.calibrate(detector, pictures, out, dataset.class_name)
    say(f"Wrote {out}. A raw score of {fitted.raw_score(0.5):.2f} is now reported as 0.5.")
