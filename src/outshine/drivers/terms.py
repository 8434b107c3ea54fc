"""The effects that a model may be built from. A term is one form of effect, of one column or two.

A term's features are scaled so that independent coefficients of equal variance give plausible
effects: the wigglier a feature, the smaller it is.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from outshine.core.arrays import Floats, Indices
from outshine.drivers.columns import Columns, Singles


class Form(IntEnum):
    LINE = 0
    WHOLE_LINE = 1  # out to the farthest value
    RANK_LINE = 2
    CURVE = 3
    WIGGLE = 4
    STEP = 5
    LEVELS = 6
    RANK_PRODUCT = 7
    PRODUCT = 8
    SURFACE = 9
    GROUP_LINE = 10  # of the group's mean, which may act where a row's own value does not
    GROUP_CURVE = 11
    PAST = 12
    FAMILY = 13


# How many terms of each form the prior has seen before the data's own are counted.
PSEUDO_COUNTS = {
    Form.LINE: 1.5,
    Form.WHOLE_LINE: 0.2,
    Form.RANK_LINE: 0.3,
    Form.CURVE: 0.8,
    Form.WIGGLE: 0.1,
    Form.STEP: 0.3,
    Form.LEVELS: 1.0,
    Form.RANK_PRODUCT: 0.2,
    Form.PRODUCT: 0.1,
    Form.SURFACE: 0.1,
    Form.GROUP_LINE: 0.7,
    Form.GROUP_CURVE: 0.3,
    Form.PAST: 1.0,
    Form.FAMILY: 1.0,
}
STRAIGHT = (Form.LINE, Form.WHOLE_LINE, Form.LEVELS, Form.GROUP_LINE, Form.PAST, Form.FAMILY)

TERM = np.dtype(
    [("form", np.intp), ("first", np.intp), ("second", np.intp), ("cut", float), ("weight", float)]
)
Terms: TypeAlias = NDArray[Any]
"""Records of `TERM`. `second` is -1 but in pairs, `cut` is a step's rank, and `weight` is the log
of the term's share among those of its form and columns."""

CURVE_WAVES = (1.0, 0.9, 0.45, 0.3, 0.2)
WIGGLE_WAVES = tuple(1 / np.sqrt(k) for k in range(1, 15))
SURFACE_DEGREES = np.array([[1.0], [0.5], [0.25]], np.float32)
MOST_FAMILY_FEATURES = 32
BATCH_CELLS = 2**18


def make_terms(
    form: Form, first: ArrayLike, second: ArrayLike = -1, cut: ArrayLike = 0, weight: ArrayLike = 0
) -> Terms:
    terms = np.empty(np.size(first), TERM)
    for field, values in zip(TERM.names or (), (form, first, second, cut, weight), strict=True):
        terms[field] = values
    return terms


def distinct(terms: Terms) -> Indices:
    """The position of each term's first copy, in order."""
    keys = np.column_stack([terms[field] for field in ("form", "first", "second", "cut")])
    return np.sort(np.unique(keys, axis=0, return_index=True)[1])


def main_terms(columns: Columns) -> Terms:
    """The terms that every column offers. The others are nominated from a model's residuals."""
    varies, is_category = columns.n_values > 1, columns.n_levels > 0
    numbers, graded = varies & ~is_category, (columns.n_values > 2) & ~is_category
    reach = np.column_stack([-columns.values.min(axis=1), columns.values.max(axis=1)])
    has_tails = np.any(reach > np.abs(columns.limits) + 0.5, axis=1)
    offered = {
        Form.LINE: numbers,
        Form.WHOLE_LINE: graded & has_tails,
        Form.RANK_LINE: graded,
        Form.CURVE: graded,
        Form.LEVELS: is_category,
    }
    if columns.groups is not None:
        differs = np.abs(columns.groups.means(columns.ranks) - columns.ranks).max(axis=1) > 1e-5
        offered[Form.GROUP_LINE] = differs & numbers
        offered[Form.GROUP_CURVE] = differs & (graded | is_category)
    if columns.past is not None:
        offered[Form.PAST] = varies
    _, leaders, sizes = np.unique(columns.unit, return_index=True, return_counts=True)
    offered[Form.FAMILY] = np.isin(np.arange(len(varies)), leaders[sizes > 1])
    return np.concatenate([make_terms(form, np.flatnonzero(on)) for form, on in offered.items()])


