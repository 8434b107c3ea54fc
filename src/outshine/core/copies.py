"""Finds rows that are copies of each other, as opposed to alike by chance."""

import numpy as np

from outshine.core.arrays import Indices
from outshine.core.table import Table

# Related columns repeat together, which the chance level below does not allow for.
CHANCE_MARGIN = 3
# Fewer patterns than this, in columns of a few values each, are a design and not copies.
MIN_PATTERNS = 33
MAX_DISCRETE_VALUES = 10


def find_copies(table: Table) -> Indices | None:
    """Label identical rows alike, or return None if chance explains the repeats."""
    n_rows = table.n_rows
    labels = np.zeros(n_rows, dtype=np.intp)
    tied = np.arange(n_rows)
    chance_pairs = n_rows * (n_rows - 1) / 2
    most_values = 0
    for _, block in table.blocks():
        for values in block.T:
            # Once chance is ruled out, only the rows still tied need a look.
            if chance_pairs > 1e-9 or most_values <= MAX_DISCRETE_VALUES:
                counts = np.unique(values, return_counts=True)[1]
                chance_pairs *= np.sum((counts / n_rows) ** 2)
                most_values = max(most_values, len(counts))
            codes = np.unique(values[tied], return_inverse=True)[1]
            _, refined, sizes = np.unique(
                labels[tied] * n_rows + codes, return_inverse=True, return_counts=True
            )
            labels[tied] = refined
            tied = tied[sizes[refined] > 1]
            if not len(tied):
                return None

    keys = -1 - np.arange(n_rows)
    keys[tied] = labels[tied]
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    pairs = np.sum(sizes * (sizes - 1)) / 2
    by_chance = pairs <= CHANCE_MARGIN * (chance_pairs + np.sqrt(chance_pairs))
    by_design = len(sizes) < MIN_PATTERNS and most_values <= MAX_DISCRETE_VALUES
    return None if by_chance or by_design else groups
