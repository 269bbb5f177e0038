"""Lasting tokens for integrators. Each is a file named by its hash, so none can be read back."""

import hashlib
import logging
import secrets
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from heeler.core.errors import ConfigError, InputError
from heeler.core.store import read_arrays, write_arrays

KIND, VERSION = "Heeler token", 1
LONGEST_NAME = 100


def new_token() -> str:
    return secrets.token_hex(16)


def _read(path: Path) -> tuple[str, str]:
    """The token's name, and when it was made."""
    record = read_arrays(path, KIND, VERSION)
    if not {"name", "made"} <= record.keys():
        raise InputError(f"Cannot read {path}: it is damaged.")
    return str(record["name"]), str(record["made"])


class Tokens:
    def __init__(self, folder: str | None) -> None:
        self._folder = Path(folder).expanduser() if folder else user_data_path("heeler") / "tokens"

    def add(self, name: str) -> str:
        if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
            raise ConfigError(f"A token needs a short name on one line, got {name!r}.")
        if name in self.made():
            raise ConfigError(f"There is already a token called {name!r}. Revoke it first.")
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        token, made = new_token(), datetime.now().isoformat(" ", "minutes")
        write_arrays(self._path(token), KIND, VERSION, {"name": name, "made": made})
        return token

    def revoke(self, name: str) -> None:
        paths = [path for path, (its_name, _) in self._records().items() if its_name == name]
        if not paths:
            raise ConfigError(f"No token is called {name!r}. There are: {', '.join(self.made()) or 'none'}.")
        for path in paths:
            path.unlink(missing_ok=True)

    def made(self) -> dict[str, str]:
        """When each was made, by name."""
        return dict(sorted(self._records().values()))

    def has(self, token: str) -> bool:
        """Asks the disk each time, so that revoking takes effect in a running robot."""
        path = self._path(token)
        try:  # A damaged one has no name to revoke it by, so it must not work.
            return path.is_file() and bool(_read(path))
        except InputError:
            return False

    def _records(self) -> dict[Path, tuple[str, str]]:
        records = {}
        for path in filter(Path.is_file, self._folder.glob("[!.]*.npz")):
            try:
                records[path] = _read(path)
            except InputError as error:
                logging.getLogger("heeler").warning("%s That token no longer works.", error)
        return records

    def _path(self, token: str) -> Path:
        return self._folder / f"{hashlib.sha256(token.encode(errors='replace')).hexdigest()}.npz"
