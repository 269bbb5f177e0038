"""Heeler starts whatever state its compile cache is in, and beside the packages that ROS brings."""

import errno
import os
import random
import subprocess
import sys
from importlib import import_module, invalidate_caches

import numba
import pytest
from numba.core import caching

import heeler
from heeler.core import compile_cache

CALLEE = """
from typing import NamedTuple
import numpy as np
from numba import njit

OFFSET = 1000
SCALE = 1
TABLE = np.array([0, 100])

class Pair(NamedTuple):
    first: int
    second: int

@njit(cache=True)
def scaled(x):
    return 2 * x * SCALE
"""
CALLER = """
from numba import njit
from heeler.probe.callee import OFFSET, TABLE, scaled

@njit(cache=True)
def total(pair):
    return scaled(pair.first) + OFFSET + TABLE[1]
"""
TOTAL = 1106


class Probe:
    """A tiny package inside `heeler`, which can be started many times in one process."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "__init__.py").touch()
        (folder / "callee.py").write_text(CALLEE)
        (folder / "caller.py").write_text(CALLER)

    def start(self):
        """The result, and whether its code came from the cache."""
        self.forget()
        total = import_module("heeler.probe.caller").total
        pair = import_module("heeler.probe.callee").Pair(first=3, second=5)
        return total(pair), bool(total.stats.cache_hits)

    def forget(self):
        for name in ("heeler.probe", "heeler.probe.callee", "heeler.probe.caller"):
            sys.modules.pop(name, None)
        invalidate_caches()

    def upgrade(self, old, new):
        assert old in CALLEE
        (self.folder / "callee.py").write_text(CALLEE.replace(old, new))


@pytest.fixture
def probe(tmp_path, monkeypatch):
    monkeypatch.setattr(heeler, "__path__", [*heeler.__path__, str(tmp_path)])
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    compile_cache._warn_once.cache_clear()
    yield (probe := Probe(tmp_path / "probe"))
    probe.forget()


def zeroed_machine_code(content):
    """It still unpickles, as when a block of the disk is lost."""
    start = content.find(b"\x7fELF") + 64
    return content[:start] + bytes(64) + content[start + 64 :]


DAMAGES = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "garbage": lambda content: random.Random(0).randbytes(len(content)),
    "zeroed": zeroed_machine_code,
}


def fill_the_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again_and_repaired(probe, suffix, damage):
    assert probe.start() == (TOTAL, False)
    for path in probe.folder.rglob(f"*.{suffix}"):
        path.write_bytes(DAMAGES[damage](path.read_bytes()))
    assert probe.start() == (TOTAL, False)
    assert probe.start() == (TOTAL, True)


@pytest.mark.parametrize(
    ("old", "new", "total"),
    [
        ("2 * x", "3 * x", 1109),
        ("SCALE = 1", "SCALE = 10", 1160),
        ("OFFSET = 1000", "OFFSET = 2000", 2106),
        ("[0, 100]", "[0, 200]", 1206),
        ("first: int\n    second: int", "second: int\n    first: int", TOTAL),
    ],
    ids=["callee", "callee's constant", "constant", "array", "order of fields"],
)
def test_a_change_in_another_file_is_compiled(probe, old, new, total):
    probe.start()
    probe.upgrade(old, new)
    assert probe.start() == (total, False)
    assert probe.start() == (total, True)


def test_a_full_disk_costs_one_warning(probe, monkeypatch, caplog):
    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", fill_the_disk)
    assert probe.start() == (TOTAL, False)
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1


def test_a_disk_that_fills_between_index_and_code_leaves_nothing_stale(probe, monkeypatch):
    probe.start()
    (probe.folder / "caller.py").write_text(CALLER.replace("+ OFFSET", "- OFFSET"))
    with monkeypatch.context() as patch:
        patch.setattr(caching.IndexDataCacheFile, "_save_data", fill_the_disk)
        assert probe.start() == (-894, False)
    assert probe.start() == (-894, False)


def test_it_starts_with_no_writable_folder(probe, monkeypatch, caplog):
    (blocked := probe.folder / "__pycache__").touch()  # Unlike permissions, this holds for root too.
    monkeypatch.setenv("HOME", str(blocked))
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    assert probe.start() == (TOTAL, False)
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1


def test_other_packages_keep_numbas_own_cache():
    assert type(numba.njit(cache=True)(fill_the_disk)._cache) is caching.FunctionCache


def python(program, **environment):
    result = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_it_starts_beside_the_old_coverage_that_colcon_brings(tmp_path):
    (tmp_path / "coverage.py").write_text("__version__ = '6.2'")  # That release has no `coverage.types`.
    program = f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
import heeler
assert "numba" not in sys.modules
from heeler.perception.legs.classifier import _vote
import coverage
print(type(_vote._cache).__name__, coverage.__version__)
"""
    assert python(program) == "CheckedCache 6.2"


@pytest.mark.slow
def test_a_second_start_compiles_nothing():
    """A checksum that varied between processes would cost a minute at every start."""
    program = """
from numba.core.event import install_recorder
from heeler import Companion
with install_recorder("numba:compile") as compiles:
    Companion()
functions = {event.data["dispatcher"].py_func for _, event in compiles.buffer}
print([function.__name__ for function in functions if function.__module__.startswith("heeler.")])
"""
    python(program, PYTHONHASHSEED="1")
    assert python(program, PYTHONHASHSEED="2") == "[]"
