"""Lets any scikit-learn selector be a step of a chain."""

from typing import Any

import numpy as np
from sklearn.feature_selection import VarianceThreshold
from sklearn.utils.validation import has_fit_parameter

from outshine.data.problem import Problem
from outshine.models.adapter import fit_estimator
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import Selector


class ForeignSelector(Selector):
    """Runs `selector` on encoded columns; a category is kept if any of its indicators is."""

    def __init__(self, selector: Any) -> None:
        self.selector = selector

    @property
    def sees_target(self) -> bool:
        # Tags cannot tell: SelectFromModel does not declare that it needs the target.
        return not isinstance(self.selector, VarianceThreshold)

    @property
    def _name(self) -> str:
        return type(self.selector).__name__

    @property
    def _takes_weights(self) -> bool:
        return has_fit_parameter(self.selector, "sample_weight")

    def _select(self, problem: Problem) -> Selection:
        fitted = fit_estimator(self.selector, problem)
        support, encoding = fitted.support(), fitted.design.encoding
        evidence = {}
        scores = getattr(fitted.model, "scores_", ())
        if np.shape(scores) == encoding.owners.shape:
            evidence["score"] = encoding.per_column(np.asarray(scores, dtype=np.float64), "max")
        name = self._name
        reasons = tuple(f"{'Kept' if kept else 'Not kept'} by {name}." for kept in support)
        return Selection(
            name, problem.table.names, decisions_from(support), reasons, support, evidence
        )
