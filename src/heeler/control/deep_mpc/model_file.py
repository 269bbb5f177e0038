"""A learned model on disk. docs/deep-mpc.md describes the format."""

from pathlib import Path

import numpy as np

from heeler.control.deep_mpc.method import Method
from heeler.core.arrays import Floats
from heeler.core.errors import InputError
from heeler.core.store import read_arrays, write_arrays

KIND, FORMAT = "Deep-MPC model", 1
LARGEST_VALUE = 1e6


def write_model(path: Path, name: str, method: Method) -> None:
    write_arrays(
        path, KIND, FORMAT, {"method": np.array(name), "sizes": method.network.sizes} | method.memory()
    )


def read_model(path: Path, name: str, method: Method) -> dict[str, Floats]:
    """A memory that `method` can recall."""
    arrays = read_arrays(path, KIND, FORMAT)
    if (its_name := str(arrays.get("method"))) != name:
        raise InputError(f'Cannot use {path}: it needs deep_mpc.method = "{its_name}".')
    for key, own in ({"sizes": method.network.sizes} | method.memory()).items():
        found = arrays.get(key)
        if found is None or found.dtype.kind != own.dtype.kind or found.ndim != own.ndim:
            raise InputError(f"Cannot use {path}: it is damaged ({key} is missing or of the wrong type).")
        if key == "sizes" and found[1:-1].tolist() != own[1:-1].tolist():
            raise InputError(f"Cannot use {path}: it needs deep_mpc.hidden_sizes = {found[1:-1].tolist()}.")
        shape = (len(found), own.shape[1]) if key == "examples" else own.shape
        if found.shape != shape or not (np.abs(found) < LARGEST_VALUE).all():
            raise InputError(f"Cannot use {path}: it is damaged ({key} has a wrong size or value).")
    return arrays
