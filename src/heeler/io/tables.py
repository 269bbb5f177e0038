"""CSV files that appear whole or not at all."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from heeler.core.store import replacing


@contextmanager
def csv_writer(path: Path, columns: Sequence[str]) -> Iterator[Callable[..., None]]:
    """Yield a function that adds a row. Floats get four decimals, and None leaves a cell empty."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        if columns:
            writer.writerow(columns)

        def write(*cells: object) -> None:
            writer.writerow(round(cell, 4) + 0.0 if isinstance(cell, float) else cell for cell in cells)

        yield write
