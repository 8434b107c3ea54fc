"""The search for drivers, from a problem to its record."""

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.seeds import RandomState, as_generator
from outshine.data.problem import Problem
from outshine.drivers.accounting import account_for
from outshine.drivers.columns import Columns, read_columns
from outshine.drivers.exploring import FULL, IN_FOLD, Explorer
from outshine.drivers.likelihood import Likelihood
from outshine.drivers.ordering import added_shares
from outshine.drivers.resemblance import LookAlikes
from outshine.drivers.rounds import Draws
from outshine.drivers.rows import sample_rows
from outshine.drivers.sets import Candidate, bands, choose_sets, look_alike_sets
from outshine.results.drivers import Driver, Drivers
from outshine.results.guarantee import Guarantee
from outshine.spectra.recognition import find_spectra

__all__ = ["account_for", "find_drivers"]

HYPOTHESIS = "holds no column of the simplest model that explains the target"
PROCEDURE = (
    "a Bayesian model of a few lines, curves, steps and pairwise interactions, in which the mean "
    "posterior chance of a false set is kept within the level"
)


def find_drivers(
    problem: Problem, fdr: float, seed: RandomState, n_jobs: int | None, *, in_fold: bool = False
) -> Drivers:
    """Find disjoint sets of look-alike columns, of which at most `fdr` hold no driver.

    The search `in_fold` is several times shorter. It serves to predict, and claims no rate.
    """
    rng, effort = as_generator(seed), IN_FOLD if in_fold else FULL
    guarantee = Guarantee("fdr", float(fdr), hypothesis=HYPOTHESIS, procedure=PROCEDURE)
    if in_fold or problem.dependence.doubt:
        guarantee = Guarantee(note=problem.dependence.doubt or "")
    problem = sample_rows(problem, effort.most_rows, rng, n_jobs)
    columns = read_columns(problem, n_jobs)
    if not (np.any(columns.n_values > 1) and problem.target.varies):
        return Drivers((), guarantee, n_rows=problem.table.n_rows)

    likelihood = Likelihood(problem)
    draws = Explorer(columns, likelihood, effort, n_jobs).draw(rng)
    chances = np.zeros(problem.table.n_columns)
    chances[draws.units] = draws.uses.mean(axis=0)
    found = choose_sets(_candidates(problem, draws, LookAlikes(columns)), fdr)
    found = sorted(_with_copies_tied(each, columns, chances) for each in found)
    leads = np.array([each.members[0] for each in found], np.intp)
    order, shares = added_shares(columns, likelihood.plain, leads, _pairs(draws, found))
    by_name = zip(problem.table.names, chances[columns.unit].tolist(), strict=True)
    return Drivers(
        tuple(_driver(problem, columns.unit, found[k], chances, shares[k]) for k in order),
        guarantee,
        probabilities={name: chance for name, chance in by_name if chance},
        n_rows=problem.table.n_rows,
    )


def _candidates(problem: Problem, draws: Draws, alike: LookAlikes) -> list[Candidate]:
    """Bands within a spectrum, and look-alikes among the other columns."""
    candidates: list[Candidate] = []
    family_of, is_loose = problem.family_of, np.ones(len(draws.units), bool)
    for spectrum in find_spectra(problem.table):
        channels = family_of[spectrum]
        if np.all(np.bincount(family_of)[channels] == 1):
            inside = np.isin(draws.units, channels)
            uses = np.zeros((len(draws.uses), len(channels)), bool)
            uses[:, np.searchsorted(channels, draws.units[inside])] = draws.uses[:, inside]
            candidates += bands(channels, uses, alike)
            is_loose &= ~inside
    return [*candidates, *look_alike_sets(draws.units[is_loose], draws.uses[:, is_loose], alike)]


def _with_copies_tied(found: Candidate, columns: Columns, chances: Floats) -> Candidate:
    """Copies of the lead differ in `chances` by luck alone. Even those out; the first leads."""
    ranks = [columns.ranks[columns.unit == unit] for unit in found.members]
    values = [columns.values[columns.unit == unit] for unit in found.members]
    copies = [
        unit
        for unit, own_ranks, own_values in zip(found.members, ranks, values, strict=True)
        if np.array_equal(own_ranks, ranks[0]) and np.allclose(own_values, values[0], atol=1e-5)
    ]
    others = [unit for unit in found.members if unit not in copies]
    if chances[copies].mean() < chances[others].max(initial=0):
        return found
    chances[copies] = chances[copies].mean()
    return found._replace(members=(*sorted(copies), *others))


def _pairs(draws: Draws, found: list[Candidate]) -> Indices:
    """`[pair, 2]`: the places of sets that are likelier to interact than not."""
    place = {unit: k for k, each in enumerate(found) for unit in each.members}
    chances = np.zeros((len(found), len(found)))
    for (first, second), chance in zip(draws.pairs.tolist(), draws.pair_chances, strict=True):
        if first in place and second in place:
            chances[place[first], place[second]] += chance
    return np.argwhere(np.triu(chances + chances.T, 1) > 0.5)


def _driver(
    problem: Problem, unit_of: Indices, found: Candidate, chances: Floats, strength: float
) -> Driver:
    names, (lead, *others) = problem.table.names, found.members
    units = [lead, *sorted(others, key=lambda unit: -chances[unit])]
    by_unit = [np.flatnonzero(unit_of == unit) for unit in units]
    members = np.concatenate(by_unit)
    families = (name for name, family in problem.families.items() if names[members[0]] in family)
    return Driver(
        tuple(names[j] for j in members),
        tuple(chances[unit_of[members]].tolist()),
        found.probability,
        float(strength),
        len(by_unit[0]),
        next(families, None),
        (names[members.min()], names[members.max()]) if found.is_band else (),
    )
