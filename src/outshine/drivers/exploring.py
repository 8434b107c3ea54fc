"""Draws models from the posterior, in rounds that each refit the likelihood and renew the terms."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.parallel import map_threads
from outshine.core.seeds import draw_seeds
from outshine.drivers.background import FEWEST_COLUMNS, background_shapes, with_background
from outshine.drivers.chains import Chain, Sampler, pose_posterior
from outshine.drivers.columns import Columns, Singles
from outshine.drivers.likelihood import Expansion, Likelihood
from outshine.drivers.prior import Prior, misfit_cost
from outshine.drivers.rounds import Draws, Round, pooled
from outshine.drivers.screening import Features, screen
from outshine.drivers.terms import Form, Terms, distinct, main_terms, make_terms
from outshine.drivers.working import fitted_effects, make_design


@dataclass(frozen=True)
class Effort:
    """A search has up to `n_pilots` rounds of one short chain, and then the round that counts.

    Each round offers `n_lines` lines and `n_features` other features anew, or twice as many
    where effects are diffuse. `steps` is for each chain and term in the model. Where the
    posterior is rugged, `n_searches` independent searches get one longer chain each.
    """

    most_rows: int
    n_pilots: int
    n_lines: int
    n_features: int
    n_chains: int
    steps: int
    n_searches: int


FULL, IN_FOLD = Effort(20_000, 5, 500, 400, 4, 750, 6), Effort(2500, 1, 200, 250, 2, 150, 0)
# A search's own chain is up to twice as long, to reach this many steps. With that and six searches
# for four, two seeds' leads for logS overlap by 0.75 and not 0.69, over nine orders of its rows.
RUGGED_STEPS = 30_000
PILOT_STEPS, SPARE_TERMS, PILOTS_AFRESH = 150, 8, 3
# A term with the first chance is offered again, and one with the second is part of the refit.
KEPT_CHANCE, FITTED_CHANCE = 0.005, 0.15
# A chain that starts hot forgets its first model, so that chains can differ where the data allow.
PILOT_HEATS, HEATS = (0.3, 0.6, 1.0), (0.1, 0.2, 0.35, 0.5, 0.7, 1.0)
SETTLED = 3.0  # pilots end when the best model gains less than this in log posterior
NO_MODEL = Round(
    make_terms(Form.LINE, []), np.ones(1), [Chain(np.full((1, 1, 2), -1), np.zeros(1))]
)


@dataclass(frozen=True, eq=False)
class _Stage:
    """The terms of a round and their sampler, posed from `expansion`."""

    expansion: Expansion
    terms: Terms
    sampler: Sampler
    mains: Features
    has_settled: bool = False

    @property
    def size(self) -> int:
        return len(self.sampler.first) + SPARE_TERMS

    @property
    def is_rugged(self) -> bool:
        return self.expansion.working.background is not None

    def pilot(self, seed: int) -> Round:
        n_steps = PILOT_STEPS * self.size
        return self.round([self.sampler.run(PILOT_HEATS, n_steps, n_steps, seed)])

    def round(self, chains: list[Chain]) -> Round:
        return Round(self.terms, self.sampler.posterior.ladder, chains)


class Explorer:
    """Finds the terms worth sampling from, and samples."""

    def __init__(
        self, columns: Columns, likelihood: Likelihood, effort: Effort, n_jobs: int | None
    ) -> None:
        self.columns, self.likelihood = columns, likelihood
        self.effort, self.n_jobs = effort, n_jobs
        self.mains = main_terms(columns)
        self.prior = Prior.of(columns, self.mains)

    @cached_property
    def shapes(self) -> Singles:
        return background_shapes(self.columns)

    def draw(self, rng: np.random.Generator) -> Draws:
        """Search once; and afresh several times if the outcome may depend on a search's path.

        That is so where many small effects are at work, or where the pilots never settle. Chains
        of one search would then agree with each other, on the terms that it happened to find.
        """
        stage = self._pose(self.likelihood.start, NO_MODEL)
        if stage is None:
            none = np.empty(0, np.intp)
            return Draws(none, np.empty((1, 0), bool), none.reshape(0, 2), np.empty(0))
        stages = [stage := self._settle(stage)]
        each, wanted = self.effort.n_chains, 0
        if self.effort.n_searches and (stage.is_rugged or not stage.has_settled):
            mains = replace(stage.mains, reused=True)
            start = self._pose(stage.expansion, NO_MODEL, mains) or stage
            seeds = draw_seeds(rng, self.effort.n_searches)
            # Diffuse effects widen the offer, so that one pilot finds enough.
            n_pilots = 1 if stage.is_rugged else PILOTS_AFRESH
            stages = map_threads(partial(self._search, start, n_pilots), seeds, self.n_jobs)
            each, wanted = 1, RUGGED_STEPS

        def run(task: tuple[_Stage, int]) -> Chain:
            stage, seed = task
            usual = self.effort.steps * stage.size
            n_steps = max(usual, min(2 * usual, wanted))
            return stage.sampler.run(HEATS, n_steps // 2, n_steps, seed)

        seeds = draw_seeds(rng, each * len(stages))
        tasks = [(stages[k // each], seed) for k, seed in enumerate(seeds)]
        chains = map_threads(run, tasks, self.n_jobs)
        return pooled([
            stage.round(chains[k * each : (k + 1) * each]).by_unit(stage.sampler.posterior)
            for k, stage in enumerate(stages)
        ])  # fmt: skip

    def _settle(self, stage: _Stage) -> _Stage:
        """Estimate the scale, the rows' weights and the background, which all chains then share.

        These are estimates from the data, so they come from the same pilots whatever the seed.
        """
        for count in range(self.effort.n_pilots):
            last = stage.pilot(seed=count)
            if last.chains[0].log_posteriors.max() < stage.sampler.first_log_posterior() + SETTLED:
                sampler = Sampler.of(stage.sampler.posterior, last.chances, last.best)
                return replace(stage, sampler=sampler, has_settled=True)
            was_rugged = stage.is_rugged
            stage = self._pose(self._refit(stage.expansion, last), last) or stage
            if was_rugged and stage.is_rugged:
                break
        return stage

    def _search(self, stage: _Stage, n_pilots: int, seed: int) -> _Stage:
        for pilot_seed in draw_seeds(np.random.default_rng(seed), n_pilots):
            stage = self._pose(stage.expansion, stage.pilot(pilot_seed), stage.mains) or stage
        return stage

    def _refit(self, expansion: Expansion, last: Round) -> Expansion:
        fitted = last.likely(FITTED_CHANCE)
        plain = replace(expansion.working, background=None)
        design = make_design(self.columns, last.terms[fitted], plain, whitened=False)
        variances = last.variances[fitted][design.positions]
        expansion = self.likelihood.expand(replace(expansion, working=plain), design, variances)
        if not len(design.terms) or np.sum(self.columns.n_values > 1) < FEWEST_COLUMNS:
            return expansion
        working = with_background(expansion.working, self.shapes, design, variances)
        return replace(expansion, working=working)

    def _pose(
        self, expansion: Expansion, last: Round, mains: Features | None = None
    ) -> _Stage | None:
        """Offer the last round's likely terms and new ones, to chains from its best model."""
        columns, working, (best, best_rungs) = self.columns, expansion.working, last.best.T
        model = make_design(columns, last.terms[best], working)
        effects = fitted_effects(model, last.ladder[best_rungs[model.positions]], working)
        mains = mains or Features(columns, self.mains, working)
        prior = self.prior.given(working)
        n_features = self.effort.n_features * (1 if working.background is None else 2)
        scored = screen(mains, prior, model.terms, effects, self.n_jobs)
        new, log_odds = scored.offer(self.effort.n_lines, n_features)

        kept = last.likely(KEPT_CHANCE)
        terms = np.concatenate([last.terms[kept], new])
        # A line that carried the weight of others stays on its own merit.
        terms["weight"][: len(kept)] *= terms["form"][: len(kept)] != Form.LINE
        guesses: Floats = np.append(last.chances[kept], 0.3 * np.exp(np.minimum(log_odds, 0) / 2))
        once = distinct(terms)
        design = make_design(columns, terms[once], working, dtype=np.float32, n_jobs=self.n_jobs)
        if not len(design.terms):
            return None
        fitted = effects.sum(axis=1)
        cost = misfit_cost(columns, model.terms, fitted, working)
        posterior = pose_posterior(columns, design, expansion, prior, fitted, cost, self.n_jobs)

        place: Indices = np.full(len(terms), -1)
        place[once[design.positions]] = np.arange(len(design.terms))
        rungs = np.minimum(best_rungs, len(posterior.ladder) - 1)
        first = np.column_stack([place[np.searchsorted(kept, best)], rungs])
        sampler = Sampler.of(posterior, guesses[once][design.positions], first[first[:, 0] >= 0])
        return _Stage(expansion, design.terms, sampler, mains)
