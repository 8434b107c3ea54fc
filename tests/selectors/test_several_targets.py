import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, false_discovery_control

from outshine import InputError, RFESelector, ShadowSelector, UnivariateFDRSelector
from outshine.results.drivers import Driver, Drivers
from outshine.results.guarantee import Guarantee
from outshine.selectors.several_targets import merge_drivers


def assays(seed=0, effect=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(160, 8))).add_prefix("x")
    Y = effect * X.iloc[:, :3].set_axis(["a", "b", "c"], axis=1) + rng.normal(size=(160, 3))
    Y["c"] = np.where(Y["c"] > 0, "up", "down")
    return X, Y.mask(rng.random(Y.shape) < 0.25)


def test_each_target_is_fitted_on_its_own_rows_and_the_union_follows_simes():
    X, Y = assays()
    fitted = UnivariateFDRSelector(random_state=0).fit(X, Y)
    alone = [
        UnivariateFDRSelector(random_state=0).fit(X[y.notna()], y.dropna()) for _, y in Y.items()
    ]
    for ours, theirs in zip(fitted.by_target_.values(), alone, strict=True):
        np.testing.assert_allclose(ours.pvalues_, theirs.pvalues_)
    # Simes's p-value is the smallest of Benjamini and Hochberg's adjusted ones.
    combined = false_discovery_control([each.pvalues_ for each in alone], axis=0).min(axis=0)
    np.testing.assert_allclose(fitted.pvalues_, combined)
    assert set(fitted.get_feature_names_out()) == {"x0", "x1", "x2"}
    assert [each.task_ for each in fitted.by_target_.values()][1:] == [
        "regression",
        "classification",
    ]
    assert not hasattr(fitted.fit(X, X["x0"]), "by_target_")


def test_the_rate_holds_over_the_union_where_each_target_alone_would_break_it():
    n_tables, alarms, by_any = 120, 0, 0
    for rng in np.random.default_rng(0).spawn(n_tables):
        fitted = UnivariateFDRSelector(0.1).fit(rng.normal(size=(40, 5)), rng.normal(size=(40, 4)))
        alarms += fitted.support_.any()
        by_any += any(each.support_.any() for each in fitted.by_target_.values())
    assert alarms <= binom.ppf(0.99, n_tables, 0.1) < by_any


def test_a_method_that_keeps_a_count_refuses_several_targets():
    with pytest.raises(InputError, match="y must be one column"):
        RFESelector().fit(*assays())


def test_covariates_stay_in_transform_but_are_not_selected():
    X, Y = assays()
    for y in (X["x0"] + X["x1"], Y[["a", "b"]]):
        fitted = ShadowSelector(0.05, adjust=["x0"], n_trees=30, random_state=0).fit(X, y)
        assert fitted.selection_.selected == ["x1"]
        np.testing.assert_array_equal(fitted.transform(X), X[["x0", "x1"]])
        assert np.isnan(fitted.pvalues_).tolist() == [True] + [False] * 7


def test_sets_that_overlap_merge_and_keep_the_strongest_lead():
    def found(*sets):
        drivers = (Driver(tuple(names), (0.5,) * len(names), p, size) for names, p, size in sets)
        return Drivers(tuple(drivers), Guarantee("fdr", 0.1))

    merged = merge_drivers(
        [found(("ab", 1.0, 0.5), ("cd", 1.0, 0.4), ("z", 0.95, 0.1)), found(("bc", 1.0, 0.3))]
    )
    assert merged.names == [list("abcd"), ["z"]]
    assert merged.guarantee.kind == "fdr"
    diluted = merge_drivers([found(("a", 1.0, 0.5), (name, 0.8, 0.1)) for name in "xyz"])
    assert diluted.guarantee.kind == "heuristic"
