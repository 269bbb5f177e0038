"""The docs' examples run, and what the docs name exists."""

import re
import shlex
import shutil
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from heeler import Companion, Config, Observation, Reason
from heeler.cli.main import app
from heeler.io.video import open_footage, video_writer
from heeler.sim.demo import flat

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The others take many seconds, or need a robot, a network or a model that the user has trained.
QUICK = re.compile(
    r"heeler (track walk|replay my_bag --out|find |sim (hall|empty) --(pic|con)|doctor my_bag)"
)
PLACEHOLDERS = {"N": "1", "T": "1", "A-B": "0-1", "SEEDS": "0-1"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def shell_commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "")
    return re.findall(r"(?:^|\$\(|bin/)(heeler [^\n#)&|>]*)", lines, re.MULTILINE)


def run_example(page, **names):
    for code in blocks(ROOT / page, "python"):
        exec(code, names)
    return names


def parse(command, words, is_whole, context=None):
    """As the real command line does, but nothing is run. In prose, a command may lack what it requires."""
    if not hasattr(command, "resolve_command"):
        try:
            command.make_context("heeler", words, context)
        except Exception as error:  # Typer keeps their classes private.
            if is_whole or not re.search("Missing|requires an argument", f"{error!r}"):
                raise
    elif words or is_whole:
        context = command.make_context("heeler", words, context)
        _, chosen, words = command.resolve_command(context, [*context._protected_args, *context.args])
        parse(chosen, words, is_whole, context)


@pytest.fixture(scope="module")
def samples(tmp_path_factory, data):
    """The files that the examples take a user to have."""
    folder = tmp_path_factory.mktemp("samples")
    shutil.copy(ROOT / "examples/turtlebot4.toml", folder / "robot.toml")
    shutil.copytree(data / "bags/ros2_db3_neato_follow_a", folder / "my_bag")
    for name, shades in ("home", 254 * (flat.solids()[::-1] == 0)), ("private", np.full((9, 9), 254)):
        cv2.imwrite(str(folder / f"{name}.pgm"), shades.astype(np.uint8))
        (folder / f"{name}.yaml").write_text(f"image: {name}.pgm\nresolution: 0.05\norigin: [0, 0, 0]\n")
    with video_writer(folder / "walk.mp4", 25.0) as write:
        for _, frame in islice(open_footage(str(ROOT / "docs/images/demo.gif")).frames, 10):
            write(frame)
    return folder


@pytest.fixture
def as_a_user(samples, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path / "user")
    monkeypatch.chdir(tmp_path / "user")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


def test_the_readme_example_drives():
    decision = run_example("README.md")["decision"]
    assert decision.reason == "following"
    assert decision.linear_mps > 0


def test_the_example_controller_is_taken():
    assert type(run_example("docs/api.md")["companion"].controller).__name__ == "Proportional"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, as_a_user):
    _, image = next(open_footage("walk.mp4").frames)
    given = {"observation": Observation(0.0), "first_image": image, "image": image, "time_s": 0.04}
    is_fragment = "Companion(" not in blocks(page, "python")[0]
    run_example(page, **given, **({"companion": Companion()} if is_fragment else {}))


@each_page
def test_settings_examples_load(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "robot.toml").write_text(text, encoding="utf-8")
        assert Config.load(tmp_path / "robot.toml") != Config()


@each_page
def test_commands_parse(page):
    mentions = [span for span in spans(page) if span.startswith("heeler ")]
    for line in {*mentions, *shell_commands(page)}:
        words = [PLACEHOLDERS.get(word, word) for word in shlex.split(re.sub(r"[][]", "", line))[1:]]
        if "--help" not in words:
            parse(typer.main.get_command(app), words, is_whole=line not in mentions)


@pytest.mark.parametrize("line", ["trak walk.mp4", "track walk.mp4 --outt a", "track", "sim find --jobs x"])
def test_a_wrong_command_would_not_parse(line):
    with pytest.raises(Exception, match=r"No such|Missing|valid integer|source"):
        parse(typer.main.get_command(app), line.split(), is_whole=True)


@pytest.mark.slow
def test_quick_commands_run(as_a_user):
    lines = dict.fromkeys(
        line.strip() for page in PAGES for line in shell_commands(page) if QUICK.match(line)
    )
    lines = [line for line in lines if not re.search(r"--detector|(?<!robot)\.toml", line)]
    assert len(lines) >= 7
    for line in lines:
        result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
        assert result.exit_code == 0, (line, result.output)


@each_page
def test_settings_and_source_files_that_are_named_exist(page):
    sections, unknown = Config.sections(), []
    for span in spans(page):
        setting = re.match(r"(\w+)\.(\w+)(?: =|$)", span)
        if setting and setting[1] in sections and setting[2] not in ("toml", "yaml", "onnx", "py"):
            unknown += [span] * (setting[2] not in sections[setting[1]].model_fields)
        if file := re.search(r"(?:^|python )([a-z_]+/[\w/]+\.(?:py|sh))", span):
            unknown += [span] * (not any((top / file[1]).exists() for top in (ROOT, ROOT / "src/heeler")))
    assert unknown == []


def test_every_reason_is_explained():
    page = (ROOT / "docs/safety.md").read_text(encoding="utf-8")
    assert [reason for reason in Reason if f"| `{reason}` | {reason.explanation} |" not in page] == []


@each_page
def test_links_lead_somewhere(page):
    def leads_somewhere(file, anchor):
        target = page.parent / file if file else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    assert [link for link in links if not leads_somewhere(*link)] == []
