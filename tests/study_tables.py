"""Small prepared tables for whole jobs, and a selector that tells what it was shown."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin

from outshine.api.keywords import sort_keywords
from outshine.data.problem import pose_problem
from outshine.prepare.prepare import Prepared
from outshine.study.compare import run_comparison
from outshine.study.job import Job
from outshine.study.methods import build_chains, named_chains
from outshine.study.options import MethodOptions, RunOptions, ScoreOptions, SelectOptions
from outshine.study.select import run_study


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


def chain_of(method="shadow", parameters=None, **options):
    return build_chains([method], MethodOptions(parameters, **options))[0]


def study_of(prepared, method="shadow", *, held_out=None, seed=0, n_jobs=None, **options):
    """`select` on a table that is prepared already."""
    settings, scoring = sort_keywords(options, MethodOptions, SelectOptions)
    job = Job(prepared, held_out, RunOptions(seed).seed, n_jobs, "outshine select")
    return run_study(job, build_chains([method], settings)[0], scoring)[0]


def comparison_of(prepared, methods, **options):
    settings, scoring = sort_keywords(options, MethodOptions, ScoreOptions)
    return run_comparison(Job(prepared), named_chains(methods, settings), scoring)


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
