"""How much more a term's slope varies than shuffles suppose, where rows still come in clusters.

This is the ratio of a cluster-robust variance to the variance under shuffles (Kish's design
effect). It catches replicates within a group, and what a series' past has left in it.
"""

import numpy as np
from scipy import sparse

from outshine.core.arrays import Floats, Indices
from outshine.nulls.projection import without_gaps
from outshine.nulls.views import View


def measure_design_effects(view: View, values: Floats) -> Floats:
    """Return `[2, term]`: each ratio, and the number of clusters that it rests on."""
    if view.clusters is None:
        return np.ones((2, values.shape[1]))
    responses, weights = view.target.working_response(), view.weights
    y = responses[:, responses.var(axis=0).argmax()]
    y = (view.refit or view.projection).centre(y[:, None])[:, 0]
    x = without_gaps(values) * view.counted[:, None]
    slopes = (weights * y) @ x / (weights @ x**2 + 1e-300)
    errors = weights[:, None] * (y[:, None] - x * slopes)
    by_cluster = totals_by(view.clusters)
    if view.strata is view.clusters:
        variances = by_cluster @ errors**2 / np.maximum(1, by_cluster @ view.counted - 1)[:, None]
    else:
        variances = np.sum(errors**2, axis=0) / view.counted.sum()
    expected = (by_cluster @ x**2) * variances
    total = expected.sum(axis=0) + 1e-300
    shares = np.sum((expected / total) ** 2, axis=0)
    # Fitting the slope uses up one cluster.
    ratios = np.sum((by_cluster @ (x * errors)) ** 2, axis=0) / total / np.maximum(1 - shares, 0.1)
    return np.array([ratios, np.where(shares > 0, 1 / (shares + 1e-300) - 1, 0)])


def settle_design_effects(measured: Floats) -> Floats:
    """Pull each ratio toward the common one, as far as its noise allows. None is below 1."""
    ratios, counts = measured[0], measured[1] + 1e-9
    common = np.average(ratios, weights=counts)
    noise = 2 * max(common, 1) ** 2 / counts
    spread = max(0, np.average((ratios - common) ** 2 - noise, weights=counts**2))
    return np.maximum(1, common + (ratios - common) * spread / (spread + noise))


def totals_by(labels: Indices) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
