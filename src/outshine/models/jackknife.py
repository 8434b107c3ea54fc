"""A score without each block of rows in turn. For R² and AUC, all come from one pass."""

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.models.metrics import R2, ROC_AUC, Forecast, Metric


def scores_without(metric: Metric, forecast: Forecast, blocks: Indices) -> Floats:
    """One score for each distinct value in `blocks`, in their order; NaN where there is none."""
    labels, blocks = np.unique(blocks, return_inverse=True)
    if len(labels) < 2:
        return np.full(len(labels), np.nan)
    others = 1 - np.eye(len(labels))  # adding these up loses no digits, as subtracting one would
    with np.errstate(all="ignore"):
        if metric is R2:
            return _r_squared(forecast, blocks, others)
        if metric is ROC_AUC and forecast.lifts is not None:
            return _roc_auc(forecast, forecast.lifts, blocks, others)
    return np.array([metric.score(forecast.take(blocks != k)) for k in range(len(labels))])


def _r_squared(forecast: Forecast, blocks: Indices, others: Floats) -> Floats:
    unit = max(np.abs(forecast.truth).max(), np.abs(forecast.predicted).max())
    truth, weights = forecast.truth / unit, forecast.weights / forecast.weights.max()
    sizes = np.bincount(blocks, weights)
    means = np.bincount(blocks, weights * truth) / sizes
    between = (means - (others @ (sizes * means) / (others @ sizes))[:, None]) ** 2 * others
    within = np.bincount(blocks, weights * (truth - means[blocks]) ** 2)
    error = others @ np.bincount(blocks, weights * (truth - forecast.predicted / unit) ** 2)
    variance = np.maximum(others @ within + between @ sizes, np.maximum(error * 1e-100, 1e-300))
    # The rest is constant if it all equals one row of it: the first, or one of another block.
    first, second = forecast.truth[0], forecast.truth[np.argmax(blocks != blocks[0])]
    varies = others @ np.bincount(blocks, forecast.truth != first) > 0
    varies[blocks[0]] = np.any(forecast.truth[blocks != blocks[0]] != second)
    return np.where(varies, 1 - error / variance, np.nan)


def _roc_auc(forecast: Forecast, lifts: Floats, blocks: Indices, others: Floats) -> Floats:
    judged = [1] if lifts.shape[1] == 2 else np.unique(forecast.truth).astype(np.intp)
    weights = forecast.weights / forecast.weights.max()
    areas = np.array(
        [_areas(lifts[:, k], forecast.truth == k, weights, blocks, others) for k in judged]
    )
    return np.nansum(areas, axis=0) / np.sum(~np.isnan(areas), axis=0)


def _areas(
    scores: Floats, is_member: Mask, weights: Floats, blocks: Indices, others: Floats
) -> Floats:
    """Take away the rightly ordered pairs that have a row in the block."""
    members, rest = weights * is_member, weights * ~is_member
    levels, rest_by_block = np.unique(scores, return_inverse=True)[1], np.bincount(blocks, rest)
    as_member = np.bincount(blocks, members * _below(levels, rest))
    as_rest = np.bincount(blocks, rest * (members.sum() - _below(levels, members)))
    in_blocks = np.unique(blocks * len(levels) + levels, return_inverse=True)[1]
    earlier = (np.cumsum(rest_by_block) - rest_by_block)[blocks]
    as_both = np.bincount(blocks, members * (_below(in_blocks, rest) - earlier))
    pairs = (others @ np.bincount(blocks, members)) * (others @ rest_by_block)
    areas = np.clip((others @ as_member - as_rest + as_both) / pairs, 0, 1)
    return np.where(pairs > 0, areas, np.nan)


def _below(levels: Indices, weights: Floats) -> Floats:
    """For each row, the weight on lower levels and half of that on its own."""
    totals = np.bincount(levels, weights)
    return (np.cumsum(totals) - totals / 2)[levels].astype(np.float64)
