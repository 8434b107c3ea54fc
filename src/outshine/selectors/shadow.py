"""The default method: all columns that matter, at a stated error rate."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import check_choice, check_count, check_number
from outshine.core.findings import Finding
from outshine.core.parallel import run_tasks
from outshine.core.seeds import RandomState, as_generator, draw_seed, draw_seeds
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.importance.gain_and_trend import GainAndTrendSource
from outshine.importance.rounds import IMPORTANCES, Round, RoundSource
from outshine.importance.sources import make_source
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector
from outshine.stats import shadow_test
from outshine.stats.shadow_test import Scores, Significance

HYPOTHESIS = "carries no information about the target, alone or together with other columns"


@dataclass(eq=False, repr=False)
class ShadowSelector(RowAwareSelector):
    """Keep every column that outshines shuffled copies of the table, at a real error rate.

    Each round adds a shadow of every column, grows a forest on both, and measures them alike.
    The shadows are the null distribution that gives each column a p-value. The rate rests on a
    permutation argument and on simulation; it is void if an earlier step saw the target.

    Parameters
    ----------
    fdr : float, default=0.1
        The expected share of selected columns that are false.
    fwer : float, optional
        The chance that any selected column is false. If given, it replaces `fdr`.
    estimator : estimator, optional
        Stands in for the built-in forest, and decides the task. It is cloned.
    task : {"auto", "regression", "classification"}, default="auto"
    importance : {"gain", "permutation", "shap"}, default="gain"
    n_trees, n_rounds : int, optional
        Trees per round, and rounds. By default they follow from the table's shape and the level.
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they
        are no time series. By default a date column is used when the target follows it.
    random_state : int or generator, optional
    n_jobs : int, optional
        Threads, or -1 for all. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    importances_ : each column's importance; by default its share of an ordinary forest's gain
    scores_ : the evidence against the shadows, which orders the columns
    pvalues_, qvalues_, fwer_pvalues_ : each column's p-value, and its two adjusted forms
    decision_ : "Confirmed" or "Rejected" for each column
    selection_ : the Selection record; `to_frame()` gives it as a table
    task_, n_rounds_, n_trees_ : what was chosen
    """

    fdr: float = 0.1
    fwer: float | None = None
    estimator: Any = None
    task: str = "auto"
    _: KW_ONLY
    importance: str = "gain"
    n_trees: int | None = None
    n_rounds: int | None = None
    time: TimeOption = None
    random_state: RandomState = None
    n_jobs: int | None = None
    verbose: bool = False

    def _select(self, problem: Problem) -> Selection:
        kind, level = ("fdr", self.fdr) if self.fwer is None else ("fwer", self.fwer)
        check_number(kind, level, 0, 1, ends="()")
        check_choice("importance", self.importance, IMPORTANCES)
        for name in ("n_trees", "n_rounds"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        self.n_rounds_ = self.n_rounds or shadow_test.default_rounds(level, problem.table.n_columns)
        findings = _warn_if_out_of_reach(self.n_rounds_, level)

        scores, self.importances_, source = self._draw_scores(problem)
        found = shadow_test.significance(scores)
        self.scores_ = scores.real
        self.pvalues_, self.qvalues_, self.fwer_pvalues_ = found
        adjusted = found.qvalues if self.fwer is None else found.fwer_pvalues
        support = adjusted <= level * (1 + shadow_test.TIE)
        return Selection(
            method="shadow",
            names=problem.table.names,
            decisions=decisions_from(support),
            reasons=self._reasons(found, support, level),
            support=support,
            evidence={
                "score": scores.real,
                "importance": self.importances_,
                "pvalue": found.pvalues,
                "qvalue": found.qvalues,
                "fwer_pvalue": found.fwer_pvalues,
            },
            guarantee=_guarantee(self.fwer is None, float(level)),
            findings=findings,
            details={
                "shadow_max": scores.shadow.max(axis=1),
                "shadow_quantiles": np.quantile(scores.shadow, [0.05, 0.25, 0.5, 0.75, 0.95]),
                "score_threshold": float(scores.real[support].min()) if support.any() else None,
                "n_rounds": int(self.n_rounds_),
                "n_trees": self.n_trees_ and int(self.n_trees_),
                "source": source,
            },
        )

    def _draw_scores(self, problem: Problem) -> tuple[Scores, Floats, str]:
        """Return the scores, the mean importances, and a phrase for where they came from."""
        rng = as_generator(self.random_state)
        seeds = draw_seeds(rng, self.n_rounds_)
        source = self._source(problem)
        rounds = run_tasks(_draw_round, source, seeds, self.n_jobs, "Rounds")
        real, shadow = np.moveaxis(np.array(rounds), 1, 0)
        if isinstance(source, GainAndTrendSource):
            self.n_trees_ = source.n_trees
            importances = source.gain_importance(draw_seed(rng), self.n_jobs)
        else:
            importances, real, shadow = real.mean(axis=0), real[:, None], shadow[:, None]
        if not source.signed:
            real, shadow = shadow_test.log_importances(real, shadow)
        leaky = problem.dependence.time is not None
        scores = [
            shadow_test.standardise(real[:, k], shadow[:, k], leaky) for k in range(real.shape[1])
        ]
        return shadow_test.combine(scores), importances, source.description

    def _source(self, problem: Problem) -> RoundSource:
        if self.estimator is None and self.importance == "gain":
            return GainAndTrendSource.of(problem, self.n_trees, self.n_jobs)
        self.n_trees_ = self.n_trees or (_trees_for(problem) if self.estimator is None else None)
        return make_source(problem, self.estimator, self.importance, self.n_trees_, self.n_jobs)

    def _reasons(self, found: Significance, support: Mask, level: float) -> tuple[str, ...]:
        name, values = "q", found.qvalues
        if self.fwer is not None:
            name, values = "family-wise p", found.fwer_pvalues
        return tuple(
            f"Outshines the shadows ({name} = {value:.2g})."
            if kept
            else f"Does not stand out from the shadows ({name} = {value:.2g}, above {level:g})."
            for value, kept in zip(values.tolist(), support.tolist(), strict=True)
        )


def _guarantee(is_fdr: bool, level: float) -> Guarantee:
    if is_fdr:
        procedure = "Benjamini and Hochberg's procedure, on p-values from shuffled shadows"
        return Guarantee("fdr", level, hypothesis=HYPOTHESIS, procedure=procedure)
    procedure = "comparison with the strongest shadow of each round"
    return Guarantee("fwer", level, hypothesis=HYPOTHESIS, procedure=procedure)


def _draw_round(source: RoundSource, seed: int) -> Round:
    return source.draw_round(seed)


def _trees_for(problem: Problem) -> int:
    """Wide tables need more trees, as each tree uses only a few columns."""
    return int(np.clip(20 * problem.table.n_columns**0.5, 100, 1000))


def _warn_if_out_of_reach(n_rounds: int, level: float) -> tuple[Finding, ...]:
    needed = shadow_test.rounds_needed(level)
    if n_rounds >= needed:
        return ()
    message = (
        f"{n_rounds} rounds cannot reach the level {level:g}, so columns that matter will be "
        f"missed. It needs n_rounds of at least {needed}."
    )
    warnings.warn(message, UserWarning, stacklevel=2)
    return (Finding("too-few-rounds", None, message),)
