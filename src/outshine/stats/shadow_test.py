"""The shadow test: from rounds of real and shadow statistics to p-values.

Every array of statistics is `[round, column]`, and larger is stronger.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from outshine.core.arrays import Floats, Indices

MIN_ROUNDS = 20
# A narrow table gets rounds enough for this many shadows, up to a limit.
MIN_SHADOWS, MAX_ROUNDS = 400, 60
# Statistics are aligned by this top share of their shadows.
TAIL = 0.05
# A shadow's variance gains this share of the typical one, as a rare bit's may be zero.
VARIANCE_FLOOR = 0.1
# A shadow's mean and spread move toward the common ones by at most this many standard errors.
MAX_PULL = 2.0
# A count of shadows is itself an estimate, and is raised by this many standard errors.
SAFETY = 1.0
# Rounds may stop early if each kept column's score is this far above every shadow's, which about
# one noise table in a hundred reaches, and no other is within this factor of the level.
CLEAR_LEAD, CLEAR_MISS = 3.0, 1.5
# The bounds are held to this share of the level. They are ten times too high even for normal
# columns, so they add at most a twentieth of the level to the error rate.
BOUND_SHARE = 0.5
# A statistic is favoured once it finds about this many more columns than another does. The
# others keep at least this share of its weight.
PRIOR_FINDINGS, LEAST_SHARE = 10, 0.1
# Scores this close are a tie, and a tie counts against the column.
TIE = 1e-9


class Scores(NamedTuple):
    """Each column's mean over the rounds, and its shadow's value in every round."""

    real: Floats
    shadow: Floats


class Significance(NamedTuple):
    pvalues: Floats
    qvalues: Floats
    fwer_pvalues: Floats


def rounds_needed(level: float) -> int:
    """With fewer rounds, a lone column cannot be confirmed however strong it is."""
    return math.ceil(1 / level - TIE)


def default_rounds(level: float, n_columns: int) -> int:
    """A narrow table gets more rounds, as each adds few shadows to the pool."""
    return max(
        MIN_ROUNDS, rounds_needed(level), min(MAX_ROUNDS, math.ceil(MIN_SHADOWS / n_columns))
    )


def log_importances(real: Floats, shadow: Floats) -> tuple[Floats, Floats]:
    """Take logarithms of positive importances, whose spread grows with their size."""
    floor = shadow.mean() or real.mean() or 1.0
    return np.log(real + floor), np.log(shadow + floor)


def standardise(real: Floats, shadow: Floats) -> Scores:
    """Measure each column by its own shadow's mean and spread, which cancels any bias toward it.

    A round is left out of its own yardstick, as the real column is never part of it.
    """
    n_rounds = len(shadow)
    if n_rounds < 4:
        return Scores(real.mean(axis=0), shadow)
    means, variances = _other_rounds(shadow)
    typical = variances.mean()
    if typical <= TIE**2 * np.mean(shadow**2):
        return Scores(real.mean(axis=0) - shadow[0], np.zeros_like(shadow))
    variances += VARIANCE_FLOOR * typical
    centres, spreads = means, np.sqrt(variances)
    live = np.ptp(shadow, axis=0) > 0  # a shadow that never varies says nothing about the others
    centres[:, live] = _moderate(means[:, live], spreads[:, live] / math.sqrt(n_rounds - 1))
    # The error of a log deviation, for tails a little heavier than normal.
    error = np.full(1, math.sqrt(0.75 / (n_rounds - 2)))
    spreads[:, live] = np.exp(_moderate(np.log(spreads[:, live]), error))
    return Scores(np.mean((real - centres) / spreads, axis=0), (shadow - centres) / spreads)


def align(statistics: list[Scores]) -> Scores:
    """Stack the statistics on one scale, where about exp(-s) of each one's shadows reach s."""
    reals, shadows = [], []
    for real, shadow in statistics:
        start = np.quantile(shadow, 1 - TAIL)
        excess = np.maximum(shadow - start, 0).mean() / TAIL
        scale = max(excess, shadow.std() / 10) or 1.0
        reals.append((real - start) / scale - math.log(TAIL))
        shadows.append((shadow - start) / scale - math.log(TAIL))
    return Scores(np.array(reals), np.array(shadows))


