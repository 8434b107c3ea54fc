import pickle

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge

from outshine.data.problem import pose_problem
from outshine.importance import estimator_source, forest_source
from outshine.importance.rounds import IMPORTANCES, Plan, sample_rows
from outshine.importance.sources import make_source


def problem_of(n_rows=120, effect=2, seed=0, groups=None):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return pose_problem(X, effect * X[:, 4] + rng.normal(size=n_rows), groups=groups)


@pytest.mark.parametrize("importance", IMPORTANCES)
@pytest.mark.parametrize("estimator", [None, ExtraTreesRegressor()])
def test_a_round_depends_on_its_seed_alone(estimator, importance):
    source = make_source(problem_of(), estimator, importance, n_trees=10)
    first = source.draw_round(1)
    assert np.concatenate(first).argmax() == 4
    assert source.signed == (importance == "permutation")
    copy = pickle.loads(pickle.dumps(source))
    np.testing.assert_array_equal(copy.draw_round(1, Plan(n_jobs=2)), first)
    assert not np.array_equal(source.draw_round(2), first)


@pytest.mark.parametrize("importance", IMPORTANCES)
def test_noise_beats_its_shadow_half_the_time(importance):
    rounds = [
        make_source(problem_of(40, 0, seed), None, importance, 8).draw_round(seed)
        for seed in range(100)
    ]
    share = np.mean([real > shadow for real, shadow in rounds])
    assert abs(share - 0.5) < 3.5 * (0.25 / 600) ** 0.5


@pytest.mark.parametrize("estimator", [None, Ridge()])
def test_a_plan_chooses_columns_and_shadows(estimator):
    source, columns = make_source(problem_of(), estimator, n_trees=20), np.array([1, 4])
    real, shadow = source.draw_round(0, Plan(columns, "separately", min_shadows=5))
    assert (len(real), real.argmax(), len(set(shadow))) == (2, 1, 5)
    assert not len(source.draw_round(0, Plan(columns, "none")).shadow)


@pytest.mark.parametrize("importance", IMPORTANCES)
def test_a_tree_keeps_its_seed_while_the_shadows_change(importance):
    source = make_source(problem_of(), None, importance, n_trees=30)
    plan = Plan(shadows="separately")
    first, same, other = (source.draw_trees(s, t, plan).real for s, t in [(0, 0), (1, 0), (1, 1)])
    assert first.shape == (30, 6)
    assert np.abs(first - same).mean() < np.abs(first - other).mean()


@pytest.mark.parametrize("shadows", ["together", "separately"])
@pytest.mark.parametrize("estimator", [None, Ridge()])
def test_a_tall_table_gives_each_round_a_fresh_sample(estimator, shadows, monkeypatch):
    for module in (forest_source, estimator_source):
        monkeypatch.setattr(module, "MAX_ROWS_PER_TREE", 100)
    source = make_source(problem_of(1000, groups=np.arange(1000) // 4), estimator, n_trees=20)
    seen = []

    def split(rows, rng):
        seen.append(rows)
        return np.arange(len(rows)), np.arange(len(rows))

    for seed in range(2):
        drawn = source.draw_round(seed, Plan(shadows=shadows, split=split))
        assert np.concatenate(drawn).argmax() == 4
    assert len(seen[0]) == 100 < len(np.union1d(*seen))


def test_a_sample_keeps_a_rare_class_whole():
    y = np.arange(1000) % 100 == 0
    problem = pose_problem(np.random.default_rng(0).normal(size=(1000, 1)), y, time=False)
    rows = sample_rows(problem, 50, np.random.default_rng(0))
    assert (len(set(rows)), y[rows].sum()) == (50, 10)
