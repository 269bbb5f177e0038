"""Whether a box may be reported as the target, and whether it may be learned from."""

import numpy as np

from heeler.core import boxes
from heeler.core.arrays import Floats
from heeler.perception.visual.frame import Frame
from heeler.tracking.visual.company import Match
from heeler.tracking.visual.figure import ALIKE, Figure, Glimpse
from heeler.tracking.visual.target import Recognition

SURE_LEAD = 1.0  # Log-odds over the next best explanation: enough to report a box,
CERTAIN_LEAD = 3.0  # and enough to learn from it.
VERY_ALIKE = 0.955
SLIGHT_MARGIN, CLEAR_MARGIN = 0.013, 0.033  # In likeness, to the target over any stranger.
# The longer they were out of sight, the less it says that someone stands where they should.
GAPS_S, NEEDED_ODDS = (0.25, 0.7, 2.5), (-5.0, -1.0, 0.5)


def may_continue(match: Match, seen: Recognition, last_box: Floats | None, gap_s: float) -> bool:
    """Whether the detection that motion gives the target can be them, going by its looks."""
    if seen.margin < -CLEAR_MARGIN and seen.stranger_likeness > ALIKE:
        return False
    if match.is_clear and last_box is not None and boxes.iou(last_box, match.glimpse.box) > 0.6:
        return True  # It is the same body, so other looks mean other light or another pose.
    bonus = 1.5 * (match.lead >= CERTAIN_LEAD and seen.margin > SLIGHT_MARGIN)
    return seen.odds + bonus >= float(np.interp(gap_s, GAPS_S, NEEDED_ODDS))


def may_carry(
    glimpse: Glimpse, seen: Recognition, crowding: list[Figure], was_held: bool, is_brief: bool
) -> bool:
    """Whether a box that the detector has not confirmed looks enough like the target."""
    if any(other.look @ glimpse.look > seen.likeness - 2 * SLIGHT_MARGIN for other in crowding):
        return False
    if is_brief:
        return seen.odds >= -3.0
    return seen.margin > CLEAR_MARGIN and seen.odds >= (-1.0 if was_held else 0.5)


def is_unmistakable(seen: Recognition) -> bool:
    return seen.odds > 1.5 and seen.margin > CLEAR_MARGIN


def is_certain(match: Match) -> bool:
    return match.is_clear and match.lead >= CERTAIN_LEAD


def shows_them_alone(figure: Figure, seen: Recognition, frame: Frame) -> bool:
    """A box that has just swollen, or that looks like a stranger, probably holds two people."""
    has_swollen = figure.last.box[3] > 1.15 * figure.usual_height_px
    is_distinct = seen.margin > SLIGHT_MARGIN or seen.likeness > VERY_ALIKE
    return is_distinct and not has_swollen and not is_sliver(figure.last.box, frame, least_aspect=0.25)


def is_sliver(box: Floats, frame: Frame, least_aspect: float) -> bool:
    """Whether the picture's side leaves only a narrow strip of them."""
    x, _, w, h = box
    return bool(w < least_aspect * h and min(x, frame.box[2] - x - w) < 0.02 * h)
