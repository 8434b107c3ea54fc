import numpy as np
import pandas as pd
import pytest

from outshine.io.tables import open_table


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("sentinel", [-999, -200, 9999, -999.9, -32768])
def test_an_evident_sentinel_is_a_gap(sentinel, dtype):
    rng = np.random.default_rng(0)
    values = rng.normal(20, 5, size=(100, 6)).astype(dtype)
    gaps = (rng.random(values.shape) < 0.1) & [True, True, True, False, False, False]
    values[gaps] = sentinel
    values[:, 5] = np.linspace(-50_000, 50_000, 100)
    values[50, 5] = sentinel  # a real value here
    frame = pd.DataFrame(values)
    opened = open_table(frame)
    np.testing.assert_array_equal(opened.table.read(), np.where(gaps, np.nan, values))
    (finding,) = opened.findings
    assert f"{sentinel} was read as missing in {gaps.sum()} cells of 3 columns" in finding.message
    np.testing.assert_array_equal(open_table(frame, sentinels=False).table.read(), values)
    assert not frame.isna().any().any()


REAL = {
    "counts": lambda rng, shape: rng.negative_binomial(0.1, 0.01, shape),
    "heavy tails": lambda rng, shape: np.round(30 * rng.standard_cauchy(shape)),
    "bits": lambda rng, shape: rng.random(shape) < 0.05,
    "zeros": lambda rng, shape: rng.normal(25, 1, shape) * (rng.random(shape) < 0.7),
    "clipped": lambda rng, shape: np.clip(rng.lognormal(5, 2, shape), 100, 16000),
    "clipped at nines": lambda rng, shape: np.minimum(rng.lognormal(3, 1, shape), 99),
    "clipped below": lambda rng, shape: np.maximum(rng.normal(0, 150, shape), -200),
    "log floor": lambda rng, shape: np.where(rng.random(shape) < 0.2, -10, rng.normal(8, 1, shape)),
    "pixels": lambda rng, shape: rng.choice([0, 3, 255], shape, p=[0.9, 0.05, 0.05]),
}


@pytest.mark.parametrize("shape", [(60, 3000), (300, 20)])
@pytest.mark.parametrize("kind", REAL)
def test_real_values_are_left_alone(kind, shape):
    values = REAL[kind](np.random.default_rng(1), shape)
    np.testing.assert_array_equal(open_table(pd.DataFrame(values)).table.read(), values)


def test_nines_in_one_column_are_only_reported():
    opened = open_table(pd.DataFrame({"a": [1, 2, 3, -999], "b": [1, 2, 3, 4]}))
    assert opened.table.column(0)[3] == -999
    assert "--na -999" in opened.findings[0].message


@pytest.mark.parametrize("name", ["golub_leukemia.csv.gz", "ozone.csv", "qsarkit_demo_fp256.csv"])
def test_public_tables_have_none(public_data, name):
    assert open_table(public_data / name).findings == ()
