"""A table as it was read, with what is known about where it came from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from outshine.core.arrays import Floats, Indices, Mask
from outshine.core.errors import find_name
from outshine.core.findings import Finding
from outshine.data.convert import is_placeholder
from outshine.data.table import Column, Table
from outshine.results.reading import Reading


@dataclass(frozen=True, eq=False)
class SourceTable:
    """`lines` holds each row's line in a text file or sheet; elsewhere rows count from 1."""

    table: Table
    name: str
    lines: Indices
    line_word: str = "row"
    checksum: Callable[[], str] = str
    findings: tuple[Finding, ...] = ()
    reading: Reading = field(default_factory=Reading)
    censored: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Example cells, such as ">10000", for the columns that have any."""
    limits: Mapping[str, list[float]] = field(default_factory=dict)
    """The numbers that those cells became."""
    clocks: frozenset[str] = frozenset()
    """The columns that hold times of day, in seconds."""
    suspects: Mask | bool = True
    """The columns that may hold a sentinel, where a file's statistics clear the others."""
    key: str | None = None
    """The column of a turned table's samples, or the one that a sample sheet was matched on."""

    @property
    def sheet_columns(self) -> tuple[str, ...]:
        """The columns that came from a sample sheet."""
        return self.reading.sheet_columns

    @cached_property
    def unnamed(self) -> tuple[str, ...]:
        """The names made up for columns without one."""
        return tuple(filter(is_placeholder, self.table.names))

    def has(self, wanted: str) -> bool:
        return wanted in self.table.position or wanted.strip().casefold() in self._folded_names

    def find(self, wanted: str) -> str:
        return find_name(wanted, self.table.position, f"column in {self.name} called")

    def column(self, name: str) -> tuple[Column, Floats]:
        position = self.table.position[name]
        return self.table.columns[position], self.table.column(position)

    def place(self, row: int) -> str:
        """Say where a row is, as in "line 7"."""
        return f"{self.line_word} {self.lines[row]}"

    def as_turned(self, findings: Iterable[Finding]) -> "SourceTable":
        """Record that the rows were the source's columns, and that the first column names them."""
        message = (
            f"Turned {self.name}: its {self.table.n_columns - 1:,} rows are the features, and its "
            f"{self.table.n_rows:,} columns the samples."
        )
        findings = (*self.findings, Finding("turned", None, message), *findings)
        return replace(self, line_word="column", key=self.table.names[0], findings=findings)

    @cached_property
    def _folded_names(self) -> set[str]:
        return {name.strip().casefold() for name in self.table.names}
