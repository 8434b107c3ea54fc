"""The likelihoods of logistic and Cox regression."""

from typing import Protocol

import numpy as np

from outshine.core.arrays import Floats, Mask
from outshine.data.target import Survival

# exp() of this is tiny but not zero, so a wild trial step cannot empty a risk set.
LOWEST_LOG_RISK = -300


class Likelihood(Protocol):
    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        """Return the weighted negative log-likelihood of `[row, output]`, and its gradient."""


class Logistic:
    """`indicators` has one column for two classes, or one for each of several."""

    def __init__(self, indicators: Mask | Floats, weights: Floats) -> None:
        self._indicators, self._weights = np.asfortranarray(indicators, np.float64), weights

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        scores = np.asfortranarray(scores)  # sums along short rows are several times slower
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
        log_risks = _relative_to_highest(scores[:, 0])
        risks, observed = self._weights * np.exp(log_risks), self._weights * self._events
        totals = self._sum_at_risk(risks)
        loss = self._term_weights @ np.log(totals) - observed @ log_risks
        return float(loss), (self._expected_events(risks, totals) - observed)[:, None]

    def information(self, scores: Floats, design: Floats) -> Floats:
        """The loss's second derivatives by the coefficients of `design`, which gave `scores`."""
        risks = self._weights * np.exp(_relative_to_highest(scores[:, 0]))
        totals = self._sum_at_risk(risks)
        means = np.array([self._sum_at_risk(risks * column) for column in design.T]) / totals
        squares = (design.T * self._expected_events(risks, totals)) @ design
        return squares - (means * self._term_weights) @ means.T

    def _sum_at_risk(self, values: Floats) -> Floats:
        """For each of Efron's terms, the sum of `values` over the rows still at risk."""
        at_risk = np.cumsum(np.bincount(self._moments, values)[::-1])[::-1]
        ending = np.bincount(self._moments, values * self._events)
        return at_risk[self._terms] - self._lost * ending[self._terms]

    def _expected_events(self, risks: Floats, totals: Floats) -> Floats:
        hazards, n_moments = self._term_weights / totals, self._moments.max() + 1
        cumulative = np.cumsum(np.bincount(self._terms, hazards, n_moments))[self._moments]
        spared = np.bincount(self._terms, hazards * self._lost, n_moments)[self._moments]
        return risks * (cumulative - self._events * spared)


def breslow(target: Survival, weights: Floats, log_risks: Floats) -> tuple[Floats, float]:
    """Return each row's expected events and the log partial likelihood, with Breslow's ties."""
    log_risks = _relative_to_highest(log_risks)
    risks, moment = np.exp(log_risks), np.unique(target.values, return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(moment, weights * risks)[::-1])[::-1]
    events = np.bincount(moment, weights * target.events)
    likelihood = (weights * target.events) @ log_risks - events @ np.log(at_risk)
    return risks * np.cumsum(events / at_risk)[moment], float(likelihood)


def _relative_to_highest(log_risks: Floats) -> Floats:
    return np.maximum(log_risks - log_risks.max(), LOWEST_LOG_RISK)
