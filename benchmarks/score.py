"""One table from the outside scorers and failing cases. It exits with 1 if a row misses its limits.

python benchmarks/score.py [PATTERN ...] [--quick] [--jobs N]
"""

import argparse
import os
import re
import resource
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(os.environ.get("HEELER_TOOLS", ROOT.parent / "shared/tools")).resolve()
DATA = Path(os.environ.get("HEELER_DATA", TOOLS.parent / "data")).resolve()
GAZEBO = Path(os.environ.get("HEELER_GAZEBO", Path.home() / ".cache/heeler-gazebo"))
LONGEST_S = 7200
FAILED = "FAILED"


@dataclass(frozen=True)
class Verdict:
    word: str
    detail: str = ""


@dataclass(frozen=True)
class Scorer:
    """A script whose last line holds its figures, each after its name."""

    command: str
    at_least: dict[str, float] = field(default_factory=dict)
    at_most: dict[str, float] = field(default_factory=dict)

    def judge(self, run) -> Verdict:
        script, *arguments = (word.replace("DATA", str(DATA)) for word in shlex.split(self.command))
        result = run([sys.executable, TOOLS / script, *arguments])
        if result.returncode:
            return Verdict(FAILED, last_line(result.stderr))
        pairs = re.findall(r"(\w+)'?:? (\d+\.\d+)", last_line(result.stdout))
        return self.compare({name: float(value) for name, value in pairs})

    def compare(self, figures: dict[str, float]) -> Verdict:
        if missing := {*self.at_least, *self.at_most} - figures.keys():
            return Verdict(FAILED, f"it gave no figure for {', '.join(sorted(missing))}")
        checks = [(name, ">=", limit, figures[name] >= limit) for name, limit in self.at_least.items()]
        checks += [(name, "<=", limit, figures[name] <= limit) for name, limit in self.at_most.items()]
        words = [
            f"{name} {figures[name]:g} ({'' if holds else 'NOT '}{sign} {limit:g})"
            for name, sign, limit, holds in checks
        ]
        return Verdict("ok" if all(holds for *_, holds in checks) else FAILED, ", ".join(words))


class GazeboSuite(Scorer):
    def judge(self, run) -> Verdict:
        if not GAZEBO.is_dir():
            return Verdict("not run", f"Gazebo is not in {GAZEBO}; TOOLS/gazebo/setup.sh installs it")
        lines = run([TOOLS / self.command]).stdout.splitlines()
        verdict = self.compare({"passed": sum(line.startswith("passed") for line in lines)})
        failures = [line.split()[1] for line in lines if line.startswith("FAILED")]
        return Verdict(verdict.word, f"{verdict.detail}; failed: {', '.join(failures) or 'none'}")


@dataclass(frozen=True)
class Case:
    """A script that exits with 1 while its fault stands."""

    script: Path
    is_known: bool

    def judge(self, run) -> Verdict:
        result = run([sys.executable, self.script])
        if result.returncode == 0:
            return Verdict("ok", "it passes now, so take it off the known cases" if self.is_known else "")
        has_crashed = "Traceback" in result.stderr
        detail = last_line(result.stderr if has_crashed else result.stdout)
        return Verdict("known" if self.is_known else FAILED, detail)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def rows_of(floors: dict) -> dict[str, Scorer | Case]:
    rows: dict[str, Scorer | Case] = {
        name: (GazeboSuite if name == "gazebo" else Scorer)(**row) for name, row in floors["rows"].items()
    }
    for script in sorted(TOOLS.parent.glob("cases/*.py")):
        rows[f"cases/{script.stem}"] = Case(script, script.stem in floors["known_cases"])
    return rows


def run_apart(scratch: str, command: list) -> subprocess.CompletedProcess:
    """On this checkout, on one core, and away from the user's own profiles and maps."""
    environment = os.environ | {
        "PYTHONPATH": str(ROOT / "src"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "XDG_DATA_HOME": scratch,
        "OMP_NUM_THREADS": "1",
    }
    try:
        return subprocess.run(
            command, cwd=scratch, env=environment, capture_output=True, text=True, timeout=LONGEST_S
        )
    except subprocess.TimeoutExpired:
        words = f"it did not end within {LONGEST_S} s"
        return subprocess.CompletedProcess(command, 1, words, words)


def judge(row: Scorer | Case) -> Verdict:
    with TemporaryDirectory() as scratch:
        return row.judge(partial(run_apart, scratch))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("patterns", nargs="*", help="rows or their groups, such as field or 'cases/stop*'")
    parser.add_argument("--quick", action="store_true", help="the rows that CI runs")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--floors", type=Path, default=Path(__file__).with_name("floors.toml"))
    options = parser.parse_args()
    if not TOOLS.is_dir():
        parser.error(f"the scorers are not in {TOOLS}; set HEELER_TOOLS")
    floors = tomli.loads(options.floors.read_text(encoding="utf-8"))
    rows = rows_of(floors)
    names = []
    for pattern in options.patterns + (floors["quick"] if options.quick else []) or ["*"]:
        matches = [name for name in rows if fnmatch(name, pattern) or name.startswith(f"{pattern}/")]
        if not matches:
            parser.error(f"no row matches {pattern!r}. There are: {', '.join(rows)}")
        names += [name for name in matches if name not in names]

    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        for name, verdict in zip(names, pool.map(judge, map(rows.get, names)), strict=True):
            print(f"{name:{max(map(len, names))}}  {verdict.word:7}  {verdict.detail:.160}", flush=True)
            counts[verdict.word] += 1
    core_minutes = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) / 60
    print(
        ", ".join(f"{count} {word}" for word, count in counts.items()), f"in {core_minutes:.1f} core-minutes"
    )
    return int(FAILED in counts)


if __name__ == "__main__":
    sys.exit(main())
