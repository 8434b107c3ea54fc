"""Orders drivers by forward selection, so that the order follows from the sets and not the seed."""

import numpy as np

from outshine.core.arrays import Floats, Indices
from outshine.drivers.columns import Columns
from outshine.drivers.terms import Form, main_terms, make_terms
from outshine.drivers.working import Design, Working, make_design

RIDGE = 1e-4


def added_shares(
    columns: Columns, working: Working, leads: Indices, pairs: Indices
) -> tuple[list[int], Floats]:
    """Return the order of `leads`, and the share of the response that each adds to those before.

    `leads` are units, each with a curve. `pairs` holds places in `leads` that interact. Two leads
    may enter together, for half of their gain each, as neither may show alone.
    """
    design, needs = _design(columns, working, leads, pairs)
    rows = np.vstack([design.features, working.response])
    gram, n_features = rows @ rows.T, len(design.features)
    total = np.trace(gram[n_features:, n_features:])
    gram[:n_features, :n_features] += RIDGE * np.eye(n_features)
    order: list[int] = []
    shares, is_in = np.zeros(len(leads)), np.zeros(len(leads), bool)

    def features_of(move: list[int]) -> Indices:
        is_known = is_in.copy()
        is_known[move] = True
        return np.flatnonzero(is_known[needs].all(axis=1) & ~is_in[needs].all(axis=1))

    def gain(move: list[int]) -> float:
        """For each lead, and less what as many features gain by chance."""
        new = features_of(move)
        ties = gram[new, n_features:]
        fit = np.sum(ties * np.linalg.solve(gram[np.ix_(new, new)], ties))
        left = np.trace(gram[n_features:, n_features:]) - fit
        return float(fit - len(new) * left / max(working.n_free, 1)) / len(move)

    while not is_in.all():
        moves = [[place] for place in np.flatnonzero(~is_in).tolist()]
        move = max(moves + pairs[~is_in[pairs].any(axis=1)].tolist(), key=gain)
        shares[move], new = max(gain(move), 0) / total, features_of(move)
        order += sorted(move, key=lambda place: -gain([place]))
        gram -= gram[:, new] @ np.linalg.solve(gram[np.ix_(new, new)], gram[new])
        is_in[move] = True
    return order, shares


def _design(
    columns: Columns, working: Working, leads: Indices, pairs: Indices
) -> tuple[Design, Indices]:
    """The leads' terms, and `[feature, 2]` places of the leads that each feature needs."""
    mains = main_terms(columns)
    mains = mains[np.isin(columns.unit[mains["first"]], leads)]
    forms, alone = mains["form"], np.bincount(columns.unit)[columns.unit[mains["first"]]] == 1
    is_binary = (forms == Form.LINE) & (columns.n_values[mains["first"]] == 2)
    is_wanted = alone & (np.isin(forms, (Form.CURVE, Form.LEVELS, Form.PAST)) | is_binary)
    first_columns = np.unique(columns.unit, return_index=True)[1][leads]
    surfaces = make_terms(Form.SURFACE, *first_columns[pairs].T)
    terms = np.concatenate([mains[is_wanted | (forms == Form.FAMILY)], surfaces])
    design = make_design(columns, terms, working)

    place = np.zeros(len(columns.unit), np.intp)
    place[leads] = np.arange(len(leads))
    first, second = design.terms["first"], design.terms["second"]
    needs = place[columns.unit[np.column_stack([first, np.where(second < 0, first, second)])]]
    return design, np.repeat(needs, design.sizes, axis=0)
