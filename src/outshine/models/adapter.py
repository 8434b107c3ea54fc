"""The one adapter for a user's estimator: fit a copy, and read what it learned."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import parallel_config
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import InputTags, get_tags

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import InputError
from outshine.core.parallel import count_threads
from outshine.data.encoding import Encoding, Scaling, learn_encoding, level_codes
from outshine.data.problem import Problem
from outshine.data.table import Column, Table
from outshine.data.target import Classes
from outshine.models.dialects import (
    COLUMN_PARAMETERS,
    FORESTS,
    coefficients,
    dialect_of,
    library_of,
)
from outshine.models.pipelines import (
    ANY_MODEL,
    final_step,
    parts_of,
    renumber_classes,
    through_steps,
    trace_columns,
    weight_keywords,
)

TASKS = {"classifier": "classification", "regressor": "regression"}


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """A table as one model takes it: gaps and categories stay as they are where it allows."""

    X: Floats
    encoding: Encoding
    native: Mask
    keeps_gaps: bool

    @classmethod
    def of(cls, table: Table, estimator: Any, scaling: Scaling | None = None) -> "ModelMatrix":
        native = table.categorical & dialect_of(estimator).takes_categories(estimator)
        encoding = learn_encoding(_as_codes(table, native), scaling or _scaling(estimator))
        keeps_gaps = _input_tags(estimator).allow_nan
        return cls(_encode(table, encoding, native, keeps_gaps), encoding, native, keeps_gaps)

    @property
    def owners(self) -> Indices:
        """Each column's place in the table."""
        return self.encoding.owners

    @property
    def categorical(self) -> Mask:
        return self.native[self.owners]


@dataclass(frozen=True, eq=False)
class Fitted:
    """`classes` holds those among its rows, in the order of its own labels."""

    model: Any
    design: ModelMatrix
    classes: Indices | None
    n_classes: int

    def predict(self, table: Table) -> tuple[Floats, Floats | None]:
        """Return the predictions for new rows and, for classes, each one's share."""
        design = self.design
        X = _encode(table, design.encoding, design.native, design.keeps_gaps)
        with _explained(self.model, design.X):
            predicted = np.ravel(self.model.predict(self._present(X))).astype(np.float64)
        if self.classes is None:
            return predicted, None
        if hasattr(self.model, "predict_proba") or not hasattr(self.model, "decision_function"):
            shares = self._shares(X, len(self.classes))
        else:
            if (margins := self.model.decision_function(X)).ndim == 1:
                margins = np.column_stack([np.zeros(len(X)), margins])
            # arcsinh keeps the order, and keeps large margins from all rounding to a share of 1.
            shares = softmax(np.arcsinh(margins), axis=1)
        labels = self.classes[predicted.astype(np.intp)].astype(np.float64)
        return labels, shares @ np.eye(self.n_classes)[self.classes]

    def support(self) -> Mask:
        """The columns that a selector keeps: a category, if any of its indicators."""
        return self.design.encoding.per_column(self.model.get_support(), "max") > 0

    def gains(self, by_tree: bool) -> Floats:
        """Return `[tree, column]`, with one row unless `by_tree` and the model is a forest."""
        final = final_step(self.model)
        parts = final.estimators_ if by_tree and isinstance(final, FORESTS) else [final]
        return self._per_column(np.array([_own_importances(part) for part in parts]))

    def shap_values(self, rows: Indices, n_jobs: int | None) -> Floats:
        """Return `[row, column, output]`."""
        X, final = through_steps(self.model, self.design.X[rows]), final_step(self.model)
        values = dialect_of(final).shap_values(final, X, self.design.categorical, n_jobs)
        return self._per_column(values)

    def used_columns(self) -> Indices:
        """The columns that can change a prediction."""
        gains = getattr(self.model, "feature_importances_", None)
        return np.unique(self.design.owners if gains is None else self.design.owners[gains != 0])

    def errors(self, X: Floats, truth: Floats, scale: float) -> Floats:
        """Return each row's squared error, of the class shares or of the value over `scale`."""
        if self.classes is None:
            return (np.ravel(self.model.predict(self._present(X))) / scale - truth / scale) ** 2
        misses = self._shares(X, len(self.classes)) - (truth[:, None] == self.classes)
        return np.sum(misses**2, axis=1)

    def _present(self, X: Floats) -> Any:
        return dialect_of(self.model).present(X, self.design.categorical)

    def _shares(self, X: Floats, n_classes: int) -> Floats:
        if hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(self._present(X)).astype(np.float64)
        return np.eye(n_classes)[np.ravel(self.model.predict(X)).astype(np.intp)]

    def _per_column(self, values: Floats) -> Floats:
        """Sum axis 1, which runs over the last step's inputs, by the table's columns."""
        sources = trace_columns(self.model, self.design.X, self.design.owners)
        if values.shape[1] != len(sources):
            raise InputError(
                f"{type(self.model).__name__} turns {len(sources):,} columns into "
                f"{values.shape[1]:,}, so its importances belong to other columns. {ANY_MODEL}"
            )
        sums = np.zeros((len(self.design.native) + 1, *values[:, 0].shape))
        np.add.at(sums, sources, values.swapaxes(0, 1))
        return sums[:-1].swapaxes(0, 1)


def task_of(estimator: Any) -> str:
    """The task that an estimator does, or "auto" if it does not say."""
    has_tags = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    return TASKS.get(get_tags(estimator).estimator_type, "auto") if has_tags else "auto"


