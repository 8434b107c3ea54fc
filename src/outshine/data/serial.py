"""Tests of whether neighbouring rows are alike."""

import numpy as np

from outshine.core.arrays import Floats
from outshine.data.ranks import average_ranks
from outshine.data.table import Table
from outshine.data.target import Classes, Target

MIN_ROWS = 30
MAX_ROWS = 20_000
MAX_COLUMNS = 100
MAX_CLASSES = 10


def runs_in_order(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((np.all(steps >= 0) or np.all(steps <= 0)) and steps.any())


def is_sorted(target: Target) -> bool:
    """Whether the rows were sorted by the target, as a whole or in a few long stretches."""
    steps = np.diff(target.values)
    moves = np.sign(steps[steps != 0])
    if isinstance(target, Classes):
        return len(moves) < len(target.classes) and len(steps) >= 4 * len(target.classes)
    return len(moves) >= 10 and abs(moves.mean()) >= 0.9


def is_serial(target: Target) -> bool:
    """Whether the target plainly depends on the previous row's."""
    n_rows = len(target.values)
    if n_rows < MIN_ROWS:
        return False
    return bool(_lag_correlation(_scores(target)).max() > max(0.1, 3 / np.sqrt(n_rows)))


def share_serial(table: Table, target: Target) -> bool:
    """Whether the target and the columns are so serial that shuffled rows are no fair null.

    Two unrelated series with lag correlations a and b have a correlation whose variance is
    (1 + ab) / (1 - ab) times that of independent rows. Sorting by the target makes the related
    columns serial too, so each column is judged by what the target leaves unexplained.
    """
    numeric = np.flatnonzero(~table.categorical)
    if not len(numeric) or is_sorted(target) or not is_serial(target):
        return False
    rows = np.arange(min(table.n_rows, MAX_ROWS))
    sample = table.take(rows, numeric[:: -(-len(numeric) // MAX_COLUMNS)]).read()
    ranks = np.nan_to_num(average_ranks(sample), nan=len(rows) / 2)
    ranks = ranks[:, np.ptp(ranks, axis=0) > 0]
    scores = _scores(target.take(rows))
    design = np.column_stack([np.ones(len(rows)), scores])
    residuals = ranks - design @ np.linalg.lstsq(design, ranks)[0]
    lags = _lag_correlation(residuals)
    plain = (lags > 4 / np.sqrt(len(rows))) & (lags * _lag_correlation(scores).max() > 0.25)
    return bool(plain.sum() >= max(1, 0.25 * len(plain)))


def drifts(target: Target) -> bool:
    """Whether much of the target is one rise or fall from the first row to the last."""
    scores = _scores(target)[:, 0]
    if len(scores) < MIN_ROWS or np.ptp(scores) == 0:
        return False
    return bool(np.corrcoef(scores, np.arange(len(scores)))[0, 1] ** 2 > 0.3)


def memory_of(target: Target) -> int:
    """The number of rows after which the target has forgotten its past."""
    scores = _scores(target)[:, 0]
    spectrum = np.fft.rfft(scores - scores.mean(), 2 * len(scores))
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)
    return int(np.argmax(covariances <= 0.02 * covariances[0]))


def _scores(target: Target) -> Floats:
    if isinstance(target, Classes):
        counts = np.bincount(target.codes)
        common = np.argsort(-counts, kind="stable")[:MAX_CLASSES]
        common = common[counts[common] >= min(counts.max(), MIN_ROWS)]
        return (target.codes[:, None] == common).astype(np.float64)
    return average_ranks(target.values)[:, None]


def _lag_correlation(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    spread = np.sum(centred**2, axis=0)
    return np.sum(centred[1:] * centred[:-1], axis=0) / np.where(spread > 1e-9, spread, np.inf)
