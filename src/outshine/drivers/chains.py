"""Sets up the sampler for the terms on offer, and runs its chains."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.parallel import map_threads, stop_if_abandoned
from outshine.drivers.columns import Columns, Singles
from outshine.drivers.groups import Rows
from outshine.drivers.likelihood import Expansion
from outshine.drivers.prior import Prior, ladder
from outshine.drivers.sampler import UNIFORMS_PER_STEP, Posterior, Proposals, run_chain
from outshine.drivers.terms import BATCH_CELLS
from outshine.drivers.working import NOISE_FLOOR, Design

MOST_TERMS, MOST_FEATURES = 250, 500
# The log Bayes factor at which a term starts to count. Where its rows are noisier than the rest,
# it needs that much more.
USUAL_HURDLE, WORST_FEATURE_ALLOWANCE = 7.0, 1.5
# Two random walks seem related even given the target's past (Dickey and Fuller), so a feature that
# wanders needs more evidence. It counts as such between these autocorrelations.
PERSISTENCE_HURDLE, PERSISTENT = 6.0, (0.5, 0.8)
STEPS_PER_DRAW, STEPS_PER_CALL, MOST_DRAWS = 20, 10_000, 300
RUNG_DECAY = 0.6
GRAM_ROWS, GRAM_SHARES = 2500, 4  # shares are summed in one order, whatever the threads


@dataclass(frozen=True, eq=False)
class Chain:
    """`draws` is `[draw, slot, (term, rung)]`, padded with -1."""

    draws: Indices
    log_posteriors: Floats


def pose_posterior(
    columns: Columns,
    design: Design,
    expansion: Expansion,
    prior: Prior,
    fitted: Floats,
    unit_cost: float,
    n_jobs: int | None,
) -> Posterior:
    """`fitted` is the whitened response of the best model so far."""
    working, response = expansion.working, expansion.working.response
    n_free = len(response) * max(working.n_free, 1)
    if working.information is None:
        anchor, least_squares = 0.0, NOISE_FLOOR * float(np.sum(response**2)) + 1e-100
    else:
        anchor, least_squares = (
            float(np.vdot(response, response - fitted)),
            working.variance * n_free,
        )
    hurdles = USUAL_HURDLE * _excess_noise(design, expansion)
    if columns.past is not None:
        hurdles += PERSISTENCE_HURDLE * _persistence(design, columns.past(design.features)[:, 0])
    variances = ladder(working)
    rung_prior = RUNG_DECAY ** np.arange(len(variances))
    most_features = min(MOST_FEATURES, max(int(design.sizes.max()), working.n_free))
    return Posterior(
        _gram(response, design.features, n_jobs),
        len(response),
        n_free / working.dispersion,
        anchor,
        least_squares,
        design.starts + len(response),
        design.sizes,
        prior.units(design.terms),
        design.terms["form"].copy(),
        prior.log_weights(design.terms) - hurdles,
        np.append(prior.form_counts, prior.form_counts.sum()),
        variances,
        rung_prior / rung_prior.sum(),
        prior.unit_odds(np.arange(2 * MOST_TERMS + 2)) - unit_cost,
        len(response) + most_features,
    )


def _gram(response: Floats, features: Rows, n_jobs: int | None) -> Floats:
    """In double precision, a run of rows at a time, as all rows would take as much memory again."""
    n_rows, size = response.shape[1], len(response) + len(features)

    def of_runs(starts: Indices) -> Floats:
        total = np.zeros((size, size))
        for run in (slice(start, start + GRAM_ROWS) for start in starts):
            rows = np.concatenate([response[:, run], features[:, run]], dtype=np.float64)
            total += rows @ rows.T
        return total

    starts = np.arange(0, n_rows, GRAM_ROWS)
    shares = np.array_split(starts, min(len(starts), GRAM_SHARES))
    return reduce(np.add, map_threads(of_runs, shares, n_jobs))


def _excess_noise(design: Design, expansion: Expansion) -> Floats:
    """By how much a term's sandwich variance exceeds the model's, beyond what chance gives."""
    working, features = expansion.working, design.features
    usual = np.mean(expansion.squares) if working.information is None else working.variance
    noise = (expansion.squares / usual / working.dispersion).astype(features.dtype)
    sums, sandwich, fourths = np.empty((3, len(features)))
    width = max(1, BATCH_CELLS // len(noise))
    for some in (slice(start, start + width) for start in range(0, len(features), width)):
        squares = features[some] ** 2
        sums[some], sandwich[some] = squares.sum(axis=1), np.dot(squares, noise)
        fourths[some] = np.einsum("ij,ij->i", squares, squares)
    ratios = np.maximum(
        design.by_term(sandwich) / design.by_term(sums),
        np.maximum.reduceat(sandwich / sums, design.starts) - WORST_FEATURE_ALLOWANCE,
    )
    errors = np.sqrt(2 * design.by_term(fourths / sums) / design.by_term(sums))
    return np.maximum(ratios - 1 - 2 * errors, 0)


def _persistence(design: Design, previous: Singles) -> Floats:
    """The root of each term's number of features that wander."""
    features = design.features
    correlations = np.sum(features * previous, axis=1) / np.sum(features**2, axis=1)
    return np.sqrt(design.by_term(np.interp(correlations, PERSISTENT, (0, 1))))


