"""What commands show. Results go to standard output, and all else to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")


def say(text: str) -> None:
    print(text, file=sys.stderr)


def progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


def with_progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    with progress_bar() as bar:
        yield from bar.track(items, total=total, description=description)


def busy(description: str = "Compiling, which is slow only the first time") -> AbstractContextManager[object]:
    bar = progress_bar()
    bar.add_task(description, total=None)
    return bar


def print_scores(scores: Mapping[str, float], as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores))
        return
    for name, value in scores.items():
        print(f"{name:20}{value:8.3f}" if isinstance(value, float) else f"{name:20}{value:8}")
