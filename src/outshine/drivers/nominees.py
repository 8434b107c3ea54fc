"""Steps and pairs are too many to score in full. Quick scans of the residuals nominate a few.

`scores` is `[output, vacancy, row]`: its product with a feature measures that feature's use in the
vacancy, with the variance that `weights` gives.
"""

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.drivers.columns import Columns, Singles
from outshine.drivers.terms import Form, Terms, make_terms, polynomials

STEP_COLUMNS = 6  # for each vacancy
FEWEST_BEYOND_STEP = 5
# Multiplications allowed for the scan of all pairs: in the residuals, and in an effect's place.
NEW_PAIR_WORK, STAND_IN_WORK = 5e8, 6e7
WORK_PER_PAIR = 500  # beside one for each row
PAIR_STAND_INS, OTHER_STAND_INS, SURFACES = 20, 3, 2
SURFACE_COLUMNS = 40


def top(values: Singles, count: int) -> Indices:
    """The positions of the largest values along the last axis, largest first."""
    if values.shape[-1] <= count:
        return np.argsort(-values, axis=-1, kind="stable")
    some = np.argpartition(-values, count, axis=-1)[..., :count]
    order = np.argsort(-np.take_along_axis(values, some, -1), axis=-1, kind="stable")
    return np.take_along_axis(some, order, -1)


def nominate_steps(
    columns: Columns, graded: Indices, evidence: Singles, scores: Floats, weights: Floats
) -> Terms:
    """The best cut of each vacancy's likeliest columns, weighted for the cuts it stands for."""
    places = top(evidence.T, STEP_COLUMNS)
    vacancies, found = np.indices(places.shape)[0], [make_terms(Form.STEP, [])]
    for place in np.unique(places):
        ranks = columns.ranks[graded[place]]
        order = np.argsort(ranks, kind="stable")
        ranks = ranks[order]
        cuts = np.flatnonzero(ranks[1:] > ranks[:-1])
        cuts = cuts[(cuts >= FEWEST_BEYOND_STEP - 1) & (cuts < len(ranks) - FEWEST_BEYOND_STEP)]
        if not len(cuts):
            continue
        below = np.cumsum(weights[order])[cuts]
        variances = np.maximum(below * (1 - below / weights.sum()), 1e-12)
        sums = np.cumsum(scores[:, vacancies[places == place]].take(order, axis=2), axis=2)
        fits = np.sum(sums.take(cuts, axis=2) ** 2, axis=0) / variances / 2
        # Beforehand a cut is as likely at any rank, so the one beside a pile of equals is likely.
        chances = ranks[cuts + 1] - ranks[cuts]
        weight = np.log(np.exp(fits - fits.max(axis=1, keepdims=True)) @ (chances / chances.sum()))
        best = ranks[cuts[fits.argmax(axis=1)]]
        found.append(make_terms(Form.STEP, np.full(len(best), graded[place]), -1, best, weight))
    steps = np.concatenate(found)
    return steps[np.argsort(steps["weight"], kind="stable")]  # of two copies, the modest is kept


def nominate_pairs(
    columns: Columns, model: Terms, evidence: Singles, scores: Floats, weights: Floats
) -> Terms:
    """Products and surfaces. In a wide table, pairs are of the columns that show most alone."""
    used = np.setdiff1d([model["first"], model["second"]], [-1])
    standing = np.max(evidence - evidence.max(axis=0), axis=1)
    standing[used] = np.inf
    ranked = np.argsort(-standing, kind="stable")[: np.isfinite(evidence[:, 0]).sum()]
    work = (columns.n_rows + WORK_PER_PAIR) * len(scores)
    counts = np.append(np.where(model["second"] < 0, OTHER_STAND_INS, PAIR_STAND_INS), 0)
    many, some = (ranked[: int(np.sqrt(most / work))] for most in (NEW_PAIR_WORK, STAND_IN_WORK))
    # Where a line fits, a product does not.
    bent = np.flatnonzero(~np.isin(model["form"], (Form.LINE, Form.WHOLE_LINE, Form.LEVELS)))
    new = _best_pairs(columns, many, 1, scores[:, -1:], weights, PAIR_STAND_INS)
    stand_ins = _best_pairs(columns, some, 1, scores[:, bent], weights, PAIR_STAND_INS)
    products = [
        *new,
        *(pairs[:count] for pairs, count in zip(stand_ins, counts[bent], strict=True)),
    ]
    surfaces = [pairs[: 1 + len(pairs) // 4] for pairs in products]
    few = ranked[:SURFACE_COLUMNS]
    surfaces += _best_pairs(columns, few, 3, scores[:, np.append(bent, -1)], weights, SURFACES)
    of_any = np.concatenate(products)
    of_numbers = of_any[columns.n_levels[of_any].sum(axis=1) == 0]
    return np.concatenate([
        make_terms(Form.RANK_PRODUCT, *of_any.T),
        make_terms(Form.PRODUCT, *of_numbers.T),
        make_terms(Form.SURFACE, *np.concatenate(surfaces).T),
    ])  # fmt: skip


def _best_pairs(
    columns: Columns, chosen: Indices, degree: int, scores: Floats, weights: Floats, count: int
) -> list[Indices]:
    """For each vacancy, the `[pair, 2]` whose polynomials' products fit best."""
    if not scores.size:
        return []
    chosen, roots = np.sort(chosen), np.sqrt(weights, dtype=np.float32)
    basis = polynomials(columns, chosen, degree).reshape(-1, columns.n_rows)
    weighted, squared = basis * roots, basis * basis * roots
    total = float(weights.sum())
    variances = squared @ squared.T - (weighted @ weighted.T) ** 2 / total
    precisions = 1 / np.maximum(variances, 1e-3 * total)
    above = np.flatnonzero(~np.tri(len(chosen), dtype=bool))
    best = []
    for by_output in scores.astype(np.float32).transpose(1, 0, 2):
        fits = sum(((basis * each) @ basis.T) ** 2 for each in by_output) * precisions
        by_pair = np.sum([fits[i::degree, j::degree] for i, j in np.ndindex(degree, degree)], 0)
        pairs = np.divmod(above[top(by_pair.ravel()[above], count)], len(chosen))
        best.append(chosen[np.column_stack(pairs)])
    return best
