"""Selection by variable importance in a PLS projection."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from outshine.core.errors import InputError, check_count, check_number
from outshine.core.progress import track
from outshine.core.seeds import RandomState, as_generator
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector
from outshine.stats.design import LinearDesign, centred, make_design
from outshine.stats.pls import fit_pls
from outshine.stats.splits import make_folds

MAX_COMPONENTS_TRIED = 15


@dataclass(eq=False, repr=False)
class VIPSelector(RowAwareSelector):
    """Keep columns whose variable importance in projection (VIP) reaches `threshold`. Heuristic.

    The model is partial least squares on standardised columns; classes become indicators (PLS-DA).
    The mean of VIP² is 1, so the default keeps the columns above average, even in pure noise.

    Parameters
    ----------
    n_components : int or "cv", default=2
        "cv" takes the number, up to 15, with the least cross-validated error.
    threshold : float, default=1.0
        The smallest VIP that is kept.
    cv : int, splitter or list of (train, test), default=5
        A count gives shuffled folds that respect classes, groups and time.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they are
        no time series. By default a date column is used when the target follows it.
    random_state : int or generator, optional
        One seed gives one result. By default every fit draws afresh.

    Attributes
    ----------
    vip_scores_ : ndarray
        Each column's VIP.
    n_components_ : int
        Fewer than asked for if the table holds no more.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import VIPSelector
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 6))
    >>> y = X[:, 0] - X[:, 1] + rng.normal(size=150) / 4
    >>> selector = VIPSelector().fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [0, 1]
    """

    n_components: int | str = 2
    threshold: float = 1.0
    _: KW_ONLY
    cv: Any = 5
    task: str = "auto"
    min_features: int = 0
    time: TimeOption = None
    random_state: RandomState = None

    @property
    def _resamples_rows(self) -> bool:
        return self.n_components == "cv"

    def _select(self, problem: Problem) -> Selection:
        check_number("threshold", self.threshold, 0, ends="[)")
        if not isinstance(self.n_components, str):
            check_count("n_components", self.n_components)
        elif self.n_components != "cv":
            raise InputError(f"n_components must be a count or 'cv'; got {self.n_components!r}.")
        design = make_design(problem)
        wanted = self.n_components
        if isinstance(wanted, str):
            wanted = self._cross_validate(problem, design)
        X, Y = design.X, design.Y
        if problem.weights is not None:
            X, Y = centred(X, design.weights)[0], centred(Y, design.weights)[0]
        components = fit_pls(X, Y, wanted)
        self.n_components_ = len(components.weights)
        shares = design.encoding.per_column(components.squared_vip())
        self.vip_scores_ = vip = np.sqrt(len(shares) * shares)
        # A lone column, or each of several twins, has a VIP of 1 but for rounding.
        support = vip >= self.threshold * (1 - 1e-12)
        reasons = tuple(
            f"VIP {score:.3g} {'reaches' if kept else 'is below'} {self.threshold:g}."
            for score, kept in zip(vip, support, strict=True)
        )
        names, decisions = problem.table.names, decisions_from(support)
        details = {"threshold": float(self.threshold), "n_components": self.n_components_}
        return Selection("vip", names, decisions, reasons, support, {"vip": vip}, details=details)

    def _cross_validate(self, problem: Problem, design: LinearDesign) -> int:
        folds = make_folds(problem, self.cv, as_generator(self.random_state))
        errors = np.zeros(MAX_COMPONENTS_TRIED)
        for train, test in track(folds, len(folds), "Folds"):
            X, x_means = centred(design.X[train], design.weights[train])
            Y, y_means = centred(design.Y[train], design.weights[train])
            errors += fit_pls(X, Y, len(errors)).errors(
                design.X[test] - x_means,
                design.Y[test] - y_means,
                design.weights[test],
                len(errors),
            )
        return int(errors.argmin()) + 1
