"""Selection by the lasso and the elastic net."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from outshine.core.arrays import Floats
from outshine.core.errors import check_count, check_number
from outshine.core.progress import track
from outshine.core.seeds import RandomState, as_generator
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.data.target import Classes, Quantity, Survival
from outshine.nulls.nuisance import covariate_basis
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector
from outshine.selectors.safeguards import NEXT_BEST
from outshine.stats.design import LinearDesign, make_design
from outshine.stats.paths import Path, start_path
from outshine.stats.splits import make_folds

SMALLEST_PENALTY = 1e-3  # as a share of the largest
# A least-squares fit is cheap enough for scikit-learn's grid; the others get ten to a decade.
N_PENALTIES, N_PENALTIES_ITERATIVE = 100, 31
CLEARLY_WORSE = 1.2


@dataclass(eq=False, repr=False, kw_only=True)
class PenalizedSelector(RowAwareSelector):
    """What the lasso and the net share."""

    target_kinds = (Quantity, Classes, Survival)
    _method: ClassVar[str]

    cv: Any = 5
    threshold: float = 1e-5
    n_alphas: int | None = None
    task: str = "auto"
    adjust: Any = None
    min_features: int = 0
    time: TimeOption = None
    random_state: RandomState = None

    def _select(self, problem: Problem) -> Selection:
        l1_ratio = getattr(self, "l1_ratio", 1.0)
        check_number("l1_ratio", l1_ratio, 0, 1, ends="(]")
        check_number("threshold", self.threshold, 0, ends="[)")
        quantity = isinstance(problem.target, Quantity)
        usual = N_PENALTIES if quantity else N_PENALTIES_ITERATIVE
        n_alphas = usual if self.n_alphas is None else self.n_alphas
        check_count("n_alphas", n_alphas, minimum=2)
        folds = make_folds(problem, self.cv, as_generator(self.random_state))
        design = make_design(problem, covariate_basis(problem))
        path = start_path(design, l1_ratio)
        penalties = max(path.largest_penalty(), 1e-9) * np.geomspace(1, SMALLEST_PENALTY, n_alphas)
        losses = [
            _held_out_losses(design.take(train), design.take(test), l1_ratio, penalties)
            for train, test in track(folds, len(folds), "Folds")
        ]
        best = int(np.sum(losses, axis=0).argmin())
        # On a tall table one fit from zero is quick, and is what scikit-learn's LassoCV does.
        direct = quantity and not design.wide
        for penalty in penalties[best if direct else 0 : best + 1]:
            path.fit(penalty)
        self.alpha_ = float(penalties[best])
        return self._record(problem, design, path)

    def _record(self, problem: Problem, design: LinearDesign, path: Path) -> Selection:
        encoding, coefficients = design.encoding, path.coefficients * design.scales[:, None]
        magnitude = np.sqrt(encoding.per_column(np.max(coefficients**2, axis=1)))
        has_sign = ~problem.table.categorical & (coefficients.shape[1] == 1)
        self.coef_ = np.where(has_sign, encoding.per_column(coefficients[:, 0]), magnitude)
        support = (magnitude >= self.threshold) & (magnitude > 0)
        reasons = tuple(
            f"Its standardised coefficient, {value:.3g}, "
            f"{'reaches' if kept else 'is smaller than'} {self.threshold:g}."
            if value
            else "The penalty sets its coefficient to zero."
            for value, kept in zip(self.coef_, support, strict=True)
        )
        # Of the columns at zero, the one with the steepest gradient would enter next.
        next_best = magnitude + encoding.per_column(path.gradient_sizes(), "max")
        details = {"threshold": float(self.threshold), "penalty": self.alpha_, NEXT_BEST: next_best}
        names, decisions = problem.table.names, decisions_from(support)
        evidence = {"magnitude": magnitude, "coefficient": self.coef_}
        return Selection(
            self._method, names, decisions, reasons, support, evidence, details=details
        )


class LassoSelector(PenalizedSelector):
    """Keep the columns that a cross-validated lasso uses. Heuristic.

    The model is linear for a quantity, logistic for classes and Cox's for survival. Columns and
    target are standardised inside, so units never matter. Of several correlated columns the lasso
    tends to keep one, and it usually keeps some noise.

    Parameters
    ----------
    cv : int, splitter or list of (train, test), default=5
        A count gives shuffled folds that respect classes, groups and time.
    threshold : float, default=1e-5
        The smallest standardised coefficient that is kept.
    n_alphas : int, optional
        How many penalties to try, over three decades: by default 100 for a quantity, else 31.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    adjust : list of str or int, optional
        Columns of `X` to adjust for. They enter the model as curves and levels, outside the
        penalty, and stay in the output of `transform`.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they are
        no time series. By default a date column is used when the target follows it.
    random_state : int or generator, optional
        One seed gives one result. By default every fit draws afresh.

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    coef_ : ndarray
        One standardised coefficient per column. It is positive if the column raises the quantity,
        the odds of the positive class or the hazard. For a category, or with more than two classes,
        it is a size without a sign.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import LassoSelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 6))
    >>> y = X[:, 0] - X[:, 1] + rng.normal(size=150) / 4
    >>> selector = LassoSelector(threshold=0.1, random_state=0).fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [0, 1]
    """

    _method = "lasso"


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNetSelector(PenalizedSelector):
    """Keep the columns that a cross-validated elastic net uses. Heuristic.

    This is `LassoSelector` with a ridge penalty added, which keeps correlated columns together.

    Parameters
    ----------
    l1_ratio : float, default=0.5
        The lasso's share of the penalty, above 0 and at most 1.
    cv : int, splitter or list of (train, test), default=5
        A count gives shuffled folds that respect classes, groups and time.
    threshold : float, default=1e-5
        The smallest standardised coefficient that is kept.
    n_alphas : int, optional
        How many penalties to try, over three decades: by default 100 for a quantity, else 31.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    adjust : list of str or int, optional
        Columns of `X` to adjust for. They enter the model as curves and levels, outside the
        penalty, and stay in the output of `transform`.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they are
        no time series. By default a date column is used when the target follows it.
    random_state : int or generator, optional
        One seed gives one result. By default every fit draws afresh.

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    coef_ : ndarray
        One standardised coefficient per column. It is positive if the column raises the quantity,
        the odds of the positive class or the hazard. For a category, or with more than two classes,
        it is a size without a sign.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import ElasticNetSelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 6))
    >>> y = X[:, 0] - X[:, 1] + rng.normal(size=150) / 4
    >>> selector = ElasticNetSelector(threshold=0.1, random_state=0).fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [0, 1]
    """

    _method = "elastic-net"

    l1_ratio: float = 0.5


def _held_out_losses(
    train: LinearDesign, test: LinearDesign, l1_ratio: float, penalties: Floats
) -> Floats:
    """One fold's mean loss at each penalty.

    With more columns than rows or events, the smallest penalties are slow and only fit noise. A
    fold that is clearly worse than a decade earlier then stops, and keeps its last loss.
    """
    path, test = start_path(train, l1_ratio), replace(test, X=np.asfortranarray(test.X))
    losses, decade = np.empty(len(penalties)), len(penalties) // 3
    target, n_rows = train.target, len(train.X) + len(test.X)
    may_stop = train.X.shape[1] >= (target.events.sum() if isinstance(target, Survival) else n_rows)
    for k, penalty in enumerate(penalties):
        path.fit(penalty)
        losses[k:] = path.loss(test)
        best = losses.argmin()
        if may_stop and k - best >= decade and losses[k] > CLEARLY_WORSE * losses[best]:
            break
    return losses
