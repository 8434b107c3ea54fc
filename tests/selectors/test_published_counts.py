"""The counts that users of these methods know from public tables."""

import pandas as pd
from sklearn.model_selection import KFold

from outshine import (
    CorrelationFilter,
    ElasticNetSelector,
    LassoSelector,
    VarianceFilter,
    VIPSelector,
)


def test_logs(public_data):
    X = pd.read_csv(public_data / "logSdataset1290.csv", index_col=0)
    y = X.pop("logS")
    varying = X.loc[:, VarianceFilter().fit(X).support_]
    distinct = varying.loc[:, CorrelationFilter(0.9, strategy="redundancy").fit(varying).support_]
    assert [part.shape[1] for part in (X, varying, distinct)] == [196, 176, 139]
    selectors = [VIPSelector(), LassoSelector(cv=KFold(5)), ElasticNetSelector(cv=KFold(5))]
    assert [selector.fit(distinct, y).support_.sum() for selector in selectors] == [28, 116, 118]


def test_fingerprint_bits(public_data):
    X = pd.read_csv(public_data / "qsarkit_demo_fp256.csv")
    y = X.pop("y")
    fitted = CorrelationFilter(0.9, strategy="target").fit(X, y)
    assert VarianceFilter().fit(X).support_.sum() == 107
    assert (fitted.support_.sum(), fitted.constant_.sum()) == (61, 149)
