import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from outshine import InputError, VarianceFilter


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("gap", [0, np.nan])
def test_variances_match_numpy(container, gap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 6)) * (rng.random((40, 6)) < 0.4) + [0, 0, 0, 0, 0, 1e9]
    X[3, 1] = gap
    variances = VarianceFilter().fit(container(X)).variances_
    np.testing.assert_allclose(variances, np.nanvar(X, axis=0), rtol=1e-6)


def test_drops_at_the_threshold():
    X = [[0, 0], [1, 2]]
    assert VarianceFilter(0.25).fit(X).support_.tolist() == [False, True]


def test_extremes_and_categories():
    X = pd.DataFrame(
        {
            "tiny": [1e-200, 2e-200, 0, 0],
            "huge": [1e300, 0, 0, 0],
            "infinite": [np.inf, 0, 0, 0],
            "empty": np.nan,
            "sex": ["f", "f", "f", "m"],
        }
    )
    fitted = VarianceFilter().fit(X)
    assert fitted.support_.tolist() == [True, True, True, False, True]
    assert fitted.variances_.tolist() == [0, np.inf, np.inf, 0, np.var([0, 0, 0, 1])]


def test_refuses_a_negative_threshold():
    with pytest.raises(InputError, match="threshold"):
        VarianceFilter(-1).fit([[0], [1]])
