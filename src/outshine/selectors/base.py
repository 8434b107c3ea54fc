"""What all selectors share: validation at the door, and everything that follows from the record."""

from abc import abstractmethod
from collections.abc import Callable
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
from sklearn.utils.validation import check_is_fitted, validate_data

from outshine.core.arrays import Mask
from outshine.core.errors import InputError, check_choice
from outshine.core.progress import show_progress
from outshine.data.convert import as_pandas, as_table
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem, pose_problem
from outshine.data.table import Table
from outshine.data.target import TASKS, Classes, Quantity, Target
from outshine.models.adapter import task_of
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection


class Selector(SelectorMixin, BaseEstimator):
    """A scikit-learn selector whose fitted state derives from one `Selection`.

    A method implements `_select`. Its `fit` lists the arguments that it can honour and hands
    them to `_fit`.
    """

    selection_: Selection

    target_kinds: ClassVar[tuple[type[Target], ...]] = (Quantity, Classes)
    """The kinds of target that the method takes. It refuses the others."""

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
        if self.sees_target and not isinstance(problem.target, self.target_kinds):
            raise InputError(
                f"{type(self).__name__} cannot take a {problem.target.task} target such as "
                f"{problem.target.name!r}. Use another method, such as ShadowSelector."
            )
        with show_progress(getattr(self, "verbose", False)):
            selection = self._select(problem)
        self.n_features_in_ = problem.table.n_columns
        if self.sees_target:
            dependence = problem.dependence
            self.task_ = problem.target.task
            findings = tuple(dict.fromkeys(dependence.findings + selection.findings))
            selection = replace(selection, task=self.task_, findings=findings)
            if dependence.doubt and selection.guarantee.kind != "heuristic":
                selection = replace(selection, guarantee=Guarantee(note=dependence.doubt))
        self.selection_ = selection
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        problem = pose_problem(
            X,
            y,
            sample_weight,
            groups,
            task=self.settled_task(),
            time=self._settled_time(),
            structured=self._resamples_rows,
        )
        self._remember_columns(X)
        return self.fit_problem(problem)

    def _fit_without_target(self, X: Any, select: Callable[[Table], Selection]) -> Self:
        table = as_table(X)
        self._remember_columns(X)
        self.selection_ = select(table)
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
