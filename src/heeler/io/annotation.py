"""Draws what the tracker saw on a frame."""

import cv2

from heeler.core.arrays import Pixels
from heeler.core.boxes import Box
from heeler.core.decision import TargetState
from heeler.tracking.visual.tracker import Sight

COLOURS = {
    TargetState.TRACKING: (80, 220, 60),
    TargetState.HIDDEN: (0, 190, 255),
    TargetState.LOST: (70, 70, 255),
}
OTHERS = (200, 200, 200)


def annotate(frame: Pixels, time_s: float, sight: Sight) -> Pixels:
    image, scale = frame.copy(), max(0.7, max(frame.shape) / 640)
    colour = COLOURS.get(sight.state, OTHERS)

    def outline(box: Box, colour: tuple[int, int, int], thickness: float) -> None:
        cv2.rectangle(image, [round(value) for value in box], colour, max(1, round(thickness * scale)))

    for other in sight.others:
        outline(other, OTHERS, 1)
    if sight.box:
        outline(sight.box, colour, 2.5)
    text = f"{time_s:.1f} s  {sight.state}" + (f" {sight.confidence:.2f}" if sight.box else "")
    cv2.rectangle(image, (0, 0, round(215 * scale), round(26 * scale)), (30, 30, 30), -1)
    corner = (round(6 * scale), round(19 * scale))
    cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6 * scale, colour, round(scale), cv2.LINE_AA)
    return image
