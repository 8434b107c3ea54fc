"""Lasso and elastic-net models that follow a falling penalty, each fit starting from the last."""

import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from scipy.optimize import Bounds, minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

from outshine.core.arrays import Floats, Indices
from outshine.data.target import Quantity, Survival
from outshine.stats.design import LinearDesign, centred
from outshine.stats.likelihoods import Cox, Likelihood, Logistic

MIN_ENTRANTS = 20
# Keeps a coefficient finite where a covariate alone settles some rows, as a batch of one class
# does. Beside the loss's own curvature, about 0.2, it moves the others by under a thousandth.
COVARIATE_RIDGE = 1e-4


class Path(ABC):
    """Minimises mean loss + penalty * (l1_ratio * |w| + (1 - l1_ratio) * w² / 2).

    `coefficients` has one row per column of X and one column per column of the target. The
    design's covariates are in the model, outside the penalty.
    """

    def __init__(self, X: Floats, n_targets: int, l1_ratio: float) -> None:
        self.X, self.l1_ratio = X, l1_ratio
        self.coefficients = np.zeros((X.shape[1], n_targets))
        self._gradient: Floats | None = None

    @abstractmethod
    def _solve(self, columns: Indices, penalty: float) -> None:
        """Update the coefficients of these columns; all the others are zero."""

    @abstractmethod
    def gradient_sizes(self) -> Floats:
        """The size of the loss's slope along each column."""

    @abstractmethod
    def loss(self, test: LinearDesign) -> float:
        """The mean loss of these other rows."""

    @property
    def active(self) -> Indices:
        return np.flatnonzero(self.coefficients.any(axis=1))

    def largest_penalty(self) -> float:
        """Before any fit: the penalty below which the first column enters."""
        return float(self.gradient_sizes().max()) / self.l1_ratio

    def fit(self, penalty: float) -> None:
        """Solve on a few columns, adding any whose gradient exceeds the penalty."""
        working, gradient = (
            self.active,
            self.gradient_sizes() if self._gradient is None else self._gradient,
        )
        solved = False
        while True:
            entrants = np.flatnonzero(gradient > penalty * self.l1_ratio * (1 + 1e-9))
            entrants = entrants[~np.isin(entrants, working)]
            if not len(entrants) and (solved or not len(working)):
                break
            strongest = np.argsort(-gradient[entrants], kind="stable")
            working = np.union1d(working, entrants[strongest[: max(MIN_ENTRANTS, len(working))]])
            self._solve(working, penalty)
            gradient, solved = self.gradient_sizes(), True
        self._gradient = gradient


class LeastSquaresPath(Path):
    """scikit-learn's coordinate descent. With several targets, a column enters for all or none."""

    def __init__(self, design: LinearDesign, l1_ratio: float) -> None:
        X, self._x_means = centred(design.X, design.weights)
        self._Y, self._y_means = centred(design.Y, design.weights)
        Z, self._z_means = centred(design.covariates, design.weights)
        inverse = np.linalg.pinv(Z, rcond=1e-7)
        self._x_slopes, self._y_slopes = inverse @ X, inverse @ self._Y
        if Z.size:  # Frisch, Waugh and Lovell: fit what the covariates leave of both sides
            X -= Z @ self._x_slopes
            self._Y -= Z @ self._y_slopes
        super().__init__(X, self._Y.shape[1], l1_ratio)
        self._tall = self._Y.shape[1] == 1 and not design.wide
        self._gram = X.T @ X if self._tall else False
        self._products = X.T @ self._Y[:, 0] if self._tall else None
        # The descent is cyclic, but would still draw from NumPy's global state.
        self._unused_stream = np.random.RandomState(0)

    def fit(self, penalty: float) -> None:
        if self._tall:  # a sweep of the Gram matrix costs less than choosing columns
            self._descend(self.X, slice(None), penalty)
        else:
            super().fit(penalty)

    def residuals(self) -> Floats:
        return self._Y - self.X[:, self.active] @ self.coefficients[self.active]

    def loss(self, test: LinearDesign) -> float:
        active, coefficients = self.active, self.coefficients[self.active]
        slopes = self._y_slopes - self._x_slopes[:, active] @ coefficients
        errors = test.Y - self._y_means - (test.covariates - self._z_means) @ slopes
        errors -= (test.X[:, active] - self._x_means[active]) @ coefficients
        return float(np.average(np.sum(errors**2, axis=1), weights=test.weights))

    def gradient_sizes(self) -> Floats:
        return np.linalg.norm(self.X.T @ self.residuals(), axis=1) / len(self.X)

    def _solve(self, columns: Indices, penalty: float) -> None:
        self._descend(np.asfortranarray(self.X[:, columns]), columns, penalty)

    def _descend(self, X: Floats, columns: Indices | slice, penalty: float) -> None:
        start, single = self.coefficients[columns].T.copy(), self._Y.shape[1] == 1
        with _without_convergence_warnings():
            fitted = enet_path(
                X,
                self._Y[:, 0] if single else self._Y,
                l1_ratio=self.l1_ratio,
                alphas=np.array([penalty]),
                precompute=self._gram,
                Xy=self._products,
                coef_init=start[0] if single else start,
                check_input=False,
                random_state=self._unused_stream,
            )[1]
        self.coefficients[columns] = fitted.reshape(start.shape).T


