from pathlib import Path

import pytest

from heeler import Config, ConfigError, InputError
from heeler.core.config.reference import reference
from heeler.core.store import replacing

TEXT = '[robot]\nlength_m = 0.7\nwidth_m = 0.55\nmax_linear_mps = 2\n\n[follow]\ncontroller = "pid"  # café\n'


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")], ids=["clean", "windows"])
def test_loads(tmp_path, text):
    (tmp_path / "robot.toml").write_bytes(text.encode())
    robot = Config.load(tmp_path / "robot.toml").robot
    assert (robot.max_linear_mps, robot.footprint) == (2.0, (0.35, 0.275, 0.0, 0.0))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[follow]\ngap = 2", "nearest is follow.gap_m"),
        ("gap_m = 2", "nearest is follow.gap_m"),
        ("[robot]\nmax_linear_mps = -1", "robot.max_linear_mps = -1"),
        ("[robot]\nmax_linear_mps = nan", "finite"),
        ("[robot]\nmax_linear_mps = true", "number"),
        ("[robot]\nlength_m = 1", "together"),
        ("[robot]\nlength_m = 1\nwidth_m = 1\nradius_m = 1", "not both"),
        ('[follow]\ncontroller = "magic"', "'pid'"),
        ("format = 2", "format"),
        ("[robot\n", "line 1"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, text, words):
    (tmp_path / "robot.toml").write_text(text)
    with pytest.raises(ConfigError, match=words) as caught:
        Config.load(tmp_path / "robot.toml")
    assert "robot.toml" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Config.load(tmp_path / "nowhere.toml")


def test_the_reference_is_current():
    assert (Path(__file__).parents[1] / "docs" / "settings.md").read_text() == reference(), (
        "run `make settings`"
    )


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "kept.csv"
    path.write_text("old")
    with pytest.raises(RuntimeError), replacing(path) as draft:
        draft.write_text("new")
        raise RuntimeError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept.csv", "old")]
