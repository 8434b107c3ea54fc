"""The records of a search for drivers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from outshine.results.guarantee import Guarantee


@dataclass(frozen=True)
class Driver:
    """Look-alike columns, at least one of which belongs to the simplest model of the target.

    `columns` starts with the lead, the likeliest member. `probabilities` holds each column's own
    chance of belonging to that model, and `probability` the chance that at least one does.
    `strength` is the share of the target's variation that the lead adds to the leads before it,
    of what time and covariates leave. The lead is `n_leading` columns long, which is more than one
    only for a family, named in `family`. In a spectrum, `band` names the first and last of a run
    of channels.
    """

    columns: tuple[str, ...]
    probabilities: tuple[float, ...]
    probability: float
    strength: float = 0.0
    n_leading: int = 1
    family: str | None = None
    band: tuple[str, ...] = ()

    @property
    def lead(self) -> str:
        return self.columns[0]

    @property
    def leading(self) -> tuple[str, ...]:
        """The columns that stand for the set: its lead, or the whole of the lead's family."""
        return self.columns[: self.n_leading]


@dataclass(frozen=True)
class Drivers:
    """Disjoint sets, strongest first, and the rate at which they hold no driver.

    `accounted_for` gives, for a column that matters but is in no set, the leads that explain why.
    `probabilities` holds each column's chance of belonging to the simplest model, if it has any.
    `n_rows` were searched, which for a long table is a sample.
    """

    sets: tuple[Driver, ...] = ()
    guarantee: Guarantee = field(default_factory=Guarantee)
    accounted_for: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    probabilities: Mapping[str, float] = field(default_factory=dict)
    n_rows: int = 0

    @property
    def names(self) -> list[list[str]]:
        return [list(driver.columns) for driver in self.sets]

    @property
    def leads(self) -> list[str]:
        """The columns that stand for the sets, strongest first."""
        return [name for driver in self.sets for name in driver.leading]
