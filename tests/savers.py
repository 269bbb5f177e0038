"""Cuts short each kind of save, by a full disk and by a kill. It forks, so it is run as a script."""

import json
import os
import resource
import signal
import sys
from pathlib import Path

import numpy as np

from heeler import Config, HeelerError
from heeler.behaviours.find.memory import Memory
from heeler.control.catalogue import CONTROLLERS
from heeler.core.grid import OCCUPIED, Grid
from heeler.core.store import write_text
from heeler.io.carry.recording import Recording
from heeler.io.images import write_png
from heeler.io.tables import csv_writer
from heeler.io.video import video_writer
from heeler.perception.legs.classifier import LegClassifier
from heeler.perception.visual.appearance import PORTRAIT_PX
from heeler.tracking.visual.profiles import Profiles

NOISE = np.random.default_rng(0).integers(0, 255, (12, *PORTRAIT_PX[::-1], 3), np.uint8)
HOME = Grid(np.pad(np.zeros((40, 40), np.int8), 1, constant_values=OCCUPIED), 0.05)
DEEP_MPC = CONTROLLERS["deep-mpc"](Config())


def table(path):
    with csv_writer(path, ("frame",)) as write:
        for frame in range(5000):
            write(frame)


def video(path):
    with video_writer(path, 10.0) as write:
        for frame in NOISE:
            write(frame)


SAVERS = {
    "text": lambda folder: write_text(folder / "robot.toml", "# A comment\n" * 100),
    "CSV": lambda folder: table(folder / "boxes.csv"),
    "MP4": lambda folder: video(folder / "run.mp4"),
    "AVI": lambda folder: video(folder / "run.avi"),
    "picture": lambda folder: write_png(folder / "run.png", NOISE[0]),
    "profile": lambda folder: Profiles(str(folder)).save("alice", list(NOISE)),
    "habits": lambda folder: Memory(HOME, str(folder)).save(),
    "Deep-MPC model": lambda folder: DEEP_MPC.save(folder / "base.npz"),
    "leg classifier": lambda folder: LegClassifier.load().save(folder / "legs.json"),
    "carry": lambda folder: Recording("carry", np.zeros((100, 8))).save(folder / "seed-0.npz"),
}


def attempt(save, folder, room_bytes=None, is_killed=False):
    """How a child fares, whose files cannot grow past `room_bytes`."""
    if not (child := os.fork()):
        outcome = 1
        try:
            if room_bytes:
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes))
            if is_killed:  # In the very write that passes the limit, with no clean-up, as by SIGKILL.
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            save(folder)
            outcome = 0
        except HeelerError as error:
            outcome = 2 if "Cannot write" in str(error) else 1
        finally:
            os._exit(outcome)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {0: "saved", 2: "refused", -signal.SIGXFSZ: "killed"}.get(code, "crashed")


def trial(save, folder):
    folder.mkdir()
    assert attempt(save, folder) == "saved"
    [path] = folder.iterdir()
    content, inode, results = path.read_bytes(), path.stat().st_ino, []
    for room_bytes in (len(content) // 2, len(content) * 19 // 20):
        for is_killed in (False, True):
            outcome = attempt(save, folder, room_bytes, is_killed)
            is_kept = (path.read_bytes(), path.stat().st_ino) == (content, inode)
            results.append([outcome, is_kept, len(list(folder.iterdir()))])
    return [*results, [attempt(save, folder), len(list(folder.iterdir()))]]


if __name__ == "__main__":
    print(json.dumps({name: trial(save, Path(sys.argv[1]) / name) for name, save in SAVERS.items()}))
