"""Finds several series in one table: each store or station measured on the same dates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Indices, Mask
from outshine.core.findings import Finding
from outshine.data.serial import share_serial
from outshine.data.target import Target
from outshine.prepare.checks.entities import MAX_SUSPECTS, label_rows
from outshine.prepare.checks.names import names_quantity
from outshine.prepare.checks.profile import TableProfile
from outshine.prepare.checks.timing import MAX_DATES, dated_columns, read_moments

MIN_DATES = 10
MIN_SERIES_FOR_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Panel:
    """`key` names the column that tells the series apart, unless the known groups do."""

    date: str
    key: str | None
    series: Indices


def find_panel(
    profile: TableProfile, target: Target, candidates: Mask, groups: Indices | None
) -> Panel | None:
    """Return a date and a key that form a grid, if rows depend on the past of their series."""
    table = profile.table
    dates = dated_columns(table, candidates)
    for date in dates[:MAX_DATES]:
        moments = np.unique(read_moments(table, table.names[date]), return_inverse=True)[1]
        n_dates = int(moments.max()) + 1
        per_date = table.n_rows / n_dates
        if n_dates < MIN_DATES or per_date < 1.5:
            continue
        for key, series in _series(profile, candidates, groups, per_date):
            others = candidates & np.array(
                [c.kind != "date" and c.name != key for c in table.columns]
            )
            order = np.lexsort((moments, series))
            if _is_grid(series, moments) and share_serial(
                table.take(order, others), target.take(order)
            ):
                return Panel(table.names[date], key, series)
    return None


def report_series(panel: Panel) -> Finding:
    message = (
        f"{panel.key!r} is taken as the group: the table holds {panel.series.max() + 1:,} series "
        f"over {panel.date!r}. Each stays together in shadows and folds. --group none turns this "
        "off."
    )
    return Finding("group", panel.key, message)


def _series(
    profile: TableProfile, candidates: Mask, groups: Indices | None, per_date: float
) -> Iterator[tuple[str | None, Indices]]:
    """The groups if they are known, or else each column with about as many values as fit a date."""
    if groups is not None:
        yield None, groups
        return
    table = profile.table
    coded = np.flatnonzero(candidates & (table.categorical | profile.whole))
    for j in coded[:MAX_SUSPECTS].tolist():
        fits = 0.9 <= len(np.unique(profile.sample.column(j))) / per_date <= 2
        if fits and not names_quantity(table.names[j]):
            yield table.names[j], label_rows(table.column(j))


def _is_grid(series: Indices, moments: Indices) -> bool:
    """Whether a series has one row for each date, and has at least half of the dates."""
    n_dates = moments.max() + 1
    n_cells = len(np.unique(series * n_dates + moments))
    return bool(n_cells >= max(0.95 * len(series), 0.5 * n_dates * (series.max() + 1)))
