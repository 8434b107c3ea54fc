"""What a column's cells showed about how they are written."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CellFormat:
    """Kept so that a new table, which may be too short to show it, is read like the first.

    `last_year` is the latest that a two-digit year stands for.
    """

    unit: str = ""
    decimal: str | None = None
    day_first: bool | None = None
    last_year: int | None = None
    has_strays: bool = False
