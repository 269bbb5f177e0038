"""The HTTP API, over real sockets on loopback."""

import json
import re
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import HTTPSConnection
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from phones import Served

from heeler import ConfigError, HeelerError
from heeler.core.grid import OCCUPIED, Grid
from heeler.io.privacy import BLANK
from heeler.web.tokens import Tokens


@pytest.fixture
def serve(tmp_path):
    made = []
    yield lambda **more: made.append(Served(tmp_path, **more)) or made[-1]
    for robot in made:
        robot.page.close()


@pytest.fixture
def robot(serve):
    return serve()


def is_stopped(decision):
    return (decision.mode, decision.linear_mps, decision.angular_radps) == ("idle", 0, 0)


def picture(robot):
    return cv2.imdecode(np.frombuffer(robot.call("GET", "picture"), np.uint8), cv2.IMREAD_COLOR)


def test_every_route_needs_the_token_our_host_and_our_origin(robot):
    routes = [(method, route.path) for route in robot.page._api.app.routes for method in route.methods]
    for method, path in [*(route for route in routes if route[0] != "HEAD"), ("GET", "/elsewhere")]:
        assert robot.send(method, path, token="")[0] == robot.send(method, path, token="wrong")[0] == 401
        assert robot.send(method, path, Host="site.example")[0] == 403
        assert robot.send(method, path, Origin="http://site.example")[0] == 403
    assert (
        robot.send("GET", "/", Origin="http://127.0.0.1:1")[0]
        == robot.send("GET", "/", Origin="null")[0]
        == 403
    )
    assert robot.send("GET", "/?token=%C3%A9%00", token="")[0] == 401
    assert robot.send("GET", f"/?token={robot.page.token}", token="", Host="localhost:9000")[0] == 200
    assert robot.tick().orders == ()


def test_it_listens_on_loopback_with_a_new_token_each_run(serve):
    first, second = serve(), serve(hosts=["robot.example"])
    assert first.page._server._socket.getsockname()[0] == "127.0.0.1"
    assert second.send("GET", "/", token=first.page.token)[0] == 401
    assert second.send("GET", "/", Host="Robot.example", Origin="https://Robot.example")[0] == 200
    with pytest.raises(ConfigError, match="already in use"):
        serve(port=first.page.port)


def test_it_serves_https_with_a_certificate(serve, tmp_path):
    pem = tmp_path / "robot.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    page = serve(certificate_file=str(pem)).page
    connection = HTTPSConnection("127.0.0.1", page.port, context=ssl.create_default_context(cafile=pem))
    connection.request("GET", f"/?token={page.token}")
    assert connection.getresponse().status == 200 and page.urls[0].startswith("https:")
    connection.close()
    pem.write_text("not one")
    with pytest.raises(ConfigError, match="certificate and its key"):
        serve(certificate_file=str(pem))


def test_stop_takes_effect_at_the_next_tick(robot):
    job = robot.follow()
    robot.call("POST", "stop")
    assert is_stopped(robot.tick())
    assert robot.call("GET", job)["outcome"] == "stopped"


def test_a_start_that_a_stop_overtook_or_that_came_late_is_refused(robot):
    late = {"kind": "follow", "seen_tick": robot.call("GET", "state")["tick"]}
    robot.call("POST", "stop")
    robot.tick()
    assert robot.send("POST", "/api/jobs", late)[0] == 409
    assert is_stopped(robot.tick())
    late["seen_tick"] = robot.call("GET", "state")["tick"]
    robot.now_s += 4
    robot.tick()
    assert "too late" in robot.send("POST", "/api/jobs", late)[1]["error"]
    robot.follow(seen_tick=robot.call("GET", "state")["tick"])


def test_only_its_own_heartbeat_keeps_a_job_going(robot):
    old, job = robot.follow(), robot.follow()
    for _ in range(3):
        robot.now_s += 1.9
        robot.call("POST", f"{job}/heartbeat")
        assert robot.tick(2).mode == "follow"
    robot.now_s += 1.5
    assert robot.call("POST", f"{old}/heartbeat")["outcome"] == "replaced"
    robot.call("GET", "view")
    robot.now_s += 0.6
    assert is_stopped(robot.tick(2))
    assert robot.call("POST", f"{job}/heartbeat")["outcome"] == "no_heartbeat"


