"""Reading and writing users' files without losing what was there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from heeler.core.errors import InputError


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"Cannot read {path}: it is not UTF-8 text. Save it as UTF-8.") from error


def require_writable(path: Path) -> None:
    """Refuse an output path now, so that long work does not end with nowhere to go."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is read-only.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path that takes the place of `path` only if the block succeeds."""
    require_writable(path)
    if path.exists() and not path.is_file():  # Renaming over /dev/null or a pipe would destroy it.
        yield path
        return
    path = path.resolve()
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")  # Writers go by the suffix.
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
