import fcntl
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

DATA = Path(os.environ.get("HEELER_DATA", Path(__file__).parents[2] / "shared" / "data"))

# PyTorch imports Triton, for GPUs, if it is there. That crashes once OSMesa has loaded another LLVM.
sys.modules["triton"] = None

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def absent(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def compile_once(tmp_path_factory):
    """A worker waits for a function that another is compiling, and then loads it from the cache."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        return
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.dispatcher import Dispatcher

    compile_alone = Dispatcher.compile
    folder = tmp_path_factory.getbasetemp().parent

    def compile_in_turn(dispatcher, signature):
        function = dispatcher.py_func
        if not dispatcher.stats.cache_path:
            return compile_alone(dispatcher, signature)
        with (
            global_compiler_lock,
            (folder / f"{function.__module__}.{function.__name__}.lock").open("w") as lock,
        ):
            fcntl.lockf(lock, fcntl.LOCK_EX)
            return compile_alone(dispatcher, signature)

    Dispatcher.compile = compile_in_turn


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which is not part of the project."""
    if not DATA.is_dir():
        absent(f"the real data is not in {DATA}; set HEELER_DATA")
    return DATA


@pytest.fixture(scope="session")
def train_extra():
    if not importlib.util.find_spec("timm"):
        absent("needs the train extra")


@pytest.fixture
def heeler(tmp_path):
    """Runs the command as a user would, in a scratch folder."""

    def run(*arguments):
        command = [Path(sys.executable).parent / "heeler", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def refusal(heeler):
    """Runs a command that must fail with one line, and returns that line."""

    def run(*arguments):
        result = heeler(*arguments)
        assert result.returncode != 0
        assert "Traceback" not in result.stderr
        [line] = [line for line in result.stderr.splitlines() if line.startswith("heeler: ")]
        assert result.stderr.endswith(line + "\n")
        return line

    return run
