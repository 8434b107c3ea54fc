"""Numbers such as -999 that instruments and surveys write in place of a gap."""

from collections.abc import Collection

import numpy as np

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.core.progress import track
from outshine.data.table import Table

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 13) for part in range(4)]
_REFUSALS = [77, 88, 777, 888, 7777, 8888]
_CODES = np.array([*_NINES, *_REFUSALS, 999.25, 1e20, 1e30, 9.969209968386869e36])
_SIGNED_CODES = np.concatenate([_CODES, -_CODES, [-9]])
SENTINEL_CODES = np.union1d(_SIGNED_CODES, _SIGNED_CODES.astype(np.float32))

# An extreme's distance is its step to the next value, in ranges of all the column's other values.
CLOSE = 0.25  # a cap that other values run up to
FAR = 1.0
REMOTE = 8.0  # 99 is at 13 from a scale of 0 to 7, and at 3.5 from prices of 9, 19 and 29
SIMILAR = 0.35  # extremes within this share of each other are of about one size
MAX_LONE_SHARE = 0.2  # a value of more of a target's rows may well be a real one
N_COMPANIONS = 2  # surveys use 97 and 98 beside 99


def could_be_sentinel(values: Floats) -> Mask:
    """People choose nines or large negative numbers. Floors, caps and counts are seldom those."""
    large_negative = (values < -100) & np.isfinite(values) & (values == np.round(values))
    return large_negative | np.isin(values, SENTINEL_CODES)


def find_sentinels(
    table: Table, suspects: Mask, targets: Collection[str] = ()
) -> tuple[dict[float, Mask], list[Finding]]:
    """Return each evident sentinel with the columns that it marks gaps in, and what to say.

    A gap in a target costs a row, so there a code must be beyond doubt.
    """
    if not suspects.any():
        return {}, []
    part = table.take(columns=suspects)
    blocks = track(part.blocks(), len(part.spans()), "Looking for missing-value codes")
    measured = np.concatenate([_ends(block) for _, block in blocks], axis=2)
    is_target = np.array([name in targets for name in part.names])
    masks, findings = {}, []
    for sign, (lowest, count, n_beside, distance, following) in zip((1, -1), measured, strict=True):
        ends, lone_negative = sign * lowest, (lowest <= -99) & (following >= 0) & (sign > 0)
        far = np.isfinite(distance) & ((distance > FAR) | lone_negative)
        remote = far & ((distance > REMOTE) | lone_negative)
        for number in np.unique(ends[far & could_be_sentinel(ends)]).tolist():
            same = ends == number
            doubtful = same & far
            for j in np.flatnonzero(doubtful & (number > 0) & (number < 10_000)).tolist():
                doubtful[j] = not _is_price_list(part.column(j), number)
            # Prices and scores end in nines too, so a positive code needs better witnesses.
            witnesses = doubtful & (remote & ~is_target if number > 0 else True)
            marked = doubtful & remote & is_target
            if _is_evident(number, ends, witnesses, far, distance):
                marked |= (doubtful | same & ~far & (distance > CLOSE)) & ~is_target
                marked |= doubtful & (number < 0)
            else:
                recurs = (count > 1) | (abs(number) >= 999)
                marked &= (
                    recurs & (count <= MAX_LONE_SHARE * part.n_rows) & (number in SENTINEL_CODES)
                )
            if marked.any():
                n_codes = 1 + N_COMPANIONS * bool(n_beside[marked].any())
                for code in (number + sign * step for step in range(n_codes)):
                    masks[code] = np.zeros(table.n_columns, dtype=bool)
                    masks[code][suspects] = marked
                names = [part.names[j] for j in np.flatnonzero(marked)]
                n_cells = int((count + n_beside)[marked].sum())
                findings.append(_read_as_missing(number, n_codes > 1, n_cells, names))
            if number in SENTINEL_CODES:
                kept = doubtful & ~marked & (count > 1) & (is_target | remote)
                kept |= doubtful & ~marked & (abs(number) >= 999) & (doubtful.sum() <= 2)
                findings += [
                    _left_in(number, int(count[j]), part.names[j], bool(is_target[j]))
                    for j in np.flatnonzero(kept)
                ]
    return masks, findings


def _ends(block: Floats) -> Floats:
    """Measure the low and the high end of each column, where that end could be a sentinel."""
    measured = np.full((2, 5, block.shape[1]), np.nan)
    if np.isinf(block).any():
        block = np.where(np.isinf(block), np.nan, block)
    for end, sign, extreme in ((measured[0], 1, np.fmin), (measured[1], -1, np.fmax)):
        end[0] = sign * extreme.reduce(block, axis=0)
        # Extremes of a sentinel's size are its yardstick, and smaller ones tell nothing.
        wanted = (sign * end[0] > 99 * (1 - SIMILAR)) | (sign * end[0] < -9 * (1 - SIMILAR))
        end[1:, wanted] = _lowest(sign * block[:, wanted], end[0, wanted])
    return measured


def _lowest(block: Floats, lowest: Floats) -> list[Floats]:
    """Return the rows with each column's least value, those with a companion code, the distance
    and the next value."""
    has_companions = np.isin(np.abs(lowest), _NINES[::4])
    beside = (block <= lowest + N_COMPANIONS * has_companions) & (block == np.round(block))
    count = np.sum(block == lowest, axis=0)
    others = (block > lowest) & ~beside
    following = np.min(block, axis=0, where=others, initial=np.inf)
    with np.errstate(all="ignore"):
        distance = (following - lowest) / (np.fmax.reduce(block, axis=0) - following)
    distance[np.isinf(following)] = np.inf
    return [count, np.sum(beside & (block > lowest), axis=0), distance, following]


def _is_price_list(values: Floats, number: float) -> bool:
    """Whether most other values end in a nine as well, as 9, 19 and 29 or 4.99 and 9.99 do."""
    others = np.unique(values[values < number])[-20:].tolist()
    return 2 * sum(f"{value:.6g}".endswith("9") for value in others) > len(others)


def _is_evident(number: float, ends: Floats, witnesses: Mask, far: Mask, distance: Floats) -> bool:
    """Heavy tails share an extreme by chance, but no more often than they reach its neighbours."""
    same = ends == number
    n_far, n_capped = np.sum(same & far), np.sum(same & ~far & (distance <= CLOSE))
    n_neighbours = np.sum(~same & far & (np.abs(ends - number) < SIMILAR * abs(number)))
    return bool(witnesses.sum() >= 2 and n_far > n_neighbours and n_far >= n_capped)


def _read_as_missing(
    number: float, has_companions: bool, n_cells: int, names: list[str]
) -> Finding:
    code = _spelled(number) + (", with the codes next to it," if has_companions else "")
    where = repr(names[0]) if len(names) == 1 else f"{len(names):,} columns ({listed(names, 3)})"
    message = (
        f"{code} was read as missing in {n_cells:,} cells of {where}, as it lies far outside the "
        "other values. If it is a real value, use --keep-sentinels (in Python, sentinels=False)."
    )
    return Finding("sentinel", names[0] if len(names) == 1 else None, message)


def _left_in(number: float, n_cells: int, name: str, is_target: bool) -> Finding:
    message = (
        f"{name!r} is {_spelled(number)} in {n_cells:,} of its cells, far outside its other "
        f"values. It was kept; if it means missing, use --na {_spelled(number)}."
    )
    return Finding("possible-sentinel", name, message, in_verdict=is_target)


def _spelled(number: float) -> str:
    return f"{number:.0f}" if number.is_integer() and abs(number) < 1e15 else f"{number:.7g}"
