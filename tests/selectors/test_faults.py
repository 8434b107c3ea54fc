"""The ways in which selectors go wrong, each on its small input, for every selector."""

import os
import pickle
import random
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from all_selectors import NAMES, cheap, cheapest
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.stats import binom, entropy
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import has_fit_parameter
from xgboost import XGBClassifier

from outshine import (
    BorutaSelector,
    CorrelationFilter,
    InputError,
    LassoSelector,
    MutualInformationSelector,
    RFESelector,
    VarianceFilter,
)
from outshine.data.problem import pose_problem

FILTERS = ["VarianceFilter", "CorrelationFilter"]
SUPERVISED = [name for name in NAMES if name not in FILTERS]
WRAPPERS = [name for name in NAMES if "importance" in cheap(name).get_params()]
NEED_FINITE = {
    "CorrelationFilter",
    "ElasticNetSelector",
    "IntervalSelector",
    "LassoSelector",
    "StabilitySelector",
    "UnivariateFDRSelector",
    "VIPSelector",
}
CLAIM_A_RATE = [
    "AdjustedImportanceSelector",
    "BorutaSHAP",
    "BorutaSelector",
    "ShadowSelector",
    "UnivariateFDRSelector",
]

every = pytest.mark.parametrize("name", NAMES)
supervised = pytest.mark.parametrize("name", SUPERVISED)


