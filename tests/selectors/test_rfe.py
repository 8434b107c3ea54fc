import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import RFE
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from outshine import InputError, RFESelector

X = np.random.default_rng(0).normal(size=(100, 10))


@settings(max_examples=20)
@given(
    wanted=st.sampled_from([None, 1, 3, 0.25, 0.8]),
    step=st.sampled_from([1, 3, 0.2, 0.05, 20]),
    seed=st.integers(0, 100),
)
def test_ranks_as_scikit_learn_does_whatever_the_units(wanted, step, seed):
    rng = np.random.default_rng(seed)
    y, units = X @ rng.normal(size=10), 10.0 ** rng.integers(-5, 5, 10)
    ours = RFESelector(Ridge(), n_features_to_select=wanted, step=step).fit(X * units, y)
    theirs = RFE(Ridge(), n_features_to_select=wanted, step=step).fit(scale(X), y)
    np.testing.assert_array_equal(ours.ranking_, theirs.ranking_)
    np.testing.assert_array_equal(ours.support_, theirs.support_)


@pytest.mark.parametrize("cause", [0, 8])
@pytest.mark.parametrize(
    "options", [{}, {"importance": "permutation"}, {"estimator": PLSRegression(2)}]
)
def test_the_selection_moves_with_the_signal(options, cause):
    selector = RFESelector(n_features_to_select=1, step=3, random_state=0, **options)
    assert selector.fit(X, X[:, cause]).get_support(indices=True).tolist() == [cause]


@pytest.mark.parametrize("wanted", [3, 10])
def test_lists_the_kept_columns_strongest_first(wanted):
    selector = RFESelector(Ridge(), n_features_to_select=wanted).fit(X, X[:, [2, 5, 8]] @ [2, 1, 4])
    assert selector.selection_.order[:3].tolist() == [8, 2, 5]


@pytest.mark.parametrize("options", [{"step": 0}, {"step": 1.5}, {"n_features_to_select": "half"}])
def test_refuses_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        RFESelector(**options).fit(X, X[:, 0])
