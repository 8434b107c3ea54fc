"""Looks inside a user's composite estimator: its parts, its weights, its class labels."""

import inspect
from collections.abc import Iterator, Mapping
from importlib.metadata import packages_distributions, version
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import InputError, listed

CLASS_WEIGHTS = ("class_weight", "class_weights")
ANY_MODEL = "Use the importance 'permutation', which suits any model."


def parts_of(model: Any) -> Iterator[Any]:
    """Yield an estimator and every estimator within it, such as the candidates of a search."""
    if isinstance(model, Mapping):
        model = list(model.values())
    elif hasattr(model, "get_params") and not isinstance(model, type):
        yield model
        model = list(model.get_params(deep=False).values())
    for inner in model if isinstance(model, list | tuple) else ():
        yield from parts_of(inner)


def packages_behind(estimator: Any) -> dict[str, str]:
    """The version of each installed package that an estimator, or a part of it, comes from."""
    classes = (cls for part in parts_of(estimator) for cls in type(part).__mro__)
    modules = {cls.__module__.partition(".")[0] for cls in classes}
    # Listing what is installed takes a moment, and every result names these two anyway.
    others = modules - {"builtins", "abc", "typing", "sklearn", "outshine"}
    installed = packages_distributions() if others else {}
    names = sorted({name for module in others for name in installed.get(module, ())})
    return {name: version(name) for name in names}


def final_step(model: Any) -> Any:
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def weight_keywords(model: Any) -> list[str]:
    """The keywords under which `fit` takes row weights, with metadata routing off.

    In a Pipeline they go to the last step, and to any other that has requested them.
    """
    if isinstance(model, Pipeline):
        steps = [(name, step) for name, step in model.steps[:-1] if _requests_weights(step)]
        steps.append(model.steps[-1])
        return [f"{name}__{keyword}" for name, step in steps for keyword in weight_keywords(step)]
    if has_fit_parameter(model, "sample_weight"):
        return ["sample_weight"]
    if passes_keywords_on(model):
        inner = getattr(model, "estimator", getattr(model, "regressor", None))
        return ["sample_weight"] if inner is None else weight_keywords(inner)
    raise InputError(
        f"{type(model).__name__} takes no sample weights. Use another model, or no weights."
    )


def passes_keywords_on(model: Any) -> bool:
    parameters = inspect.signature(model.fit).parameters.values()
    return any(each.kind is each.VAR_KEYWORD for each in parameters)


def renumber_classes(model: Any, labels: tuple[str, ...], classes: Indices) -> None:
    """Make settings that name the user's labels name the model's: the places in `classes`."""
    numbers = {int(code): number for number, code in enumerate(classes)}
    for part in parts_of(model):
        for name, value in part.get_params(deep=False).items():
            if name in CLASS_WEIGHTS and isinstance(value, Mapping):
                given = {_place(key, labels, name): weight for key, weight in value.items()}
                weights = {number: given.get(code, 1.0) for code, number in numbers.items()}
                part.set_params(**{name: weights})
            elif name == "pos_label" and value is not None:
                part.set_params(pos_label=numbers.get(_place(value, labels, name), 0))


def through_steps(model: Any, X: Any) -> Floats:
    """What the last step of a fitted Pipeline is given. Any other model is given X."""
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)


def trace_columns(model: Any, X: Floats, owners: Indices) -> Indices:
    """Return the table's column behind each input of the last step, or -1 for a constant.

    Steps may reorder, drop and expand columns, which only their values show. For each bit of the
    columns' numbers, those with it set are moved by one row, and then the others. An input that
    comes from one column changes once, which gives that bit; a mixture changes both times.
    """
    if not isinstance(model, Pipeline):
        return owners
    before, moved = through_steps(model, X), np.roll(X, 1, axis=0)

    def changes(chosen: Any) -> Any:
        after = through_steps(model, np.where(chosen, moved, X))
        return np.any((after != before) & ~(np.isnan(after) & np.isnan(before)), axis=0)

    sources = np.zeros(before.shape[1], dtype=np.intp)
    for bit in range(max(1, int(owners.max()).bit_length())):
        is_set = (owners >> bit) & 1 == 1
        with_set, with_others = changes(is_set), changes(~is_set)
        if np.any(with_set & with_others):
            raise InputError(
                f"A step before {type(final_step(model)).__name__} mixes columns, so its "
                f"importances belong to the mixtures. {ANY_MODEL}"
            )
        sources |= with_set << bit
    return np.where(with_set | with_others, sources, -1)


def _requests_weights(step: Any) -> bool:
    routing = getattr(step, "get_metadata_routing", None)
    return routing is not None and bool(routing().consumes("fit", ["sample_weight"]))


def _place(key: Any, labels: tuple[str, ...], setting: str) -> int:
    """Labels are kept as text, in which True is 1, and 2.0 is 2."""
    spellings = [str(key)]
    if isinstance(key, int | float | np.number | np.bool_):
        spellings += [f"{float(key):.15g}", *([str(bool(key))] if key in (0, 1) else [])]
    elif key in ("True", "False"):
        spellings.append(str(int(key == "True")))
    for spelling in spellings:
        if spelling in labels:
            return labels.index(spelling)
    raise InputError(f"{setting} names the class {key!r}, but the classes are {listed(labels)}.")