def batches_of(columns: Columns, terms: Terms) -> Iterator[Indices]:
    """Yield positions in `terms`, in batches whose features have one shape."""
    has_gaps = columns.has_gaps[terms["first"]] & (terms["second"] < 0)
    width = np.where(terms["second"] < 0, columns.n_levels[terms["first"]], 0)
    width = np.where(terms["form"] == Form.FAMILY, np.arange(len(terms)), width)
    kinds = (width * len(Form) + terms["form"]) * 2 + has_gaps
    length = max(1, BATCH_CELLS // columns.n_rows // 4)
    for kind in np.unique(kinds):
        alike = np.flatnonzero(kinds == kind)
        for start in range(0, len(alike), length):
            yield alike[start : start + length]


def features_of(columns: Columns, terms: Terms) -> Singles:
    """`[term, feature, row]` for one batch."""
    first, second, form = terms["first"], terms["second"], Form(terms["form"][0])
    match form:
        case Form.PRODUCT:
            return columns.lines(first)[:, None] * columns.lines(second)[:, None]
        case Form.RANK_PRODUCT:
            return polynomials(columns, first, 1) * polynomials(columns, second, 1)
        case Form.SURFACE:
            left, right = (
                polynomials(columns, side, 3) * SURFACE_DEGREES for side in (first, second)
            )
            products = (left[:, :, None] * right[:, None]).reshape(len(terms), 9, -1)
            return np.concatenate([left, right, products], axis=1)
        case Form.GROUP_LINE | Form.GROUP_CURVE:
            assert columns.groups is not None
            own = Form.LINE if form == Form.GROUP_LINE else Form.CURVE
            return columns.groups.means(_one_column(columns, terms, own))
        case Form.PAST:
            assert columns.past is not None
            present = _one_column(columns, terms, Form.LINE)[:, :4]
            past = columns.past(present.reshape(-1, columns.n_rows))
            return np.concatenate([present, past.reshape(len(terms), -1, columns.n_rows)], axis=1)
        case Form.FAMILY:
            return _family(columns, np.flatnonzero(columns.unit == columns.unit[first[0]]))
    return _one_column(columns, terms, form)


def _one_column(columns: Columns, terms: Terms, form: Form) -> Singles:
    chosen = terms["first"]
    if n_levels := columns.n_levels[chosen[0]]:
        return (columns.values[chosen][:, None] == np.arange(n_levels)[:, None]).astype(np.float32)
    line, ranks, gaps = columns.lines(chosen), columns.ranks[chosen], columns.gaps[chosen]
    match form:
        case Form.WHOLE_LINE:
            features = [columns.values[chosen]]
        case Form.RANK_LINE:
            features = [_standardised(ranks)]
        case Form.STEP:
            features = [_standardised((ranks > terms["cut"][:, None]).astype(np.float32))]
        case Form.CURVE:
            features = [0.7 * line, 0.4 * _standardised(line * line), *_waves(ranks, CURVE_WAVES)]
        case Form.WIGGLE:
            whole = columns.values[chosen]
            powers = (line, whole, whole * whole, whole * whole * whole)
            features = [0.5 * _standardised(power) for power in powers]
            features += _waves(ranks, WIGGLE_WAVES)
        case _:
            features = [line]
    if gaps.any():
        features.append(gaps.astype(np.float32))
    return np.stack(features, axis=1)


def _waves(ranks: Singles, heights: tuple[float, ...]) -> list[Singles]:
    """Cosines of 1, 2, 3... half-turns over the ranks: the principal shapes of a random walk."""
    base = np.cos(np.float32(np.pi) * ranks)
    waves = [np.ones_like(base), base]
    while len(waves) <= len(heights):
        waves.append(2 * base * waves[-1] - waves[-2])
    return [np.float32(height) * wave for height, wave in zip(heights, waves[1:], strict=True)]


def polynomials(columns: Columns, chosen: Indices, degree: int) -> Singles:
    """`[column, degree, row]`: orthonormal polynomials of the ranks, or the commonest levels."""
    ranks, is_category = _standardised(columns.ranks[chosen]), columns.n_levels[chosen] > 0
    basis: list[Singles] = []
    for k in range(degree):
        following = ranks * basis[-1] if basis else ranks.copy()
        following[is_category] = columns.values[chosen[is_category]] == k
        for earlier in basis:
            following -= earlier * np.mean(following * earlier, axis=1, keepdims=True)
        basis.append(_standardised(following, smallest=1e-3))
    return np.stack(basis, axis=1)


def _family(columns: Columns, members: Indices) -> Singles:
    """All the members' lines and levels, or their principal components if they are many."""
    lines = make_terms(Form.LINE, members)
    blocks = (features_of(columns, lines[batch]) for batch in batches_of(columns, lines))
    features = np.concatenate([block.reshape(-1, columns.n_rows) for block in blocks])
    if len(features) > MOST_FAMILY_FEATURES:
        centred = features - features.mean(axis=1, keepdims=True)
        _, lengths, directions = np.linalg.svd(centred, full_matrices=False)
        features = (lengths[:, None] * directions)[:MOST_FAMILY_FEATURES]
    return features[None]


def _standardised(rows: Singles | Floats, smallest: float = 1e-6) -> Singles:
    centred = rows - rows.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ij,ij->i", centred, centred) / rows.shape[1])
    centred /= np.where(spread > smallest, spread, np.inf)[:, None]
    return np.asarray(centred, np.float32)
