"""Where people have been seen, and when: the paper's occurrence map, and a prior for the present hour."""

import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from heeler.core.arrays import Floats
from heeler.core.errors import ConfigError, InputError
from heeler.core.grid import Grid

BIN_M, BIN_S = 0.25, 1800.0
DAY_S = 86_400.0
A_MONDAY = datetime(2001, 1, 1)
MOST_VISITS = 10_000  # The oldest give way.
WHOLE_VISIT_S = 300.0  # The robot watches longest where it parks, which says little about the person.
HOURS_SPREAD_S = 3600.0
ANY_HOUR = 0.03  # What a visit at quite another time of day counts for.
SAME_KIND_OF_DAY, OTHER_KIND_OF_DAY = 0.7, 0.15  # Weekday or weekend.
UNKNOWN_TIME = 0.2
NAMELESS = 0.3  # When looking for someone by name: it may have been them.
X, Y, STAMP_S, IS_TIMED, PERSON, SECONDS = range(6)


class When(NamedTuple):
    stamp_s: float  # Local time, from a Monday's midnight.
    is_timed: bool = True  # Without a clock the stamp only ages what came before.

    @classmethod
    def of(cls, local_time: datetime) -> "When":
        return cls((local_time.replace(tzinfo=None) - A_MONDAY).total_seconds())

    @property
    def iso(self) -> str | None:
        return (A_MONDAY + timedelta(seconds=round(self.stamp_s))).isoformat() if self.is_timed else None


def local_time_of(given: datetime | str) -> datetime:
    try:
        return (given if isinstance(given, datetime) else datetime.fromisoformat(given)).replace(tzinfo=None)
    except (TypeError, ValueError):
        raise ConfigError(f"A local time looks like 2027-01-31T18:30, got {given!r:.120}.") from None


class Habits:
    """Visits: the seconds for which one person was seen in one square within one half hour.

    The arrays are replaced and never changed, so another thread may save them.
    """

    def __init__(self, arrays: Mapping[str, Any] | None = None) -> None:
        self._visits: Floats = np.asarray(arrays["visits"], float) if arrays else np.empty((0, 6))
        self._labels: list[str] = np.ravel(arrays["labels"]).tolist() if arrays else [""]
        visits = self._visits
        if visits.shape[1:] != (6,) or not (np.isfinite(visits).all() and (visits[:, SECONDS] >= 0).all()):
            raise InputError("its visits are not rows of six finite numbers")

    def __len__(self) -> int:
        return len(self._visits)

    def arrays(self) -> dict[str, Any]:
        return {"visits": self._visits, "labels": np.array(self._labels)}

    @property
    def labels(self) -> list[str]:
        return self._labels[1:]

    @property
    def newest_s(self) -> float:
        return float(self._visits[:, STAMP_S].max(initial=0.0))

    @property
    def places_m(self) -> Floats:
        return self._visits[:, :STAMP_S]

    def note(self, place_m: Floats, when: When, seconds: float, label: str | None = None) -> None:
        if (label or "") not in self._labels:
            self._labels = [*self._labels, label or ""]
        x_m, y_m = np.round(place_m / BIN_M) * BIN_M
        key = x_m, y_m, (when.stamp_s // BIN_S + 0.5) * BIN_S, when.is_timed, self._labels.index(label or "")
        same = np.flatnonzero(self._visits[:, STAMP_S] == key[STAMP_S])
        same = same[(self._visits[same, :SECONDS] == key).all(axis=1)]
        visit = (*key, seconds + self._visits[same, SECONDS].sum())
        self._visits = np.vstack([np.delete(self._visits, same, axis=0)[1 - MOST_VISITS :], visit])

    def erase(self, zone: Grid | None) -> bool:
        """What was seen in a place before it became private goes too. True if there was any."""
        count = len(self)
        if zone:
            self._visits = self._visits[~zone.is_occupied(self.places_m)]
        return len(self) < count

    def forget(self, label: str | None = None) -> None:
        """One person's visits and name, or with no label everyone's."""
        if label is None:
            self._visits, self._labels = self._visits[:0], [""]
        elif label in self._labels[1:]:
            person = self._labels.index(label)
            self._visits = self._visits[self._visits[:, PERSON] != person]
            self._visits[self._visits[:, PERSON] > person, PERSON] -= 1
            self._labels = [other for other in self._labels if other != label]

    def occurrences(self) -> Floats:
        """Each visit's count in the paper's histogram, which knows neither time nor names."""
        return self._visits[:, SECONDS]

    def relevance(self, when: When, label: str | None, half_life_days: float) -> Floats:
        """What each visit says about the present: 1 for a whole one by this person, at this hour, today."""
        _, _, stamps_s, is_timed, people, seconds = self._visits.T
        # From the newest visit, so that a robot that was off for months still has something to go by.
        ages_s = np.abs(min(when.stamp_s, self.newest_s) - stamps_s)
        weights = np.minimum(seconds / WHOLE_VISIT_S, 1) * 0.5 ** (ages_s / DAY_S / half_life_days)
        if label:
            person = self._labels.index(label) if label in self._labels else -1
            weights *= np.select([people == person, people == 0], [1.0, NAMELESS], 0.0)
        hours_apart_s = (stamps_s - when.stamp_s + DAY_S / 2) % DAY_S - DAY_S / 2
        hour = ANY_HOUR + (1 - ANY_HOUR) * np.exp(-0.5 * (hours_apart_s / HOURS_SPREAD_S) ** 2)
        days, today = stamps_s // DAY_S % 7, math.floor(when.stamp_s / DAY_S) % 7
        day = np.select(
            [days == today, (days >= 5) == (today >= 5)], [1.0, SAME_KIND_OF_DAY], OTHER_KIND_OF_DAY
        )
        return weights * np.where((is_timed > 0) & when.is_timed, hour * day, UNKNOWN_TIME)
