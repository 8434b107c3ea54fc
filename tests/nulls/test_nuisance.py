import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from outshine.data.dependence import RowDependence
from outshine.data.problem import pose_problem
from outshine.data.target import Classes, Survival
from outshine.nulls.nuisance import Nuisance, covariate_basis, nuisance_basis, recent_past
from outshine.nulls.projection import Projection
from outshine.nulls.residuals import cox_log_risks, independent_classes
from outshine.nulls.shuffles import Shuffler


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 2**32))
def test_a_projection_leaves_the_residuals_of_weighted_least_squares(seed):
    rng = np.random.default_rng(seed)
    terms, values = rng.normal(size=(40, 3)), rng.normal(size=(40, 2))
    weights, labels = rng.uniform(0.1, 5, 40), np.arange(40) % 4
    design, root = np.hstack([terms, np.eye(4)[labels]]), np.sqrt(weights)[:, None]
    expected = values - design @ np.linalg.lstsq(design * root, values * root)[0]
    projection = Projection.of(np.hstack([terms, terms[:, :1]]), weights, [labels])
    np.testing.assert_allclose(projection.residuals(values), expected, atol=1e-9)
    assert projection.n_free == 33


def test_the_covariates_basis_is_orthonormal_and_holds_curves_levels_and_products():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=400), "age": rng.uniform(20, 80, 400)})
    X["site"] = rng.choice(list("abc"), 400)
    assert covariate_basis(pose_problem(X, X.x)) is nuisance_basis(pose_problem(X, X.x)) is None
    basis = covariate_basis(pose_problem(X, X.x, adjust=["age", "site"]))
    np.testing.assert_allclose(basis.T @ basis / 400, np.eye(basis.shape[1]), atol=1e-8)
    effect = (np.sin(X.age / 12) + (X.site == "b") * X.age / 50).to_numpy()
    effect = effect - effect.mean()
    assert np.var(effect - basis @ (basis.T @ effect) / 400) < 1e-3 * effect.var()


def test_a_sharp_cycle_is_found_by_its_whole_length():
    rng, steps = np.random.default_rng(0), np.arange(500)
    y = 4 * (steps % 11 == 3) + rng.normal(size=500)
    assert Nuisance.of(pose_problem(rng.normal(size=(500, 2)), y, time=True)).periods == (11,)


def test_the_recent_past_stays_within_a_panels_groups():
    rows = np.random.default_rng(0).permutation(60)
    shop, week = rows % 2, rows // 2
    X = pd.DataFrame({"week": week, "x": 100.0 * shop + week})
    problem = pose_problem(X, np.sin(rows), groups=shop, time="week")
    one, two = recent_past(problem, X[["x"]].to_numpy(), 2)
    np.testing.assert_array_equal(one[:, 0], np.where(week > 0, X.x - 1, np.nan))
    np.testing.assert_array_equal(two[week > 1, 0], X.x[week > 1] - 2)


def test_relabelled_classes_forget_the_covariate_and_keep_most_labels():
    rng = np.random.default_rng(0)
    age = rng.normal(size=(3000, 1))
    codes = np.argmax(age * [1, 0, -1] + rng.gumbel(size=(3000, 3)), axis=1)
    target = Classes("y", 1.0 * codes, classes=tuple("abc"))
    free = independent_classes(target, np.ones(3000), age, rng).codes
    assert chi2_contingency(pd.crosstab(codes, age[:, 0] > 0)).pvalue < 1e-50
    assert chi2_contingency(pd.crosstab(free, age[:, 0] > 0)).pvalue > 0.05
    assert np.mean(free == codes) > 0.7


def test_the_cox_model_is_that_of_lifelines():
    lifelines = pytest.importorskip("lifelines")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    time, events = rng.exponential(size=300) * np.exp(-X[:, 0]), rng.random(300) < 0.7
    frame = pd.DataFrame(X).assign(time=time, event=events)
    theirs = lifelines.CoxPHFitter().fit(frame, "time", "event").predict_log_partial_hazard(frame)
    ours = cox_log_risks(Survival("time", time, events=events), np.ones(300), X)
    np.testing.assert_allclose(ours, theirs, atol=0.01)


def test_a_shuffle_within_strata_moves_no_value_out_of_its_stratum():
    rng = np.random.default_rng(0)
    strata = rng.integers(5, size=100)
    rows = Shuffler(RowDependence(), np.ones(1, bool), strata).draw(100, rng).within
    np.testing.assert_array_equal(strata[rows], strata)
    assert len(set(rows)) == 100 > 4 * np.sum(rows == np.arange(100))
