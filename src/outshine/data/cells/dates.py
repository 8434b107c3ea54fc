"""Text as dates and times of day, in seconds."""

import datetime
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError
from outshine.data.cells.formats import CellFormat
from outshine.data.cells.numerals import matches, plain_numbers

MIN_SHARE = 0.9
# Two-digit years may run this far past today, as those of due dates do.
MAX_YEARS_AHEAD = 15
# Databases write 9999-12-31 or 0001-01-01 for "no date".
USUAL_YEARS = (1000, 2900)
MAX_PLACEHOLDERS = 3
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_FIRST = r"[12]\d{3}-(?:0[1-9]|1[0-2])|\d{4}[-/.](?:0?[1-9]|1[0-2])[-/.]\d\d?"
_YEAR_LAST = r"\d\d?(?:[-/]\d\d?[-/](?:\d\d)?|\.\d\d?\.\d\d|\.\d\d\.)\d\d"
_NAMED = rf"(?:\d\d?[- ]?{_MONTH}[- ,]*(?:\d\d)?|{_MONTH}[- ](?:\d\d?,? )?\d\d)\d\d"
_TIME = (
    r"(?P<hours>\d+)[:.](?P<minutes>[0-5]\d)(?:[:.](?P<seconds>\d\d(?:[.,]\d+)?))? ?"
    r"(?i:(?P<half>[ap])m|z|utc|(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
)
_DATE = rf"^(?P<day>{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED})(?:,?[T ]{_TIME})?$"
_PERIOD = r"^(?:[12]\d{3}[- ]?(?:Q[1-4]|W(?:0[1-9]|[1-4]\d|5[0-3]))|Q[1-4][- /][12]\d{3})$"
_YEAR = r"(?P<year>\d{4})"
_FOUR_CENTURIES = 146_097 * 86_400
_CLOCK = r"^\d+:[0-5]\d(:[0-5]\d([.,]\d+)?)?( ?(?i:[ap]m))?$|^([01]\d|2[0-3])\.[0-5]\d\.[0-5]\d$"


def read_clock(cells: pa.Array) -> Floats | None:
    """Return seconds since midnight if nearly all cells are times, such as 18:00 or 18.00.00."""
    cannot_be_a_date = r":|^00\.|^\d\d\.(00|1[3-9]|[2-5]\d)"  # unlike 10.03.04
    if _mostly(matches(cells, _CLOCK), cells) and matches(cells, cannot_be_a_date).any():
        return parse_clock(cells)
    return None


def parse_clock(cells: pa.Array) -> Floats:
    seconds = _time_of_day(pc.extract_regex(cells, f"^{_TIME}$"))
    return np.where(matches(cells, _CLOCK), seconds, np.nan)


def read_dates(
    name: str, cells: pa.Array, day_first: bool | None, known: CellFormat
) -> tuple[Floats, CellFormat, list[str]] | None:
    """Return what `parse_dates` does, if nearly all cells are dates."""
    if not _mostly(matches(cells, f"{_DATE}|{_PERIOD}"), cells):
        return None
    seconds, form, notes = parse_dates(name, cells, day_first, known)
    is_date = np.isfinite(seconds)
    if len(np.unique(seconds[far := is_far(seconds)])) > MAX_PLACEHOLDERS:
        is_date &= ~far  # codes such as 4512-03-11
    return (seconds, form, notes) if _mostly(is_date, cells) else None


