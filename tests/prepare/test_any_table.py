"""Whatever a table holds, it is prepared or refused, and every column is accounted for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outshine.core.errors import InputError
from outshine.prepare.held_out import prepare_held_out_each
from outshine.prepare.options import TableOptions
from outshine.prepare.prepare import prepare_each

COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: np.sort(rng.normal(size=n)),
    lambda rng, n: rng.integers(2, size=n),
    lambda rng, n: rng.integers(1 + n // 3, size=n),
    lambda rng, n: np.arange(n) // 3,
    lambda rng, n: rng.choice([1e300, -1e300, np.inf, 0.0, 1e-300], n),
    lambda rng, n: np.zeros(n),
    lambda rng, n: [f"k{k}" for k in rng.integers(1 + n // 2, size=n)],
    lambda rng, n: rng.choice(["a", "b", "c"], n),
    lambda rng, n: pd.date_range("2020", periods=n),
    lambda rng, n: pd.Timestamp("2020") + pd.to_timedelta(rng.integers(12, size=n), "D"),
]
NAMES = ["a", "b", "c", "patient", "d", "e", "store_id", "f"]
OPTIONS = {
    "group": "a",
    "time": "b",
    "adjust": "c",
    "weight": "d",
    "event": "e",
    "split": "forward",
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40, deadline=None)
@given(st.integers(0, 10**9))
def test_any_table_is_prepared_or_refused(seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.choice([2, 3, 7, 35, 130]))
    names = ["y", "z", *NAMES[: rng.integers(1, 9)]]
    kinds = [*rng.choice([0, 1, 2, 3, 8], 2), *rng.integers(len(COLUMNS), size=len(names) - 2)]
    frame = pd.DataFrame({n: COLUMNS[k](rng, n_rows) for n, k in zip(names, kinds, strict=True)})
    frame = frame.mask(
        rng.random(frame.shape)
        < rng.choice([0, 0, 0, 0.05, 0.6, 1], len(names), p=[0.25, 0.25, 0.25, 0.15, 0.08, 0.02])
    )
    options = TableOptions(**{key: value for key, value in OPTIONS.items() if rng.random() < 0.12})
    targets = ["y", "z"][: rng.integers(1, 3)]
    try:
        each = prepare_each(frame, targets, options)
        held_out = prepare_held_out_each(frame, each, options)
    except InputError:
        return
    for one, second in zip(each, held_out, strict=True):
        used = one.problem.with_covariates_as_columns().table.names
        assert {*used, *one.set_aside, *targets} - set(one.reading.gap_flags) == set(names)
        assert frame[one.problem.target.name].iloc[one.origin].notna().all()
        assert second.table.columns == one.problem.table.columns
