import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm
from sklearn import metrics

from outshine.core.errors import InputError
from outshine.data.problem import pose_problem
from outshine.models.metrics import R2, ROC_AUC, Forecast, r_squared, roc_auc
from outshine.models.scorecard import Scorecard, interval
from outshine.models.sklearn_scorers import make_metric
from outshine.stats.diversity import order_by_novelty
from outshine.stats.stability import chance_index, mean_overlap, nogueira_index

seeds = st.integers(0, 10_000)


def quantities(rng, n=60):
    truth = rng.normal(size=n)
    return Forecast(truth, np.ones(n), truth + rng.normal(size=n) / 2)


def labels(rng, n=60, k=2):
    truth = np.arange(n) % k
    shares = rng.integers(1, 5, (n, k)) + np.eye(k)[truth]
    shares /= shares.sum(axis=1, keepdims=True)
    return Forecast(1.0 * truth, np.ones(n), 1.0 * shares.argmax(axis=1), shares, shares)


def problem_of(forecast, y=None, **options):
    X = np.arange(len(forecast.truth))[:, None]
    return pose_problem(X, forecast.truth if y is None else y, time=False, **options)


@given(seeds, st.sampled_from([1e-300, 1, 1e300]))
def test_r_squared_is_scikit_learns_at_any_magnitude(seed, unit):
    rng = np.random.default_rng(seed)
    plain, weights = quantities(rng), rng.uniform(0.1, 3, 60)
    expected = metrics.r2_score(plain.truth, plain.predicted, sample_weight=weights)
    scaled = Forecast(plain.truth * unit, weights, plain.predicted * unit)
    assert r_squared(scaled) == pytest.approx(expected)


@given(seeds, st.integers(2, 5))
def test_auc_is_scikit_learns_with_ties_and_weights(seed, k):
    rng = np.random.default_rng(seed)
    plain, weights = labels(rng, k=k), rng.uniform(0.1, 3, 60)
    scores = plain.shares[:, 1] if k == 2 else plain.shares
    expected = metrics.roc_auc_score(plain.truth, scores, sample_weight=weights, multi_class="ovr")
    weighted = Forecast(plain.truth, weights, plain.predicted, plain.shares, plain.shares)
    assert roc_auc(weighted) == pytest.approx(expected)


def test_auc_averages_over_the_classes_that_a_fold_has():
    whole = labels(np.random.default_rng(0), k=3)
    part = whole.take(whole.truth != 1)
    areas = [metrics.roc_auc_score(part.truth == k, part.shares[:, k]) for k in (0, 2)]
    assert roc_auc(part) == pytest.approx(np.mean(areas))
    assert np.isnan(roc_auc(whole.take(whole.truth == 1)))


@pytest.mark.parametrize(
    "metric",
    [
        "neg_mean_absolute_error",
        "mean_absolute_error",
        metrics.mean_absolute_error,
        metrics.make_scorer(metrics.mean_absolute_error, greater_is_better=False),
        lambda model, X, y: -np.abs(model.predict(X) - y).mean(),
        lambda truth, guess: np.abs(truth - guess).mean(),
    ],
)
def test_every_spelling_of_an_error_is_scored_so_that_higher_is_better(metric):
    forecast = quantities(np.random.default_rng(0))
    score = make_metric(metric, problem_of(forecast)).score(forecast)
    assert score == pytest.approx(-np.abs(forecast.truth - forecast.predicted).mean())


def test_a_metric_gets_probabilities_or_the_users_own_labels_as_it_needs():
    forecast = labels(np.random.default_rng(0))
    problem = problem_of(forecast, np.where(forecast.truth, "well", "ill"))
    ill = metrics.make_scorer(metrics.recall_score, pos_label="ill")
    recall = np.mean(forecast.predicted[forecast.truth == 0] == 0)
    assert make_metric(ill, problem).score(forecast) == pytest.approx(recall)
    assert make_metric(metrics.roc_auc_score, problem).score(forecast) == pytest.approx(
        roc_auc(forecast)
    )
    assert make_metric("neg_log_loss", problem).score(forecast) == pytest.approx(
        -metrics.log_loss(forecast.truth, forecast.shares)
    )


@pytest.mark.parametrize(
    ("metric", "message"),
    [("acuracy", "Did you mean 'accuracy'"), ("roc_auc", "read as regression"), (3, "callable")],
)
def test_a_metric_that_cannot_score_the_target_is_refused(metric, message):
    with pytest.raises(InputError, match=message):
        make_metric(metric, problem_of(quantities(np.random.default_rng(0))))


