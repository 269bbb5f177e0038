"""Recorded walks: ETH and UCY's obsmat.txt, THOR's CSV files and CITR's."""

from pathlib import Path

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.errors import InputError

OBSMAT_STEP_S, CITR_FPS = 0.4, 29.97


def read_walks(folder: Path) -> list[Floats]:
    """Rows of time, x and y for each person in one scene's folder."""
    files = sorted(folder.glob("obsmat.txt")) or sorted(folder.rglob("*.csv"))
    if not files:
        raise InputError(f"{folder} holds neither an obsmat.txt nor CSV files of walks.")
    walks = []
    for path in files:
        try:
            rows = _read(path)
        except (ValueError, IndexError) as error:
            raise InputError(f"Cannot read the walks in {path}: {error}") from error
        walks += [rows[rows[:, 1] == person][:, (0, 2, 3)] for person in np.unique(rows[:, 1])]
    return walks


def _read(path: Path) -> Floats:
    """Rows of time, person, x and y."""
    if path.suffix == ".txt":
        rows = np.loadtxt(path, usecols=(0, 1, 2, 4), ndmin=2)
        rows[:, 0] *= OBSMAT_STEP_S / np.median(np.diff(np.unique(rows[:, 0])))
        return rows
    with path.open(encoding="utf-8") as file:
        has_frames = file.readline().startswith("frame")
    rows = np.loadtxt(path, delimiter=",", usecols=(0, 1, 2, 3), skiprows=int(has_frames), ndmin=2)
    rows[:, 0] /= CITR_FPS if has_frames else 1
    return rows
