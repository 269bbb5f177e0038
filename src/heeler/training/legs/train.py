"""Gradient boosting on labelled segments, written out as plain arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

from heeler.perception.legs.classifier import LegClassifier
from heeler.training.legs.examples import Examples

TREES, DEPTH, LEARNING_RATE = 80, 5, 0.2
NODES = 2**DEPTH - 1


def train(examples: Iterable[Examples], seed: int) -> LegClassifier:
    features, is_leg = map(np.concatenate, zip(*examples, strict=True))
    boosted = GradientBoostingClassifier(
        n_estimators=TREES,
        max_depth=DEPTH,
        learning_rate=LEARNING_RATE,
        subsample=0.5,
        max_features=0.4,
        min_samples_leaf=40,
        init="zero",
        random_state=seed,
    ).fit(features, is_leg)
    classifier = LegClassifier(
        np.zeros((TREES, NODES), dtype=np.int64), np.zeros((TREES, NODES)), np.zeros((TREES, NODES + 1))
    )
    for row, [estimator] in enumerate(boosted.estimators_):
        _copy(estimator.tree_, 0, classifier, row, 0)
    return classifier


def _copy(tree: Any, source: int, into: LegClassifier, row: int, node: int) -> None:
    """A leaf that comes early is copied to every leaf beneath it, so that all trees are full."""
    if node >= NODES:
        into.leaves[row, node - NODES] = LEARNING_RATE * tree.value[source].item()
        return
    children = source, source
    if tree.children_left[source] >= 0:
        into.asked[row, node], into.thresholds[row, node] = tree.feature[source], tree.threshold[source]
        children = tree.children_left[source], tree.children_right[source]
    for side, child in enumerate(children):
        _copy(tree, child, into, row, 2 * node + 1 + side)
