import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter

from outshine import InputError
from outshine.data import table as tables
from outshine.data.problem import pose_problem


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def series(rng, n_columns):
    return pd.DataFrame(lfilter([1], [1, -0.9], rng.normal(size=(300, n_columns)), axis=0))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copied_rows_form_groups(rng, container, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_CELLS", 500)
    X = (rng.random((160, 200)) < 0.1).astype(float)
    X[:, 5] = np.nan
    rows = rng.permutation(np.r_[:160, :40])
    groups = pose_problem(container(X[rows]), rng.normal(size=200)).dependence.groups
    np.testing.assert_array_equal(groups[:, None] == groups, rows[:, None] == rows)


@pytest.mark.parametrize(("n_columns", "n_values"), [(1, 2), (3, 3), (6, 3), (12, 2), (2, 50)])
def test_repeats_by_chance_form_none(rng, n_columns, n_values):
    X = rng.integers(n_values, size=(500, n_columns))
    assert pose_problem(X, rng.normal(size=500)).dependence.independent


def test_copies_join_the_groups_that_they_span(rng):
    X = rng.normal(size=(6, 9))
    X[5] = X[0]
    groups = pose_problem(X, rng.normal(size=6), groups=list("aabbcc")).dependence.groups
    np.testing.assert_array_equal(groups, [0, 0, 1, 1, 0, 0])


def test_a_date_column_in_order_makes_a_series_only_if_the_target_follows_it(rng):
    X = series(rng, 5).assign(day=pd.date_range("2020", periods=300))
    np.testing.assert_array_equal(pose_problem(X, X.pop(0)).dependence.time, np.arange(300))
    assert pose_problem(X, rng.normal(size=300)).dependence.independent


def test_serial_rows_with_no_time_raise_doubt(rng):
    X = series(rng, 10)
    y = X.pop(0)
    assert "--time" in pose_problem(X, y).dependence.doubt
    assert pose_problem(X, y, time=True).dependence.doubt is None
    assert pose_problem(X, y, time=False).dependence.doubt is None


@pytest.mark.parametrize("disorder", [0, 0.2])
def test_rows_sorted_by_the_target_are_no_series(rng, disorder):
    y = np.sort(rng.normal(size=500)) + disorder * rng.normal(size=500)
    dependence = pose_problem(y[:, None] + rng.normal(size=(500, 10)) / 2, y).dependence
    assert dependence.independent
    assert dependence.doubt is None


def test_a_drifting_target_raises_no_doubt_once_the_time_is_known(rng):
    X = series(rng, 5)
    assert pose_problem(X, X.pop(0) + np.arange(300) / 20, time=True).dependence.doubt is None


def test_a_bad_time_column_is_named(rng):
    X = pd.DataFrame({"day": [1, np.nan, 3, 2], "x": [1, 2, 3, 4]})
    with pytest.raises(InputError, match="Did you mean 'day'"):
        pose_problem(X, [0, 1, 0, 1], time="dya")
    with pytest.raises(InputError, match="position 1"):
        pose_problem(X, [0, 1, 0, 1], time="day")
