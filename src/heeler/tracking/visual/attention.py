"""Where the detector should look next. It is the dearest part, so it looks no more than it must."""

import math
from itertools import cycle

from heeler.core.arrays import Floats
from heeler.perception.visual.forest import AGREES, Forest
from heeler.perception.visual.frame import Frame
from heeler.tracking.visual.figure import Figure

LOCK_EVERY_S = 0.06  # While the corners hold and nobody is near.
SEARCH_EVERY_S = 0.19
SEARCH_AFTER_S = 0.4


class Attention:
    """Each method says whether to scan the whole picture, and which box to look at closely."""

    def __init__(self, scan_every_s: float, forest: Forest | None) -> None:
        self._scan_every_s, self._forest = scan_every_s, forest
        self._scanned_s = -math.inf
        self._size_px: Floats | None = None
        self._search_scales = cycle((1.0, 0.7, 1.0, 1.4, 0.5))

    def while_held(self, frame: Frame, figure: Figure, is_easy: bool) -> tuple[bool, Floats | None]:
        self._size_px = figure.box[2:].copy()
        whole = self._is_due(frame, self._scan_every_s)
        shows_in_scan = figure.box[3] > 0.25 * frame.box[3] and not figure.missed_s
        needless = shows_in_scan if whole else frame.time_s - figure.seen_s < LOCK_EVERY_S
        return whole, None if is_easy and needless else figure.box

    def while_missing(
        self, frame: Frame, missing_s: float, hopeful: Figure | None, expected: Figure | None
    ) -> tuple[bool, Floats | None]:
        whole = self._is_due(frame, min(SEARCH_EVERY_S, self._scan_every_s))
        if hopeful:
            return whole, hopeful.box
        if whole and missing_s > SEARCH_AFTER_S and self._forest and self._size_px is not None:
            box, score = self._forest.search(frame, self._size_px * next(self._search_scales))
            if score >= AGREES:
                return whole, box
        return whole, expected.box if expected else None

    def _is_due(self, frame: Frame, every_s: float) -> bool:
        is_due = not 0 <= frame.time_s - self._scanned_s < every_s
        self._scanned_s = frame.time_s if is_due else self._scanned_s
        return is_due
