"""Contiguous bands of a spectrum, chosen by interval PLS."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.errors import check_count, check_number
from outshine.core.findings import Finding
from outshine.core.seeds import RandomState, as_generator
from outshine.data.dependence_detection import TimeOption
from outshine.data.problem import Problem
from outshine.data.table import Table
from outshine.nulls.nuisance import covariate_basis
from outshine.results.guarantee import Guarantee
from outshine.results.selection import Selection, decisions_from
from outshine.selectors.base import RowAwareSelector
from outshine.selectors.interval_search import IntervalPath, search_intervals
from outshine.selectors.safeguards import without_constants
from outshine.spectra.ranges import range_label, true_runs, unbroken_stretches
from outshine.spectra.recognition import presumed_spectra
from outshine.stats.design import LinearDesign, make_design
from outshine.stats.splits import make_folds

HEURISTIC = Guarantee(note="Bands are chosen for how well they predict, and are put to no test")
NO_SPECTRUM = Finding(
    "no-spectrum",
    None,
    "No spectrum was found, so the columns were cut into intervals in the table's order. That "
    "means little unless neighbours belong together; the default method needs no order.",
)


@dataclass(eq=False, repr=False)
class IntervalSelector(RowAwareSelector):
    """Keep the contiguous bands of a spectrum that predict best with PLS. Heuristic.

    The spectrum is cut into equal intervals. One at a time, the interval that most lowers the
    cross-validated error is added, with the number of components chosen afresh for each trial
    (forward interval PLS). The search keeps the intervals that gain more than the best of as many
    useless ones would. Columns are standardised, and classes become indicators (PLS-DA). A column
    outside the spectrum, such as a temperature, is an interval of its own.

    Parameters
    ----------
    n_intervals : int, default=20
        Into how many intervals the channels are cut.
    max_share : float, default=0.5
        The largest share of the channels that is kept. One interval is always allowed.
    max_components : int, default=10
        The most PLS components that are tried. With many more, the search favours intervals
        whose faint differences happen to fit.
    cv : int, splitter or list of (train, test), default=5
        A count gives shuffled folds that respect classes, groups and time.
    task : {"auto", "regression", "classification"}, default="auto"
        How to read the target. By default its values decide.
    adjust : list of str or int, optional
        Columns of `X` to adjust for. What they explain is taken out of the channels and the
        target, and they stay in the output of `transform`.
    min_features : int, default=0
        If fewer columns are selected, keep the next best too, as "Unproven".
    time : str, int or bool, optional
        The column that orders the rows in time; True if they are in time order; False if they are
        no time series. By default a date column is used when the target follows it.
    random_state : int or generator, optional
        One seed gives one result. By default every fit draws afresh.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    intervals_ : list of (str, str)
        The first and the last column of each kept band, in the table's order. Intervals that
        touch are one band.
    n_components_ : int
        The components of the best model on the kept bands, or 0 if none was kept.
    selection_ : Selection
        Each column's decision, evidence and reason; `to_frame()` gives it as a table.

    References
    ----------
    Nørgaard et al. (2000), Interval partial least-squares regression, Appl. Spectrosc. 54, 413.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from outshine import IntervalSelector
    >>> rng = np.random.default_rng(0)
    >>> nm = np.arange(900, 1100, 2)
    >>> peaks = np.exp(-(((nm - np.array([[940], [1004], [1060]])) / 10) ** 2))
    >>> amounts = rng.random((80, 3))
    >>> spectra = amounts @ peaks + rng.normal(0, 0.01, (80, 100))
    >>> X = pd.DataFrame(spectra, columns=nm).add_suffix(" nm")
    >>> y = amounts[:, 1] + rng.normal(0, 0.03, 80)
    >>> IntervalSelector(random_state=0).fit(X, y).intervals_
    [('1000 nm', '1008 nm')]
    """

    n_intervals: int = 20
    _: KW_ONLY
    max_share: float = 0.5
    max_components: int = 10
    cv: Any = 5
    task: str = "auto"
    adjust: Any = None
    min_features: int = 0
    time: TimeOption = None
    random_state: RandomState = None
    verbose: bool = False

    def _select(self, problem: Problem) -> Selection:
        check_count("n_intervals", self.n_intervals)
        check_count("max_components", self.max_components)
        check_number("max_share", self.max_share, 0, 1, ends="(]")
        table, design = problem.table, _adjusted_design(problem)
        spectra = presumed_spectra(table)
        stretches = _stretches(table, spectra or [slice(0, table.n_columns)])
        bands = _cut(stretches, self.n_intervals)
        singles = _best_outside(design, np.concatenate(stretches), self.n_intervals)
        intervals = [*bands, *singles[:, None]]
        sizes = np.array([len(band) for band in bands] + [0] * len(singles))
        path = search_intervals(
            design,
            [np.flatnonzero(np.isin(design.encoding.owners, members)) for members in intervals],
            sizes,
            self.max_share * sizes.sum(),
            make_folds(problem, self.cv, as_generator(self.random_state)),
            self.max_components,
        )
        selection = _record(table.names, intervals, path, () if spectra else (NO_SPECTRUM,))
        selection = without_constants(selection, table)
        kept = [
            part[run]
            for part in sorted([*stretches, *singles[:, None]], key=lambda part: part[0])
            for run in true_runs(selection.support[part])
        ]
        self.intervals_ = [(table.names[band[0]], table.names[band[-1]]) for band in kept]
        self.n_components_ = selection.details["n_components"]
        return selection


def _adjusted_design(problem: Problem) -> LinearDesign:
    design = make_design(problem, covariate_basis(problem))
    Z, Y = design.covariates, design.Y
    return replace(design, Y=Y - Z @ (Z.T * design.weights @ Y) / len(Y))


def _stretches(table: Table, spectra: Sequence[slice]) -> list[Indices]:
    positions = np.arange(table.n_columns)
    return [
        positions[run][part] for run in spectra for part in unbroken_stretches(table.names[run])
    ]


def _cut(stretches: Sequence[Indices], n_intervals: int) -> list[Indices]:
    """Intervals of about equal width, none of which spans two stretches."""
    width = max(1, sum(map(len, stretches)) / n_intervals)
    return [
        interval
        for stretch in stretches
        for interval in np.array_split(stretch, max(1, round(len(stretch) / width)))
    ]


def _best_outside(design: LinearDesign, channels: Indices, limit: int) -> Indices:
    """The other columns, or of many those that correlate best with the target."""
    products = design.X.T @ (design.Y * design.weights[:, None])
    strengths = design.encoding.per_column(np.sum(products**2, axis=1))
    others = np.setdiff1d(np.arange(len(strengths)), channels)
    return np.sort(others[np.argsort(-strengths[others], kind="stable")[:limit]])


def _record(
    names: tuple[str, ...],
    intervals: Sequence[Indices],
    path: IntervalPath,
    findings: tuple[Finding, ...],
) -> Selection:
    r2_alone, added = np.full((2, len(names)), np.nan)
    reasons = ["Outside the spectrum, and less related to the target than others."] * len(names)
    steps = {k: step for step, k in enumerate(path.order[: path.n_kept])}
    for k, members in enumerate(intervals):
        label = range_label(names[members[0]], names[members[-1]])
        reason = f"{label} was not added: other intervals gained more, or it gained too little."
        if k in steps:
            added[members] = steps[k] + 1
            reason = (
                f"{label} was added in step {steps[k] + 1}, which brought the search's own R² to "
                f"{path.r2[steps[k]]:.3f}."
            )
        r2_alone[members] = path.r2_alone[k]
        for j in members:
            reasons[j] = reason
    support = ~np.isnan(added)
    return Selection(
        "intervals",
        names,
        decisions_from(support),
        tuple(reasons),
        support,
        {"r2_alone": r2_alone, "step": added},
        HEURISTIC,
        findings=findings,
        details={
            "n_intervals": len(intervals),
            "n_components": path.n_components[path.n_kept - 1] if path.n_kept else 0,
        },
    )
