"""The models that can score a selection by name, as a command line needs."""

from typing import Any

from outshine.core.errors import check_choice
from outshine.data.target import Task

MODELS = {
    "forest": "the built-in random forest",
    "linear": "a regularised linear model",
    "boosting": "gradient boosting",
    "neighbours": "five nearest neighbours",
}


def check_model_name(model: Any) -> None:
    if isinstance(model, str):
        check_choice("model", model, MODELS)


def describe_model(model: Any) -> str:
    """The model in words, for a report."""
    if model is None or isinstance(model, str):
        return MODELS[model or "forest"]
    return " ".join(repr(model).split())


def resolve_model(model: Any, task: Task) -> Any:
    """Turn a name into an estimator for the task. None stands for the built-in forest."""
    check_model_name(model)
    if not isinstance(model, str) or model == "forest":
        return None if isinstance(model, str) else model
    # These take a while to load, and most jobs use the forest.
    from sklearn import ensemble, linear_model, neighbors
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    regressor, classifier = {
        "linear": (
            linear_model.RidgeCV(alphas=(0.01, 0.1, 1, 10, 100, 1_000, 10_000)),
            linear_model.LogisticRegression(max_iter=1_000),
        ),
        "boosting": (
            ensemble.HistGradientBoostingRegressor(),
            ensemble.HistGradientBoostingClassifier(),
        ),
        "neighbours": (neighbors.KNeighborsRegressor(), neighbors.KNeighborsClassifier()),
    }[model]
    estimator = {"regression": regressor, "classification": classifier}[task]
    return estimator if model == "boosting" else make_pipeline(StandardScaler(), estimator)
