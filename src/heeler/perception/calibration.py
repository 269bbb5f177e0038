"""Platt scaling: turns a network's raw scores into the probability that a detection is right."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from scipy.special import expit, logit

from heeler.core.arrays import Floats
from heeler.perception.decoders.own import FORMAT_KEY

SLOPE_KEY = "calibration_slope"
INTERCEPT_KEY = "calibration_intercept"
EVEN_SCORE_KEY = "even_score"  # In older files: the raw score that is reported as 0.5.


@dataclass(frozen=True)
class Calibration:
    """logit(probability) = slope * logit(raw score) + intercept. The order of detections stays."""

    slope: float = 1.0
    intercept: float = 0.0

    def __post_init__(self) -> None:
        if not (0 < self.slope < math.inf and math.isfinite(self.intercept)):
            raise ValueError(f"the slope must be above 0 and both must be finite, got {self}")

    def probabilities(self, raw_scores: Floats) -> Floats:
        if self == Calibration():  # Not every decoder's scores stay within 0 to 1.
            return raw_scores
        return expit(self.slope * logit(raw_scores.clip(0, 1)) + self.intercept)

    def raw_score(self, probability: float) -> float:
        if self == Calibration():
            return probability
        return float(expit((logit(probability) - self.intercept) / self.slope))

    def then(self, other: "Calibration") -> "Calibration":
        return Calibration(other.slope * self.slope, other.slope * self.intercept + other.intercept)

    def as_metadata(self) -> dict[str, str]:
        return {SLOPE_KEY: f"{self.slope:.4g}", INTERCEPT_KEY: f"{self.intercept:.4g}"}


# Heeler's own files that state no calibration are the first shipped detector and those tuned from it.
FIRST_SHIPPED = Calibration(slope=2.31, intercept=1.08)


def stated_calibration(metadata: Mapping[str, str]) -> Calibration:
    if SLOPE_KEY in metadata:
        return Calibration(float(metadata[SLOPE_KEY]), float(metadata.get(INTERCEPT_KEY, 0)))
    if EVEN_SCORE_KEY in metadata:
        return Calibration(intercept=-float(logit(float(metadata[EVEN_SCORE_KEY]))))
    return FIRST_SHIPPED if FORMAT_KEY in metadata else Calibration()
