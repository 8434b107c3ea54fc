import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.preprocessing import StandardScaler

from outshine.core.errors import InputError
from outshine.data import table as table_module
from outshine.data.convert import as_table
from outshine.data.encoding import encode, learn_encoding


def mixed_table():
    return as_table(
        pd.DataFrame(
            {
                "size": [np.nan, *range(1, 60)],
                "colour": ["red"] * 30 + ["blue"] * 20 + [None] * 7 + ["a", "b", "c"],
                "sex": ["f", "m"] * 30,
                "name": [f"n{i}" for i in range(60)],
            }
        )
    )


@pytest.mark.parametrize("block_cells", [60, 2**22])
def test_fills_gaps_and_pools_rare_levels(monkeypatch, block_cells):
    monkeypatch.setattr(table_module, "BLOCK_CELLS", block_cells)
    values, encoding = encode(mixed_table())
    assert encoding.owners.tolist() == [0, 1, 1, 1, 1, 2, 3]
    assert values[0, 0] == 30
    assert values[:, 1:].sum(axis=0).tolist() == [30, 20, 7, 3, 30, 0]
    assert encoding.per_column(np.arange(7.0), "max").tolist() == [0, 4, 5, 6]


def test_other_rows_get_what_was_learned():
    table = mixed_table()
    encoding = learn_encoding(table.take(np.arange(1, 50)))
    values = encoding.apply(table.take(np.array([0, 40, 59])))
    assert values[:, :2].tolist() == [[25, 0], [40, 1], [59, 0]]


def test_standardises_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(5, 3, size=(30, 4)), rng.random(30)
    expected = StandardScaler().fit(X, sample_weight=weights).transform(X)
    np.testing.assert_allclose(encode(as_table(X), "standard", weights)[0], expected)


@given(arrays(float, (7, 3), elements=st.floats(allow_infinity=False)))
def test_any_magnitude_standardises(X):
    values = encode(as_table(X), "standard")[0]
    varies = np.fmin.reduce(X) < np.fmax.reduce(X)
    np.testing.assert_allclose((values**2).mean(axis=0), varies)


def test_infinity_is_named_or_ranked_as_the_extreme():
    table = as_table(pd.DataFrame({"a": 0.0, "Ipc": [-np.inf, 1, 1e40, 1e300, np.inf]}))
    with pytest.raises(InputError, match="'Ipc' holds infinity"):
        encode(table)
    squeezed = encode(table, "trees")[0][:, 1].astype(np.float32)
    assert np.isfinite(squeezed).all()
    assert (np.diff(squeezed) > 0).all()
