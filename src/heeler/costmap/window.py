"""A square of cells in the odometry frame that moves along with the robot."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from heeler.core.arrays import Floats, Ints, Pixels
from heeler.core.kinematics import Pose

CELL_M = 0.05
SLACK_CELLS = 10


class RollingWindow:
    def __init__(self, reach_m: float, dtype: DTypeLike, channels: tuple[int, ...] = ()) -> None:
        self._half = math.ceil(reach_m / CELL_M)
        self.cells: NDArray[Any] = np.zeros((*channels, 2 * self._half, 2 * self._half), dtype)
        self.corner = np.full(2, -float(self._half))  # In cells.

    def centres_m(self, columns_and_rows: Floats) -> Floats:
        return (columns_and_rows + self.corner + 0.5) * CELL_M

    def centre_on(self, pose: Pose) -> None:
        """Cells that come into the window are zero."""
        corner = np.floor(pose.position_m / CELL_M) - self._half
        if np.abs(corner - self.corner).max() < SLACK_CELLS:
            return
        size = 2 * self._half
        column, row = (size + np.clip(corner - self.corner, -size, size)).astype(int)
        padded = np.pad(self.cells, [(0, 0)] * (self.cells.ndim - 2) + [(size, size)] * 2)
        self.cells = padded[..., row : row + size, column : column + size].copy()
        self.corner = corner


def outline(mask: Pixels) -> tuple[Ints, Ints]:
    """The rows and columns of a mask's outermost cells."""
    rows, columns = np.nonzero(mask > cv2.erode(mask, np.ones((3, 3), np.uint8)))
    return rows, columns
