"""The order in which columns join a short list: one way for trees, and one for linear models."""

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.seeds import as_generator
from outshine.data.problem import Problem
from outshine.forest.binning import bin_table
from outshine.forest.forest import gain_importance, grow_forest, make_training_set, take_columns
from outshine.forest.presets import elimination_settings
from outshine.importance.rounds import sample_rows
from outshine.models.choosing import linear_fits
from outshine.models.linear import LinearFits
from outshine.stats.diversity import order_by_novelty

# A list this long is halved at each step, and a shorter one loses a third.
LONG_LIST = 24
# Beyond this many columns, trees are added so that every column is still tried.
COLUMNS_PER_FOREST = 200
# Forward selection takes this many steps, among this many columns at most. The rest are ranked by
# what they would add at the last step.
MAX_STEPS, MAX_RIVALS = 256, 4_000
# The best ridge penalty does not depend on the number of rows, so a sample of this many gives it.
PENALTY_ROWS = 600
# Choosing needs more shrinking than fitting. With a fifth of the best penalty, 100 Morgan bits
# chosen for logD scored R² 0.27, and with one to four times it 0.34 to 0.35; spectra were alike.
PENALTY_FACTOR = 2.0


def list_penalty(problem: Problem, seed: int) -> float:
    """The ridge for forward selection: tiny on a spectrum, large on a few noisy rows of genes."""
    rows = sample_rows(problem, PENALTY_ROWS, as_generator(seed))
    fits = linear_fits(problem.take(rows).with_covariates_as_columns(), seed)
    if not fits.X.size or not fits.problem.target.varies:
        return 1.0
    return max(PENALTY_FACTOR * fits.ridge[0], 1e-6)


def by_elimination(problem: Problem, head: Indices, n_trees: int, seed: int) -> Indices:
    """Return `head`, and then the others by how long they last as a forest drops its weakest."""
    whole, n_columns = problem.with_covariates_as_columns(), problem.table.n_columns
    sample = make_training_set(whole, *bin_table(whole.table, 1))
    pinned = np.arange(whole.table.n_columns) >= n_columns
    pinned[head] = True
    order, size = np.arange(len(pinned)), len(pinned)
    while (n_free := size - pinned.sum()) > 1:
        columns = np.sort(order[:size])
        part = take_columns(sample, columns)
        count = round(n_trees * max(1, size / COLUMNS_PER_FOREST) ** 0.5)
        gains = gain_importance(grow_forest(part, elimination_settings(part), count, seed, 1), size)
        ranked = order_by_novelty(gains, part.codes, ~part.categorical, pinned[columns])
        order[:size] = columns[ranked]
        size -= max(1, n_free // (2 if n_free >= LONG_LIST else 3))
    return np.concatenate([head, order[~pinned[order]]])


def by_forward_selection(problem: Problem, head: Indices, penalty: float) -> Indices:
    """Return `head`, and then always the column that most improves a ridge regression."""
    whole, n_columns = problem.with_covariates_as_columns(), problem.table.n_columns
    fits = LinearFits.of(whole, seed=0)
    root, owners = np.sqrt(fits.weights)[:, None], fits.terms.column
    X, response = fits.X * root, (fits.response - fits.mean) * root
    if not X.size:
        return np.concatenate([head, np.setdiff1d(np.arange(n_columns), head)])
    taken = [*range(n_columns, whole.table.n_columns), *head.tolist()]
    fit = _RidgeFit(X, owners, whole.table.n_columns, response, penalty)
    gains = fit.gains()
    gains[taken] = np.inf
    rivals = np.sort(np.argsort(-gains, kind="stable")[: MAX_RIVALS + len(taken)])
    if len(rivals) < len(gains):
        kept = np.isin(owners, rivals)
        places = np.searchsorted(rivals, owners[kept])
        fit = _RidgeFit(X[:, kept], places, len(rivals), response, penalty)
    steps = np.searchsorted(rivals, taken).tolist()
    for column in steps:
        fit.add(column)
    n_steps = min(len(rivals), len(steps) + min(MAX_STEPS, len(X) // 2))
    while True:
        left = fit.gains()
        left[steps] = -np.inf
        if len(steps) >= n_steps:
            break
        steps.append(int(left.argmax()))
        fit.add(steps[-1])
    ranked = [rivals[steps], rivals[np.argsort(-left, kind="stable")], np.argsort(-gains)]
    order = np.array(list(dict.fromkeys(np.concatenate(ranked).tolist())))
    return order[order < n_columns]


class _RidgeFit:
    """A ridge regression that grows by a column at a time, through a Cholesky factor."""

    def __init__(
        self, X: Floats, owners: Indices, n_columns: int, response: Floats, penalty: float
    ) -> None:
        self.X, self.owners, self.penalty = X, owners, penalty
        self.widths = np.bincount(owners, minlength=n_columns)
        self.products, self.unexplained = X.T @ response, float(np.sum(response**2))
        self.norms = np.einsum("ij,ij->j", X, X) + penalty
        self.factor, self.n_terms = np.empty((MAX_STEPS, X.shape[1])), 0

    def gains(self) -> Floats:
        """The fall in error from each column, less what a category's levels would get by chance."""
        by_term = np.sum(self.products**2, axis=1) / np.maximum(self.norms, self.penalty)
        by_chance = np.maximum(self.widths - 2, 0) * self.unexplained / len(self.X)
        return np.bincount(self.owners, by_term, len(self.widths)) - 2 * by_chance

    def add(self, column: int) -> None:
        for term in np.flatnonzero(self.owners == column):
            known, size = self.factor[: self.n_terms], max(self.norms[term], self.penalty) ** 0.5
            overlap = (self.X[:, term] @ self.X - known[:, term] @ known) / size
            overlap[term] = size
            step = self.products[term] / size
            self.products -= np.outer(overlap, step)
            self.unexplained -= float(step @ step)
            self.norms -= overlap**2
            if self.n_terms == len(self.factor):
                self.factor = np.vstack([self.factor, np.empty_like(self.factor)])
            self.factor[self.n_terms] = overlap
            self.n_terms += 1