@dataclass(frozen=True, eq=False)
class Sampler:
    """Runs chains from the model `first`, which is `[slot, (term, rung)]`."""

    posterior: Posterior
    proposals: Proposals
    first: Indices

    @classmethod
    def of(cls, posterior: Posterior, chances: Floats, first: Indices) -> "Sampler":
        """Propose terms by their rough `chances`, and swaps by the terms' likeness."""
        appeal = (np.sqrt(chances) + 0.03) / np.sqrt(posterior.size)
        overlap = np.add.reduceat(posterior.gram**2, posterior.start, axis=1)
        overlap = np.add.reduceat(overlap, posterior.start, axis=0)
        np.fill_diagonal(overlap, 0.5)  # a swap for the term itself tries another rung
        swaps = ((overlap + 0.1) * overlap + 0.002) * appeal
        return cls(
            posterior, Proposals(*map(_cumulative, (appeal, posterior.rung_prior, swaps))), first
        )

    def run(self, heats: tuple[float, ...], n_warm: int, n_steps: int, seed: int) -> Chain:
        """Spend `n_warm` steps on the way through `heats`, and then draw over `n_steps`."""
        rng, model = np.random.default_rng(seed), self.first
        for heat in heats:
            model = self._advance(model, heat, n_warm // len(heats), 1, rng).draws[-1]
        # Each call starts from the Gram matrix again, so rounding errors do not build up.
        n_calls, parts = -(-n_steps // STEPS_PER_CALL), []
        n_draws = max(1, min(n_steps // STEPS_PER_DRAW, MOST_DRAWS) // n_calls)
        for _ in range(n_calls):
            parts.append(self._advance(model, 1.0, n_steps // n_calls, n_draws, rng))
            model = parts[-1].draws[-1]
        longest = max(part.draws.shape[1] for part in parts)
        draws = np.concatenate([padded(part.draws, longest) for part in parts])
        return Chain(draws, np.concatenate([part.log_posteriors for part in parts]))

    def first_log_posterior(self) -> float:
        chain = self._advance(self.first, 1.0, 1, 1, np.random.default_rng(0))
        return float(chain.log_posteriors[0])

    def _advance(
        self, model: Indices, heat: float, n_steps: int, n_draws: int, rng: np.random.Generator
    ) -> Chain:
        stop_if_abandoned()
        draws, log_posteriors = np.empty((n_draws, MOST_TERMS, 2), np.intp), np.empty(n_draws)
        uniforms, first = rng.random((n_steps, UNIFORMS_PER_STEP)), padded(model[None], MOST_TERMS)
        run_chain(self.posterior, self.proposals, first[0], heat, uniforms, draws, log_posteriors)
        longest = np.count_nonzero(draws[:, :, 0].max(axis=0) >= 0)
        return Chain(draws[:, :longest].copy(), log_posteriors)


def padded(models: Indices, n_slots: int) -> Indices:
    wider = np.full((len(models), n_slots, 2), -1, np.intp)
    wider[:, : models.shape[1]] = models
    return wider


def _cumulative(weights: Floats) -> Floats:
    sums = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1))
    np.cumsum(weights, axis=-1, out=sums[..., 1:])
    return sums / sums[..., -1:]
