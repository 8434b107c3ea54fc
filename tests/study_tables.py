"""Small prepared tables for whole jobs, and a selector that tells what it was shown."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin

from outshine.data.problem import pose_problem
from outshine.prepare.prepare import Prepared


def linear(n_rows=150, n_columns=8, seed=0, effects=(2, -2), classes=0):
    """Normal columns x0, x1, ..., and a target that follows the first few."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    y = X.to_numpy()[:, : len(effects)] @ np.array(effects, float) + rng.normal(size=n_rows)
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    return X, y


def posed(X, y, forced=(), **options):
    """The table exactly as given: nothing is set aside."""
    problem = pose_problem(X, y, **options)
    return Prepared(problem, {}, (), tuple(forced), (), None, "table", "0" * 64)


class FirstColumns(SelectorMixin, BaseEstimator):
    """Keeps the first `k` columns, and hands each X and y that it is fitted on to `watch`."""

    def __init__(self, k=2, watch=None):
        self.k = k
        self.watch = watch

    def fit(self, X, y):
        if self.watch:
            self.watch(X, y)
        self.n_features_in_ = X.shape[1]
        return self

    def _get_support_mask(self):
        return np.arange(self.n_features_in_) < self.k
