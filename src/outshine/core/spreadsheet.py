"""Text that stays text when a spreadsheet opens it."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*([+-]+|[+-][\d., ]+(e[+-]?\d+)?%?|[+-]inf(inity)?|-nan)\s*", re.I)


def neutralised(cell: str) -> str:
    """Put an apostrophe before text that would run as a formula. Numbers stay as they are."""
    return "'" + cell if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def restored(cell: str) -> str:
    """Undo `neutralised`."""
    return cell[1:] if neutralised(cell[1:]) == cell != "" else cell
