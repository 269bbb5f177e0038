"""Drawn people on a textured ground, and a detector that knows where they are."""

from dataclasses import dataclass

import cv2
import numpy as np

from heeler import Config, Detections, Tracker
from heeler.core import boxes

RED, GREEN, BLUE, DARK = (40, 40, 190), (50, 160, 50), (170, 80, 40), (45, 40, 40)
GROUND = cv2.resize(
    np.random.default_rng(0).integers(110, 170, (30, 150, 1), np.uint8).repeat(3, 2), (2400, 480)
)
WEAVE = cv2.resize(np.random.default_rng(1).uniform(0.7, 1.2, (24, 9)), (90, 240))[..., None]


@dataclass(frozen=True)
class Actor:
    x_px: float
    shirt: tuple = RED
    height_px: int = 200
    hat: tuple | None = None
    is_detected: bool = True

    @property
    def box(self):
        """Heads are level with the camera, so whoever is nearer reaches lower."""
        width_px = round(0.36 * self.height_px)
        return np.array([round(self.x_px - width_px / 2), 120, width_px, self.height_px], dtype=float)


class Stage:
    def __init__(self, fps=15, **settings):
        self.fps, self.time_s = fps, 0.0
        self.tracker = Tracker(Config(tracker=settings), detector=self)

    def detect(self, image, region=None):
        region = np.array(region or (0, 0, 640, 480), dtype=float)
        nearest_first = sorted(self.actors, key=lambda actor: -actor.height_px)
        found = [
            boxes.intersect(actor.box, region)
            for index, actor in enumerate(nearest_first)
            if actor.is_detected
            and boxes.share_inside(actor.box, region) > 0.3
            and all(boxes.share_inside(actor.box, nearer.box) < 0.5 for nearer in nearest_first[:index])
        ]
        return Detections(np.array(found).reshape(-1, 4), np.full(len(found), 0.8))

    def draw(self, actors, gain=1.0, pan_px=0):
        self.actors, image = actors, GROUND[:, 600 + pan_px : 1500 + pan_px].copy()
        for actor in sorted(actors, key=lambda actor: actor.height_px):
            x, y, w, h = actor.box.astype(int)
            rows = [actor.hat or (120, 150, 200)] * 30 + [actor.shirt] * 95 + [(110, 70, 50)] * 115
            image[y : y + h, x + 130 : x + 130 + w] = cv2.resize(
                np.array(rows)[:, None] * WEAVE, (w, h)
            ).clip(0, 255)
        return cv2.convertScaleAbs(image[:, 130:770], alpha=gain)

    def lock(self, *actors):
        return self.tracker.lock(self.draw(actors), self.time_s, tuple(actors[0].box))

    def play(self, seconds, cast, gain=1.0, pan_px=lambda share: 0):
        """`cast` gives the actors for a share of the time. Returns each sight with the first actor's box."""
        sights, frames = [], round(seconds * self.fps)
        for frame in range(1, frames + 1):
            self.time_s += 1 / self.fps
            actors = cast(frame / frames)
            sight = self.tracker.update(self.draw(actors, gain, pan_px(frame / frames)), self.time_s)
            sights.append((sight, actors[0].box if actors else None))
        return sights


def is_on_target(sight, box):
    return sight.box is not None and boxes.iou(np.array(sight.box), box) > 0.6
