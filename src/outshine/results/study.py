"""What a whole job found, as plain data: `study` fills it, `io` stores it, `report` draws it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.findings import Finding
from outshine.data.target import Task
from outshine.results.effects import Effect
from outshine.results.model import StoredModel
from outshine.results.molecules import Molecules as Molecules
from outshine.results.reading import Reading
from outshine.results.selection import Selection
from outshine.results.spectra import Spectra


@dataclass(frozen=True)
class Step:
    """One method of a chain, and how many columns it took and kept."""

    method: str
    n_in: int
    n_out: int


@dataclass(frozen=True)
class Substitute:
    name: str
    correlation: float


@dataclass(frozen=True)
class ShortlistEntry:
    """`direction` is how the target (or its last class) moves as the column rises."""

    name: str
    direction: Literal["up", "down", "mixed", "by level"]
    substitutes: tuple[Substitute, ...] = ()
    forced: bool = False


@dataclass(frozen=True)
class Shortlist:
    """The list, and the inner cross-validated score and standard error at each size tried."""

    entries: tuple[ShortlistEntry, ...]
    metric: str
    sizes: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    errors: tuple[float, ...] = ()


@dataclass(frozen=True)
class Stability:
    """Nogueira's index over `n_samples` refits; `frequencies` omits columns never chosen."""

    index: float | None
    chance_index: float | None
    n_samples: int
    scheme: str
    frequencies: Mapping[str, float]


@dataclass(frozen=True)
class Randomisation:
    """The whole procedure's score on shuffled targets."""

    scores: tuple[float, ...]
    pvalue: float


@dataclass(frozen=True)
class PairedDifference:
    """One score less another on the same rows, and its 95% interval."""

    difference: float
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each scored row's prediction, by a model and a list of columns that never saw that row.

    `rows` are positions in the table that was scored, from 0, and `row_names` their identifiers.
    `observed` holds values, class codes or follow-up times. `predicted` is `[row, output]`: the
    value or the relative risk, or a probability for each class.
    """

    rows: Indices
    folds: Indices
    observed: Floats
    predicted: Floats
    events: Mask | None = None
    weights: Floats | None = None
    row_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Validation:
    """Scores on rows that selection never saw. Higher is better; intervals are 95%.

    `scheme` describes the folds in words. `chance_score` is that of predicting the mean or the
    class shares. A loss is the score of all columns less that of the selection or the short list.
    `measures`, `predictions` and `fold_models` are those of the short list, where there is one.
    """

    metric: str
    model: str
    scheme: str
    score: float
    interval: tuple[float, float]
    fold_scores: tuple[float, ...]
    shortlist_score: float | None
    shortlist_interval: tuple[float, float] | None
    all_columns_score: float
    random_columns_score: float
    chance_score: float
    better_than_chance: bool
    stability: Stability | None = None
    randomisation: Randomisation | None = None
    selection_loss: PairedDifference | None = None
    shortlist_loss: PairedDifference | None = None
    covariates_score: float | None = None
    gain_over_covariates: PairedDifference | None = None
    shortlist_stability: Stability | None = None
    measures: Mapping[str, float] = field(default_factory=dict)
    fold_models: tuple[str, ...] = ()
    predictions: Predictions | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False)
class Study:
    """The result of `select`.

    `selection` covers the candidate columns; `set_aside` gives the reason for each of the others,
    and `identifiers` names those that `apply` carries along. `provenance` holds "versions" (by
    package), "seed", "data_sha256", "source", "command" and "parameters".

    With several targets, `by_target` holds each one's own result, `selection` is their union, and
    the task and the classes are those of the first.
    """

    target: str
    task: Task
    task_reason: str
    classes: tuple[str, ...]
    n_rows: int
    selection: Selection
    set_aside: Mapping[str, str] = field(default_factory=dict)
    identifiers: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    steps: tuple[Step, ...] = ()
    shortlist: Shortlist | None = None
    validation: Validation | None = None
    molecules: Molecules | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)
    positive: str | None = None
    event: str | None = None
    weight: str | None = None
    covariates: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    spectra: Spectra | None = None
    reading: Reading | None = None
    model: StoredModel | None = None
    by_target: "Mapping[str, Study]" = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ComparedMethod:
    """One method in a comparison; `seconds` is its fit on all rows.

    `loss` is the best method's score less this one's, and None for the best.
    """

    name: str
    selection: Selection
    validation: Validation
    seconds: float
    loss: PairedDifference | None = None


@dataclass(frozen=True, eq=False)
class MethodComparison:
    """The result of `compare`: several methods on identical folds."""

    target: str
    task: Task
    n_rows: int
    contenders: tuple[ComparedMethod, ...]
    findings: tuple[Finding, ...] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)
    spectra: Spectra | None = None
