"""Draws models from the posterior, in rounds that each refit the likelihood and renew the terms."""

from dataclasses import dataclass

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.parallel import map_threads
from outshine.core.seeds import draw_seeds
from outshine.drivers.chains import Chain, Sampler, pose_posterior
from outshine.drivers.columns import Columns
from outshine.drivers.likelihood import Expansion, Likelihood
from outshine.drivers.prior import Prior, ladder, misfit_cost
from outshine.drivers.rounds import Draws, Round
from outshine.drivers.screening import screen
from outshine.drivers.terms import Terms, distinct, main_terms
from outshine.drivers.working import fitted_effects, make_design


@dataclass(frozen=True)
class Effort:
    """At most `n_pilots` rounds of one short chain come before the round that counts.

    Each round offers `n_features` new features. `steps` is for each chain and term in the model.
    """

    most_rows: int
    n_pilots: int
    n_features: int
    n_chains: int
    steps: int


FULL, IN_FOLD = Effort(20_000, 5, 700, 6, 600), Effort(4000, 2, 400, 2, 200)
PILOT_STEPS, SPARE_TERMS = 200, 8
# A term with the first chance is offered again, and one with the second is part of the refit.
KEPT_CHANCE, FITTED_CHANCE = 0.005, 0.15
# A chain that starts hot forgets its first model, so that chains can differ where the data allow.
PILOT_HEATS, HEATS = (0.3, 0.6, 1.0), (0.1, 0.2, 0.35, 0.5, 0.7, 1.0)
SETTLED = 3.0  # pilots end when the best model gains less than this in log posterior


def explore(
    columns: Columns,
    likelihood: Likelihood,
    effort: Effort,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Draws:
    mains = main_terms(columns)
    nothing = Draws(np.empty(0, np.intp), np.empty((1, 0), bool), np.empty(0))
    if not len(mains):
        return nothing
    prior, expansion = Prior.of(columns, mains), likelihood.start()
    last = Round(mains[:0], np.ones(1), [Chain(np.full((1, 1, 2), -1), np.zeros(1))])
    n_pilots = effort.n_pilots
    while True:
        posed = _pose(columns, mains, prior, expansion, last, effort.n_features, n_jobs)
        if posed is None:
            return nothing
        terms, sampler = posed
        size, rungs = len(sampler.first) + SPARE_TERMS, ladder(expansion.working)
        if not n_pilots:
            break
        pilot = sampler.run(
            PILOT_HEATS, PILOT_STEPS * size, PILOT_STEPS * size, *draw_seeds(rng, 1)
        )
        last = Round(terms, rungs, [pilot])
        has_settled = pilot.log_posteriors.max() < sampler.first_log_posterior() + SETTLED
        n_pilots = 0 if has_settled else n_pilots - 1
        fitted = last.likely(FITTED_CHANCE)
        design = make_design(columns, terms[fitted], expansion.working, whitened=False)
        expansion = likelihood.expand(expansion, design, last.variances[fitted][design.positions])

    def run(seed: int) -> Chain:
        return sampler.run(HEATS, effort.steps * size // 2, effort.steps * size, seed)

    chains = map_threads(run, draw_seeds(rng, effort.n_chains), n_jobs)
    return Round(terms, rungs, chains).by_unit(sampler.posterior)


def _pose(
    columns: Columns,
    mains: Terms,
    prior: Prior,
    expansion: Expansion,
    last: Round,
    n_features: int,
    n_jobs: int | None,
) -> tuple[Terms, Sampler] | None:
    """Offer the last round's likely terms and new ones, to chains from its best model."""
    working, (best, best_rungs) = expansion.working, last.best.T
    model = make_design(columns, last.terms[best], working)
    effects = fitted_effects(model, last.ladder[best_rungs[model.positions]], working)
    new, log_odds = screen(columns, mains, working, prior, model.terms, effects, n_features, n_jobs)

    kept = last.likely(KEPT_CHANCE)
    terms = np.concatenate([last.terms[kept], new])
    guesses: Floats = np.append(last.chances[kept], 0.3 * np.exp(np.minimum(log_odds, 0) / 2))
    once = distinct(terms)
    design = make_design(columns, terms[once], working)
    if not len(design.terms):
        return None
    fitted = effects.sum(axis=1)
    cost = misfit_cost(columns, model.terms, fitted, working)
    posterior = pose_posterior(design, expansion, prior, fitted, cost)

    place: Indices = np.full(len(terms), -1)
    place[once[design.positions]] = np.arange(len(design.terms))
    rungs = np.minimum(best_rungs, len(posterior.ladder) - 1)
    first = np.column_stack([place[np.searchsorted(kept, best)], rungs])
    sampler = Sampler.of(posterior, guesses[once][design.positions], first[first[:, 0] >= 0])
    return design.terms, sampler
