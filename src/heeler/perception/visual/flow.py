"""Corners, and optical flow that checks itself by running backwards."""

import cv2
import numpy as np

from heeler.core.arrays import Flags, Floats, Pixels

ROUND_TRIP_PX = 1.0
_STOP_AT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


def find_corners(grey: Pixels, most: int, apart_px: float, mask: Pixels | None = None) -> Floats:
    corners = cv2.goodFeaturesToTrack(grey, most, 0.01, apart_px, mask=mask)
    return np.array([] if corners is None else corners, np.float32).reshape(-1, 2)


def flow(before: Pixels, after: Pixels, points_px: Floats, levels: int) -> tuple[Floats, Flags]:
    """Where each point went, and whether it was found."""
    if not len(points_px):
        return points_px, np.zeros(0, dtype=bool)
    moved_px, is_found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points_px, points_px.copy(), winSize=(11, 11), maxLevel=levels, criteria=_STOP_AT
    )
    return np.asarray(moved_px, np.float32), is_found.ravel() > 0


def checked_flow(before: Pixels, after: Pixels, points_px: Floats, levels: int) -> tuple[Floats, Flags]:
    """As `flow`, but a point counts only if flowing back from its end returns to it."""
    there_px, went = flow(before, after, points_px, levels)
    back_px, returned = flow(after, before, there_px, levels)
    return there_px, went & returned & (np.abs(back_px - points_px).max(axis=1) < ROUND_TRIP_PX)
