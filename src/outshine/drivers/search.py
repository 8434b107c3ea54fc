"""The search for drivers, from a problem to its record."""

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.seeds import RandomState, as_generator
from outshine.data.problem import Problem
from outshine.drivers.accounting import account_for
from outshine.drivers.columns import read_columns
from outshine.drivers.exploring import FULL, IN_FOLD, Explorer
from outshine.drivers.likelihood import Likelihood
from outshine.drivers.resemblance import LookAlikes
from outshine.drivers.rounds import Draws
from outshine.drivers.rows import sample_rows
from outshine.drivers.sets import Alike, Candidate, bands, choose_sets, look_alike_sets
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
    problem = sample_rows(problem, effort.most_rows, rng)
    columns = read_columns(problem, n_jobs)
    if not (np.any(columns.n_values > 1) and problem.target.varies):
        return Drivers((), guarantee, n_rows=problem.table.n_rows)

    draws = Explorer(columns, Likelihood(problem), effort, n_jobs).draw(rng)
    chosen = choose_sets(_candidates(problem, draws, LookAlikes(columns)), fdr)

    chances, strengths = np.zeros((2, problem.table.n_columns))
    chances[draws.units], strengths[draws.units] = draws.uses.mean(axis=0), draws.strengths
    sets = [_driver(problem, columns.unit, each, chances, strengths) for each in chosen]
    by_name = zip(problem.table.names, chances[columns.unit].tolist(), strict=True)
    return Drivers(
        tuple(sorted(sets, key=lambda driver: -driver.strength)),
        guarantee,
        probabilities={name: chance for name, chance in by_name if chance},
        n_rows=problem.table.n_rows,
    )


def _candidates(problem: Problem, draws: Draws, alike: Alike) -> list[Candidate]:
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


def _driver(
    problem: Problem, unit_of: Indices, found: Candidate, chances: Floats, strengths: Floats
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
        float(strengths[units].sum()),
        len(by_unit[0]),
        next(families, None),
        (names[members.min()], names[members.max()]) if found.is_band else (),
    )
