"""The final model as a record, with its domain, its interval and its equation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from outshine.core.arrays import Indices
from outshine.data.problem import Problem
from outshine.data.table import Column
from outshine.data.target import Classes, Quantity, Survival, Target
from outshine.models.domain import learn_domain
from outshine.models.metrics import Forecast
from outshine.models.predictor import Predictor, fit_predictor
from outshine.results.model import GAP, VALUE, Equation, ForestModel, LinearModel, StoredModel

COVERAGE = 0.95


def store_model(
    model: Any,
    problem: Problem,
    out_of_fold: Sequence[tuple[Indices | None, Forecast]],
    seed: int,
    n_jobs: int | None,
) -> tuple[StoredModel, Predictor]:
    """Fit the final model on the problem's columns and covariates. Return its record, and itself.

    `out_of_fold` pairs each fold's test rows with their forecast. The rows are None for a
    held-out table. Only the predictor can run "boosting", "neighbours" or a user's estimator.
    """
    problem = problem.with_covariates_as_columns()
    predictor = fit_predictor(model, problem, seed, n_jobs, compact=True)
    fitted, columns, target = predictor.fitted, problem.table.columns, problem.target
    linear = fitted if isinstance(fitted, LinearModel) else None
    has_interval = isinstance(target, Quantity) and out_of_fold
    stored = StoredModel(
        predictor.name,
        columns,
        learn_domain(problem),
        fitted if isinstance(fitted, ForestModel) else None,
        linear,
        () if linear is None else equations(linear, columns, target),
        *(conformal_half_width(problem, out_of_fold) if has_interval else ()),
    )
    return stored, predictor


def conformal_half_width(
    problem: Problem, out_of_fold: Sequence[tuple[Indices | None, Forecast]]
) -> tuple[float, str]:
    """The error that a row of a new group stays within 95% of the time, and how sure that is.

    Each group counts once, however many rows it has, and so does the new group, whose error is
    taken to be the largest (Lee, Barber and Willett's hierarchical conformal prediction).
    """
    whole, dependence = Forecast.join([each for _, each in out_of_fold]), problem.dependence
    errors, tested = (
        np.abs(whole.truth - whole.predicted),
        [rows for rows, _ in out_of_fold if rows is not None],
    )
    units, what = np.arange(len(errors)), "rows"
    if tested:
        units = np.concatenate(tested)
        if dependence.groups is not None:
            units, what = dependence.groups[units], "groups"
    counts, order = np.bincount(units), np.argsort(errors)
    n_units = np.count_nonzero(counts)
    reached = np.searchsorted(np.cumsum(1 / counts[units[order]]), COVERAGE * (n_units + 1) - 1e-9)
    note = f"95% conformal interval, from the errors on {n_units:,} unseen {what}"
    if reached == len(errors):
        note += "; approximate, as they are too few, so it spans the largest error"
    elif dependence.time is not None:
        note += "; approximate, as the rows are in time order and the future may differ"
    return float(errors[order[min(int(reached), len(errors) - 1)]]), note


def equations(
    model: LinearModel, columns: Sequence[Column], target: Target
) -> tuple[Equation, ...]:
    """Undo the centring and scaling of the terms."""
    terms, scaler = model.terms, model.terms.scaler
    intercept, scaled, outputs = model.intercept, model.coefficients, [target.name]
    if isinstance(target, Survival):
        outputs = ["log relative risk"]
    elif isinstance(target, Classes) and len(target.classes) > 2:
        outputs = [f"score of {label}" for label in target.classes]
    elif isinstance(target, Classes):
        contrast = 2 * np.eye(2)[:, [target.positive]] - 1
        intercept, scaled = intercept @ contrast, scaled @ contrast
        outputs = [f"log odds of {target.classes[target.positive]}"]
    at_mean = scaled * (scaler.mean / scaler.divisor)[:, None]
    slopes = np.ldexp(scaled / scaler.divisor[:, None], -scaler.exponent[:, None])
    # The model puts the mean in a gap. A number's flag follows it, and takes that over.
    flags = 1 + np.flatnonzero((terms.level[:-1] == VALUE) & (np.diff(terms.column) == 0))
    slopes[flags] += at_mean[flags - 1]
    names = [_name(columns[j], level) for j, level in zip(terms.column, terms.level, strict=True)]
    return tuple(
        Equation(output, float(constant), dict(zip(names, values.tolist(), strict=True)))
        for output, constant, values in zip(
            outputs, intercept - at_mean.sum(axis=0), slopes.T, strict=True
        )
    )


def _name(column: Column, level: int) -> str:
    if level == VALUE:
        return f"{column.name}, in seconds since 1970" if column.kind == "date" else column.name
    return (
        f"{column.name} is missing"
        if level == GAP
        else f"{column.name} = {column.levels[level - 1]}"
    )
