"""What every selector promises as a scikit-learn estimator."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from all_selectors import NAMES, cheap, cheapest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator
from sklearn.utils.validation import has_fit_parameter

import outshine
from outshine.data.problem import pose_problem

WEIGHTS_ARE_NOT_COPIES = (
    "A weighted row is shuffled, sampled and split as one row, and its copies as several."
)
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS_ARE_NOT_COPIES,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS_ARE_NOT_COPIES,
}
WITHOUT_EXCEPTIONS = {"VIPSelector"}

pytestmark = pytest.mark.parametrize("name", NAMES, scope="module")


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 4)), columns=["noise", "dose", "static", "hiss"])
    return X.assign(constant=1.0), 5 * X["dose"] + rng.normal(size=120)


@pytest.fixture(scope="module")
def fitted(name):
    return cheap(name).fit(*table())


@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(name):
    for selector, check in estimator_checks_generator(cheapest(name)):
        label = check.func.__name__
        excepted = label in EXCEPTIONS and name not in WITHOUT_EXCEPTIONS
        if not excepted and label != "check_array_api_input":  # needs SciPy's experimental mode
            check(selector)


def test_builds_with_no_arguments_and_says_when_it_is_not_fitted(name):
    with pytest.raises(NotFittedError):
        getattr(outshine, name)().get_support()


def test_every_view_agrees_with_the_record(name, fitted):
    X, _ = table()
    record, names = fitted.selection_, fitted.get_feature_names_out().tolist()
    assert "dose" in names
    assert "constant" not in names
    assert names == X.columns[fitted.support_].tolist() == X.columns[fitted.get_support()].tolist()
    assert sorted(record.selected) == sorted(names)
    assert ((fitted.decision_ == "Confirmed") == fitted.support_).all()
    assert all(record.reasons)
    assert sorted(fitted.to_frame().index) == sorted(X.columns)
    np.testing.assert_array_equal(fitted.transform(X), X[names])


def test_pickles_and_clones(name, fitted):
    X, _ = table()
    restored = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(restored.transform(X), fitted.transform(X))
    pd.testing.assert_frame_equal(restored.to_frame(), fitted.to_frame())
    assert clone(fitted).get_params() == fitted.get_params()
    assert not hasattr(clone(fitted), "selection_")


def test_a_validated_problem_gives_the_same_result(name, fitted):
    again = clone(fitted).fit_problem(pose_problem(*table()))
    pd.testing.assert_frame_equal(again.to_frame(), fitted.to_frame())


def test_works_in_a_pipeline_under_grid_search(name):
    pipeline = Pipeline([("select", cheapest(name)), ("model", LinearRegression())])
    grid = {"select": [cheapest(name)]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*table())
    assert search.best_score_ > 0.9
    assert "dose" in search.best_estimator_[:-1].get_feature_names_out()


@pytest.mark.parametrize(("library", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_set_output(name, fitted, library, kind):
    X, _ = table()
    framed = pickle.loads(pickle.dumps(fitted)).set_output(transform=library)
    outputs = [framed.transform(X), framed.transform(pl.from_pandas(X))]
    with config_context(transform_output=library):
        outputs.append(fitted.transform(X))
    for output in outputs:
        assert isinstance(output, kind)
        assert list(output.columns) == fitted.get_feature_names_out().tolist()
        np.testing.assert_array_equal(output.to_numpy(), fitted.transform(X))


def test_rows_of_weight_zero_count_for_nothing(name, fitted):
    X, y = table()
    if not has_fit_parameter(fitted, "sample_weight"):
        with pytest.raises(TypeError, match="sample_weight"):
            clone(fitted).fit(X, y, sample_weight=np.ones(120))
        return
    padded_X, padded_y = np.vstack([X, X]), np.concatenate([y, 100 * X["noise"]])
    padded = cheapest(name).fit(padded_X, padded_y, sample_weight=np.repeat([1, 0], 120))
    plain = cheapest(name).fit(X.to_numpy(), y, sample_weight=np.ones(120))
    pd.testing.assert_frame_equal(padded.to_frame(), plain.to_frame())
