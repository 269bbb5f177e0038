"""No stop is lost or overtaken, and no tick waits for a disk or another thread."""

import json
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from phones import Served
from worlds import tick

from heeler import Companion, Config, Sighting
from heeler.io.recording.playback import open_recording
from heeler.io.recording.recorder import Recorder
from heeler.sim.demo.show import Show
from heeler.tracking.visual.profiles import Profiles
from heeler.web.tokens import Tokens

ALICE = [Sighting(3.0, 0.0, "alice")]


@pytest.fixture
def robot(tmp_path):
    robot = Served(tmp_path)
    yield robot
    robot.page.close()


@contextmanager
def held(monkeypatch, owner, name, call):
    """Makes the call on another thread, where it hangs in `owner.name` until the block ends."""
    began, released, real = threading.Event(), threading.Event(), getattr(owner, name)

    def slowly(*arguments):
        began.set()
        assert released.wait(60)
        return real(*arguments)

    monkeypatch.setattr(owner, name, slowly)
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(call)
        try:
            assert began.wait(60)
            yield result
        finally:
            released.set()


def test_no_number_of_commands_pushes_a_stop_out():
    companion = Companion()
    companion.follow("alice")
    assert tick(companion, 0.0, sightings=ALICE).mode == "follow"
    companion.stop()
    for _ in range(300):
        companion.answer()
    assert tick(companion, 0.1, sightings=ALICE).mode == "idle"


@pytest.mark.parametrize("ticks_meanwhile", [0, 1])
def test_a_stop_cancels_a_start_that_is_still_loading_but_not_a_later_one(monkeypatch, ticks_meanwhile):
    companion = Companion()
    with held(monkeypatch, Profiles, "has", lambda: companion.follow("alice")):
        companion.stop()
        for _ in range(ticks_meanwhile):
            tick(companion, 0.0, sightings=ALICE)
    assert tick(companion, 0.1, sightings=ALICE).mode == "idle"
    companion.stop()
    companion.follow("alice")
    assert tick(companion, 0.2, sightings=ALICE).mode == "follow"


def test_a_stop_outlasts_a_tick_that_raises(monkeypatch):
    companion = Companion()
    companion.follow("alice")
    companion.set_clock("2027-03-01T18:30")
    companion.stop()
    monkeypatch.setattr("heeler.behaviours.find.knowledge.Knowledge.set_clock", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tick(companion, 0.0, sightings=ALICE)
    assert tick(companion, 0.1, sightings=ALICE).mode == "idle"


@pytest.mark.parametrize("meanwhile", ["http stop", "python stop", "cancel", "long wait", "revocation"])
def test_a_start_whose_body_comes_slowly_is_refused_after(robot, meanwhile):
    tokens = Tokens(robot.config.page.tokens_folder)
    job = robot.follow() if meanwhile == "cancel" else None
    body = json.dumps({"kind": "follow"}).encode()
    head = (
        f"POST /api/jobs?token={tokens.add('slow')} HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    )
    with socket.create_connection(("127.0.0.1", robot.page.port), 60) as client:
        client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
        assert b" 100 " in client.recv(1000)  # The server now waits for the body.
        {
            "http stop": lambda: robot.call("POST", "stop"),
            "python stop": robot.companion.stop,
            "cancel": lambda: robot.call("DELETE", job),
            "long wait": lambda: setattr(robot, "now_s", 4.0),
            "revocation": lambda: tokens.revoke("slow"),
        }[meanwhile]()
        client.sendall(body)
        assert client.recv(12)[9:] == (b"401" if meanwhile == "revocation" else b"409")
    assert robot.tick().mode == "idle"


def test_a_stop_from_elsewhere_overtakes_what_the_user_saw(robot):
    seen = robot.call("GET", "state")["tick"]
    robot.companion.stop()
    robot.tick()
    assert robot.send("POST", "/api/jobs", {"kind": "follow", "seen_tick": seen})[0] == 409


def test_a_stop_waits_for_no_start_that_waits_for_the_disk(robot, monkeypatch):
    robot.follow()
    start = "POST", "/api/jobs", {"kind": "follow", "label": "alice"}
    with held(monkeypatch, Profiles, "has", lambda: robot.send(*start)) as answer:
        robot.call("POST", "stop")
        assert robot.tick().mode == "idle"
    assert answer.result()[0] == 409
    assert robot.tick().mode == "idle"


def test_revoking_a_token_stops_its_job_and_no_other(robot):
    tokens = Tokens(robot.config.page.tokens_folder)
    robot.follow(tokens.add("earlier"))
    job = robot.follow(tokens.add("later"))
    tokens.revoke("earlier")
    time.sleep(0.3)
    assert robot.tick().mode == "follow"
    tokens.revoke("later")
    assert robot.call("GET", f"{job}?wait_s=20")["outcome"] == "revoked"
    assert robot.tick().mode == "idle"


def test_a_damaged_token_works_no_more_and_blocks_nothing(tmp_path, caplog):
    tokens = Tokens(str(tmp_path))
    damaged = tokens.add("damaged")
    [path] = tmp_path.iterdir()
    path.write_bytes(b"")
    sound = tokens.add("sound")
    assert list(tokens.made()) == ["sound"] and path.name in caplog.text
    tokens.revoke("sound")
    assert not tokens.has(sound) and not tokens.has(damaged)


def test_no_command_waits_for_a_tick(robot, monkeypatch):
    robot.follow()
    companion = robot.companion
    with held(monkeypatch, robot.world.camera, "detect", robot.tick):
        companion.save_profile("alice")
        companion.use_cues(motion=True)
        companion.mark(places={})
    assert [order.name for order in robot.tick().orders] == ["save_profile", "use_cues", "mark"]


@pytest.mark.slow
def test_no_tick_opens_a_file_and_a_replay_repeats_every_command_without_saving(tmp_path):
    folders = {
        "tracker": {"profiles_folder": str(tmp_path)},
        "find": {"memory_folder": str(tmp_path / "homes")},
    }
    show, ticker, opened, orders = Show(Config(**folders)), [], [], []

    def note(event, arguments):
        is_disk = event in ("open", "os.scandir", "os.listdir") and threading.current_thread() in ticker
        if is_disk and str(tmp_path) in str(arguments[0]):
            opened.append(arguments[0])

    def record(observation, decision):
        recorder.add(observation, decision, None)
        orders.extend(decision.orders)

    sys.addaudithook(note)
    commands = [
        lambda: show.use_maps(show.world.grid),
        show.follow,
        lambda: show.save_profile("ann"),
        lambda: show.use_cues(motion=True),
        lambda: show.follow("ann"),
        show.carry,
    ]
    with Recorder(tmp_path / "run.mcap", show.config) as recorder:
        for command in commands:
            command()
            ticker.append(threading.current_thread())
            for _ in range(5):
                show.tick(record)
            ticker.clear()
    assert opened == []
    (tmp_path / "ann.npz").write_bytes(b"a later profile")
    with open_recording(tmp_path / "run.mcap") as recording:
        twin, repeated = Companion(show.config), []
        for each in list(recording.ticks())[:20]:
            recording.prepare(twin, each)
            repeated += twin.step(each.observation).orders
    assert repeated == orders[:3] and repeated[1].name == "save_profile"
    assert (tmp_path / "ann.npz").read_bytes() == b"a later profile"
