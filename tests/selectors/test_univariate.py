import null_tables
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, chi2_contingency, f_oneway
from sklearn.feature_selection import SelectFdr, f_classif, f_regression

from outshine import UnivariateFDRSelector


@pytest.mark.parametrize("n_classes", [None, 2, 4])
def test_matches_scikit_learn_on_normal_columns(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 30))
    y = X[:, :5].sum(axis=1) + rng.normal(size=120)
    y = y if n_classes is None else pd.qcut(y, n_classes, labels=False)
    theirs = SelectFdr(f_regression if n_classes is None else f_classif).fit(X, y)
    ours = UnivariateFDRSelector(random_state=0).fit(X, y)
    np.testing.assert_allclose(ours.scores_, theirs.scores_)
    np.testing.assert_allclose(ours.pvalues_, theirs.pvalues_)
    assert ours.support_.tolist() == theirs.get_support().tolist()
    levels = [0.001, 0.05, 0.5]
    refitted = [
        UnivariateFDRSelector(alpha, random_state=0).fit(X, y).support_.sum() for alpha in levels
    ]
    assert ours.n_kept(levels).tolist() == refitted


def test_a_category_is_one_test():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"colour": rng.choice(list("abcd"), 600)})
    y, classes = rng.normal(size=600), rng.integers(3, size=600)
    anova = f_oneway(*(y[X["colour"] == level] for level in "abcd"))
    assert UnivariateFDRSelector(random_state=0).fit(X, y).pvalues_[0] == pytest.approx(
        anova.pvalue
    )
    table = chi2_contingency(pd.crosstab(X["colour"], classes))
    assert UnivariateFDRSelector(random_state=0).fit(X, classes).pvalues_[0] == pytest.approx(
        table.pvalue, 0.03
    )


@pytest.mark.parametrize(
    ("name", "n_tables"),
    [
        ("plain", 200),
        ("heavy_tails", 80),
        ("rare_bits", 50),
        ("copied_rows", 30),
        ("grouped_rows", 30),
        ("time_series", 60),
    ],
)
def test_noise_is_rarely_kept(name, n_tables):
    selector = UnivariateFDRSelector(time=name == "time_series", random_state=0)
    alarms = 0
    for rng in np.random.default_rng(0).spawn(n_tables):
        X, y, arguments = getattr(null_tables, name)(rng)
        alarms += selector.fit(X, y, **arguments).support_.any()
    assert alarms <= binom.ppf(0.999, n_tables, 0.05)


@pytest.mark.parametrize("name", ["heavy_tails", "copied_rows", "grouped_rows", "time_series"])
def test_shuffles_leave_a_real_column_standing(name):
    X, y, arguments = getattr(null_tables, name)(np.random.default_rng(1))
    X[:, -1] += 3 * y
    fitted = UnivariateFDRSelector(time=name == "time_series", random_state=0).fit(
        X, y, **arguments
    )
    assert fitted.support_[-1]


def survival_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=600), "arm": rng.choice(list("abc"), 600)})
    death = rng.exponential(size=600) * np.exp(-0.15 * X.dose - 0.2 * (X.arm == "a"))
    leaving = rng.exponential(2, 600)
    return X, np.minimum(death, leaving).to_numpy(), (death <= leaving).to_numpy()


def test_survival_of_a_category_is_the_log_rank_test_with_ties():
    statistics = pytest.importorskip("lifelines.statistics")
    X, time, event = survival_table()
    time = np.ceil(4 * time)
    ours = UnivariateFDRSelector(random_state=0).fit(X, np.rec.fromarrays([event, time]))
    theirs = statistics.multivariate_logrank_test(time, X.arm, event)
    assert 2 * ours.scores_[1] == pytest.approx(theirs.test_statistic)


def test_survival_of_a_number_is_the_score_test_of_coxs_likelihood():
    lifelines = pytest.importorskip("lifelines")
    X, time, event = survival_table()
    frame = X[["dose"]].assign(time=time, event=event)
    model = lifelines.CoxPHFitter().fit(frame, "time", "event")

    def likelihood(slope):
        model._model.params_[:] = slope
        return model.score(frame) * len(frame)

    low, zero, high = map(likelihood, (-1e-3, 0, 1e-3))
    expected = ((high - low) / 2) ** 2 / (2 * zero - low - high)
    ours = UnivariateFDRSelector(random_state=0).fit(X, np.rec.fromarrays([event, time]))
    assert ours.scores_[0] == pytest.approx(expected, rel=1e-3)
