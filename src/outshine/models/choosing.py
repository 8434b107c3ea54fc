"""Fits the built-in models, and for "auto" keeps the one that predicts unseen rows best."""

from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.data.encoding import MAX_LEVELS
from outshine.data.problem import Problem
from outshine.data.target import Classes, Quantity
from outshine.forest.forest import target_scale
from outshine.models.jackknife import scores_without
from outshine.models.linear import LinearFits
from outshine.models.metrics import METRICS, R2, Forecast, Metric
from outshine.models.trees import GrownForest

# A linear model holds its rows as floats, and decomposes a square with the shorter side of the
# table. Beyond these sizes it learns from a sample of the rows.
MAX_CELLS, MAX_SIDE = 2**25, 5_000
# A row's predictions at every penalty, and their copies.
CELLS_PER_OUTPUT = 60
# The contest is held some 25 times a job, so it gets less. The side admits 2,048 fingerprint bits.
CONTEST_ROWS, CONTEST_SIDE = 5_000, 2_100
MIN_SAMPLE_ROWS = 500
# From here the decomposition costs more than the forest, so it is spared if the forest clearly
# beats a rough linear fit on a few of the blocks of rows.
COSTLY_SIDE, PREVIEW_BLOCKS = 300, 3
# Between two models that are about as good, following the training rows' luck scores up to 0.02
# below either. So a narrow lead must be significant: see benchmarks/model_choice.py.
WIDE_LEAD, STANDARD_ERRORS, N_BLOCKS = 0.05, 2.0, 10


def linear_fits(problem: Problem, seed: int) -> LinearFits:
    _, sample = _sample(problem, _row_limit(problem, problem.table.n_rows, MAX_SIDE), seed)
    return LinearFits.of(sample, seed)


def hold_contest(
    problem: Problem, seed: int, n_jobs: int | None
) -> tuple[str, GrownForest | LinearFits]:
    """Return the winner's name and its fit.

    All are judged on the training rows alone, by the task's default metric, and each row by a fit
    that saw neither it nor its group or stretch of time.
    """
    forest = GrownForest.of(problem, seed, n_jobs)
    rows, sample = _sample(problem, _row_limit(problem, CONTEST_ROWS, CONTEST_SIDE), seed)
    fits = LinearFits.of(sample, seed)
    sums, counts = forest.out_of_bag(rows)
    if (
        len(judged := np.flatnonzero(counts.all(axis=0))) < 2
        or not fits.X.size
        or not sample.target.varies
    ):
        return "forest", forest
    judge, unit = _Judge.of(sample.take(judged)), target_scale(problem)
    sums, counts = sums[:, judged] * unit, counts[:, judged, None]
    bagged = sums.sum(axis=0) / counts.sum(axis=0)
    # A row is out of bag for only some of the trees. The loss from too few trees goes as one over
    # their number, so halving them shows how much better the whole forest is.
    loss = judge.score(bagged) - np.mean([judge.score(half) for half in sums / counts])
    handicap = loss * (1 - counts.sum(axis=0).mean() / forest.n_trees)
    if min(fits.X.shape) > COSTLY_SIDE and len(problem.target.classes) <= 2:
        tested = judge.blocks < PREVIEW_BLOCKS
        preview = _as_forest(fits.preview(judged[tested]), sample)
        if _Judge.of(sample.take(judged[tested])).prefers(bagged[tested], preview, -handicap):
            return "forest", forest
    ridge = _as_forest(fits.left_out("linear"), sample)[judged]
    if not judge.prefers(ridge, bagged, handicap):
        return "forest", forest
    # PLS costs five more fits, and has a chance against ridge only on the likes of a spectrum.
    name = "linear"
    if isinstance(problem.target, Quantity) and fits.columns_move_together:
        name = (
            "pls"
            if judge.prefers(_as_forest(fits.left_out("pls"), sample)[judged], ridge)
            else name
        )
    return name, fits if sample is problem else linear_fits(problem, seed)


@dataclass(frozen=True, eq=False)
class _Judge:
    """Scores predictions `[row, output]` of some rows, which it divides into `blocks`."""

    metric: Metric
    truth: Forecast
    blocks: Indices

    @classmethod
    def of(cls, problem: Problem) -> "_Judge":
        dependence, target = problem.dependence, problem.target
        units = dependence.units(problem.table.n_rows)
        blocks = (
            units % N_BLOCKS if dependence.time is None else units * N_BLOCKS // (units.max() + 1)
        )
        return cls(METRICS[target.default_metric], Forecast.of(problem, target.values), blocks)

    def score(self, outputs: Floats) -> float:
        return self.metric.score(self._forecast(outputs))

    def prefers(self, challenger: Floats, holder: Floats, handicap: float = 0.0) -> bool:
        """Whether the challenger beats chance, and leads by a wide or a significant margin."""
        score = self.score(challenger)
        if not (lead := score - self.score(holder) - handicap) >= 0:
            return False
        chance = 0.0 if self.metric is R2 else 0.5
        own = self._jackknifed(challenger)
        if not _is_significant(score - chance, own):
            return False
        return lead >= WIDE_LEAD or _is_significant(lead, own - self._jackknifed(holder))

    def _jackknifed(self, outputs: Floats) -> Floats:
        """The score without each block."""
        return scores_without(self.metric, self._forecast(outputs), self.blocks)

    def _forecast(self, outputs: Floats) -> Forecast:
        return replace(self.truth, predicted=outputs[:, 0], lifts=outputs)


def _is_significant(value: float, jackknifed: Floats) -> bool:
    known = jackknifed[np.isfinite(jackknifed)]
    return len(known) > 1 and value >= STANDARD_ERRORS * known.std() * np.sqrt(len(known) - 1)


def _as_forest(outputs: Floats, problem: Problem) -> Floats:
    """Lay a linear model's predictions of its working response out as the forest's."""
    outputs, target = outputs * target_scale(problem), problem.target
    if not isinstance(target, Classes):
        return outputs
    signed = np.hstack([-outputs, outputs]) if outputs.shape[1] == 1 else outputs
    return signed @ np.eye(len(target.classes))[np.unique(target.codes)]


def _row_limit(problem: Problem, max_rows: int, max_side: int) -> int:
    n_terms = sum(min(MAX_LEVELS, len(column.levels)) or 1 for column in problem.table.columns)
    width = n_terms + CELLS_PER_OUTPUT * max(1, len(problem.target.classes) - 1)
    limit = min(max_rows, max(MIN_SAMPLE_ROWS, MAX_CELLS // width))
    return min(limit, max_side) if n_terms > max_side else limit


def _sample(problem: Problem, limit: int, seed: int) -> tuple[Indices, Problem]:
    """At most about `limit` rows. A rare class keeps more than its share, and weighs less."""
    n_rows, strata = problem.table.n_rows, problem.target.strata
    if n_rows <= limit:
        return np.arange(n_rows), problem
    chance = np.full(n_rows, limit / n_rows)
    if strata is not None:
        counts = np.bincount(strata)
        chance = np.clip(limit / (4 * np.count_nonzero(counts) * counts[strata]), chance, 1)
    rows = np.flatnonzero(np.random.default_rng(seed).random(n_rows) < chance)
    sample = problem.take(rows)
    if chance.min() < chance.max():
        weights = (1 if sample.weights is None else sample.weights) / chance[rows]
        sample = replace(sample, weights=weights)
    return rows, sample
