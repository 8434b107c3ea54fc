"""The models that go by a name, as a command line needs."""

from typing import Any

from outshine.core.errors import InputError, check_choice
from outshine.data.target import Task

MODELS = ("auto", "forest", "linear", "pls", "boosting", "neighbours")
DESCRIPTIONS = {
    "auto": "the best of a random forest and regularised linear models",
    "forest": "the built-in random forest",
    "pls": "partial least squares",
    "boosting": "gradient boosting",
    "neighbours": "five nearest neighbours",
    "mean": "a model without columns",
}
LINEAR = {
    "regression": "ridge regression",
    "classification": "ridge logistic regression",
    "survival": "ridge Cox regression",
}


def check_model_name(model: Any) -> None:
    if isinstance(model, str):
        check_choice("model", model, MODELS)


def name_of(model: Any) -> str:
    """A named model's name, or an estimator's `repr` on one line. None is the forest."""
    if model is None or isinstance(model, str):
        return model or "forest"
    return " ".join(repr(model).split())


def describe_model(model: Any, task: Task | None = None) -> str:
    """A model, or its name, in words for a report."""
    if (name := name_of(model)) == "linear":
        return "a regularised linear model" if task is None else LINEAR[task]
    return DESCRIPTIONS.get(name, name)


def estimator_for(model: Any, task: Task) -> Any:
    """The scikit-learn estimator that a model stands for, or None if it is built in."""
    if not isinstance(model, str):
        return model
    check_model_name(model)
    if model not in ("boosting", "neighbours"):
        return None
    if task == "survival":
        raise InputError(
            f"The model {model!r} cannot learn from censored times. Use 'auto', 'forest', "
            "'linear' or 'pls', or in Python an estimator from scikit-survival."
        )
    # These take a while to load, and most jobs need neither.
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return {
        ("boosting", "regression"): HistGradientBoostingRegressor(),
        ("boosting", "classification"): HistGradientBoostingClassifier(),
        ("neighbours", "regression"): make_pipeline(StandardScaler(), KNeighborsRegressor()),
        ("neighbours", "classification"): make_pipeline(StandardScaler(), KNeighborsClassifier()),
    }[model, task]