class LikelihoodPath(Path):
    """A logistic or Cox model.

    Each coefficient is the difference of two that cannot be negative, which makes the penalty
    smooth and lets L-BFGS-B reach exact zeros.
    """

    def __init__(self, design: LinearDesign, l1_ratio: float, likelihood: Likelihood) -> None:
        super().__init__(np.asfortranarray(design.X), design.Y.shape[1], l1_ratio)
        self._design, self._likelihood = design, likelihood
        self._free_terms = _with_intercept(design.covariates)
        self._free = np.zeros((self._free_terms.shape[1], design.Y.shape[1]))
        self._solve(self.active, 0.0)

    def gradient_sizes(self) -> Floats:
        errors = self._likelihood(self._scores(self.X, self._design.covariates))[1]
        return np.abs(self.X.T @ errors).max(axis=1) / self._design.weights.sum()

    def _scores(self, X: Floats, covariates: Floats) -> Floats:
        active = self.active
        return X[:, active] @ self.coefficients[active] + _with_intercept(covariates) @ self._free

    def _solve(self, columns: Indices, penalty: float) -> None:
        X, Z, start = self.X[:, columns], self._free_terms, self.coefficients[columns]
        size, l1, l2 = start.size, penalty * self.l1_ratio, penalty * (1 - self.l1_ratio)
        total, ridge = self._design.weights.sum(), np.full(self._free.shape, COVARIATE_RIDGE)
        ridge[0] = 0

        def split(point: Floats) -> tuple[Floats, Floats]:
            w = (point[:size] - point[size : 2 * size]).reshape(start.shape)
            return w, point[2 * size :].reshape(ridge.shape)

        def objective(point: Floats) -> tuple[float, Floats]:
            w, free = split(point)
            loss, errors = self._likelihood(X @ w + Z @ free)
            slope = (X.T @ errors / total + l2 * w).ravel()
            free_slope = (Z.T @ errors / total + ridge * free).ravel()
            squares = l2 * np.sum(w**2) + np.sum(ridge * free**2)
            value = loss / total + l1 * point[: 2 * size].sum() + squares / 2
            return value, np.concatenate([l1 + slope, l1 - slope, free_slope])

        parts = [np.maximum(start, 0), np.maximum(-start, 0), self._free]
        point = minimize(
            objective,
            np.concatenate(parts, axis=None),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(np.repeat([0, -np.inf], [2 * size, ridge.size]), np.inf),
            options={"gtol": 1e-2 * l1 or 1e-7, "ftol": 0, "maxiter": 500},
        ).x
        self.coefficients[columns], self._free = split(point)


class LogisticPath(LikelihoodPath):
    def __init__(self, design: LinearDesign, l1_ratio: float) -> None:
        super().__init__(design, l1_ratio, Logistic(design.Y > 0, design.weights))

    def loss(self, test: LinearDesign) -> float:
        scores = self._scores(test.X, test.covariates)
        return Logistic(test.Y > 0, test.weights)(scores)[0] / test.weights.sum()


class CoxPath(LikelihoodPath):
    def __init__(self, design: LinearDesign, l1_ratio: float) -> None:
        super().__init__(design, l1_ratio, _cox(design))

    def loss(self, test: LinearDesign) -> float:
        """What the rows add to the fitted rows' loss (Verweij and van Houwelingen, 1993).

        A partial likelihood of their own would need events, and others at risk, in every fold.
        """
        ours = self._scores(self.X, self._design.covariates)
        both = np.vstack([ours, self._scores(test.X, test.covariates)])
        added = _cox(self._design, test)(both)[0] - self._likelihood(ours)[0]
        return added / test.weights.sum()


def start_path(design: LinearDesign, l1_ratio: float) -> Path:
    """The path that suits the design's kind of target, before any column has entered."""
    if isinstance(design.target, Quantity):
        return LeastSquaresPath(design, l1_ratio)
    return (CoxPath if isinstance(design.target, Survival) else LogisticPath)(design, l1_ratio)


def _cox(*parts: LinearDesign) -> Cox:
    outcomes = np.concatenate([part.target.for_estimator() for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    return Cox(outcomes["time"], outcomes["event"], weights)


def _with_intercept(covariates: Floats) -> Floats:
    return np.column_stack([np.ones(len(covariates)), covariates])


_lock, _filters, _users = threading.Lock(), ExitStack(), set[int]()


@contextmanager
def _without_convergence_warnings() -> Iterator[None]:
    """Near-equal columns stall the descent at small penalties, where the fit no longer changes.

    Warning filters are global, so the first thread in sets them and the last one out restores them.
    """
    with _lock:
        if not _users:
            _filters.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore", ConvergenceWarning)
        _users.add(threading.get_ident())
    try:
        yield
    finally:
        with _lock:
            _users.remove(threading.get_ident())
            if not _users:
                _filters.close()
