"""The rows that each of BorutaSHAP's trials fits on, and those that it measures on."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import ks_2samp
from sklearn.ensemble import IsolationForest

from outshine.core.arrays import Floats, Indices
from outshine.core.seeds import draw_seed
from outshine.data.encoding import Encoding, encode
from outshine.data.problem import Problem
from outshine.data.table import BLOCK_CELLS, Table
from outshine.data.target import Classes
from outshine.importance.rounds import MAX_EXPLAINED_ROWS, TEST_SHARE
from outshine.stats.splits import Split, holdout

SAMPLE_STEPS = 20
MATCH_PVALUE = 0.95


@dataclass(frozen=True, eq=False)
class Anomalies:
    """An isolation forest, and its scores for the table; for a large one, for a random part."""

    table: Table
    encoding: Encoding
    forest: IsolationForest
    reference: Floats

    @classmethod
    def of(cls, table: Table, rng: np.random.Generator) -> "Anomalies":
        limit = max(MAX_EXPLAINED_ROWS, BLOCK_CELLS // table.n_columns)
        X, encoding = encode(table.take(np.sort(rng.permutation(table.n_rows)[:limit])), "trees")
        forest = IsolationForest(random_state=draw_seed(rng)).fit(X)
        return cls(table, encoding, forest, forest.score_samples(X))

    def scores(self, rows: Indices) -> Floats:
        if len(self.reference) == self.table.n_rows:
            return self.reference[rows]
        return self.forest.score_samples(self.encoding.apply(self.table.take(rows)))


def matching_subset(scores: Floats, reference: Floats, rng: np.random.Generator) -> Indices:
    """Draw 5% of `scores`, then 10% and so on, until they are distributed like `reference`."""
    for step in range(1, SAMPLE_STEPS):
        size = max(2, round(len(scores) * step / SAMPLE_STEPS))
        subset = np.sort(rng.permutation(len(scores))[:size])
        if ks_2samp(scores[subset], reference, method="asymp").pvalue > MATCH_PVALUE:
            return subset
    return np.arange(len(scores))


@dataclass(frozen=True, eq=False)
class TrialSplitter:
    """A `Plan.split`. `strata` stands in for the classes; `anomalies` thins the measured rows."""

    problem: Problem
    holds_out: bool
    strata: Indices | None
    anomalies: Anomalies | None

    def __call__(self, rows: Indices, rng: np.random.Generator) -> Split:
        train = test = np.arange(len(rows))
        if self.holds_out:
            part = self.problem.take(rows)
            if self.strata is not None:
                labels = self.strata[rows].astype(np.float64)
                part = replace(part, target=Classes("stratify", labels))
            train, test = holdout(part, TEST_SHARE, rng)
        if self.anomalies is not None:
            test = np.sort(rng.permutation(test)[:MAX_EXPLAINED_ROWS])
            scores = self.anomalies.scores(rows[test])
            test = test[matching_subset(scores, self.anomalies.reference, rng)]
        return train, test
