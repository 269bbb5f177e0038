"""Heeler's own search: it goes where the belief says, and weighs each hypothesis before stopping for it."""

import math
from collections import Counter

import numpy as np
from scipy.sparse import csr_array

from heeler.behaviours.find.belief import Belief
from heeler.behaviours.find.coverage import Coverage
from heeler.behaviours.find.leads import Lead
from heeler.behaviours.find.navigator import Outing, Steps
from heeler.behaviours.find.ordering import Pace, Prospects, best_order
from heeler.behaviours.find.prior import Trace, after_sighting
from heeler.behaviours.find.strategy import Goal
from heeler.behaviours.find.views import Views
from heeler.control.goals import Stand
from heeler.core.arrays import Flags, Floats, Ints
from heeler.core.decision import Reason
from heeler.core.kinematics import Pose
from heeler.core.search import Check

FALSE_ALARMS_PER_M2 = 0.08  # Things that are taken for people again and again.
LEAD_SPREAD_M = 0.6
# What each kind of evidence multiplies a lead's odds by.
ONE_GLIMPSE, LEGS_ALONE, IS_STEADY, HAS_WALKED, FAILED_CHECK = 0.08, 0.07, 4.0, 30.0, 0.1
# A stop costs some seconds, and passing by costs the way back. These chances balance the two.
WORTH_A_STOP, PER_METRE_OF_DETOUR, SURE, LAST_CALL = 0.25, 0.03, 0.5, 0.02
HUNCH_GAINS = 2.5  # A blockage is checked once it holds this many times what the best view would clear.
MOST_CHECKS, EVERY_CHECK = 2, 10_000
SPENT_SHARE = 0.35  # Of a goal's gain: it has seen that much less on the way there.
WORTH_A_PICTURE, STILL_RISING = 0.012, 1.1  # Of all that is left; and of the last look's worth.
HUNCH_SHARE = 0.1
UNVERIFIED_SHARE = 0.3
LEFT_OVER = 0.012  # The tour ends when no view has more than its share of this chance left to clear.
OPEN_SHARE, MOST_RETRIES, RETRY_EVERY_S = 0.25, 2, 15.0
GONE_AFTER_S = 1.5