def test_a_late_heartbeat_revives_nothing_even_if_ticks_stalled(robot):
    job = robot.call("POST", "jobs", {"kind": "follow"})
    robot.now_s += 5
    robot.call("POST", f"jobs/{job['id']}/heartbeat")
    assert is_stopped(robot.tick())


def test_a_setting_lifts_the_heartbeat(serve):
    robot = serve(needs_heartbeat=False)
    robot.follow(heartbeat=True)
    robot.now_s += 60
    assert robot.tick(2).mode == "follow"


def test_a_job_from_elsewhere_shows_and_is_not_stopped_for_the_phone(robot):
    job = robot.follow()
    robot.companion.follow(position_m=tuple(robot.world.resident_m))
    robot.tick()
    robot.now_s += 60
    assert robot.call("DELETE", job)["outcome"] == "replaced"
    assert robot.tick(2).mode == "follow"
    other = robot.call("GET", "state")["job"]
    assert (other["status"], other["heartbeat"]) == ("running", False)
    robot.call("DELETE", f"jobs/{other['id']}")
    assert is_stopped(robot.tick())


def test_the_phones_job_keeps_its_heartbeat_after_another_order_in_the_same_tick(robot):
    robot.companion.follow()
    robot.follow()
    robot.now_s += 2
    assert is_stopped(robot.tick(2))


def test_a_lasting_token_needs_no_heartbeat_and_can_be_revoked(robot, heeler, refusal, tmp_path):
    (tmp_path / "robot.toml").write_text(f"[page]\ntokens_folder = {json.dumps(str(tmp_path / 'tokens'))}")
    token = heeler("token", "add", "door bell", "--config", "robot.toml").stdout.strip()
    assert not any(token.encode() in path.read_bytes() for path in (tmp_path / "tokens").iterdir())
    job = robot.follow(token)
    robot.now_s += 60
    assert robot.tick(2).mode == "follow"
    tokens = Tokens(robot.config.page.tokens_folder)
    assert list(tokens.made()) == ["door bell"]
    with pytest.raises(ConfigError, match="already"):
        tokens.add("door bell")
    assert "There are: door bell" in refusal("token", "revoke", "bell", "--config", "robot.toml")
    tokens.revoke("door bell")
    assert robot.send("GET", f"/api/{job}", token=token)[0] == 401


def test_a_caller_can_wait_for_the_outcome(robot):
    job = robot.call("POST", "jobs", {"kind": "follow", "position_m": [-5, 0]})
    assert job["status"] == "starting"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(robot.call, "GET", f"jobs/{job['id']}?wait_s=50")
        robot.tick(13)
        assert waiting.result()["outcome"] == "no_target"


def test_the_host_can_refuse_a_start(serve):
    def refuse():
        raise HeelerError("Another node is driving.")

    robot = serve(before_start=refuse)
    assert robot.send("POST", "/api/jobs", {"kind": "follow"}) == (409, {"error": "Another node is driving."})
    assert is_stopped(robot.tick())


def test_closing_the_page_stops_the_robot(robot):
    robot.follow()
    robot.page.close()
    assert is_stopped(robot.tick())


def test_phones_that_never_read_hold_up_neither_ticks_nor_stop(robot):
    robot.follow()
    request = f"GET /api/view?token={robot.page.token} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    phones = [socket.create_connection(("127.0.0.1", robot.page.port)) for _ in range(4)]
    for phone in phones:
        phone.sendall(request * 100 + request[:20])
    robot.tick(5)
    robot.call("POST", "stop")
    assert is_stopped(robot.tick())
    for phone in phones:
        phone.close()


