"""Paragraphs and tables as lines of text. Nothing that a user wrote is ever read as markup."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from outshine.report.tables import Field, rows_of
from outshine.results.selection import CONFIRMED, FORCED, REJECTED, TENTATIVE

DECISION_STYLES = {CONFIRMED: "green", FORCED: "cyan", TENTATIVE: "yellow", REJECTED: "dim"}
# A narrower screen leaves out the minor fields of a table. Minor prose needs more room still.
WIDE_SCREEN, ROOM_FOR_PROSE = 100, 160
# A name up to this long stays on one line, so that it can be copied.
UNBROKEN_NAME = 28

_CONSOLE = Console()


@dataclass
class Layout:
    """Lines for a screen of this `width`. With None, as for a pipe, nothing is wrapped or cut."""

    width: int | None = 88
    lines: list[Text] = field(default_factory=list)

    def gap(self) -> Self:
        self.lines.append(Text())
        return self

    def heading(self, text: str) -> Self:
        return self.gap().paragraph(text, "bold")

    def paragraph(self, text: str, style: str = "", *, bullet: str = "") -> Self:
        width = (self.width or sys.maxsize) - len(bullet)
        for k, line in enumerate(Text(printable(text), style).wrap(_CONSOLE, width)):
            line.rstrip()
            self.lines.append(Text(" " * len(bullet) if k else bullet, style) + line)
        return self

    def table(self, fields: Sequence[Field], limit: int | None = None) -> Self:
        """Add the first `limit` rows, and count the rest."""
        width = self.width or sys.maxsize
        fields = [each for each in fields if not each.minor or width >= _room_for(each)]
        table = Table(*map(_column, fields), box=None, pad_edge=False, header_style="dim")
        for row in rows_of(fields, limit):
            table.add_row(*map(_cell, fields, row))
        options = _CONSOLE.options.update_width(width)
        for segments in _CONSOLE.render_lines(table, options, pad=False):
            self.lines.append(Text.assemble(*((each.text, each.style or "") for each in segments)))
            self.lines[-1].rstrip()
        if hidden := len(fields[0].cells) - table.row_count:
            self.paragraph(f"Not shown: {hidden:,} more.", "dim")
        return self

    def __str__(self) -> str:
        return "\n".join(line.plain for line in self.lines)


def printable(text: str) -> str:
    """Spell out control characters, so that none can move the cursor or forge a line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _room_for(field: Field) -> int:
    return ROOM_FOR_PROSE if field.kind == "prose" else WIDE_SCREEN


def _column(field: Field) -> Column:
    is_number = field.kind in ("rank", "number")
    is_short = max(map(len, field.cells), default=0) <= UNBROKEN_NAME
    return Column(
        Text(printable(field.heading)),
        justify="right" if is_number else "left",
        overflow="fold",
        no_wrap=is_short and field.kind == "name",
    )


def _cell(field: Field, text: str) -> Text:
    return Text(printable(text), DECISION_STYLES.get(text, "") if field.kind == "decision" else "")
