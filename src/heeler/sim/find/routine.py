"""A resident's days: a favourite seat for each part of a weekday and of a weekend, and weeks of history."""

import math
from datetime import datetime, timedelta

import numpy as np

from heeler.behaviours.find.occurrence_map import BIN_S, WHOLE_VISIT_S, Habits, When
from heeler.core.kinematics import Pose
from heeler.sim.find.flat import Flat, Seat

FIRST_DAY = datetime(2027, 3, 1)
HISTORY_DAYS = 28
PARTS_H = (7, 9, 12, 14, 18, 20, 23)  # Each part of the day runs from one hour to the next.
FAVOURITE_SHARES = (0.6, 0.25)  # The rest falls evenly to every usual seat.
UNUSUAL_SHARE = 0.2
NOTICED_SHARE = 0.25  # Of the half hours, in which the robot saw where they were.
LEAST_SEATS = 4
ELBOW_ROOM_M = 0.27
ODD_PLACES = 30


class Routine:
    def __init__(self, flat: Flat, rng: np.random.Generator) -> None:
        self._flat = flat
        self._usual = [seat for seat in flat.seats if seat.posture != "lying"]
        self._usual += [self.unusual(rng) for _ in range(LEAST_SEATS - len(self._usual))]
        count = len(self._usual)
        self._shares = np.full((2, len(PARTS_H) - 1, count), (1 - sum(FAVOURITE_SHARES)) / count)
        for shares in self._shares.reshape(-1, count):
            shares[rng.choice(count, len(FAVOURITE_SHARES), replace=False)] += FAVOURITE_SHARES

    def usual(self, moment: datetime, rng: np.random.Generator) -> Seat:
        shares = self._shares[int(moment.weekday() >= 5), np.searchsorted(PARTS_H, moment.hour, "right") - 1]
        return self._usual[rng.choice(len(shares), p=shares)]

    def unusual(self, rng: np.random.Generator) -> Seat:
        """Anywhere on the floor, standing or on a stool."""
        x_m, y_m = self._flat.anywhere_m(rng, ELBOW_ROOM_M)
        pose = Pose(x_m, y_m, rng.uniform(-math.pi, math.pi))
        return Seat(pose, "standing" if rng.random() < 0.5 else "sitting")

    def lying(self, rng: np.random.Generator) -> Seat:
        """On a bed or sofa, or as often on the floor."""
        beds = [seat for seat in self._flat.seats if seat.posture == "lying"]
        if beds and rng.random() < 0.5:
            return beds[rng.integers(len(beds))]
        return self.unusual(rng)._replace(posture="lying")

    def history(self, rng: np.random.Generator) -> Habits:
        """What the robot would have noted over the weeks before."""
        habits, odd_places = Habits(), [self.unusual(rng) for _ in range(ODD_PLACES)]
        for step in np.flatnonzero(rng.random(round(HISTORY_DAYS * 86_400 / BIN_S)) < NOTICED_SHARE).tolist():
            moment = FIRST_DAY + timedelta(seconds=step * BIN_S)
            if PARTS_H[0] <= moment.hour < PARTS_H[-1]:
                is_odd = rng.random() < UNUSUAL_SHARE
                seat = odd_places[rng.integers(ODD_PLACES)] if is_odd else self.usual(moment, rng)
                habits.note(rng.normal(seat.pose.position_m, 0.1), When.of(moment), WHOLE_VISIT_S)
        return habits


def draw_moment(rng: np.random.Generator) -> datetime:
    """In the waking hours of the week after the history."""
    days, hours = HISTORY_DAYS + int(rng.integers(7)), rng.uniform(PARTS_H[0], PARTS_H[-1] - 0.1)
    return FIRST_DAY + timedelta(days=days, seconds=round(3600 * hours))
