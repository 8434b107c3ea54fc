"""Everything that sees the target, as one unit that can be repeated on any rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outshine.core.arrays import Indices
from outshine.data.problem import Problem
from outshine.drivers.search import find_drivers
from outshine.models.forecasting import forecast
from outshine.models.metrics import Forecast
from outshine.results.drivers import Drivers
from outshine.results.selection import Selection
from outshine.results.study import Step
from outshine.selectors.chain import Chain, with_forced
from outshine.selectors.list_search import Curve, ListSearch
from outshine.selectors.shadow import decisions_only

# The weakest drivers, which together add less than this share, need not be on the short list.
# With four times as much, lists on logS lost up to 0.013 and half differed from seed to seed.
SPARED = 0.004


@dataclass(frozen=True, eq=False)
class Procedure:
    """A chain, its drivers and its short list, and the model that they are judged by.

    Drivers are looked for at `drivers_fdr`, if that is given and the chain selects anything.
    """

    chain: Chain
    forced: tuple[str, ...] = ()
    model: Any = "auto"
    metric: Any = None
    size: int | None = None
    seed: int = 0
    drivers_fdr: float | None = None

    def select(
        self, problem: Problem, n_jobs: int | None = 1, *, in_fold: bool = False
    ) -> tuple[Selection, tuple[Step, ...]]:
        selection, steps = self.chain.fit(problem, self.seed, n_jobs)
        if self.drivers_fdr is not None:
            drivers = Drivers()
            if selection.support.any():
                drivers = find_drivers(
                    problem, self.drivers_fdr, self.seed, n_jobs, in_fold=in_fold
                )
            selection = replace(selection, drivers=drivers)
        return with_forced(selection, self.forced), steps

    def select_in_fold(self, problem: Problem) -> tuple[Indices, Drivers | None]:
        """The positions of the columns that these rows alone would select, and their drivers."""
        if not problem.target.varies:
            return np.sort(positions(problem, self.forced)), None
        with decisions_only():
            selection = self.select(problem, in_fold=True)[0]
        return np.flatnonzero(selection.support), selection.drivers

    def shorten(
        self,
        problem: Problem,
        selected: Indices,
        drivers: Drivers | None,
        n_jobs: int | None = 1,
        best_model: str | None = None,
        *,
        in_fold: bool = False,
    ) -> tuple[Indices, Curve | None]:
        """The short list, in its order. With drivers any candidate may join it, else the selected.

        `best_model` is what "auto" chose on all of these columns, if that is known already.
        """
        if not len(selected) or not problem.target.varies:
            return selected, None
        is_open = drivers is not None and (bool(drivers.sets) or len(selected) > len(self.forced))
        pool = np.arange(problem.table.n_columns) if is_open else selected
        part = problem.take(columns=pool)
        is_settled = self.model == "auto" and best_model and is_open
        search = ListSearch(
            part,
            positions(part, self.forced),
            positions(part, drivers.leads if drivers else ()),
            np.searchsorted(pool, selected),
            self.size,
            best_model if is_settled else self.model,
            self.metric,
            seed=self.seed,
            n_needed=_leads_needed(drivers),
            whole_curve=not in_fold,
        )
        order, size, curve = search.run(n_jobs)
        family = part.family_of[order]
        return pool[order[np.isin(family, family[:size])]], curve

    def forecast(
        self, train: Problem, test: Problem, columns: Indices, n_jobs: int | None = 1
    ) -> Forecast:
        narrow = train.take(columns=columns), test.take(columns=columns)
        return forecast(self.model, *narrow, self.seed, n_jobs)


def _leads_needed(drivers: Drivers | None) -> int:
    """How many leading columns it takes to reach nearly all that the drivers explain."""
    sets = drivers.sets if drivers else ()
    left = np.cumsum([driver.strength for driver in sets][::-1])[::-1]
    needed = zip(sets, left > SPARED * left[:1], strict=True)
    return sum(driver.n_leading for driver, is_needed in needed if is_needed)


def positions(problem: Problem, names: Iterable[str]) -> Indices:
    return np.array([problem.table.position[name] for name in names], dtype=np.intp)
