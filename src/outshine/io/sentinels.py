"""Numbers such as -999 that instruments and surveys write in place of a gap."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class _Ends:
    """One end of each column: its value, the rows that have it, and how far off it lies.

    `distance` is the step to the next value, as a multiple of the range of all the others.
    """

    value: Floats
    count: Floats
    distance: Floats
    lone_negative: Mask

    @property
    def far(self) -> Mask:
        return np.isfinite(self.distance) & ((self.distance > 1) | self.lone_negative)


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
        ends = _Ends(sign * value, count, distance, (value <= -99) & (following >= 0) & (sign > 0))
        for number in np.unique(ends.value[ends.far & could_be_sentinel(ends.value)]).tolist():
            marked = (ends.value == number) & (ends.far | (ends.distance > 0.25))
            names = [part.names[j] for j in np.flatnonzero(marked)]
            if _is_evident(number, ends):
                masks[number] = np.zeros(table.n_columns, dtype=bool)
                masks[number][suspects] = marked
                findings.append(_read_as_missing(number, int(count[marked].sum()), names))
            elif len(names) == 1 and abs(number) >= 999 and number in SENTINEL_CODES:
                findings.append(_left_in(number, int(count[marked].sum()), names[0]))
    return masks, findings


def _lowest(block: Floats) -> Floats:
    finite = np.isfinite(block)
    lowest = np.min(block, axis=0, where=finite, initial=np.inf)
    following = np.min(block, axis=0, where=finite & (block > lowest), initial=np.inf)
    highest = np.max(block, axis=0, where=finite, initial=-np.inf)
    with np.errstate(all="ignore"):
        distance = np.where(
            np.isinf(following), np.inf, (following - lowest) / (highest - following)
        )
    return np.array([lowest, np.sum(block == lowest, axis=0), distance, following])


def _is_evident(number: float, ends: _Ends) -> bool:
    """Heavy tails share an extreme by chance, but no more often than they reach its neighbours."""
    same = ends.value == number
    n_far = np.sum(same & ends.far)
    n_clipped = np.sum(same & ~ends.far & (ends.distance <= 0.25))
    with np.errstate(over="ignore"):
        ratio = ends.value / number
    n_neighbours = np.sum(~same & ends.far & (ratio > 0.7) & (ratio < 1.4))
    return bool(n_far >= 2 and n_far > n_neighbours and n_far >= n_clipped)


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
