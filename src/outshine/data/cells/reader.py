"""What a column of text cells holds: numbers, dates, times or categories."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import InputError, listed
from outshine.core.findings import Finding
from outshine.data.cells.dates import MAX_PLACEHOLDERS, is_far, read_clock, read_dates
from outshine.data.cells.formats import CellFormat
from outshine.data.cells.gaps import NULL, Gaps, is_vague, without_remarks
from outshine.data.cells.levels import merge_spellings
from outshine.data.cells.numerals import (
    LETTERS,
    Notation,
    matches,
    plain_numbers,
    read_numbers,
    with_plain_signs,
)
from outshine.data.cells.units import without_unit
from outshine.data.table import Column

EXACT_INTEGERS = 2**53
STRAY_SHARE = 0.1
BOUND = r"^([<>]=?|[≤≥]) ?"
_TRUTH = pa.array(["false", "true"])
_OTHER_BOUND = r"^[<>≤≥][^>]*$|\d\+$"
_ANNOTATED = (
    rf"^[-+]?(([\d.,]*\d |\d*[.,]\d+)[{LETTERS}°][{LETTERS}/]{{0,5}}$|\d+[.,]\d+ ?[±(*]"
    r"|\p{Sc} ?\d|[\d.,]+ ?[%\p{Sc}]$)"
)
_GRADE = r"^\d+(\+|[a-zA-Z])$"


@dataclass
class CellReader:
    """Reads one table's text columns, and keeps what its user should be told.

    `categorical` columns are spelled as they are. `texts` and `known` say which columns were
    categories in an earlier table, and how the others were written there.
    """

    gaps: Gaps = field(default_factory=Gaps.adding)
    categorical: Collection[str] = ()
    day_first: bool | None = None
    notation: Notation = field(default_factory=Notation)
    texts: Collection[str] = ()
    known: Mapping[str, CellFormat] = field(default_factory=dict)

    findings: list[Finding] = field(default_factory=list)
    formats: dict[str, CellFormat] = field(default_factory=dict)
    censored: dict[str, tuple[str, ...]] = field(default_factory=dict)
    limits: dict[str, list[float]] = field(default_factory=dict)
    clocks: set[str] = field(default_factory=set)

    def find_text_columns(self, names: Iterable[str]) -> set[str]:
        """Return those of the table's names that must be read as text, whatever they hold."""
        present = set(names)
        loose = {name.strip().casefold() for name in self.categorical if name not in present}
        self.categorical = {
            name for name in present if name in self.categorical or name.strip().casefold() in loose
        }
        return self.categorical | present.intersection(self.texts)

    def read(self, name: str, cells: pa.Array) -> tuple[Column, Floats]:
        if name in self.categorical:
            return self.category(name, cells)
        filled = self._without_remarks(name, self.gaps.nulled(cells))
        if name not in self.texts:
            truth = truth_values(filled)
            if np.isnan(truth).sum() == filled.null_count:
                return Column(name), truth
            if matches(filled, r"[\d\x{ff10}-\x{ff19}]|^(?i:-?inf)$").any():
                numerals = normalised(pc.if_else(is_vague(filled), NULL, filled), "NFKC")
                if (found := self._quantity(name, numerals)) is not None:
                    return found
        if self._could_be_a_code(cells).any():
            message = (
                f"'NA' in {name!r} was read as missing, though it looks like the other values "
                f"({listed(_examples(filled.drop_null()))}). If it is one, name the column with "
                "--categorical."
            )
            self.findings.append(Finding("gap-word", name, message))
        column, codes, findings = merge_spellings(*_levels(name, self.without_gaps(filled)))
        self.findings += findings
        return column, codes

    def category(self, name: str, cells: pa.Array) -> tuple[Column, Floats]:
        """Read cells that are known to be labels."""
        labels = pc.if_else(self._could_be_a_code(cells), "NA", self.without_gaps(cells))
        return _levels(
            name, labels if name in self.categorical else self._without_remarks(name, labels)
        )

    def dates(self, name: str, seconds: Floats) -> tuple[Column, Floats]:
        """Take a column of dates, but for those that stand for "no date"."""
        far = is_far(seconds)
        if 0 < len(placeholders := np.unique(seconds[far])) <= MAX_PLACEHOLDERS:
            days = placeholders.astype("datetime64[s]").astype("datetime64[D]").astype(str)
            message = (
                f"The date {listed(days.tolist())} in {far.sum():,} cells of {name!r} "
                "stands for no real day, so it was read as missing."
            )
            self.findings.append(Finding("far-dates", name, message))
            seconds = np.where(far, np.nan, seconds)
        return Column(name, "date"), seconds

    def without_gaps(self, cells: pa.Array) -> pa.Array:
        cells = self.gaps.nulled(cells)
        if not self.gaps.numbers:
            return cells
        return pc.if_else(
            np.isin(plain_numbers(cells, self.notation.mark), self.gaps.numbers), NULL, cells
        )

    def notation_of(self, name: str) -> Notation:
        """Where this table does not show its decimal mark, the first table's holds."""
        mark = self.known.get(name, CellFormat()).decimal
        return self.notation if self.notation.certain or not mark else Notation(mark, certain=True)

    def _could_be_a_code(self, cells: pa.Array) -> Mask:
        """Mark NA where it stands among codes such as EU and APAC."""
        is_na = matches(cells, r"^\s*NA\s*$") & ("NA" not in self.gaps.given)
        others = self.gaps.nulled(cells).drop_null().unique() if is_na.any() else cells[:0]
        is_code = matches(others, r"^[A-Z]{2,5}$") & ~matches(others, "^(YES|NO|TRUE|FALSE)$")
        return is_na & (2 * is_code.sum() > len(others))

    def _without_remarks(self, name: str, cells: pa.Array) -> pa.Array:
        kept = without_remarks(cells)
        if kept.null_count in (cells.null_count, len(cells)):
            return cells
        remarks = cells.filter(kept.is_null()).drop_null()
        message = (
            f"{listed(_examples(remarks))} in {len(remarks):,} cells of {name!r} was read as "
            "missing. If it is a real value, name the column with --categorical."
        )
        self.findings.append(Finding("gap-word", name, message))
        return kept

    def _quantity(self, name: str, cells: pa.Array) -> tuple[Column, Floats] | None:
        bounded = matches(cells, BOUND)
        is_filled = cells.is_valid().to_numpy(zero_copy_only=False)
        if not (is_filled & ~bounded).any():
            return None  # classes such as <50K and >50K
        bare = pc.replace_substring_regex(cells, BOUND, "") if bounded.any() else cells
        bare, unit = without_unit(name, with_plain_signs(bare))
        notation = self.notation_of(name)
        # A lone 1,234 among words is no reason to ask for the decimal mark.
        if 2 * matches(bare, r"^[-+]?\d").sum() < is_filled.sum():
            notation = replace(notation, certain=True)
        values, mark = read_numbers(name, bare, notation)
        is_number = ~np.isnan(values)
        if (is_number & ~bounded).any() and _is_numeric(cells, values, is_filled & ~is_number):
            if _are_codes(bare.filter(is_number), values[is_number]):
                self._note_codes(name, cells)
                return None
            self._note_bounds(name, cells, values, bounded & is_number)
            self._note_unit(name, cells.filter(is_number), unit)
            self.formats[name] = CellFormat(unit, mark if matches(bare, "[.,]").any() else None)
            return self._noting_strays(Column(name), cells, values)
        if (seconds := read_clock(cells)) is not None:
            self.clocks.add(name)
            return self._noting_strays(Column(name), cells, seconds)
        if dates := read_dates(name, cells, self.day_first, self.known.get(name, CellFormat())):
            seconds, self.formats[name], notes = dates
            self.findings += [Finding("date-order", name, note) for note in notes]
            return self.dates(name, self._noting_strays(Column(name, "date"), cells, seconds)[1])
        self._note_mixture(name, cells, is_number, is_filled)
        return None

    def _note_unit(self, name: str, cells: pa.Array, unit: str) -> None:
        if unit and (first := self.known.get(name, CellFormat()).unit) not in ("", unit):
            raise InputError(
                f"Column {name!r} is in {unit!r}, but was in {first!r} in the first table. "
                "Write both in one unit."
            )
        if matches(cells, rf"^[{LETTERS}]+\.? ?\d").any():
            message = (
                f"{name!r} was read as amounts in {unit!r} ({listed(_examples(cells))}). If these "
                "are labels, name the column with --categorical."
            )
            self.findings.append(Finding("unit", name, message))

    def _noting_strays(
        self, column: Column, cells: pa.Array, values: Floats
    ) -> tuple[Column, Floats]:
        strays = cells.filter(np.isnan(values)).drop_null()
        if len(strays):
            form = self.formats.get(column.name, CellFormat())
            self.formats[column.name] = replace(form, has_strays=True)
            what = "dates" if column.kind == "date" else "numbers"
            message = (
                f"{column.name!r} holds {what}, but text in {len(strays):,} of {len(cells):,} "
                f"cells ({listed(_examples(strays))}), which was read as missing. If the column "
                "is a category, name it with --categorical."
            )
            self.findings.append(Finding("stray-words", column.name, message))
        return column, values

    def _note_bounds(self, name: str, cells: pa.Array, values: Floats, bounded: Mask) -> None:
        """A bound that equals a measured value moves a hair past it, which keeps the order."""
        unread = cells.filter(np.isnan(values) & matches(cells, _OTHER_BOUND))
        if len(unread):  # <LOD is a gap in a predictor, but a target would lose its lowest rows
            self.censored[name] = _examples(unread)
        if not bounded.any():
            return
        tied = bounded & np.isin(values, values[~bounded])
        for pattern, direction in (("^>[^=]", np.inf), ("^<[^=]", -np.inf)):
            moved = tied & matches(cells, pattern)
            values[moved] = np.nextafter(values[moved], direction)
        self.censored[name] = _examples(cells.filter(bounded))
        self.limits[name] = np.unique(values[bounded]).tolist()
        message = (
            f"{name!r} is censored in {bounded.sum():,} of {len(cells):,} cells "
            f"({listed(self.censored[name])}), which were read as their limits. To read them as "
            "missing, name them with --na."
        )
        self.findings.append(Finding("censored", name, message))

    def _note_codes(self, name: str, cells: pa.Array) -> None:
        if len(cells.unique()) < 0.9 * len(cells):  # identifiers need no remark
            message = (
                f"{name!r} holds codes such as {listed(_examples(cells.drop_null()))}, so it was "
                "read as a category. If it is a quantity, save it without leading zeros."
            )
            self.findings.append(Finding("codes", name, message))

    def _note_mixture(self, name: str, cells: pa.Array, is_number: Mask, is_filled: Mask) -> None:
        if 2 * np.sum(is_number | matches(cells, _ANNOTATED)) >= is_filled.sum():
            words = listed(_examples(cells.filter(is_filled & ~is_number)))
            message = (
                f"{name!r} mixes numbers with text ({words}), so it was read as a category. If it "
                "is a quantity, remove the text or name it with --na."
            )
            self.findings.append(Finding("numbers-and-words", name, message))


