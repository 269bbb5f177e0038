"""Nothing that was saved before is lost, and nothing is pickled."""

import ast
import csv
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import heeler
from heeler import InputError
from heeler.core import store
from heeler.core.errors import MissingExtraError
from heeler.core.extras import needs_extra
from heeler.core.store import read_arrays, replacing, write_arrays, write_text
from heeler.io.tables import csv_writer


@pytest.mark.slow
def test_a_full_disk_or_a_kill_leaves_every_kind_of_file_as_it_was(tmp_path):
    script = Path(__file__).with_name("savers.py")
    run = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    # The outcome, whether the old file is whole, and the count of files. The next save sweeps up a draft.
    expected = [["refused", True, 1], ["killed", True, 2]] * 2 + [["saved", 1]]
    results = json.loads(run.stdout)
    assert len(results) == 10 and {name: each for name, each in results.items() if each != expected} == {}


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "kept.csv"
    path.write_text("old")
    with pytest.raises(RuntimeError), replacing(path) as draft:
        draft.write_text("new")
        raise RuntimeError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept.csv", "old")]


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    path = tmp_path / ("[a long name]" * 19)
    with replacing(path) as draft:
        draft.write_text("slow")
        write_text(path, "quick")
        assert path.read_text() == "quick"
    assert path.read_text() == "slow"


def test_permissions_and_links_outlast_a_save(tmp_path):
    path, link = tmp_path / "boxes.csv", tmp_path / "latest.csv"
    path.touch(0o600)
    link.symlink_to(path)
    write_text(link, "new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_private_file_is_never_open_to_others(tmp_path):
    (tmp_path / "alice.npz").touch(0o644)
    with replacing(tmp_path / "alice.npz", private=True) as draft:
        assert draft.stat().st_mode & 0o077 == 0
    assert (tmp_path / "alice.npz").stat().st_mode & 0o077 == 0


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_text(pipe, "rows")
    assert (os.read(reader, 10), pipe.is_fifo()) == (b"rows", True)
    os.close(reader)


@given(text=st.text(st.sampled_from('=+-@\t\r\n ,"a1é'), max_size=8))
def test_text_in_a_csv_is_never_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    with csv_writer(path, ()) as write:
        write(text, -1.5)
    with path.open(newline="", encoding="utf-8") as file:
        [(cell, number)] = csv.reader(file)
    assert not cell.lstrip().startswith(tuple("=+-@")) and number == "-1.5"
    assert cell.removeprefix("'").split() == text.split()


def test_a_table_does_not_take_the_place_of_a_video(tmp_path):
    with pytest.raises(InputError, match="CSV text"), csv_writer(tmp_path / "walk.MP4", ()):
        pass


@given(place=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255), is_cut=st.booleans())
def test_damaged_arrays_are_refused_or_read_rightly(tmp_path_factory, place, byte, is_cut):
    path = tmp_path_factory.getbasetemp() / "arrays.npz"
    write_arrays(path, "thing", 1, {"values": np.arange(20)})
    content = path.read_bytes()
    at = int(place * len(content))
    path.write_bytes(content[:at] + (b"" if is_cut else bytes([byte]) + content[at + 1 :]))
    with suppress(InputError):
        assert read_arrays(path, "thing", 1)["values"].tolist() == list(range(20))


def test_arrays_past_the_limit_are_refused_before_they_are_unpacked(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "big.npz", kind="thing", format=1, values=np.zeros(200_000))
    monkeypatch.setattr(store, "MOST_BYTES", store.MB)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_arrays(tmp_path / "big.npz", "thing", 1)


def test_objects_are_neither_pickled_nor_unpickled(tmp_path):
    with pytest.raises(ValueError, match="allow_pickle"):
        write_arrays(tmp_path / "a.npz", "thing", 1, {"values": np.array([{}])})
    np.savez(tmp_path / "a.npz", kind="thing", format=1, values=np.array([{}]))
    with pytest.raises(InputError, match="damaged"):
        read_arrays(tmp_path / "a.npz", "thing", 1)


def test_no_source_file_uses_pickle():
    banned = {"pickle", "dill", "shelve", "torch.load", "torch.save", "joblib.load", "joblib.dump"}
    found = []
    for path in Path(heeler.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                names = {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.alias | ast.Attribute | ast.keyword):
                names = {ast.unparse(node)}
            else:
                continue
            found += [(path.name, name) for name in names & {*banned, "allow_pickle=True"}]
    # Numba pickles its own compiled code. Heeler only checks that before Numba reads it.
    assert found == [("compile_cache.py", "pickle")]


def test_a_missing_extra_is_named_with_its_command():
    message = r"Training needs not_installed\. Run: pip install 'heeler\[train\]'"
    with pytest.raises(MissingExtraError, match=message), needs_extra("train", "Training"):
        import not_installed.part  # noqa: F401
