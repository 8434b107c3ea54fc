"""Times to an event, for the selectors that take them and those that must refuse."""

import numpy as np
import pandas as pd
import pytest
from all_selectors import cheap
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from scipy.optimize import approx_fprime

from outshine import CorrelationFilter, ElasticNetSelector, InputError, LassoSelector
from outshine.data.target import Survival
from outshine.stats.likelihoods import Cox, breslow


def trial(n_rows=300, seed=0):
    """ "harm" and "help" act on the hazard; "dropout" only shortens the follow-up. Times tie."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=["harm", "help", "dropout", "a", "b"])
    death = rng.exponential(np.exp(X["help"] - X["harm"]))
    end = rng.exponential(np.exp(-X["dropout"]))
    y = np.empty(n_rows, dtype=[("died", bool), ("months", float)])
    y["died"], y["months"] = death <= end, np.ceil(20 * np.minimum(death, end))
    return X, y


def fitted_by_lifelines(X, y, weights, **options):
    frame = X.assign(died=y["died"], months=y["months"], weight=weights)
    return CoxPHFitter(**options).fit(frame, "months", "died", weights_col="weight")


@pytest.mark.filterwarnings("ignore::lifelines.exceptions.StatisticalWarning")
def test_the_partial_likelihood_is_that_of_lifelines():
    X, y = trial()
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    theirs = fitted_by_lifelines(X, y, weights)
    scores = (X @ theirs.params_).to_numpy()[:, None]
    loss, gradient = Cox(y["months"], y["died"], weights)(scores)
    assert loss == pytest.approx(-theirs.log_likelihood_)
    np.testing.assert_allclose(X.T @ gradient, 0, atol=1e-2)


@given(st.integers(0, 1000), st.integers(1, 12), st.floats(0, 1))
def test_the_gradient_is_the_slope_of_the_loss(seed, n_times, share_of_events):
    rng = np.random.default_rng(seed)
    times, events = rng.integers(n_times, size=12), rng.random(12) < share_of_events
    cox, scores = Cox(times, events, rng.uniform(0.1, 2, 12)), rng.normal(size=12)
    slopes = approx_fprime(scores, lambda point: cox(point[:, None])[0])
    np.testing.assert_allclose(cox(scores[:, None])[1][:, 0], slopes, atol=1e-5)


@given(st.integers(0, 1000), st.integers(1, 12))
def test_breslow_shares_each_event_among_the_rows_at_risk(seed, n_times):
    rng = np.random.default_rng(seed)
    times, events = 1.0 * rng.integers(n_times, size=12), rng.random(12) < 0.6
    weights, log_risks = rng.uniform(0.1, 2, 12), rng.normal(size=12)
    at_risk = (times >= times[:, None]) * np.exp(log_risks)
    shares = at_risk / (at_risk @ weights)[:, None]
    expected, likelihood = breslow(Survival("time", times, events=events), weights, log_risks)
    np.testing.assert_allclose(expected, (weights * events) @ shares)
    assert likelihood == pytest.approx((weights * events) @ np.log(np.diag(shares)))


@pytest.mark.parametrize("kind", [LassoSelector, ElasticNetSelector])
@pytest.mark.filterwarnings("ignore::lifelines.exceptions.StatisticalWarning")
def test_the_path_matches_lifelines_with_ties_weights_and_a_covariate(kind):
    X, y = trial()
    X["treated"] = 1.0 * (X["harm"] + X["a"] > 0)
    weights = np.tile([0.5, 1.5], 150)
    ours = kind(cv=3, n_alphas=10, adjust=["treated"], random_state=0).fit(X, y, 1000 * weights)
    centred = X - np.average(X, axis=0, weights=weights)
    X = centred / np.sqrt(np.average(centred**2, axis=0, weights=weights))
    # lifelines standardises again, without the weights, and penalises on that scale.
    l1_ratio, spread = getattr(ours, "l1_ratio", 1), X.std().to_numpy()
    penalties = ours.alpha_ / spread * (X.columns != "treated")
    theirs = fitted_by_lifelines(X, y, weights, penalizer=penalties, l1_ratio=l1_ratio).params_
    found = ours.to_frame()["coefficient"].drop("treated")
    np.testing.assert_allclose(found, theirs[found.index], atol=5e-3)
    assert found["harm"] > 0.5 > -0.5 > found["help"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("BorutaSelector", {}),
        ("RFESelector", {"n_features_to_select": 2}),
        ("LassoSelector", {"threshold": 0.2}),
        ("ElasticNetSelector", {"threshold": 0.2}),
    ],
)
def test_finds_what_acts_on_the_hazard_and_not_on_the_follow_up(name, options):
    fitted = cheap(name, **options).fit(*trial(400))
    assert (fitted.task_, set(fitted.selection_.selected)) == ("survival", {"harm", "help"})


def test_the_lasso_takes_folds_without_events():
    X, y = trial(60)
    y["died"][np.flatnonzero(y["died"])[3:]] = False
    assert np.isfinite(LassoSelector(cv=5, n_alphas=4, random_state=0).fit(X, y).coef_).all()


@pytest.mark.parametrize(
    "selector",
    [
        *map(cheap, ["AdjustedImportanceSelector", "BorutaSHAP", "MRMRSelector", "VIPSelector"]),
        *map(cheap, ["MutualInformationSelector", "StabilitySelector"]),
        CorrelationFilter(strategy="target"),
    ],
    ids=lambda selector: type(selector).__name__,
)
def test_the_others_refuse_by_name(selector):
    with pytest.raises(InputError, match=f"{type(selector).__name__}.* survival"):
        selector.fit(*trial(40))
