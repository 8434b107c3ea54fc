"""The rounds that BorutaSelector and BorutaSHAP share, and the decisions that follow from them."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.findings import Finding
from outshine.core.parallel import count_threads, map_threads
from outshine.core.progress import track
from outshine.core.seeds import draw_seed
from outshine.data.table import Table
from outshine.forest.forest import bootstrap_draws
from outshine.forest.trees import Settings, TrainingSet
from outshine.importance.rounds import Plan, Round, Source
from outshine.results.guarantee import Guarantee
from outshine.results.selection import CONFIRMED, REJECTED, TENTATIVE, Selection
from outshine.selectors.calibration import UNCALIBRATED, calibrated
from outshine.stats.hit_test import (
    MIN_SHADOWS,
    beats_median,
    hit_threshold,
    judge_hits,
    rounds_needed,
)

ROUGH_FIX = Guarantee(note="The rough fix settles columns without a test.")
MAX_ROUNDS_AHEAD = 16


@dataclass(frozen=True, eq=False)
class Tally:
    """What the rounds showed. Histories are `[round, column]`, and NaN once a column has left."""

    history: Floats
    shadow_history: Floats
    shadow_summary: dict[str, Floats]
    thresholds: Floats
    hits: Indices
    confirmed: Mask
    rejected: Mask
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class HitCounter:
    """`rounds_name` is what the selector calls `max_rounds`.

    `n_trees` sizes each round's forest from its rows and columns; without it the source does.
    `one_sided` gives each tail the whole of `alpha`, as the BorutaShap package does.
    """

    max_rounds: int
    rounds_name: str
    alpha: float
    percentile: float
    n_trees: Callable[[int, int], int] | None
    standardise: bool = False
    one_sided: bool = False

    @property
    def _two_sided_alpha(self) -> float:
        return 2 * self.alpha if self.one_sided else self.alpha

    def run(self, source: Source, plan: Plan, table: Table, rng: np.random.Generator) -> Tally:
        """Draw rounds without the rejected columns, until all are settled."""
        n_columns = table.n_columns
        findings = self._check_rounds(n_columns)
        hits = np.zeros(n_columns, dtype=np.intp)
        confirmed, rejected = np.zeros((2, n_columns), dtype=bool)
        rounds, thresholds = [], []
        plan = replace(plan, shadows="separately", min_shadows=MIN_SHADOWS)
        waiting: list[Round] = []
        for n_rounds in track(range(1, self.max_rounds + 1), self.max_rounds, "Boruta rounds"):
            active = np.flatnonzero(~rejected)
            if not waiting:
                n_trees = self.n_trees(table.n_rows, len(active)) if self.n_trees else None
                fewest_hits = hits[~(confirmed | rejected)].min()
                n_sure = self._sure_rounds(n_rounds - 1, fewest_hits, n_columns)
                waiting = _draw(source, replace(plan, columns=active, n_trees=n_trees), n_sure, rng)
            drawn = waiting.pop(0)
            real, shadow = _z_scores(*drawn) if self.standardise else drawn
            rounds.append((active, real, shadow))
            thresholds.append(hit_threshold(shadow, self.percentile))
            hits[active] += real > thresholds[-1]
            above, below = judge_hits(hits, n_rounds, self._two_sided_alpha, n_columns)
            confirmed |= above & ~rejected
            rejected |= below & ~confirmed
            if np.all(confirmed | rejected):
                break
        history, shadow_history = np.full((2, len(rounds), n_columns), np.nan)
        for i, (active, real, shadow) in enumerate(rounds):
            history[i, active], shadow_history[i, active] = real, shadow[: len(active)]
        summary = {
            name: np.array([getattr(np, name)(shadow) for _, _, shadow in rounds])
            for name in ("max", "min", "mean", "median")
        }
        bars = np.array(thresholds)
        return Tally(history, shadow_history, summary, bars, hits, confirmed, rejected, findings)

    def _sure_rounds(self, n_done: int, fewest_hits: int, n_columns: int) -> int:
        """How many rounds will follow on the same columns, whatever they show.

        No column leaves, and the run does not end, before the weakest open one can be settled.
        """
        most = min(self.max_rounds - n_done, MAX_ROUNDS_AHEAD)
        for ahead in range(1, most):
            extremes = np.array([fewest_hits + ahead, fewest_hits])
            above, below = judge_hits(extremes, n_done + ahead, self._two_sided_alpha, n_columns)
            if above[0] or below[1]:
                return ahead
        return most

    def _check_rounds(self, n_columns: int) -> tuple[Finding, ...]:
        needed = rounds_needed(self._two_sided_alpha, n_columns)
        if self.max_rounds >= needed:
            return ()
        message = (
            f"{self.max_rounds} rounds cannot settle any of {n_columns:,} columns at the level "
            f"{self.alpha:g}, so all stay Tentative. Set {self.rounds_name} to at least {needed}."
        )
        warnings.warn(message, UserWarning, stacklevel=2)
        return (Finding("too-few-rounds", None, message),)


def _draw(source: Source, plan: Plan, n_sure: int, rng: np.random.Generator) -> list[Round]:
    """Give threads whole rounds, shuffling included, if each gets as many; else they share one."""
    n_threads = count_threads(plan.n_jobs)
    n_rounds = n_sure // n_threads * n_threads
    if n_threads == 1 or n_rounds == 0:
        return [source.draw_round(draw_seed(rng), plan)]
    seeds, alone = [draw_seed(rng) for _ in range(n_rounds)], replace(plan, n_jobs=1)
    return map_threads(lambda seed: source.draw_round(seed, alone), seeds, plan.n_jobs)


def shallow_trees(sample: TrainingSet) -> Settings:
    n_columns, n_rows = sample.codes.shape
    extra_for_classes = int(math.log2(max(2, sample.n_classes))) - 1
    return Settings(
        n_candidates=round(n_columns**0.5),
        n_draws=bootstrap_draws(sample),
        max_depth=max(7, round(math.log2(n_rows)) - 4) + extra_for_classes,
        min_rows_to_split=fewest_rows_to_split(n_rows),
    )


def fewest_rows_to_split(n_rows: int) -> int:
    """Splits of a few rows take most of the time, and add the same noise to every column."""
    return min(max(2, n_rows // 64), 24)


def count_trees(n_rows: int, n_columns: int) -> int:
    """Enough to try each column as often, however many there are; more where trees are cheap."""
    return max(48, round(5 * (2 * n_columns) ** 0.5), min(200, 40_000 // n_rows))


def decide(
    method: str, names: tuple[str, ...], tally: Tally, test: Selection | None, rough_fix: bool
) -> Selection:
    """Apply the hit test, the rough fix if asked for, and then the shadow test if it was run."""
    n_rounds = np.sum(~np.isnan(tally.history), axis=0)
    decisions = np.select([tally.confirmed, tally.rejected], [CONFIRMED, REJECTED], TENTATIVE)
    verdicts = {
        CONFIRMED: "significantly more than half",
        REJECTED: "significantly fewer than half",
        TENTATIVE: "which does not settle it",
    }
    reasons = [
        f"Beat the shadows in {hits} of {rounds} rounds, {verdicts[decision]}."
        for hits, rounds, decision in zip(
            tally.hits.tolist(), n_rounds.tolist(), decisions.tolist(), strict=True
        )
    ]
    if rough_fix:
        unsettled = np.flatnonzero(decisions == TENTATIVE)
        passes = beats_median(tally.history[:, unsettled], tally.thresholds)
        decisions[unsettled] = np.where(passes, CONFIRMED, REJECTED)
        for j, passed in zip(unsettled, passes, strict=True):
            reasons[j] += f" Rough fix: its median {'beats' if passed else 'does not beat'} theirs."
    # A median of each column's own rounds. Gaps sort last, and `nanmedian` is slow on wide tables.
    middle = [(n_rounds - 1) // 2, n_rounds // 2]
    importance = np.take_along_axis(np.sort(tally.history, axis=0), np.array(middle), 0).mean(
        axis=0
    )
    published = Selection(
        method=method,
        names=names,
        decisions=tuple(decisions.tolist()),
        reasons=tuple(reasons),
        support=decisions == CONFIRMED,
        evidence={
            "importance": importance,
            "hits": tally.hits.astype(float),
            "rounds": n_rounds.astype(float),
        },
        guarantee=UNCALIBRATED,
        findings=tally.findings,
        details={
            "history_by_column": tally.history,
            **{f"shadow_{name}": tally.shadow_summary[name] for name in ("min", "mean", "max")},
        },
    )
    if rough_fix:
        return replace(calibrated(published, test, failed=REJECTED), guarantee=ROUGH_FIX)
    return calibrated(published, test)


def _z_scores(real: Floats, shadow: Floats) -> tuple[Floats, Floats]:
    both = np.concatenate([real, shadow])
    mean, deviation = both.mean(), both.std() or 1.0
    return (real - mean) / deviation, (shadow - mean) / deviation
