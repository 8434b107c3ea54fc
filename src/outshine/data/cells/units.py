"""Units and currencies around numbers. One that a column shares is dropped; a mixture is not."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Mask
from outshine.core.errors import InputError, listed
from outshine.data.cells.numerals import LETTERS, matches

# A column of so few values loses nothing as a category.
FEW_VALUES = 10
# More kinds of text around numbers than this make addresses or codes, not measurements.
MAX_UNITS = 5
MIN_SHARE = 0.9
_WITH_UNIT = (
    rf"^(?P<sign>[-+]?)(?P<prefix>[{LETTERS}]{{0,3}}\p{{Sc}}|[{LETTERS}]{{2,3}}\.?)? ?"
    r"(?P<number>[-+]?(?:\d[\d.,' ]*)?[.,]?\d+(?:[eE][-+]?\d+)?) ?"
    rf"(?P<suffix>(?:[{LETTERS}\p{{Sc}}%‰°]|(?:[x×] ?10\^?\d+)?/\p{{Ll}}|[x×] ?10\^?\d+/)"
    rf"(?:[{LETTERS}\p{{Sc}}%°/·^. ]|/\d[\d.]* ?[{LETTERS}]){{0,14}}(?:-?[123])?)?$"
)
# A quick look that spares most columns the slow pattern.
_DIGIT_BESIDE_TEXT = r"^[-+]?([^-+\d .,][^\d ]{0,3} ?[-+.]?\d|[.,]?\d.*([^-+\d.,eE][-123]*|[eE.])$)"
_MULTIPLIERS = {"", "k", "K", "m", "M"}
_WORD_FIRST = rf"^[{LETTERS}]+\.? ?[-+]?\d"


def split_units(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return each cell's number and its unit ("" for none). Both are null if it has no number."""
    parts = pc.extract_regex(cells, _WITH_UNIT)
    sign, prefix, number, suffix = parts.flatten()
    nothing = pa.scalar("", number.type)
    singular = pc.replace_substring_regex(suffix, rf"^([{LETTERS}]{{3,}})s$", r"\1")
    singular = pc.replace_substring_regex(singular, r"(^|/)([mdcμn]?)l\b", r"\1\2L")  # litres
    return (
        pc.binary_join_element_wise(sign, number, nothing),
        pc.binary_join_element_wise(prefix, singular, nothing),
    )


def without_unit(name: str, cells: pa.Array) -> tuple[pa.Array, str]:
    """Return the cells without the unit that they share, and that unit.

    A lone cell on another scale becomes null, to be reported as a stray.
    """
    if not matches(cells, _DIGIT_BESIDE_TEXT).any():
        return cells, ""
    numbers, units = split_units(cells)
    is_zero = matches(numbers, r"^[-+]?0+([.,]0+)?$")  # zero is on every scale
    counted = units.filter(~is_zero).drop_null().value_counts().flatten()
    counts = Counter(dict(zip(*(part.to_pylist() for part in counted), strict=True)))
    signs = counted[0].filter(matches(counted[0], r"\p{Sc}$")).to_pylist()
    if len(signs) == 1 and "" in counts:  # ledgers give the currency on some lines only
        counts[signs[0]] += counts.pop("")
        units = pc.if_else(pc.equal(units, ""), signs[0], units)
    if not any(counts):
        return pc.coalesce(numbers, cells), ""
    unit, n_sharing = counts.most_common(1)[0]
    has_unit = matches(units, ".")
    if counts.total() - n_sharing > min(1, n_sharing - 1):
        _refuse_mixture(name, cells, units, has_unit, counts)
        is_measured = unit and not matches(cells.filter(has_unit), _WORD_FIRST).any()
        return (pa.nulls(len(cells), cells.type) if is_measured else cells), ""
    if not unit or _are_labels(cells.filter(has_unit), numbers.filter(has_unit)):
        return cells, ""
    shares = is_zero | matches(units, rf"^\Q{unit}\E$")
    return pc.if_else(shares, numbers, None), unit


def _are_labels(cells: pa.Array, numbers: pa.Array) -> bool:
    """Whether the letters make names, as in "Lot 7", "rs1042" or "3D", and not amounts."""
    is_whole = bool(matches(numbers, r"^\d+$").all())
    n_values = len(numbers.unique())
    is_short_scale = n_values <= FEW_VALUES and n_values < len(numbers)
    if not matches(cells, _WORD_FIRST).any():
        is_word = matches(cells, rf"\d[{LETTERS}]" if n_values > 1 else rf"\d ?[{LETTERS}]")
        return is_whole and is_short_scale and bool(is_word.all())
    if is_short_scale or matches(numbers, r"^0\d").any():
        return True
    if not is_whole:
        return False
    # Things are numbered one after another, and amounts leave holes.
    is_numbering = 2 * n_values > np.ptp(numbers.cast(pa.float64()).to_numpy())
    return bool(is_numbering or not matches(cells, rf"^[A-Z]{{3}} |^[{LETTERS}]{{2}}\.? \d").all())


def _refuse_mixture(
    name: str, cells: pa.Array, units: pa.Array, has_unit: Mask, counts: Counter[str]
) -> None:
    """Refuse measurements on several scales. Codes such as 12A and "PC 17599" are none."""
    n_filled, dressed = len(cells) - cells.null_count, cells.filter(has_unit)
    if len(counts) > MAX_UNITS or len(units) - units.null_count < MIN_SHARE * n_filled:
        return
    if len(cells.drop_null().unique()) <= FEW_VALUES:
        return
    if any(re.search(r"^[A-Z][a-z]{2}|\w \w", unit) for unit in counts):
        return  # months and streets
    has_decimals = matches(dressed, r"\d[.,]\d").any()
    if matches(dressed, _WORD_FIRST).any() and ("" in counts or not has_decimals):
        return  # remarks such as "ca. 5.5", or codes
    is_lettered = all(re.fullmatch(r"[A-Za-z]?\d?|st|nd|rd|th", unit) for unit in counts)
    is_glued = not has_decimals and not matches(dressed, " ").any()
    if is_lettered and is_glued and not set(counts) <= _MULTIPLIERS:
        return
    examples = [cells[units.index(unit).as_py()].as_py() for unit in counts]
    raise InputError(
        f"Column {name!r} mixes scales ({listed(examples)}), so its numbers do not compare. Write "
        "them all in one unit, or read the column as labels with --categorical."
    )
