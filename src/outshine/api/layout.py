"""Paragraphs and tables as lines of text. Nothing that a user wrote is ever read as markup."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from outshine.report.labels import shortened

GUTTER = "  "
MIN_NAME_WIDTH = 20


@dataclass(frozen=True)
class Field:
    """One column of a table.

    On a narrow screen, `elastic` fields are shortened and `optional` ones left out, the last first.
    `styles` gives a style for some values.
    """

    heading: str
    cells: Sequence[str]
    numeric: bool = False
    elastic: bool = False
    optional: bool = False
    styles: Mapping[str, str] = field(default_factory=dict)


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
        lines = [bullet + printable(text)]
        if self.width is not None:
            indent = " " * len(bullet)
            lines = textwrap.wrap(
                lines[0], self.width, subsequent_indent=indent, break_on_hyphens=False
            )
        self.lines += [Text(line, style) for line in lines]
        return self

    def table(self, fields: Sequence[Field]) -> Self:
        texts = [[printable(text) for text in (each.heading, *each.cells)] for each in fields]
        widths = self._fitted(fields, [max(map(cell_len, column)) for column in texts])
        for row in range(len(texts[0])):
            line = Text(style="" if row else "dim")
            for j, width in widths.items():
                text, each = texts[j][row], fields[j]
                line.append(_padded(text, width, each.numeric), each.styles.get(text))
                line.append(GUTTER)
            line.rstrip()
            self.lines.append(line)
        return self

    def _fitted(self, fields: Sequence[Field], natural: Sequence[int]) -> dict[int, int]:
        """The width of each field that is shown, by its position."""
        if self.width is None:
            return dict(enumerate(natural))
        widths = {
            j: min(width, MIN_NAME_WIDTH) if fields[j].elastic else width
            for j, width in enumerate(natural)
        }
        room = self.width - sum(widths.values()) - len(GUTTER) * (len(widths) - 1)
        for j in reversed(range(len(fields))):
            if room < 0 and fields[j].optional:
                room += widths.pop(j) + len(GUTTER)
        for j in widths:
            extra = max(0, min(natural[j] - widths[j], room))
            widths[j] += extra
            room -= extra
        return widths

    def __str__(self) -> str:
        return "\n".join(line.plain for line in self.lines)


def printable(text: str) -> str:
    """Spell out control characters, so that none can move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _padded(text: str, width: int, right: bool) -> str:
    if (excess := cell_len(text) - width) > 0:
        # Wide letters take two cells, so count what is kept in proportion.
        text = shortened(text, max(3, len(text) * width // (width + excess)))
    return text.rjust(width) if right else set_cell_size(text, width)
