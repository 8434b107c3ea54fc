from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import scale
from study_tables import linear

from outshine.core.errors import InputError
from outshine.data.problem import pose_problem
from outshine.selectors.list_orders import by_forward_selection
from outshine.selectors.list_search import ListSearch
from outshine.selectors.shortlist import ShortlistSelector

seeded = partial(ShortlistSelector, random_state=0)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_keeps_the_signal_and_little_else(classes):
    kept = seeded().fit(*linear(300, 20, classes=classes)).selection_.selected
    assert set(kept[:2]) == {"x0", "x1"}
    assert len(kept) <= 4


def test_many_copies_of_a_strong_cause_do_not_crowd_out_a_weak_one():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(500, 4))
    cause_of = np.repeat(np.arange(4), [20, 10, 1, 1])
    X = causes[:, cause_of] + 0.1 * rng.normal(size=(500, 32))
    support = seeded().fit(X, causes @ [2, 1.5, 1, 1]).support_
    assert set(cause_of[support]) == {0, 1, 2, 3}
    assert support.sum() <= 7


@pytest.mark.parametrize("seed", range(5))
def test_the_last_column_standing_is_the_best_and_not_a_noisier_relative(seed):
    X, _ = linear(300, 3, seed)
    y = X["x2"]
    X = X.assign(x0=y + X["x0"] / 4, x1=y + X["x1"] / 4)
    assert ShortlistSelector(1, random_state=seed).fit(X, y).selection_.selected == ["x2"]


@pytest.mark.parametrize("model", [LinearRegression(), "linear"])
def test_the_list_ends_where_the_effects_become_negligible(model):
    fitted = seeded(estimator=model).fit(*linear(400, effects=(3, 2, 1, 0.8, 0.05)))
    assert fitted.selection_.selected == ["x0", "x1", "x2", "x3"]
    assert sorted(fitted.ranking_) == list(range(1, 9))


def test_forward_selection_takes_the_steps_that_refitting_every_ridge_takes():
    X, y = linear(60, 9, effects=(1, -1, 0.5, 0.5))
    X = X + 0.8 * X.to_numpy()[:, ::-1] * (np.arange(9) % 2)
    Z, taken, penalty = scale(X), [7], 5.0

    def penalised_error(columns):
        ridge = Ridge(penalty).fit(Z[:, columns], y)
        return np.sum((y - ridge.predict(Z[:, columns])) ** 2) + penalty * ridge.coef_ @ ridge.coef_

    while left := sorted(set(range(9)) - set(taken)):
        taken.append(min(left, key=lambda j: penalised_error([*taken, j])))
    assert by_forward_selection(pose_problem(X, y), np.array([7]), penalty).tolist() == taken


@pytest.mark.parametrize("model", ["forest", "linear"])
def test_leads_come_first_and_others_follow_while_prediction_needs_them(model):
    problem, none = pose_problem(*linear(300, effects=(1.5, 2, 2))), np.arange(0)
    order, size, _ = ListSearch(problem, none, np.array([0]), np.array([0]), model=model).run()
    assert order[0] == 0
    assert set(order[:size]) == {0, 1, 2}


def test_the_curve_is_not_flattered_by_ranking_on_the_rows_it_scores():
    fits = [seeded(n_trees=10).fit(*linear(60, 200, s, effects=(), classes=2)) for s in range(6)]
    assert np.mean([fitted.scores_ for fitted in fits]) < 0.6


@pytest.mark.filterwarnings("ignore:size=99")
@pytest.mark.parametrize(("size", "expected"), [(1, 1), (11, 11), (99, 30)])
def test_a_size_that_is_asked_for(size, expected):
    assert seeded(size).fit(*linear(80, 30)).support_.sum() == expected


def test_forced_columns_stay_and_count_toward_the_size():
    X, y = linear(effects=(3, 1))
    selection = seeded(3, keep=["x7", 6]).fit(X, y).selection_
    assert set(selection.selected) == {"x0", "x6", "x7"}
    assert selection.decisions[6:] == ("Forced", "Forced")
    assert set(seeded(1, keep=[6, 7]).fit(X, y).selection_.selected) == {"x6", "x7"}


def test_sizes_too_small_for_the_model_are_passed_over_unless_asked_for():
    X, y = linear()
    assert seeded(estimator=PLSRegression(3)).fit(X, y).sizes_[0] == 3
    with pytest.raises(InputError, match=r"PLSRegression cannot work with .* 2 columns"):
        seeded(2, estimator=PLSRegression(3)).fit(X, y)


def test_threads_change_nothing():
    one, two = (seeded(n_jobs=jobs).fit(*linear()).to_frame() for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two)


@pytest.mark.parametrize(
    "options", [{"size": 0}, {"keep": ["nope"]}, {"keep": [8]}, {"cv": 1}, {"estimator": "ridge"}]
)
def test_bad_parameters_are_refused(options):
    with pytest.raises(InputError):
        seeded(**options).fit(*linear())
