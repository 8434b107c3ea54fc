"""How much more a term's slope varies than shuffles suppose, where its rows still go together.

This ratio is Kish's design effect. A term's chi-squared is divided by it.
"""

import numpy as np
from scipy import fft, sparse

from outshine.core.arrays import Floats, Indices
from outshine.nulls.projection import without_gaps
from outshine.nulls.views import View


def measure_design_effects(view: View, values: Floats) -> Floats:
    """Return `[term, 3]`: the ratio in time, the ratio in groups, and the latter's degrees."""
    measured = np.ones((values.shape[1], 3))
    if view.steps is None and not view.is_within:
        return measured
    responses = view.target.working_response()
    y = view.last_fit.centre(responses[:, [responses.var(axis=0).argmax()]])[:, 0]
    x = without_gaps(values) * view.last_fit.counted[:, None]
    if view.steps is not None:
        by_step = totals_by(view.steps)
        measured[:, 0] = _in_time(by_step @ x, by_step @ (view.weights * y))
    if view.is_within:
        measured[:, 1], measured[:, 2] = _in_groups(view, x, y)
    return measured


def settle_design_effects(measured: Floats) -> Floats:
    """Return one ratio for each term, of at least 1.

    Few groups give a noisy ratio, so it is pulled toward the common one as far as its noise allows.
    """
    in_time, ratios, degrees = measured[:, 0], measured[:, 1], measured[:, 2] + 1e-9
    common = np.average(ratios, weights=degrees)
    noise = 2 * max(common, 1) ** 2 / degrees
    spread = max(0, np.average((ratios - common) ** 2 - noise, weights=degrees**2))
    in_groups = common + (ratios - common) * spread / (spread + noise)
    return np.maximum(1, np.maximum(in_time, in_groups))


def totals_by(labels: Indices) -> sparse.csr_array:
    """The matrix that sums the rows of each label."""
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def _in_time(x: Floats, y: Floats) -> Floats:
    """Bartlett's formula, as the overlap of two spectra.

    It catches the slow waves and the cycles that the nuisance has left in both series.
    """
    length = fft.next_fast_len(len(y), real=True)
    ours, theirs = (np.abs(fft.rfft(series, length, axis=0)[1:]) ** 2 for series in (x, y))
    return len(theirs) * (theirs @ ours) / (theirs.sum() * ours.sum(axis=0) + 1e-300)


def _in_groups(view: View, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A cluster-robust variance over the variance under shuffles within groups.

    It catches replicates within a group, and groups that each follow a course of their own.
    """
    assert view.strata is not None
    weights, by_group = view.weights, totals_by(view.strata)
    slopes = (weights * y) @ x / (weights @ x**2 + 1e-300)
    errors = weights[:, None] * (y[:, None] - x * slopes)
    n_free = np.maximum(1, by_group @ (1.0 * view.last_fit.counted) - 1)[:, None]
    expected = (by_group @ x**2) * (by_group @ errors**2) / n_free
    total = expected.sum(axis=0) + 1e-300
    concentration = np.sum((expected / total) ** 2, axis=0)
    observed = np.sum((by_group @ (x * errors)) ** 2, axis=0)
    # Fitting the slope has used up one group.
    degrees = np.divide(1, concentration, out=np.ones(len(total)), where=concentration > 0) - 1
    return observed / total / np.maximum(1 - concentration, 0.1), np.maximum(degrees, 0)