def test_gap_side_and_profiles(robot):
    assert "nobody to save" in robot.send("POST", "/api/profiles", {"name": "red"})[1]["error"]
    robot.follow()
    robot.call("POST", "keep", {"gap_m": 2, "side": "left"})
    robot.tick()
    assert [robot.call("GET", "state")[name] for name in ("gap_m", "side")] == [2, "left"]
    assert robot.call("POST", "profiles", {"name": " ../Red "}) == ["../red"]
    assert robot.send("POST", "/api/profiles", {"name": "../red"})[0] == 409
    assert robot.call("POST", "profiles", {"name": "../red", "replace": True}) == ["../red"]
    assert robot.call("DELETE", "profiles?name=../red") == []
    assert robot.send("DELETE", "/api/profiles?name=../red")[0] == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("jobs", b"{", 400, "Invalid JSON"),
        ("jobs", {"kind": "fly"}, 400, "follow"),
        ("jobs", {"kind": "follow", "trackid": 1}, 400, "trackid"),
        ("jobs", {"kind": "follow", "label": " "}, 400, "label"),
        ("jobs", {"kind": "follow", "label": "a", "position_m": [1, 0]}, 400, "one way"),
        ("jobs", b'{"kind": "follow", "position_m": [NaN, 0]}', 400, "position_m"),
        ("jobs", {"kind": "follow", "track_id": 999}, 409, "no longer in sight"),
        ("jobs", b" " * 300_000, 413, "bytes"),
        ("keep", {"gap_m": 0.0}, 400, "gap_m"),
        ("jobs/none/heartbeat", None, 404, "no such job"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_names_its_fault_and_moves_nothing(robot, path, body, status, words):
    answer = robot.send("POST", f"/api/{path}", body)
    assert answer[0] == status and words in answer[1]["error"]
    assert robot.tick().orders == ()


NUMBERS = st.floats() | st.integers()
VALUES = st.none() | st.booleans() | NUMBERS | st.text() | st.lists(NUMBERS, min_size=2, max_size=4)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(
    kind=st.sampled_from(["follow", "find", "carry"]),
    name=st.sampled_from(["label", "track_id", "box", "position_m", "goal_m", "place", "seen_tick"]),
    value=VALUES,
)
def test_no_request_breaks_a_tick_or_the_server(robot, kind, name, value):
    assert robot.send("POST", "/api/jobs", {"kind": kind, name: value})[0] in (201, 400, 409)
    robot.tick()
    assert robot.call("GET", "view")["tick"] > 6


def test_a_frozen_sensor_is_not_shown(robot):
    frozen = replace(robot.observation.colour, stamp_s=robot.observation.time_s)
    scan = replace(robot.observation.scan, stamp_s=robot.observation.time_s)
    assert picture(robot).shape == (480, 640, 3)
    robot.page.feed(replace(robot.observation, time_s=9.0, colour=frozen, scan=scan), robot.decision)
    assert robot.send("GET", "/api/picture")[0] == 404
    view = robot.call("GET", "view")
    assert (view["picture"], view["hits_m"]) == (None, [])


def test_nobody_in_a_privacy_zone_is_shown(robot):
    view = robot.call("GET", "view")
    resident, visitor = (min(view["people"], key=lambda p, y=y_m: abs(p["y_m"] - y)) for y_m in (0, -2))
    cells = np.zeros((100, 140), np.int8)
    cells[5:16, 58:70] = OCCUPIED  # Round the visitor on the right.
    robot.companion.use_maps(ignore=Grid(cells, 0.1))
    robot.tick()

    def blanked(person):
        x, y, w, h = map(round, view["boxes"][str(person["track_id"])])
        return (np.abs(picture(robot)[y : y + h, x : x + w].astype(int) - BLANK).max(axis=2) < 6).mean()

    assert blanked(visitor) == 1 and blanked(resident) < 0.1
    now = robot.call("GET", "view")
    places_m = np.array([*now["hits_m"], *([person["x_m"], person["y_m"]] for person in now["people"])])
    assert np.hypot(*(places_m - (visitor["x_m"], visitor["y_m"])).T).min() > 0.4
    newer = replace(robot.observation.colour, stamp_s=0.8)
    robot.page.feed(replace(robot.observation, time_s=0.8, odometry=None, colour=newer), robot.decision)
    assert blanked(resident) == 1 and robot.call("GET", "view")["hits_m"] == []


def test_a_search_is_started_heard_and_answered(robot):
    token = Tokens(robot.config.page.tokens_folder).add("intercom")
    job = "jobs/" + robot.call("POST", "jobs", {"kind": "find"}, token=token)["id"]
    robot.world._leave_alone(np.array([[4.5, 3.0]]))
    for _ in range(600):
        if robot.tick().reason == "waiting_for_answer":
            break
    arrived = robot.call("GET", f"{job}?after=0&wait_s=50")
    assert (arrived["status"], arrived["events"][-1]["kind"]) == ("running", "arrived")
    robot.call("POST", f"{job}/answer", {"label": "red"})
    robot.tick(2)
    found = robot.call("GET", job)
    assert (found["outcome"], found["search"]["finding"]["who"]) == ("found", "red")
    assert "Living room" in found["explanation"]
    robot.call("POST", "stop")
    assert robot.send("POST", f"/api/{job}/answer")[0] == 409


@pytest.mark.slow
def test_a_search_from_the_page_needs_the_heartbeat_and_keeps_who_did_not_answer(robot):
    job = "jobs/" + robot.call("POST", "jobs", {"kind": "find", "return_to_start": True})["id"]
    robot.world._leave_alone(np.array([[3.0, 3.0]]))
    for _ in range(600):
        if robot.tick().search.finding:
            break
    robot.now_s += 2
    assert is_stopped(robot.tick(2))
    ended = robot.call("GET", job)
    assert ended["outcome"] == "no_heartbeat"
    truth_m = robot.world.pose.to_parent(robot.world.resident_m)
    assert ended["search"]["finding"]["place_m"] == pytest.approx(truth_m, abs=0.5)


def test_places_and_zones_are_marked_and_carrying_can_name_a_place(robot):
    before, square = robot.call("GET", "map"), [[5, 7], [7, 7], [7, 9], [5, 9]]
    assert sum(before["heat"]["chances"]) == pytest.approx(1, abs=0.01)
    assert "url" not in robot.call("GET", f"map?has_image={before['image']['key']}")["image"]
    after = robot.call("PATCH", "map", {"places": {"Door": [3.4, 4]}, "private": [square]})
    assert (after["places"], after["private"], after["no_go"]) == ({"Door": [3.4, 4]}, [square], [])
    assert after["image"]["url"] != before["image"]["url"]
    assert robot.send("PATCH", "/api/map", {"private": [square[:2]]})[0] == 400
    assert robot.call("GET", "map")["private"] == [square]
    assert "Door" in robot.send("POST", "/api/jobs", {"kind": "carry", "place": "Attic"})[1]["error"]
    robot.call("POST", "jobs", {"kind": "carry", "place": "Door"})
    assert robot.tick().orders[-1].arguments["goal_m"] == pytest.approx((2, 1), abs=0.01)
    assert len(robot.call("GET", "view")["load"]) == 2
    assert robot.send("PATCH", "/api/map", {"private": []})[0] == 409
    robot.now_s += 2
    assert is_stopped(robot.tick(2))


def test_without_a_map_finding_is_refused_with_the_cause(robot):
    robot.companion.use_maps()
    assert "needs a map" in robot.send("POST", "/api/jobs", {"kind": "find"})[1]["error"]
    assert robot.send("GET", "/api/map")[0] == 409


def test_the_docs_list_every_route_and_their_example_runs(robot):
    docs = Path(__file__).parents[1] / "docs"
    routes = {f"{method} {route.path}" for route in robot.page._api.app.routes for method in route.methods}
    listed = set(re.findall(r"^\| `([A-Z]+ /\S+)`", (docs / "http-api.md").read_text(), re.MULTILINE))
    assert listed == {route for route in routes if "/api/" in route and "HEAD" not in route}
    exec(re.search(r"```python\n(.*?)```", (docs / "page.md").read_text(), re.DOTALL)[1], names := {})
    assert names["decision"].mode == "idle"
