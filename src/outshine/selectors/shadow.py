"""The default method: all columns that matter, at a stated error rate."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import check_choice, check_count, check_number
from outshine.core.findings import Finding
from outshine.core.parallel import run_tasks
from outshine.core.seeds import RandomState, as_generator, draw_seed, draw_seeds
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.data.target import Classes, Quantity, Survival
from outshine.importance.gain_and_trend import GainAndTrendSource
from outshine.importance.rounds import IMPORTANCES, Round, RoundSource
from outshine.importance.sources import make_source
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector
from outshine.selectors.unproven import with_unjudged
from outshine.stats import shadow_test
from outshine.stats.shadow_test import Scores

HYPOTHESIS = "carries no information about the target, alone or together with other columns"
# From this many cells on, the test stops after half of its rounds if every decision is clear.
LARGE_TABLE = 10_000_000

_importances_are_read = ContextVar("importances_are_read", default=True)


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
        How to read the target. A structured `y` of events and times is survival.
    importance : {"gain", "permutation", "shap"}, default="gain"
        What is measured. The default has the most power.
    n_trees : int, optional
        Trees per round. By default it follows from the table's shape.
    n_rounds : int, optional
        By default 20, or more for a narrow table or a low level. A large table stops at half of
        them if every decision is clear.
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they
        are no time series. By default a date column is used when the target follows it. A column,
        or its recent past, must then tell more than trend, cycles and the target's own past do.
    adjust : str, int or list of them, optional
        Covariates. A column must tell more than they do, and `transform` keeps them.
    families : mapping of str to lists of columns, optional
        Columns that are judged, kept and dropped as one. The rate counts each family once.
    min_features : int, default=0
        If fewer pass, keep the best up to this number as "Unproven", outside the error rate.
    random_state : int or generator, optional
        Seeds the shadows and the trees.
    n_jobs : int, optional
        Threads, or -1 for all. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    importances_ : ndarray of shape (n_features,)
        Each column's importance; by default its share of an ordinary forest's gain.
    scores_ : ndarray of shape (n_features,)
        The evidence against the shadows, which orders the columns.
    pvalues_, qvalues_, fwer_pvalues_ : ndarray of shape (n_features,)
        Each column's p-value, and its two adjusted forms.
    decision_ : ndarray of shape (n_features,)
        "Confirmed" or "Rejected". A column that the test cannot judge is "Unproven" and kept if
        the target plainly follows it, and otherwise "Tentative".
    selection_ : Selection
        Every decision and its reason; `to_frame()` gives it as a table.
    task_, n_rounds_, n_trees_ : str, int, int
        What was chosen.

    Examples
    --------
    >>> import numpy as np
    >>> from outshine import ShadowSelector
    >>> X = np.random.default_rng(0).normal(size=(300, 6))
    >>> selector = ShadowSelector(fwer=0.01, random_state=0).fit(X, X[:, 1] * X[:, 4])
    >>> selector.get_support(indices=True)
    array([1, 4])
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
    adjust: Any = None
    families: Mapping[str, Any] | None = None
    min_features: int = 0
    random_state: RandomState = None
    n_jobs: int | None = None
    verbose: bool = False

    target_kinds = (Quantity, Classes, Survival)

    def _select(self, problem: Problem) -> Selection:
        kind, level = ("fdr", self.fdr) if self.fwer is None else ("fwer", self.fwer)
        check_number(kind, level, 0, 1, ends="()")
        check_choice("importance", self.importance, IMPORTANCES)
        for name in ("n_trees", "n_rounds"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        family_of = problem.family_of
        self.n_rounds_ = self.n_rounds or shadow_test.default_rounds(level, family_of.max() + 1)
        self.n_trees_: int | None = self.n_trees
        findings = _warn_if_out_of_reach(self.n_rounds_, level)

        aligned, bounds, self.importances_, source = self._measure(problem)
        found = shadow_test.significance(aligned, bounds)
        handicaps = shadow_test.learn_handicaps(aligned) if self.fwer is None else None
        scores = shadow_test.strongest(aligned, handicaps)
        self.scores_ = scores.real[family_of]
        self.pvalues_, self.qvalues_, self.fwer_pvalues_ = (values[family_of] for values in found)
        adjusted = self.qvalues_ if self.fwer is None else self.fwer_pvalues_
        support = adjusted <= level * (1 + shadow_test.TIE)
        floor = 1 / (1 + self.n_rounds_)
        selection = Selection(
            method="shadow",
            names=problem.table.names,
            decisions=decisions_from(support),
            reasons=self._reasons(problem, adjusted, support, level, floor),
            support=support,
            evidence={
                "score": self.scores_,
                "importance": self.importances_,
                "pvalue": self.pvalues_,
                "qvalue": self.qvalues_,
                "fwer_pvalue": self.fwer_pvalues_,
            },
            guarantee=_guarantee(problem, self.fwer is None, float(level)),
            findings=findings,
            details={
                "shadow_max": scores.shadow.max(axis=1),
                "shadow_quantiles": np.quantile(scores.shadow, [0.05, 0.25, 0.5, 0.75, 0.95]),
                "score_threshold": float(self.scores_[support].min()) if support.any() else None,
                "pvalue_floor": 1 / (1 + scores.shadow.size),
                "qvalue_floor": float(floor),
                "fwer_pvalue_floor": float(floor),
                "n_rounds": int(self.n_rounds_),
                "n_trees": self.n_trees_ and int(self.n_trees_),
                "source": source,
            },
        )
        return with_unjudged(selection, problem)

    def _measure(self, problem: Problem) -> tuple[Scores, Floats | None, Floats, str]:
        """Return each family's scores and bound, each column's importance, and their source."""
        rng, table = as_generator(self.random_state), problem.table
        seeds, source = draw_seeds(rng, self.n_rounds_), self._source(problem)
        default = source if isinstance(source, GainAndTrendSource) else None
        bounds = default.pvalue_bounds(self.n_jobs) if default else None
        first_look = len(seeds)
        if not (self.n_rounds or self.fwer) and table.n_rows * table.n_columns >= LARGE_TABLE:
            first_look = max(len(seeds) // 2, shadow_test.rounds_needed(self.fdr))
        rounds: list[Round] = []
        for batch in filter(None, (seeds[:first_look], seeds[first_look:])):
            rounds += run_tasks(_draw_round, source, batch, self.n_jobs, "Rounds")
            aligned = _aligned(rounds, source.signed, problem.family_of)
            if len(rounds) < len(seeds) and shadow_test.is_settled(aligned, bounds, self.fdr):
                break
        self.n_rounds_ = len(rounds)

        if default is None:
            return aligned, None, np.mean([real for real, _ in rounds], axis=0), source.description
        self.n_trees_, importances = default.n_trees, np.zeros(table.n_columns)
        if _importances_are_read.get():
            importances = default.gain_importance(draw_seed(rng), self.n_jobs)
        return aligned, bounds, importances, source.description

    def _source(self, problem: Problem) -> RoundSource:
        if self.estimator is None and self.importance == "gain":
            return GainAndTrendSource.of(problem, self.n_trees, self.n_jobs)
        self.n_trees_ = self.n_trees or (_trees_for(problem) if self.estimator is None else None)
        return make_source(problem, self.estimator, self.importance, self.n_trees_, self.n_jobs)

    def _reasons(
        self, problem: Problem, adjusted: Floats, support: Mask, level: float, floor: float
    ) -> tuple[str, ...]:
        figure = "q" if self.fwer is None else "family-wise p"
        family = {name: label for label, names in problem.families.items() for name in names}
        reasons = []
        written = {value: apart_from(value, level) for value in np.unique(adjusted).tolist()}
        for name, value, kept in zip(problem.table.names, adjusted.tolist(), support, strict=True):
            text = f"{figure} {'≤' if value == floor and kept else '='} {written[value]}"
            reason = f"Outshines the shadows ({text})."
            if not kept:
                reason = f"Does not stand out from the shadows ({text}, above {level:g})."
            reasons.append(
                reason + (f" Judged with the family {family[name]!r}." if name in family else "")
            )
        return tuple(reasons)


@contextmanager
def decisions_only() -> Iterator[None]:
    """Inside, the shadow test grows no forest for its importances, which are left at zero."""
    token = _importances_are_read.set(False)
    try:
        yield
    finally:
        _importances_are_read.reset(token)


def apart_from(value: float, level: float) -> str:
    """Write `value` with enough digits to tell it from `level`."""
    texts = (f"{value:.{digits}g}" for digits in range(2, 12))
    return next((text for text in texts if float(text) != level), f"{value:g}")


def beyond_nuisance(problem: Problem) -> str:
    """The end of a hypothesis: what a column must tell more than."""
    given = [] if problem.covariates is None else ["the covariates"]
    if problem.dependence.time is not None:
        given += ["trend", "cycles", "the target's own past"]
    if not given:
        return ""
    return (
        f", given {', '.join(given[:-1])} and {given[-1]}" if given[1:] else f", given {given[0]}"
    )


def _guarantee(problem: Problem, is_fdr: bool, level: float) -> Guarantee:
    hypothesis = HYPOTHESIS + beyond_nuisance(problem)
    if problem.families:
        hypothesis += " (a family counts as one finding)"
    if is_fdr:
        procedure = "Benjamini and Hochberg's procedure, on p-values from shuffled shadows"
        return Guarantee("fdr", level, hypothesis=hypothesis, procedure=procedure)
    procedure = "comparison with the strongest shadow of each round"
    return Guarantee("fwer", level, hypothesis=hypothesis, procedure=procedure)


def _aligned(rounds: list[Round], signed: bool, family_of: Indices) -> Scores:
    halves = np.moveaxis(np.array(rounds), 1, 0)
    if halves.ndim == 3:  # a model's one importance, by column
        halves = np.apply_along_axis(partial(np.bincount, family_of), 2, halves)[:, :, None]
    real, shadow = halves if signed else shadow_test.log_importances(*halves)
    statistics = [shadow_test.standardise(real[:, k], shadow[:, k]) for k in range(real.shape[1])]
    return shadow_test.align(statistics)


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
