"""Numba's cache of compiled code, made safe to start from. Importing this applies it to Heeler's functions.

Numba's own raises on a damaged file or a full disk, runs damaged machine code, and notices changes only in a
function's own file. Here an entry is used only if its checksum holds, and any fault just costs a compile.
"""

import hashlib
import logging
import pickle
from collections.abc import Iterator
from contextlib import suppress
from enum import EnumMeta
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature
from numba.core.types.containers import BaseTuple


class CheckedCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            if entry := self._cache_file.load(self._index_key(signature, context.codegen())):
                code, checksum = entry
                if checksum == self._checksum(code, signature, context.codegen()):
                    return self._impl.rebuild(context, pickle.loads(code))
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        code = dumps(self._impl.reduce(compiled))
        entry = code, self._checksum(code, signature, compiled.codegen)
        try:
            self._impl.locator.ensure_cache_path()
            self._cache_file.save(self._index_key(signature, compiled.codegen), entry)
        except Exception:  # Saving reads the index too.
            _warn_once()

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Apart from Numba's own entries, which another release may have left or may look for."""
        return "checked", super()._index_key(signature, codegen)

    def _checksum(self, code: bytes, signature: Any, codegen: Any) -> bytes:
        """Of the code and all that it was compiled from, so a stale entry fails it as a damaged one does."""
        arguments, _ = normalize_signature(signature)
        sources = _describe((self._dispatcher, tuple(arguments)), set())
        description = repr([numba.__version__, codegen.magic_tuple(), *sources])
        return hashlib.sha256(description.encode() + code).digest()


def _describe(value: Any, seen: set[FunctionType]) -> Iterator[Any]:
    """What Numba builds into machine code from a value: constants are frozen, and callees are linked in."""
    if isinstance(value, Dispatcher):
        options = value.targetoptions.items()
        yield from _describe((tuple(sorted(options)), value.py_func), seen)
    elif isinstance(value, FunctionType) and _is_ours(value.__module__) and value not in seen:
        seen.add(value)
        cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
        used = tuple(_globals_used(value.__code__, value.__globals__))
        yield from _describe((value.__code__, value.__defaults__, cells, used), seen)
    elif isinstance(value, CodeType):
        yield from _describe((value.co_code, value.co_names, value.co_varnames, value.co_consts), seen)
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", len(value))
        for item in value:
            yield from _describe(item, seen)
    elif isinstance(value, BaseTuple):
        yield from _describe((getattr(value, "fields", ()), tuple(value.types)), seen)
    elif isinstance(value, np.ndarray):
        yield str(value.dtype), value.shape, value.tobytes()
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, EnumMeta):
        yield list(value)
    elif isinstance(value, type):
        yield value.__name__, getattr(value, "_fields", ()), getattr(value, "_field_defaults", ())
    else:
        yield getattr(value, "__name__", value)  # The repr of a function would hold its address.


def _globals_used(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    for value in (scope[name] for name in code.co_names if name in scope):
        yield value
        if isinstance(value, ModuleType) and _is_ours(value.__name__):
            yield tuple(vars(value).get(name) for name in code.co_names)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_used(inner, scope)


def _is_ours(module: str | None) -> bool:
    return (module or "").startswith("heeler.")


@cache
def _warn_once() -> None:
    logging.getLogger("heeler").warning(
        "Compiled code cannot be saved, so the next start will compile again. "
        "Set NUMBA_CACHE_DIR to a writable folder with free space."
    )


_enable_numbas_cache = Dispatcher.enable_caching


def _enable_caching(dispatcher: Dispatcher) -> None:
    if not _is_ours(dispatcher.py_func.__module__):
        _enable_numbas_cache(dispatcher)
        return
    try:
        dispatcher._cache = CheckedCache(dispatcher)  # type: ignore[attr-defined]
    except RuntimeError:  # No folder can be written.
        _warn_once()


Dispatcher.enable_caching = _enable_caching  # type: ignore[assignment, method-assign]
