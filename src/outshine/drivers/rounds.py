"""What one round of chains drew: each term's chance, the best model, and the units in use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.drivers.chains import Chain, padded
from outshine.drivers.sampler import Posterior
from outshine.drivers.terms import Terms


@dataclass(frozen=True, eq=False)
class Draws:
    """`uses` `[draw, unit]` says which of `units` each model has.

    `pairs` `[term, 2]` holds the units of the interactions drawn, with their `pair_chances`.
    """

    units: Indices
    uses: Mask
    pairs: Indices
    pair_chances: Floats


def pooled(searches: list[Draws]) -> Draws:
    """As many draws from each search."""
    units = np.unique(np.concatenate([each.units for each in searches]))
    n_draws = min(len(each.uses) for each in searches)
    uses = np.zeros((len(searches), n_draws, len(units)), bool)
    for search, its_uses in zip(searches, uses, strict=True):
        places = np.searchsorted(units, search.units)
        its_uses[:, places] = search.uses[np.arange(n_draws) * len(search.uses) // n_draws]
    pairs = np.concatenate([each.pairs for each in searches])
    pair_chances = np.concatenate([each.pair_chances for each in searches]) / len(searches)
    return Draws(units, np.concatenate(uses), pairs, pair_chances)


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
        terms = np.flatnonzero((posterior.units[:, 1] >= 0) & (self.chances > 0))
        return Draws(units, uses, posterior.units[terms], self.chances[terms])