def table(n_rows=100, seed=0):
    """Only "b" matters."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    return X, 5 * X["b"] + rng.normal(size=n_rows)


def evidence(selector):
    return next(iter(selector.selection_.evidence.values()))


def as_classifier(selector):
    settings = {"classification": True} if "classification" in selector.get_params() else {}
    return selector.set_params(**settings)


@supervised
def test_rows_out_of_step(name):
    X, y = table()
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\]"):
        cheap(name).fit(X, y[::-1])


@every
def test_columns_out_of_step(name):
    X, y = table()
    fitted = cheapest(name).fit(X, y)
    for other in (X.iloc[:, ::-1], X.iloc[:, 1:], pl.from_pandas(X.iloc[:, ::-1])):
        with pytest.raises(ValueError, match="feature names should match"):
            fitted.transform(other)


def test_false_variance():
    X = np.column_stack([np.full(10, 0.1), np.arange(10) * 1e-9])
    fitted = VarianceFilter().fit(X)
    assert fitted.variances_.tolist() == [0, pytest.approx(X[:, 1].var(), abs=0, rel=1e-9)]
    assert CorrelationFilter().fit(X).constant_.tolist() == [True, False]


@every
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_huge_value(name):
    X, y = table()
    X.loc[7, "c"] = 1e300
    fitted = cheapest(name).fit(X, y)
    assert fitted.support_[1]
    assert name in FILTERS or fitted.selection_.selected[0] == "b"


@pytest.mark.parametrize("name", [n for n in NAMES if has_fit_parameter(cheap(n), "sample_weight")])
def test_weights_are_relative(name):
    weights = np.tile([1.0, 4.0], 50)
    plain, *scaled = (cheapest(name).fit(*table(), unit * weights) for unit in (1, 1e-300, 3e300))
    for fitted in scaled:
        np.testing.assert_allclose(evidence(fitted), evidence(plain))


def test_weights_are_relative_for_a_penalised_estimator_too():
    X, y = table()
    plain, tiny = (
        cheapest("BorutaSelector").set_params(estimator=Ridge()).fit(X, y, np.full(100, weight))
        for weight in (1, 1e-6)
    )
    np.testing.assert_allclose(evidence(tiny), evidence(plain))


def test_a_polars_date_beside_a_number():
    X = pd.DataFrame({"dose": [1.0, 2.0], "day": pd.date_range("2020", periods=2)})
    assert VarianceFilter().fit_transform(pl.from_pandas(X)).tolist() == X.to_numpy().tolist()


@pytest.mark.parametrize("strategy", ["target", "order", "redundancy"])
def test_huge_twins(strategy):
    X, y = table()
    X.loc[7, "c"] = 1e300
    fitted = CorrelationFilter(strategy=strategy).fit(X.assign(twin=X["c"]), y)
    assert fitted.representatives_ in ({"twin": "c"}, {"c": "twin"})


@every
def test_infinity(name):
    X, y = table()
    X.loc[X["b"].idxmax(), "b"] = np.inf
    if name in NEED_FINITE:
        with pytest.raises(InputError, match="'b' holds infinity"):
            cheapest(name).fit(X, y)
    else:
        assert cheapest(name).fit(X, y).support_[1]


@every
def test_a_gap_in_a_column(name):
    X, y = table()
    X.loc[3, "b"] = np.nan
    kept = cheapest(name).set_output(transform="pandas").fit_transform(X, y)
    pd.testing.assert_series_equal(kept["b"], X["b"])


@supervised
def test_gaps_in_the_target(name):
    X, y = table()
    with pytest.raises(InputError, match="34 of 100 rows"):
        cheap(name).fit(X, y.where(y.index % 3 > 0))


def with_colour(dtype):
    X, y = table(99)
    colour = pd.Series(["red", "blue", None] * 33, dtype=object).astype(dtype)
    return X.assign(colour=colour), y / 5 + np.tile([9, 0, -9], 33)


@every
def test_text_is_one_column(name):
    support = cheapest(name).fit(*with_colour(object)).support_
    assert (support.shape, support[4]) == ((5,), True)


@pytest.mark.parametrize("name", ["CorrelationFilter", "LassoSelector", "ShadowSelector"])
@pytest.mark.parametrize("dtype", ["string", "category"])
def test_the_dtype_of_text_changes_nothing(name, dtype):
    frames = [cheapest(name).fit(*with_colour(each)).to_frame() for each in (object, dtype)]
    pd.testing.assert_frame_equal(*frames)


@supervised
def test_many_levels_are_no_advantage(name):
    rng, n_each = np.random.default_rng(0), 15
    labels = np.array([f"level {k}" for k in range(60)])
    X = pd.DataFrame({j: rng.choice(labels[: 60 if j < n_each else 2], 120) for j in range(30)})
    X["dose"] = rng.normal(size=120)
    support = cheap(name).fit(X, X["dose"] + rng.normal(size=120)).support_
    n_many, n_kept = support[:n_each].sum(), support[: 2 * n_each].sum()
    assert n_many <= binom.ppf(0.99, n_kept, 0.5)


@supervised
def test_integer_targets(name):
    X, y = table()
    classes = np.digitize(y, [-2, 2])
    lonely = np.where(np.arange(100) == 0, 3, classes)
    prices = cheapest(name).fit(X, (1000 * y).astype(int))
    assert (prices.task_, prices.support_[1]) == ("regression", True)
    for target in (classes, lonely):
        fitted = as_classifier(cheapest(name)).fit(X, target)
        assert (fitted.task_, fitted.support_[1]) == ("classification", True)


@every
def test_integer_and_sparse_input(name):
    X, y = table()
    counts = np.maximum(0, 2 * X.to_numpy()).astype(int)
    floats = cheapest(name).fit(counts.astype(float), y)
    np.testing.assert_array_equal(evidence(cheapest(name).fit(counts, y)), evidence(floats))
    from_sparse = cheapest(name).fit(sparse.csr_array(counts), y)
    np.testing.assert_allclose(evidence(from_sparse), evidence(floats), atol=1e-9)
    assert from_sparse.support_.tolist() == floats.support_.tolist()
    assert sparse.issparse(from_sparse.transform(sparse.csr_array(counts)))


@pytest.mark.parametrize("name", [*FILTERS, "MutualInformationSelector", "UnivariateFDRSelector"])
def test_filters_keep_bits_sparse(name):
    rng = np.random.default_rng(0)
    bits = sparse.random_array((50_000, 1000), density=0.002, random_state=rng).tocsr().astype(bool)
    y = 2 * bits[:, [3]].toarray().ravel() + rng.normal(size=50_000)
    selector, problem = cheap(name), pose_problem(bits, y, structured=False)
    tracemalloc.start()
    selector.fit_problem(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert selector.support_[3]
    assert peak < 0.2 * 8 * 50_000 * 1000


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_mutual_information_of_odd_columns(container):
    rng = np.random.default_rng(0)
    y = np.arange(200) % 10 == 0
    piled = np.where(y, rng.exponential(size=200), 0)
    bits = np.column_stack([np.ones(200), y, rng.random(200) < 0.1])
    top = entropy([0.1, 0.9])
    scores = MutualInformationSelector().fit(container(bits), y).scores_
    np.testing.assert_allclose(scores, [0, top, 0], atol=0.01)
    assert scores[0] == 0
    X = container(np.column_stack([piled, np.arange(200.0) + 1000 * y]))
    scores = MutualInformationSelector().fit(X, y).scores_
    assert (scores > 0.5 * top).all()
    assert (scores <= top + 1e-12).all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(8, n_jobs=1),
        LGBMClassifier(n_estimators=8, n_jobs=1, verbose=-1),
        XGBClassifier(n_estimators=8, n_jobs=1),
    ],
    ids=["forest", "lightgbm", "xgboost"],
)
def test_shap_follows_the_signal(model, n_classes):
    X, _ = table()
    for column in "bd":
        selector = RFESelector(model, n_features_to_select=1, step=3, importance="shap")
        selector.fit(X, pd.qcut(X[column], n_classes, labels=False))
        assert selector.selection_.selected == [column]


def test_rfe_around_pls_follows_the_signal():
    X, _ = table()
    for column in "bd":
        selector = RFESelector(PLSRegression(1), n_features_to_select=1).fit(X, X[column])
        assert selector.selection_.selected == [column]


@every
def test_names(name):
    X, y = table()
    for labels in ([3, 2, 1, 0], ["x", "shadow_x", "Max_Shadow", 7]):
        fitted = cheapest(name).fit(X.set_axis(labels, axis=1), y)
        assert str(labels[1]) in fitted.get_feature_names_out()
    with pytest.raises(InputError, match="'a'"):
        cheap(name).fit(X.set_axis(list("abac"), axis=1), y)


@every
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_all_constant_and_one_column(name):
    X, y = table()
    nothing = cheap(name).fit(X * 0, y)
    assert not nothing.support_.any()
    assert cheap(name).fit(X[["b"]], y).support_.tolist() == [True]


@pytest.mark.parametrize("name", CLAIM_A_RATE)
def test_pure_noise_and_all_relevant(name):
    X, _ = table(200)
    noise = cheap(name).fit(X, table(200, seed=1)[1])
    assert not noise.support_.any()
    assert "Confirmed" not in noise.decision_
    assert cheap(name).fit(X, X.sum(axis=1)).support_.all()


def mostly_constant():
    X, y = table()
    return X[["a", "b"]].assign(zero=0, tenth=0.1, empty=np.nan, word="same"), y


@every
def test_constants_are_never_kept_and_say_so(name):
    fitted = cheapest(name).fit(*mostly_constant())
    assert fitted.support_[1]
    assert not fitted.support_[2:].any()
    assert all(reason.startswith("Constant") for reason in fitted.selection_.reasons[2:])


@pytest.mark.parametrize("name", ["MutualInformationSelector", "RFESelector", "ShadowSelector"])
def test_one_value_with_telling_gaps_is_no_constant(name):
    X, y = table(300)
    X["b"] = np.where(np.arange(300) < 270, 1, np.nan)
    y = y / 5 + 9 * X["b"].isna()
    assert cheapest(name).fit(X, y).support_[1]


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("MutualInformationSelector", "k"),
        ("MRMRSelector", "k"),
        ("RFESelector", "n_features_to_select"),
        ("ShortlistSelector", "size"),
        ("LassoSelector", "min_features"),
    ],
)
@pytest.mark.parametrize("count", [4, 9])
def test_more_columns_asked_for_than_vary(name, option, count):
    with pytest.warns(UserWarning, match=f"{option}={count} .* the 2 that vary"):
        fitted = cheap(name, **{option: count}).fit(*mostly_constant())
    assert fitted.get_feature_names_out().tolist() == ["a", "b"]


def test_an_empty_selection_names_its_cure():
    X, y = table()[0], table(seed=1)[1] > 0
    pipeline = make_pipeline(cheap("UnivariateFDRSelector"), LogisticRegression())
    with pytest.warns(UserWarning, match="min_features"), pytest.raises(ValueError, match="0 feat"):
        pipeline.fit(X, y)
    pipeline.set_params(univariatefdrselector__min_features=2).fit(X, y)
    best = pipeline[0].to_frame().head(2)
    assert best["decision"].tolist() == ["Unproven"] * 2
    assert set(best.index) == set(X.corrwith(y).abs().nlargest(2).index)


@every
def test_min_features_tops_up_as_unproven(name):
    X, y = table()
    X.insert(0, "constant", 1)
    plain = cheapest(name).fit(X, y)
    topped = cheapest(name).set_params(min_features=4).fit(X, y)
    assert topped.support_.tolist() == [False, True, True, True, True]
    added = topped.support_ & ~plain.support_
    assert topped.decision_.tolist() == np.where(added, "Unproven", plain.decision_).tolist()
    assert topped.selection_.guarantee == plain.selection_.guarantee


def test_the_lassos_next_best_is_the_next_to_enter():
    X = np.random.default_rng(0).normal(size=(100, 8))
    y = np.random.default_rng(3).normal(size=100)
    fitted = LassoSelector(min_features=1, random_state=0).fit(X, y)
    assert not fitted.coef_.any()
    assert fitted.get_support(indices=True) == np.abs(np.corrcoef(X.T, y)[-1, :-1]).argmax() > 0


def test_the_correlation_filter_is_blind_to_the_target_by_default():
    X, _ = table()
    X["twin"] = X["a"] + X["b"] / 10
    fitted = CorrelationFilter().fit(X, X["twin"])
    assert (fitted.representatives_, fitted.sees_target) == ({"twin": "a"}, False)


def test_too_few_rounds():
    with pytest.warns(UserWarning, match=r"\b8\b"):
        fitted = BorutaSelector(n_iterations=5, random_state=0).fit(*table())
    assert not fitted.support_.any()


@pytest.mark.parametrize("strategy", ["target", "order", "redundancy"])
def test_correlation_filter_leaves_no_close_pair(strategy):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(50, 40)).cumsum(axis=1)).add_prefix("w")
    fitted = CorrelationFilter(0.9, strategy=strategy).fit(X, X["w20"])
    kept = set(fitted.get_feature_names_out())
    assert np.triu(X[sorted(kept)].corr().abs(), 1).max() <= 0.9
    assert set(fitted.representatives_) == set(X) - kept
    for dropped, partner in fitted.representatives_.items():
        assert partner in kept
        assert repr(partner) in fitted.to_frame().loc[dropped, "reason"]


@every
def test_no_side_effects(name):
    X, y = table()
    X.loc[3, "a"] = np.nan
    values, target = np.asfortranarray(X), y.to_numpy(copy=True)
    selector = cheapest(name)

    def surroundings():
        state = np.random.get_state()  # noqa: NPY002
        return pickle.dumps((values, target, selector.get_params(), state, random.getstate()))

    before = surroundings()
    first = selector.fit(values, target).to_frame()
    pd.testing.assert_frame_equal(selector.fit(values, target).to_frame(), first)
    assert surroundings() == before


def test_a_new_interpreter_gives_the_same_result():
    X, y = table()
    X["colour"] = ["red", "blue", "green", "grey"] * 25
    selectors = [cheapest(name) for name in NAMES]
    script = (
        "import pickle, sys; selectors, X, y = pickle.load(sys.stdin.buffer);"
        "out, sys.stdout = sys.stdout.buffer, sys.stderr;"
        "pickle.dump([s.fit(X, y).to_frame() for s in selectors], out)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((selectors, X, y)),
        env={**os.environ, "PYTHONHASHSEED": "123"},
        capture_output=True,
        check=True,
    )
    for selector, theirs in zip(selectors, pickle.loads(run.stdout), strict=True):
        pd.testing.assert_frame_equal(selector.fit(X, y).to_frame(), theirs)


@every
def test_output_types(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "flag": rng.random(120) < 0.5,
            "count": rng.integers(3, size=120, dtype=np.int16),
            "text": rng.choice(["low", "high"], 120),
        },
        index=np.arange(120)[::-1] + 500,
    )
    y = 2 * X["flag"] + X["count"] + 2 * (X["text"] == "low") + rng.normal(0, 0.1, 120)
    fitted = cheapest(name).fit(X, y)
    kept = fitted.get_feature_names_out().tolist()
    assert kept
    pd.testing.assert_frame_equal(fitted.set_output(transform="pandas").transform(X), X[kept])
    polar = pl.from_pandas(X)
    output = fitted.set_output(transform="polars").transform(polar)
    assert output.equals(polar.select(kept))
    assert output.schema == polar.select(kept).schema


class GapLover(RegressorMixin, BaseEstimator):
    """Takes gaps, and insists on being given them."""

    def fit(self, X, y):
        assert np.isnan(np.asarray(X)).any()
        self.feature_importances_ = (
            DecisionTreeRegressor(max_depth=3).fit(X, y).feature_importances_
        )
        return self

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@pytest.mark.parametrize("name", WRAPPERS)
def test_foreign_estimators(name):
    X, y = table()
    X.loc[3, "b"] = np.nan
    for estimator in (LinearRegression(), GapLover()):
        assert cheapest(name).set_params(estimator=estimator).fit(X, y).support_[1]
        assert not [key for key in vars(estimator) if key.endswith("_")]
    with pytest.raises(InputError, match="importance"):
        cheapest(name).set_params(estimator=KNeighborsRegressor()).fit(X, y)


def test_held_out_importance_takes_a_fresh_split_each_round():
    splits = []

    class Spy(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.seen_ = frozenset(np.asarray(y))
            splits.append(self.seen_)
            return self

        def predict(self, X):
            assert len(X) % (100 - len(self.seen_)) == 0
            return np.zeros(len(X))

    selector = cheapest("BorutaSelector").set_params(estimator=Spy(), importance="permutation")
    selector.fit(*table())
    assert len(set(splits)) == len(splits) > 1


def test_sorted_rows():
    """Unshuffled folds would each hold one end of the target, and favour no column at all."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    y = np.repeat([0, 1], 50)
    X[:, 1] += 2 * y
    assert LassoSelector(cv=2, random_state=0).fit(X, y).support_[1]
