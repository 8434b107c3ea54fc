"""What makes one model simpler than another: above all, fewer columns."""

from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.drivers.columns import Columns
from outshine.drivers.terms import PSEUDO_COUNTS, STRAIGHT, Form, Terms, make_terms
from outshine.drivers.working import Working, make_design

# A further term of a column that is in use has these odds, times its form's share.
FURTHER_TERM = 0.25
# The beta prior on the share of columns in use. Its second count keeps a narrow table from taking
# each column for a likely driver.
USED_BEFOREHAND, UNUSED_BEFOREHAND = 2.5, 30
# With fewer rows for each column in use, the odds of another fall fast. In a wide table, chains
# would otherwise drift into models that fit every row.
ROWS_PER_UNIT = 8
# The variances of effects, in units of one coefficient's sampling variance. Smaller effects than
# the first could not be told from none, and would make every column a little likely.
SMALLEST_VARIANCE, LADDER_RATIO = 12.0, 6.0
# The largest variance, per row of the table: for a quantity, and per unit of information.
STRONGEST_EFFECT, STRONGEST_LOG_ODDS = 1000.0, 25.0
# The share of a bent effect's variance that the forms on offer may miss and a look-alike pick up.
MISFIT = 0.002
MOST_MISFIT = 0.05  # as a share of the noise
# Where effects are diffuse, thousands of pairs each take a little of them, and which of those a
# search finds is luck. Without this cost in log odds, searches of logS shared 67% of their sets
# and with it 78%.
DIFFUSE_PAIR_COST = 12.0


@dataclass(frozen=True, eq=False)
class Prior:
    """`unit` numbers each column's family, and `form_counts` holds the forms' pseudo-counts."""

    unit: Indices
    n_units: int
    n_rows: int
    form_counts: Floats
    pair_cost: float = 0.0

    @classmethod
    def of(cls, columns: Columns, offered: Terms) -> "Prior":
        counts = np.array([PSEUDO_COUNTS[form] for form in Form])
        special = [Form.LEVELS, Form.GROUP_LINE, Form.GROUP_CURVE, Form.PAST, Form.FAMILY]
        counts[np.setdiff1d(special, offered["form"])] = 0
        n_units = len(np.unique(columns.unit[offered["first"]]))
        return cls(columns.unit, n_units, columns.n_rows, counts)

    def given(self, working: Working) -> "Prior":
        return self if working.background is None else replace(self, pair_cost=DIFFUSE_PAIR_COST)

    def units(self, terms: Terms) -> Indices:
        """`[term, 2]`, with -1 where a term has no second unit."""
        first, second = self.unit[terms["first"]], self.unit[terms["second"]]
        return np.column_stack(
            [first, np.where((terms["second"] < 0) | (first == second), -1, second)]
        )

    def log_weights(self, terms: Terms) -> Floats:
        """A family's members share the weight of one column."""
        sizes, is_pair = np.bincount(self.unit)[self.unit], terms["second"] >= 0
        shared = np.where(terms["form"] == Form.FAMILY, 1, sizes[terms["first"]])
        shared = shared * np.where(is_pair, sizes[terms["second"]], 1)
        return terms["weight"] + np.log(FURTHER_TERM / shared) - self.pair_cost * is_pair

    def unit_odds(self, n_used: Indices | int) -> Floats:
        """The log odds of one more unit, with a beta prior on the share of units in use."""
        odds = (n_used + USED_BEFOREHAND) / np.maximum(self.n_units - n_used + UNUSED_BEFOREHAND, 1)
        crowding = 1 + (ROWS_PER_UNIT * n_used / self.n_rows) ** 2
        return np.log(np.minimum(odds, 1) / crowding / FURTHER_TERM)

    def form_shares(self, seen: Terms) -> Floats:
        counts = self.form_counts + np.bincount(seen["form"], minlength=len(Form))
        return counts / counts.sum()


def ladder(working: Working) -> Floats:
    """The variances that a term's coefficients may have."""
    n_outputs, n_rows = working.values.shape
    largest = STRONGEST_EFFECT * n_rows
    if working.information is not None:
        largest = STRONGEST_LOG_ODDS * working.information
    smallest = SMALLEST_VARIANCE / np.sqrt(n_outputs) * working.dispersion
    n_rungs = 1 + int(np.log(max(largest / smallest, 1)) / np.log(LADDER_RATIO))
    return smallest * LADDER_RATIO ** np.arange(n_rungs)


def misfit_cost(columns: Columns, model: Terms, fitted: Floats, working: Working) -> float:
    """The log odds that a column could earn just by patching the shapes of the model's effects.

    It grows with the rows, as the evidence for such a patch does. Each column must earn it.
    """
    is_straight = np.isin(model["form"], STRAIGHT)
    bent = np.setdiff1d([model["first"][~is_straight], model["second"][~is_straight]], [-1])
    terms = np.concatenate([model[is_straight], make_terms(Form.LINE, bent)])
    lines = make_design(columns, terms, working).features
    products = lines @ fitted.T
    straight = np.sum(
        products * np.linalg.solve(lines @ lines.T + 1e-6 * np.eye(len(lines)), products)
    )
    noise = working.noise(working.response - fitted, len(model))
    patch = MISFIT * max(np.sum(fitted**2) - straight, 0) / noise
    return float(min(patch, MOST_MISFIT * working.n_free / working.dispersion) / 2)
