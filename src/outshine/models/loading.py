"""From a stored record back to a predictor. It is checked first, as kernels check no bounds."""

from typing import Any

import numpy as np

from outshine.core.errors import InputError
from outshine.data.target import Task
from outshine.forest.binning import MAX_BINS, VALUE_BINS
from outshine.forest.trees import LEAF
from outshine.models.named import describe_model
from outshine.models.predictor import Predictor
from outshine.results.model import Domain, ForestModel, LinearModel, StoredModel, Terms


def load_predictor(stored: StoredModel, task: Task, n_classes: int) -> Predictor:
    n_columns, n_outputs = len(stored.columns), max(1, n_classes)
    fitted: ForestModel | LinearModel
    if stored.forest is not None:
        n_categories = sum(column.kind == "category" for column in stored.columns)
        fitted = stored.forest
        is_sound = _is_sound_forest(fitted, n_columns, n_categories, n_outputs)
    elif stored.linear is not None:
        fitted = stored.linear
        is_sound = _is_sound_linear(fitted, n_columns, n_outputs)
    else:
        raise InputError(
            f"This result's model, {describe_model(stored.name)}, cannot be stored as plain "
            "arrays. Predict from the live result in Python, or select again with the model auto, "
            "forest, linear or pls."
        )
    if not (is_sound and _is_sound_domain(stored.domain, n_columns)):
        raise InputError("The stored model is damaged. Select again to make a new one.")
    return Predictor(stored.name, task, fitted)


def _is_sound_forest(
    forest: ForestModel, n_columns: int, n_categories: int, n_outputs: int
) -> bool:
    n_nodes, roots = forest.column.size, forest.roots
    layout: list[tuple[Any, type, tuple[int, ...]]] = [
        (forest.edges, np.float64, (n_columns, VALUE_BINS)),
        (roots, np.intp, (max(2, roots.size),)),
        (forest.column, np.int32, (n_nodes,)),
        (forest.child, np.int32, (n_nodes,)),
        (forest.left_bins, np.uint64, (n_nodes,)),
        (forest.value, np.float64, (n_nodes, n_outputs)),
        *((bins, np.uint8, (max(1, bins.size),)) for bins in forest.level_bins),
    ]
    if any(array.dtype != dtype or array.shape != shape for array, dtype, shape in layout):
        return False
    splits = np.flatnonzero(forest.column != LEAF)
    column, child = forest.column[splits], forest.child[splits]
    return bool(
        len(forest.level_bins) == n_categories
        and all(bins.max() < MAX_BINS for bins in forest.level_bins)
        and np.all((roots[:-1] >= 0) & (roots[:-1] < n_nodes))
        and np.all((column >= 0) & (column < n_columns))
        # A child that follows its parent rules out a loop.
        and np.all((child > splits) & (child < n_nodes - 1))
        and np.isfinite(forest.value).all()
    )


def _is_sound_linear(model: LinearModel, n_columns: int, n_outputs: int) -> bool:
    return bool(
        _are_sound_terms(model.terms, n_columns)
        and model.coefficients.shape == (model.terms.column.size, n_outputs)
        and model.intercept.shape == model.lowest.shape == model.highest.shape == (n_outputs,)
        and np.isfinite(model.coefficients).all()
    )


def _is_sound_domain(domain: Domain, n_columns: int) -> bool:
    return (
        _are_sound_terms(domain.terms, n_columns)
        and domain.axes.shape == (domain.terms.column.size, *domain.variances.shape)
        and domain.complete.shape == (n_columns,)
    )


def _are_sound_terms(terms: Terms, n_columns: int) -> bool:
    scaler = terms.scaler
    whole = [terms.column, terms.level, scaler.exponent]
    arrays = [*whole, terms.low, terms.high, scaler.mean, scaler.variance]
    return bool(
        all(array.shape == (terms.column.size,) for array in arrays)
        and all(array.dtype.kind == "i" for array in whole)
        and np.all((terms.column >= 0) & (terms.column < n_columns))
    )
