"""The losses that a penalised path minimises for classes and for survival."""

from typing import Protocol

import numpy as np

from outshine.core.arrays import Floats, Mask

# exp() of this is tiny but not zero, so a wild trial step cannot empty a risk set.
LOWEST_LOG_RISK = -300


class Likelihood(Protocol):
    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        """Return the weighted negative log-likelihood of `[row, output]`, and its gradient."""


class Logistic:
    """`indicators` has one column for two classes, or one for each of several."""

    def __init__(self, indicators: Mask, weights: Floats) -> None:
        self._indicators, self._weights = indicators.astype(np.float64), weights

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        if scores.shape[1] == 1:
            total = np.logaddexp(0, scores)
        else:
            top = scores.max(axis=1, keepdims=True)
            total = top + np.log(np.exp(scores - top).sum(axis=1, keepdims=True))
        losses = total[:, 0] - np.sum(scores * self._indicators, axis=1)
        errors = np.exp(scores - total) - self._indicators
        return float(self._weights @ losses), errors * self._weights[:, None]


class Cox:
    """Cox's partial likelihood, with Efron's (1977) correction for tied events."""

    def __init__(self, times: Floats, events: Mask, weights: Floats) -> None:
        self._moments = np.unique(times, return_inverse=True)[1]
        self._events, self._weights = events, weights
        # Efron has one term for each event. In a tie of d, the i-th has lost i / d of the tied.
        self._terms = terms = np.sort(self._moments[events])
        n_tied = np.bincount(terms)[terms]
        self._lost = (np.arange(len(terms)) - np.searchsorted(terms, terms)) / n_tied
        self._term_weights = np.bincount(self._moments, weights * events)[terms] / n_tied

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        moments, terms, events = self._moments, self._terms, self._events
        log_risks = np.maximum(scores[:, 0] - scores.max(), LOWEST_LOG_RISK)
        risks = self._weights * np.exp(log_risks)
        at_risk = np.cumsum(np.bincount(moments, risks)[::-1])[::-1]
        totals = at_risk[terms] - self._lost * np.bincount(moments, risks * events)[terms]
        loss = self._term_weights @ np.log(totals) - (self._weights * events) @ log_risks
        hazards = self._term_weights / totals
        cumulative = np.cumsum(np.bincount(terms, hazards, len(at_risk)))[moments]
        spared = np.bincount(terms, hazards * self._lost, len(at_risk))[moments]
        gradient = risks * (cumulative - events * spared) - self._weights * events
        return float(loss), gradient[:, None]
