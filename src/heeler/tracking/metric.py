"""Whether a sighting continues a person: Gui and Luximon's following metric M, and appearance."""

import math
from collections.abc import Sequence

from heeler.core.arrays import Floats
from heeler.core.boxes3d import Box3d, iou

DETECTION_INTERVAL_S = 1 / 6  # The paper counts missed detections at its own rate.
USUAL_BODY = Box3d(0.0, 0.0, 0.85, 0.5, 0.5, 1.7)
LOG_ODDS_PER_COSINE = 25.0
MOST_FOR, MOST_AGAINST = 3.0, 12.0  # People dress alike, so a match proves less than a mismatch.


def following_metric(last: Box3d, seen: Box3d, anticipated_m: Sequence[float], unseen_s: float) -> float:
    """Eq. 8: the boxes' 3D IoU gives way to the miss from the anticipated place as the gap grows."""
    alpha = min(max(0.1 * (unseen_s / DETECTION_INTERVAL_S - 1), 0.0), 1.0)
    return (1 - alpha) * iou(last, seen) + alpha * max(0.0, 1 - math.dist(seen[:2], anticipated_m))


def continuity(
    bodies: tuple[Box3d | None, Box3d | None],
    anticipated_m: Sequence[float],
    seen_m: Sequence[float],
    spread_m: float,
    unseen_s: float,
) -> float:
    """M with the last box carried along to the anticipated place, and both grown by the sighting's noise."""
    last, seen = bodies if bodies[0] and bodies[1] else (USUAL_BODY, USUAL_BODY)
    assert last and seen
    return following_metric(
        _placed(last, anticipated_m, spread_m), _placed(seen, seen_m, spread_m), anticipated_m, unseen_s
    )


def _placed(body: Box3d, at_m: Sequence[float], spread_m: float) -> Box3d:
    depth_m, width_m = body.depth_m + 2 * spread_m, body.width_m + 2 * spread_m
    return Box3d(at_m[0], at_m[1], body.z_m, depth_m, width_m, body.height_m, body.yaw_rad)


def likeness(a: Floats | None, b: Floats | None, same_cosine: float) -> float:
    """The log odds that two appearances are one person's; 0 if they cannot be compared."""
    if a is None or b is None or len(a) != len(b):
        return 0.0
    return min(max(LOG_ODDS_PER_COSINE * (float(a @ b) - same_cosine), -MOST_AGAINST), MOST_FOR)
