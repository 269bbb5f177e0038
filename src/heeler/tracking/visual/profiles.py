"""People's looks, saved under a name where only their owner can read them."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
from platformdirs import user_data_path

from heeler.core.arrays import Pixels
from heeler.core.errors import ConfigError, InputError
from heeler.core.store import read_arrays, user_path, write_arrays
from heeler.perception.visual.appearance import PORTRAIT_PX
from heeler.tracking.visual.memory import MOST_VIEWS

KIND, VERSION = "Heeler profile", 1
LONGEST_FILE_NAME = 200


class Profiles:
    """A profile holds small portraits, not features, so it suits any release and any model."""

    def __init__(self, folder: str | None) -> None:
        self._folder = user_path(folder) if folder else user_data_path("heeler") / "profiles"

    def names(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self._folder.glob("[!.]*.npz"))

    def has(self, name: str) -> bool:
        return _canonical(name) in self.names()

    def save(self, name: str, portraits: Sequence[Pixels]) -> None:
        path = self._path(name)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_arrays(path, KIND, VERSION, {"portraits": np.array(portraits)}, private=True)

    def load(self, name: str) -> list[Pixels]:
        if not self.has(name):
            raise InputError(
                f"{self._folder} has no profile {name!r}. It has: {', '.join(self.names()) or 'none'}."
            )
        portraits = read_arrays(self._path(name), KIND, VERSION).get("portraits", np.empty(0))
        if (
            portraits.dtype != np.uint8
            or portraits.shape[1:] != (*PORTRAIT_PX[::-1], 3)
            or not 0 < len(portraits) <= MOST_VIEWS
        ):
            raise InputError(
                f"The profile {self._path(name)} is damaged: it holds no portraits of the right size."
            )
        return list(portraits)

    def delete(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        require_profile_name(name)
        return self._folder / f"{_file_stem(name)}.npz"


def require_profile_name(name: str) -> None:
    if not 0 < len(_file_stem(name)) <= LONGEST_FILE_NAME:
        raise ConfigError(f"A profile needs a short name that is not empty, got {name!r}.")


def _file_stem(name: str) -> str:
    return quote(_canonical(name), safe=" ").replace(".", "%2E")  # No name can reach outside the folder.


def _canonical(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()
