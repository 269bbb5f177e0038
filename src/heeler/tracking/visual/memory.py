"""A lasting, bounded memory of the target's looks, learned against everyone else's."""

from collections.abc import Sequence

import numpy as np

from heeler.core.arrays import Floats, Pixels
from heeler.perception.visual.appearance import Describer

MOST_VIEWS = 32
MOST_STRANGERS = 96
NEWEST_STRANGERS = 16  # Always kept. Of the rest, those least like the target go first.
SAME_VIEW = 0.984
SAME_STRANGER = 0.97
PART_PENALTY = 0.013  # Half a body says less.
RIDGE = 0.033


class Memory:
    """Views are kept for being unlike each other, so that front, back and side outlast a long walk.

    Each is held three ways, (views, 3, size): the whole body, the upper body, and the legs.
    """

    def __init__(self, portraits: Sequence[Pixels], describer: Describer) -> None:
        self.portraits, self._describer = list(portraits), describer
        self._views = np.array([describer.describe_parts(portrait) for portrait in portraits])
        self._learned_s = [-np.inf] * len(portraits)
        self._strangers = self._views[:0]
        self._fitted: tuple[Floats, float] | None = None
        self.changes = 0

    def likeness(self, look: Floats, may_be_part: bool = False) -> float:
        """To the nearest view of the target."""
        return _nearest(self._views, look, may_be_part)

    def stranger_likeness(self, look: Floats, may_be_part: bool = False) -> float:
        return _nearest(self._strangers, look, may_be_part)

    def verdict(self, look: Floats) -> float:
        """About 1 for the target and 0 for the others seen, going by whatever tells them apart."""
        weights, bias = self._fitted = self._fitted or self._fit()
        return float(look @ weights + bias)

    def learn_target(self, portrait: Pixels, look: Floats, time_s: float) -> None:
        if self.likeness(look) >= SAME_VIEW:
            return
        self.portraits.append(portrait)
        self._learned_s.append(time_s)
        self._views = np.vstack([self._views, [self._describer.describe_parts(portrait)]])
        self._note_change()
        if len(self._views) > MOST_VIEWS:
            later = self._views[1:, 0]  # The first view is the user's own word, and stays.
            older_twin = 1 + int(np.triu(later @ later.T, k=1).max(axis=1).argmax())
            del self.portraits[older_twin], self._learned_s[older_twin]
            self._views = np.delete(self._views, older_twin, axis=0)

    def unlearn_since(self, time_s: float) -> None:
        while self._learned_s[-1] >= time_s:
            del self.portraits[-1], self._learned_s[-1]
            self._views = self._views[:-1]
            self._note_change()

    def learn_stranger(self, portrait: Pixels, look: Floats) -> None:
        if self.stranger_likeness(look) >= SAME_STRANGER:
            return
        self._strangers = np.vstack([self._strangers, [self._describer.describe_parts(portrait)]])
        self._note_change()
        if len(self._strangers) > MOST_STRANGERS:
            likeness = (self._strangers[:-NEWEST_STRANGERS, 0] @ self._views[:, 0].T).max(axis=1)
            self._strangers = np.delete(self._strangers, likeness.argmin(), axis=0)

    def _note_change(self) -> None:
        self._fitted, self.changes = None, self.changes + 1

    def _fit(self) -> tuple[Floats, float]:
        """Ridge regression in its dual form, as there are fewer samples than features."""
        samples = np.vstack([self._views[:, 0], self._strangers[:, 0]])
        labels = (np.arange(len(samples)) < len(self._views)).astype(np.float32)
        sizes = np.where(labels, len(self._views), len(self._strangers))
        gram = samples @ samples.T + 1 + np.diag(RIDGE * np.sqrt(sizes / 10))
        duals = np.linalg.solve(gram, labels).astype(np.float32)
        return duals @ samples, float(duals.sum())


def _nearest(views: Floats, look: Floats, may_be_part: bool) -> float:
    whole = float((views[:, 0] @ look).max(initial=0.0))
    if not may_be_part:
        return whole
    return max(whole, *(float((views[:, part] @ look).max(initial=0.0)) - PART_PENALTY for part in (1, 2)))
