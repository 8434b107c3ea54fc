"""Chooses the terms that the sampler is offered: those that could join a model or replace a part.

The prior counts every term, offered or not, so leaving out the hopeless ones changes no odds.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.core.parallel import map_threads
from outshine.drivers.columns import Columns, Singles
from outshine.drivers.nominees import nominate_pairs, nominate_steps, top
from outshine.drivers.prior import Prior, ladder
from outshine.drivers.terms import Form, Terms, distinct, make_terms
from outshine.drivers.working import Batch, Working, principal_features

HOPELESS = 10.0  # log odds against a term
FEATURE_COST = 0.25  # log odds that each of a term's features must earn to be offered
# A score is approximate, by about one in log odds for this much of an effect's evidence.
SLACK = 40.0
TASK_CELLS = 2**19
KEPT_CELLS = 2**23  # terms by rows, up to which features that are `reused` are kept


@dataclass(frozen=True, eq=False)
class Features:
    """The whitened features of terms, in parts that can be worked on separately."""

    columns: Columns
    terms: Terms
    working: Working
    reused: bool = False
    _kept: dict[int, list[Batch]] = field(default_factory=dict)

    @property
    def parts(self) -> list[Terms]:
        return np.array_split(self.terms, 1 + len(self.terms) * self.columns.n_rows // TASK_CELLS)

    def batches(self, part: int) -> Iterable[Batch]:
        batches = principal_features(self.columns, self.parts[part], self.working)
        if not self.reused or len(self.terms) * self.columns.n_rows > KEPT_CELLS:
            return batches
        if part not in self._kept:
            self._kept[part] = list(batches)
        return self._kept[part]


@dataclass(frozen=True, eq=False)
class Vacancies:
    """The places that a term could take in a model: that of each effect, and lastly a new one.

    Arrays are by output. `basis` `[output, effect, row]` spans the fitted effects. In it, `own`
    `[output, effect, vacancy]` is the direction that only the vacancy's effect covers, and
    `heights` is the response along it. The response is in units of the noise.
    """

    basis: Floats
    own: Floats
    heights: Floats
    residuals: Floats
    variances: Floats

    @classmethod
    def of(cls, working: Working, effects: Floats) -> "Vacancies":
        """`effects` is `[output, effect, row]`, whitened."""
        n_effects, response = effects.shape[1], working.response[:, :, None]
        effects = effects / (np.linalg.norm(effects, axis=2, keepdims=True) + 1e-100)
        gram = effects @ effects.transpose(0, 2, 1) + 1e-6 * np.eye(n_effects)
        inverse = np.linalg.inv(np.linalg.cholesky(gram))
        basis = inverse @ effects
        own = np.pad(inverse / np.linalg.norm(inverse, axis=1)[:, None], ((0, 0), (0, 0), (0, 1)))
        along = basis @ response
        residuals = (response - basis.transpose(0, 2, 1) @ along)[:, :, 0]
        spread = np.sqrt(working.noise(residuals, n_effects))
        heights = (along * own).sum(axis=1) / spread
        variances = np.maximum(np.mean(heights**2, axis=0), 2 * ladder(working)[0])
        return cls(basis, own, heights, residuals / spread, variances)

    def partial_residuals(self) -> Floats:
        """`[output, vacancy, row]`: what the model leaves without each effect."""
        own = (self.own * self.heights[:, None]).transpose(0, 2, 1)
        return self.residuals[:, None] + own @ self.basis

    def evidence(self, offered: Features, part: int) -> tuple[Singles, Indices]:
        """Each term's log Bayes factor in each vacancy, and its number of features.

        The other effects keep their shapes, and a term's features count as independent given them.
        """
        sizes = np.zeros(len(offered.parts[part]), np.intp)
        evidence = np.zeros((len(sizes), len(self.variances)), np.float32)
        probes = np.concatenate([self.basis, self.residuals[:, None]], axis=1)
        singles = (each.astype(np.float32) for each in (probes, self.own, self.heights))
        by_output, variances = list(zip(*singles, strict=True)), self.variances.astype(np.float32)
        for batch, features, squares in offered.batches(part):
            sizes[batch] = np.count_nonzero(squares, axis=1)
            for probe, own, heights in by_output:
                products = np.dot(features.reshape(-1, features.shape[2]), probe.T)
                along, freed = products[:, :-1], products[:, :-1] @ own
                left = np.maximum(squares.ravel() - np.sum(along**2, axis=1), 0)
                gain = 1 + (left[:, None] + freed**2) * variances
                fit = (products[:, -1:] + freed * heights) ** 2 * variances / gain
                evidence[batch] += (fit - np.log(gain)).reshape(*squares.shape, -1).sum(axis=1) / 2
        return evidence, sizes


@dataclass(frozen=True, eq=False)
class Scored:
    """Terms, their rough log odds in the vacancy that suits each best, and their sizes."""

    terms: Terms
    log_odds: Floats
    sizes: Indices

    def offer(self, n_lines: int, n_features: int) -> tuple[Terms, Floats]:
        """Return the most promising terms, and their log odds.

        Two lines that are hopeless alone can together stand in for an effect. So all lines are
        offered; or, if they are too many, some of the hopeless ones carry the weight of all those.
        """
        order = np.argsort(FEATURE_COST * self.sizes - self.log_odds, kind="stable")
        is_line = self.terms["form"][order] == Form.LINE
        lines, others = order[is_line], order[~is_line & (self.log_odds[order] > -HOPELESS)]
        others = others[np.cumsum(self.sizes[others]) <= n_features]
        n_best = n_lines if len(lines) <= n_lines else n_lines * 3 // 5
        stride = max(1, -(-(len(lines) - n_best) // max(n_lines - n_best, 1)))
        delegates = lines[n_best + stride // 2 :: stride]
        chosen = np.concatenate([delegates, lines[:n_best], others])
        terms = self.terms[chosen]
        terms["weight"][: len(delegates)] = np.log(stride)
        return terms, self.log_odds[chosen]


def screen(
    mains: Features,
    prior: Prior,
    model: Terms,
    effects: Floats,
    n_jobs: int | None,
) -> Scored:
    """Score `mains`, and the steps and pairs that a model with these `effects` calls for."""
    columns, working = mains.columns, mains.working
    vacancies = Vacancies.of(working, effects)

    def score(offered: Features) -> list[tuple[Singles, Indices]]:
        return map_threads(partial(vacancies.evidence, offered), range(len(offered.parts)), n_jobs)

    scored = score(mains)
    by_column = np.full((len(columns.unit), len(vacancies.variances)), -np.inf, np.float32)
    np.maximum.at(by_column, mains.terms["first"], np.concatenate([each for each, _ in scored]))

    scores = working.scores(vacancies.partial_residuals())
    graded = np.flatnonzero((columns.n_values > 3) & (columns.n_levels == 0))
    nominees = np.concatenate([
        model,
        nominate_steps(columns, graded, by_column[graded], scores, working.scale**2),
        make_terms(Form.WIGGLE, graded[top(by_column[graded].T, 2).ravel()]),
        nominate_pairs(columns, model, by_column, scores, working.scale**2),
    ])  # fmt: skip
    nominees = nominees[distinct(nominees)]
    scored += score(Features(columns, nominees, working))
    terms = np.concatenate([mains.terms, nominees])
    evidence, sizes = (np.concatenate(each) for each in zip(*scored, strict=True))

    odds = evidence + _log_priors(prior, terms, model)
    best = np.append(np.maximum(odds[:, :-1].max(axis=0), 0), 0)
    promise = np.max((odds - best) / (1 + best / SLACK), axis=1)
    return Scored(terms[sizes > 0], promise[sizes > 0], sizes[sizes > 0])


def _log_priors(prior: Prior, terms: Terms, model: Terms) -> Floats:
    """`[term, vacancy]`: a unit costs nothing more if the rest of the model uses it."""
    used = prior.units(model)
    in_use, places = np.unique(used, return_inverse=True)
    uses = np.zeros((len(in_use) + 1, len(model) + 1))
    np.add.at(uses, (places.reshape(-1, 2), np.arange(len(model))[:, None]), 1)
    is_new = (uses.sum(axis=1, keepdims=True) == uses).astype(np.float32)
    place_of = np.full(len(prior.unit) + 1, len(in_use))
    place_of[in_use] = np.arange(len(in_use))
    first, second = prior.units(terms).T
    n_new = is_new[place_of[first]] + is_new[place_of[second]] * (second >= 0)[:, None]
    n_used = int(np.sum(in_use >= 0))
    own = prior.log_weights(terms) + np.log(prior.form_shares(model)[terms["form"]])
    own -= (second >= 0) * np.log(max(n_used, 2))
    return own.astype(np.float32)[:, None] + n_new * float(prior.unit_odds(n_used))
