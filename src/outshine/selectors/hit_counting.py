"""Boruta's rounds, and the decisions that follow from them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.findings import Finding
from outshine.core.parallel import count_threads, map_threads
from outshine.core.progress import track
from outshine.core.seeds import draw_seed
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.importance.rounds import Plan, Round
from outshine.results.guarantee import Guarantee
from outshine.results.selection import CONFIRMED, REJECTED, TENTATIVE, Selection
from outshine.selectors.calibration import UNCALIBRATED, calibrated
from outshine.selectors.unproven import with_unjudged
from outshine.stats.hit_test import judge_hits, rounds_needed

ROUGH_FIX = Guarantee(note="The rough fix settles columns without a test.")
MAX_ROUNDS_AHEAD = 16
MIN_SHADOWS = 5  # as published: the best of fewer is too easy to beat
VERDICTS = {
    CONFIRMED: "significantly more than half",
    REJECTED: "significantly fewer than half",
    TENTATIVE: "which does not settle it",
}


@dataclass(frozen=True, eq=False)
class Tally:
    """What the rounds showed. `history` is `[round, column]`, and NaN once a column has left.

    For each round, `shadows` holds the shadows' importances, and `thresholds` the bar for a hit.
    """

    history: Floats
    shadows: list[Floats]
    thresholds: Floats
    hits: Indices
    decisions: list[str]
    findings: tuple[Finding, ...]

    def shadow_summary(self, *names: str) -> dict[str, Floats]:
        """Each round's "min", "mean" and so on, of the shadows' importances."""
        return {name: np.array(list(map(getattr(np, name), self.shadows))) for name in names}


@dataclass(frozen=True)
class HitCounter:
    """`rounds_name` is what the selector calls `max_rounds`, and `alpha` is two-sided.

    `n_trees` sizes each round's forest from its rows and columns; without it the source does.
    """

    draw_round: Callable[[int, Plan], Round]
    max_rounds: int
    rounds_name: str
    alpha: float
    percentile: float
    n_trees: Callable[[int, int], int] | None

    def run(self, plan: Plan, table: Table, rng: np.random.Generator) -> Tally:
        """Draw rounds without the rejected columns, until all are settled."""
        n_columns = table.n_columns
        findings = self._check_rounds(n_columns)
        hits = np.zeros(n_columns, dtype=np.intp)
        confirmed, rejected = np.zeros((2, n_columns), dtype=bool)
        history, shadows, bars = [], [], []
        plan = replace(plan, shadows="separately", min_shadows=MIN_SHADOWS)
        waiting: list[Round] = []
        for n_rounds in track(range(1, self.max_rounds + 1), self.max_rounds, "Boruta rounds"):
            active = np.flatnonzero(~rejected)
            if not waiting:
                n_trees = self.n_trees(table.n_rows, len(active)) if self.n_trees else None
                fewest_hits = hits[~(confirmed | rejected)].min()
                n_sure = self._sure_rounds(n_rounds - 1, fewest_hits, n_columns)
                waiting = self._draw(replace(plan, columns=active, n_trees=n_trees), n_sure, rng)
            history.append(np.full(n_columns, np.nan))
            history[-1][active], shadow = waiting.pop(0)
            shadows.append(shadow)
            bars.append(np.percentile(shadow, self.percentile))
            hits += history[-1] > bars[-1]
            above, below = judge_hits(hits, n_rounds, self.alpha, n_columns)
            confirmed |= above & ~rejected
            rejected |= below & ~confirmed
            if np.all(confirmed | rejected):
                break
        decisions = np.select([confirmed, rejected], [CONFIRMED, REJECTED], TENTATIVE).tolist()
        return Tally(np.array(history), shadows, np.array(bars), hits, decisions, findings)

    def _draw(self, plan: Plan, n_sure: int, rng: np.random.Generator) -> list[Round]:
        """Draw a whole round on each thread, or one round on all threads if too few are sure."""
        n_threads = count_threads(plan.n_jobs)
        if n_sure < n_threads:
            return [self.draw_round(draw_seed(rng), plan)]
        seeds = [draw_seed(rng) for _ in range(n_sure - n_sure % n_threads)]
        alone = replace(plan, n_jobs=1)
        return map_threads(lambda seed: self.draw_round(seed, alone), seeds, plan.n_jobs)

    def _sure_rounds(self, n_done: int, fewest_hits: int, n_columns: int) -> int:
        """How many rounds will follow on the same columns, whatever they show.

        No column leaves, and the run does not end, before the weakest open one can be settled.
        """
        most = min(self.max_rounds - n_done, MAX_ROUNDS_AHEAD)
        for ahead in range(1, most):
            extremes = np.array([fewest_hits + ahead, fewest_hits])
            above, below = judge_hits(extremes, n_done + ahead, self.alpha, n_columns)
            if above[0] or below[1]:
                return ahead
        return most

    def _check_rounds(self, n_columns: int) -> tuple[Finding, ...]:
        if self.max_rounds >= (needed := rounds_needed(self.alpha, n_columns)):
            return ()
        message = (
            f"{self.max_rounds} rounds cannot settle any of {n_columns:,} columns at this level, "
            f"so all stay Tentative. Set {self.rounds_name} to at least {needed}."
        )
        warnings.warn(message, UserWarning, stacklevel=2)
        return (Finding("too-few-rounds", None, message),)


def decide(
    method: str, problem: Problem, tally: Tally, test: Selection | None, rough_fix: bool
) -> Selection:
    """Apply the hit test, the rough fix if asked for, and then the shadow test if it was run."""
    n_rounds, decisions = np.sum(~np.isnan(tally.history), axis=0), list(tally.decisions)
    reasons = [
        f"Beat the shadows in {hits} of {rounds} rounds, {VERDICTS[decision]}."
        for hits, rounds, decision in zip(tally.hits, n_rounds, decisions, strict=True)
    ]
    # A median of each column's own rounds. Gaps sort last, and `nanmedian` is slow on wide tables.
    middle = np.array([(n_rounds - 1) // 2, n_rounds // 2])
    importance = np.take_along_axis(np.sort(tally.history, axis=0), middle, 0).mean(axis=0)
    for j in np.flatnonzero((np.array(decisions) == TENTATIVE) & rough_fix):
        beats = importance[j] > np.median(tally.thresholds)
        decisions[j] = CONFIRMED if beats else REJECTED
        reasons[j] += f" Rough fix: its median {'beats' if beats else 'does not beat'} theirs."
    shadows = {f"shadow_{k}": v for k, v in tally.shadow_summary("min", "mean", "max").items()}
    published = Selection(
        method=method,
        names=problem.table.names,
        decisions=tuple(decisions),
        reasons=tuple(reasons),
        support=np.array(decisions) == CONFIRMED,
        evidence={
            "importance": importance,
            "hits": tally.hits.astype(float),
            "rounds": 1.0 * n_rounds,
        },
        guarantee=UNCALIBRATED,
        findings=tally.findings,
        details={"history_by_column": tally.history, **shadows},
    )
    selection = calibrated(published, test, failed=REJECTED if rough_fix else TENTATIVE)
    if test is None:
        selection = with_unjudged(selection, problem)
    return replace(selection, guarantee=ROUGH_FIX) if rough_fix else selection
