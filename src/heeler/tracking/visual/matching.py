"""Which detection is whom. Scores are log-odds of the pair against leaving both unmatched."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from heeler.core import boxes
from heeler.core.arrays import Flags, Floats
from heeler.tracking.visual.figure import Figure, Glimpse

PERFECT_ODDS = 9.5
BOX_SPREAD = 0.07  # In heights: how far a detection's centre strays from the person's.
SIZE_SPREAD = 0.14
RANGE_SPREAD_M = 0.35
ODDS_PER_LIKENESS = 33.0
USUAL_LIKENESS = 0.968
COVERED_PENALTY = 3.0


class Leaning(NamedTuple):
    """What a lasting memory adds about one figure, for each glimpse."""

    likeness: Floats
    odds: Floats


def covered_shares(figures: Sequence[Figure]) -> Floats:
    """For each figure, the largest share of it that any one person in front hides."""
    found = np.array([figure.box for figure in figures]).reshape(-1, 4)
    inside, shares = boxes.share_inside(found[:, None], found), np.zeros(len(figures))
    for back, front in zip(*np.nonzero(inside > 0.05), strict=True):
        is_real = figures[front].hits > 1 and figures[front].missed_s < 0.3
        if back != front and is_real and figures[front].is_in_front_of(figures[back]):
            shares[back] = max(shares[back], inside[back, front])
    return shares


def pair_odds(
    figures: Sequence[Figure], glimpses: Sequence[Glimpse], likeness: Floats, covered: Floats
) -> Floats:
    """(figures, glimpses), from place, size, range, looks, the detector's score and who hides whom."""
    expected, found = np.array([f.box for f in figures])[:, None], np.array([g.box for g in glimpses])
    scales_px = np.array([[figure.scale_px] for figure in figures])
    spreads = np.hypot([[figure.spread] for figure in figures], BOX_SPREAD)
    sideways = np.abs(boxes.centre(found) - boxes.centre(expected))[..., 0]
    head_off = found[:, 1] - expected[..., 1]
    foot_off = head_off + found[:, 3] - expected[..., 3]
    upwards = np.minimum(np.abs(head_off), np.abs(foot_off))  # One end may be hidden.
    motion = 3 * np.log1p((sideways**2 + 2 * upwards**2) / (scales_px * spreads) ** 2 / 4) + 1.5 * np.log(
        spreads / BOX_SPREAD
    )
    growth = np.log(found[:, 3] / expected[..., 3])
    size = 1.5 * np.log1p((growth / np.where(growth < 0, 1.6, 1) / np.hypot(SIZE_SPREAD, 0.3 * spreads)) ** 2)
    ranges_m = [
        np.array([g.range_m for g in each], dtype=float) for each in ([f.last for f in figures], glimpses)
    ]
    depth = np.nan_to_num(
        1.5 * np.log1p(((ranges_m[0][:, None] - ranges_m[1]) / (RANGE_SPREAD_M + 1.7 * spreads)) ** 2)
    )
    looks = ODDS_PER_LIKENESS * np.maximum(USUAL_LIKENESS - likeness, -0.02)
    # For someone who was there a moment ago, very different looks may as well mean other light.
    looks = np.where([[figure.missed_s > 0] for figure in figures], looks, np.minimum(looks, 3 + looks / 4))
    doubt = -np.log([glimpse.score for glimpse in glimpses]) + COVERED_PENALTY * covered[:, None] ** 2
    return PERFECT_ODDS - motion - size - depth - looks - doubt


def assign(odds: Floats) -> dict[int, int]:
    """The best glimpse for each figure that gets one."""
    rows, columns = linear_sum_assignment(np.maximum(odds, 0), maximize=True)
    return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if odds[row, column] > 0}


def lead(odds: Floats, pairs: dict[int, int], row: int, alike: Flags) -> float:
    """By how much the assignment beats the best one that denies a figure the glimpses `alike`."""
    denied = odds.copy()
    denied[row, alike] = 0
    return sum(odds[pair] for pair in pairs.items()) - sum(denied[pair] for pair in assign(denied).items())