def strongest(aligned: Scores, handicaps: Floats | None = None) -> Scores:
    """Keep each column's strongest statistic."""
    less = np.zeros((len(aligned.real), 1)) if handicaps is None else handicaps[:, None]
    return Scores(
        np.max(aligned.real - less, axis=0), np.max(aligned.shadow - less[:, None], axis=0)
    )


def learn_handicaps(aligned: Scores) -> Floats:
    """Favour the statistics by which many columns stand out, since each one tried costs power."""
    counts = np.sum(aligned.real > -math.log(TAIL / 5), axis=1)
    by_chance = np.sum(aligned.shadow > -math.log(TAIL / 5), axis=2).max(axis=1)
    shares = (PRIOR_FINDINGS + np.maximum(0, counts - by_chance)) ** 2.0
    return -np.log(np.maximum(shares / shares.max(), LEAST_SHARE))


def significance(aligned: Scores, bounds: Floats | None = None) -> Significance:
    """Rank each column among all the shadows, and among each round's best.

    Strongly correlated columns make the pool far less telling than its size suggests. So no
    q-value is below the best column's family-wise p-value, and a table of pure noise yields a
    selection no more often than the level, however its columns are related. That comparison
    treats all statistics alike, and so learns nothing from the columns.

    `bounds` on the p-values, from elsewhere, take strong columns below that floor.
    """
    even, scores = strongest(aligned), strongest(aligned, learn_handicaps(aligned))
    above = _count_above(scores.real, scores.shadow.ravel())
    pvalues = np.minimum((1 + above + SAFETY * np.sqrt(above)) / (1 + scores.shadow.size), 1)
    round_best = even.shadow.max(axis=1)
    fwer_pvalues = (1 + _count_above(even.real, round_best)) / (1 + len(round_best))
    qvalues = np.maximum(false_discovery_control(pvalues), fwer_pvalues.min())
    if bounds is None:
        return Significance(pvalues, qvalues, fwer_pvalues)
    bounds = np.minimum(1, bounds / BOUND_SHARE)
    return Significance(
        np.minimum(pvalues, bounds),
        np.minimum(qvalues, false_discovery_control(bounds)),
        np.minimum(fwer_pvalues, len(bounds) * bounds),
    )


def is_settled(aligned: Scores, bounds: Floats | None, level: float) -> bool:
    """Whether more rounds could hardly change a decision at this false discovery rate."""
    scores = strongest(aligned)
    clear = scores.real >= scores.shadow.max() + CLEAR_LEAD
    if bounds is not None:
        clear |= false_discovery_control(np.minimum(1, bounds / BOUND_SHARE)) <= level
    found = significance(aligned, bounds)
    # More rounds lower the floor under the q-values, so a miss must not rest on it.
    missed = false_discovery_control(found.pvalues) > CLEAR_MISS * level
    return bool(np.all(np.where(clear, found.qvalues <= level, missed)))


def _other_rounds(shadow: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and variance, leaving out each round in turn."""
    n_rounds = len(shadow)
    deviations = shadow - shadow.mean(axis=0)
    squares = np.sum(deviations**2, axis=0) - deviations**2 * n_rounds / (n_rounds - 1)
    return shadow.mean(axis=0) - deviations / (n_rounds - 1), np.maximum(squares, 0) / (
        n_rounds - 2
    )


def _count_above(real: Floats, null: Floats) -> Indices:
    return len(null) - np.searchsorted(np.sort(null), real - TIE)


def _moderate(estimates: Floats, errors: Floats) -> Floats:
    """Pull each column's noisy estimate toward the common one, as far as they seem alike.

    None moves far, so an odd column keeps its own (Efron and Morris's limited translation).
    """
    common = estimates.mean()
    noise = np.mean(np.square(errors))
    pull = noise / max(estimates.var(), noise)
    return estimates - np.clip(pull * (estimates - common), -MAX_PULL * errors, MAX_PULL * errors)
