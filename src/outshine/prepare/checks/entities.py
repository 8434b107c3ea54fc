"""Finds the customer or patient that several rows belong to. It never looks at the target."""

from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.findings import Finding
from outshine.data.dependence import group_labels
from outshine.data.names import marks_key, names_entity, names_key, names_quantity
from outshine.data.ranks import average_ranks
from outshine.data.table import Table
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.identifiers import MOSTLY_DIFFERENT, holds_smiles, identifier
from outshine.prepare.checks.profile import TableProfile

MIN_VALUES = 3
MIN_PAIRS = 10
MIN_ENTITIES = 20
FEW_ROWS = 10
MAX_PROBES = 200
MAX_SUSPECTS = 40
MAX_PAIRS = 600


@dataclass(frozen=True, eq=False)
class CandidateKey:
    """A column whose values repeat, and the evidence that each value is one entity.

    `size` is the mean number of rows for each of `n_values`. Of `n_telling` other columns that
    vary enough to tell, `n_constant` never do within a value. `is_label` says that the values
    are names or codes, and not a measurement.
    """

    name: str
    labels: Indices
    n_values: int
    size: float
    is_named: bool
    is_label: bool
    n_constant: int = 0
    n_telling: int = 0

    @property
    def n_groups(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def is_evident(self) -> bool:
        if names_entity(self.name):
            return self.n_values >= (5 if names_key(self.name) else 10)
        if self.n_values < MIN_ENTITIES:
            return False
        share = self.n_constant / max(1, self.n_telling)
        if self.is_named:
            return self.size <= FEW_ROWS or (self.n_constant >= 2 and share >= 0.2)
        # A town has a few columns of its own too, but there are few towns, each with many rows.
        if self.is_label and self.size <= self.n_values:
            many_small = self.n_values >= 100 and self.size <= FEW_ROWS
            return self.n_constant >= 3 and share >= (0.15 if many_small else 1 / 3)
        fits = self.is_label or 2 <= self.size <= FEW_ROWS
        return self.n_constant >= 5 and share >= 0.6 and fits

    @property
    def is_doubtful(self) -> bool:
        named = self.is_named and (names_entity(self.name) or self.n_values >= 10)
        telling = self.is_label and self.n_values >= MIN_ENTITIES and self.n_constant >= 3
        return (named or telling) and not self.is_evident

    def merit(self) -> tuple[int, ...]:
        repeats, is_entity = self.size >= 1.5, names_entity(self.name)
        return self.is_evident, repeats, self.is_label, is_entity, self.is_named, self.n_constant

    def holds(self, other: "CandidateKey") -> bool:
        """Whether each of the other's groups lies within one of ours."""
        return len(np.unique(other.labels * self.n_groups + self.labels)) == other.n_groups


def find_keys(profile: TableProfile, eligible: Mask) -> list[CandidateKey]:
    """Return the keys that are evident or named as such, the best choice of group first."""
    probes = np.flatnonzero(eligible & (profile.low < profile.high))
    if not len(probes):
        return []
    probes = probes[:: -(-len(probes) // MAX_PROBES)]
    values = profile.sample.read(probes)
    keys: list[CandidateKey] = []
    for j, is_named in _suspects(profile, eligible):
        # Every measurement of a customer would give the same groups again.
        is_measure = not (profile.whole[j] or profile.table.categorical[j])
        if is_measure and any(key.is_evident and key.size >= 2 for key in keys):
            break
        key = _examine(profile, j, is_named, values, probes != j)
        if key and (key.is_evident or key.is_doubtful):
            keys.append(key)
    keys.sort(key=CandidateKey.merit, reverse=True)
    # Visits lie within patients, and only the patients are independent.
    outer = [key for key in keys if key.is_evident and names_entity(key.name)]
    if outer := [key for key in outer if key.holds(keys[0])]:
        keys.insert(0, keys.pop(keys.index(min(outer, key=lambda key: key.n_groups))))
    return keys


def find_aliases(table: Table, eligible: Mask, groups: Indices) -> list[Exclusion]:
    """Text columns that only spell the group another way, as a customer's name does."""
    fewest = max(MIN_ENTITIES, 0.9 * groups.max())
    return [
        identifier(table.names[j], "it names the group")
        for j in np.flatnonzero(eligible & table.categorical).tolist()
        if len(table.columns[j].levels) >= fewest
        and np.bincount(groups).mean() >= 1.5
        and divide_alike(group_labels(table.column(j)), groups)
    ]


def divide_alike(first: Indices, second: Indices) -> bool:
    """Whether two labellings make much the same groups."""
    n_both = len(np.unique(first * (second.max() + 1) + second))
    return bool(n_both <= 1.1 * (min(first.max(), second.max()) + 1))


def report_group(key: CandidateKey) -> Finding:
    sizes = f"{len(key.labels):,} rows fall into {key.n_groups:,} groups"
    outcome = "Each group stays together in shadows and folds. --group none turns this off."
    if not key.is_label:
        message = (
            f"The {sizes} that agree in most columns, as repeated measurements of one thing do. "
            f"{outcome}"
        )
        return Finding("group", None, message)
    constant = f", and {key.n_constant:,} other columns are constant within them"
    message = (
        f"{key.name!r} is taken as the group: the {sizes}"
        f"{constant if key.n_constant > 1 else ''}. {outcome}"
    )
    return Finding("group", key.name, message)


def report_possible_group(key: CandidateKey) -> Finding:
    message = (
        f"{key.name!r} looks like a code for {key.n_values:,} things with several rows each, and "
        f"is treated as an ordinary column. If those rows are not independent, give --group "
        f"{key.name!r}."
    )
    return Finding("possible-group", key.name, message)


def _suspects(profile: TableProfile, eligible: Mask) -> list[tuple[int, bool]]:
    """Columns worth a look, each with whether its name or spelling marks it as a key."""
    table = profile.table
    roomy = profile.high >= profile.low + MIN_VALUES - 1
    coded = np.flatnonzero(eligible & roomy & (table.categorical | profile.whole))
    named = [int(j) for j in coded if marks_key(table.names[j]) or holds_smiles(table.columns[j])]
    texts = coded[table.categorical[coded]]
    numbers = coded[~table.categorical[coded]]
    measures = np.flatnonzero(eligible & (profile.low < profile.high) & ~table.categorical)
    # Keys stand at a table's edges; one that is far inside a wide table is found by its name.
    others = [int(j) for kind in (texts, numbers, measures) for j in (*kind[:20], *kind[-20:])]
    return [(j, j in named) for j in dict.fromkeys([*named[:MAX_SUSPECTS], *others])]


def _examine(
    profile: TableProfile, j: int, is_named: bool, probes: Floats, others: Mask
) -> CandidateKey | None:
    column, seen = profile.table.columns[j], profile.sample.column(j)
    first, second = _pairs_within(seen)
    n_constant = n_telling = 0
    if len(first) >= MIN_PAIRS:
        here, there = probes[first][:, others], probes[second][:, others]
        constant, telling = _constancy(here, there)
        if not is_named and column.kind != "category":
            constant &= ~_follows(here[np.unique(seen[first], return_index=True)[1]])
        n_constant, n_telling = int(constant.sum()), int(telling.sum())
    if not is_named and n_constant < 3:
        return None
    values = profile.table.column(j)
    labels = group_labels(values)
    sizes = np.bincount(labels)
    n_gaps = int(np.isnan(values).sum())
    n_values = len(sizes) - n_gaps
    if sizes.max() == 1 or n_values < MIN_VALUES:
        return None
    is_id = names_key(column.name) or names_entity(column.name)
    if not is_id and sizes.max() > 0.2 * len(labels):
        return None
    # A name or a structure that recurs now and then is a copied row, which is found later.
    if not is_id and n_values > MOSTLY_DIFFERENT * len(labels) and n_constant == n_telling:
        return None
    is_label = is_named or column.kind == "category" or _is_numbering(profile, j, n_values)
    size = (len(labels) - n_gaps) / n_values
    return CandidateKey(
        column.name, labels, n_values, size, is_named, is_label, n_constant, n_telling
    )


def _is_numbering(profile: TableProfile, j: int, n_values: int) -> bool:
    """Whether the values are 1, 2, 3 and so on. An age or a year is a measurement."""
    low, high = profile.low[j], profile.high[j]
    starts = low in (0, 1) or low % 100 == 1 or n_values >= 200
    full = profile.whole[j] and high - low < 1.1 * n_values
    is_year = low >= 1800 and high <= 2100
    return bool(full and starts and not is_year and not names_quantity(profile.table.names[j]))


def _pairs_within(values: Floats) -> tuple[Indices, Indices]:
    """Pairs of rows with equal values, in order of value, and at most three for each value."""
    shuffled = np.random.default_rng(0).permutation(len(values))
    order = shuffled[np.argsort(values[shuffled])]
    ordered = values[order]
    turn = np.arange(len(values)) - np.searchsorted(ordered, ordered)
    starts = np.flatnonzero((ordered[1:] == ordered[:-1]) & (turn[:-1] < 3))
    starts = starts[:: max(1, len(starts) // MAX_PAIRS)]
    return order[starts], order[starts + 1]


def _constancy(here: Floats, there: Floats) -> tuple[Mask, Mask]:
    """Compare how often a column differs within a value with how often it does between values."""

    def differences(a: Floats, b: Floats) -> Indices:
        return np.sum((a < b) | (a > b), axis=0)

    between = differences(here, np.random.default_rng(0).permutation(there))
    telling = between >= 8
    return telling & (differences(here, there) <= 0.02 * between), telling


def _follows(by_value: Floats) -> Mask:
    """Mark columns that move smoothly with the key, as a unit conversion or a yearly index does."""
    ranks = np.nan_to_num(average_ranks(by_value), nan=len(by_value) / 2)
    return np.mean(np.diff(ranks, axis=0) ** 2, axis=0) < ranks.var(axis=0)
