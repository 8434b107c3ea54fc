"""What all selectors share: validation at the door, and everything that follows from the record."""

from abc import abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import joblib
import narwhals as nw
import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from outshine.core.arrays import Mask
from outshine.core.errors import InputError, check_choice
from outshine.core.parallel import threads_by_default
from outshine.core.progress import show_progress
from outshine.data.convert import as_pandas, as_table
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem, is_survival_array, per_row, pose_problem, read_weights
from outshine.data.table import Table
from outshine.data.target import TASKS, Classes, Quantity, Target
from outshine.models.adapter import task_of
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection
from outshine.selectors.covariates import spread, with_covariates
from outshine.selectors.registry import METHODS
from outshine.selectors.safeguards import warn_if_empty, with_at_least, without_constants
from outshine.selectors.several_targets import as_target_frame, union


class Selector(SelectorMixin, BaseEstimator):
    """A scikit-learn selector whose fitted state derives from one `Selection`.

    A method implements `_select`. Its `fit` lists the arguments that it can honour and hands
    them to `_fit`.
    """

    selection_: Selection

    target_kinds: ClassVar[tuple[type[Target], ...]] = (Quantity, Classes)
    """The kinds of target that the method takes. It refuses the others."""
    keeps_a_count: ClassVar[bool] = False
    """Whether it keeps a given number of columns, which a union over targets would exceed."""

    @abstractmethod
    def _select(self, problem: Problem) -> Selection:
        """Check the parameters, decide, and set the method's own fitted attributes."""

    @property
    def sees_target(self) -> bool:
        """Whether the choice depends on the target, which voids a later step's error rate."""
        return True

    @property
    def _resamples_rows(self) -> bool:
        """Whether the method shuffles or splits rows, and so must know how they are related."""
        return True

    def fit_problem(self, problem: Problem) -> Self:
        """Fit on validated data, whose task and row structure are already settled."""
        if self.sees_target:
            self._refuse_what_it_cannot_take(problem)
        with show_progress(getattr(self, "verbose", False)):
            selection = without_constants(self._select(problem), problem.table)
        self.n_features_in_ = problem.table.n_columns
        if self.sees_target:
            dependence = problem.dependence
            self.task_ = problem.target.task
            findings = tuple(dict.fromkeys(dependence.findings + selection.findings))
            selection = replace(selection, task=self.task_, findings=findings)
            if dependence.doubt and selection.guarantee.kind != "heuristic":
                selection = replace(selection, guarantee=Guarantee(note=dependence.doubt))
        self.selection_ = with_at_least(selection, getattr(self, "min_features", 0), problem.table)
        return self

    def _refuse_what_it_cannot_take(self, problem: Problem) -> None:
        target, refused = problem.target, None
        if not isinstance(target, self.target_kinds):
            refused = f"a {target.task} target such as {target.name!r}"
        elif problem.covariates is not None and not hasattr(self, "adjust"):
            refused = "covariates (adjust)"
        elif problem.families and not hasattr(self, "families"):
            refused = "families of columns"
        elif problem.weights is not None and not self._takes_weights:
            refused = "weights"
        if refused:
            raise InputError(
                f"{self._name} cannot take {refused}. Use a method that does, such as the default "
                "(shadow, ShadowSelector)."
            )

    @property
    def _name(self) -> str:
        ours = type(self).__name__
        named = (f"{ours} ({row.name})" for row in METHODS.values() if row.class_name == ours)
        return next(named, ours)

    @property
    def _takes_weights(self) -> bool:
        return has_fit_parameter(self, "sample_weight")

    def _fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)  # one fit's attributes differ from another's
        if (targets := as_target_frame(y)) is None:
            problem = self._pose(X, y, sample_weight, groups)
            self.fit_problem(problem)
            self._add_covariates(X, problem)
        else:
            self._fit_several(X, targets, sample_weight, groups)
        self._remember_columns(X)
        return self

    def _pose(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Problem:
        if is_survival_array(y):
            self.refuse_classifier_for_survival()
        with threads_by_default(getattr(self, "n_jobs", None)):
            return pose_problem(
                X,
                y,
                sample_weight,
                groups,
                task=self.settled_task(),
                time=self._settled_time(),
                structured=self._resamples_rows,
                adjust=getattr(self, "adjust", None),
                families=getattr(self, "families", None),
            )

    def _add_covariates(self, X: Any, problem: Problem) -> None:
        """Give the record, and every fitted array with a value per candidate, all X's columns."""
        if problem.covariates is None:
            return
        names = as_table(X).names
        judged = np.isin(names, problem.table.names)
        self.selection_ = with_covariates(self.selection_, names)
        for name, value in vars(self).items():
            by_column = isinstance(value, np.ndarray) and value.shape[-1:] == (judged.sum(),)
            if by_column and name.endswith("_"):
                setattr(self, name, spread(value, judged, np.nan if value.dtype.kind == "f" else 0))

    def _fit_several(self, X: Any, targets: pd.DataFrame, sample_weight: Any, groups: Any) -> None:
        """Fit a copy on the rows that have each target, and keep what matters for any."""
        if self.keeps_a_count:
            raise InputError(
                f"{self._name} keeps a set number of columns, so y must be one column; got "
                f"{targets.shape[1]}. Pass one at a time, or use ShadowSelector."
            )
        table = as_table(X)
        weights = None if sample_weight is None else read_weights(sample_weight, X, table.n_rows)
        self.by_target_: dict[str, Self] = {}
        for name, y in targets.items():
            present = per_row(y, "y", None, table.n_rows).notna().to_numpy()
            # A row of weight zero is left out.
            own = weights if present.all() else present * (1.0 if weights is None else weights)
            problem = self._pose(X, y, own, groups)
            problem = replace(problem, weights=None) if weights is None else problem
            one = copy(self)
            del one.by_target_
            if hasattr(one, "min_features"):
                one.min_features = 0
            one.fit_problem(problem)._add_covariates(X, problem)
            one._remember_columns(X)
            self.by_target_[str(name)] = one
        selections = {name: one.selection_ for name, one in self.by_target_.items()}
        merged = union(selections, replace(problem, table=table).family_of)
        self.selection_ = with_at_least(merged, getattr(self, "min_features", 0), table)
        for key in merged.evidence.keys() & {"pvalue", "qvalue", "fwer_pvalue"}:
            setattr(self, f"{key}s_", merged.evidence[key])

    def _fit_without_target(self, X: Any, select: Callable[[Table], Selection]) -> Self:
        table = as_table(X)
        self._remember_columns(X)
        self.selection_ = with_at_least(select(table), getattr(self, "min_features", 0), table)
        self.n_features_in_ = table.n_columns
        return self

    def settled_task(self) -> str:
        """The `task` parameter, or what the user's estimator implies."""
        task = getattr(self, "task", "auto")
        check_choice("task", task, TASKS)
        implied = task_of(getattr(self, "estimator", None))
        if "auto" not in (task, implied) and task != implied:
            raise InputError(
                f"task is {task!r}, but the estimator does {implied}. Leave task at 'auto'."
            )
        return task if implied == "auto" else implied

    def refuse_classifier_for_survival(self) -> None:
        if task_of(getattr(self, "estimator", None)) == "classification":
            raise InputError(
                "A classifier cannot learn from events and times. Give a regressor, which is "
                "fitted to martingale residuals, or no estimator."
            )

    def _settled_time(self) -> TimeOption:
        return getattr(self, "time", None)

    def _remember_columns(self, X: Any) -> None:
        validate_data(self, _with_uniform_names(X), skip_check_array=True)

    @property
    def support_(self) -> Mask:
        return self._get_support_mask()

    @property
    def decision_(self) -> np.ndarray[Any, Any]:
        check_is_fitted(self, "selection_")
        return np.array(self.selection_.decisions, dtype=object)

    def to_frame(self) -> pd.DataFrame:
        """Each column's decision, evidence and reason, strongest first."""
        check_is_fitted(self, "selection_")
        return self.selection_.to_frame()

    def transform(self, X: Any) -> Any:
        """Keep the selected columns, with their values as they are. None is an ordinary result."""
        kept = np.flatnonzero(self._get_support_mask())
        warn_if_empty(self)
        if not nw.dependencies.is_into_dataframe(X):
            X = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)
        validate_data(self, _with_uniform_names(X), skip_check_array=True, reset=False)
        if not nw.dependencies.is_into_dataframe(X):
            return X[:, kept]
        if isinstance(X, pd.DataFrame):
            frame = X.iloc[:, kept]
        else:
            frame = nw.from_native(X, eager_only=True)[:, kept.tolist()].to_native()
        if self._wants_frames():
            return frame
        # Through pandas, as polars has no array for dates beside numbers.
        return np.asarray(as_pandas(frame)) if len(kept) else np.empty((len(X), 0))

    def _wants_frames(self) -> bool:
        # scikit-learn has no public way to read back what `set_output` chose.
        config = getattr(self, "_sklearn_output_config", {})
        return config.get("transform", get_config()["transform_output"]) != "default"

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "selection_")
        return self.selection_.support.copy()

    def __dask_tokenize__(self) -> str:
        # Dask knows a dataclass by its fields alone, which would make all its fits look alike.
        return joblib.hash(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.sees_target
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class RowAwareSelector(Selector):
    """A selector that honours both weights and groups."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Decide which columns of `X` matter for `y`.

        Rows with the same label in `groups` (a patient, a batch) stay together in every shuffle
        and split.
        """
        return self._fit(X, y, sample_weight, groups)


def _with_uniform_names(X: Any) -> Any:
    """scikit-learn refuses a mix of text and other names, and ignores the order of integers."""
    if isinstance(X, pd.DataFrame) and not X.columns.equals(pd.RangeIndex(X.shape[1])):
        return pd.DataFrame(np.empty((0, X.shape[1])), columns=list(map(str, X.columns.tolist())))
    return X
