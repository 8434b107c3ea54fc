"""A table as it was read, with what is known about where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from outshine.core.arrays import Floats, Indices
from outshine.core.errors import find_name
from outshine.core.findings import Finding
from outshine.data.convert import is_placeholder
from outshine.data.table import Column, Table


@dataclass(frozen=True, eq=False)
class SourceTable:
    """`lines` holds each row's line in a text file or sheet; elsewhere rows count from 1.

    `censored` gives example cells, such as ">10000", for the columns that have any.
    """

    table: Table
    name: str
    lines: Indices
    line_word: str = "row"
    sha256: str = ""
    findings: tuple[Finding, ...] = ()
    censored: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def unnamed(self) -> tuple[str, ...]:
        """The names made up for columns without one."""
        return tuple(filter(is_placeholder, self.table.names))

    def find(self, wanted: str) -> str:
        return find_name(wanted, self.table.position, f"column in {self.name} called")

    def column(self, name: str) -> tuple[Column, Floats]:
        position = self.table.position[name]
        return self.table.columns[position], self.table.column(position)

    def place(self, row: int) -> str:
        """Say where a row is, as in "line 7"."""
        return f"{self.line_word} {self.lines[row]}"
