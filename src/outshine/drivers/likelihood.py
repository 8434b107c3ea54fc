"""Each kind of target as least squares about a fitted model.

Classes follow a logistic model and survival Cox's, both expanded to second order about the fit
(Laplace's method). A quantity gets the scale that fits best, and its outliers get less weight.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import softmax

from outshine.core.arrays import Floats
from outshine.data.encoding import z_scores
from outshine.data.problem import Problem
from outshine.data.target import Classes, Quantity, Survival
from outshine.drivers.groups import Groups, Intercepts
from outshine.drivers.scales import Scales
from outshine.drivers.working import Design, Working
from outshine.nulls.nuisance import nuisance_basis
from outshine.stats.likelihoods import breslow

N_REFITS = {Quantity: 2, Classes: 3, Survival: 3}
MOST_BENT_OUTPUTS = 4
MAIN_SHARE = 0.1  # of the fit's variance, which makes a term a main one
OUTLIER = 3.0  # standard deviations, beyond which a residual counts as one of this size
MOST_LEVERAGE = 0.9
# In log odds or log hazards: the spread of one effect in the fit, and the move of a row per refit.
WIDEST_EFFECT, LONGEST_STEP = 1.5, 2.5
# An effect that rests on this many events is fitted half way. At 7, ten strong causes of a class
# in 200 rows were found 38% of the time; at 14 and at 22, 56%.
FEW_EVENTS = 16.0
SMALLEST_WEIGHT = 1e-4
# A restrained fit to well-parted classes errs less than it expects to. The noise is then taken as
# found, down to this share; any lower, and the fit's own columns would be favoured over others.
LEAST_VARIANCE = 0.4
# Within groups. Classes that never vary within a group would otherwise give 1.
MOST_CORRELATION = {Quantity: 0.999, Classes: 0.9, Survival: 0.9}


@dataclass(frozen=True, eq=False)
class Expansion:
    """The least-squares problem, and its squared residuals, each corrected for its leverage.

    `predictor` `[output, row]` is the fit in log odds or log hazards, from which the next starts.
    """

    working: Working
    squares: Floats
    predictor: Floats


class Likelihood:
    """Expands a problem's likelihood about any model."""

    def __init__(self, problem: Problem) -> None:
        n_rows, nuisance = problem.table.n_rows, nuisance_basis(problem)
        self.target, self.groups = problem.target, Groups.of(problem.dependence.groups)
        weights = np.ones(n_rows) if problem.weights is None else problem.weights
        self.weights = weights / weights.max() / np.mean(weights / weights.max())
        self.nuisance = np.vstack([np.ones(n_rows), *(() if nuisance is None else nuisance.T)])
        if isinstance(self.target, Quantity):
            self.scales = Scales.of(self.target.values)
        elif isinstance(self.target, Classes):
            self.indicators = 1.0 * (self.target.values == np.unique(self.target.values)[:, None])
            shares = self.indicators.mean(axis=1)
            self.event_rate = float(np.mean(shares * (1 - shares)))
        elif isinstance(self.target, Survival):
            self.event_rate = float(self.target.events.mean())

    @cached_property
    def start(self) -> Expansion:
        """The expansion about the model without columns."""
        n_rows = len(self.weights)
        predictor = np.zeros((1, n_rows))
        if isinstance(self.target, Classes):
            predictor = predictor + np.log(self.indicators @ self.weights)[:, None]
        working = Working(predictor, np.sqrt(self.weights), self.nuisance)
        nothing = np.empty(0, np.intp)
        design = Design(nothing, nothing, nothing, np.empty((0, n_rows)))
        return self.expand(Expansion(working, np.ones(n_rows), predictor), design, np.empty(0))

    @property
    def plain(self) -> Working:
        """The target as numbers whose variation can be shared out among columns."""
        if isinstance(self.target, Quantity):
            return replace(self.start.working, intercepts=None)
        values = self.target.working_response(self.weights).T
        return Working(values, np.sqrt(self.weights), self.nuisance)

    def expand(self, last: Expansion, design: Design, variances: Floats) -> Expansion:
        """Fit terms whose coefficients have these `variances`. `design` is not whitened."""
        refit = self._refit_quantity if isinstance(self.target, Quantity) else self._refit_link
        for _ in range(N_REFITS[type(self.target)]):
            last = refit(last, design, variances)
        if not len(design.terms):
            return last
        nuisance = np.vstack([self.nuisance, _link_bends(last.working, design, variances)])
        return replace(last, working=replace(last.working, nuisance=nuisance))

    def _refit_quantity(self, last: Expansion, design: Design, variances: Floats) -> Expansion:
        working = replace(last.working, values=self.scales.values)
        coefficients, residuals, leverages = _ridge(working, design, variances)
        signal = coefficients @ design.features
        left_out = residuals / (1 - leverages) / working.scale
        best = self.scales.best(left_out)
        values, distances = self.scales.values[[best]], np.abs(left_out[best])
        reach = OUTLIER * max(_spread(distances), 0.01 * _spread(np.abs(working.response[best])))
        trust = np.minimum(1, reach / np.maximum(distances, 1e-100)) ** 2
        scale = np.sqrt(self.weights * np.maximum(trust, 1e-12))
        errors = (values - working.with_nuisance(signal)[best]) / np.sqrt(1 - leverages) * scale
        working = self._working(values, scale, errors, None)
        # Sampling weights cost rows; weights that are precisions, as the residuals show, do not.
        squares = (left_out[best] * scale) ** 2 * (1 - leverages) + 1e-100
        dispersion = working.dispersion * max(1, np.average(self.weights, weights=squares))
        return Expansion(replace(working, dispersion=dispersion), squares, last.predictor)

    def _refit_link(self, last: Expansion, design: Design, variances: Floats) -> Expansion:
        working, to_predictor = self._linearise(last.predictor)
        assert working.information is not None
        restraint = self._restraint(design, working)
        coefficients, _, leverages = _ridge(working, design, variances, restraint)
        signal = coefficients @ design.features
        step = to_predictor @ working.with_nuisance(signal) - last.predictor
        step -= step.mean(axis=0) if len(step) > 1 else 0  # log odds are differences
        predictor = last.predictor + np.clip(step, -LONGEST_STEP, LONGEST_STEP)
        working, to_predictor = self._linearise(predictor)
        errors = (working.values - np.linalg.pinv(to_predictor) @ predictor) * working.scale
        squares = np.mean(errors**2, axis=0) / (1 - leverages)
        variance = np.average(squares / self.weights, weights=working.scale**2)
        variance = np.clip(variance, LEAST_VARIANCE if len(errors) == 1 else 1, 1)
        return Expansion(replace(working, variance=float(variance)), squares, predictor)

    def _restraint(self, design: Design, working: Working) -> tuple[Floats, Floats]:
        """Each feature's least prior precision, and one relative to the data's.

        About a fit that separates classes, the expansion understates the evidence. About one that
        follows a few events, it overstates it. It is most faithful on the way to either.
        """
        assert working.information is not None
        squares = (design.features - design.features.mean(axis=1, keepdims=True)) ** 2
        sums = squares.sum(axis=1)
        least = design.by_term(sums) / working.information / WIDEST_EFFECT**2
        n_events = sums**2 / np.sum(squares**2, axis=1) * self.event_rate
        relative = (FEW_EVENTS / n_events) ** 2
        if len(working.values) > 1:  # shared weights favour the fit's own columns
            relative += FEW_EVENTS / 2 / n_events
        return np.repeat(least, design.sizes), relative

    def _linearise(self, predictor: Floats) -> tuple[Working, Floats]:
        """Return the working problem, and the matrix from its outputs to the predictor's."""
        if isinstance(self.target, Survival):
            expected = breslow(self.target, self.weights, predictor[0])[0]
            gradient, mean = (self.target.events - expected)[None], expected @ self.weights
            to_predictor = np.sqrt([[len(expected) / mean]])
            curvature, information = expected * len(expected) / mean, float(mean)
        else:
            chances = softmax(predictor, axis=0)
            gradient, weighted = self.indicators - chances, chances * self.weights
            total = np.diag(weighted.sum(axis=1)) - weighted @ chances.T
            sizes, directions = np.linalg.eigh(total)
            sizes = np.maximum(sizes[1:], SMALLEST_WEIGHT)
            to_predictor = directions[:, 1:] * np.sqrt(chances.shape[1] / sizes)
            curvature = _shared_curvature(chances, to_predictor)
            information = float(sizes.mean() / 2)
        curvature = np.maximum(curvature, SMALLEST_WEIGHT)
        steps, scale = to_predictor.T @ gradient / curvature, np.sqrt(curvature * self.weights)
        values = np.linalg.pinv(to_predictor) @ predictor + steps
        working = self._working(values, scale, steps * scale, information)
        dispersion = working.dispersion * np.average(self.weights, weights=scale**2)
        return replace(working, dispersion=dispersion), to_predictor

    def _working(
        self, values: Floats, scale: Floats, errors: Floats, information: float | None
    ) -> Working:
        if self.groups is None:
            return Working(values, scale, self.nuisance, None, information)
        most = MOST_CORRELATION[type(self.target)]
        intercepts = Intercepts.fit(self.groups, scale, errors, most)
        excess = intercepts.excess(errors) if information is None else 1
        return Working(values, scale, self.nuisance, intercepts, information, max(1, excess))


