"""The search of Volkhardt and Gross (section IV), in its four variants."""

import math

import numpy as np

from heeler.behaviours.find.home import Home
from heeler.behaviours.find.leads import Lead
from heeler.behaviours.find.navigator import Outing, Steps
from heeler.behaviours.find.occurrence_map import Habits
from heeler.behaviours.find.strategy import Goal
from heeler.behaviours.find.views import Views
from heeler.core.arrays import Flags, Floats
from heeler.core.search import Check

CHECKS: dict[str, tuple[Check, ...]] = {
    "nover": (),
    "mover": ("motion",),
    "hover": ("motion", "thorough"),
    "ocver": ("motion", "thorough"),
}


def occurrence_map(home: Home, habits: Habits) -> Floats:
    """The share of all sightings that fell to each spot; even if there were none."""
    spots = home.tree.query(habits.places_m)[1]
    counts = np.bincount(spots, habits.occurrences(), len(home.spots_m)) + 1e-9
    return counts / counts.sum()


class Tour:
    """To the nearest view point that is left, or in OcVer to the one that covers the most occurrences."""

    def __init__(self, outing: Outing, views: Views, habits: Habits, label: str | None) -> None:
        self._outing, self._views, self._label, config = outing, views, label, outing.config.find
        self.checks, self.tours = CHECKS[config.method], config.tours or 2
        self._occurrences = occurrence_map(outing.home, habits)
        self._scores = (views.cover @ self._occurrences).round(6) * (
            config.method == "ocver" and len(habits) > 0
        )
        self._is_left = np.ones(len(views), bool)
        self._ignored_m: list[Floats] = []

    def begin_tour(self) -> None:
        self._is_left[:], self._ignored_m = True, []

    def see(self) -> None:
        for lead in self._outing.leads.tracked(self._outing.now_s):
            lead.is_dismissed = not self._is_open(lead)

    def goal(self, lengths_m: Floats) -> Steps[Goal | None]:
        yield from ()
        if not len(views := np.flatnonzero(self._is_left & np.isfinite(lengths_m))):
            return None
        turns = -np.cos(self._views.poses[views, 2] - self._outing.pose.yaw_rad)
        order = np.lexsort((turns, lengths_m[views], -self._scores[views]))
        return Goal(int(views[order[0]]))

    def would_retry(self, is_open: Flags) -> bool:
        return False

    def is_worthwhile(self, goal: Goal) -> bool:
        return True

    def visited(self, goal: Goal) -> None:
        self._is_left[goal.view] = False

    def lead(self, is_last_call: bool = False) -> Lead | None:
        outing = self._outing
        verified = (lead for lead in outing.leads.all if lead.is_verified and not lead.is_dismissed)
        leads = filter(self._is_open, [*verified, *outing.leads.tracked(outing.now_s)])
        return min(
            leads,
            key=lambda lead: (not lead.is_verified, math.dist(lead.place_m, outing.pose[:2])),
            default=None,
        )

    def is_sure(self, lead: Lead) -> bool:
        return not self.checks

    def checks_on_arrival(self, lead: Lead) -> int:
        return 0

    def takes_picture(self) -> bool:
        return False

    def picture_done(self, is_searched: bool) -> None:
        pass

    def verified(self) -> None:
        pass

    def dismiss(self, lead: Lead) -> None:
        """A verification that bore out some other hypothesis condemns none."""
        others = (other for other in self._outing.leads.all if other.is_verified and not other.is_dismissed)
        if lead.is_verified or not any(map(self._is_open, others)):
            self._ignored_m.append(lead.place_m)

    def chances(self) -> Floats:
        return self._occurrences

    def _is_open(self, lead: Lead) -> bool:
        if not lead.may_be(self._label):
            return False
        half_m = self._outing.config.find.ignore_m / 2
        return all(np.abs(lead.place_m - centre_m).max() > half_m for centre_m in self._ignored_m)
