"""`make score` fails when it should. Its scorers are stood in for here."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "benchmarks/score.py"
FLOORS = """
quick = ["echo/good"]
known_cases = ["old", "fixed"]

[rows]
"echo/good" = {command = "echo.py all recall 0.9 wrong 0.1", at_least.recall = 0.9, at_most.wrong = 0.1}
"echo/dict" = {command = "echo.py \\"{'recall': 0.95}\\"", at_least.recall = 0.9}
"echo/low" = {command = "echo.py recall 0.89", at_least.recall = 0.9}
"echo/high" = {command = "echo.py wrong 0.11", at_most.wrong = 0.1}
"echo/nan" = {command = "echo.py wrong nan", at_most.wrong = 0.1}
crash = {command = "crash.py", at_most.wrong = 0.1}
gazebo = {command = "suite.sh", at_least.passed = 2}
"""
FILES = {
    "floors.toml": FLOORS,
    "tools/echo.py": "import sys; print('first recall 1.0 wrong 0.0'); print(*sys.argv[1:])",
    "tools/crash.py": "print('wrong 0.0'); raise ValueError('no data')",
    "tools/suite.sh": "#!/bin/sh\necho 'passed  open mid'; echo 'FAILED  ramp mid'; echo '1 of 2'; exit 1",
    "cases/old.py": "print('Got: a crash'); raise SystemExit(1)",
    "cases/new.py": "print('Got: a crash'); raise SystemExit(1)",
    "cases/fixed.py": "",
}


@pytest.fixture
def score(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    folders = {"HEELER_TOOLS": str(tmp_path / "tools"), "HEELER_GAZEBO": str(tmp_path / "gazebo")}

    def run(*arguments):
        command = [sys.executable, SCRIPT, "--floors", tmp_path / "floors.toml", *arguments]
        result = subprocess.run(command, env=os.environ | folders, capture_output=True, text=True)
        return result.returncode, " ".join((result.stdout + result.stderr).split())

    return run


@pytest.mark.parametrize(
    ("argument", "status", "words"),
    [
        ("--quick", 0, "echo/good ok recall 0.9 (>= 0.9), wrong 0.1 (<= 0.1) 1 ok"),
        ("echo/dict", 0, "ok recall 0.95"),
        ("echo/low", 1, "FAILED recall 0.89 (NOT >= 0.9)"),
        ("echo/high", 1, "FAILED wrong 0.11 (NOT <= 0.1)"),
        ("echo/nan", 1, "no figure for wrong"),
        ("echo", 1, "2 ok, 3 FAILED"),
        ("crash", 1, "FAILED ValueError: no data"),
        ("cases/old", 0, "known Got: a crash"),
        ("cases/new", 1, "FAILED Got: a crash"),
        ("cases/fix*", 0, "ok it passes now"),
        ("gazebo", 0, "gazebo not run"),
        ("ecko", 2, "no row matches 'ecko'"),
    ],
)
def test_a_row_is_judged(score, argument, status, words):
    found_status, output = score(argument)
    assert words in output
    assert found_status == status


def test_gazebos_passes_are_counted(score, tmp_path):
    (tmp_path / "gazebo").mkdir()
    status, output = score("gazebo")
    assert "FAILED passed 1 (NOT >= 2); failed: ramp" in output
    assert status == 1
