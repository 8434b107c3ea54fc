"""The few columns that tell what no others do, at a false discovery rate over sets."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from outshine.core.arrays import Floats
from outshine.core.errors import check_choice, check_number, listed
from outshine.core.seeds import RandomState
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.data.target import Classes, Quantity, Survival
from outshine.drivers.search import find_drivers
from outshine.results.drivers import Driver
from outshine.results.selection import CONFIRMED, REJECTED, TENTATIVE, Selection
from outshine.selectors.base import RowAwareSelector


@dataclass(eq=False, repr=False)
class DriverSelector(RowAwareSelector):
    """Find the few columns that tell what no others do.

    A driver is a small set of look-alike columns, at least one of which belongs to the simplest
    model that explains the target. The rate is over sets. It rests on a model (a sum of lines,
    curves, steps and interactions of two columns) and on simulation. A driver need not be a cause.

    Parameters
    ----------
    fdr : float, default=0.1
        The expected share of sets that hold no column of the simplest model.
    keep : {"leads", "members"}, default="leads"
        What `transform` keeps: each set's likeliest member, or all members.
    task : {"auto", "regression", "classification"}, default="auto"
        How the target is read. A structured array of events and times is read as survival.
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they
        are no time series. A column's recent past then counts as part of the column.
    adjust : str or list of str, optional
        Covariates: columns that are always kept, and that a driver must tell more than.
    families : dict of str to list of str, optional
        Columns that are judged, kept and dropped as one, by the family's name.
    min_features : int, default=0
        Keep at least this many columns. Those beyond the rate are marked Unproven.
    random_state : int or generator, optional
        One seed gives one result.
    n_jobs : int, optional
        Threads, or -1 for all. The result does not depend on it.

    Attributes
    ----------
    drivers_ : list of list of str
        The sets, strongest first, each led by its likeliest member.
    probabilities_ : ndarray of shape (n_features_in_,)
        Each column's chance of belonging to the simplest model.
    selection_ : Selection
        The record. Leads are Confirmed and other members Tentative. `selection_.drivers.sets`
        has each set's probability and strength.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from outshine import DriverSelector
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(200, 3)), columns=["dose", "age", "noise"])
    >>> X["echo"] = X["dose"] + rng.normal(size=200) / 2
    >>> y = 3 * X["dose"] + X["age"] ** 2 + rng.normal(size=200)
    >>> DriverSelector(random_state=0).fit(X, y).drivers_
    [['dose'], ['age']]
    """

    fdr: float = 0.1
    _: KW_ONLY
    keep: str = "leads"
    task: str = "auto"
    time: TimeOption = None
    adjust: str | Sequence[str] | None = None
    families: Mapping[str, Sequence[str]] | None = None
    min_features: int = 0
    random_state: RandomState = None
    n_jobs: int | None = None

    target_kinds = (Quantity, Classes, Survival)

    @property
    def drivers_(self) -> list[list[str]]:
        check_is_fitted(self, "selection_")
        return self.selection_.drivers.names if self.selection_.drivers else []

    @property
    def probabilities_(self) -> Floats:
        check_is_fitted(self, "selection_")
        return self.selection_.evidence["probability"]

    def _select(self, problem: Problem) -> Selection:
        check_number("fdr", self.fdr, 0, 1, ends="()")
        check_choice("keep", self.keep, ("leads", "members"))
        drivers = find_drivers(problem, self.fdr, self.random_state, self.n_jobs)

        table = problem.table
        chances = np.array([drivers.probabilities.get(name, 0.0) for name in table.names])
        decisions, strengths = np.full(len(chances), REJECTED, object), np.zeros(len(chances))
        reasons = [f"In no set: it has a chance of {each:.0%} to be a driver." for each in chances]
        for driver in drivers.sets:
            for place, name in enumerate(driver.columns):
                j, leads = table.position[name], place < driver.n_leading
                decisions[j], strengths[j] = CONFIRMED if leads else TENTATIVE, driver.strength
                reasons[j] = _reason(driver, place)
        support = decisions == CONFIRMED if self.keep == "leads" else decisions != REJECTED
        return Selection(
            "drivers",
            table.names,
            tuple(decisions),
            tuple(reasons),
            support,
            {"strength": strengths, "probability": chances},
            drivers.guarantee,
            drivers=drivers,
        )


def _reason(driver: Driver, place: int) -> str:
    own, rest = f"{driver.probabilities[place]:.0%}", driver.columns[driver.n_leading :]
    if place >= driver.n_leading:
        lead = driver.family or driver.lead
        return f"Looks like {lead!r} and could be the driver in its place, with a chance of {own}."
    subject = f"Its family {driver.family!r} is" if driver.family else "It is"
    if not rest:
        return f"{subject} a driver, with a chance of {own}."
    return (
        f"{subject} the likeliest ({own}) of a set with {listed(rest, 3)}, which holds a driver "
        f"with a chance of {driver.probability:.0%}."
    )
