"""`heeler detector`: teach and test a detector on your own pictures."""

import typer

from heeler.cli.detector import calibrate, compare, erase, evaluate, label, train

app = typer.Typer(
    help="Teach and test a detector on your own pictures.", no_args_is_help=True, rich_markup_mode=None
)
app.command()(label.label)
app.command()(train.train)
app.command("eval")(evaluate.evaluate)
app.command()(calibrate.calibrate)
app.command()(erase.erase)
app.command()(compare.compare)
