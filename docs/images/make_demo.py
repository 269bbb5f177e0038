"""Writes demo.gif beside this file: the real companion follows someone through the demo's flat."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from heeler import Companion, Config, Pose
from heeler.io.canvas import FLOOR, ROBOT, WALL, Canvas
from heeler.sim.demo import flat
from heeler.sim.demo.camera import DrawnCamera
from heeler.sim.demo.figure import LOOKS
from heeler.sim.episode import BOXED_S
from heeler.sim.scene import Scene
from heeler.sim.walkers import Pause
from heeler.sim.world import World

ROUTES_M = [
    [
        (3.2, 3.0),
        (6.2, 2.9),
        (8.2, 4.0),
        (10.0, 4.6),
        (10.2, 7.0),
        (9.0, 7.2),
        (8.9, 7.5),
        (9.6, 8.8),
        (11.0, 8.9),
    ],
    [(8.6, 1.4), (6.0, 1.7), (3.2, 1.7), (1.2, 1.6)],
    [(12.4, 8.2), (12.4, 8.2)],
]
PACES_MPS, DURATION_S = np.array([0.9, 0.75, 0.6]), 15.5
PAUSES = Pause(person=0, point=0, duration_s=1.0), Pause(person=0, point=6, duration_s=1.6)
HURRIES_S, HURRY_MPS = (4.5, 10.5), 1.7  # So that the target gets round a corner unseen.
HEIGHT_PX, BAR_PX, SMOOTHING = 300, 40, 2
HELD, MISSED = (90, 170, 40), (20, 140, 235)
FONT = ImageFont.load_default(17)


def run():
    routes_m = [np.array(route_m) for route_m in ROUTES_M]
    scene = Scene(flat.floor_plan(), flat.START, routes_m, PACES_MPS, DURATION_S, pauses=PAUSES)
    world, camera = World(scene, Config().robot, seed=0), DrawnCamera(np.random.default_rng(0))
    camera.film(world)
    companion = Companion(detector=camera)
    companion.follow()
    for observation, decision in world.run(companion.step):
        is_hurrying = HURRIES_S[0] < world.time_s < HURRIES_S[1]
        world.walkers.speeds_mps[0] = HURRY_MPS if is_hurrying else PACES_MPS[0]
        yield world.base.pose, world.people_m, observation.colour.pixels.copy(), decision
    assert not world.contact()


def through_the_camera(pixels, decision):
    if (target := decision.target) and target.box and target.unseen_s < BOXED_S:
        cv2.rectangle(pixels, [round(value) for value in target.box], HELD, 6)
    return cv2.resize(pixels, (HEIGHT_PX * 4 // 3, HEIGHT_PX), interpolation=cv2.INTER_AREA)


def from_above(pose, people_m, decision, trail_m):
    px_per_m = SMOOTHING * HEIGHT_PX / flat.SIZE_M[1]
    colours = np.array([FLOOR, WALL, *(colour for *_, colour in flat.FURNITURE)], np.uint8)
    scale = px_per_m * flat.CELL_M
    floor = cv2.resize(colours[flat.solids()[::-1]], None, None, scale, scale, cv2.INTER_NEAREST)
    canvas = Canvas(floor, Pose(), px_per_m)
    canvas.line(trail_m, (225, 195, 160), 4)
    if decision.plan:
        canvas.line(pose.to_parent(np.array(decision.plan.path_m)), ROBOT, 4)
    for place_m, (top, *_) in zip(people_m, LOOKS, strict=True):
        canvas.disc(place_m, 0.24, top)
    if target := decision.target:
        canvas.disc(pose.to_parent(np.array([target.x_m, target.y_m])), 0.42, colour_of(decision), 5)
    canvas.robot(pose, Config().robot.footprint)
    return cv2.resize(floor, None, None, 1 / SMOOTHING, 1 / SMOOTHING, cv2.INTER_AREA)


def colour_of(decision):
    return HELD if decision.target_state == "tracking" else MISSED


def captioned(pixels, decision):
    pixels = cv2.copyMakeBorder(pixels, 0, BAR_PX, 0, 0, cv2.BORDER_CONSTANT, value=WALL)
    image, middle_px = Image.fromarray(pixels[..., ::-1]), HEIGHT_PX + BAR_PX // 2
    pen = ImageDraw.Draw(image)
    pen.ellipse((13, middle_px - 7, 27, middle_px + 7), colour_of(decision)[::-1])
    pen.text((38, middle_px), decision.reason.explanation, "white", FONT, "lm")
    pen.text((image.width - 14, middle_px), "Simulated", "silver", FONT, "rm")
    return image


def main():
    frames, trail_m = [], []
    for tick, (pose, people_m, pixels, decision) in enumerate(run()):
        trail_m.append(pose[:2])
        if tick % 2:
            panels = through_the_camera(pixels, decision), from_above(pose, people_m, decision, trail_m)
            frames.append(captioned(np.hstack(panels), decision))
            print(f"{tick / 10:4.1f} s  {decision.target_state:9}{decision.reason}")
    # One palette for all frames lets the file keep only what changes.
    palette = Image.fromarray(np.vstack(frames[::4])).quantize(96, Image.Quantize.FASTOCTREE, kmeans=2)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations_ms = [120] * len(rest) + [1200]
    path = Path(__file__).with_name("demo.gif")
    first.save(path, save_all=True, append_images=rest, duration=durations_ms, loop=0)


if __name__ == "__main__":
    main()
