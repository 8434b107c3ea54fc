"""A few columns whose sum or difference is the target, as casual and registered riders make all."""

import numpy as np

from outshine.core.arrays import Floats, Indices, Mask
from outshine.data.target import Target
from outshine.prepare.checks.exclusion import Exclusion
from outshine.prepare.checks.profile import TableProfile, draw_rows
from outshine.prepare.checks.target_copies import leak, target_numbers

MAX_PARTS = 4
MIN_ROWS, SEARCH_ROWS = 20, 400
# A part that tells little alone, as a cost does about a profit, is reached late.
MAX_STEPS, MAX_SEARCHED = 40, 5_000
# What rounding each part may leave, as a share of the target's usual deviation.
ROUNDING = 1e-3
# Parts that are printed with as few decimals as their total may leave this much.
COARSE_ROUNDING = 0.02
# The other rows may hold slips of the pen.
MIN_EXACT = 0.98


def find_target_parts(profile: TableProfile, target: Target, eligible: Mask) -> list[Exclusion]:
    table, y = profile.table, target_numbers(target)
    numeric = np.array([column.kind == "number" for column in table.columns], dtype=bool)
    columns = np.flatnonzero(eligible & numeric & (profile.low < profile.high))
    if y is None or len(columns) < 2 or len(profile.rows) < MIN_ROWS:
        return []
    rows = draw_rows(len(profile.rows), None, SEARCH_ROWS)
    sample, seen = profile.sample.take(rows), y[profile.rows[rows]]
    if len(columns) > MAX_SEARCHED:
        blocks = sample.take(columns=columns).blocks()
        closeness = np.concatenate([_unit(seen[:, None])[:, 0] @ _unit(b) for _, b in blocks])
        columns = columns[np.argsort(-np.abs(closeness), kind="stable")[:MAX_SEARCHED]]
    parts, signs = _signed_parts(sample.read(columns), seen)
    if not 2 <= len(parts) <= MAX_PARTS or not _adds_up(table.read(columns[parts]) * signs, y):
        return []
    terms = sorted(zip(-signs, columns[parts], strict=True))
    formula = " ".join(f"{'+' if sign < 0 else '-'} {table.names[j]!r}" for sign, j in terms)
    because = f"the target {target.name!r} is exactly {formula.removeprefix('+ ')}"
    return [leak(table.names[j], "a part of the target", because) for _, j in terms]


def _unit(block: Floats) -> Floats:
    """Centred columns of length 1. A gap counts as 0, as it does in a spreadsheet's sum."""
    block = np.nan_to_num(block, posinf=0, neginf=0)
    block = block / np.maximum(np.abs(block).max(axis=0), 1e-300)
    block -= block.mean(axis=0)
    return block / np.maximum(np.linalg.norm(block, axis=0), 1e-300)


def _signed_parts(block: Floats, y: Floats) -> tuple[Indices, Floats]:
    """The columns that least squares gives a weight of 1 or -1, if it leaves all others out."""
    for _ in range(2):
        chosen = _forward_selection(_unit(block), _unit(y[:, None])[:, 0])
        # A part that is unknown in some rows spoils their sums, so look again without them.
        lacking = np.isnan(block[:, chosen[:MAX_PARTS]]).any(axis=1)
        terms = np.nan_to_num(block[:, chosen], posinf=0, neginf=0)
        scales = np.maximum(np.abs(terms).max(axis=0), 1e-300)
        signs = np.round(np.linalg.lstsq(terms / scales, y)[0] / scales)
        if np.all(np.abs(signs) <= 1) and _adds_up(terms * signs, y):
            return chosen[signs != 0], signs[signs != 0]
        if not lacking.any() or np.sum(~lacking) < MIN_ROWS:
            break
        block, y = block[~lacking], y[~lacking]
    return chosen[:0], y[:0]


def _forward_selection(columns: Floats, left: Floats) -> Indices:
    """Add the column that explains most of what is left, until nothing is."""
    chosen: list[int] = []
    basis, free = np.empty((len(left), 0)), np.sum(columns**2, axis=0)
    while len(chosen) < min(MAX_STEPS, len(left) // 3) and left @ left > ROUNDING**2:
        gains = np.where(free > 1e-9, (left @ columns) ** 2 / np.maximum(free, 1e-9), -1)
        if gains.max() <= 0:
            break
        chosen.append(int(gains.argmax()))
        new = columns[:, chosen[-1]] - basis @ (columns[:, chosen[-1]] @ basis)
        new /= np.linalg.norm(new)
        basis, left = np.column_stack([basis, new]), left - new * (new @ left)
        free -= (new @ columns) ** 2
    return np.array(chosen, dtype=np.intp)


def _adds_up(terms: Floats, y: Floats) -> bool:
    """Whether the sum is the target, in nearly all rows that have every term or need none."""
    with np.errstate(all="ignore"):
        # Measured by the commoner deviations, so that a few huge values do not excuse the rest.
        deviations = np.abs(y - np.median(y))
        usual = np.median(deviations[deviations > 0]) if deviations.any() else 0
        n_parts = np.count_nonzero(np.nansum(np.abs(terms), axis=0))
        printed = (n_parts + 1) / 2 * _last_decimal(np.column_stack([terms, y]))
        slack = max(ROUNDING * usual, printed * (printed <= COARSE_ROUNDING * usual))
        exact = np.abs(np.nansum(terms, axis=1) - y) <= slack
    judged = exact | ~np.isnan(terms).any(axis=1)
    # A target that is nearly always 0 is matched by any columns that nearly always are.
    telling = judged & (deviations > 0)
    enough = 2 * judged.sum() >= len(y) and telling.sum() >= MIN_ROWS // 2
    return bool(enough and min(exact[judged].mean(), exact[telling].mean()) >= MIN_EXACT)


def _last_decimal(values: Floats) -> float:
    """The unit of the values' last decimal, or 0 if they have many or none: counts are exact."""
    for decimals in range(5):
        if np.allclose(values, np.round(values, decimals), rtol=1e-12, atol=0, equal_nan=True):
            return 10.0**-decimals if decimals else 0.0
    return 0.0
