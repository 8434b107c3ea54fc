"""Text as dates and times of day, in seconds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError
from outshine.data.cells.numerals import matches, plain_numbers

MIN_SHARE = 0.9
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_FIRST = r"[12]\d{3}(?:-(?:0[1-9]|1[0-2])|[-/.](?:0?[1-9]|1[0-2])[-/.]\d\d?)"
_YEAR_LAST = r"\d\d?(?:[-/]\d\d?[-/](?:\d\d)?|\.\d\d?\.\d\d|\.\d\d\.)\d\d"
_NAMED = rf"(?:\d\d?[- ]?{_MONTH}[- ,]*(?:\d\d)?|{_MONTH}[- ](?:\d\d?,? )?\d\d)\d\d"
_TIME = (
    r"(?P<hours>\d+)[:.](?P<minutes>[0-5]\d)(?:[:.](?P<seconds>\d\d(?:[.,]\d+)?))? ?"
    r"(?i:(?P<half>[ap])m|z|utc|(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
)
_DATE = rf"^(?P<day>{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED})(?:,?[T ]{_TIME})?$"
_CLOCK = r"^\d+:[0-5]\d(:[0-5]\d([.,]\d+)?)?( ?(?i:[ap]m))?$|^([01]\d|2[0-3])\.[0-5]\d\.[0-5]\d$"


def read_clock(cells: pa.Array) -> Floats | None:
    """Return seconds since midnight if nearly all cells are times, such as 18:00 or 18.00.00."""
    is_clock = matches(cells, _CLOCK)
    cannot_be_a_date = r":|^00\.|^\d\d\.(00|1[3-9]|[2-5]\d)"  # unlike 10.03.04
    if not _mostly(is_clock, cells) or not matches(cells, cannot_be_a_date).any():
        return None
    return np.where(is_clock, _time_of_day(pc.extract_regex(cells, f"^{_TIME}$")), np.nan)


def read_dates(name: str, cells: pa.Array, day_first: bool | None) -> tuple[Floats | None, str]:
    """Return seconds since 1970 if nearly all cells are dates, and any assumption made."""
    if not _mostly(matches(cells, _DATE), cells):
        return None, ""
    parts = pc.extract_regex(cells, _DATE)
    days = pc.struct_field(parts, "day")
    year_last = matches(days, f"^{_YEAR_LAST}$")
    seconds, note = _midnights(pc.if_else(year_last, None, days), "mixed"), ""
    if year_last.any():
        seconds[year_last], note = _read_year_last(name, days.filter(year_last), day_first)
    seconds += _time_of_day(parts)
    return (seconds, note) if _mostly(np.isfinite(seconds), cells) else (None, "")


def _read_year_last(name: str, cells: pa.Array, day_first: bool | None) -> tuple[Floats, str]:
    full = pc.replace_substring_regex(cells, r"\D", "/")
    full = pc.replace_substring_regex(full, r"/([0-5]\d)$", r"/20\1")
    full = pc.replace_substring_regex(full, r"/([6-9]\d)$", r"/19\1")
    by_day, by_month = _midnights(full, "%d/%m/%Y"), _midnights(full, "%m/%d/%Y")
    if not _mostly(np.isfinite(by_day) | np.isfinite(by_month), cells):
        return by_day, ""  # codes such as 45-17-20
    day_only, month_only = (
        np.isnan(by_month) > np.isnan(by_day),
        np.isnan(by_day) > np.isnan(by_month),
    )
    if day_only.any() and month_only.any():
        raise InputError(
            f"Column {name!r} has dates with the day first ({cells[day_only.argmax()]}) and with "
            f"the month first ({cells[month_only.argmax()]}). Write them all one way."
        )
    if day_first is not None and (wrong := month_only if day_first else day_only).any():
        raise InputError(
            f"The date {cells[wrong.argmax()]} in column {name!r} does not have its day and month "
            "in the order given. Swap --day-first and --month-first, or mend the date."
        )
    if day_first is False or month_only.any():
        return by_month, ""
    differ = np.isfinite(by_day) & (by_day != by_month)
    if day_first or day_only.any() or not differ.any() or matches(cells, r"^\d+\.").all():
        return by_day, ""  # nobody writes the month first with dots
    doubt = (
        f"The date {cells[differ.argmax()]} in column {name!r} could start with the day or month"
    )
    cure = "Say which with --day-first or --month-first."
    ranks = [np.unique(reading, return_inverse=True)[1] for reading in (by_day, by_month)]
    if not np.array_equal(ranks[0], ranks[1]):
        raise InputError(f"{doubt}, and no other date shows which. {cure}")
    return by_day, f"{doubt}. It was read day first; the order is the same either way. {cure}"


def since_1970(moments: pd.Series) -> Floats:
    elapsed = pd.to_datetime(moments, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    return elapsed.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan, copy=True)


def _midnights(days: pa.Array, layout: str) -> Floats:
    return since_1970(pd.to_datetime(days.to_pandas(), format=layout, errors="coerce"))


def _time_of_day(parts: pa.StructArray) -> Floats:
    """Return seconds since midnight in UTC, from the groups of `_TIME`."""
    hours, minutes, seconds, zone_hours, zone_minutes = (
        np.nan_to_num(plain_numbers(pc.replace_substring(parts.field(group), ",", "."), "."))
        for group in ("hours", "minutes", "seconds", "zone_hours", "zone_minutes")
    )
    half = parts.field("half")
    hours = np.where(matches(half, "."), hours % 12 + 12 * matches(half, "[pP]"), hours)
    zone = np.where(matches(parts.field("sign"), "-"), -1, 1) * (60 * zone_hours + zone_minutes)
    return 3600 * hours + 60 * (minutes - zone) + seconds


def _mostly(marked: Mask, cells: pa.Array) -> bool:
    count, n_filled = marked.sum(), len(cells) - cells.null_count
    return bool(count > n_filled / 2 and count >= min(MIN_SHARE * n_filled, n_filled - 1))
