"""One view of a problem as one-byte codes, and the way back from its terms to the families."""

from dataclasses import dataclass, replace

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.progress import track
from outshine.data.problem import Problem
from outshine.data.table import Column, Table
from outshine.data.target import Quantity, Survival
from outshine.forest.bin_sums import sums_by_bin
from outshine.forest.binning import MAX_BINS, MISSING, Bins, Codes, bin_table
from outshine.forest.forest import make_training_set
from outshine.forest.trees import TrainingSet
from outshine.forest.trend_terms import bin_scores
from outshine.nulls.design_effect import measure_design_effects, settle_design_effects
from outshine.nulls.projection import normal_scores, without_gaps
from outshine.nulls.shuffles import Null, Shuffler
from outshine.nulls.tail_bound import bound_pvalues
from outshine.nulls.views import View, without_nuisance


@dataclass(frozen=True, eq=False)
class BinnedView:
    """`sample` has a column for each term, whose bins have these `scores` and `counts`.

    `owners`, `priors` and `design_effects` have an entry for each term. A sample of rows keeps
    some of all `strata`.
    """

    sample: TrainingSet
    null: Null
    scores: Floats
    counts: Floats
    family_of: Indices
    owners: Indices
    priors: Floats
    design_effects: Floats
    groups: Indices | None
    strata: Indices | None = None

    @classmethod
    def of_problem(cls, problem: Problem, n_jobs: int | None) -> "BinnedView":
        """The columns as they are, for a problem with nothing to take out."""
        target, groups = problem.target, problem.dependence.groups
        if isinstance(target, Survival):
            problem = without_nuisance(problem)
        elif isinstance(target, Quantity):  # so that neither outliers nor its scale matter
            problem = replace(problem, target=replace(target, values=normal_scores(target.values)))
        bins, codes = bin_table(problem.table, n_jobs)
        ones, counts = np.ones(len(codes)), _count_bins(codes, bins.n_bins, n_jobs)
        return cls(
            make_training_set(problem, bins, codes),
            Shuffler.of(codes, problem.dependence),
            bin_scores(counts, bins.categorical),
            counts,
            problem.family_of,
            np.arange(len(codes)),
            ones,
            ones,
            groups,
            target.strata,
        )

    @classmethod
    def of(cls, view: View, problem: Problem) -> "BinnedView":
        parts, blocks = [], view.column_blocks(problem.table)
        for columns in track(blocks, len(blocks), "Adjusting"):
            values, owners, priors = view.terms_of(problem.table, columns)
            values = values.astype(np.float32)  # which merges values that differ by rounding
            bins, codes = bin_table(Table.of(values, [Column("")] * len(owners)), n_jobs=1)
            effects = measure_design_effects(view, values)
            parts.append((codes, bins.n_bins, _bin_means(values, codes), owners, priors, effects))
        codes, n_bins, scores, owners, priors, effects = map(
            np.concatenate, zip(*parts, strict=True)
        )
        bins = Bins(np.empty(0), n_bins, np.zeros(len(codes), dtype=bool), {})
        shuffler = view.shuffler
        bare = Problem(problem.table, view.target, view.weights, shuffler.dependence)
        return cls(
            make_training_set(bare, bins, codes),
            replace(Shuffler.of(codes, shuffler.dependence), strata=view.strata),
            np.ascontiguousarray(scores[:, : n_bins.max()]),
            _count_bins(codes, n_bins),
            problem.family_of,
            owners,
            priors,
            settle_design_effects(effects),
            view.strata if view.is_within else view.groups,
        )

    def pool(self, statistics: Floats) -> Floats:
        """From a chi-squared for each term and then each shadow, to one for each family and shadow.

        The fourth power lets a strong term speak for its family, while several weak ones add up.
        """
        real, shadow = statistics.reshape(2, -1)
        families, size = self.family_of[self.owners], self.family_of.max() + 1
        halves = (real / self.design_effects, shadow)
        totals = [np.bincount(families, self.priors * (half**2) ** 2, size) for half in halves]
        return np.sqrt(np.sqrt(np.concatenate(totals, dtype=np.float64)))

    def pvalue_bounds(self, n_jobs: int | None) -> Floats:
        """For each family, by Bonferroni's rule over its terms."""
        bounds = bound_pvalues(
            self.sample, self.scores, self.counts, self.groups, self.design_effects, n_jobs
        )
        families, least = self.family_of[self.owners], np.ones(self.family_of.max() + 1)
        np.minimum.at(least, families, bounds * np.bincount(families)[families])
        return least


def _count_bins(codes: Codes, n_bins: Indices, n_jobs: int | None = 1) -> Floats:
    return sums_by_bin(codes, np.ones(codes.shape[1]), n_jobs)[:, : n_bins.max()].copy()


def _bin_means(values: Floats, codes: Codes) -> Floats:
    """Return `[term, bin]` in standard deviations. A residual's ranks would overrate small ones."""
    cells, size = (codes + MAX_BINS * np.arange(len(codes))[:, None]).ravel(), len(codes) * MAX_BINS
    values = without_gaps(values.T).astype(np.float64)
    means = np.bincount(cells, values.ravel(), size) / np.maximum(1, np.bincount(cells, None, size))
    means = means.reshape(-1, MAX_BINS) / (values.std(axis=1, keepdims=True) + 1e-30)
    means[:, MISSING] = 0
    return means
