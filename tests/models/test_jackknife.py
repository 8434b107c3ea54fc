import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine.models.jackknife import scores_without
from outshine.models.metrics import R2, ROC_AUC, Forecast


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@settings(max_examples=150)
@given(st.integers(0, 9999), st.sampled_from([3, 6, 60]), st.sampled_from([1e-200, 1, 1e200]))
def test_one_pass_equals_scoring_the_rest_block_by_block(n_classes, seed, n_rows, size):
    """Few rows leave a rest that is constant, or lacks a class. Rounding makes ties."""
    rng = np.random.default_rng(seed)
    weights, blocks = size * rng.lognormal(size=n_rows), 3 * rng.integers(0, 7, n_rows)
    if n_classes:
        truth, lifts = rng.integers(0, n_classes, n_rows), rng.random((n_rows, n_classes)).round(1)
        metric, forecast = ROC_AUC, Forecast(1.0 * truth, weights, 1.0 * truth, lifts=lifts)
    else:
        truth = 1000 + rng.normal(size=n_rows).round()
        metric, forecast = R2, Forecast(size * truth, weights, size * rng.normal(truth))
    rests = [blocks != block for block in np.unique(blocks)]
    expected = [metric.score(forecast.take(rest)) if rest.any() else np.nan for rest in rests]
    np.testing.assert_allclose(scores_without(metric, forecast, blocks), expected, 1e-7, 1e-9)
