"""Which drivers explain why another column seems to matter."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from outshine.core.arrays import Floats, Indices
from outshine.data.problem import Problem
from outshine.drivers.columns import read_columns
from outshine.drivers.likelihood import Likelihood
from outshine.drivers.resemblance import ALIKE, coarse_codes, resemblances
from outshine.drivers.rows import sample_rows
from outshine.drivers.terms import Form, make_terms
from outshine.drivers.working import fitted_effects, make_design, principal_features
from outshine.results.drivers import Drivers

MOST_ROWS, MOST_NAMED = 5000, 3
EFFECT_VARIANCE = 100.0
CHANCE = 0.02  # a tie with a larger p-value is not split
# Shares of a column's tie to the target: what the drivers must carry between them to account for
# it, and what each after the first must carry to be named.
LEAST_IN_ALL, LEAST_EACH = 0.4, 0.2


def account_for(
    problem: Problem, drivers: Drivers, names: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """For each of `names` that is in no set, the leads that carry its tie to the target.

    The column's own best curve is split by its covariance with each lead's effect. Failing that,
    as for a column that acts through an interaction, a lead that it resembles is named. This
    describes the fit and has no error rate. A column that no driver accounts for gets no leads.
    """
    in_sets = {name for driver in drivers.sets for name in driver.columns}
    others, leads = [name for name in names if name not in in_sets], drivers.leads
    if not (others and leads):
        return dict.fromkeys(others, ())
    chosen = np.array([problem.table.position[name] for name in (*leads, *others)])
    problem = sample_rows(problem.take(columns=chosen), MOST_ROWS, np.random.default_rng(0))
    columns, working = read_columns(problem, 1), Likelihood(problem).plain
    curves = make_terms(Form.CURVE, np.arange(len(chosen)))
    model = make_design(columns, curves[: len(leads)], working)
    effects = np.zeros((len(working.response), len(leads), columns.n_rows))
    variances = np.full(len(model.terms), float(columns.n_rows))
    effects[:, model.positions] = fitted_effects(model, variances, working)

    noise = working.noise(working.response, 0)
    shares = np.zeros((len(others), len(leads)))
    for batch, features, squares in principal_features(columns, curves[len(leads) :], working):
        ties = features @ working.response.T
        coefficients = ties / (squares + 1 / EFFECT_VARIANCE)[:, :, None]
        fitted = coefficients.transpose(0, 2, 1) @ features
        whole = np.sum(coefficients * ties, axis=(1, 2))
        n_free = np.count_nonzero(squares, axis=1) * len(working.response)
        whole[whole <= noise * chdtri(np.maximum(n_free, 1), CHANCE)] = np.inf
        shares[batch] = np.tensordot(fitted, effects, ((1, 2), (0, 2))) / whole[:, None]

    lead_codes = np.array([coarse_codes(columns, j) for j in range(len(leads))])
    lead_of = {name: driver.lead for driver in drivers.sets for name in driver.leading}
    accounts = {}
    for j, name in enumerate(others):
        carriers = _carriers(shares[j])
        if not len(carriers):
            alike = resemblances(coarse_codes(columns, len(leads) + j), lead_codes, ALIKE)
            carriers = np.argsort(-alike)[: int(alike.any())]
        accounts[name] = tuple(dict.fromkeys(lead_of[leads[k]] for k in carriers))
    return accounts


def _carriers(shares: Floats) -> Indices:
    order = np.argsort(-shares)[:MOST_NAMED]
    count = max(1, int(np.sum(shares[order] >= LEAST_EACH)))
    return order[: count if shares.sum() >= LEAST_IN_ALL else 0]
