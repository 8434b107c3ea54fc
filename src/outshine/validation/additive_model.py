"""Fits a few terms to any kind of target: by least squares, logistic regression or Cox's."""

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize
from scipy.special import expit

from outshine.core.arrays import Floats
from outshine.data.encoding import z_scores
from outshine.data.problem import Problem
from outshine.data.ranks import average_ranks
from outshine.data.table import Table
from outshine.data.target import Classes, Survival
from outshine.stats.cox_regression import fit_cox
from outshine.validation.terms import Term

# A tenth of one row's weight: it keeps copies and separated classes finite, and shrinks little.
RIDGE = 0.1
MIN_UNEXPLAINED = 1e-3


def outcome_of(problem: Problem) -> Floats:
    """A quantity, or 1 for the positive class or the event."""
    target = problem.target
    if isinstance(target, Classes):
        return 1.0 * (target.codes == target.positive % len(target.classes))
    return target.events.astype(np.float64) if isinstance(target, Survival) else target.values


def response_of(problem: Problem) -> Floats:
    """Numbers that rise with the outcome, or with the hazard."""
    if isinstance(problem.target, Survival):
        return problem.target.working_response(weights_of(problem))[:, 0]
    return outcome_of(problem)


def weights_of(problem: Problem) -> Floats:
    weights = np.ones(problem.table.n_rows) if problem.weights is None else problem.weights
    return np.asarray(weights / weights.mean(), dtype=np.float64)


def count_informative(problem: Problem) -> int:
    """The rows that count: all of a quantity's, twice the rarer class, or the events."""
    n_rows = problem.table.n_rows
    if isinstance(problem.target, Classes):
        return int(2 * min(n_cases := outcome_of(problem).sum(), n_rows - n_cases))
    return int(outcome_of(problem).sum()) if isinstance(problem.target, Survival) else n_rows


def fit_terms(problem: Problem, terms: list[Term]) -> tuple[Floats, list[Floats], list[Floats]]:
    """Each row's linear predictor, each term's coefficients and, for Cox, their covariance."""
    bases = [term.basis(term.values) for term in terms]
    ends = np.cumsum([basis.shape[1] for basis in bases])
    spans = list(map(slice, np.r_[0, ends], ends))
    target, design, weights = problem.target, np.hstack(bases), weights_of(problem)
    design -= np.average(design, axis=0, weights=weights)
    intercept, covariances = 0.0, []
    if isinstance(target, Survival):
        beta, covariance = fit_cox(design, target.values, target.events, weights, RIDGE)
        covariances = [covariance[span, span] for span in spans]
    else:
        fit = _logistic if isinstance(target, Classes) else _least_squares
        intercept, beta = fit(design, outcome_of(problem), weights)
    return intercept + design @ beta, [beta[span] for span in spans], covariances


def _least_squares(design: Floats, y: Floats, weights: Floats) -> tuple[float, Floats]:
    unit = np.abs(y).max() or 1.0
    mean = np.average(y / unit, weights=weights)
    y, weighted, identity = y / unit - mean, design.T * weights, np.eye(design.shape[1])
    gram, products = weighted @ design, weighted @ y
    beta = np.linalg.solve(gram + RIDGE * identity, products)
    if len(y) > 2 * len(beta) and y.any():
        # With little noise, a row says more than usual, and the same ridge would be too much.
        unexplained = max(weights @ (y - design @ beta) ** 2 / (weights @ y**2), MIN_UNEXPLAINED)
        beta = np.linalg.solve(gram + RIDGE * unexplained * identity, products)
    return float(mean * unit), beta * unit


def _logistic(design: Floats, y: Floats, weights: Floats) -> tuple[float, Floats]:
    design = np.column_stack([np.ones(len(y)), design])
    ridge = np.r_[0, np.full(design.shape[1] - 1, RIDGE)]

    def loss(beta: Floats) -> tuple[float, Floats]:
        linear = design @ beta
        value = weights @ (np.logaddexp(0, linear) - y * linear) + ridge @ beta**2 / 2
        return value, (weights * (expit(linear) - y)) @ design + ridge * beta

    def curvature(beta: Floats) -> Floats:
        chances = expit(design @ beta)
        return (design.T * weights * chances * (1 - chances)) @ design + np.diag(ridge)

    beta = minimize(loss, np.zeros(len(ridge)), jac=True, hess=curvature, method="trust-exact").x
    return beta[0], beta[1:]


def signs_beyond(problem: Problem, others: Table) -> Floats:
    """Which way each of `others` leans on the target, beyond the problem's own columns."""
    given, root = problem.with_covariates_as_columns().table, np.sqrt(weights_of(problem))[:, None]
    lines = [Term.of(each, given.column(j), 2) for j, each in enumerate(given.columns)]
    known = orth(root * np.hstack([np.ones_like(root), *(t.basis(t.values) for t in lines)]))
    response = root * z_scores(response_of(problem)[:, None])
    left = (root * (response - known @ (known.T @ response)))[:, 0]
    ranks = (np.nan_to_num(z_scores(average_ranks(block))) for _, block in others.blocks())
    return np.sign(np.concatenate([left @ each for each in ranks]))
