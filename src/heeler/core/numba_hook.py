"""Sets Numba up as it is first imported. Importing it here would slow every command, even `--help`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


def install() -> None:
    if "numba" in sys.modules:
        _use_checked_cache()
    else:
        sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "numba" else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        # Numba imports `coverage` if it is there, and crashes on the old one that Ubuntu's colcon brings.
        with nullcontext() if os.environ.get("NUMBA_JIT_COVERAGE") else _hidden("coverage"):
            super().exec_module(module)
        _use_checked_cache()


@contextmanager
def _hidden(name: str) -> Iterator[None]:
    imported = sys.modules.get(name)
    sys.modules[name] = None  # type: ignore[assignment]  # Python's own way to make an import fail.
    try:
        yield
    finally:
        del sys.modules[name]
        if imported:
            sys.modules[name] = imported


def _use_checked_cache() -> None:
    import_module("heeler.core.compile_cache")
