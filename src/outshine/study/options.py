"""The options of a job, beside those about the table. Each group refuses what needs no table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from outshine.core.errors import InputError, check_choice, check_count, check_number
from outshine.core.parallel import count_threads
from outshine.importance.rounds import IMPORTANCES
from outshine.models.named import check_model_name
from outshine.models.sklearn_scorers import scorer_name


@dataclass(frozen=True, eq=False)
class MethodOptions:
    """Settings for the methods. One that no method can use is an error.

    Parameters
    ----------
    parameters : mapping, optional
        The methods' own, such as `{"correlation.threshold": 0.9}` or `{"correlation": {...}}`.
        The method's name may be left out where only one has the parameter.
    fdr : float, optional
        The false discovery rate to hold. The default method's is 0.1.
    fwer : float, optional
        Hold the chance of any false column to this instead.
    importance : {"gain", "permutation", "shap"}, optional
        How the shadow methods measure a column.
    """

    parameters: Mapping[str, Any] | None = None
    fdr: float | None = None
    fwer: float | None = None
    importance: str | None = None

    def __post_init__(self) -> None:
        if self.fdr is not None and self.fwer is not None:
            raise InputError("Give either fdr or fwer, not both.")
        for name, level in (("fdr", self.fdr), ("fwer", self.fwer)):
            if level is not None:
                check_number(name, level, 0, 1, ends="()")
        if self.importance is not None:
            check_choice("importance", self.importance, IMPORTANCES)


@dataclass(frozen=True, eq=False)
class ScoreOptions:
    """How a selection is scored.

    Parameters
    ----------
    model : str or estimator, optional
        "auto" (the default) lets each fold choose among "forest", "linear" and "pls". Also
        "boosting", "neighbours" or a scikit-learn estimator.
    metric : str or callable, optional
        A scikit-learn scorer, its name, or a function of truth and prediction. By default R²,
        ROC AUC or the C-index.
    cv : int, splitter or list of (train, test), optional
        The folds; 5 by default. Pairs hold positions in the table as it was given.
    held_out : table or (table, target), optional
        A second table to score on instead of folds.
    """

    model: Any = None
    metric: Any = None
    cv: Any = None
    held_out: Any = None

    def __post_init__(self) -> None:
        check_model_name(self.model)
        if isinstance(self.cv, Iterator):  # each target reads the folds again
            object.__setattr__(self, "cv", list(self.cv))
        if isinstance(self.metric, str):
            scorer_name(self.metric)


@dataclass(frozen=True, eq=False)
class SelectOptions(ScoreOptions):
    """How far `select` goes.

    Parameters
    ----------
    quick : bool, default=False
        Skip the short list, the score and the model.
    size : int, optional
        The short list's length. By default, the fewest columns that predict about as well.
    permutations : int, default=0
        How often to repeat everything on a shuffled target, for a p-value.
    """

    quick: bool = False
    size: int | None = None
    permutations: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("permutations", self.permutations, minimum=0)
        if self.size is not None:
            check_count("size", self.size)
        others = (each.name for each in fields(self) if each.name != "quick")
        given = [name for name in others if getattr(self, name) is not getattr(SelectOptions, name)]
        if self.quick and given:
            raise InputError(
                f"quick skips the short list and the score, so {given[0]} would have no effect. "
                "Leave out one of the two."
            )


@dataclass(frozen=True, eq=False)
class RunOptions:
    """Where and how a job runs.

    Parameters
    ----------
    seed : int, default=0
        One seed gives one result, whatever `n_jobs` and `scheduler` are.
    n_jobs : int, default=-1
        Threads to use; -1 is all cores.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    verbose : bool, default=True
        Show progress in a terminal or a notebook.
    """

    seed: int = 0
    n_jobs: int | None = -1
    scheduler: str | None = None
    verbose: bool = True

    def __post_init__(self) -> None:
        check_count("seed", self.seed, minimum=0)
        count_threads(self.n_jobs)
        object.__setattr__(self, "seed", int(self.seed))
