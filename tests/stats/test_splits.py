import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from outshine import InputError
from outshine.data.problem import pose_problem
from outshine.stats.splits import holdout, make_folds


def problem_of(y, **options):
    return pose_problem(np.random.default_rng(0).normal(size=(len(y), 2)), y, **options)


@given(st.integers(0, 2**32), st.integers(2, 40))
def test_no_split_divides_a_group(seed, n_groups):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), rng.integers(1, 9, n_groups))
    problem = problem_of(np.arange(len(groups)) % 2, groups=groups)
    folds = make_folds(problem, 5, rng)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    for train, test in [*folds, holdout(problem, 0.3, rng), holdout(problem, 0.5, rng)]:
        assert 0 < len(test) == len(groups) - len(train) < len(groups)
        assert not set(groups[train]) & set(groups[test])


def test_sorted_rows_give_shuffled_stratified_folds():
    y = np.repeat([0, 1], [90, 10])
    for _, test in make_folds(problem_of(y), 5, np.random.default_rng(0)):
        assert (len(test), y[test].sum()) == (20, 2)
        assert np.ptp(test[y[test] == 0]) > 30


def test_folds_follow_time_and_not_the_row_order():
    rng = np.random.default_rng(0)
    time = rng.permutation(100)
    problem = pose_problem(time[:, None], rng.normal(size=100), time=0)
    assert [np.ptp(time[test]) for _, test in make_folds(problem, 5, rng)] == [19] * 5
    for train, test in make_folds(problem, TimeSeriesSplit(3), rng):
        assert time[train].max() < time[test].min()


def test_a_splitter_that_cannot_work_is_named():
    with pytest.raises(InputError, match="GroupKFold"):
        make_folds(problem_of(np.arange(20.0)), GroupKFold(2), np.random.default_rng(0))
