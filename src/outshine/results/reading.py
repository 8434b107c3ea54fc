"""How a table is read, and what must be remembered to read another like it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from outshine.core.errors import check_choice
from outshine.data.cells.formats import CellFormat


@dataclass(frozen=True)
class GapCode:
    """A number such as -999, and the columns in which it means missing."""

    number: float
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Reading:
    """The options of `read_table`, and then what reading a table found.

    A reading that `is_settled` has been through a table: `transpose` says whether that was turned,
    `found_decimal` is the mark that its numbers showed, and `texts` names its categories.
    `gap_flags` gives, for each derived column that marks another's gaps, the name of that other.
    `keys` names the identifier in the table and in its sample sheet, which gave `sheet_columns`.
    """

    sheet: Any = None
    na: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    decimal: str | None = None
    day_first: bool | None = None
    sentinels: bool = True
    encoding: str | None = None
    transpose: bool | None = None

    is_settled: bool = False
    found_decimal: str | None = None
    texts: tuple[str, ...] = field(default=(), repr=False)
    formats: Mapping[str, CellFormat] = field(default_factory=dict, repr=False)
    gap_codes: tuple[GapCode, ...] = field(default=(), repr=False)
    gap_flags: Mapping[str, str] = field(default_factory=dict)
    keys: tuple[str, str] | None = None
    sheet_columns: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("day_first", self.day_first, (None, True, False))
        check_choice("transpose", self.transpose, (None, True, False))
        for name in ("na", "categorical"):
            object.__setattr__(self, name, as_texts(getattr(self, name)))


def as_texts(given: object) -> tuple[str, ...]:
    """Take one item, several, or None."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(dict.fromkeys(map(str, given)))
    return () if given is None else (str(given),)
