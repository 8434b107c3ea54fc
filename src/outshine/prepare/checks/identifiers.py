"""Columns that name or count the rows, or hold prose, instead of measuring anything."""

import re
from collections.abc import Collection

import numpy as np

from outshine.core.arrays import Floats, Mask
from outshine.data.names import names_counter, names_entity, names_key, names_quantity
from outshine.data.table import Column, Table
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.profile import TableProfile

MIN_VALUES = 20
# Above this share of different values, most of them occur once and none can be learnt.
MOSTLY_DIFFERENT = 0.6
# A run of whole numbers this long is no experiment's design, wherever it starts.
LONG_COUNT = 1_000

_ATOM = r"\[[^\[\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\().%\d])*")
_BRANCH_OR_RING = re.compile(r"[(=#\[]|c1")


def find_identifiers(
    profile: TableProfile, eligible: Mask, unnamed: Collection[str]
) -> list[Exclusion]:
    table = profile.table
    found = (
        _text(table, j) if table.categorical[j] else _number(profile, j, table.names[j] in unnamed)
        for j in np.flatnonzero(eligible & (table.categorical | profile.whole)).tolist()
    )
    return [exclusion for exclusion in found if exclusion]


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
    is_key = names_key(name)
    hinted = is_key or is_unnamed or names_counter(name) or names_entity(name)
    if not hinted and (not 0.5 * n_rows <= span <= 1.25 * n_rows or names_quantity(name)):
        return None
    seen = profile.sample.column(j)
    if not hinted and len(np.unique(seen)) <= MOSTLY_DIFFERENT * len(seen):
        return None
    values = profile.table.column(j)
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    if _counts_rows(values, distinct, n_rows, hinted):
        return identifier(name, f"it numbers the rows from {distinct[0]:.0f} to {distinct[-1]:.0f}")
    if is_key and len(distinct) > MOSTLY_DIFFERENT * len(values):
        return identifier(name, f"its name says so, and it has {len(distinct):,} different values")
    if hinted and len(distinct) == len(values) > 0.9 * n_rows:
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
    return n_rows >= MIN_VALUES and (start in (0, 1) or (start > 1 and start % 1000 == 1))
