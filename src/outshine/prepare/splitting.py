"""The user's own division of the rows for the score. It changes nothing about the test."""

from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Indices, Mask
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.dependence import RowDependence, group_labels
from outshine.data.names import spaced
from outshine.data.searched_table import SearchedTable
from outshine.data.target import evident_positive, find_label, label_texts
from outshine.data.timing import date_columns, read_moments
from outshine.prepare.rows import Rows

TRAIN = frozenset({"train", "training", "calibration", "cal", "discovery"})
TEST = frozenset({"test", "testing", "holdout", "hold out", "held out", "external"})
VALIDATION = frozenset({"valid", "validation", "val", "dev", "eval", "evaluation"})


@dataclass(frozen=True, eq=False)
class RowSplit:
    """One of these is set: `groups` that folds keep whole, the `test` rows, or each row's rank in
    the `order` of time. `name` is "scaffold", the marking column or "forward"."""

    name: str
    groups: Indices | None = None
    test: Mask | None = None
    order: Indices | None = None

    def take(self, rows: Indices) -> "RowSplit":
        return replace(
            self,
            groups=None if self.groups is None else group_labels(self.groups[rows]),
            test=None if self.test is None else self.test[rows],
            order=None if self.order is None else group_labels(self.order[rows]),
        )


def mark_word(label: str) -> str:
    """Spell "Training set" and "training" alike."""
    return spaced(label).removesuffix(" set")


def read_marks(rows: Rows, name: str, code: str | None) -> tuple[RowSplit, Finding]:
    """The rows that a column marks for testing. Any other row trains."""
    column, values = rows.column(name)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    labels = label_texts(column, distinct)
    if code is None:
        places = _test_labels(name, labels, counts)
    else:
        places = [] if (place := find_label(code, labels)) is None else [place]
    test = np.isin(values, distinct[places])
    if test.all() or not test.any():
        raise InputError(
            f"--split needs rows to train on and rows to test on, but {name!r} holds "
            f"{listed(labels)}. Name the test rows' mark, as in --split {f'{name}=VALUE'!r}."
        )
    message = (
        f"The score is measured on the {test.sum():,} rows where {name!r} is "
        f"{listed(labels[k] for k in places)}; the other {np.sum(~test):,} train."
    )
    return RowSplit(name, test=test), Finding("split", name, message)


def _test_labels(name: str, labels: list[str], counts: Indices) -> list[int]:
    words = [mark_word(label) for label in labels]
    for wanted in (TEST, VALIDATION):
        if places := [k for k, word in enumerate(words) if word in wanted]:
            return places
    if len(labels) != 2:
        return []
    if trains := [k for k, word in enumerate(words) if word in TRAIN]:
        return [1 - trains[0]]
    said = set(spaced(name).split())
    if (yes := evident_positive(labels)) is not None and said & (TRAIN | TEST | VALIDATION):
        return [1 - yes if said & TRAIN else yes]
    return [int(counts[1] <= counts[0])]


def split_forward(searched: SearchedTable, dependence: RowDependence) -> tuple[RowSplit, Finding]:
    """Order the rows by their time, or else by the table's date, or else as they stand."""
    order, name = dependence.time, dependence.time_column
    if order is None and len(dates := date_columns(searched)) > 1:
        raise InputError(f"--split forward could follow {listed(dates)}. Name one with --time.")
    if order is None and dates:
        order, name = group_labels(read_moments(searched.table, dates[0])), dates[0]
    if order is None:
        order = np.arange(searched.table.n_rows)
    by = repr(name) if name else "the order of the rows, unless --time names a column"
    message = f"Each score comes from a model of earlier rows alone, going by {by}."
    guessed = name is None and dependence.time is None
    return RowSplit("forward", order=order), Finding("split", name, message, in_verdict=guessed)
