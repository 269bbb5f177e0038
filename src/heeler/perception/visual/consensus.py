"""The scale, rotation and centre that most of a body's points agree on (Jiang et al., Eq. 3-6)."""

from typing import NamedTuple

import numpy as np

from heeler.core.arrays import Floats

LEAST_POINTS = 5


class Consensus(NamedTuple):
    centre_px: Floats
    scale: float
    rotation_rad: float


def find_consensus(offsets_px: Floats, points_px: Floats, cut_off_px: float) -> Consensus | None:
    """`offsets_px` are the points as they were, from the centre; `points_px` are where they are now."""
    if len(points_px) < LEAST_POINTS:
        return None
    before, after = offsets_px @ (1, 1j), points_px @ (1, 1j)
    spans_before, spans_after = before[:, None] - before, after[:, None] - after
    pairs = np.triu(np.abs(spans_before) > cut_off_px)
    if not pairs.any():
        return None
    # As complex numbers, one ratio holds a pair's change of length (Eq. 4) and of direction (Eq. 5).
    ratios = spans_after[pairs] / spans_before[pairs]
    scale, rotation_rad = float(np.median(np.abs(ratios))), float(np.median(np.angle(ratios)))
    votes = after - scale * np.exp(1j * rotation_rad) * before
    agree = np.abs(votes[:, None] - votes) < cut_off_px  # Eq. 3
    cluster = agree[agree.sum(axis=1).argmax()]
    if cluster.sum() < max(LEAST_POINTS, 0.4 * len(votes)):
        return None
    centre = votes[cluster].mean()  # Eq. 6
    return Consensus(np.array([centre.real, centre.imag]), scale, rotation_rad)