def parse_dates(
    name: str, cells: pa.Array, day_first: bool | None, known: CellFormat
) -> tuple[Floats, CellFormat, list[str]]:
    """Return seconds since 1970, the dates' format, and what had to be assumed.

    `known` settles what the cells do not show.
    """
    parts = pc.extract_regex(_with_first_days(cells), _DATE)
    days, form, notes = _with_century(name, pc.struct_field(parts, "day"), known)
    # pandas 2 holds only the years 1678 to 2261, but the calendar repeats every 400 years.
    years = plain_numbers(pc.struct_field(pc.extract_regex(days, _YEAR), "year"), ".")
    cycles = np.where((years < 1700) | (years >= 2200), (years - 1800) // 400, 0).astype(int)
    for year in np.unique(years[cycles != 0]).astype(int).tolist():
        near = pc.replace_substring(days, f"{year:04}", str(1800 + (year - 1800) % 400))
        days = pc.if_else(years == year, near, days)
    year_last = matches(days, f"^{_YEAR_LAST}$")
    seconds = _midnights(pc.if_else(year_last, None, days), "mixed")
    if year_last.any():
        figures = days.filter(year_last), cells.filter(year_last)
        seconds[year_last], order, note = _read_year_last(
            name, *figures, day_first, known.day_first
        )
        form, notes = replace(form, day_first=order), notes + note
    seconds[plain_numbers(parts.field("hours"), ".") > 24] = np.nan
    return seconds + cycles * _FOUR_CENTURIES + _time_of_day(parts), form, notes


def _with_first_days(cells: pa.Array) -> pa.Array:
    """Write each quarter (2024Q3) and ISO week (2024-W27) as its first day."""
    periods = cells.filter(matches(cells, _PERIOD)).unique()
    if not len(periods):
        return cells
    days = pa.array(map(_first_day, periods.to_pylist()), cells.type)
    return pc.coalesce(days.take(pc.index_in(cells, periods)), cells)


def _first_day(period: str) -> str:
    count, year = sorted(map(int, re.findall(r"\d+", period)))
    if "Q" in period:
        return f"{year}-{3 * count - 2:02}-01"
    return str(datetime.date.fromisocalendar(year, 1, 1) + datetime.timedelta(weeks=count - 1))


def is_far(seconds: Floats) -> Mask:
    years = 1970 + 400 * seconds / _FOUR_CENTURIES
    return (years < USUAL_YEARS[0]) | (years > USUAL_YEARS[1])


def _with_century(
    name: str, days: pa.Array, known: CellFormat
) -> tuple[pa.Array, CellFormat, list[str]]:
    """Two-digit years are past, unless they run through today and end soon after."""
    is_short = days.is_valid().to_numpy(zero_copy_only=False) & ~matches(days, r"\d{4}")
    if not is_short.any():
        return days, CellFormat(), []
    endings = pc.if_else(is_short, pc.utf8_slice_codeunits(days, -2), None)
    years, today = 2000 + plain_numbers(endings, "."), datetime.date.today().year
    first, last = int(np.nanmin(years)), int(np.nanmax(years))
    last_year = known.last_year or today + MAX_YEARS_AHEAD
    if known.last_year is None and last > today and (first > today or last > last_year):
        last_year = today
    years -= 100 * (years > last_year)
    full = pa.array(years, from_pandas=True).cast(pa.int64()).cast(days.type)
    stems, nothing = pc.utf8_slice_codeunits(days, 0, -2), pa.scalar("", days.type)
    days = pc.if_else(is_short, pc.binary_join_element_wise(stems, full, nothing), days)
    note = (
        f"The two-digit years in {name!r} were read as {np.nanmin(years):.0f} to "
        f"{np.nanmax(years):.0f}. If that is the wrong century, write them with four digits."
    )
    is_news = last > today and known.last_year is None
    return days, CellFormat(last_year=last_year), [note] if is_news else []


def _read_year_last(
    name: str, days: pa.Array, cells: pa.Array, day_first: bool | None, known: bool | None
) -> tuple[Floats, bool | None, list[str]]:
    """Return the days' midnights, whether the day came first, and any assumption."""
    full = pc.replace_substring_regex(days, r"\D", "/")
    by_day, by_month = _midnights(full, "%d/%m/%Y"), _midnights(full, "%m/%d/%Y")
    if not _mostly(np.isfinite(by_day) | np.isfinite(by_month), cells):
        return by_day, None, []  # codes such as 45-17-20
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
    if day_only.any() or month_only.any():
        day_first = bool(day_only.any())
    elif day_first is None:  # nobody writes the month first with dots
        day_first = True if matches(days, r"^\d+\.").all() else known
    differ = np.isfinite(by_day) & (by_day != by_month)
    if day_first is not None or not differ.any():
        return by_month if day_first is False else by_day, day_first, []
    doubt = (
        f"The date {cells[differ.argmax()]} in column {name!r} could start with the day or month"
    )
    cure = "Say which with --day-first or --month-first."
    ranks = [np.unique(reading, return_inverse=True)[1] for reading in (by_day, by_month)]
    if not np.array_equal(ranks[0], ranks[1]):
        raise InputError(f"{doubt}, and no other date shows which. {cure}")
    note = f"{doubt}. It was read day first; the order is the same either way. {cure}"
    return by_day, True, [note]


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