@pytest.mark.parametrize("metric", ["r2", "neg_mean_absolute_error"])
def test_a_metric_of_quantities_is_refused_for_named_classes(metric):
    forecast = labels(np.random.default_rng(0), k=3)
    with pytest.raises(InputError, match="read as classification"):
        make_metric(metric, problem_of(forecast, np.array(list("abc") * 20)))


def test_the_jackknife_of_a_mean_is_its_textbook_error_and_counts_groups_not_rows():
    forecast = quantities(np.random.default_rng(0), 20)
    losses = np.abs(forecast.truth - forecast.predicted)
    expected = losses.std(ddof=1) / np.sqrt(20)
    for repeats in (1, 7):
        rows = np.repeat(np.arange(20), repeats)
        copies = forecast.take(rows)
        problem = problem_of(copies, groups=rows)
        metric = make_metric("neg_mean_absolute_error", problem)
        card = Scorecard.over(metric, problem, [np.arange(len(rows))], [copies])
        assert card.standard_error([copies]) == pytest.approx(expected)


def test_folds_that_agree_exactly_still_leave_an_interval_that_narrows_with_the_rows():
    widths = []
    for n in (200, 3200):
        fold = quantities(np.random.default_rng(0), n)
        problem = problem_of(Forecast.join([fold] * 5))
        card = Scorecard.over(R2, problem, np.split(np.arange(5 * n), 5), [fold] * 5)
        widths.append(np.ptp(card.estimate([fold] * 5).interval))
    assert 2.5 < widths[0] / widths[1] < 6


def test_a_share_gets_wilsons_interval_and_a_perfect_one_is_not_certain():
    expected = binomtest(1600, 2000).proportion_ci(method="wilson")
    found = interval(ROC_AUC, 0.8, np.sqrt(0.16 / 2000), norm.ppf(0.975), 2000)
    assert found == pytest.approx(tuple(expected), abs=1e-6)
    perfect = binomtest(20, 20).proportion_ci(method="wilson")
    assert interval(ROC_AUC, 1, 0, norm.ppf(0.975), 20) == pytest.approx(tuple(perfect))


@given(seeds)
def test_nogueiras_index_is_one_less_the_pairwise_disagreement_over_that_of_chance(seed):
    chosen = np.random.default_rng(seed).random((5, 30)) < 0.3
    differ = np.mean([(a != b).mean() for i, a in enumerate(chosen) for b in chosen[:i]])
    share = chosen.mean()
    assert nogueira_index(chosen) == pytest.approx(1 - differ / (2 * share * (1 - share)))


def test_keeping_nothing_or_everything_has_no_index():
    assert nogueira_index(np.zeros((5, 4), bool)) is None
    assert nogueira_index(np.ones((5, 4), bool)) is None


@pytest.mark.parametrize(("n_folds", "k"), [(2, 50), (5, 16), (5, 500), (10, 50)])
def test_the_chance_level_is_what_noise_reaches_on_overlapping_folds(n_folds, k):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1000))
    trains = [np.flatnonzero(np.arange(100) % n_folds != fold) for fold in range(n_folds)]
    indices = []
    for y in rng.choice([-1, 1], (30, 100)):
        strength = np.abs([y[rows] @ X[rows] for rows in trains])
        indices.append(nogueira_index(strength >= np.sort(strength)[:, [-k]]))
    assert chance_index(k / 1000, mean_overlap(trains)) == pytest.approx(np.mean(indices), abs=0.03)


def test_a_twin_falls_behind_a_weaker_new_column_unless_it_is_forced():
    a, b = np.random.default_rng(0).integers(0, 64, (2, 100))
    columns, strength, no = np.array([a, 63 - a, b]), np.array([5.0, 4, 1]), np.zeros(3, bool)
    assert order_by_novelty(strength, columns, ~no, no).tolist() == [0, 2, 1]
    assert order_by_novelty(strength, columns, no, no).tolist() == [0, 1, 2]
    assert order_by_novelty(strength, columns, ~no, np.arange(3) == 1).tolist() == [1, 2, 0]


def test_few_rows_leave_more_room_above_the_score_and_none_more_below():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(5, 40))
    forecasts = [Forecast(y, np.ones(40), y + rng.normal(size=40) / 2) for y in truth]
    blocks = tuple(np.arange(200).reshape(5, 40) // 2)
    few, many = (Scorecard(R2, False, blocks, n).estimate(forecasts) for n in (60, 200))
    assert few.interval[1] - few.score > 1.25 * (many.interval[1] - many.score)
    assert few.score - few.interval[0] < 1.1 * (many.score - many.interval[0])
