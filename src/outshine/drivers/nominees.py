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
    chosen, of_step = np.unique(graded[places.ravel()], return_inverse=True)
    order = np.argsort(columns.ranks[chosen], axis=1, kind="stable")
    ranks = np.take_along_axis(columns.ranks[chosen], order, axis=1)
    below = np.cumsum(weights[order], axis=1)[:, :-1]
    variances = np.maximum(below * (1 - below / weights.sum()), 1e-12)[of_step]
    is_cut = ranks[:, 1:] > ranks[:, :-1]
    is_cut[:, : FEWEST_BEYOND_STEP - 1] = is_cut[:, 1 - FEWEST_BEYOND_STEP :] = False
    has_cut = is_cut.sum(axis=1)[of_step] > 0
    if not has_cut.any():
        return make_terms(Form.STEP, [])
    vacancy, of_step = np.repeat(np.arange(len(places)), places.shape[1])[has_cut], of_step[has_cut]
    squares = np.sum(np.cumsum(scores[:, vacancy[:, None], order[of_step]], axis=2) ** 2, axis=0)
    fits = np.where(is_cut[of_step], squares[:, :-1] / variances[has_cut] / 2, -np.inf)
    # Beforehand a cut is as likely at any rank, so the one beside a pile of equal values is likely.
    chances = np.diff(ranks, axis=1) * is_cut
    chances = chances[of_step] / chances[of_step].sum(axis=1, keepdims=True)
    weight = np.log(np.sum(chances * np.exp(fits - fits.max(axis=1)[:, None]), axis=1))
    steps = make_terms(Form.STEP, chosen[of_step], -1, ranks[of_step, fits.argmax(axis=1)], weight)
    return steps[np.argsort(weight, kind="stable")]  # of two copies, the more modest is kept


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
