"""Heeler makes a wheeled robot follow one person, and nobody else, on an ordinary CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from heeler.core import numba_hook

numba_hook.install()

if TYPE_CHECKING:
    from heeler._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # Imported on first use, so that the command line starts without NumPy, Numba and OpenCV.
        if name[0].isupper() or name in ("__all__", "forecast", "load_map"):
            return getattr(import_module("heeler._api"), name)
        raise AttributeError(f"module 'heeler' has no attribute {name!r}")
