"""Regularised linear models: ridge and PLS, for a quantity, classes or survival."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from outshine.core.arrays import Floats, Indices
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import Classes, Quantity, Survival
from outshine.forest.forest import target_scale
from outshine.models.minimising import minimise
from outshine.models.ridge import PrincipalAxes
from outshine.models.terms import join_terms, learn_terms, take_terms, term_blocks
from outshine.results.model import LinearModel, Terms
from outshine.stats.likelihoods import Cox, Likelihood, Logistic
from outshine.stats.pls import fit_pls
from outshine.stats.splits import make_folds

MAX_COMPONENTS, PREVIEW_COMPONENTS = 30, 6
INNER_FOLDS = 5
MIN_UNITS = 3
# Spectra have a mean correlation of 0.7 or more, and descriptors of about 0.2.
LIKE_A_SPECTRUM = 0.5
# The log odds of a class that the training rows lack: its share comes out as exactly 0.
ABSENT = -1e3


@dataclass(frozen=True, eq=False)
class LinearFits:
    """The linear models of one training set, which share one decomposition.

    The penalty and the number of components are those that best predict the target's working
    response in rows that are left out by whole groups, or by stretches of time.
    """

    problem: Problem
    terms: Terms
    X: Floats
    seed: int

    @classmethod
    def of(cls, problem: Problem, seed: int) -> "LinearFits":
        return cls(problem, *learn_terms(problem.table, problem.weights), seed)

    def first(self, n_columns: int) -> "LinearFits":
        """The same on the table's first columns."""
        span = slice(np.searchsorted(self.terms.column, n_columns))
        return LinearFits(self.problem, take_terms(self.terms, span), self.X[:, span], self.seed)

    @cached_property
    def weights(self) -> Floats:
        if (given := self.problem.weights) is None:
            return np.ones(len(self.X))
        relative = np.maximum(given / given.max(), 1e-12)
        return relative / relative.mean()

    @cached_property
    def response(self) -> Floats:
        """The working response, in units that cannot overflow."""
        problem = self.problem
        return problem.target.working_response(problem.weights) / target_scale(problem)

    @cached_property
    def mean(self) -> Floats:
        return self.weights @ self.response / len(self.X)

    @cached_property
    def axes(self) -> PrincipalAxes:
        return PrincipalAxes.of(self.X, self.weights)

    @property
    def columns_move_together(self) -> bool:
        """Whether their mean correlation, which the first axis shows, is that of a spectrum."""
        eigenvalues, n_terms = self.axes.eigenvalues, self.X.shape[1]
        if len(eigenvalues) < 3:
            return False
        return bool(
            n_terms * eigenvalues[-1] / eigenvalues.sum() - 1 > LIKE_A_SPECTRUM * (n_terms - 1)
        )

    @cached_property
    def ridge(self) -> tuple[float, Floats]:
        """The best penalty, and the left-out predictions of the centred response with it."""
        penalties = self.axes.penalties()
        predictions = self.axes.left_out(self.response - self.mean, penalties, self._units)
        best = self._best(predictions)
        return float(penalties[best]), predictions[best]

    @cached_property
    def pls(self) -> tuple[int, Floats]:
        """The best number of components, and the out-of-fold predictions with it."""
        scores, Y = self.axes.scores, self.response - self.mean
        predictions = np.zeros((min(MAX_COMPONENTS, scores.shape[1]), *Y.shape))
        for train, test in make_folds(self.problem, INNER_FOLDS, np.random.default_rng(self.seed)):
            if not len(train):
                continue
            shares = self.weights[train] / self.weights[train].sum()
            centre, mean = shares @ scores[train], shares @ Y[train]
            rotations, loadings = self._components(scores[train] - centre, Y[train] - mean, train)
            steps = np.zeros((len(predictions), len(test), Y.shape[1]))
            steps[: len(rotations)] = (rotations @ (scores[test] - centre).T)[..., None]
            steps[: len(rotations)] *= loadings[:, None]
            predictions[:, test] = mean + np.cumsum(steps, axis=0)
        best = self._best(predictions)
        return best + 1, predictions[best]

    def left_out(self, name: str) -> Floats:
        """Predictions of the working response for rows that the fit had not seen."""
        predictions = (self.pls if name == "pls" else self.ridge)[1]
        if isinstance(self.problem.target, Quantity):
            return predictions + self.mean
        if predictions.shape[1] > 2:
            return self._out_of_fold_lifts()
        # Leaving a unit out moves the mean away from it, which would spoil a ranking of all rows.
        units, weights = self._units, self.weights
        sums = np.column_stack([np.bincount(units, weights * y) for y in self.response.T])
        own = np.bincount(units, weights)[:, None]
        return predictions + ((sums - own * self.mean) / np.maximum(len(units) - own, 1))[units]

    def preview(self, test: Indices) -> Floats:
        """Predict these rows from the others by a few steps of PLS, without any decomposition.

        The steps are weighed on `test` itself, as ridge would shrink them. That flatters them.
        """
        Y, root = self.response - self.mean, np.sqrt(self.weights)[:, None]
        is_train = ~np.isin(np.arange(len(Y)), test)[:, None]
        found = fit_pls(self.X * (root * is_train), Y * root * is_train, PREVIEW_COMPONENTS)
        scores = self.X[test] @ found.rotations.T
        return self.mean + scores @ np.linalg.lstsq(scores * root[test], (Y * root)[test])[0]

    def fit(self, name: str) -> LinearModel:
        """Fit "linear" or "pls" on all the rows."""
        target, Y = self.problem.target, self.response - self.mean
        if not len(self.axes.eigenvalues):
            return constant_model(self.problem)
        basis = None
        if name == "pls":
            rotations, loadings = self._components(self.axes.scores, Y, np.arange(len(Y)))
            rotations, loadings = rotations[: self.pls[0]], loadings[: self.pls[0]]
            coefficients, basis = rotations.T @ loadings, np.linalg.qr(rotations.T)[0]
        else:
            coefficients = self.axes.ridge(Y, self.ridge[0])
        if isinstance(target, Quantity):
            scale = target_scale(self.problem)
            intercept, coefficients = self.mean * scale, coefficients * scale
        else:
            intercept, coefficients = self._maximise_likelihood(self.weights, basis)
        coefficients = self.axes.to_columns(coefficients)
        if isinstance(target, Classes):
            present = np.unique(target.codes)
            spread = np.eye(len(target.classes))[present[-Y.shape[1] :]]
            intercept, coefficients = intercept @ spread, coefficients @ spread
            intercept[np.setdiff1d(np.arange(len(intercept)), present)] = ABSENT
        terms = self.terms
        if self.columns_move_together:
            # A spectrum with a high baseline passes the range in some channels only. Cutting
            # those off would change its shape, which is all that the model reads.
            low, high = _widened(terms.low, terms.high)
            terms = replace(terms, low=low, high=high)
        return LinearModel(
            terms, coefficients, intercept, *_bounds(intercept + self.X @ coefficients)
        )

    @cached_property
    def _units(self) -> Indices:
        units = self.problem.dependence.units(len(self.X))
        return units if units.max() + 1 >= MIN_UNITS else np.arange(len(units))

    def _out_of_fold_lifts(self) -> Floats:
        """Class shares from logistic regressions in a few folds, less those of their training rows.

        Least squares masks a class that lies between two others, so it would undersell the model.
        """
        lifts, fold = np.zeros_like(self.response), self._units % INNER_FOLDS
        for k in np.unique(fold):
            weights = self.weights * (fold != k)
            intercept, coefficients = self._maximise_likelihood(weights)
            shares = softmax(intercept + self.axes.scores[fold == k] @ coefficients, axis=1)
            lifts[fold == k] = shares - weights @ self.response / weights.sum()
        return lifts

    def _best(self, predictions: Floats) -> int:
        """Hold the predictions as a fitted model's are, and find those of least squared error."""
        Y = self.response - self.mean
        np.clip(predictions, *_bounds(Y), out=predictions)
        return int(np.argmin(np.sum((predictions - Y) ** 2, axis=2) @ self.weights))

    def _components(self, X: Floats, Y: Floats, rows: Indices) -> tuple[Floats, Floats]:
        root = np.sqrt(self.weights[rows])[:, None]
        unit = np.abs(Y).max() or 1.0
        found = fit_pls(X * root, Y * (root / unit), MAX_COMPONENTS)
        return found.rotations, found.loadings * unit

    def _maximise_likelihood(
        self, weights: Floats, basis: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Logistic or Cox regression on the principal axes, or within the span of `basis`.

        Their coefficients are about those of least squares over the residual variance, so the
        same prior on them is the ridge penalty times that variance. No second search is needed.
        """
        target, (penalty, predictions) = self.problem.target, self.ridge
        Y, unit = self.response - self.mean, target_scale(self.problem)
        error, spread = (self.weights @ np.mean(each**2, axis=1) for each in (Y - predictions, Y))
        # Where the classes are perfectly separated, the floor keeps the odds finite.
        variance = max(error, spread / 100) * unit**2 / len(Y)
        scores = self.axes.scores if basis is None else self.axes.scores @ basis
        X = np.hstack([np.ones((len(Y), 1)), scores])
        penalties = np.append(0, np.full(scores.shape[1], penalty * variance))
        start = np.zeros((X.shape[1], Y.shape[1]))
        loss: Likelihood
        if isinstance(target, Survival):
            loss = Cox(target.values, target.events, weights)
        else:
            loss = Logistic(self.response, weights)
            start[0] = np.log(self.mean) - np.log(self.weights @ (1 - self.response) / len(Y))
        found = minimise(loss, X, penalties, variance * (weights @ X**2), start)
        return found[0], found[1:] if basis is None else basis @ found[1:]


def constant_model(problem: Problem) -> LinearModel:
    """The model without columns: the mean, the class shares, or the same risk for all."""
    target, weights = problem.target, problem.weights
    weights = np.ones(len(target.values)) if weights is None else weights / weights.max()
    intercept = np.zeros(1)
    if isinstance(target, Quantity):
        intercept[0] = np.sum(target.values * (weights / weights.sum()))
    elif isinstance(target, Classes):
        shares = np.bincount(target.codes, weights, len(target.classes)) / weights.sum()
        intercept = np.log(shares, out=np.full(len(shares), ABSENT), where=shares > 0)
    return LinearModel(
        join_terms([]), np.empty((0, len(intercept))), intercept, intercept, intercept
    )


def linear_outputs(model: LinearModel, table: Table) -> Floats:
    """Return `[row, output]`."""
    outputs = np.tile(model.intercept, (table.n_rows, 1))
    for span, X in term_blocks(model.terms, table):
        outputs += X @ model.coefficients[span]
    return np.clip(outputs, model.lowest, model.highest)


def _bounds(outputs: Floats) -> tuple[Floats, Floats]:
    """Holding each column is not enough where coefficients cancel: one column at the end of its
    range, beside ordinary ones, would throw the prediction far off."""
    return _widened(outputs.min(axis=0), outputs.max(axis=0))


def _widened(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Half the range again on each side."""
    margin = high / 2 - low / 2
    return low - margin, high + margin