def truth_values(cells: pa.Array) -> Floats:
    """Return 1 for true, 0 for false and NaN for any other cell."""
    truth = pc.index_in(pc.utf8_lower(cells), _TRUTH).cast(pa.float64())
    return truth.to_numpy(zero_copy_only=False)


def _levels(name: str, cells: pa.Array) -> tuple[Column, Floats]:
    cells = normalised(cells, "NFC")
    levels = cells.drop_null().unique().sort()
    codes = pc.index_in(cells, levels).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return Column(name, "category", tuple(levels.to_pylist())), codes


def _is_numeric(cells: pa.Array, values: Floats, is_word: Mask) -> bool:
    """Whether the words are strays: rare, or a few messages repeated among measurements."""
    if not is_word.any():
        return True
    is_number, words = ~np.isnan(values), cells.filter(is_word)
    n_words, n_numbers = len(words), is_number.sum()
    n_values, n_messages = len(np.unique(values[is_number])), len(words.unique())
    measured = n_values >= 10 or matches(cells.filter(is_number), "[.,]").any()
    if not measured and n_messages < n_words and matches(words, _GRADE).all():
        return False  # stage 3a, or 3+ children, is one more level of a short scale
    if n_words < n_numbers and n_words <= max(1, STRAY_SHARE * (n_words + n_numbers)):
        return True
    return bool(measured and n_messages <= min(n_values, max(5, STRAY_SHARE * n_values)))


def _are_codes(cells: pa.Array, values: Floats) -> bool:
    """Whether whole numbers are labels that floats would damage: 007, or 19 digits."""
    if not matches(cells, r"^[-+]?\d+$").all():
        return False
    if np.abs(values).min() >= 10**14 and np.abs(values).max() >= EXACT_INTEGERS:
        return True
    if matches(cells, r"^0\d\d").any():
        return True
    may_collide = np.abs(values).max() >= EXACT_INTEGERS or matches(cells, r"^0\d").any()
    return bool(may_collide and len(cells.unique()) > len(np.unique(values)))


def normalised(cells: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    if pc.all(pc.string_is_ascii(cells)).as_py() is not False:
        return cells
    distinct = cells.dictionary_encode()
    texts = [unicodedata.normalize(form, text) for text in distinct.dictionary.to_pylist()]
    return pa.array([text.replace("\xa0", " ") for text in texts]).take(distinct.indices)


def _examples(cells: pa.Array) -> tuple[str, ...]:
    texts = cells.unique()[:3].to_pylist()
    return tuple(text if len(text) <= 40 else text[:39] + "…" for text in texts)
