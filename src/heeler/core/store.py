"""Reading and writing users' files without losing what was there."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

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


def write_arrays(path: Path, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    """Write named arrays as NumPy's .npz, marked with what they are and the version of their format."""
    marked: dict[str, Any] = {"kind": kind, "format": version, **arrays}
    try:
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **marked)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def read_arrays(path: Path, kind: str, newest_version: int) -> dict[str, Any]:
    """What `write_arrays` wrote. Nothing is unpickled, and the archive's checksums show damage."""
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or 'it is damaged'}.") from error
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError, MemoryError) as error:
        raise InputError(f"Cannot read {path}: it is damaged, or is not a {kind}.") from error
    version = str(arrays.get("format"))
    if str(arrays.get("kind")) != kind or not version.isdecimal():
        raise InputError(f"Cannot read {path}: it is not a {kind}.")
    if int(version) > newest_version:
        raise InputError(f"Cannot read {path}: its format, {version}, needs a newer Heeler.")
    return arrays
