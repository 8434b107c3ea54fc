"""The chains against the exact posterior, enumerated with plain NumPy."""

from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln, softmax

from outshine.drivers.chains import Sampler
from outshine.drivers.sampler import SCALE_CONCENTRATION, Posterior

SIZES = np.array([1, 1, 3, 1, 2])
UNITS = np.array([[0, -1], [1, -1], [0, -1], [2, -1], [1, 2]])
FORMS = np.array([0, 0, 1, 0, 1])


def small_posterior(rng, n_outputs, anchor):
    features = rng.normal(size=(SIZES.sum(), 30))
    features[1] = features[0] + 0.3 * features[1]
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    response = rng.normal(size=(n_outputs, 30)) + 3 * features[0] + 2 * features[5]
    rows = np.vstack([response, features])
    return Posterior(
        gram=rows @ rows.T,
        n_outputs=n_outputs,
        n_free=30.0 * n_outputs,
        anchor=anchor * np.sum(response**2),
        least_squares=30.0 * n_outputs if anchor else 0.01,
        start=n_outputs + np.cumsum(SIZES) - SIZES,
        size=SIZES,
        units=UNITS,
        form=FORMS,
        log_weight=rng.normal(size=5),
        form_prior=np.array([1.0, 0.5, 1.5]),
        ladder=np.array([3.0, 20.0]),
        rung_prior=np.array([0.7, 0.3]),
        unit_odds=np.array([0.5, 0.0, -0.5, -1.0]),
        most_rows=20,
    )


def dirichlet_multinomial(labels, prior):
    counts = np.bincount(labels, minlength=len(prior))
    shared = gammaln(prior.sum()) - gammaln(prior.sum() + len(labels))
    return shared + np.sum(gammaln(prior + counts) - gammaln(prior))


def log_posterior(posterior, terms, rungs):
    m, gram = posterior.n_outputs, posterior.gram
    rows = [posterior.start[t] + k for t in terms for k in range(SIZES[t])]
    variances = np.repeat(posterior.ladder[rungs], SIZES[terms])
    inner, ties = gram[np.ix_(rows, rows)] + np.diag(1 / variances), gram[rows, :m]
    left = np.trace(gram[:m, :m]) - np.sum(ties * np.linalg.solve(inner, ties))
    excess = (left - posterior.anchor) / posterior.least_squares
    deviance = posterior.n_free * (np.log1p(excess) if excess > 0 else excess)
    volume = np.linalg.slogdet(inner)[1] + np.log(variances).sum()
    n_units, n_pairs = len(set(UNITS[terms].ravel()) - {-1}), np.sum(UNITS[terms, 1] >= 0)
    return (
        -(deviance + m * volume) / 2
        + posterior.log_weight[terms].sum()
        + posterior.unit_odds[:n_units].sum()
        - n_pairs * np.log(max(n_units, 2))
        + dirichlet_multinomial(FORMS[terms], posterior.form_prior[:-1])
        + dirichlet_multinomial(rungs, SCALE_CONCENTRATION * posterior.rung_prior)
    )


@pytest.mark.parametrize(("n_outputs", "anchor"), [(1, 0.0), (2, 0.0), (1, 0.8)])
def test_draws_follow_the_exact_posterior(n_outputs, anchor):
    rng = np.random.default_rng(n_outputs)
    posterior = small_posterior(rng, n_outputs, anchor)
    states = np.array(list(product([-1, 0, 1], repeat=5)))
    exact = np.array([log_posterior(posterior, np.flatnonzero(s >= 0), s[s >= 0]) for s in states])

    sampler = Sampler.of(posterior, rng.random(5), np.array([[2, 1]]))
    chains = [sampler.run((0.5, 1.0), 100, 15_000, seed) for seed in range(20)]
    drawn = []
    for chain in chains:
        state = np.full((len(chain.draws), 6), -1)
        np.put_along_axis(state, chain.draws[:, :, 0], chain.draws[:, :, 1], axis=1)
        places = (state[:, :5] + 1) @ 3 ** np.arange(4, -1, -1)
        np.testing.assert_allclose(chain.log_posteriors, exact[places] - exact[0], atol=1e-7)
        drawn.append(state[:, :5])

    drawn = np.concatenate(drawn)
    for rung in (0, 1):
        shares = np.mean(drawn == rung, axis=0)
        np.testing.assert_allclose(shares, softmax(exact) @ (states == rung), atol=0.03)


def test_a_model_never_outgrows_its_room():
    posterior = small_posterior(np.random.default_rng(0), 1, 0.0)
    posterior = posterior._replace(most_rows=4, log_weight=np.full(5, 20.0))
    sampler = Sampler.of(posterior, np.ones(5), np.array([[2, 0], [4, 0]]))
    terms = sampler.run((1.0,), 10, 2000, 0).draws[:, :, 0]
    assert np.where(terms >= 0, SIZES[terms], 0).sum(axis=1).max() == 3
