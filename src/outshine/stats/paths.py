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
from outshine.stats.design import LinearDesign, centred

MIN_ENTRANTS = 20


class Path(ABC):
    """Minimises mean loss + penalty * (l1_ratio * |w| + (1 - l1_ratio) * w² / 2).

    `coefficients` has one row per column of X and one column per column of the target.
    """

    def __init__(self, X: Floats, n_targets: int, l1_ratio: float) -> None:
        self.X, self.l1_ratio = X, l1_ratio
        self.coefficients = np.zeros((X.shape[1], n_targets))
        self._gradient: Floats | None = None

    @abstractmethod
    def _solve(self, columns: Indices, penalty: float) -> None:
        """Update the coefficients of these columns; all the others are zero."""

    @abstractmethod
    def _measure_gradient(self) -> Floats:
        """The size of the loss's slope along each column."""

    @abstractmethod
    def loss(self, X: Floats, Y: Floats) -> Floats:
        """The loss of each of these other rows."""

    @property
    def active(self) -> Indices:
        return np.flatnonzero(self.coefficients.any(axis=1))

    def largest_penalty(self) -> float:
        """Before any fit: the penalty below which the first column enters."""
        return float(self._measure_gradient().max()) / self.l1_ratio

    def fit(self, penalty: float) -> None:
        """Solve on a few columns, adding any whose gradient exceeds the penalty."""
        working, gradient = (
            self.active,
            self._measure_gradient() if self._gradient is None else self._gradient,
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
            gradient, solved = self._measure_gradient(), True
        self._gradient = gradient


class LeastSquaresPath(Path):
    """scikit-learn's coordinate descent. With several targets, a column enters for all or none."""

    def __init__(self, design: LinearDesign, l1_ratio: float) -> None:
        X, self._x_means = centred(design.X, design.weights)
        self._Y, self._y_means = centred(design.Y, design.weights)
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

    def loss(self, X: Floats, Y: Floats) -> Floats:
        active = self.active
        predicted = (X[:, active] - self._x_means[active]) @ self.coefficients[active]
        return np.sum((Y - self._y_means - predicted) ** 2, axis=1)

    def _measure_gradient(self) -> Floats:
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


class LogisticPath(Path):
    """Y is one indicator for two classes, or one for each of several.

    Each coefficient is the difference of two that cannot be negative, which makes the penalty
    smooth and lets L-BFGS-B reach exact zeros.
    """

    def __init__(self, design: LinearDesign, l1_ratio: float) -> None:
        super().__init__(np.asfortranarray(design.X), design.Y.shape[1], l1_ratio)
        self._Y, self._shares = 1.0 * (design.Y > 0), design.weights / design.weights.sum()
        rates = np.clip(self._shares @ self._Y, 1e-6, 1 - 1e-6)
        self._intercepts = np.log(rates / (1 - rates) if len(rates) == 1 else rates)

    def loss(self, X: Floats, Y: Floats) -> Floats:
        return _log_loss(self._odds(X), 1.0 * (Y > 0))[0]

    def _odds(self, X: Floats) -> Floats:
        return X[:, self.active] @ self.coefficients[self.active] + self._intercepts

    def _measure_gradient(self) -> Floats:
        errors = _log_loss(self._odds(self.X), self._Y)[1]
        return np.abs(self.X.T @ (errors * self._shares[:, None])).max(axis=1)

    def _solve(self, columns: Indices, penalty: float) -> None:
        X, start = self.X[:, columns], self.coefficients[columns]
        size, l1, l2 = start.size, penalty * self.l1_ratio, penalty * (1 - self.l1_ratio)

        def objective(point: Floats) -> tuple[float, Floats]:
            w = point[:size] - point[size : 2 * size]
            losses, errors = _log_loss(X @ w.reshape(start.shape) + point[2 * size :], self._Y)
            errors *= self._shares[:, None]
            slope = (X.T @ errors).ravel() + l2 * w
            value = self._shares @ losses + l1 * point[: 2 * size].sum() + l2 / 2 * w @ w
            return value, np.concatenate([l1 + slope, l1 - slope, errors.sum(axis=0)])

        parts = [np.maximum(start, 0).ravel(), np.maximum(-start, 0).ravel(), self._intercepts]
        lowest = np.repeat([0, -np.inf], [2 * size, len(self._intercepts)])
        point = minimize(
            objective,
            np.concatenate(parts),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lowest, np.inf),
            options={"gtol": 1e-2 * l1, "ftol": 0, "maxiter": 500},
        ).x
        self.coefficients[columns] = (point[:size] - point[size : 2 * size]).reshape(start.shape)
        self._intercepts = point[2 * size :]


def _log_loss(odds: Floats, Y: Floats) -> tuple[Floats, Floats]:
    """Each row's loss, and its probabilities less the truth."""
    if Y.shape[1] == 1:
        total = np.logaddexp(0, odds)
    else:
        top = odds.max(axis=1, keepdims=True)
        total = top + np.log(np.exp(odds - top).sum(axis=1, keepdims=True))
    return total[:, 0] - np.sum(odds * Y, axis=1), np.exp(odds - total) - Y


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
