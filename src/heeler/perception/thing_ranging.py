"""Ranging a cart or a robot, which unlike a person may be wider than tall and lower than the camera."""

import math

import numpy as np

from heeler.core.boxes import Box
from heeler.core.observation import Sighting
from heeler.perception.box3d import SKIN_TO_CENTRE_M
from heeler.perception.ranging import ANGLE_ERROR_RAD, EDGE_SHARE, TILT_ERROR_RAD, Guess, Ranger, join_guesses

# Seen from the side, a long thing looks deeper than it is. Taking it for nearer is the safe mistake.
DEEPEST_GUESS_M = 0.6
HEIGHTS = (0.4, 1.7)  # Of the height that was given: what a box may hold and still be the thing.
LEAST_RISE_M = 0.15  # A top nearer the camera's own height says nothing of the range.
CUT_OFF_SHARE = 0.7


class ThingRanger(Ranger):
    """A place is the thing's middle, which lies half its width behind the side that shows."""

    def locate(self, box: Box) -> Sighting:
        """At NaN if nothing tells the range: no depth, no height of the camera and no size."""
        _, _, left, right = self._rays(box)
        bearing_rad = math.atan2(left[1] + right[1], left[0] + right[0])
        if body := self.body(box):
            side_m = math.dist(body[:2], self._camera.mount.pose[:2]) - SKIN_TO_CENTRE_M
            range_m = side_m + self._depth_m(box, side_m) / 2
            return self._sighting(range_m, bearing_rad, 0.1 + 0.02 * range_m, box=box)
        if not (guesses := self._side_guesses(box)):
            return Sighting(math.nan, math.nan)
        side_m, spread_m = join_guesses(guesses)
        return self._sighting(side_m + self._depth_m(box, side_m) / 2, bearing_rad, spread_m, box=box)

    def could_be_target(self, box: Box) -> bool:
        height_m, (top, foot, _, _) = self._config.perception.target_height_m, self._rays(box)
        if height_m is None or not (self._camera.knows_floor and self._shows(box)[0]):
            return True
        eye_m = self._camera.mount.z_m
        if side_m := self.depth_range_m(box):
            ranges_m = [side_m]
        elif self._shows(box)[1]:
            ranges_m = [eye_m / max(error - foot[2], 1e-6) for error in (TILT_ERROR_RAD, -TILT_ERROR_RAD)]
        else:
            return True
        tops_m = [eye_m + top[2] * (r + far * self._depth_m(box, r)) for r in ranges_m for far in (0, 1)]
        return bool(min(tops_m) <= HEIGHTS[1] * height_m and max(tops_m) >= HEIGHTS[0] * height_m)

    def _depth_m(self, box: Box, side_m: float) -> float:
        _, _, left, right = self._rays(box)
        seen_m = side_m * math.dist(left[:2], right[:2])
        return self._config.perception.target_width_m or min(seen_m, DEEPEST_GUESS_M)

    def _side_guesses(self, box: Box) -> list[Guess]:
        """Of the range to the near side, by whichever of foot, height, top and width show."""
        (top, foot, left, right), (has_top, has_foot) = self._rays(box), self._shows(box)
        perception, camera = self._config.perception, self._camera
        height_m, width_m = perception.target_height_m, perception.target_width_m
        eye_m, guesses = camera.mount.z_m * camera.knows_floor, []
        to_foot_m = -eye_m / foot[2] if eye_m and foot[2] < 0 else None
        if to_foot_m and has_foot:
            guesses.append(Guess(to_foot_m, math.hypot(ANGLE_ERROR_RAD / foot[2], 0.03)))
        if height_m and has_top:
            rise_m, extent = height_m - eye_m, max(top[2] - foot[2], 1e-3)
            # From above, the box's top is the thing's far rim.
            rim_m = self._depth_m(box, to_foot_m or height_m / extent) * (rise_m < 0)
            if has_foot:
                guesses.append(Guess(_range_of_extent_m(extent, height_m, eye_m, rim_m), 0.12))
            elif eye_m and abs(rise_m) > LEAST_RISE_M and rise_m * top[2] > 0:
                error = math.hypot(ANGLE_ERROR_RAD / top[2], 0.08 * height_m / rise_m)
                guesses.append(Guess(max(rise_m / top[2] - rim_m, 0.1), error))
        x, _, w, _ = box
        if width_m and x / camera.width_px > EDGE_SHARE and (x + w) / camera.width_px < 1 - EDGE_SHARE:
            guesses.append(Guess(width_m / max(math.dist(left[:2], right[:2]), 1e-3), 0.3))
        if to_foot_m and not has_foot:  # It is nearer than the floor at the picture's lower edge.
            nearer = [guess._replace(range_m=min(guess.range_m, to_foot_m)) for guess in guesses]
            return nearer or [Guess(CUT_OFF_SHARE * to_foot_m, 0.3)]
        return guesses


def _range_of_extent_m(extent: float, height_m: float, eye_m: float, rim_m: float) -> float:
    """Solves extent = eye / range + (height - eye) / (range + rim), where the extent is a change of slope."""
    return float(np.roots([extent, extent * rim_m - height_m, -eye_m * rim_m]).real.max())
