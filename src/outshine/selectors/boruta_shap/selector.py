"""Boruta under the names of the BorutaShap package."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.errors import InputError, check_choice, check_count, check_number
from outshine.core.progress import show_progress
from outshine.core.seeds import RandomState, as_generator, draw_seed
from outshine.data.dependence import group_labels
from outshine.data.dependence_detection import TimeOption
from outshine.data.encoding import z_scores
from outshine.data.problem import Problem, per_row
from outshine.data.target import Classes
from outshine.forest.presets import boruta_shap_settings, boruta_shap_tree_count, boruta_tree_count
from outshine.importance.rounds import IMPORTANCES, Plan, Round, Source
from outshine.models.adapter import task_of
from outshine.results.selection import Selection
from outshine.selectors.boruta_shap.results import BorutaSHAPResults
from outshine.selectors.boruta_shap.trial_splits import Anomalies, TrialSplitter
from outshine.selectors.calibration import run_shadow_test
from outshine.selectors.hit_counting import HitCounter, decide
from outshine.selectors.wider_rounds import wider_source

ALIASES = {"gini": "gain", "perm": "permutation"}
SIDES = ("test", "train")
# BorutaShap takes these in `fit`, where they override the constructor's for that one call.
FIT_OPTIONS = ("n_trials", "random_state", "sample", "train_or_test", "normalize", "stratify")


@dataclass(eq=False, repr=False)
class BorutaSHAP(BorutaSHAPResults):
    """Boruta by SHAP values on held-out rows, for those who know the BorutaShap package.

    The published test accepts noise, so by default a column must also pass `ShadowSelector`'s.

    Parameters
    ----------
    model : estimator, optional
        Stands in for the built-in forest, and decides the task. It is cloned.
    importance_measure : {"shap", "gini", "perm"}, default="shap"
        In any letter case. "gain" and "permutation" name the last two as well.
    classification : bool, default=True
        False for regression. A model decides for itself.
    percentile : float, default=100
        A hit is an importance above this percentile of the shadows'; 100 is the best shadow.
    pvalue : float, default=0.05
        The level of each side of the hit test, and the shadow test's false discovery rate.
    calibrate : bool, default=True
        Require the shadow test too. False gives the published procedure, which is heuristic.
    n_trials : int, default=20
        The most rounds to draw.
    random_state : int or generator, optional
        One seed gives one result. As in BorutaShap, it is 0 unless you give another.
    sample : bool, default=False
        Explain only a subset of rows that resembles the table.
    train_or_test : {"test", "train"}, default="test"
        "test" fits each trial on a fresh 70% of the rows and measures on the rest; "train" uses all
        rows for both.
    normalize : bool, default=True
        Turn each trial's importances into z-scores.
    adjust : list of str or int, optional
        Columns of `X` to adjust for: the question becomes what matters beyond them. They stay in
        the output of `transform`.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they are
        no time series. By default a date column is used when the target follows it.
    n_jobs : int, optional
        Threads, or -1 for all. The result does not depend on it.

    Attributes
    ----------
    accepted, tentative, rejected : list of str
        The columns, by decision.
    hits : ndarray
        The trials in which each column beat the shadows.
    history_x : DataFrame
        Each trial's importances, and a summary of its shadows'.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import BorutaSHAP
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 6))
    >>> y = X[:, 0] - X[:, 1] + rng.normal(size=150) / 4
    >>> selector = BorutaSHAP(classification=False).fit(X, y, verbose=False)
    >>> selector.get_support(indices=True).tolist()
    [0, 1]
    """

    model: Any = None
    importance_measure: str = "shap"
    classification: bool = True
    percentile: float = 100
    pvalue: float = 0.05
    calibrate: bool = True
    _: KW_ONLY
    n_trials: int = 20
    random_state: RandomState = None
    sample: bool = False
    train_or_test: str = "test"
    normalize: bool = True
    adjust: Any = None
    min_features: int = 0
    time: TimeOption = None
    n_jobs: int | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        n_trials: int | None = None,
        random_state: RandomState = None,
        sample: bool | None = None,
        train_or_test: str | None = None,
        normalize: bool | None = None,
        verbose: bool = True,
        stratify: Any = None,
        groups: Any = None,
    ) -> Self:
        """Decide which columns of `X` matter for `y`.

        As in BorutaShap, the options from `n_trials` to `normalize` may be given here; they then
        override the constructor's for this call. Splits keep the shares of the classes, or of the
        labels in `stratify`, and keep `groups` whole. `verbose` prints the outcome.
        """
        if self.settled_task() == "classification" and _is_continuous(np.asarray(y)):
            raise InputError(
                "The target is continuous, so it has no classes. For regression, use "
                "BorutaSHAP(classification=False), with a regressor if you give a model."
            )
        if stratify is not None:
            stratify = group_labels(per_row(stratify, "stratify", X, len(y)))
        given = (n_trials, random_state, sample, train_or_test, normalize, stratify)
        self._given = {k: v for k, v in zip(FIT_OPTIONS, given, strict=True) if v is not None}
        try:
            with show_progress(verbose):
                self._fit(X, y, sample_weight, groups)
        finally:
            del self._given
        self._X = X
        if verbose:
            print(self._summary())
        return self

    def settled_task(self) -> str:
        check_choice("classification", self.classification, (True, False))
        implied = task_of(self.model)
        if implied == "classification" and not self.classification:
            raise InputError("classification is False, but the model is a classifier.")
        stated = "classification" if self.classification else "regression"
        return stated if implied == "auto" else implied

    def _select(self, problem: Problem) -> Selection:
        options = self.get_params(deep=False) | getattr(self, "_given", {})
        importance, n_trials = self._check_parameters(), options["n_trials"]
        check_count("n_trials", n_trials)
        check_choice("train_or_test", side := str(options["train_or_test"]).lower(), SIDES)
        rng = as_generator(0 if options["random_state"] is None else options["random_state"])
        test_seed, self._shadow_seed = draw_seed(rng), draw_seed(rng)
        source = wider_source(
            problem, self.model, importance, None, self.n_jobs, boruta_shap_settings
        )
        samples = options["sample"] and importance == "shap"
        anomalies = Anomalies.of(problem.table, rng) if samples else None
        strata = _read_strata(options["stratify"], problem) if "stratify" in options else None
        splitter = TrialSplitter(problem, side == "test", strata, anomalies)
        has_classes = isinstance(problem.target, Classes)
        n_trees = boruta_shap_tree_count if has_classes else boruta_tree_count
        draw = partial(_draw_z_scores, source) if options["normalize"] else source.draw_round
        sizes = n_trees if self.model is None else None
        # BorutaShap gives each side of the hit test the whole of `pvalue`.
        counter = HitCounter(draw, n_trials, "n_trials", 2 * self.pvalue, self.percentile, sizes)
        self._tally = counter.run(Plan(split=splitter, n_jobs=self.n_jobs), problem.table, rng)
        self._problem, self._X, self._test = problem, None, None
        if self.calibrate:
            self._test = run_shadow_test(
                problem, self.pvalue, self.model, importance, test_seed, self.n_jobs
            )
        return decide("boruta-shap", problem, self._tally, self._test, rough_fix=False)

    def _check_parameters(self) -> str:
        """Return the measure's name among the importances."""
        measure = str(self.importance_measure).lower()
        check_choice("importance_measure", measure, (*ALIASES, *IMPORTANCES))
        check_number("percentile", self.percentile, 0, 100, ends="(]")
        check_number("pvalue", self.pvalue, 0, 1, ends="()")
        check_choice("calibrate", self.calibrate, (True, False))
        return ALIASES.get(measure, measure)


def _is_continuous(y: Any) -> bool:
    distinct = np.unique(y[np.isfinite(y)]) if y.dtype.kind == "f" else np.empty(0)
    return len(distinct) > 2 and bool(np.any(distinct % 1))


def _draw_z_scores(source: Source, seed: int, plan: Plan) -> Round:
    real, shadow = source.draw_round(seed, plan)
    return Round(*np.split(z_scores(np.append(real, shadow)[:, None])[:, 0], [len(real)]))


def _read_strata(stratify: Any, problem: Problem) -> Indices:
    if not isinstance(problem.target, Classes):
        raise InputError("stratify is for classification. Leave it out for regression.")
    return stratify if problem.kept_rows is None else stratify[problem.kept_rows]
