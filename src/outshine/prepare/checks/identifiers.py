"""Columns that name or count the rows, or hold prose, instead of measuring anything."""

import re
from collections.abc import Collection

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.dependence import group_labels
from outshine.data.names import names_key, names_sweep
from outshine.data.table import Column, Table
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.profile import TableProfile
from outshine.prepare.rows import unused_name

MIN_VALUES = 20
# Above this share of different values, most of them occur once and none can be learnt.
MOSTLY_DIFFERENT = 0.6
# A run of whole numbers this long is no experiment's design, wherever it starts.
LONG_COUNT = 1_000
MIN_GAPS = 5

_ATOM = r"\[[^\[\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\().%\d])*")
_BRANCH_OR_RING = re.compile(r"[(=#\[]|c1")


def find_text_identifiers(table: Table, eligible: Mask) -> list[Exclusion]:
    found = (_text(table, j) for j in np.flatnonzero(eligible & table.categorical).tolist())
    return [exclusion for exclusion in found if exclusion]


def find_number_identifiers(
    profile: TableProfile, eligible: Mask, unnamed: Collection[str]
) -> list[Exclusion]:
    names, columns = profile.table.names, np.flatnonzero(eligible & profile.whole).tolist()
    found = (_number(profile, j, names[j] in unnamed) for j in columns)
    return [exclusion for exclusion in found if exclusion]


def find_aliases(table: Table, eligible: Mask, groups: Indices) -> list[Exclusion]:
    """Text columns that only spell the groups another way, as a customer's name does."""
    n_groups, found = groups.max() + 1, []
    for j in np.flatnonzero(eligible & table.categorical).tolist():
        if len(table.columns[j].levels) >= max(MIN_VALUES, 0.9 * n_groups):
            labels = group_labels(table.column(j))
            n_both = len(np.unique(labels * n_groups + groups))
            if n_both <= 1.1 * min(labels.max() + 1, n_groups):
                found.append(identifier(table.names[j], "it names the group"))
    return found


def name_gap_flags(table: Table, texts: Collection[str], targets: Table) -> dict[str, str]:
    """Name a 0/1 column for each text with gaps. Having a cabin can tell what its number cannot."""
    flags = {}
    for name in texts:
        n_gaps = np.isnan(table.column(table.position[name])).sum()
        if MIN_GAPS <= n_gaps <= table.n_rows - MIN_GAPS:
            flags[unused_name(unused_name(f"{name}_missing", targets), table)] = name
    return flags


def holds_smiles(column: Column) -> bool:
    """Judged by spelling, so that it needs no RDKit."""
    texts = _some_levels(column)
    spelled = [text for text in texts if _SMILES.fullmatch(text)]
    branched = sum(bool(_BRANCH_OR_RING.search(text)) for text in spelled)
    return len(spelled) >= max(5, 0.8 * len(texts)) and branched >= 0.2 * len(spelled)


def identifier(name: str, because: str) -> Exclusion:
    message = (
        f"{name!r} is set aside as an identifier: {because}. If it is a real measurement, "
        "name it with --keep."
    )
    return Exclusion(name, f"an identifier: {because}", "identifier", message)


def _some_levels(column: Column) -> list[str]:
    return [text.strip() for text in column.levels[:: max(1, len(column.levels) // 100)]]


def _text(table: Table, j: int) -> Exclusion | None:
    if len((column := table.columns[j]).levels) < 5:
        return None
    codes = table.column(j)
    name, present = column.name, codes[~np.isnan(codes)]
    n_values = np.count_nonzero(np.bincount(present.astype(np.intp)))
    many = n_values >= MIN_VALUES
    unique = 5 <= n_values == len(present) and 2 * n_values > len(codes)
    different = unique or (many and n_values > MOSTLY_DIFFERENT * len(present))
    count = f"{n_values:,} different texts in {len(present):,} rows"
    if different and holds_smiles(column):
        message = (
            f"{name!r} holds SMILES and is set aside as an identifier. To select among molecular "
            f"descriptors computed from it, give --smiles {name!r}."
        )
        return Exclusion(name, "an identifier: SMILES", "identifier", message, holds_smiles=True)
    wordy = np.mean([len(text.split()) for text in _some_levels(column)]) >= 5
    if wordy and (different or (many and n_values > 0.3 * len(present))):
        message = (
            f"{name!r} is set aside as free text: {count}. Turn it into numbers or a few "
            "categories first, or name it with --keep."
        )
        return Exclusion(name, f"free text: {count}", "free-text", message)
    return identifier(name, count) if different else None


def _number(profile: TableProfile, j: int, is_unnamed: bool) -> Exclusion | None:
    name, n_rows = profile.table.names[j], profile.table.n_rows
    span = profile.high[j] - profile.low[j] + 1
    if span < min(0.5 * n_rows, 5):
        return None
    hinted = is_unnamed or names_key(name)
    if not hinted and (not 0.5 * n_rows <= span <= 1.25 * n_rows or names_sweep(name)):
        return None
    seen = profile.sample.column(j)
    if not hinted and len(np.unique(seen)) <= MOSTLY_DIFFERENT * len(seen):
        return None
    values = profile.table.column(j)
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    if _counts_rows(values, distinct, n_rows, hinted):
        return identifier(name, f"it numbers the rows from {distinct[0]:.0f} to {distinct[-1]:.0f}")
    # Scattered whole numbers are amounts or codes, and only the name tells which.
    many = len(distinct) >= min(MOSTLY_DIFFERENT * len(values), max(MIN_VALUES, len(values) ** 0.5))
    if names_key(name) and many:
        return identifier(name, f"its name says so, and it has {len(distinct):,} different values")
    if is_unnamed and len(distinct) == len(values) > 0.9 * n_rows:
        return identifier(name, "it gives every row a whole number of its own")
    if is_unnamed and np.mean(np.diff(values) == 1) > 0.8:
        return identifier(name, "it has no name and counts up, starting over now and then")
    return None


def _counts_rows(values: Floats, distinct: Floats, n_rows: int, hinted: bool) -> bool:
    """Whether the values fill a range once over, which no measurement does by chance."""
    if len(values) < 0.9 * n_rows or distinct[-1] - distinct[0] >= 1.25 * len(distinct):
        return False
    # Copied rows repeat their numbers, but the rest still count up.
    counts_up = np.mean(np.diff(values) == 1) > 0.75
    if len(distinct) < (MOSTLY_DIFFERENT if counts_up else 1) * len(values):
        return False
    if hinted or n_rows >= LONG_COUNT:
        return True
    # Numbering starts at 0 or 1, or just past a round number; years and sweeps start anywhere.
    start = distinct[0]
    return n_rows >= MIN_VALUES and (
        start in (0, 1) or (start > 1 and start % 100 == 1 and not 1800 < start < 2100)
    )
