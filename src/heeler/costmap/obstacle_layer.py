"""One sensor's hits, kept in the odometry frame, each with the log-odds that something is there."""

import math

import numpy as np
from numba import njit

from heeler.core.arrays import Flags, Floats
from heeler.core.kinematics import Pose
from heeler.core.points import nearest_m
from heeler.sensors.ground import LEAD_IN_M
from heeler.sensors.sweep import PAST_BY_M, VIEW_EDGE, Sweep, flanking_rays, sees_through

SAME_POINT_M = 0.02
SAME_SURFACE_M = 0.15
LOW_M = 0.2  # A thing that is lower shows only against the floor in front of it.
NO_PLACE = 2**62

# Log-odds. A point counts as an obstacle above zero, and is forgotten below the least.
PRIOR_OF_THIN, PRIOR_OF_WIDE, PER_HIT, PER_UNSEEN, PER_PASSED = -1.0, 2.0, 2.5, -0.3, -1.5
LEAST_LOG_ODDS, MOST_LOG_ODDS = -2.5, 4.0
THINNEST_M, RETURNED_SHARE = 0.02, 0.9  # The post that must be noticed, and how often a ray on it returns.
SAME_THING_M, SAME_THING_PER_M = 0.04, 0.02  # How far apart two readings may put one post.

ANCHOR_ROOM_M = 0.12  # So much must be clear all round an anchor, or drift would do away with walls.
ON_LEGS_M = 0.35
LEGS_GONE_M = 0.12  # What the lidar shows nearest is this much farther off than it was.
LEGS_SHOW_M = 1.5  # Farther off, a table's thin legs can hide between a lidar's beams.
X, Y, Z, LOG_ODDS, IS_THIN, IS_ASIDE, TO_LEGS_M, ANCHOR_X, ANCHOR_Y, ANCHOR_Z = range(COLUMNS := 10)


class ObstacleLayer:
    """A hit stays until that same sensor sees through it.

    Another sensor's word will not do: a lidar sees clear through the space under a table top. But what
    stood on something that a lidar saw, as a body does on its legs, goes when that goes.
    """

    def __init__(self, reach_m: float) -> None:
        self._reach_m = reach_m
        self._rows = np.empty((0, COLUMNS))

    @property
    def points_m(self) -> Floats:
        return self._rows[self._rows[:, LOG_ODDS] > 0, :Z]

    @property
    def is_aside(self) -> Flags:
        """Which points lay outside the last sweep, where only turning can show if they have gone."""
        rows = self._rows[self._rows[:, LOG_ODDS] > 0]
        return (rows[:, IS_ASIDE] > 0) & (rows[:, TO_LEGS_M] >= ON_LEGS_M)

    def forget(self, which: Flags) -> None:
        """`which` is a flag for each of `points_m`."""
        self._rows = self._rows[self._rows[:, LOG_ODDS] > 0][~which]

    def update(self, sweep: Sweep, pose: Pose, legs_m: Floats | None = None) -> None:
        """For a sensor that sees heights, `legs_m` is all that the flat lidars remember."""
        new = np.zeros((len(sweep.hits_m), COLUMNS))
        new[:, :Z] = hits_m = pose.to_parent(sweep.hits_m[:, :Z])
        new[:, Z] = sweep.hits_m[:, Z]
        new[:, LOG_ODDS] = np.where(sweep.is_thin, PRIOR_OF_THIN, PRIOR_OF_WIDE)
        new[:, IS_THIN] = sweep.is_thin
        new[:, TO_LEGS_M] = np.inf if legs_m is None else nearest_m(hits_m, legs_m)
        new[:, ANCHOR_X:ANCHOR_Z] = pose.to_parent(sweep.anchors_m[:, :Z])
        new[:, ANCHOR_Z] = sweep.anchors_m[:, Z]
        old = self._rows
        if legs_m is not None:
            has_passed = self._have_passed(sweep, pose, legs_m)
            old[has_passed, LOG_ODDS] += np.where(old[has_passed, IS_THIN], PER_PASSED, -np.inf)
        _corroborate(new, old, np.hypot(*sweep.hits_m[:, :Z].T))
        _refute(old, sweep, pose.to_local(old[:, :Z]))
        self._rows = _merged(np.vstack([new, old]), pose.position_m, self._reach_m)

    def _have_passed(self, sweep: Sweep, pose: Pose, legs_m: Floats) -> Flags:
        """Evidence that someone has gone, for the parts of them that are no longer in view."""
        rows = self._rows
        anchors_m = np.column_stack([pose.to_local(rows[:, ANCHOR_X:ANCHOR_Z]), rows[:, ANCHOR_Z]])
        gone = sees_through(sweep, anchors_m, ANCHOR_ROOM_M)
        is_near = np.hypot(*(rows[:, :Z] - pose.position_m).T) < LEGS_SHOW_M
        on_legs = is_near & (rows[:, TO_LEGS_M] < ON_LEGS_M)
        gone[on_legs] |= nearest_m(rows[on_legs, :Z], legs_m) > rows[on_legs, TO_LEGS_M] + LEGS_GONE_M
        return gone


