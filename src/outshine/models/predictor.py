"""Any fitted model behind one face."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from outshine.core.arrays import Floats
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.data.target import Task
from outshine.models.adapter import Fitted, check_estimator, fit_estimator
from outshine.models.choosing import hold_contest, linear_fits
from outshine.models.linear import LinearFits, constant_model, linear_outputs
from outshine.models.named import estimator_for, name_of
from outshine.models.trees import GrownForest, forest_outputs
from outshine.results.model import ForestModel, LinearModel


@dataclass(frozen=True, eq=False)
class Predictor:
    """Tables must have the columns that it was fitted on: the candidates, then the covariates."""

    name: str
    task: Task
    fitted: ForestModel | LinearModel | Fitted

    def predict(self, table: Table) -> Floats:
        """Return a value or a relative risk per row, or a share per row and class."""
        predicted, shares = self.predict_with_shares(table)
        return predicted if shares is None else shares

    def predict_with_shares(self, table: Table) -> tuple[Floats, Floats | None]:
        """Return the values, relative risks or class codes, and for classes their shares."""
        if isinstance(self.fitted, Fitted):
            # It may decide by a threshold of its own, so its labels are not the largest shares.
            return self.fitted.predict(table)
        if isinstance(self.fitted, ForestModel):
            outputs = forest_outputs(self.fitted, table)
        else:
            outputs = linear_outputs(self.fitted, table)
            outputs = softmax(outputs, axis=1) if self.task == "classification" else outputs
        match self.task:
            case "regression":
                return outputs[:, 0], None
            case "survival":
                return np.exp(np.clip(outputs[:, 0], -700, 700)), None
            case "classification":
                return outputs.argmax(axis=1).astype(np.float64), outputs


def check_model(model: Any, problem: Problem) -> None:
    """Refuse a name or an estimator that cannot be the model of this problem."""
    if (estimator := estimator_for(model, problem.target.task)) is not None:
        check_estimator(estimator, problem, needs=("fit", "predict", "get_params"))


def fit_predictor(
    model: Any, problem: Problem, seed: int, n_jobs: int | None = 1, *, compact: bool = False
) -> Predictor:
    """Fit a named model or a copy of an estimator on the columns and the covariates.

    With nothing to learn from, the model is the "mean". A `compact` forest suits storing.
    """
    problem = problem.with_covariates_as_columns()
    name, task = name_of(model), problem.target.task
    if not problem.table.n_columns or not problem.target.varies:
        return Predictor("mean", task, constant_model(problem))
    if (estimator := estimator_for(model, task)) is not None:
        return Predictor(name, task, fit_estimator(estimator, problem, seed))
    fit: GrownForest | LinearFits
    if name == "auto":
        name, fit = hold_contest(problem, seed, n_jobs)
    else:
        fit = (
            GrownForest.of(problem, seed, n_jobs)
            if name == "forest"
            else linear_fits(problem, seed)
        )
    if isinstance(fit, LinearFits):
        return Predictor(name, task, fit.fit(name))
    return Predictor(name, task, fit.compact_model() if compact else fit.model())


def choose_model(model: Any, problem: Problem, seed: int) -> Any:
    """Settle "auto" on these rows. Any other model comes back as it is."""
    if name_of(model) != "auto":
        return model
    problem = problem.with_covariates_as_columns()
    can_learn = problem.table.n_columns and problem.target.varies
    return hold_contest(problem, seed, 1)[0] if can_learn else "forest"
