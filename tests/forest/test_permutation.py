import numpy as np
import pytest

from outshine.data.problem import pose_problem
from outshine.forest.binning import bin_table
from outshine.forest.draws import draw_bag
from outshine.forest.forest import make_training_set, predict_codes
from outshine.forest.growing import grow_trees
from outshine.forest.permutation import permutation_importance
from outshine.forest.presets import default_settings


def sample_of(X, y, weights=None):
    problem = pose_problem(X, y, weights)
    return make_training_set(problem, *bin_table(problem.table))


def expected_rise(tree, sample, rows, column):
    """The mean over every pairing of a row with a donor."""

    def error(codes):
        truth = sample.y[rows, None]
        truth = truth == np.arange(sample.n_classes) if sample.n_classes else truth
        errors = np.sum((predict_codes([tree], codes) - truth) ** 2, axis=1)
        return np.average(errors, weights=sample.weights[rows])

    codes = sample.codes.take(rows, axis=1)
    before, after = error(codes), []
    for code in codes[column].copy():
        codes[column] = code
        after.append(error(codes))
    return np.mean(after) - before


@pytest.mark.parametrize("n_classes", [0, 3])
def test_matches_naive_permutation_of_the_rows_out_of_bag(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 3))
    y = X[:, 0] + X[:, 1] / 2
    sample = sample_of(X, np.digitize(y, [-0.5, 0.5]) if n_classes else y, rng.uniform(1, 5, 90))
    settings, seeds = default_settings(sample), np.arange(100, dtype=np.uint64)
    ours = permutation_importance(grow_trees(sample, settings, seeds), sample, settings.n_draws)
    naive, bag = np.empty_like(ours), np.empty(90, np.intp)
    for i in range(len(seeds)):
        draw_bag(seeds[i : i + 1].copy(), settings.n_draws, bag)
        tree = grow_trees(sample, settings, seeds[i : i + 1])
        naive[i] = [expected_rise(tree, sample, np.flatnonzero(bag == 0), j) for j in range(3)]
    error = np.std(ours - naive, axis=0) / len(seeds) ** 0.5
    assert np.all(np.abs(np.mean(ours - naive, axis=0)) < 4 * error)
    assert ours[:, 0].mean() > 15 * error[0]


def test_whole_groups_are_out_of_bag():
    """Columns that only tell groups apart help on a group's other rows, but not on new groups."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 5)
    X, y = rng.normal(size=(100, 10))[groups], rng.normal(size=100)[groups]

    def importance(labels):
        sample = sample_of(X, y)._replace(units=labels)
        settings = default_settings(sample)
        trees = grow_trees(sample, settings, np.arange(50, dtype=np.uint64))
        return permutation_importance(trees, sample, settings.n_draws).mean()

    assert abs(importance(groups)) < importance(np.arange(500)) / 5
