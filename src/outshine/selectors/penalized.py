"""Selection by the lasso and the elastic net."""

from typing import Any, ClassVar

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import check_count, check_number
from outshine.core.progress import track
from outshine.core.seeds import RandomState, as_generator
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector
from outshine.stats.design import LinearDesign, make_design
from outshine.stats.paths import LeastSquaresPath, LogisticPath, Path
from outshine.stats.splits import Split, make_folds

SMALLEST_PENALTY = 1e-3  # as a share of the largest
N_PENALTIES = {"regression": 100, "classification": 31}


class PenalizedSelector(RowAwareSelector):
    """What the lasso and the net share."""

    _method: ClassVar[str]
    cv: Any
    threshold: float
    n_alphas: int | None
    random_state: RandomState

    def _select(self, problem: Problem) -> Selection:
        l1_ratio = getattr(self, "l1_ratio", 1.0)
        check_number("l1_ratio", l1_ratio, 0, 1, ends="(]")
        check_number("threshold", self.threshold, 0, ends="[)")
        n_alphas = N_PENALTIES[problem.target.task] if self.n_alphas is None else self.n_alphas
        check_count("n_alphas", n_alphas, minimum=2)
        folds = make_folds(problem, self.cv, as_generator(self.random_state))
        design = make_design(problem)
        model = _Model(design, problem.target.is_classification, l1_ratio)
        path = model.path(slice(None))
        shares = np.geomspace(1, SMALLEST_PENALTY, n_alphas)
        penalties = max(path.largest_penalty(), 1e-9) * shares
        best = int(model.held_out_losses(folds, penalties).argmin())
        # On a tall table one fit from zero is quick, and is what scikit-learn's LassoCV does.
        direct = not (model.logistic or model.wide)
        for penalty in penalties[best if direct else 0 : best + 1]:
            path.fit(penalty)
        self.alpha_ = float(penalties[best])
        return self._record(problem, design, path.coefficients * design.scales[:, None])

    def _record(self, problem: Problem, design: LinearDesign, coefficients: Floats) -> Selection:
        encoding = design.encoding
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
        return Selection(
            self._method,
            problem.table.names,
            decisions_from(support),
            reasons,
            support,
            {"magnitude": magnitude, "coefficient": self.coef_},
            details={"threshold": float(self.threshold), "penalty": self.alpha_},
        )


class LassoSelector(PenalizedSelector):
    """Keep the columns that a cross-validated lasso uses; logistic for classes. Heuristic.

    Columns and target are standardised inside, so units never matter. Of several correlated
    columns the lasso tends to keep one, and it usually keeps some noise.

    Parameters
    ----------
    cv : int, splitter or list of (train, test)
        A count gives shuffled folds that respect classes, groups and time.
    threshold : float
        The smallest standardised coefficient that is kept.
    n_alphas : int, optional
        How many penalties to try, over three decades: 100 for regression and 31 for classes.
    task, time, random_state
        As in every selector.

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    coef_ : array
        One standardised coefficient per column. For a category, or with more than two classes,
        it is a size without a sign.
    """

    _method = "lasso"

    def __init__(
        self,
        *,
        cv: Any = 5,
        threshold: float = 1e-5,
        n_alphas: int | None = None,
        task: str = "auto",
        time: TimeOption = None,
        random_state: RandomState = None,
    ) -> None:
        self.cv = cv
        self.threshold = threshold
        self.n_alphas = n_alphas
        self.task = task
        self.time = time
        self.random_state = random_state


class ElasticNetSelector(PenalizedSelector):
    """As `LassoSelector`, with a ridge penalty that keeps correlated columns together. Heuristic.

    `l1_ratio` is the lasso's share of the penalty, above 0 and at most 1.
    """

    _method = "elastic-net"

    def __init__(
        self,
        *,
        l1_ratio: float = 0.5,
        cv: Any = 5,
        threshold: float = 1e-5,
        n_alphas: int | None = None,
        task: str = "auto",
        time: TimeOption = None,
        random_state: RandomState = None,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.threshold = threshold
        self.n_alphas = n_alphas
        self.task = task
        self.time = time
        self.random_state = random_state


class _Model:
    def __init__(self, design: LinearDesign, logistic: bool, l1_ratio: float) -> None:
        self.X, self.weights = design.X, design.weights
        self.Y = (design.Y > 0).astype(np.float64) if logistic else design.Y
        self.logistic, self.l1_ratio = logistic, l1_ratio
        self.wide = design.X.shape[1] >= design.X.shape[0]

    def path(self, rows: Indices | slice) -> Path:
        kind = LogisticPath if self.logistic else LeastSquaresPath
        return kind(self.X[rows], self.Y[rows], self.weights[rows], self.l1_ratio)

    def held_out_losses(self, folds: list[Split], penalties: Floats) -> Floats:
        """The mean loss over the folds, at each penalty that is worth trying.

        On a wide table the smallest penalties are slow and only fit noise, so a fold that is
        clearly worse than it was a decade earlier stops, and keeps its last loss from there on.
        """
        decade = len(penalties) // 3
        total = np.zeros(len(penalties))
        for train, test in track(folds, len(folds), "Folds"):
            path, losses = self.path(train), np.empty(len(penalties))
            X, Y, weights = np.asfortranarray(self.X[test]), self.Y[test], self.weights[test]
            for k, penalty in enumerate(penalties):
                path.fit(penalty)
                losses[k:] = np.average(path.loss(X, Y), weights=weights)
                best = losses.argmin()
                if self.wide and k - best >= decade and losses[k] > 1.2 * losses[best]:
                    break
            total += losses
        return total
