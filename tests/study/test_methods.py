import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import SelectFromModel, SelectKBest, VarianceThreshold, f_regression
from sklearn.linear_model import LogisticRegression
from study_tables import chain_of, linear

import outshine
from outshine.core.errors import InputError
from outshine.data.problem import pose_problem
from outshine.results.study import Step
from outshine.study.methods import METHODS, parse_settings


@pytest.fixture(scope="module")
def problem():
    X, y = linear(n_columns=5)
    X.insert(0, "flat", 1.0)
    return pose_problem(X.assign(twin=X["x0"] * 2), y)


def parameters(chain, step=-1):
    return chain.links[step].parameters


@pytest.mark.parametrize("name", METHODS)
def test_every_method_runs_on_a_mixed_table_and_finds_the_signal(name):
    X, y = linear(80, 4, effects=(3,), classes=2)
    X = X.assign(colour=np.resize(["red", "blue", None], 80), x3=X["x3"].mask(X.index % 9 == 0))
    selection, steps = chain_of(name).fit(pose_problem(X, y))
    assert "x0" in selection.selected
    assert (selection.method, selection.names) == (name, tuple(X))
    assert steps == (Step(name, 5, len(selection.selected)),)


def test_a_chain_counts_each_step_and_explains_every_column(problem):
    selection, steps = chain_of("variance, correlation,univariate").fit(problem)
    assert [(step.n_in, step.n_out) for step in steps] == [(7, 6), (6, 5), (5, 2)]
    assert set(selection.selected) == {"x0", "x1"}
    assert selection.reasons[0].startswith("Dropped by variance")
    assert selection.reasons[-1].startswith("Dropped by correlation")
    assert selection.guarantee.kind == "fdr"
    alone = chain_of("univariate").fit(problem.take(columns=np.arange(1, 6)))[0]
    expected = np.r_[np.nan, alone.evidence["pvalue"], np.nan]
    np.testing.assert_array_equal(selection.evidence["pvalue"], expected)


def test_a_history_is_spread_over_all_columns(problem):
    history = chain_of("variance,boruta").fit(problem)[0].details["history_by_column"]
    assert np.isnan(history[0]).tolist() == [True] + [False] * 6


@pytest.mark.parametrize(
    ("first", "kind"),
    [
        ("correlation", "fdr"),
        (VarianceThreshold(), "fdr"),
        ("mutual-information", "heuristic"),
        (outshine.CorrelationFilter(strategy="target"), "heuristic"),
        (SelectFromModel(ExtraTreesRegressor(5)), "heuristic"),
    ],
)
def test_a_step_that_saw_the_target_voids_the_error_rate(problem, first, kind):
    guarantee = chain_of([first, "univariate"]).fit(problem)[0].guarantee
    assert guarantee.kind == kind
    assert ("saw the target" in guarantee.note) == (kind == "heuristic")


def test_a_step_that_keeps_nothing_ends_the_chain(problem):
    selection, steps = chain_of("variance,lasso", {"variance.threshold": 99}).fit(problem)
    assert (selection.selected, steps) == ([], (Step("variance", 7, 0),))


def test_scikit_learns_selector_chooses_as_it_does_alone_and_stays_unfitted():
    X, y = linear(effects=(1, 0.2, 0.3, 0.1))
    theirs = SelectKBest(f_regression, k=5)
    selection = chain_of(theirs, {"k": 3}).fit(pose_problem(X, y))[0]
    assert np.array_equal(selection.support, SelectKBest(f_regression, k=3).fit(X, y).get_support())
    assert theirs.k == 5
    assert not hasattr(theirs, "scores_")


def test_the_jobs_seed_reaches_named_methods_and_unseeded_selectors(problem):
    def scores(method, seed):
        return chain_of(method).fit(problem, seed)[0].evidence["importance"].tolist()

    assert scores("shadow", 1) == scores("shadow", 1) != scores("shadow", 2)
    fixed = outshine.ShadowSelector(random_state=5)
    assert scores(fixed, 1) == scores(fixed, 2)


def test_options_reach_each_method_in_its_own_words():
    assert parameters(chain_of("shadow", fwer=0.05))["fwer"] == 0.05
    assert parameters(chain_of("variance,univariate", fdr=0.2))["alpha"] == 0.2
    front = parameters(chain_of("boruta-shap", {"n_trials": 7}, fdr=0.2, importance="gain"))
    assert (front["pvalue"], front["importance_measure"], front["n_trials"]) == (0.2, "gain", 7)
    assert parameters(chain_of("vip,correlation", {"vip": {"threshold": 2}}), 0)["threshold"] == 2
    inner = parameters(chain_of("stability", {"selector": "lasso"}))["selector"]
    assert isinstance(inner, outshine.LassoSelector)


def test_settings_are_read_as_typed():
    typed = ["a.k=5", "b = 0.5", "c=spearman", "d=false", "e=None", "f=a=b"]
    expected = {"a.k": 5, "b": 0.5, "c": "spearman", "d": False, "e": None, "f": "a=b"}
    assert parse_settings(typed) == expected
    with pytest.raises(InputError, match="looks like"):
        parse_settings(["threshold"])


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("borta", {}, "Did you mean 'boruta'"),
        ([], {}, "at least one method"),
        (SelectKBest, {}, "a selector with fit"),
        ("lasso", {"fdr": 0.1}, "no effect on 'lasso'"),
        ("boruta", {"fwer": 0.1}, "no effect"),
        ("boruta", {"fdr": 0.1, "parameters": {"calibrate": False}}, "no effect"),
        ("vip", {"importance": "shap"}, "no effect"),
        ("shadow", {"fdr": 0.1, "fwer": 0.1}, "not both"),
        ("shadow", {"fdr": 5}, "fdr must be"),
        ("shadow", {"fdr": 0.1, "parameters": {"fdr": 0.2}}, "twice"),
        ("shadow", {"parameters": {"vip.threshold": 1}}, "not among the methods"),
        ("shadow", {"parameters": {"depth": 1}}, "no parameter 'depth'"),
        ("shadow", {"parameters": {"task": "regression"}}, "--task"),
        ("boruta-shap", {"parameters": {"classification": False}}, "--task"),
        ("variance,vip", {"parameters": {"threshold": 1}}, "Say which"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused(method, options, message):
    with pytest.raises(InputError, match=message):
        chain_of(method, **options)


def test_a_selector_set_up_for_the_other_task_is_refused(problem):
    with pytest.raises(InputError, match="set up for classification"):
        chain_of(outshine.RFESelector(LogisticRegression())).fit(problem)
