"""Everything that sees the target, as one unit that can be repeated on any rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outshine.core.arrays import Indices
from outshine.data.problem import Problem
from outshine.models.forecasting import forecast
from outshine.models.metrics import Forecast
from outshine.selectors.chain import Chain
from outshine.selectors.shortlist import ShortlistSelector


@dataclass(frozen=True, eq=False)
class Procedure:
    """A chain, then the short list of what it kept, and the model that both are judged by."""

    chain: Chain
    forced: tuple[str, ...] = ()
    model: Any = None
    metric: Any = None
    size: int | None = None
    seed: int = 0

    def select(self, problem: Problem) -> Indices:
        """The positions of the columns that these rows alone would select, forced ones too."""
        names = list(self.forced)
        if problem.target.varies:
            names += self.chain.fit(problem, self.seed, n_jobs=1)[0].selected
        return positions(problem, names)

    def shortener(self, n_jobs: int | None = 1) -> ShortlistSelector:
        return ShortlistSelector(
            self.size,
            estimator=self.model,
            metric=self.metric,
            keep=self.forced,
            random_state=self.seed,
            n_jobs=n_jobs,
        )

    def forecast(
        self, train: Problem, test: Problem, columns: Indices, n_jobs: int | None = 1
    ) -> Forecast:
        narrow = train.take(columns=columns), test.take(columns=columns)
        return forecast(self.model, *narrow, self.seed, n_jobs)


def positions(problem: Problem, names: list[str]) -> Indices:
    return np.unique(np.array([problem.table.position[name] for name in names], dtype=np.intp))
