"""What one round of chains drew: each term's chance, the best model, and the units in use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.drivers.chains import Chain, padded
from outshine.drivers.sampler import Posterior
from outshine.drivers.terms import Terms

MODELS_FOR_STRENGTH = 24


@dataclass(frozen=True, eq=False)
class Draws:
    """`uses` `[draw, unit]` says which of `units` each model has.

    `strengths` holds the share of the response's variance in each unit's effects.
    """

    units: Indices
    uses: Mask
    strengths: Floats


def pooled(searches: list[Draws]) -> Draws:
    """As many draws from each search."""
    units = np.unique(np.concatenate([each.units for each in searches]))
    n_draws = min(len(each.uses) for each in searches)
    uses, strengths = np.zeros((len(searches), n_draws, len(units)), bool), np.zeros(len(units))
    for search, its_uses in zip(searches, uses, strict=True):
        places = np.searchsorted(units, search.units)
        its_uses[:, places] = search.uses[np.arange(n_draws) * len(search.uses) // n_draws]
        strengths[places] += search.strengths / len(searches)
    return Draws(units, np.concatenate(uses), strengths)


@dataclass(frozen=True, eq=False)
class Round:
    """The terms that were offered, the variance on each rung, and the chains."""

    terms: Terms
    ladder: Floats
    chains: list[Chain]

    @cached_property
    def models(self) -> Indices:
        """`[draw, slot, (term, rung)]` of all chains, padded with -1."""
        longest = max(chain.draws.shape[1] for chain in self.chains)
        return np.concatenate([padded(chain.draws, longest) for chain in self.chains])

    @cached_property
    def best(self) -> Indices:
        """The likeliest model drawn, as `[slot, (term, rung)]`."""
        model = self.models[np.concatenate([each.log_posteriors for each in self.chains]).argmax()]
        return model[model[:, 0] >= 0]

    @cached_property
    def chances(self) -> Floats:
        terms = self.models[:, :, 0]
        return np.bincount(terms[terms >= 0], minlength=len(self.terms)) / len(terms)

    @property
    def variances(self) -> Floats:
        """Each term's usual variance where it is in the model, times the chance that it is."""
        terms, rungs = self.models[self.models[:, :, 0] >= 0].T
        logs = np.bincount(terms, np.log(self.ladder[rungs]), len(self.terms)) / len(self.models)
        return self.chances * np.exp(logs / np.where(self.chances > 0, self.chances, 1))

    def likely(self, chance: float) -> Indices:
        """The terms that have this chance, and those of the best model."""
        return np.union1d(np.flatnonzero(self.chances >= chance), self.best[:, 0])

    def by_unit(self, posterior: Posterior) -> Draws:
        drawn = np.vstack([posterior.units, [-1, -1]])[self.models[:, :, 0]]
        draws, slots, sides = np.nonzero(drawn >= 0)
        units = np.flatnonzero(np.bincount(drawn[draws, slots, sides]))
        uses = np.zeros((len(drawn), len(units)), bool)
        uses[draws, np.searchsorted(units, drawn[draws, slots, sides])] = True

        some = self.models[:: max(1, len(drawn) // MODELS_FOR_STRENGTH)]
        shares = np.mean([_shares(posterior, model[model[:, 0] >= 0]) for model in some], axis=0)
        terms, sides = np.nonzero(posterior.units >= 0)
        each = (shares / np.bincount(terms))[terms]
        return Draws(units, uses, np.bincount(posterior.units[terms, sides], each)[units])


def _shares(posterior: Posterior, model: Indices) -> Floats:
    """Split the share of the response that a model explains, by its effects' sums of squares."""
    terms, rungs = model.T
    sizes = posterior.size[terms]
    rows = np.repeat(posterior.start[terms] - np.cumsum(sizes) + sizes, sizes)
    rows += np.arange(len(rows))
    gram, products = posterior.gram[np.ix_(rows, rows)], posterior.gram[rows, : posterior.n_outputs]
    ridge = np.diag(np.repeat(1 / posterior.ladder[rungs], sizes))
    coefficients = np.linalg.solve(gram + ridge, products)
    squares = np.sum(coefficients**2, axis=1) * np.diag(gram)
    whole = np.diag(posterior.gram)[: posterior.n_outputs].sum()
    explained = np.sum(coefficients * products) / (whole + np.finfo(float).tiny)
    shares = squares / (squares.sum() + np.finfo(float).tiny) * explained
    return np.bincount(np.repeat(terms, sizes), shares, len(posterior.size))
