"""What a column does to the target: a direction, a size, and what a picture of it needs."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Direction: TypeAlias = Literal["up", "down", "mixed", "by level"]


@dataclass(frozen=True)
class Observed:
    """The rows at one level of a column, or in one stretch of it, whose median is `position`.

    `mean` is the target's, or the positive class's share. A quantity has `quartiles`. Survival has
    Kaplan and Meier's estimate at each of the effect's `times`, until no row is left at risk.
    """

    label: str
    position: float
    n_rows: int
    mean: float
    quartiles: tuple[float, float] | None = None
    survival: tuple[float, ...] = ()


@dataclass(frozen=True)
class Contrast:
    """The size of an effect: the outcome where the column is at `start`, and where it is at `end`.

    The outcome is the target's mean, or the chance of the positive class.
    """

    start: str
    end: str
    before: float
    after: float


@dataclass(frozen=True)
class HazardRatio:
    """Cox's ratio for a `step` such as "per 10" or "for B against A", and its 95% interval."""

    step: str
    ratio: float
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Effect:
    """One column's effect, with the other named columns and any covariates held fixed.

    `direction` is how the outcome (under survival, the hazard) moves as the column rises, and
    `direction_alone` the same with nothing held fixed. `fitted` is the outcome at each of
    `positions`, which for a category number the `observed` levels, and `at_gaps` is the outcome
    where the column is missing. Under survival, both are logarithms of a relative hazard.
    Far down a long list, an effect has only its direction.
    A column that the others all but determine is fitted without them: `others_fixed` is False.
    """

    name: str
    direction: Direction
    kind: Literal["number", "date", "category"] = "number"
    direction_alone: Direction = "mixed"
    positions: tuple[float, ...] = ()
    fitted: tuple[float, ...] = ()
    at_gaps: float | None = None
    observed: tuple[Observed, ...] = ()
    times: tuple[float, ...] = ()
    contrast: Contrast | None = None
    hazard_ratio: HazardRatio | None = None
    others_fixed: bool = True