class BeliefSearch:
    checks: tuple[Check, ...] = ("motion", "thorough")

    def __init__(
        self,
        outing: Outing,
        views: Views,
        coverage: Coverage,
        usual: Floats,
        label: str | None,
        trace: Trace | None,
    ) -> None:
        """The time of `trace` is on the outing's clock."""
        self._outing, self._views, self._coverage = outing, views, coverage
        self._label, self._trace = label, trace
        self.tours, self._pace = outing.config.find.tours or 1, Pace.of(outing.config)
        self._belief = Belief(outing.home, usual)
        self._is_on_map = outing.home.roadmap.is_main[views.nodes]
        self._is_visible = _shown(self._is_on_map, views.cover)
        self._is_open = self._is_visible  # The same, without what lies behind a blocked way.
        self._retries, self._retried_s = 0, -math.inf
        self._is_done = np.zeros(len(views), bool)
        self._prospects = Prospects.of(views)
        self._checks: Counter[Lead] = Counter()
        self._chances: dict[Lead, float] = {}
        self._spots: dict[Lead, tuple[Floats, Ints]] = {}
        self._picture: tuple[Ints, Floats, Floats] | None = None  # Its spots, their qualities and masses.
        self._worth = 0.0
        self._hunches: list[Lead] = []
        self._is_suspected, self._gain = np.zeros(len(usual), bool), 0.0

    def begin_tour(self) -> None:
        self._belief.restart(self._belief.usual)
        self._is_done[:], self._prospects = False, Prospects.of(self._views)
        self._checks.clear()

    def see(self) -> None:
        coverage, outing = self._coverage, self._outing
        for spots in coverage.bare_spots(outing.blockages.sight):
            self._belief.blocked(outing.blockages.spots())
            self._belief.bare(spots)
        if coverage.look_s:
            for eye, (spots, qualities) in zip(coverage.eyes, coverage.in_view, strict=True):
                self._belief.glance(eye, spots, qualities, coverage.look_s)
            self._belief.wait(coverage.look_s, self._is_open)
        for lead in outing.leads.all:
            if lead.has_walked and lead.velocity_mps.any() and outing.now_s - lead.seen_s > GONE_AFTER_S:
                outing.leads.all = [other for other in outing.leads.all if other is not lead]
                if lead.may_be(self._label) and not self._checks[lead]:
                    self._trace = Trace(lead.place_m, lead.velocity_mps, lead.seen_s)
        if coverage.look_s or not coverage.eyes:
            self._weigh_leads()

    def goal(self, lengths_m: Floats) -> Steps[Goal | None]:
        views, belief, is_open = self._views, self._belief, np.isfinite(lengths_m)
        cover = self._prospects.cover(len(belief.usual))
        self._is_visible, self._is_open = (_shown(among, cover) for among in (self._is_on_map, is_open))
        if self._trace:
            yield from self._follow_trace(self._trace)
        is_left = cover @ belief.hard > LEFT_OVER / len(views)
        if not (is_open & is_left & ~self._is_done).any():
            return None
        choosing = best_order(views, self._prospects, belief, self._outing.pose, lengths_m, self._pace)
        while (goals := next(choosing)) is None:
            yield Stand(Reason.SEARCHING)
        if not goals:
            return None
        self._gain = self._prospects.gain(goals[0], belief)
        self._suspect_blockages()
        return goals[0]

    def would_retry(self, is_open: Flags) -> bool:
        masses, now_s = self._belief.masses, self._outing.now_s
        is_behind = masses @ _shown(is_open, self._views.cover) < OPEN_SHARE * (masses @ self._is_visible)
        if not (is_behind and self._retries < MOST_RETRIES and now_s - self._retried_s > RETRY_EVERY_S):
            return False
        self._retries, self._retried_s = self._retries + 1, now_s
        return True

    def is_worthwhile(self, goal: Goal) -> bool:
        if self._trace:
            return False
        return (
            not self._coverage.look_s or self._prospects.gain(goal, self._belief) > SPENT_SHARE * self._gain
        )

    def visited(self, goal: Goal) -> None:
        shown = np.zeros(len(self._is_visible))
        for spots, qualities in self._coverage.in_view:
            shown[spots] = qualities
        self._prospects.revise(goal.view, shown)
        self._is_done[goal.view] |= goal.is_thorough

    def lead(self, is_last_call: bool = False) -> Lead | None:
        margins = {
            lead: chance - self._least_chance(lead, is_last_call)
            for lead, chance in self._chances.items()
            if chance > LAST_CALL
        }
        hunch = next(
            (lead for lead in self._hunches if not self._checks[lead] and lead in self._chances), None
        )
        return max((lead for lead in margins if margins[lead] > 0), key=margins.__getitem__, default=hunch)

    def is_sure(self, lead: Lead) -> bool:
        """Without a camera, only their answer can settle it.

        Late in a search any stray glimpse outweighs what little floor is left, so its chance is not enough.
        """
        is_evident = lead.is_recurring or lead.has_walked
        return (is_evident and self._chances.get(lead, 0.0) > SURE) or not self._coverage.has_camera

    def checks_on_arrival(self, lead: Lead) -> int:
        return (2 if lead.is_verified else 1) if self._coverage.has_camera else EVERY_CHECK

    def takes_picture(self) -> bool:
        """At a peak of what the picture could clear."""
        if not self._coverage.look_s:
            return False
        belief, (spots, qualities) = self._belief, self._coverage.in_view[0]
        last, self._worth = self._worth, float(belief.hard[spots] @ qualities)
        if not WORTH_A_PICTURE * (belief.masses @ self._is_visible) < self._worth < STILL_RISING * last:
            return False
        self._picture, self._worth = (spots, qualities, belief.set_aside(spots, qualities)), 0.0
        return True

    def picture_done(self, is_searched: bool) -> None:
        if self._picture:
            (spots, qualities, masses), self._picture = self._picture, None
            self._belief.hard[spots] += masses
            if is_searched:
                self._belief.verify(spots, qualities)

    def verified(self) -> None:
        for spots, qualities in self._coverage.in_view[:1]:
            self._belief.verify(spots, qualities)
        self._weigh_leads()

    def dismiss(self, lead: Lead) -> None:
        """Someone whom it could not come up to gets a second try."""
        is_called = lead.is_verified or lead.label or not self._coverage.has_camera
        is_reached = math.dist(lead.place_m, self._outing.pose[:2]) < 1.5 * self._outing.config.find.reach_m
        self._checks[lead] += MOST_CHECKS if is_called and is_reached else 1
        self._weigh_leads()

    def chances(self) -> Floats:
        masses = self._belief.masses
        return masses / max(masses.sum(), 1e-300)

    def _follow_trace(self, trace: Trace) -> Steps[None]:
        outing, belief, home, self._trace = self._outing, self._belief, self._outing.home, None
        flood = yield from outing.flood(Reason.SEARCHING, from_m=trace.place_m)
        walks_m = flood.lengths_m[home.spot_nodes] + home.spot_steps_m
        age_s = outing.now_s - trace.time_s
        belief.restart(after_sighting(home, self.chances(), belief.usual, trace, age_s, walks_m))
        self._is_done[:] = False

    def _suspect_blockages(self) -> None:
        """What the map lacks may be someone whom no view point shows, as they block the way to it."""
        outing, masses, is_blocked = self._outing, self._belief.masses, np.zeros(len(self._is_visible), bool)
        is_blocked[outing.blockages.spots()] = True
        for spots in outing.home.patches(is_blocked & (self._belief.unverified > UNVERIFIED_SHARE)):
            if (
                masses[spots].sum() > max(HUNCH_GAINS * self._gain, HUNCH_SHARE * (masses @ self._is_open))
                and not self._is_suspected[spots].any()
            ):
                place_m, self._is_suspected[spots] = outing.home.spots_m[spots].mean(axis=0), True
                self._hunches.append(outing.leads.at(place_m, Pose(*place_m), outing.now_s))
                return

    def _least_chance(self, lead: Lead, is_last_call: bool) -> float:
        """At which a lead is worth the stop, and the detour."""
        outing = self._outing
        if is_last_call or self._chances[lead] < WORTH_A_STOP:
            return LAST_CALL if is_last_call else WORTH_A_STOP
        way_m = math.dist(lead.place_m, outing.pose[:2])
        way_m = way_m if outing.has_in_sight(lead) else 2 * way_m + outing.config.find.view_range_m
        return min(
            SURE, WORTH_A_STOP + PER_METRE_OF_DETOUR * max(0.0, way_m - outing.config.find.view_range_m)
        )

    def _weigh_leads(self) -> None:
        """Each lead's chance of being the person, against the other leads and the unseen floor."""
        leads = [
            lead
            for lead in self._outing.leads.all
            if self._checks[lead] < MOST_CHECKS and lead.may_be(self._label)
        ]
        unseen = float(self._belief.masses @ self._is_visible)
        masses = [self._mass(lead, unseen) for lead in leads]
        total = unseen + sum(masses) + 1e-300
        self._chances = {lead: mass / total for lead, mass in zip(leads, masses, strict=True)}
        # Whoever is known to be a person is gone to: the named first, then the nearest.
        for lead in leads:
            if lead.is_verified or lead.label:
                self._chances[lead] = (
                    2 + bool(lead.label) - 0.01 * math.dist(lead.place_m, self._outing.pose[:2])
                )

    def _mass(self, lead: Lead, unseen: float) -> float:
        belief, home = self._belief, self._outing.home
        if lead not in self._spots or math.dist(self._spots[lead][0], lead.place_m) > 0.15:
            nearest_m = home.spots_m[home.tree.query(lead.place_m)[1]]
            self._spots[lead] = lead.place_m, np.array(home.tree.query_ball_point(nearest_m, LEAD_SPREAD_M))
        spots = self._spots[lead][1]
        mass = float(belief.at_first[spots] @ belief.unverified[spots]) / (
            FALSE_ALARMS_PER_M2 * math.pi * LEAD_SPREAD_M**2
        )
        mass *= (LEGS_ALONE, ONE_GLIMPSE, 1.0)[min(lead.glimpses, 2)] * FAILED_CHECK ** self._checks[lead]
        mass *= IS_STEADY if lead.is_steady else 1.0
        return max(mass, unseen / 4) * HAS_WALKED if lead.has_walked and not self._checks[lead] else mass


def _shown(views: Flags, cover: csr_array) -> Floats:
    """1 at each spot that these views show between them, and otherwise 0."""
    return (views @ cover > 0.5).astype(float)
