"""Numbers such as -999 that instruments and surveys write in place of a gap."""

import numpy as np

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import listed
from outshine.core.findings import Finding
from outshine.core.progress import track
from outshine.data.table import Table

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 13) for part in range(4)]
_CODES = np.array([*_NINES, 777, 888, 7777, 8888, 999.25, 1e20, 1e30, 9.969209968386869e36])
_SIGNED_CODES = np.concatenate([_CODES, -_CODES, [-9]])
SENTINEL_CODES = np.union1d(_SIGNED_CODES, _SIGNED_CODES.astype(np.float32))


SIMILAR = 0.35  # extremes within this share of each other are of about one size
CLOSE = 0.25  # an extreme within this distance is a cap that other values run up to


def could_be_sentinel(values: Floats) -> Mask:
    """People choose nines or large negative numbers. Floors, caps and counts are seldom those."""
    large_negative = (values < -100) & np.isfinite(values) & (values == np.round(values))
    return large_negative | np.isin(values, SENTINEL_CODES)


def find_sentinels(table: Table, suspects: Mask) -> tuple[dict[float, Mask], list[Finding]]:
    """Return each evident sentinel with the columns that it marks gaps in, and what to say."""
    if not suspects.any():
        return {}, []
    part = table.take(columns=suspects)
    blocks = track(part.blocks(), len(part.spans()), "Looking for missing-value codes")
    measured = np.concatenate([[_lowest(block), _lowest(-block)] for _, block in blocks], axis=2)
    masks, findings = {}, []
    for sign, (value, count, distance, following) in zip((1, -1), measured, strict=True):
        is_lone_negative = (value <= -99) & (following >= 0) & (sign > 0)
        far, ends = np.isfinite(distance) & ((distance > 1) | is_lone_negative), sign * value
        for number in np.unique(ends[far & could_be_sentinel(ends)]).tolist():
            marked = (ends == number) & (far | (distance > CLOSE))
            names = [part.names[j] for j in np.flatnonzero(marked)]
            if _is_evident(number, ends, far, marked):
                masks[number] = np.isin(table.names, names)
                findings.append(_read_as_missing(number, int(count[marked].sum()), names))
            elif len(names) == 1 and abs(number) >= 999 and number in SENTINEL_CODES:
                findings.append(_left_in(number, int(count[marked].sum()), names[0]))
    return masks, findings


def _lowest(block: Floats) -> Floats:
    """Return each column's least value, its count, its distance and the next value.

    The distance is the step to the next value, as a multiple of the range of all the others.
    """
    finite = np.isfinite(block)
    lowest = np.min(block, axis=0, where=finite, initial=np.inf)
    following = np.min(block, axis=0, where=finite & (block > lowest), initial=np.inf)
    highest = np.max(block, axis=0, where=finite, initial=-np.inf)
    with np.errstate(all="ignore"):
        distance = np.where(
            np.isinf(following), np.inf, (following - lowest) / (highest - following)
        )
    return np.array([lowest, np.sum(block == lowest, axis=0), distance, following])


def _is_evident(number: float, ends: Floats, far: Mask, marked: Mask) -> bool:
    """Heavy tails share an extreme by chance, but no more often than they reach its neighbours."""
    same = ends == number
    n_far, n_capped = np.sum(same & far), np.sum(same & ~marked)
    n_neighbours = np.sum(~same & far & (np.abs(ends - number) < SIMILAR * abs(number)))
    return bool(n_far >= 2 and n_far > n_neighbours and n_far >= n_capped)


def _read_as_missing(number: float, n_cells: int, names: list[str]) -> Finding:
    message = (
        f"{_spelled(number)} was read as missing in {n_cells:,} cells of {len(names):,} columns "
        f"({listed(names, 3)}), as it lies far outside their other values. If it is a real "
        "value, use --keep-sentinels (in Python, sentinels=False)."
    )
    return Finding("sentinel", None, message)


def _left_in(number: float, n_cells: int, name: str) -> Finding:
    message = (
        f"{name!r} is {_spelled(number)} in {n_cells:,} of its cells, far outside its other "
        f"values. It was kept; if it means missing, use --na {_spelled(number)}."
    )
    return Finding("possible-sentinel", name, message)


def _spelled(number: float) -> str:
    return f"{number:.0f}" if number.is_integer() and abs(number) < 1e15 else f"{number:.7g}"