def _ridge(
    working: Working,
    design: Design,
    variances: Floats,
    restraint: tuple[Floats, Floats] | tuple[float, float] = (0.0, 0.0),
) -> tuple[Floats, Floats, Floats]:
    """Return the coefficients, the whitened residuals and each row's leverage."""
    leverages, response = working.leverages(), working.response
    if not len(design.sizes):
        return np.empty((len(response), 0)), response, np.minimum(leverages, MOST_LEVERAGE)
    white = working.whiten(design.features)
    gram = white @ white.T
    lengths = np.sqrt(design.by_term(np.diag(gram) ** 2)) + 1e-12
    precisions = np.repeat(lengths / variances, design.sizes) + restraint[1] * np.diag(gram)
    factor = cho_factor(gram + np.diag(np.maximum(precisions, restraint[0])), lower=True)
    coefficients = cho_solve(factor, white @ response.T).T
    roots = solve_triangular(factor[0], np.eye(len(gram)), lower=True) @ white
    leverages = np.minimum(leverages + np.einsum("ij,ij->j", roots, roots), MOST_LEVERAGE)
    return coefficients, response - coefficients @ white, leverages


def _link_bends(working: Working, design: Design, variances: Floats) -> Floats:
    """Curves of the fit itself, as in Tukey's test for additivity.

    If effects add up on another scale than the model's, columns that mark the fit's extremes would
    seem to matter. As nuisance, the curves take up that misfit. What the fit's main terms can
    express is taken out of them, or they would take up the evidence for those too.
    """
    coefficients, _, _ = _ridge(working, design, variances)
    fit = working.with_nuisance(coefficients @ design.features)[-MOST_BENT_OUTPUTS:]
    fit = z_scores(fit.T).T
    bounded = np.clip(fit, -4, 4)
    bends = np.vstack([bounded**2, bounded**3, np.tanh(1.5 * bounded)])
    white = working.whiten(design.features)
    sizes = design.by_term(np.sum(coefficients**2, axis=0) * np.sum(white**2, axis=1))
    is_main = np.repeat(sizes >= MAIN_SHARE * sizes.sum(), design.sizes)
    plain = np.vstack([fit, design.features[is_main]])
    white, white_bends = working.whiten(plain), working.whiten(bends)
    slopes = np.linalg.lstsq(white @ white.T, white @ white_bends.T, rcond=1e-10)[0].T
    left = np.sum((white_bends - slopes @ white) ** 2, axis=1)
    return (bends - slopes @ plain)[left > 1e-3 * np.sum(working.scale**2)]


def _shared_curvature(chances: Floats, to_predictor: Floats) -> Floats:
    """One weight for all of a row's outputs, so that they share a Gram matrix.

    With H for the row's Hessian it is tr(HH) / tr(H), which is exact for two classes. For more it
    is near the largest curvature, so a refit does not overshoot and evidence is understated.
    """
    metric = to_predictor @ to_predictor.T
    pulls = metric @ chances
    mean = np.sum(chances * pulls, axis=0)
    traces = np.maximum(np.diag(metric) @ chances - mean, SMALLEST_WEIGHT)
    squares = np.sum(chances * (metric**2 @ chances - 2 * pulls**2), axis=0) + mean**2
    return np.clip(squares / traces, traces / to_predictor.shape[1], traces)


def _spread(distances: Floats) -> float:
    """A standard deviation that neither outliers nor a pile of zeros can sway."""
    usual, far = np.quantile(distances, [0.8, 0.97])
    return float(max(usual / 1.28, far / 10) or distances.max())