def check_estimator(
    estimator: Any, problem: Problem, needs: tuple[str, ...] = ("fit", "get_params")
) -> None:
    if isinstance(estimator, type) or not all(hasattr(estimator, a) for a in needs):
        raise InputError(
            "The estimator must be a scikit-learn model, like RandomForestRegressor(); "
            f"got {estimator!r}."
        )
    name, target = type(estimator).__name__, problem.target
    if task_of(estimator) not in ("auto", target.task):
        raise InputError(
            f"{name} does {task_of(estimator)}, but {target.name!r} is read as {target.task} "
            f"({target.reason}). Change the model, or the task."
        )
    settings = (
        item for part in parts_of(estimator) for item in part.get_params(deep=False).items()
    )
    for key, value in settings:
        is_set = not (value is None or (isinstance(value, str) and value in ("from_dtype", "auto")))
        if is_set and COLUMN_PARAMETERS.fullmatch(key):
            raise InputError(
                f"{name}'s {key} points at columns, but selection adds, drops and reorders them. "
                "Leave it out. To mark a column as a category, give it that dtype."
            )
    if problem.weights is not None:
        weight_keywords(estimator)


def seeded(estimator: Any, seed: int, overwrite: bool = False) -> Any:
    """Return a copy in which every unset seed, at any depth and by any name, is `seed`."""
    copy = _copied(estimator)
    for part in parts_of(copy):
        dialect_of(part).set(part, "seed", seed, overwrite)
    return copy


def fit_estimator(estimator: Any, problem: Problem, seed: int = 0) -> Fitted:
    """Fit a copy of a model or a selector as the user set it up: on unscaled columns."""
    design = ModelMatrix.of(problem.table, estimator, "trees")
    return _fit(seeded(estimator, seed), design, design.X, problem)


def fit_model(
    estimator: Any,
    design: ModelMatrix,
    problem: Problem,
    rows: Indices,
    seed: int,
    n_trees: int | None,
    n_jobs: int | None,
) -> Fitted:
    """Fit a copy on these rows for one round of importances, which has a seed of its own."""
    model = seeded(estimator, seed, overwrite=True)
    if n_trees is not None:
        dialect_of(final := final_step(model)).set(final, "trees", n_trees)
    X = design.X if len(rows) == len(design.X) else design.X[rows]
    # A forest grows the same on any number of threads, so it may borrow ours while it does.
    n_threads = count_threads(n_jobs) if isinstance(final_step(model), FORESTS) else 1
    with parallel_config("threading", n_jobs=n_threads) if n_threads > 1 else nullcontext():
        return _fit(model, design, X, problem.take(rows))


def _copied(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except RuntimeError:
        # CatBoost copies lists and dicts, such as class weights, which `clone` takes for a fault.
        return deepcopy(estimator)


def _fit(model: Any, design: ModelMatrix, X: Floats, problem: Problem) -> Fitted:
    dialect, target, classes = dialect_of(model), problem.target, None
    for part in parts_of(model):
        dialect_of(part).configure(part, design.categorical)
    if isinstance(target, Classes):
        renumber_classes(model, target.classes, classes := np.unique(target.codes))
    options = dialect.fit_options(design.categorical)
    # With routing on, a Pipeline would refuse keywords that name a step.
    with config_context(enable_metadata_routing=False), _explained(model, X):
        if problem.weights is not None:
            options |= dict.fromkeys(weight_keywords(model), problem.weights)
        model.fit(dialect.present(X, design.categorical), target.for_estimator(), **options)
    return Fitted(model, design, classes, len(target.classes))


@contextmanager
def _explained(model: Any, X: Floats) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # LightGBM and CatBoost report a bad setting in error classes of their own.
        if not isinstance(error, ValueError) and library_of(error) is None:
            raise
        raise InputError(
            f"{type(model).__name__} cannot work with {X.shape[0]:,} rows of {X.shape[1]:,} "
            f"columns: {error}"
        ) from error


def _as_codes(table: Table, native: Mask) -> Table:
    """Turn the `native` categories into plain numbers, which an encoding leaves alone."""
    if not native.any():
        return table
    values = table.read()
    values[:, native] = level_codes(values[:, native])
    columns = zip(table.columns, native, strict=True)
    return Table.of(values, [Column(each.name) if own else each for each, own in columns])


def _encode(table: Table, encoding: Encoding, native: Mask, keeps_gaps: bool) -> Floats:
    X = encoding.apply(_as_codes(table, native))
    for span, block in table.blocks() if keeps_gaps else ():
        rows, gaps = np.nonzero(np.isnan(block) & ~table.categorical[span])
        X[rows, np.searchsorted(encoding.owners, span.start + gaps)] = np.nan
    return X


def _own_importances(model: Any) -> Floats:
    if (gains := getattr(model, "feature_importances_", None)) is not None:
        return np.nan_to_num(np.abs(np.atleast_2d(gains).astype(np.float64))).sum(axis=0)
    if hasattr(model, "coef_"):
        return np.linalg.norm(coefficients(model), axis=0)
    raise InputError(
        f"{type(model).__name__} has neither feature_importances_ nor coef_. {ANY_MODEL}"
    )


def _input_tags(estimator: Any) -> InputTags:
    return get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else InputTags()


def _scaling(estimator: Any) -> Scaling:
    """Standardise, so that units never matter, unless the model has no use for it."""
    tags = _input_tags(estimator)
    is_trees = tags.allow_nan or hasattr(type(estimator), "feature_importances_")
    if is_trees or hasattr(type(final_step(estimator)), "feature_importances_"):
        return "trees"
    return "none" if tags.positive_only or isinstance(estimator, Pipeline) else "standard"
