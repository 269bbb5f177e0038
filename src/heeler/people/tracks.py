"""Everyone's position and velocity in the odometry frame: a constant-velocity Kalman filter each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from heeler.core.arrays import Floats
from heeler.core.boxes import Box

ACCELERATION_NOISE_M2PS3 = 0.5
START_SPEED_SPREAD_MPS = 0.8
GATE = 13.8  # Squared Mahalanobis distance: chi-square, two degrees of freedom, 99.9%.
WIDEST_GATE_M = 0.9  # However unsure a track has become, motion alone proves nothing farther out.
LONGEST_COAST_S = 1.5  # An unseen person is expected to walk on for this long, then to stand.
CONFIRMING_HITS = 2
UNCONFIRMED_LIFE_S = 0.6
UNMATCHED = 1e6


@dataclass(frozen=True)
class Cue:
    """A sighting in the odometry frame."""

    position_m: Floats
    covariance_m2: Floats
    label: str | None = None
    box: Box | None = None
    is_not: str | None = None  # A label that its sensor knows to be someone else's.


@dataclass
class Track:
    id: int
    mean: Floats  # x, y and their rates, as of `seen_s`
    covariance: Floats
    seen_s: float
    label: str | None
    box: Box | None
    hits: int = 1

    @property
    def is_confirmed(self) -> bool:
        return self.hits >= CONFIRMING_HITS or self.label is not None

    def expected(self, time_s: float) -> Floats:
        unseen_s = max(0.0, time_s - self.seen_s)
        position_m = self.mean[:2] + self.mean[2:] * min(unseen_s, LONGEST_COAST_S)
        return np.concatenate([position_m, self.mean[2:] * (unseen_s < LONGEST_COAST_S)])


class Tracks:
    def __init__(self, life_s: float) -> None:
        self._life_s = life_s
        self._ids = count(1)
        self.all: list[Track] = []

    def forget_old(self, time_s: float) -> None:
        def is_alive(track: Track) -> bool:  # A negative age means that the clock was set back.
            return (
                -0.5 <= time_s - track.seen_s <= (self._life_s if track.is_confirmed else UNCONFIRMED_LIFE_S)
            )

        self.all = [track for track in self.all if is_alive(track)]

    def update(self, cues: Sequence[Cue], stamp_s: float) -> None:
        """Take what one sensor saw at one instant."""
        pairs: dict[int, int] = {}
        if self.all and cues:
            means, covariances = self._predict(stamp_s)
            offsets_m = np.array([cue.position_m for cue in cues]) - means[:, None, :2]
            spreads = covariances[:, None, :2, :2] + np.array([cue.covariance_m2 for cue in cues])
            inverses = np.linalg.inv(spreads)
            distances = np.einsum("tci,tcij,tcj->tc", offsets_m, inverses, offsets_m)
            pairs = self._pair(cues, distances, spreads, offsets_m)
            for c, t in pairs.items():
                track, gain = self.all[t], covariances[t, :, :2] @ inverses[t, c]
                if distances[t, c] > 4 * GATE:  # Only a label joins these, and a jump is no velocity.
                    track.mean, track.covariance = _start(cues[c])
                else:
                    track.mean = means[t] + gain @ offsets_m[t, c]
                    track.covariance = covariances[t] - gain @ covariances[t, :2]
                track.seen_s, track.hits = max(track.seen_s, stamp_s), track.hits + 1
                track.label, track.box = cues[c].label or track.label, cues[c].box
        labels = {track.label for track in self.all}
        for c, cue in enumerate(cues):
            if c not in pairs and (cue.label is None or cue.label not in labels):
                self.all.append(Track(next(self._ids), *_start(cue), stamp_s, cue.label, cue.box))
                labels.add(cue.label)

    def _predict(self, time_s: float) -> tuple[Floats, Floats]:
        steps_s = np.maximum(0.0, time_s - np.array([track.seen_s for track in self.all]))
        motion, noise = np.tile(np.eye(4), (len(steps_s), 1, 1)), np.zeros((len(steps_s), 4, 4))
        for axis in (0, 1):
            motion[:, axis, axis + 2] = noise[:, axis + 2, axis + 2] = steps_s
            noise[:, axis, axis + 2] = noise[:, axis + 2, axis] = steps_s**2 / 2
            noise[:, axis, axis] = steps_s**3 / 3
        means = np.einsum("tij,tj->ti", motion, [track.mean for track in self.all])
        covariances = motion @ np.array([track.covariance for track in self.all]) @ motion.transpose(0, 2, 1)
        return means, covariances + ACCELERATION_NOISE_M2PS3 * noise

    def _pair(
        self, cues: Sequence[Cue], distances: Floats, spreads: Floats, offsets_m: Floats
    ) -> dict[int, int]:
        """The track for each cue that has one. Labels decide first, then likelihood."""
        widest_m = WIDEST_GATE_M + 2 * np.sqrt([np.trace(cue.covariance_m2) for cue in cues])
        gated = (distances < GATE) & (np.linalg.norm(offsets_m, axis=2) < widest_m)
        costs = np.where(gated, distances + np.linalg.slogdet(spreads)[1], UNMATCHED)
        labelled = {track.label: t for t, track in enumerate(self.all) if track.label is not None}
        for c, cue in enumerate(cues):
            if cue.label in labelled:
                costs[:, c], costs[labelled[cue.label], c] = (
                    UNMATCHED,
                    distances[labelled[cue.label], c].clip(max=1e3) - 1e9,
                )
            elif cue.label is not None:
                costs[list(labelled.values()), c] = UNMATCHED
            elif cue.is_not in labelled:
                costs[labelled[cue.is_not], c] = UNMATCHED
        # Capped, so that two poor pairs are not preferred to one good pair.
        rows, columns = linear_sum_assignment(np.minimum(costs, GATE))
        return {int(c): int(t) for t, c in zip(rows, columns, strict=True) if costs[t, c] < UNMATCHED}


def _start(cue: Cue) -> tuple[Floats, Floats]:
    covariance = np.eye(4) * START_SPEED_SPREAD_MPS**2
    covariance[:2, :2] = cue.covariance_m2
    return np.concatenate([cue.position_m, np.zeros(2)]), covariance
