"""The page in headless Chromium. HEELER_SCREENSHOTS names a folder in which to keep what it showed."""

import os
import re
import shutil
from dataclasses import replace
from threading import Event, Thread

import numpy as np
import pytest
from conftest import absent
from phones import Served
from playwright.sync_api import expect, sync_playwright

from heeler import Reason

SIZES = {"phone": (390, 780), "small": (320, 568), "sideways": (780, 360), "desktop": (1366, 768)}
QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        absent("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET.split())


@pytest.fixture
def robot(tmp_path):
    """It ticks by itself, but its heartbeat's clock stands still."""
    robot, ended = Served(tmp_path), Event()
    robot.is_ticking = True

    def run():
        while not ended.wait(0.1):
            robot.tick(robot.is_ticking)

    (thread := Thread(target=run)).start()
    yield robot
    ended.set()
    thread.join()
    robot.page.close()


@pytest.fixture
def visit(browser, robot, request):
    tabs, errors = [], []

    def visit(size="phone"):
        width, height = SIZES[size]
        tab = browser.new_page(viewport={"width": width, "height": height}, has_touch=size != "desktop")
        tab.set_default_timeout(60_000)
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("dialog", lambda dialog: errors.append(dialog) or dialog.dismiss())
        tab.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        tab.goto(robot.page.urls[0])
        tab.wait_for_selector("body.live")
        tabs.append(tab)
        return tab

    yield visit
    for tab in tabs:
        if folder := os.environ.get("HEELER_SCREENSHOTS"):
            tab.screenshot(path=f"{folder}/{request.node.name}.png")
        tab.context.close()
    assert errors == []


def says(tab, words):
    expect(tab.locator("#status")).to_contain_text(words)


def resident_id(robot):
    return min(robot.decision.people, key=lambda person: abs(person.y_m)).track_id


@pytest.mark.parametrize("size", SIZES)
def test_tap_to_follow_and_stop_is_always_in_reach(visit, robot, size):
    tab, track_id = visit(size), resident_id(robot)
    expect(tab.locator("#picture")).to_have_js_property("naturalWidth", 640)
    tab.locator(f'.box[data-track-id="{track_id}"]').click(force=True)
    says(tab, "Following")
    assert robot.decision.target.track_id == track_id
    tab.get_by_role("button", name="Right", exact=True).scroll_into_view_if_needed()
    expect(tab.locator("#stop")).to_be_in_viewport(ratio=1)
    assert tab.locator("#stop").bounding_box()["height"] >= 56
    assert tab.evaluate(
        "[...document.querySelectorAll('body, main, fieldset')].every(e => e.scrollWidth <= e.clientWidth)"
    )
    tab.click("#stop")
    says(tab, "Standing still")
    assert robot.decision.mode == "idle"


def test_names_stay_text_and_gap_and_side_reach_the_robot(visit, robot):
    tab = visit()
    tab.click("#nearest")
    tab.fill("#save-name", MARKUP)
    tab.click("#save-button")
    expect(tab.locator("#profiles")).to_contain_text(MARKUP, ignore_case=True)
    tab.click("#farther")
    expect(tab.locator("#gap")).to_have_text("1.75 m")
    tab.click("[data-side=left]")
    expect(tab.locator("[data-side=left]")).to_have_attribute("aria-pressed", "true")
    assert (robot.companion.config.follow.gap_m, robot.companion.config.follow.side) == (1.75, "left")
    tab.locator("#profiles button").first.click()
    expect(tab.locator("#headline")).to_contain_text(MARKUP, ignore_case=True)
    assert tab.locator("img").count() == 1


def test_a_phone_that_drops_out_says_so_and_the_robot_stops(visit, robot):
    tab, bystander = visit(), visit("desktop")
    beats = []
    bystander.on("request", lambda request: "heartbeat" in request.url and beats.append(request))
    with tab.expect_request(re.compile("heartbeat")):
        tab.click("#nearest")
    with tab.expect_request(re.compile("heartbeat")):
        tab.reload()
    tab.wait_for_selector("body.live")
    tab.context.set_offline(True)
    says(tab, "Disconnected")
    says(tab, "stops by itself")
    expect(tab.locator("#nearest")).to_be_disabled()
    expect(tab.locator("#stop")).to_be_enabled()
    robot.now_s += 2
    says(bystander, "went silent")
    tab.context.set_offline(False)
    says(tab, "went silent")
    assert robot.decision.mode == "idle" and beats == []


def test_a_stop_that_did_not_get_through_is_sent_again(visit, robot):
    tab = visit()
    robot.companion.follow()  # It needs no heartbeat.
    says(tab, "Following")
    tab.route("**/api/stop", lambda route: route.abort(), times=2)
    tab.click("#stop")
    says(tab, "Standing still")


def test_it_says_why_the_robot_is_not_moving(visit, robot):
    tab = visit()
    robot.page.notice = "Waiting for /scan."
    says(tab, "Waiting for /scan.")
    robot.page.notice, feed = None, robot.page.feed
    for reason in (Reason.STALE_SCAN, Reason.OBSTACLE, Reason.TOO_FAST):
        robot.page.feed = lambda seen, made, reason=reason: feed(
            seen, replace(made, mode="follow", reason=reason)
        )
        says(tab, reason.explanation)
    robot.is_ticking = False
    while "No data" not in tab.inner_text("#headline"):
        robot.now_s += 1
        tab.wait_for_timeout(100)
    expect(tab.locator("#nearest")).to_be_disabled()


def test_without_a_camera_people_are_tapped_from_above(visit, robot):
    feed = robot.page.feed
    robot.page.feed = lambda seen, made: feed(replace(seen, colour=None), made)
    tab = visit()
    expect(tab.locator("#camera")).to_be_hidden()
    size = tab.locator("#canvas").bounding_box()
    ahead_px = robot.world.resident_m[0] * size["height"] / 9
    tab.tap("#canvas", position={"x": size["width"] / 2, "y": 0.62 * size["height"] - ahead_px})
    says(tab, "Following")


def test_the_map_is_marked_with_a_finger(visit, robot):
    tab = visit()
    tab.get_by_role("button", name="Find", exact=True).click()

    def touch(tool, start_m, end_m=None):
        if tool:
            tab.click(f"[data-tool={tool}]")
        expect(tab.locator("#zoom")).to_be_visible()
        frame = tab.locator("#canvas").bounding_box()
        scale = 0.96 * frame["width"] / 14
        middle_px = np.array([frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2])
        start_px, end_px = middle_px + (np.array([start_m, end_m or start_m]) - (7, 5)) * (scale, -scale)
        tab.mouse.move(*start_px)
        tab.mouse.down()
        tab.mouse.move(*end_px, steps=2)
        tab.mouse.up()

    def saved(action):
        with tab.expect_response(lambda response: response.request.method == "PATCH"):
            action()
        expect(tab.locator("#tool-hint")).not_to_contain_text("Saving")
        return robot.companion.survey().marks

    [zone] = saved(lambda: touch("private", (5.2, 9.5), (8, 6.2))).private
    assert np.array(zone)[::2] == pytest.approx(np.array([(5.2, 9.5), (8, 6.2)]), abs=0.2)
    touch("places", (7, 2))
    tab.fill("#place-name", MARKUP)
    assert saved(lambda: tab.press("#place-name", "Enter")).places[MARKUP] == pytest.approx((7, 2), abs=0.2)
    touch("erase", (6.5, 8))
    marks = saved(lambda: touch(None, (6.5, 8)))
    assert marks.private == () and len(marks.places) == 5
    tab.get_by_role("button", name="Carry", exact=True).click()
    tab.locator("#goals").get_by_text(MARKUP).click()
    expect(tab.locator("#headline")).to_have_text(re.compile("Hold still|Carrying|pull"))
    assert tab.locator("img").count() == 1


@pytest.mark.slow
def test_a_search_is_started_and_answered(visit, robot, monkeypatch):
    monkeypatch.setattr(robot.world, "_farther_m", lambda *places: np.array([2.8, 3.0]))
    tab = visit("desktop")
    tab.get_by_role("button", name="Find", exact=True).click()
    tab.click("#find")
    tab.click("#answer")
    expect(tab.locator("#summary")).to_contain_text("Found someone, ")
    assert robot.decision.search.outcome == "found"