@njit(cache=True)
def _corroborate(new: Floats, old: Floats, ranges_m: Floats) -> None:
    """A thin hit takes over the evidence of earlier ones in its place. Dust seldom strikes twice there."""
    for i in range(len(new)):
        if not new[i, IS_THIN]:
            continue
        within_m2 = (SAME_THING_M + SAME_THING_PER_M * ranges_m[i]) ** 2
        for j in range(len(old)):
            if (old[j, X] - new[i, X]) ** 2 + (old[j, Y] - new[i, Y]) ** 2 < within_m2:
                log_odds = min(old[j, LOG_ODDS] + PER_HIT, MOST_LOG_ODDS)
                new[i, LOG_ODDS] = max(new[i, LOG_ODDS], log_odds)


@njit(cache=True)
def _refute(old: Floats, sweep: Sweep, local_m: Floats) -> None:
    """Lower the log-odds of what the sweep looks through, by how unlikely it is to have been missed."""
    origin_m, bearings_rad, spacing_rad, clears_m, slopes = sweep[:5]
    has_hit = sweep.has_hit
    for i in range(len(old)):
        left, right, range_m, clear_m = flanking_rays(
            bearings_rad, spacing_rad, clears_m, local_m[i, 0] - origin_m[0], local_m[i, 1] - origin_m[1]
        )
        old[i, IS_ASIDE] = clear_m < 0
        is_flat = slopes[left, 1] == np.inf
        # A low box slips under a camera's view as the robot nears it, yet is there.
        lead_in_m = LEAD_IN_M * (old[i, Z] < LOW_M)
        slope = (old[i, Z] - origin_m[2]) / max(range_m - lead_in_m, 1e-6)
        lowest = max(slopes[left, 0], slopes[right, 0])
        highest = min(slopes[left, 1], slopes[right, 1])
        if range_m + PAST_BY_M < clear_m and lowest + VIEW_EDGE < slope < highest - VIEW_EDGE:
            hit_chance = RETURNED_SHARE * min(1.0, THINNEST_M / max(range_m * spacing_rad, 1e-9))
            old[i, LOG_ODDS] += math.log(1 - hit_chance) if old[i, IS_THIN] else -np.inf
        elif is_flat and clear_m > 0 and range_m - max(clears_m[left], clears_m[right]) < SAME_SURFACE_M:
            # The new hits either side have measured this surface again. Noise and drift would thicken it.
            is_surface = (
                has_hit[left] and has_hit[right] and abs(clears_m[left] - clears_m[right]) < SAME_SURFACE_M
            )
            is_edge = has_hit[left if clears_m[left] < clears_m[right] else right]
            if is_surface or (is_edge and old[i, IS_THIN]):
                old[i, LOG_ODDS] = -np.inf
            elif old[i, LOG_ODDS] <= 0:
                old[i, LOG_ODDS] += PER_UNSEEN
        elif old[i, LOG_ODDS] <= 0:
            old[i, LOG_ODDS] += PER_UNSEEN


@njit(cache=True)
def _merged(rows: Floats, robot_m: Floats, reach_m: float) -> Floats:
    """The rows that are still likely enough and within reach, and only the first in each place."""
    places = np.full(1 << int(math.log2(2 * len(rows) + 1) + 1), NO_PLACE)
    is_kept = np.zeros(len(rows), dtype=np.bool_)
    for i, row in enumerate(rows):
        is_near = max(abs(row[X] - robot_m[0]), abs(row[Y] - robot_m[1])) < reach_m
        if not (is_near and row[LOG_ODDS] > LEAST_LOG_ODDS):
            continue
        place = math.floor(row[X] / SAME_POINT_M) * 1_000_003 + math.floor(row[Y] / SAME_POINT_M)
        # What was once seen alone is not replaced when someone brushes past it.
        place = 4 * place + 2 * math.isnan(row[ANCHOR_X]) + (row[TO_LEGS_M] < ON_LEGS_M)
        slot = place * 40_503 & len(places) - 1  # A hash table with open addressing; Numba's set is slower.
        while places[slot] != NO_PLACE and places[slot] != place:
            slot = slot + 1 & len(places) - 1
        is_kept[i] = places[slot] == NO_PLACE
        places[slot] = place
    return rows[is_kept]
