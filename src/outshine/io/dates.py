"""Text as dates and times of day, in seconds."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError
from outshine.io.numerals import matches

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = r"(,?[T ]\d\d?([:.]\d\d){1,2}([.,]\d+)? ?(?i:[ap]m|z|utc|[-+]\d\d:?(\d\d)?)?)?$"
_YEAR_FIRST = r"^[12]\d{3}(-(0[1-9]|1[0-2])$|[-/.]\d\d?[-/.]\d\d?" + _TIME + ")"
_YEAR_LAST = r"^\d\d?([-/]\d\d?[-/](\d\d)?|\.\d\d?\.\d\d|\.\d\d\.)\d\d" + _TIME
_NAMED = rf"^(\d\d?[- ]?{_MONTH}[- ,]*(\d\d)?|{_MONTH}[- ](\d\d?,? )?\d\d)\d\d" + _TIME
_CLOCK = r"^\d+:[0-5]\d(:[0-5]\d([.,]\d+)?)?( ?(?i:[ap]m))?$|^([01]\d|2[0-3])\.[0-5]\d\.[0-5]\d$"
MIN_SHARE = 0.9


def read_clock(cells: pa.Array) -> Floats | None:
    """Return seconds since midnight if nearly all cells are times, such as 18:00 or 18.00.00."""
    is_clock = matches(cells, _CLOCK)
    if not _mostly(is_clock, cells):
        return None
    only_a_time = r":|^00\.|^\d\d\.(00|1[3-9]|[2-5]\d)"
    if not matches(cells, only_a_time).any():
        return None  # 10.03.04 is more likely a date
    return _each_distinct(pc.if_else(is_clock, cells, None), _times)


def read_dates(name: str, cells: pa.Array, day_first: bool | None) -> tuple[Floats | None, str]:
    """Return seconds since 1970 if nearly all cells are dates, and any assumption made."""
    if not _mostly(matches(cells, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}"), cells):
        return None, ""
    cells = pc.replace_substring_regex(cells, r"([T ]\d\d?)\.(\d\d)\.(\d\d)", r"\1:\2:\3")
    cells = pc.replace_substring_regex(cells, r"^(\d{4})[/.](\d+)[/.]", r"\1-\2-")
    year_last = matches(cells, _YEAR_LAST)
    seconds = _seconds(pc.if_else(matches(cells, f"{_YEAR_FIRST}|{_NAMED}"), cells, None))
    note = ""
    if year_last.any():
        seconds[year_last], note = _read_year_last(name, cells.filter(year_last), day_first)
    return (seconds, note) if _mostly(np.isfinite(seconds), cells) else (None, "")


def _read_year_last(name: str, cells: pa.Array, day_first: bool | None) -> tuple[Floats, str]:
    full = pc.replace_substring_regex(cells, r"^(\d+\D\d+\D)([0-5]\d)\b", r"\120\2")
    full = pc.replace_substring_regex(full, r"^(\d+\D\d+\D)([6-9]\d)\b", r"\119\2")
    by_day, by_month = (
        _seconds(pc.replace_substring_regex(full, r"^(\d+)\D(\d+)\D(\d+)", order))
        for order in (r"\3-\2-\1", r"\3-\1-\2")
    )
    if not _mostly(np.isfinite(by_day) | np.isfinite(by_month), cells):
        return by_day, ""  # codes such as 45-17-20
    if day_first is not None:
        return _as_asked(
            name, cells, *((by_day, by_month) if day_first else (by_month, by_day))
        ), ""
    day_only, month_only = (
        np.isnan(by_month) > np.isnan(by_day),
        np.isnan(by_day) > np.isnan(by_month),
    )
    if day_only.any() and month_only.any():
        raise InputError(
            f"Column {name!r} has dates with the day first ({cells[day_only.argmax()]}) and with "
            f"the month first ({cells[month_only.argmax()]}). Write them all one way."
        )
    if month_only.any():
        return by_month, ""
    differ = np.isfinite(by_day) & (by_day != by_month)
    if day_only.any() or not differ.any() or matches(cells, r"^\d+\.").all():
        return by_day, ""  # nobody writes the month first with dots
    doubt = (
        f"The date {cells[differ.argmax()]} in column {name!r} could start with the day or month"
    )
    cure = "Say which with --day-first or --month-first."
    ranks = [np.unique(reading, return_inverse=True)[1] for reading in (by_day, by_month)]
    if not np.array_equal(ranks[0], ranks[1]):
        raise InputError(f"{doubt}, and no other date shows which. {cure}")
    return by_day, f"{doubt}. It was read day first; the order is the same either way. {cure}"


def _as_asked(name: str, cells: pa.Array, asked: Floats, other: Floats) -> Floats:
    if (wrong := np.isnan(asked) & ~np.isnan(other)).any():
        raise InputError(
            f"The date {cells[wrong.argmax()]} in column {name!r} does not have its day and month "
            "in the order given. Swap --day-first and --month-first, or mend the date."
        )
    return asked


def _seconds(cells: pa.Array) -> Floats:
    seconds = _each_distinct(cells, lambda texts: _parse(texts, "ISO8601"))
    # The lenient parser never sees figures that it could make fit by swapping day and month.
    spelled = np.isnan(seconds) & matches(cells, rf"{_NAMED}|^\d{{4}}-(0?[1-9]|1[0-2])-\d+,?[T ]")
    if spelled.any():
        # It is slow too, and days and times repeat far more often apart than together.
        parts = pc.extract_regex(
            cells.filter(spelled), r"^(?P<day>.*?)(?:,?[T ](?P<time>\d+:.*))?$"
        )
        days = _each_distinct(parts.field("day"), lambda texts: _parse(texts, "mixed"))
        seconds[spelled] = days + _each_distinct(parts.field("time"), _times)
    return seconds


def _each_distinct(cells: pa.Array, read: Callable[[list[str]], ArrayLike]) -> Floats:
    distinct = cells.dictionary_encode()
    values = pa.array(read(distinct.dictionary.to_pylist()), pa.float64())
    return values.take(distinct.indices).to_numpy(zero_copy_only=False, writable=True)


def _times(texts: list[str]) -> list[float]:
    return [
        _clock_seconds(text)
        if re.fullmatch(_CLOCK, text)
        else _parse([f"1970-01-01 {text}"], "mixed")[0]
        for text in texts
    ]


def _parse(texts: list[str], layout: str) -> Floats:
    moments = pd.to_datetime(
        pd.Series(texts, dtype=object), format=layout, errors="coerce", utc=True
    )
    since = moments - pd.Timestamp(0, unit="s", tz="UTC")
    return since.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan, copy=True)


def _clock_seconds(text: str) -> float:
    clock = text.lower().rstrip("apm ").replace(",", ".")
    hours, minutes, seconds, *_ = map(float, [*clock.split(":" if ":" in clock else "."), "0"])
    if text[-1] in "mM":
        hours = hours % 12 + 12 * (text[-2] in "pP")
    return 3600 * hours + 60 * minutes + seconds


def _mostly(marked: Mask, cells: pa.Array) -> bool:
    count = marked.sum()
    n_filled = len(cells) - cells.null_count
    return bool(count > n_filled / 2 and count >= min(MIN_SHARE * n_filled, n_filled - 1))
