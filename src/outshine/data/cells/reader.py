"""What a column of text cells holds: numbers, dates, times or categories."""

import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outshine.core.arrays import Floats, Mask
from outshine.core.errors import find_name, listed
from outshine.core.findings import Finding
from outshine.data.cells.dates import read_clock, read_dates
from outshine.data.cells.gaps import NULL, Gaps, is_vague
from outshine.data.cells.levels import merge_spellings
from outshine.data.cells.numerals import WITH_UNIT, Notation, matches, plain_numbers, read_numbers
from outshine.data.table import Column

EXACT_INTEGERS = 2**53
STRAY_SHARE = 0.1
_TRUTH = pa.array(["false", "true"])
_BOUND = r"^([<>]=?|[≤≥]) ?"
_OTHER_BOUND = r"^[<>≤≥][^>]*$|\d\+$"
_ANNOTATED = r"^[-+]?\d+[.,]\d+ ?[±(*]"
_GRADE = r"^\d+(\+|[a-zA-Z])$"


@dataclass
class CellReader:
    """Reads one table's text columns, and keeps what its user should be told."""

    gaps: Gaps = field(default_factory=Gaps.adding)
    categorical: Collection[str] = ()
    day_first: bool | None = None
    notation: Notation = field(default_factory=Notation)
    findings: list[Finding] = field(default_factory=list)
    censored: dict[str, tuple[str, ...]] = field(default_factory=dict)
    limits: dict[str, list[float]] = field(default_factory=dict)
    clocks: set[str] = field(default_factory=set)

    def find_categorical(self, names: Iterable[str]) -> None:
        """Spell the names in `categorical` as the table does, or refuse them."""
        known = dict.fromkeys(names)
        self.categorical = {find_name(name, known) for name in self.categorical}

    def read(self, name: str, cells: pa.Array) -> tuple[Column, Floats]:
        if name in self.categorical:
            return self.category(name, cells)
        cells = self.gaps.nulled(cells)
        if cells.null_count == len(cells):
            return Column(name), np.full(len(cells), np.nan)
        truth = pc.index_in(pc.utf8_lower(cells), _TRUTH)
        if truth.null_count == cells.null_count:
            return Column(name), truth.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if matches(cells, r"[\d\x{ff10}-\x{ff19}]|^(?i:-?inf)$").any():
            filled = _normalised(pc.if_else(is_vague(cells), NULL, cells), "NFKC")
            if (found := self._quantity(name, filled)) is not None:
                return found
        column, codes, findings = merge_spellings(*self.category(name, cells))
        self.findings += findings
        return column, codes

    def category(self, name: str, cells: pa.Array) -> tuple[Column, Floats]:
        cells = _normalised(self.gaps.nulled(cells), "NFC")
        if self.gaps.numbers:
            is_gap = np.isin(plain_numbers(cells, self.notation.mark), self.gaps.numbers)
            cells = pc.if_else(is_gap, NULL, cells)
        levels = cells.drop_null().unique().sort()
        codes = pc.index_in(cells, levels).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return Column(name, "category", tuple(levels.to_pylist())), codes

    def _quantity(self, name: str, cells: pa.Array) -> tuple[Column, Floats] | None:
        bounded = matches(cells, _BOUND)
        bare = pc.replace_substring_regex(cells, _BOUND, "") if bounded.any() else cells
        notation = self.notation
        is_filled = cells.is_valid().to_numpy(zero_copy_only=False)
        # A lone 1,234 among words is no reason to ask for the decimal mark.
        if 2 * matches(bare, r"^[-+−($€£¥ ]*\d").sum() < is_filled.sum():
            notation = replace(notation, certain=True)
        values = read_numbers(name, bare, notation)
        is_number = ~np.isnan(values)
        if (is_number & ~bounded).any() and _is_numeric(cells, values, is_filled & ~is_number):
            if _are_codes(cells.filter(is_number), values[is_number]):
                self._note_codes(name, cells)
                return None
            self._note_bounds(name, cells, values, bounded & is_number)
            return self._noting_strays(Column(name), cells, values)
        if (seconds := read_clock(cells)) is not None:
            self.clocks.add(name)
            return self._noting_strays(Column(name), cells, seconds)
        seconds, assumption = read_dates(name, cells, self.day_first)
        if seconds is not None:
            if assumption:
                self.findings.append(Finding("date-order", name, assumption))
            return self._noting_strays(Column(name, "date"), cells, seconds)
        self._note_mixture(name, cells, is_number, is_filled)
        return None

    def _noting_strays(
        self, column: Column, cells: pa.Array, values: Floats
    ) -> tuple[Column, Floats]:
        strays = cells.filter(np.isnan(values)).drop_null()
        if len(strays):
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
        if 2 * np.sum(is_number | matches(cells, f"{WITH_UNIT}|{_ANNOTATED}")) >= is_filled.sum():
            words = listed(_examples(cells.filter(is_filled & ~is_number)))
            message = (
                f"{name!r} mixes numbers with text ({words}), so it was read as a category. If it "
                "is a quantity, remove the text or name it with --na."
            )
            self.findings.append(Finding("numbers-and-words", name, message))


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


def _normalised(cells: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    if pc.all(pc.string_is_ascii(cells)).as_py() is not False:
        return cells
    distinct = cells.dictionary_encode()
    texts = [unicodedata.normalize(form, text) for text in distinct.dictionary.to_pylist()]
    return pa.array([text.replace("\xa0", " ") for text in texts]).take(distinct.indices)


def _examples(cells: pa.Array) -> tuple[str, ...]:
    texts = cells.unique()[:3].to_pylist()
    return tuple(text if len(text) <= 40 else text[:39] + "…" for text in texts)
