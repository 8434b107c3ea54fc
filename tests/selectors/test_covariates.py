"""What matters beyond covariates, groups and time, by the linear and the calibrated methods."""

import numpy as np
import pandas as pd
import pytest
from all_selectors import cheap
from sklearn.linear_model import Lasso
from sklearn.preprocessing import scale

from outshine import BorutaSHAP, InputError, LassoSelector, StabilitySelector

CALIBRATED = ["AdjustedImportanceSelector", "BorutaSHAP", "BorutaSelector"]


def cohort(n_rows=300):
    """Age and batch dwarf "marker"; "wrinkles" and "dye" only follow them."""
    rng = np.random.default_rng(0)
    age, batch = rng.uniform(-2, 2, n_rows), rng.integers(4, size=n_rows)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=["marker", "wrinkles", "dye", "noise"])
    X["wrinkles"] += 2 * age**2
    X["dye"] += 3 * (batch % 2)
    y = 4 * age**2 + 6 * (batch % 2) + X["marker"] + rng.normal(size=n_rows) / 2
    return X.assign(age=age, batch=np.array(list("abcd"))[batch]), y


@pytest.mark.parametrize("name", [*CALIBRATED, "LassoSelector", "ElasticNetSelector"])
def test_finds_only_what_adds_to_curved_covariates(name):
    options = {} if name in CALIBRATED else {"threshold": 0.03}
    X, y = cohort()
    fitted = cheap(name, adjust=["age", "batch"], **options).fit(X, y)
    assert X.columns[fitted.decision_ == "Confirmed"].tolist() == ["marker"]
    assert fitted.get_feature_names_out().tolist() == ["marker", "age", "batch"]
    assert (fitted.selection_.guarantee.kind == "fdr") == (name in CALIBRATED)


def test_covariates_are_outside_the_penalty():
    X, y = cohort()
    X = X.drop(columns="age")
    ours = LassoSelector(adjust=["batch"], random_state=0).fit(X, y)
    values = pd.DataFrame(scale(X.drop(columns="batch").assign(y=y)))
    within = (values - values.groupby(X["batch"]).transform("mean")).to_numpy()
    theirs = Lasso(ours.alpha_, tol=1e-10).fit(within[:, :-1], within[:, -1])
    np.testing.assert_allclose(ours.selection_.evidence["coefficient"][:4], theirs.coef_, atol=1e-3)


@pytest.mark.parametrize("cuts", [[8], [5, 12]])
def test_the_lasso_adjusts_classes_even_where_a_batch_holds_only_one(cuts):
    X, _ = cohort(600)
    risk = 2 * X["age"] ** 2 + 3 * X["marker"] + np.random.default_rng(1).logistic(5, size=600)
    y = np.where(X["batch"] == "b", 0, np.digitize(risk, cuts))
    options = {"cv": 3, "n_alphas": 7, "threshold": 0.5, "random_state": 0}
    assert LassoSelector(**options).fit(X, y).support_[1]
    fitted = LassoSelector(adjust=["age", "batch"], **options).fit(X, y)
    assert X.columns[fitted.decision_ == "Confirmed"].tolist() == ["marker"]


@pytest.mark.parametrize("name", CALIBRATED)
def test_finds_what_acts_within_groups_that_differ_far_more(name):
    rng = np.random.default_rng(1)
    subject = np.arange(240) // 6
    X = pd.DataFrame(2 * rng.normal(size=(40, 5))[subject] + rng.normal(size=(240, 5)))
    y = 9 * rng.normal(size=40)[subject] + X[3] + rng.normal(size=240) / 2
    assert cheap(name).fit(X, y, groups=subject).get_support(indices=True).tolist() == [3]


@pytest.mark.parametrize("name", CALIBRATED)
def test_finds_a_late_effect_beside_a_trend_and_passes_on_what_cannot_be_judged(name):
    rng = np.random.default_rng(0)
    days = np.arange(200.0)
    X = pd.DataFrame(rng.normal(size=(200, 3)), columns=["rain", "drift", "noise"])
    X = X.assign(drift=X["drift"] + days / 50, year=days // 100)
    y = days / 20 + np.roll(X["rain"], 2) + rng.normal(size=200) / 2
    decisions = cheap(name, time=True).fit(X, y).to_frame().query("selected")["decision"]
    assert decisions.to_dict() == {"rain": "Confirmed", "year": "Unproven"}


def test_boruta_shap_lists_candidates_and_keeps_covariates():
    X, y = cohort()
    fitted = BorutaSHAP(classification=False, adjust=["age", "batch"])
    with pytest.warns(UserWarning, match="n_trials"):
        fitted.fit(X[X.columns[::-1]], y, n_trials=4, verbose=False)
    fitted.TentativeRoughFix()
    assert fitted.accepted == ["marker"]
    assert fitted.Subset().columns.tolist() == ["batch", "age", "marker"]
    assert fitted.history_x.columns[:5].tolist() == [*X.columns[3::-1], "Max_Shadow"]
    assert fitted.create_mapping_of_features_to_attribute("tras")["marker"] == "a"


def test_an_inner_selectors_covariates_are_not_ignored():
    with pytest.raises(InputError, match=r"StabilitySelector.*adjust"):
        StabilitySelector(LassoSelector(adjust=["age"])).fit(*cohort())


def test_boruta_shap_takes_several_targets():
    X, _ = cohort(100)
    targets = pd.DataFrame({"first": X["marker"], "second": X["noise"]})
    fitted = BorutaSHAP(classification=False, calibrate=False, n_trials=8).fit(X, targets)
    assert fitted.Subset().columns.tolist() == fitted.accepted == ["marker", "noise"]
    assert fitted.by_target_["second"].hits.argmax() == 3
    with pytest.raises(InputError, match="by_target_"):
        fitted.plot(display=False)
