"""Time, memory and busy threads of each feature through each interface, from small inputs to large ones.

python benchmarks/sizes.py [PART ...] [--longest-s 3600]

Each case is a process of its own, with no thread limit in its environment. It needs Linux and no data. The
part `ros` needs a sourced ROS 2, and is not run unless named. Times are CPU time unless they say otherwise.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

HEELER = Path(sys.executable).parent / "heeler"
BUSY_SHARE = 0.05  # Of a process's CPU time. A thread that takes less is not counted.
PICTURES_PX = ((320, 240), (640, 480), (1920, 1080), (3840, 2160))
FLOORS_M = {"flat": (12, 9), "depot": (40, 27), "warehouse": (120, 90), "large warehouse": (300, 200)}
WORKLOADS = {
    **{f"{w} x {h} with depth": {"picture_px": (w, h), "has_depth": True} for w, h in PICTURES_PX},
    **{f"{beams} beams": {"beams": beams} for beams in (180, 3000)},
    **{f"{people} people": {"crowd": people} for people in (1, 10, 100)},
    "100 people, 3000 beams": {"crowd": 100, "beams": 3000},
    **{f"find, {w} x {h}": {"job": "find", "picture_px": (w, h)} for w, h in PICTURES_PX[::3]},
    **{f"{job}, 3000 beams": {"job": job, "beams": 3000} for job in ("find", "carry")},
    "carry, 180 beams": {"job": "carry", "beams": 180},
}
SERVED = ("320 x 240 with depth", "3840 x 2160 with depth", "180 beams", "100 people, 3000 beams")


class Watched:
    """A process, with its peak memory and the CPU time of each of its threads."""

    def __init__(self, *command, folder=None, **pipes):
        env = {name: value for name, value in os.environ.items() if "THREADS" not in name}
        self.began_s, self._threads_s = time.perf_counter(), {}
        self.process = subprocess.Popen(list(map(str, command)), cwd=folder, env=env, text=True, **pipes)

    def look(self):
        with suppress(psutil.Error):
            threads = psutil.Process(self.process.pid).threads()
            self._threads_s |= {each.id: each.user_time + each.system_time for each in threads}

    def finish(self):
        while not (ended := os.wait4(self.process.pid, os.WNOHANG))[0]:
            self.look()
            time.sleep(0.01 + 0.01 * (time.perf_counter() - self.began_s))
        _, self.process.returncode, usage = ended
        cpu_s = usage.ru_utime + usage.ru_stime
        busy = sum(each_s > BUSY_SHARE * cpu_s for each_s in self._threads_s.values())
        return {"cpu_s": cpu_s, "peak_mb": round(usage.ru_maxrss * 1.024e-3), "busy_threads": max(busy, 1)}


def show(title, figures):
    cells = (
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in figures.items()
    )
    print(f"{title:44}" + ", ".join(cells), flush=True)


def measure(title, folder, *command, prints_figures=False):
    with (folder / "out.txt").open("w+") as out, (folder / "err.txt").open("w+") as errors:
        watched = Watched(*command, folder=folder, stdout=out, stderr=errors)
        figures = watched.finish()
    said = (folder / "err.txt").read_text()
    if watched.process.returncode and "Problems:" not in said:  # The doctor fails a bag without a camera.
        sys.exit(f"{title}: {said}")
    if title:
        show(title, (json.loads((folder / "out.txt").read_text()) if prints_figures else {}) | figures)


def apart(title, folder, case, *arguments):
    """Run one of the cases below in a new process."""
    command = sys.executable, Path(__file__).resolve(), "--case", case.__name__, json.dumps(arguments)
    measure(title, folder, *command, prints_figures=True)


def timed(call, *arguments, **options):
    began_s = time.process_time()
    call(*arguments, **options)
    return time.process_time() - began_s


def staged(name, config):
    from heeler import OnnxDetector
    from heeler.sim.workloads import Workload

    return Workload(**WORKLOADS[name]).staged(config, OnnxDetector())


def first_step():
    import numpy as np

    from heeler import ColourImage, Companion, Observation, Odometry, Scan

    companion, picture = Companion(), ColourImage(np.zeros((480, 640, 3), np.uint8))
    companion.follow()
    companion.step(Observation(0.0, Odometry(), Scan(np.full(360, 5.0), 0.0, 0.0175, 8.0), colour=picture))
    return {}


def ticks(name):
    from heeler import Companion, Config, OnnxDetector
    from heeler.doctor.bench import time_workload
    from heeler.sim.workloads import Workload

    def build(config, detector):
        return Companion(config, detector=detector)

    timing = time_workload(Workload(**WORKLOADS[name]), Config(), OnnxDetector(), build, time.process_time)
    worst = max(timing.stages_s, key=timing.stages_s.get)
    figures_s = {"usual": timing.usual_s, "slow": timing.slow_s, "longest": timing.longest_s}
    return {
        f"{key}_ms": 1e3 * each_s for key, each_s in (figures_s | {worst: timing.stages_s[worst]}).items()
    }


def page_view(name):
    """The server's cost of each view that a phone asks for."""
    from urllib.request import urlopen

    from heeler import Companion, Config
    from heeler.web.page import Page

    stage, costs_s = staged(name, Config()), []
    stage.begin(companion := Companion(detector=stage.detector))
    with Page(companion, port=0) as page:
        for _ in range(30):
            stage.drive(decision := companion.step(observation := stage.observe()))
            page.feed(observation, decision)
            others_s = time.process_time() - time.thread_time()
            size = len(urlopen(page.urls[0].replace("/?", "/api/view?")).read())
            costs_s.append(time.process_time() - time.thread_time() - others_s)
    return {"view_ms": 1e3 * sorted(costs_s)[15], "view_kb": size // 1000}


def write_map(width_m, length_m):
    """Rows of racks, with a cross aisle every 12 m."""
    import cv2
    import numpy as np

    ys_m, xs_m = np.ogrid[:length_m:0.05, :width_m:0.05]
    is_rack = (xs_m % 12 > 3) & (xs_m < width_m - 3) & (ys_m % 4 > 2.8) & (ys_m < length_m - 2)
    cv2.imwrite("map.png", np.pad(np.where(is_rack, np.uint8(0), np.uint8(254)), 2))
    Path("map.yaml").write_text("image: map.png\nresolution: 0.05\norigin: [0, 0, 0]\n")
    return {}


def search():
    import numpy as np

    from heeler import Companion, Observation, Odometry, Pose, Twist, load_map
    from heeler.sim.lidar import Lidar
    from heeler.web.home import HomeView

    companion, grid, rng = Companion(), load_map("map.yaml"), np.random.default_rng(0)
    figures = {"use_maps_s": timed(companion.use_maps, grid, memory={})}
    figures["mark_s"] = timed(companion.mark, private=[[(6, 6), (8, 6), (8, 8)]])
    figures["page_map_s"] = timed(lambda: HomeView().describe(companion.survey(), None))
    companion.find()
    pose, command, costs_s, moved_s = Pose(1.5, 1.5), Twist(), [], None
    for tick in range(200):
        scan = Lidar().scan(pose, grid, np.empty((0, 2)), rng)
        seen = Observation(0.1 * tick, Odometry(*pose, *command), scan, [], map_from_odom=Pose())
        began_s, decision = time.process_time(), companion.step(seen)
        costs_s.append(time.process_time() - began_s)
        pose = pose.moved(command := Twist(decision.linear_mps, decision.angular_radps), 0.1)
        moved_s = seen.time_s if moved_s is None and any(command) else moved_s
    ticks_ms = {"usual_ms": 1e3 * np.median(costs_s), "longest_ms": 1e3 * max(costs_s)}
    return figures | ticks_ms | {"sets_off_after_s": moved_s}


def record(name, duration_s, path):
    """Ten ticks a second, of one simulated second over and over, as fast as the recorder takes them."""
    from heeler import Companion, Config
    from heeler.io.recording.writer import TickWriter

    config = Config()
    stage, second, count = staged(name, config), [], round(10 * duration_s)
    companion = Companion(detector=stage.detector)
    for _ in range(2 if stage.observe().colours else 10):
        second.append((observation := stage.observe(), companion.step(observation)))
    before_mb, began_s = psutil.Process().memory_info().rss / 1e6, time.process_time()
    with Path(path).open("wb") as file:
        writer = TickWriter(file, config.camera, {"settings": config.model_dump_json()}, {})
        for tick, (observation, decision) in zip(range(count), cycle(second)):
            writer.write(replace(observation, time_s=1 + tick / 10), replace(decision, people=()), {})
            if tick % 5 == 4:
                writer.flush()
        grown_mb = psutil.Process().memory_info().rss / 1e6 - before_mb
        writer.finish()
    return {"tick_ms": 1e3 * (time.process_time() - began_s) / count, "grown_mb": round(grown_mb)}


def write_video(name):
    from heeler import Config
    from heeler.io.video import video_writer

    stage = staged(name, Config())
    with video_writer(Path("walk.mp4"), 10) as write:
        for _ in range(50):
            write(stage.observe().colours[0].pixels)
    return {}


def play_robot(name):
    """Publishes a standing robot's readings, starts `heeler run` beside it, and has it follow."""
    import signal

    from heeler import Config
    from heeler.ros.drivers import UNSTAMPED
    from heeler.ros.session import message_class, open_session
    from heeler.ros.simulated import Robot

    seen, reports, ready_s = staged(name, Config()).observe(), [], math.inf
    with open_session("robot") as session, Path("node.txt").open("w+") as log:
        robot, node = Robot(session, Config()), session.node
        node.create_subscription(message_class(UNSTAMPED), "cmd_vel", lambda _: None, 1)
        diagnostics = message_class("diagnostic_msgs/msg/DiagnosticArray")
        node.create_subscription(diagnostics, "/diagnostics", lambda each: reports.append(each), 1)
        follow = node.create_client(trigger := message_class("std_srvs/srv/Trigger"), "heeler/follow")
        heeler = Watched(HEELER, "run", "--port", 0, "--config", "robot.toml", stderr=log)
        while (now_s := time.perf_counter() - heeler.began_s) < min(ready_s + 8, 120):
            robot.show(replace(seen, time_s=session.now_s, force=None))
            session.wait(heeler.began_s + now_s + 0.1 - time.perf_counter())
            heeler.look()
            if ready_s == math.inf and "Ready" in Path(log.name).read_text():
                ready_s = time.perf_counter() - heeler.began_s
            elif ready_s + 1 < now_s < ready_s + 1.5:
                follow.call_async(trigger.Request())
        heeler.process.send_signal(signal.SIGINT)
        figures = {f"node_{key}": value for key, value in heeler.finish().items()}
    values = {each.key: each.value for each in reports[-1].status[0].values}
    return {"ready_wall_s": ready_s, "tick_wall_ms": values["median_tick_ms"]} | figures


def commands_of(group, words=()):
    yield words
    for name, command in getattr(group, "commands", {}).items():
        yield from commands_of(command, (*words, name))


def start(folder, options):
    import typer

    from heeler.cli.main import app

    def help_s(words):
        began_s = time.perf_counter()
        subprocess.run([HEELER, *words, "--help"], check=True, capture_output=True)
        return time.perf_counter() - began_s

    times_s = [min(help_s(words) for _ in range(3)) for words in commands_of(typer.main.get_command(app))]
    show(f"--help, of {len(times_s)} commands", {"slowest_wall_s": max(times_s)})
    apart(None, folder, first_step)
    apart("Companion() and a first step", folder, first_step)


def api(folder, options):
    for name in WORKLOADS:
        apart(f"step, {name}", folder, ticks, name)


def page(folder, options):
    for name in SERVED:
        apart(f"page, {name}", folder, page_view, name)


def maps(folder, options):
    for name, size_m in FLOORS_M.items():
        apart(None, folder, write_map, *size_m)
        apart("find, {} of {} x {} m".format(name, *size_m), folder, search)
        if name in ("flat", "warehouse"):
            for command in ("find plot --out plot.png --start 1.5,1.5", "sim hall", "sim carry", "sim find"):
                title = f"heeler {command.partition(' --')[0]}, {name}"
                measure(
                    title, folder, HEELER, *command.split(), "--map", "map.yaml", "--config", "robot.toml"
                )


def recordings(folder, options):
    lengths = [("180 beams", each_s) for each_s in (10, options.longest_s / 10, options.longest_s)]
    for name, duration_s in [*lengths, (SERVED[0], 10), (SERVED[1], 4)]:
        what = f"{duration_s:g} s, {name}"
        apart(f"record, {what}", folder, record, name, duration_s, "run.mcap")
        measure(f"heeler replay, {what}", folder, HEELER, "replay", "run.mcap", "--picture", "run.png")
        measure(f"heeler doctor, {what}", folder, HEELER, "doctor", "run.mcap", "--seconds", duration_s)


def commands(folder, options):
    for name in SERVED[:2]:
        apart(None, folder, write_video, name)
        title = f"heeler track, 50 frames of {name.removesuffix(' with depth')}"
        measure(title, folder, HEELER, "track", "walk.mp4", "--box", "140,60,40,110", "--video", "out.mp4")
    for command in ("bench", "demo --headless", "sim crowd", "carry eval --seeds 0-1 --jobs 1"):
        measure(f"heeler {command}", folder, HEELER, *command.split())


def ros(folder, options):
    for name in ("640 x 480 with depth", *SERVED[1:]):
        apart(f"heeler run, {name}", folder, play_robot, name)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, api, page, maps, recordings, commands, ros)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--longest-s", type=float, default=3600, help="Of the recordings.")
    parser.add_argument("--case", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.case:
        print(json.dumps(globals()[options.case[0]](*json.loads(options.case[1]))))
    else:
        with TemporaryDirectory() as scratch:
            Path(scratch, "robot.toml").write_text(f"[find]\nmemory_folder = '{scratch}/homes'\n")
            for part in options.parts or list(parts)[:-1]:
                parts[part](Path(scratch), options)
