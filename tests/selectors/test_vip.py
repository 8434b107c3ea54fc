import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale

from outshine import InputError, VIPSelector


def latent():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(60, 4)) * [5, 3, 2, 1]
    X = causes @ rng.normal(size=(4, 20)) + rng.normal(size=(60, 20))
    return X, causes @ [0.1, 0.3, 0.5, 1] + rng.normal(size=60)


@pytest.mark.parametrize("n_components", [1, 2, 5])
@pytest.mark.parametrize("classes", [False, True])
def test_matches_the_formula_on_scikit_learns_pls(n_components, classes):
    X, y = latent()
    y = np.digitize(y, [-1, 1]) if classes else y
    pls = PLSRegression(n_components, tol=1e-16, max_iter=5000)
    pls.fit(X, np.eye(3)[y] if classes else y)
    explained = np.sum(pls.x_scores_**2, axis=0) * np.sum(pls.y_loadings_**2, axis=0)
    expected = np.sqrt(20 * pls.x_weights_**2 @ explained / explained.sum())
    ours = VIPSelector(n_components).fit(X, y)
    np.testing.assert_allclose(ours.vip_scores_, expected, rtol=1e-5)
    assert ours.support_.tolist() == (expected >= 1).tolist()


def test_cross_validation_matches_scikit_learn():
    X, y = latent()
    models = [PLSRegression(k, scale=False) for k in range(1, 16)]
    scoring = "neg_mean_squared_error"
    scores = [cross_val_score(m, scale(X), y, cv=KFold(3), scoring=scoring).mean() for m in models]
    assert VIPSelector("cv", cv=KFold(3)).fit(X, y).n_components_ == np.argmax(scores) + 1


def test_weights_act_as_repeats():
    X, y = latent()
    repeats = np.tile([0, 1, 3], 20)
    weighted = VIPSelector().fit(X, y, sample_weight=repeats)
    repeated = VIPSelector().fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    np.testing.assert_allclose(weighted.vip_scores_, repeated.vip_scores_)


def test_a_category_of_many_levels_counts_for_what_it_explains():
    rng = np.random.default_rng(0)
    X, site = pd.DataFrame(rng.normal(size=(600, 4))), rng.integers(20, size=600)
    X["site"] = pd.Categorical(site)
    fitted = VIPSelector().fit(X, X[0] + rng.normal(size=20)[site])
    assert fitted.support_.tolist() == [True, False, False, False, True]
    assert np.mean(fitted.vip_scores_**2) == pytest.approx(1)


def test_stops_when_the_components_run_out():
    X, y = latent()
    assert VIPSelector(9).fit(X[:, [0, 0, 1]], y).n_components_ == 2
    with pytest.raises(InputError, match="n_components"):
        VIPSelector("auto").fit(X, y)
