"""Reading and writing users' files without losing what was there."""

import errno
import fcntl
import glob
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import psutil

from heeler.core.errors import InputError

MB = 10**6
MOST_BYTES = 1000 * MB
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


def user_path(path: str | Path) -> Path:
    """With `~` expanded, as no shell does that in a setting. Unlike `Path.expanduser`, it never raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: Path, most_bytes: int = MOST_BYTES) -> bytes:
    try:
        _require_size(path, path.stat().st_size, most_bytes)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark, and with plain line ends."""
    try:
        return TextIOWrapper(BytesIO(read_bytes(path, most_bytes)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"Cannot read {path}: it is not UTF-8 text. Save it as UTF-8.") from error


def require_writable(path: Path, *suffixes: str) -> None:
    """Refuse an output path now, so that long work does not end with nowhere to go."""
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not os.access(path, os.W_OK):  # A rename would not respect that.
        raise InputError(f"Cannot write {path}: it is read-only.")
    if not (_is_stream(path) or os.access(path.parent, os.W_OK)):
        raise InputError(f"Cannot write {path}: its folder is read-only.")


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a draft path that takes the place of `path` only if the block succeeds.

    The new file keeps the old one's permissions. A `private` one is its owner's alone, from the first byte.
    """
    require_writable(path)
    if _is_stream(path):
        yield path
        return
    target = path.resolve()
    draft = _new_draft(target)
    try:
        draft.touch(0o600 if private else 0o666)
        if target.exists() and not private:
            with suppress(OSError):  # A FAT memory stick has no permissions.
                shutil.copymode(target, draft)
        yield draft
        _sync(draft, os.O_RDWR)
        draft.replace(target)
        with suppress(OSError):  # It makes the rename outlast a power cut, where the system can.
            _sync(target.parent, os.O_RDONLY)
    except OSError as error:
        if error.errno not in DISK_FAULTS and error.filename != str(draft):
            raise
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def locking(folder: Path) -> Iterator[None]:
    """Wait until no other thread or program holds the folder. A killed one lets go of it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_arrays(
    path: Path, kind: str, version: int, arrays: Mapping[str, Any], *, private: bool = False
) -> None:
    """Write named arrays as NumPy's .npz, marked with what they are and the version of their format."""
    with replacing(path, private=private) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in {"kind": kind, "format": version, **arrays}.items():
            # np.savez would pickle an array of objects, and cannot be told not to before NumPy 2.2.
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_arrays(path: Path, kind: str, newest_version: int) -> dict[str, Any]:
    """What `write_arrays` wrote. Nothing is unpickled, and the archive's checksums show damage."""
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            _require_size(path, sum(member.file_size for member in archive.infolist()), MOST_BYTES)
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
    except InputError:
        raise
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


def _require_size(path: Path, size_bytes: int, most_bytes: int) -> None:
    if size_bytes > most_bytes:
        raise InputError(f"Cannot read {path}: it is over the limit of {most_bytes // MB:,} MB.")


def _is_stream(path: Path) -> bool:
    """Such as /dev/null or a pipe, which a rename would destroy."""
    return path.exists() and not path.is_file()


def _new_draft(path: Path) -> Path:
    """A hidden name beside `path`. The drafts that killed processes left of it are deleted."""
    prefix = f".{path.stem[:40]}.draft-"
    for old in path.parent.glob(f"{glob.escape(prefix)}*"):
        pid = old.name.removeprefix(prefix).partition("-")[0]
        if pid.isdecimal() and not psutil.pid_exists(int(pid)):
            with suppress(OSError):
                old.unlink()
    return path.with_name(f"{prefix}{os.getpid()}-{uuid4().hex[:8]}{path.suffix}")  # Writers go by suffix.


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
