"""Seeded results of the first release, which restructuring must not change."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import outshine

PINNED = Path(__file__).with_name("pinned.json")


def table(kind):
    rng = np.random.default_rng(sum(map(ord, kind)))
    X = pd.DataFrame(rng.normal(size=(120, 12))).add_prefix("x")
    y = X.x0 + X.x1 * X.x2 + rng.normal(size=120) / 2
    if kind == "mixed":
        X = X.assign(colour=rng.choice(list("rgb"), 120), x3=X.x3.where(X.x3 > -1))
        y += X.colour == "r"
    if kind == "grouped":
        X["patient"] = [f"p{k}" for k in rng.integers(30, size=120)]
    if kind == "series":
        X["date"] = pd.date_range("2020-01-01", periods=120)
        y = y.rolling(4, min_periods=1).mean()
    if kind in ("two", "three"):
        y = pd.qcut(y, 2 if kind == "two" else 3, labels=False)
    return X.assign(y=y)


JOBS = {
    "quantity": ("quantity", {}),
    "two": ("two", {}),
    "three": ("three", {"quick": True}),
    "mixed": ("mixed", {"quick": True}),
    "grouped": ("grouped", {"quick": True}),
    "series": ("series", {"quick": True}),
    "boruta": ("two", {"method": "boruta", "quick": True}),
    "boruta-shap": ("mixed", {"method": "boruta-shap", "quick": True}),
    "adjusted": ("quantity", {"method": "adjusted", "quick": True}),
    "chain": ("mixed", {"method": "variance,correlation,rfe", "quick": True}),
    "univariate": ("grouped", {"method": "univariate", "model": Ridge()}),
    "lasso": ("mixed", {"method": "lasso", "model": "linear"}),
    "vip": ("three", {"method": "vip", "quick": True}),
    "estimator": ("mixed", {"method": outshine.ShadowSelector(estimator=Ridge()), "quick": True}),
}


def outcome(name):
    kind, options = JOBS[name]
    result = outshine.select(table(kind), "y", n_jobs=1, **options)
    numbers = [value for values in result.study.selection.evidence.values() for value in values]
    if scores := result.validation:
        numbers += [scores.score, *scores.interval, scores.shortlist_score]
    return {"selected": result.selected, "shortlist": result.shortlist, "numbers": numbers}


@pytest.mark.parametrize("name", JOBS)
def test_the_result_is_as_released(name):
    expected, found = json.loads(PINNED.read_text())[name], outcome(name)
    assert found.pop("numbers") == pytest.approx(expected.pop("numbers"), rel=1e-6, nan_ok=True)
    assert found == expected
